"""Holding Ctrl-C back while a change is half made."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

PATIENCE = 2.0  # seconds; an interrupt that is repeated after this long ends an endless loop


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Let a `with` block finish before an interrupt takes effect."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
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
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if arrivals:
            handler(signal.SIGINT, None)
