"""A picture that reports where the pointer is."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets


class Canvas(anywidget.AnyWidget):  # type: ignore[misc]
    """Shows the PNG in `picture`, at most `width` pixels wide.

    `on_pointer(kind, x, y)` hears of each "move" and "click", with x and y as fractions of the
    picture. A pointer that leaves moves to (-1, -1). The browser waits for one move to be handled
    before it sends the next.
    """

    _esm = Path(__file__).with_name("canvas.js").read_text(encoding="utf-8")
    picture = traitlets.Bytes().tag(sync=True)
    width = traitlets.Int(600).tag(sync=True)

    def __init__(
        self, on_pointer: Callable[[str, float, float], object] | None = None, **traits: Any
    ) -> None:
        super().__init__(**traits)
        self.on_pointer = on_pointer
        self.on_msg(self._receive)

    def _receive(self, widget: object, event: dict[str, Any], buffers: object) -> None:
        try:
            if self.on_pointer is not None:
                self.on_pointer(event["kind"], event["x"], event["y"])
        finally:
            self.send({"handled": event["kind"]})
