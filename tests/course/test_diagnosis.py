"""What follows "Likely mistake": true of the answer, bounded in work, and no giveaway."""

from dataclasses import replace

import numpy as np
import pytest

from minigrad.course import catalog
from minigrad.course.cards import verdict_card
from minigrad.course.checks.failure import Failure
from minigrad.course.checks.reprs import describe
from minigrad.course.diagnosis import repair
from minigrad.course.diagnosis.relations import relation
from minigrad.course.diagnosis.survey import Case
from minigrad.course.verdict import judge_cell

MENDS = "would make your answer pass"


@pytest.fixture
def no_search(monkeypatch):
    monkeypatch.setattr(repair, "BUDGET", 20_000)


def verdict_on(cell, listed=True):
    exercise = catalog.find(cell.split()[1].partition("(")[0])
    verdict = judge_cell(exercise if listed else replace(exercise, mistakes=[]), cell)
    assert verdict.status == "wrong"
    return verdict


def instructors(check, cell):
    """Judge a cell as the answer to an instructor's exercise `f`, with no solution at hand."""

    def f(x):
        """No solution is handed out."""

    return judge_cell(catalog.own_exercise(catalog.chapter("00_tour"), f, [check], 5, []), cell)


DROPS_FED_NODES = """def needed(order, outputs, fed):
    wanted = set(outputs)
    for node in reversed(order):
        if node in wanted and node not in fed:
            wanted.update(node.inputs)
    return [node for node in order if node in wanted and node not in fed]"""
FLOORS = """def accuracy(scores, labels):
    return np.sum(scores.argmax(axis=1) == labels) // len(labels)"""


@pytest.mark.parametrize(
    ("cell", "false_advice"),
    [
        (DROPS_FED_NODES, "backwards"),
        (FLOORS, "argmax`"),
        ("def accuracy(scores, labels):\n    return 0", "argmax`"),
    ],
    ids=["drops fed nodes", "floors", "constant"],
)
def test_a_mistake_is_not_named_for_failing_one_case_alike(cell, false_advice, no_search):
    assert false_advice not in verdict_on(cell).diagnosis


@pytest.mark.parametrize(
    ("body", "line", "advice"),
    [
        (["m = x.mean(axis=1, keepdims=True)", "return x + m"], 1, "signs"),
        (["m = x.mean(axis=0, keepdims=True)", "return x - m"], 0, "axes"),
        (["m = x.mean(axis=1)", "return x - m"], 0, "axes"),
        (["m = x.max(axis=1, keepdims=True)", "return x - m"], 0, "functions"),
        (["s, n = x.sum(axis=1)[:, None], x.shape[1]", "return (x - s) / n"], 1, "brackets"),
        (["m = x.mean(axis=1)[:, None]", "return x - x"], 1, "names"),
        (["m = np.mean(x, 1, None, None, False)", "return x - m"], 0, "and `False`"),
        (["x -= x.mean(axis=1)[:, None]", "return x"], 0, "in place"),
        (
            ["y = []", "for r in x:", "    y.append(r - r.mean())", "    return np.array(y)"],
            3,
            "loop",
        ),
    ],
)
def test_a_small_edit_points_at_its_line_in_an_instructors_exercise(body, line, advice):
    def rows_are_centred(trial):
        for shape in [(2, 2), (2, 3), (4, 3)]:
            x = trial.rng.normal(size=shape)
            trial.compare(trial.call(x), x - x.mean(axis=1, keepdims=True))

    verdict = instructors(rows_are_centred, "def f(x):\n" + "".join(f"    {x}\n" for x in body))
    pointer = verdict.diagnosis[verdict.diagnosis.index("small change") :]
    assert verdict.status == "wrong" and f"`{body[line].strip()}`" in pointer and advice in pointer
    assert set(pointer.split("`")[1::2]) <= {"True", "False", *map(str.strip, body)}


@pytest.mark.parametrize(
    "loop",
    [
        "while len(x) < 3:\n        x = x + x",
        "while len(x) < 3 or x[0] < 0:\n        x += x\n        x[0] = x[0] * x[0] + 2",
        "n = 3\n    while n < 9:\n        n = n * n",
        "x = np.ones((len(x) + 9,) * 2).shape\n    n = 9\n    x = np.ones(x)",
    ],
    ids=["doubles", "grows", "squares", "repeats a shape"],
)
@pytest.mark.slow
def test_edits_that_run_away_are_stopped(loop):
    cell = f"def f(x):\n    x = list(x)\n    {loop}\n    return x"
    verdict = instructors(lambda trial: trial.compare(trial.call([1, 2]), "never"), cell)
    assert verdict.status == "wrong" and MENDS not in verdict.diagnosis


