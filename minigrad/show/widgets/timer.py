"""A timer that the browser keeps, so that the kernel needs no thread."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import anywidget
import traitlets


class Timer(anywidget.AnyWidget):  # type: ignore[misc]
    """Calls `on_tick()` again and again while it is `running` and on a page.

    The browser waits for one tick to be handled before it sends the next, so none queue up.
    """

    _esm = Path(__file__).with_name("timer.js").read_text(encoding="utf-8")
    running = traitlets.Bool(False).tag(sync=True)

    def __init__(self, on_tick: Callable[[], object]) -> None:
        super().__init__()
        self.on_tick = on_tick
        self.on_msg(self._receive)

    def _receive(self, *message: object) -> None:
        try:
            if self.running:
                self.on_tick()
        finally:
            self.send({"handled": "tick"})
