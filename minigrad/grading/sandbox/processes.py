"""Ending and silencing processes, in ways that work on any system."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
import time

import psutil


def end(pid: int) -> None:
    """Kill a process, and all that it started."""
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [*root.children(recursive=True), root]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def serve(parent: int) -> None:
    """Make this process leave Ctrl-C to the process `parent`, and not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def end_with_parent() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        end(os.getpid())

    threading.Thread(target=end_with_parent, daemon=True).start()


def silence() -> None:
    """Give this process no input, and send all its output nowhere."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    sys.stdout = sys.stderr = os.fdopen(nowhere, "w", encoding="utf-8", errors="replace")
