"""Answers and notebooks in the forms that the course's tests need."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from minigrad.course import cells, editions

SECOND_ANSWERS = Path(__file__).with_name("second_answers")

# Written beside the notebooks, this notes how each cell fared and what it showed.
RECORDER = """
import json, pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" and hasattr(item, "cell"):
        outputs = item.test_outputs or []
        shown = [o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs]
        row = [item.path.stem, item.cell.source, report.outcome, "".join(shown)]
        with open("cells.jsonl", "a", encoding="utf-8") as file:
            print(json.dumps(row), file=file)
    return report
"""


class Cell(NamedTuple):
    chapter: str
    source: str
    outcome: str
    text: str


def answer_in(cell, exercise):
    """Load the answer in a cell's text, as running the cell would."""
    return cells.load(cells.standalone(cell, exercise), exercise.id)


def second_answers(chapter):
    """Return the cells, by exercise id, that were written from the chapter's notebook alone."""
    text = (SECOND_ANSWERS / f"c{chapter.name}.py").read_text(encoding="utf-8")
    return {cells.exercise_of(cell): cell for cell in text.split("# %%") if cells.exercise_of(cell)}


def answered(chapter, answers):
    """Return a chapter's name and its notebook, with some of the exercises' cells filled in."""
    notebook = editions.edition(chapter)
    for cell in notebook.cells:
        cell.source = answers.get(cells.exercise_of(cell.source), cell.source)
    return chapter.name, notebook


def run_nbval(folder, notebooks, *options, offline=True):
    """Run (name, notebook) pairs in order, in a clean folder. Return the process and the cells."""
    editions.write_missing(folder, notebooks)
    (folder / "conftest.py").write_text(RECORDER, encoding="utf-8")
    (folder / "cells.jsonl").write_bytes(b"")
    env = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    env |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hub")} if offline else {}
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "-q", *options, "."]
    process = subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8")
    lines = (folder / "cells.jsonl").read_text(encoding="utf-8").splitlines()
    return process, [Cell(*json.loads(line)) for line in lines]
