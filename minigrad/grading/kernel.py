"""The kernel that nbval talks to, inside the sandbox. It runs no student's code itself."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from minigrad.grading import marking
from minigrad.grading.assignment import Assignment, from_source
from minigrad.grading.limiting import run_limited
from minigrad.grading.marks import Limits, Mark

MARK_TYPE = "application/vnd.minigrad.mark+json"


class Examiner:
    """Marks one submission's answers, each in a limited process of its own."""

    def __init__(self, source: str, chapters: str, limits: dict[str, Any]) -> None:
        self.assignment = from_source(source) if source else Assignment(chapters)
        self.limits = Limits(**limits)
        self.shell = sys.modules["IPython"].get_ipython()
        # A fault of this machine's must stop the grading, not fail every student.
        if run_limited(lambda: Mark("passed"), Limits()).outcome != "passed":
            raise RuntimeError("This system doesn't let a process be limited (fork and seccomp).")

    def mark(self, id: str, cells: list[str], seed: int) -> None:
        """Publish the mark for the first of these cells that holds an attempt."""
        for cell in cells:
            result = self.mark_cell(id, cell, seed)
            if result.outcome != "open":
                break
        self.shell.display_pub.publish({MARK_TYPE: vars(result)})

    def mark_cell(self, id: str, cell: str, seed: int) -> Mark:
        """Mark one cell, and clear away any files that it left."""
        exercise = self.assignment.find(id)

        def work() -> Mark:
            python = self.shell.input_transformer_manager.transform_cell(cell)
            self.shell.clear_instance()  # nothing in this process may think that it can display
            return marking.mark(exercise, self.assignment.hidden(exercise), python, seed)

        result = run_limited(work, self.limits)
        for path in Path(os.environ["TMPDIR"]).iterdir():
            shutil.rmtree(path, ignore_errors=True)
            if path.is_symlink() or not path.is_dir():
                path.unlink(missing_ok=True)
        return result


def main() -> None:
    """Start an IPython kernel, without the parts that only a person at a keyboard needs."""
    unwanted: dict[str, Any] = dict.fromkeys(["debugpy", "jedi"])
    sys.modules.update(unwanted)  # importing them now fails, which IPython allows for
    from ipykernel.kernelapp import IPKernelApp

    IPKernelApp.launch_instance(["-f", sys.argv[1], "--HistoryManager.enabled=False"])