@pytest.mark.parametrize(("item", "is_edited"), [("x", True), ("y", False)])
def test_a_program_is_stopped_before_numpy_can_unfold_a_list_that_holds_itself(item, is_edited):
    cell = f"def f(x):\n    y = [x]\n    y.append({item})\n    return -x"
    verdict = instructors(lambda trial: trial.compare(trial.call(2), 2), cell)
    assert (MENDS in verdict.diagnosis) == is_edited


def test_code_that_touches_files_is_never_edited(tmp_path):
    cell = (
        f"def f(x):\n    print(end='.', file=open({str(tmp_path / 'log')!r}, 'a'))\n    return -x"
    )
    assert MENDS not in instructors(lambda trial: trial.compare(trial.call(2), 2), cell).diagnosis
    assert len((tmp_path / "log").read_text("utf-8")) <= 2


TABLE = np.arange(1.0, 13).reshape(3, 4) ** 1.5
FRAMED = np.pad(TABLE[1:-1, 1:-1], 1)


@pytest.mark.parametrize(
    ("actual", "expected", "words"),
    [
        (-TABLE, TABLE, "wrong sign"),
        (TABLE.T, TABLE, "transposed"),
        (TABLE / 4, TABLE, "0.25 times"),
        (TABLE, TABLE[:, None], "lost an axis"),
        (TABLE.sum(axis=0), TABLE, "summed or averaged"),
        (FRAMED, TABLE, "except at the border"),
        (TABLE[:, :-1], TABLE, "stops too soon"),
        (np.trunc(TABLE), TABLE, "lost its fractions"),
        ([3, 2, 1], [1, 2, 3], "backwards"),
        ([1, 2, 1, 3], [1, 2, 3], "more than once"),
        ({"a": 1}, {"a": 1, "b": 2}, "leaves out some keys"),
        ((TABLE, -TABLE), (TABLE, TABLE), "item 1, which has the wrong sign"),
    ],
)
def test_a_result_is_related_to_the_right_one(actual, expected, words):
    assert words in relation([Case({}, Failure("", expected, actual, kind="unequal"))])


def test_a_relation_must_hold_in_every_case_and_be_no_accident():
    cases = [Case({}, Failure("", TABLE, each, kind="unequal")) for each in (-TABLE, TABLE.T)]
    assert relation(cases) == relation([Case({}, Failure("", 2.0, -2.0, kind="unequal"))]) == ""


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("def multiply_backward(self, grad, a, b):\n    return b, a", "its argument `grad`"),
        (
            "def transformer_block(self, x):\n    return x + self.attention(self.norm1(x))",
            "`self.mlp`",
        ),
        ("def tanh_backward(self, grad, x):\n    return grad / np.cosh(x)", "`np.cosh(x)` hands"),
        (
            "def reshape_backward(self, grad, x):\n    return mg.reshape(grad, x.shape)",
            "not known yet",
        ),
        (
            "def forward_sweep(order, seeds):\n    return [d for d in seeds.values() if d]",
            "with None",
        ),
        ("def accuracy(scores, labels):\n    return np.mean(score == labels)", "mean `scores`?"),
        ("def accuracy(scores, labels):\n    np.mean(scores)", "without a `return`"),
        ("def accuracy(scores, labels):\n    while True:\n        pass", "loop doesn't end"),
    ],
)
def test_what_nobody_listed_is_described(cell, words, no_search):
    assert words in verdict_card(verdict_on(cell, listed=False), []).text()


def test_a_card_hides_nothing_and_stays_short():
    def half(x):
        """f(x) = x / 2"""

    assert "x / 2" in describe(half)
    assert describe(np.array([1, 3])) != describe(np.array([1.0, 3.0]))
    assert "float32" in describe(np.ones(2, np.float32))
    for shape in [(1, 1, 2, 2, 3, 3), (2, 3, 3, 3, 8, 8), (40, 2)]:
        assert describe(np.ones(shape)).count("\n") < 12


def test_a_graph_that_cannot_run_is_traced_to_the_answers_own_line(no_search):
    problem = verdict_on(
        "def residual_block(self, x):\n    return x + self.conv1(x).T"
    ).failure.problem
    assert "return x + self.conv1(x).T" in problem and "test_diagnosis" not in problem
