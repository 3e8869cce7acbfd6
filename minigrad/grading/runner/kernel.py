"""The kernel that nbval talks to. It runs no student's code itself."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import shutil
import signal
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from minigrad.grading.assignment import Assignment, rebuild
from minigrad.grading.marks import MARK_TYPE, Limits, Mark
from minigrad.grading.runner import marker
from minigrad.grading.sandbox import processes
from minigrad.grading.sandbox.fork import run_limited
from minigrad.grading.sandbox.watchdog import run_watched


class Examiner:
    """Marks one submission's answers, each in a limited process of its own."""

    def __init__(self, source: str, chapters: str, limits: dict[str, Any], confined: bool) -> None:
        self.assignment = rebuild(source, chapters)
        self.limits = Limits(**limits)
        self.shell = sys.modules["IPython"].get_ipython()
        self.run = run_limited if confined else run_watched
        gc.freeze()  # so that no answer's process copies the kernel's memory to look through it
        gc.enable()
        # A fault of this machine's must stop the grading, not fail every student.
        if self.run(functools.partial(Mark, "passed"), Limits()).outcome != "passed":
            raise RuntimeError("This system doesn't let an answer have a limited process.")

    def mark(self, id: str, cells: Sequence[str], check: int | None, seed: int) -> None:
        """Publish the mark for the first of these cells that passes, or else the first attempt."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C must not turn into a mark
        best = Mark("open")
        for n, cell in enumerate(cells):
            work = functools.partial(mark_cell, self.assignment, id, cell, check, seed)
            result = self.run(work, self.limits).shortened()
            clear_scratch()
            if best.outcome == "open" or result.outcome == "passed":
                best = replace(result, copy=n)
            if best.outcome == "passed":
                break
        self.shell.display_pub.publish({MARK_TYPE: vars(best)})


def mark_cell(assignment: Assignment, id: str, cell: str, check: int | None, seed: int) -> Mark:
    """Mark one cell. This is the work of the answer's own process."""
    from IPython.core.interactiveshell import InteractiveShell

    InteractiveShell.clear_instance()  # nothing in this process may think that it can display
    exercise = assignment.find(id)
    if check is not None:
        exercise = replace(exercise, check=assignment.checks_of(id)[check])
    return marker.mark(exercise, cell, seed)


def clear_scratch() -> None:
    """Clear away any files that an answer left."""
    for path in Path(os.environ["TMPDIR"]).iterdir():
        shutil.rmtree(path, ignore_errors=True)
        with contextlib.suppress(OSError):
            path.unlink()


def main(parent: int | None = None) -> None:
    """Start an IPython kernel, without the parts that only a person at a keyboard needs."""
    if parent is not None:
        processes.serve(parent)
    unwanted: dict[str, Any] = dict.fromkeys(["debugpy", "jedi"])
    sys.modules.update(unwanted)  # importing them now fails, which IPython allows for
    from ipykernel.kernelapp import IPKernelApp

    IPKernelApp.launch_instance([*sys.argv[1:], "--HistoryManager.enabled=False"])
