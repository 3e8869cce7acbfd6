"""How long a student waits for each notebook."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time

from nbclient import NotebookClient

from benchmarks.reporting import print_table
from minigrad.course import catalog, editions
from minigrad.course.exercises import Chapter
from minigrad.course.store import FOLDER_VARIABLE


def notebook_seconds(chapter: Chapter, workbook: str) -> float:
    """Run a solved notebook, from starting its kernel, on the answers saved in `workbook`."""
    client, start = NotebookClient(editions.edition(chapter, solved=True)), time.perf_counter()
    client.execute(
        cwd=workbook, env=os.environ | {FOLDER_VARIABLE: workbook}, stderr=subprocess.DEVNULL
    )
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as workbook:
        print_table(
            "The solved notebooks, run in order, so on all the answers before them",
            ["chapter", "exercises", "notebook, s"],
            ((c.name, len(c.exercises), notebook_seconds(c, workbook)) for c in catalog.chapters()),
        )
