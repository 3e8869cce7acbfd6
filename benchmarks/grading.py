"""`minigrad grade` beside `nbgrader autograde`, on the same submissions of one chapter.

Both run as they come: nbgrader takes one notebook at a time and runs all of it, unconfined. So
the table also has nbgrader on the answer cells alone, and minigrad on one core.
"""

from __future__ import annotations

import compileall
import csv
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import Any

from nbformat.v4 import new_code_cell

from benchmarks.reporting import print_table
from minigrad.course import catalog, cells, editions
from minigrad.grading.sample import Notebook, SampleStudent, filled

CHAPTER = "02_executor"
HIDDEN_CHECK = """
from minigrad.grading import Assignment

assignment = Assignment("2")

@assignment.hidden_check("toposort")
def no_outputs(trial):
    trial.compare(trial.call([]), [])
"""


def for_nbgrader(notebook: Notebook, whole: bool) -> bytes:
    """Mark a notebook's answer cells as nbgrader wants, and put a test of one point after each."""
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    kept = []
    for cell in notebook["cells"]:
        if id := cells.exercise_of(cell["source"]) if cell in code else None:
            test = f"from minigrad.course.session import session\nassert {id!r} in session.passed"
            kept.append(cell | {"metadata": role(id, solution=True)})
            kept.append(new_code_cell(test, metadata=role(f"test_{id}", grade=True, points=1)))
        elif whole or cell is code[0]:
            kept.append(cell)
    return json.dumps(notebook | {"cells": kept}).encode()


def role(id: str, **settings: Any) -> dict[str, Any]:
    """Return a cell's metadata for nbgrader."""
    plain = {"grade": False, "solution": False, "locked": False, "schema_version": 3}
    return {"nbgrader": plain | {"grade_id": id} | settings}


def write_class(folder: Path, students: int, whole: bool) -> list[int]:
    """Write a course folder as nbgrader lays it out. Return the marks that are deserved."""
    chapter = catalog.chapter(CHAPTER)
    blank = editions.edition(chapter)
    people = [SampleStudent(position, {chapter: blank}) for position in range(students)]
    work = {f"submitted/{person.name}": person.answers for person in people} | {"source": {}}
    for place, answers in work.items():
        path = folder / place / "week" / f"{CHAPTER}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_bytes(for_nbgrader(filled(blank, answers), whole))
    return [len(person.passes) for person in people]


def run(folder: Path, *command: str) -> float:
    """Run a Python module in a folder, and return the seconds that it took."""
    # nbgrader runs `alembic`, which is beside this Python whether or not that is on the PATH.
    env = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    }
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, env=env, check=True, capture_output=True
    )
    return time.perf_counter() - start


def with_minigrad(folder: Path, *options: str) -> tuple[float, Path, str]:
    """Grade with minigrad. Return the time, and the file and column that hold the marks."""
    seconds = run(folder, "minigrad", "grade", "submitted", "--chapters", CHAPTER[:2], *options)
    return seconds, folder / "results" / "gradebook.csv", "total"


def with_hidden_check(folder: Path) -> tuple[float, Path, str]:
    """Grade with a check that the kernel which writes the feedback must not see."""
    (folder / "week.py").write_text(HIDDEN_CHECK, encoding="utf-8")
    return with_minigrad(folder, "--assignment", "week.py")


def after_a_decision(folder: Path) -> float:
    """Change one mark in a class that has been graded. Return the time to grade it again."""
    with (folder / "results" / "decisions.csv").open("a", encoding="utf-8") as file:
        file.write("sample001,total,0.5\n")
    seconds, path, _ = with_minigrad(folder)
    if "sample001,0.5," not in path.read_text(encoding="utf-8-sig"):
        raise AssertionError("The decision was not followed.")
    return seconds


def with_nbgrader(folder: Path) -> tuple[float, Path, str]:
    """Grade with nbgrader, of which only `autograde` is timed."""
    run(folder, "nbgrader", "generate_assignment", "week")
    seconds = run(folder, "nbgrader", "autograde", "week")
    run(folder, "nbgrader", "export")
    return seconds, folder / "grades.csv", "score"


def main(students: int = 40, count: int | None = None, large: int = 300) -> None:
    """Time the first `count` graders, or all, and make sure that each gave the right marks."""
    graders = [
        ("nbgrader autograde", students, True, with_nbgrader),
        ("minigrad grade", students, True, with_minigrad),
        ("nbgrader autograde, answer cells only", students, False, with_nbgrader),
        ("minigrad grade --jobs 1", students, True, lambda f: with_minigrad(f, "--jobs", "1")),
        ("minigrad grade, with a hidden check", students, True, with_hidden_check),
        ("minigrad grade", large, True, with_minigrad),
    ]
    compileall.compile_dir(editions.PACKAGE, quiet=1)  # as pip does, since each kernel imports it
    rows: list[Any] = []
    for name, size, whole, grader in graders[:count]:
        with tempfile.TemporaryDirectory() as folder:
            deserved = write_class(Path(folder), size, whole)
            seconds, path, column = grader(Path(folder))
            with path.open(encoding="utf-8-sig", newline="") as file:
                marks = [float(row[column]) for row in csv.DictReader(file)]
            again = after_a_decision(Path(folder)) if name == "minigrad grade" else ""
        if marks != deserved:
            raise AssertionError(f"{name} gave {marks}, not {deserved}.")
        rate = 60 * size / seconds
        rows.append([name, size, seconds, rate, rate / rows[0][3] if rows else 1.0, again])
    header = ["grader", "submissions", "seconds", "a minute", "times nbgrader's"]
    header += ["seconds after one decision"]
    print_table(f"Grading {CHAPTER}", header, rows)


if __name__ == "__main__":
    main()
