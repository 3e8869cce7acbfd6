"""A square of paper to draw on."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anywidget
import numpy as np

from minigrad.graph import Array

SIDE = 224  # pixels; pad.js has the same number


class Pad(anywidget.AnyWidget):  # type: ignore[misc]
    """Paper to draw on with a mouse, pen or finger, above a button that clears it.

    `on_draw(ink)` hears of each change. `ink`, also kept as an attribute, is a square float32 array
    with 0 for paper and 1 for ink. The browser draws at once, and waits for one drawing to be
    handled before it sends the newest, so a slow `on_draw` never builds up a queue.
    """

    _esm = Path(__file__).with_name("pad.js").read_text(encoding="utf-8")

    def __init__(self, on_draw: Callable[[Array], object]) -> None:
        super().__init__(layout={"width": f"{SIDE}px"})
        self.on_draw = on_draw
        self.ink: Array = np.zeros((SIDE, SIDE), np.float32)
        self.on_msg(self._receive)

    def _receive(self, widget: object, event: dict[str, Any], buffers: Sequence[bytes]) -> None:
        try:
            self.ink = np.frombuffer(buffers[0], np.uint8).reshape(SIDE, SIDE) / np.float32(255)
            self.on_draw(self.ink)
        finally:
            self.send({"handled": "ink"})
