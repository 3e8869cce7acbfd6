"""Each system's download and sheet, from the files to the marks and feedback that go back."""

import io
import json
import zipfile

import nbformat
import pytest

from minigrad.cli import main
from minigrad.grading.wheel import zipped
from tests.grading.helpers import TOUR, grade, notebook, read, table, write

pytestmark = pytest.mark.slow  # these need bubblewrap

RIGHT, BLANK = notebook(TOUR), notebook(TOUR, solved=False)
MOODLE = """Identifier,Full name,Status,Group,Grade,Maximum Grade,Feedback comments
Participant 10,Ann Lee,Submitted for grading - 1 day 2 hours late,Red,,10.00,
Participant 11,Bo Ng,Submitted for grading - 1 day 2 hours late,Red,,10.00,Mine
Participant 12,Cy Fox,No submission,Blue_2,,10.00,
Participant 13,Di Roe,Submitted for grading,Default group,,10.00,
"""
CANVAS = """Student,ID,Section,Tour (8)
    Points Possible,,,10
"Lee, Ann",101,A,
"Ng, Bo",102,A,
"Fox, Cy",103,A,
"""


def uploaded(tmp_path, files, sheet, *options):
    """Grade a download. Return the sheet's column of marks, and the feedback to upload."""
    write(tmp_path, {"d.zip": zipped(files), "sheet.csv": sheet.encode()})
    out = tmp_path / "out"
    grade(tmp_path / "d.zip", out, "--chapters", 0, "--lms", tmp_path / "sheet.csv", *options)
    rows = table(out / "upload.csv")
    column = next(name for name in rows[0] if name.startswith(("Grade", "Tour", "Bewertung")))
    feedback = {}
    if (out / "feedback.zip").exists():
        with zipfile.ZipFile(out / "feedback.zip") as archive:
            feedback = {name: archive.read(name) for name in archive.namelist()}
    return [row[column] for row in rows if "Points" not in row.get("Student", "")], feedback


@pytest.mark.parametrize("header", [None, "ID,Name,Status,Gruppe,Bewertung,Bestwertung,Kommentar"])
def test_a_moodle_group_s_mark_goes_to_its_members(tmp_path, header):
    files = {
        "Red_12_assignsubmission_file/a.ipynb": RIGHT,
        "Default group_assignsubmission_file/a.ipynb": BLANK,
    }
    sheet = MOODLE.replace(MOODLE.partition("\n")[0], header) if header else MOODLE
    assert uploaded(tmp_path, files, sheet) == (["10.00", "10.00", "", "0.00"], {})
    report = read(tmp_path / "out/report.html")
    assert "Cy Fox (12)" in report.partition("Handed in nothing")[2]
    if header:
        assert "lateness is read only" in report
    else:
        assert "2 days late" in report
        comments = [row["Feedback comments"] for row in table(tmp_path / "out/upload.csv")]
        assert "accuracy: passed" in comments[0] and comments[1:3] == ["Mine", ""]


def test_without_its_groups_a_worksheet_gets_no_one_else_s_mark(tmp_path):
    files = {
        "Red_12_assignsubmission_file/a.ipynb": RIGHT,
        "Di Roe_13_assignsubmission_file_/a.ipynb": RIGHT,
    }
    marks, feedback = uploaded(tmp_path, files, MOODLE.replace(",Group,", ",Other,"))
    assert marks == ["", "", "", "10.00"]
    assert list(feedback) == ["Di Roe_13_assignsubmission_file/feedback.html"]
    assert b"1 out of 1" in feedback.popitem()[1]


def test_blind_marking_in_moodle(tmp_path):
    sheet = "Identifier,Status,Grade,Maximum Grade\nParticipant 7,Submitted,,10\n"
    assert uploaded(tmp_path, {"Participant_7_assignsubmission_file/a": RIGHT}, sheet)[0] == [
        "10.00"
    ]


