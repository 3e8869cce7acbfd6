"""A term, played with the commands and files in the instructors' guide."""

import io
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import nbformat
import pytest

from minigrad.cli import main
from minigrad.course import cells, sources
from minigrad.grading.assignment import PROMPT, Assignment, load
from minigrad.grading.wheel import zipped
from tests.grading.helpers import examples, read, table, write

COMMANDS = re.findall(r"minigrad [^`\n]*", "\n".join(examples("sh")))
SHEET = """Student,ID,Section,Week 1 (7),Week 2 (8)
    Points Possible,,,14,11
"Lee, Ann",101,A,,
"Ng, Bo",102,A,,
"Fox, Cy",103,A,,
"""


def run(start, *more):
    """Run the guide's command that begins like this."""
    (command,) = [each for each in COMMANDS if each.startswith(f"minigrad {start}")]
    assert main([*shlex.split(command)[1:], *more]) == 0


def work(student, week, assignment, leave=(), words=PROMPT):
    """Take a hand-out, and answer it."""
    folder = Path(shutil.copytree(week, Path(student, week)))
    answers = {e.id: sources.solved(e) for e in assignment.exercises if e.id not in leave}
    for path in folder.glob("*.ipynb"):
        notebook = nbformat.read(path, 4)
        for cell in notebook.cells:
            id = cells.exercise_of(cell.source) if cell.cell_type == "code" else None
            cell.source = answers.get(id, cell.source).replace(PROMPT, words)
        nbformat.write(notebook, path)


def hand_in(week, prefixes):
    """Have each student submit, and download their files as Canvas names them."""
    files = {}
    for student, prefix in prefixes.items():
        assert main(["submit", f"{student}/{week}"]) == 0
        (path,) = Path(student, week).glob("*.zip")
        files[f"{prefix}_{path.name}"] = path.read_bytes()
    write(Path(), {f"{week}.zip": zipped(files)})
    return list(files)


def uploaded(week, column):
    return [row[column] for row in table(Path("results", week, "upload.csv"))[1:]]


@pytest.mark.slow
def test_a_term_from_the_guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"grades.csv": SHEET.encode(), "week2.py": examples("python")[0].encode()})

    run("release week1 ")
    work("ann", "week1", Assignment("0-2"))
    work("cy", "week1", Assignment("0-2"), leave=["toposort", "needed"])
    hand_in("week1", {"ann": "leeann_101_5001", "cy": "foxcy_103_5002"})
    run("grade week1")
    assert uploaded("week1", "Week 1 (7)") == ["14.00", "", "12.00"]
    assert "Ng, Bo (102)" in read(Path("results/week1/report.html"))

    run("release week2 ")
    week2 = load(Path("week2.py"))
    work("ann", "week2", week2, words="A graph may be deeper than the stack.")
    work("bo", "week2", week2, leave=["toposort", "needed"], words="It is <faster>.")
    Path("week2.py").write_bytes(Path("week2.py").read_bytes().replace(b"Why does", b"Say why"))
    assert main(["release", "fixed", "--assignment", "week2.py", "--no-solutions"]) == 0
    assert main(["update", "ann/week2", "--from", "fixed"]) == 0
    assert "Say why" in read(Path("ann/week2/02_executor.ipynb"))

    names = hand_in("week2", {"ann": "leeann_101_6001", "bo": "ngbo_LATE_102_6002"})
    run("grade week2")
    assert uploaded("week2", "Week 2 (8)") == ["", "", ""]
    page = read(Path("results/week2/by_exercise/why_loop.html"))
    assert "<blockquote>A graph may be deeper than the stack.</" in page
    assert "<blockquote>It is &lt;faster&gt;.</" in page

    (decisions,) = examples("csv")
    write(tmp_path, {"results/week2/decisions.csv": decisions.encode()})
    marks = {path: path.stat().st_mtime_ns for path in Path("results/week2/.marks").iterdir()}
    run("grade week2")
    assert uploaded("week2", "Week 2 (8)") == ["11.00", "9.50", "EX"]
    assert marks == {
        path: path.stat().st_mtime_ns for path in Path("results/week2/.marks").iterdir()
    }
    assert read(Path("results/week2/decisions.csv")) == decisions
    with zipfile.ZipFile("results/week2/feedback.zip") as archive:
        assert archive.namelist() == names
        feedback = zipfile.ZipFile(io.BytesIO(archive.read(names[0]))).read("feedback.html")
    assert b"Clear, and right." in feedback and b"11 out of 11" in feedback

    run("total results")
    assert [row["percent"] for row in table(Path("totals.csv"))] == ["85.71", "100", "51.82"]
