"""How long a student waits: for each notebook, and for the slowest of its checks."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from functools import partial

from nbclient import NotebookClient

from benchmarks.reporting import median_seconds, print_table
from minigrad.course import catalog, cells, editions, sources
from minigrad.course.cards import verdict_card
from minigrad.course.exercises import Chapter, Exercise
from minigrad.course.store import FOLDER_VARIABLE
from minigrad.course.verdict import judge
from minigrad.replaceable import Function


def notebook_seconds(chapter: Chapter, workbook: str) -> float:
    """Run a solved notebook, from starting its kernel, on the answers saved in `workbook`."""
    client, start = NotebookClient(editions.edition(chapter, solved=True)), time.perf_counter()
    client.execute(
        cwd=workbook, env=os.environ | {FOLDER_VARIABLE: workbook}, stderr=subprocess.DEVNULL
    )
    return time.perf_counter() - start


def check(exercise: Exercise, answer: Function) -> None:
    verdict_card(judge(exercise, answer), []).html()


def slowest_check(exercise: Exercise) -> float:
    """Return the longest wait for a card, over the right answer and every known mistake."""
    right = cells.load(cells.standalone(sources.solved(exercise), exercise), exercise.id)
    answers = [right, *(mistake.answer for mistake in exercise.mistakes)]
    return max(median_seconds(partial(check, exercise, answer), 0, 1) for answer in answers)


def main() -> None:
    with tempfile.TemporaryDirectory() as workbook:
        print_table(
            "The solved notebooks, run in order, so on all the answers before them",
            ["chapter", "exercises", "notebook, s", "slowest check, s"],
            (
                (
                    c.name,
                    len(c.exercises),
                    notebook_seconds(c, workbook),
                    max(map(slowest_check, c.exercises)),
                )
                for c in catalog.chapters()
            ),
        )
