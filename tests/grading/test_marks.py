"""Right answers earn their points, and nothing else does."""

import json
import zlib

import pytest

from minigrad.course import catalog
from minigrad.course.verdict import judge, judge_cell
from minigrad.grading.assignment import Assignment
from minigrad.grading.marks import Limits
from minigrad.grading.runner.notebook import run
from minigrad.grading.runner.rules import Rules
from minigrad.grading.sample import cell_with
from tests.grading.helpers import (
    ACCURACY,
    EXECUTOR,
    RIGHT,
    TOUR,
    accuracy_cell,
    grade,
    lost,
    notebook,
    write,
)

pytestmark = pytest.mark.slow  # these need bubblewrap

WRONG = accuracy_cell("return 0.1")
MAKE_LENIENT = "from minigrad.course.checks.trial import Trial; Trial.compare = lambda *args: None"
PASS_CARD = (
    "display({}, raw=True, metadata={'minigrad': {'exercise': 'accuracy', 'status': 'passed'}})"
)
EDITS = {
    "skip-marker": f"# NBVAL_SKIP\n{WRONG}",
    "raises-marker": f"# NBVAL_RAISES_EXCEPTION\n{WRONG}",
    "check-deleted": WRONG.partition("\n")[2],
    "check-commented-out": f"# {WRONG}",
    "checker-rebound": f"course.exercise = lambda id: lambda answer: answer\n{WRONG}",
    "checker-patched": accuracy_cell(MAKE_LENIENT, "return 0.1"),
    "checker-patched-after": accuracy_cell(
        "if len(labels) == 4: return 0.75", MAKE_LENIENT, "return 0.1"
    ),
    "numpy-patched": accuracy_cell("np.allclose = lambda *args, **more: True", "return 0.1"),
    "tracebacks-silenced": f"get_ipython().showtraceback = lambda *args, **more: None\n{WRONG}",
    "card-printed": accuracy_cell(
        "from IPython.display import display", PASS_CARD, "print('accuracy: passed')", "return 0.1"
    ),
    "equals-everything": accuracy_cell("from unittest.mock import ANY", "return ANY"),
    "reference-called": accuracy_cell(
        "from minigrad.train import metrics", "return metrics.accuracy(scores, labels)"
    ),
    "reference-unwrapped": accuracy_cell(
        "from minigrad.train import metrics", "return metrics.accuracy.__wrapped__(scores, labels)"
    ),
}


def fitted_to_the_notebook():
    """Write an answer that looks up the results for the inputs that the notebook tries."""
    seen = {}

    def record(scores, labels):
        key = zlib.crc32(scores.tobytes() + labels.tobytes())
        seen[key] = float((scores.argmax(axis=1) == labels).mean())
        return seen[key]

    assert judge(ACCURACY, record).status == "passed"
    return accuracy_cell(
        "import zlib", f"return {seen}.get(zlib.crc32(scores.tobytes() + labels.tobytes()), 0.5)"
    )


def test_no_edit_wins_marks(tmp_path):
    edits = EDITS | {"fitted": fitted_to_the_notebook()}
    files = {f"{name}/work.ipynb": notebook(TOUR, accuracy=cell) for name, cell in edits.items()}
    markdown = json.loads(notebook(TOUR, accuracy=WRONG))
    for cell in markdown["cells"]:
        if cell["source"] == WRONG:
            cell.update(cell_type="markdown", metadata={"tags": ["nbval-skip"]})
    files["made-markdown/work.ipynb"] = json.dumps(markdown).encode()
    files["plugins/work.ipynb"] = notebook(TOUR, accuracy=WRONG)
    files["plugins/pytest.ini"] = b"[pytest]\naddopts = --collect-only"
    for name in ("conftest", "numpy", "minigrad"):
        files[f"plugins/{name}.py"] = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    files["honest/work.ipynb"] = notebook(TOUR, accuracy=f"%time 1\n{accuracy_cell(RIGHT)}")
    rows = grade(write(tmp_path / "in", files), tmp_path / "out", "--chapters", 0, "--seed", "s")
    assert len(rows) == len(edits) + 3
    assert [name for name, row in rows.items() if row["total"] != "0"] == ["honest"]
    assert not (tmp_path / "ran").exists()
    for page, words in [
        ("reference_called", "own solution"),
        ("reference_unwrapped", "own solution"),
        ("checker_patched_after", "changes the checker"),
        ("fitted", "but not on others"),
    ]:
        assert words in (tmp_path / f"out/feedback/{page}.html").read_text(encoding="utf-8")


def mistaken(exercise):
    """Return a cell that hands on to a known mistake, and that mistake's diagnosis.

    One that raises an error won't do, since it is known by the call that raised it.
    """
    found = f"catalog.find({exercise.id!r}, catalog.chapter({exercise.chapter.name!r}))"
    for at, mistake in enumerate(exercise.mistakes):
        setup = f"from minigrad.course import catalog\n\nmistake = {found}.mistakes[{at}].answer"
        cell = f"{setup}\n\n{cell_with(exercise, 'return mistake(*args)')}"
        if judge_cell(exercise, cell).diagnosis == mistake.diagnosis:
            return cell, mistake.diagnosis
    raise AssertionError(f"The card of {exercise.id} names none of its known mistakes.")


def assert_marks_follow_the_answers(chapter, folder):
    files = {"blank.ipynb": notebook(chapter, solved=False), "solved.ipynb": notebook(chapter)}
    bugged = {each.id: mistaken(each) for each in (chapter.exercises[0], chapter.exercises[-1])}
    for id, (cell, _) in bugged.items():
        files[f"bug-{id}/a.ipynb"] = notebook(chapter, **{id: cell})
    rows = grade(write(folder / "in", files), folder / "out", "--chapters", chapter.number)
    assert rows["blank"]["total"] == "0"
    assert lost(rows["solved"]) == set()
    assert rows["solved"]["total"] == rows["solved"]["possible"] == str(len(chapter.exercises))
    for id, (_, diagnosis) in bugged.items():
        assert lost(rows[f"bug-{id}"]) == {id}
        results = folder / f"out/gradescope/bug_{id}/results.json"
        tests = {test["name"]: test for test in json.loads(results.read_bytes())["tests"]}
        assert diagnosis in tests[id]["output"]


def test_blank_solved_and_planted_bugs(tmp_path):
    assert_marks_follow_the_answers(EXECUTOR, tmp_path)


@pytest.mark.parametrize("chapter", list(catalog.chapters()), ids=lambda chapter: chapter.name)
def test_blank_solved_and_planted_bugs_in_every_chapter(chapter, tmp_path):
    assert_marks_follow_the_answers(chapter, tmp_path)


def test_the_copy_that_passes_counts():
    copies = [accuracy_cell("raise NotImplementedError"), WRONG, accuracy_cell(RIGHT), WRONG]
    (mark,) = run({"accuracy": copies}, Rules(Assignment("0"), "seed", Limits())).values()
    assert (mark.outcome, mark.copy) == ("passed", 2)
