"""How long a student waits in each project, on the model solution: for a card, and for training."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

import nbformat
from nbclient import NotebookClient

from benchmarks.reporting import print_table
from minigrad.course import editions
from minigrad.course.stages import Project, projects, stage_of
from minigrad.course.store import FOLDER_VARIABLE

SOLUTION = Path(__file__).parents[1] / "tests" / "projects" / "solutions" / "closures"


def seconds(cell: Any) -> float:
    """Return how long the kernel was busy with a cell."""
    times = cell.metadata.execution
    start, end = (datetime.fromisoformat(times[f"iopub.status.{s}"]) for s in ("busy", "idle"))
    return (end - start).total_seconds()


def waits(project: Project) -> tuple[object, ...]:
    """Run a project's notebook with no network, and return its row of the table."""
    notebook = nbformat.read(editions.NOTEBOOKS / f"{project.name}.ipynb", as_version=4)
    with tempfile.TemporaryDirectory() as workbook:
        shutil.copytree(SOLUTION, workbook, dirs_exist_ok=True)
        settings = {FOLDER_VARIABLE: workbook, "HF_HUB_OFFLINE": "1", "HF_HOME": workbook}
        client = NotebookClient(notebook)
        client.execute(cwd=workbook, env=os.environ | settings, stderr=subprocess.DEVNULL)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    checks = [seconds(cell) for cell in cells if stage_of(cell.source)]
    (milestone,) = (seconds(cell) for cell in cells if cell.id == "milestone-demo")
    return project.name, len(checks), max(checks), milestone, sum(map(seconds, cells))


def main() -> None:
    print_table(
        "The projects, on the model solution. A check also runs all the stages before it",
        ["project", "stages", "slowest check, s", "milestone, s", "all cells, s"],
        map(waits, projects()),
    )