def test_canvas_s_files_and_links(tmp_path):
    files = {"ann_101_55500_tour.ipynb": RIGHT, "bo_102_55501_all.zip": zipped({"a.ipynb": BLANK})}
    marks, feedback = uploaded(tmp_path, files | {"cy_103_link.html": b"<a>"}, CANVAS)
    assert marks == ["10.00", "0.00", "0.00"]
    assert feedback.keys() == files.keys()
    returned = nbformat.reads(feedback["ann_101_55500_tour.ipynb"].decode(), 4)
    nbformat.validate(returned)
    assert "accuracy: passed (1 of 1)" in returned.cells[0].source
    with zipfile.ZipFile(io.BytesIO(feedback["bo_102_55501_all.zip"])) as archive:
        assert b"not attempted" in archive.read("feedback.html")


def test_one_student_s_two_files_are_known_by_the_sheet(tmp_path):
    files = {"leeann_101_7_a.ipynb": RIGHT, "leeann_101_8_b.txt": b""}
    assert uploaded(tmp_path, files, CANVAS)[0] == ["10.00", "", ""]


def test_a_canvas_group_s_mark_goes_to_its_members(tmp_path, capsys):
    files = {"team_1_102_55500_a.ipynb": RIGHT}
    assert uploaded(tmp_path, files, CANVAS)[0] == ["", "10.00", ""]
    assert "give --groups" in capsys.readouterr().out
    groups = (
        "name,canvas_user_id,login_id,group_name\nAnn,101,a,Team_1\nBo,102,b,Team_1\nCy,103,c,\n"
    )
    write(tmp_path, {"groups.csv": groups.encode()})
    marks, feedback = uploaded(tmp_path, files, CANVAS, "--groups", tmp_path / "groups.csv")
    assert marks == ["10.00", "10.00", ""] and feedback.keys() == files.keys()


def test_blackboard_s_last_attempt_counts_and_its_time_is_read(tmp_path):
    files = {
        "Lab_2_j_lee_attempt_2027-01-04-10-00-00_a.ipynb": notebook(
            TOUR, accuracy='@course.exercise("accuracy")\ndef accuracy(a, b): return 2'
        ),
        "Lab_2_j_lee_attempt_2027-01-06-10-00-00_a.ipynb": RIGHT,
        "Lab_2_j_ng_attempt_2027-01-04-10-00-00_a.ipynb": RIGHT,
    }
    rows = b"student,what,value\nall,due,2027-01-04\nall,penalty per day,10%\n"
    write(tmp_path, {"out/decisions.csv": rows})
    sheet = "Last Name,Username,Tour [Total Pts: 10 Score] |1\nLee,j_lee,\nNg,j_ng,\n"
    assert uploaded(tmp_path, files, sheet)[0] == ["8.00", "10.00"]


def test_gradescope_s_metadata_names_the_students_and_is_not_one(tmp_path):
    metadata = b"""---
submission_71:
  :submitters:
  - :name: Ann Lee
    :sid: '007'
  - :name: Bo Ng
    :sid:
    :email: bo@example.edu
  :created_at: 2027-01-04 10:00:00.000000000 Z
"""
    files = {
        "submission_71/a.ipynb": RIGHT,
        "submission_72/a.ipynb": BLANK,
        "submission_metadata.yml": metadata,
    }
    download = write(tmp_path / "in", {f"assignment_5_export/{n}": c for n, c in files.items()})
    rows = grade(download, tmp_path / "out", "--chapters", 0)
    totals = {name: row["total"] for name, row in rows.items()}
    assert totals == {"Ann Lee (007)": "1", "Bo Ng (bo@example.edu)": "1", "submission_72": "0"}


def test_no_run_loses_the_class_s_results(tmp_path, capsys):
    write(tmp_path, {"class/ann.ipynb": RIGHT, "class/bo.ipynb": BLANK, "late/cy.ipynb": RIGHT})
    out = tmp_path / "out"
    grade(tmp_path / "class", out, "--chapters", 0)
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    command = ["grade", str(tmp_path / "late"), "--out", str(out), "--chapters"]
    assert main([*command, "0", "--student", "ann"]) == 1
    assert "other students' results" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    assert main([*command, "0"]) == 0
    for name in ("gradebook.csv", "feedback/ann.html"):
        assert (out / "earlier/1" / name).read_bytes() == before[out / name]
    assert json.loads(read(out / "gradescope/cy/results.json"))["score"] == 1

    write(out, {"decisions.csv": b"student,what,value\ncy,total,1\n"})
    assert main([*command, "1"]) == 1
    assert "decisions on other exercises" in capsys.readouterr().err
