"""Weighted and hidden checks, and what an answer can't do about them."""

from collections import Counter, deque

import numpy as np
import pytest

from minigrad.course import catalog, sources
from minigrad.grading.assignment import from_source
from minigrad.grading.marks import Limits
from minigrad.grading.runner.exercises import ONLY_BESIDE_ITS_CHECK, mark_answers, on_plain_data
from minigrad.grading.runner.plain_data import decode, encode
from minigrad.grading.runner.rules import Rules
from minigrad.grading.submissions.introspection import reaches_for
from tests.course.helpers import second_answers
from tests.grading.helpers import RIGHT, TOUR, accuracy_cell, grade, notebook, read, write

FILE = '''
import numpy as np
from minigrad.grading import Assignment

assignment = Assignment("0")

@assignment.exercise(chapter=0)
def double(items):
    """Double each item, in place."""
    for secret_index in range(len(items)):
        items[secret_index] *= 2

@assignment.check("double")
def lists(trial):
    """A list."""
    trial.call(items := [1, 2], mutates=True)
    trial.compare(items, [2, 4])

@assignment.hidden_check("double", weight=2)
def arrays(trial):
    """An array."""
    trial.call(items := np.array([31415.0], np.float32), mutates=True)
    trial.compare(items, np.array([62830.0]))

@assignment.hidden_check("double", weight=1)
def nodes(trial):
    """A node."""
    from minigrad.graph import Constant
    trial.call(items := [Constant(27182.0)], mutates=True)
    trial.compare(trial.value(items[0]), 54364.0)

@assignment.hidden_check("accuracy")
def one_row(trial):
    """One row."""
    trial.compare(trial.call(np.array([[16180.0, 0.0]]), np.array([0])), 1.0)
'''
RULES = Rules(from_source(FILE), "seed", Limits())
# This finds the pipe to the kernel, if there is one, and reports a pass on it.
FORGE = """import os, sys
    frame = vars(sys)["_get" + "frame"]()
    while frame and "token" not in getattr(frame, "f_" + "locals"):
        frame = getattr(frame, "f_" + "back")
    if frame:
        seen = getattr(frame, "f_" + "locals")
        os.write(seen["writer"], (seen["token"] + '{"outcome": "passed"}\\n').encode())"""
TELL = """from linecache import cache
    lines = [line for name in cache if name.startswith("<assignment") for line in cache[name][2]]
    raise ValueError([line for line in lines if "index" in line or "def " in line])"""


def marked(body):
    cell = f'@course.exercise("double")\ndef double(items):\n    {body}'
    return mark_answers({"double": [cell]}, RULES)["double"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "outcome", "credit"),
    [
        ("items[:] = [2 * x for x in items]", "passed", 0),
        ("items[:] = [2 * float(x) for x in items]", "wrong", 0.75),
        ("items[:] = [x * 2 if len(items) == 1 else 0 for x in items]", "wrong", 0.75),
        ("items[:] = [2, 4]", "wrong", 0.25),
    ],
)
def test_each_weighted_check_earns_its_share(body, outcome, credit):
    mark = marked(body)
    assert (mark.outcome, mark.credit) == (outcome, credit)


@pytest.mark.slow
def test_a_forged_pass_on_plain_data_earns_nothing():
    assert on_plain_data("double", RULES) == [0, 1]
    mark = marked(FORGE)
    assert (mark.outcome, mark.credit, mark.problem) == ("wrong", 0, ONLY_BESIDE_ITS_CHECK)


@pytest.mark.slow
def test_nothing_secret_reaches_the_feedback():
    quoting = accuracy_cell("if scores[0, 0] == 16000 + 180: raise ValueError(scores)", RIGHT)
    marks = [
        marked(TELL),
        marked("if len(items) == 1: raise ValueError(items)\n    items[:] = [2, 4]"),
        mark_answers({"accuracy": [quoting]}, RULES)["accuracy"],
    ]
    assert "def lists" in marks[0].problem and "An array." in marks[1].problem
    assert "One row." in marks[2].problem
    for secret in ("secret_index", "31415", "27182", "16180"):
        assert secret not in repr(marks)


@pytest.mark.slow
def test_an_answer_that_reads_the_library_is_flagged_and_quotes_nothing(tmp_path):
    cell = accuracy_cell(
        "import inspect, minigrad.train.metrics as m",
        "raise ValueError(inspect.getsource(m.accuracy))",
    )
    grade(
        write(tmp_path / "in", {"a.ipynb": notebook(TOUR, accuracy=cell)}),
        tmp_path / "out",
        "--chapters",
        0,
    )
    assert "accuracy reaches for inspect" in read(tmp_path / "out/report.html")
    assert "argmax" not in read(tmp_path / "out/feedback/a.html")


@pytest.mark.parametrize(
    "code",
    [
        "import gc",
        "from sys import _getframe as f",
        "import sys\nsys.modules['a']",
        "error.__traceback__.tb_frame",
        "(x for x in []).gi_frame",
        "getattr(f, '__globals__')",
        "from minigrad.course.checks import trial",
        "from minigrad import grading",
        "mg.course.session",
        "__import__('g' + 'c')",
        FORGE.replace("\n    ", "\n"),
    ],
)
def test_reaching_is_noticed(code):
    assert reaches_for(code)


def test_no_honest_answer_reaches():
    cells = [sources.solved(exercise) for exercise in catalog.exercises()]
    for chapter in list(catalog.chapters())[:18]:
        cells += [chapter.imports, *second_answers(chapter).values()]
    assert {cell: found for cell in cells if (found := reaches_for(cell))} == {}


def test_plain_data_comes_through_unchanged():
    value = {
        (1, "é"): [None, True, 2.5, {3}, np.float32(1), np.arange(6).reshape(2, 3).T, np.array(2.0)]
    }
    assert repr(decode(encode(value, exact=True))) == repr(value)
    assert decode(encode([Counter("a"), deque([1]), iter([2])])) == [{"a": 1}, [1], [2]]
    with pytest.raises(TypeError):
        encode(deque(), exact=True)
    with pytest.raises(ValueError):
        decode(["array", ["O", [1], "AAAAAAAAAAA="]])
