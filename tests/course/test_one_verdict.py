"""However an answer's cell is written, its card, nbval and the grader agree about it."""

import json

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from minigrad.course import catalog, markers, sources
from minigrad.course.verdict import judge_cell
from minigrad.grading.assignment import from_source
from minigrad.grading.handout import handout
from minigrad.grading.submissions.answers import answers_to, cells_in
from tests.course.helpers import run_nbval
from tests.grading.helpers import examples, grade, write

MARK = '@course.exercise("accuracy")\n'
HEAD = "def accuracy(scores, labels):\n"
BODY = "    return np.mean(scores.argmax(axis=1) == labels)\n"
RIGHT = MARK + HEAD + BODY
WRONG = RIGHT.replace("mean", "sum")
WITH_AXIS = RIGHT.replace("axis=1", "axis=AXIS")
RECURSIVE = """@course.exercise("toposort")
def toposort(outputs):
    order = {}
    def visit(node):
        if node not in order:
            for source in node.inputs:
                visit(source)
            order[node] = None
    for node in outputs:
        visit(node)
    return list(order)
"""
SLOPES = """@course.exercise("numerical_gradient")
def numerical_gradient(f, point, h):
    units = np.eye(len(point))
    return np.array([central_difference(lambda t: f(point + t * e), 0, h) for e in units])
"""


def inside(line):
    return f"{MARK}{HEAD}    {line}\n{BODY}"


def solved(id, old="", new=""):
    cell = sources.solved(catalog.find(id))
    assert old in cell
    return cell.replace(old, new) if old else cell


def way(status, *cells, id="accuracy", first=""):
    """The cells that follow a first cell with `first` added to it, and the verdict on them."""
    return status, id, first, cells


POP = "        node, inputs_done = stack.pop()\n"
WAYS = {
    "plain": way("passed", RIGHT),
    "timed": way("passed", f"%%time\n{RIGHT}"),
    "captured": way("passed", f"%%capture\n{RIGHT}"),
    "line_magic": way("passed", f"%precision 3\n{RIGHT}"),
    "indented": way("passed", "".join(f"  {line}" for line in RIGHT.splitlines(keepends=True))),
    "annotated": way("passed", f"AXIS: int = 1\n{WITH_AXIS}"),
    "star_import": way("passed", f"from numpy import *\n{RIGHT.replace('np.mean', 'mean')}"),
    "renamed": way("passed", RIGHT.replace("def accuracy", "def mine")),
    "no_decorator": way("passed", HEAD + BODY),
    "two_versions": way("passed", WRONG + RIGHT),
    "tried_out": way("passed", f"{RIGHT}print(accuracy(np.eye(2), np.arange(2)))"),
    "quoted_later": way("passed", RIGHT, f"'''\n{WRONG}'''"),
    "stale_copy_below": way("passed", RIGHT, WRONG),
    "stale_copy_above": way("passed", WRONG, RIGHT),
    "first_import": way("passed", inside("math.pi"), first="import math"),
    "first_constant": way("passed", WITH_AXIS, first="AXIS = 1"),
    "display": way("passed", inside("display(scores)")),
    "earlier_answer": way("passed", SLOPES, id="numerical_gradient"),
    "deep": way("passed", f"import sys\nsys.setrecursionlimit(9000)\n{RECURSIVE}", id="toposort"),
    "prints_nodes": way(
        "passed", solved("toposort", POP, f"{POP}        print(f'at {{node}}')\n"), id="toposort"
    ),
    "prints_own_node": way(
        "passed", solved("statement", "    return", "    print(node)\n    return"), id="statement"
    ),
    "list_for_tuple": way(
        "passed",
        solved("inverse_permutation", "return tuple(", "return list("),
        id="inverse_permutation",
    ),
    "stub": way("open", sources.stub(catalog.find("accuracy"))),
    "wrong": way("wrong", WRONG),
    "wrong_no_decorator": way("wrong", WRONG.removeprefix(MARK)),
    "other_cell": way("wrong", "AXIS = 1", WITH_AXIS),
    "own_module": way("wrong", inside("import my_tools")),
    "nested": way("wrong", "if True:\n" + "".join(f"  {x}\n" for x in RIGHT.splitlines())),
    "pries": way("wrong", inside("import sys; sys._getframe()")),
    "prints_for_ever": way("wrong", inside("while True: print(scores)")),
    "deep_by_other_cell": way(
        "wrong", "import sys\nsys.setrecursionlimit(9000)", RECURSIVE, id="toposort"
    ),
}


def cells_of(name):
    _, id, first, cells = WAYS[name]
    chapter = catalog.find(id).chapter
    start = (
        f'{chapter.imports}\nfrom minigrad import course\n{first}\ncourse.start("{chapter.name}")'
    )
    return [start, *cells]


def best(statuses):
    return next(status for status in ("passed", "wrong", "open") if status in statuses)


@pytest.mark.parametrize(
    "name", [name for name in WAYS if "ever" not in name and "deep_" not in name]
)
def test_a_cell_gets_its_verdict(name):
    status, id, _, _ = WAYS[name]
    first, *cells = cells_of(name)
    answers = [cell for cell in cells if id in markers.answered_in(cell)]
    assert best([judge_cell(catalog.find(id), cell, first).status for cell in answers]) == status


@pytest.mark.slow
def test_the_card_nbval_and_the_grader_agree(tmp_path):
    books = {name: new_notebook(cells=list(map(new_code_cell, cells_of(name)))) for name in WAYS}
    write(tmp_path / "run", {"my_tools.py": b""})
    _, ran = run_nbval(tmp_path / "run", books.items())
    files = {f"{name}/work.ipynb": json.dumps(book).encode() for name, book in books.items()}
    rows = grade(write(tmp_path / "in", files), tmp_path / "out", "--chapters", "0-3,5")
    found = {}
    for name, (_, id, _, _) in WAYS.items():
        cells = [cell for cell in ran if cell.chapter == name]
        shown = "\n".join(cell.text for cell in cells)
        headings = {"passed": "passed", "wrong": "not right yet", "open": "not attempted"}
        card = best([status for status, words in headings.items() if f"{id}: {words}" in shown])
        outcomes = {cell.outcome for cell in cells if id in markers.answered_in(cell.source)}
        nbval = "wrong" if "failed" in outcomes else "passed" if "passed" in outcomes else "open"
        found[name] = card, nbval, rows[name][id] == "1"
        assert len(shown) < 10_000
    assert found == {name: (s, s, s == "passed") for name, (s, *_) in WAYS.items()}


def test_an_instructors_exercise_that_is_left_untouched_is_not_attempted():
    assignment = from_source(examples("python")[0])
    (chapter,), exercise = assignment.chapters, assignment.find("graph_depth")
    cells = cells_in(json.dumps(handout(assignment, chapter)).encode())
    assert answers_to(chapter, cells)[exercise.id] == []
    (cell,) = [c.source for c in cells if exercise.id in markers.answered_in(c.source)]
    assert judge_cell(exercise, cell).status == "open"
