"""Generated classes, graded from the download to the reports."""

import json
import re
import subprocess
import sys
import time

import psutil
import pytest

from minigrad.cli import main
from minigrad.grading.wheel import zipped
from tests.grading.helpers import TOUR, accuracy_cell, grade, notebook, read, table, write

pytestmark = pytest.mark.slow  # these need bubblewrap


PLANTED = {"sample001 (1001) and sample002 (1002)", "sámplé003 (1003) and the reference"}


def matches_in(out):
    return set(re.findall(r'<h2 id="match-\d+">(.*)</h2>', read(out / "copying.html")))


def start_grading(folder, students=None, options=()):
    """Start `minigrad grade` on a sample class, which is made first if its size is given."""
    if students:
        assert main(["sample", str(folder), "--students", str(students), "--chapters", "2"]) == 0
    command = [sys.executable, "-m", "minigrad", "grade", folder / "submissions.zip"]
    command += ["--out", folder / "out", "--lms", folder / "canvas.csv"]
    command += ["--chapters", "2", "--seconds", "2", "--jobs", "2", *options]
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def assert_expected_marks(folder):
    expected = table(folder / "expected.csv")
    assert table(folder / "out/gradebook.csv") == expected
    uploaded = {row["ID"]: row["Sample homework (1)"] for row in table(folder / "out/upload.csv")}
    for row in expected:
        assert float(uploaded[row["student"][-5:-1]]) == float(row["total"])


@pytest.mark.parametrize("options", [[], ["--unconfined"]], ids=["confined", "unconfined"])
def test_a_killed_run_resumes_and_gives_the_expected_marks(tmp_path, options):
    first, marks = start_grading(tmp_path, 12, options), tmp_path / "out/.marks"
    while len(list(marks.glob("*.json"))) < 2:
        assert first.poll() is None
        time.sleep(0.05)
    descendants = first.children(recursive=True)
    first.kill()
    first.wait()
    alive = psutil.wait_procs(descendants, timeout=3)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    kept = {path: path.stat().st_mtime_ns for path in marks.glob("*.json")}
    assert len(kept) < 12
    assert start_grading(tmp_path, options=options).wait() == 0
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert_expected_marks(tmp_path)
    assert matches_in(tmp_path / "out") == PLANTED
    assert "Nobody made" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def peak_megabytes(process):
    """Wait for grading to end, and return the most memory that it or one of its workers held."""
    peak = 0
    while process.poll() is None:
        try:
            peak = max(peak, *(each.memory_info().rss for each in [process, *process.children()]))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.1)
    assert process.returncode == 0
    return peak / 2**20


def test_a_class_of_300_in_the_memory_of_a_small_one(tmp_path):
    small = peak_megabytes(start_grading(tmp_path / "small", students=12))
    large = peak_megabytes(start_grading(tmp_path / "large", students=300))
    assert_expected_marks(tmp_path / "large")
    assert large < 1.2 * small
    assert matches_in(tmp_path / "large/out") == PLANTED


def test_names_and_messages_stay_text_and_the_seed_stays_secret(tmp_path):
    work = notebook(TOUR, accuracy=accuracy_cell("raise ValueError('<script>1</script>\\ud800')"))
    files = {"=1+1/a.ipynb": work, "<b>x/<i>.txt": b"x", "__MACOSX/._a": b"x", "b_x/a": b""}
    write(tmp_path, {"d.zip": zipped(files)})
    out = tmp_path / "out"
    rows = grade(tmp_path / "d.zip", out, "--chapters", 0, "--seed", "secret-seed")
    assert set(rows) == {"'=1+1", "<b>x", "b_x"}
    assert {row["file"].lstrip("'") for row in table(out / "files.csv")} == set(files)
    pages = [path.read_text(encoding="utf-8") for path in out.rglob("*.html")]
    assert len(pages) == 6 and any("&lt;script&gt;" in page for page in pages)
    for text in ("<script>1", "<b>x", "<i>", "secret-seed", "argmax(axis=1)"):
        assert not any(text in page for page in pages)


def test_regrading_sees_a_changed_answer(tmp_path):
    for cell, score in [({"accuracy": accuracy_cell("return 0")}, 0), ({}, 1)]:
        download = write(tmp_path / "in", {"any.ipynb": notebook(TOUR, **cell)})
        grade(download, download / "out", "--chapters", 0, "--student", "one")
        results = json.loads((download / "out/gradescope/one/results.json").read_bytes())
        assert results["score"] == results["tests"][0]["score"] == score


def test_other_files_are_not_written_over(tmp_path, capsys):
    write(tmp_path, {"in/a.ipynb": notebook(TOUR), "gradebook.csv": b"mine"})
    assert main(["grade", str(tmp_path / "in"), "--out", str(tmp_path), "--chapters", "0"]) == 1
    assert "already holds gradebook.csv" in capsys.readouterr().err
    assert (tmp_path / "gradebook.csv").read_bytes() == b"mine"


def test_another_class_s_sheet_is_refused_before_any_grading(tmp_path, capsys):
    sheet = b"Identifier,Full name,Grade\nParticipant 11,One,\n"
    write(tmp_path, {"in/one_11_5_a.ipynb": notebook(TOUR), "moodle.csv": sheet})
    command = ["grade", tmp_path / "in", "--out", tmp_path / "out", "--chapters", 0]
    assert main([*map(str, command), "--lms", str(tmp_path / "moodle.csv")]) == 1
    assert "no row for one (11)" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_regrading_leaves_no_older_marks_behind(tmp_path):
    blank, out = notebook(TOUR, solved=False), tmp_path / "out"
    sheet = b"Identifier,Full name,Grade\nParticipant 11,one,\n"
    write(tmp_path, {"a/one.ipynb": blank, "b/two.ipynb": blank, "moodle.csv": sheet})
    grade(tmp_path / "a", out, "--chapters", 0, "--lms", tmp_path / "moodle.csv")
    assert (out / "upload.csv").exists()
    write(out, {"feedback/notes.html": b"mine"})
    grade(tmp_path / "b", out, "--chapters", 0)
    assert not (out / "upload.csv").exists()
    assert {path.name for path in out.glob("[fg]*/*")} == {"two", "two.html", "notes.html"}


def test_the_sample_quiz_shows_each_feature(tmp_path):
    assert main(["sample", str(tmp_path)]) == 0
    quiz = tmp_path / "quiz"
    options = ["--assignment", quiz / "quiz.py", "--lms", quiz / "canvas.csv"]
    rows = grade(quiz / "submissions.zip", quiz / "results", *options)
    assert " ".join(row["total"] for row in rows.values()) == "7 4.8 3 2 5 5 7 7 5 0 EX"
    uploaded = [row["Sample quiz (2)"] for row in table(quiz / "results/upload.csv")]
    assert ",".join(uploaded[1:]) == "7.00,4.80,3.50,2.00,5.00,5.00,7.00,7.00,6.50,0.00,EX,"
    report = read(quiz / "results/report.html")
    for words in (
        "Kept: sample009",
        "2 days late",
        "its card passed",
        "reaches for gc",
        "in team1",
    ):
        assert words in report
    assert "&lt;skewed&gt;" in read(quiz / "results/by_exercise/why_median.html")
