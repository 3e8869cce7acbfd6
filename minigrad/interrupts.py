"""Holding Ctrl-C back while a change is half made."""

from __future__ import annotations

import _signal as signal  # the same functions, without a slow search for each handler's enum
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

PATIENCE = 2.0  # seconds; an interrupt that is repeated after this long ends an endless loop


is_holding = False


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let a `with` block finish before an interrupt takes effect."""
    global is_holding
    is_exposed = threading.current_thread() is threading.main_thread() and not is_holding
    handler = signal.getsignal(signal.SIGINT) if is_exposed else None
    if not callable(handler):
        yield  # no interrupt can arrive here
        return
    arrivals: list[float] = []

    def hold(number: int, frame: FrameType | None) -> None:
        arrivals.append(time.monotonic())
        if arrivals[-1] - arrivals[0] > PATIENCE:
            arrivals.clear()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, hold)
    try:
        is_holding = True
        yield
    finally:
        is_holding = False
        signal.signal(signal.SIGINT, handler)
        if arrivals:
            handler(signal.SIGINT, None)
