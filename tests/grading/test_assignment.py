"""An instructor's own points, exercises and hidden checks, from the hand-out to the marks."""

import nbformat
import pytest

from minigrad.cli import main
from minigrad.course import catalog
from minigrad.grading.assignment import load
from minigrad.grading.handout import handout
from tests.course.helpers import run_nbval
from tests.grading.helpers import examples, grade, lost, write

(FILE,) = examples("python")
RECURSIVE = """@course.exercise("graph_depth")
def graph_depth(node):
    return max((1 + graph_depth(source) for source in node.inputs), default=0)"""


def release(tmp_path, name, *options):
    write(tmp_path, {"week.py": FILE.encode()})
    command = ["release", str(tmp_path / name), "--assignment", str(tmp_path / "week.py")]
    assert main([*command, *options]) == 0
    return tmp_path / name / "02_executor.ipynb"


def with_answer(path, answer):
    notebook = nbformat.read(path, 4)
    (cell,) = [c for c in notebook.cells if c.source.startswith('@course.exercise("graph_depth")')]
    cell.source = answer
    return notebook


def test_the_handout_checks_an_answer_and_holds_no_secret(tmp_path):
    path = release(tmp_path, "handout")
    for secret in ("depths[", "very deep graph", "counts_nodes"):
        assert secret in FILE and secret not in path.read_text(encoding="utf-8")
    assert "graph_depth" not in [exercise.id for exercise in catalog.exercises()]
    notebook = with_answer(path, RECURSIVE)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    notebook.cells = [code[0], *code[-2:]]
    nbformat.write(notebook, path)
    last = run_nbval(path.parent, [])[1][-1]
    assert last.outcome == "passed" and "graph_depth: passed" in last.text


@pytest.mark.slow
def test_points_and_hidden_checks_decide_the_marks(tmp_path):
    solved = release(tmp_path, "in/solved", "--solved")
    recursive = nbformat.writes(with_answer(solved, RECURSIVE)).encode()
    download = write(tmp_path / "in", {"recursive/a.ipynb": recursive})
    rows = grade(download, tmp_path / "out", "--assignment", tmp_path / "week.py")
    assert lost(rows["solved"]) == {"why_loop"}
    assert (rows["solved"]["toposort"], rows["solved"]["graph_depth"]) == ("3", "2")
    assert rows["recursive"]["graph_depth"] == "1"
    page = (tmp_path / "out/feedback/recursive.html").read_text(encoding="utf-8")
    assert "very deep graph" in page
    assert "5000" not in page and "depths[" not in page


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"toposort": 3', '"topsort": 3', "Did you mean 'toposort'"),
        ('"toposort": 3', '"toposort": -3', "0 or more"),
        ("chapter=2", "chapter=1", r"line \d+: Chapter 1"),
        ("trial.call(node), 5000", "trial.call(node), 4999", "fails one of its checks"),
        ("trial.call(x), 0", "trial.call(x), graph_depth(x)", "goes into the hand-out"),
        ('@assignment.check("graph_depth")', "", "needs a check"),
    ],
)
def test_a_faulty_file_is_refused(tmp_path, old, new, words):
    assert old in FILE
    write(tmp_path, {"week.py": FILE.replace(old, new).encode()})
    with pytest.raises(ValueError, match=words):
        assignment = load(tmp_path / "week.py")
        handout(assignment, assignment.chapters[0])


@pytest.mark.slow
def test_a_forgotten_assignment_is_pointed_out(tmp_path):
    release(tmp_path, "in/one")
    for options, flagged in [
        (["--chapters", 2], True),
        (["--assignment", tmp_path / "week.py"], False),
    ]:
        grade(tmp_path / "in", tmp_path / "out", *options)
        report = (tmp_path / "out/report.html").read_text(encoding="utf-8")
        assert ("not in --assignment: graph_depth, why_loop" in report) == flagged
