"""Answers and notebooks in the forms that the course's tests need."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from minigrad.course import cells

SECOND_ANSWERS = Path(__file__).with_name("second_answers")


def answer_in(cell, exercise):
    """Load the answer in a cell's text, as running the cell would."""
    return cells.load(cells.standalone(cell, exercise), exercise.id)


def second_answers(chapter):
    """Return the cells, by exercise id, that were written from the chapter's notebook alone."""
    text = (SECOND_ANSWERS / f"c{chapter.name}.py").read_text(encoding="utf-8")
    return {cells.exercise_of(cell): cell for cell in text.split("# %%") if cells.exercise_of(cell)}


def run_nbval(folder, *options):
    """Run a folder's notebooks as an instructor would. Return the process and each cell's outcome.

    An outcome is a pair: "passed", "skipped" or "failure", and the cell's exercise id or None.
    """
    report = folder / "report.xml"
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "-q"]
    command += [f"--junitxml={report}", "-o", "junit_family=legacy", *options]
    process = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    outcomes = []
    for case in ElementTree.parse(report).iter("testcase"):
        tags = [child.tag for child in case if child.tag in ("skipped", "failure", "error")]
        ids = [entry.get("name") for entry in case.iter("property")]
        outcomes.append((tags[0] if tags else "passed", ids[0] if ids else None))
    return process, outcomes
