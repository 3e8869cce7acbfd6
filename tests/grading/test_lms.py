"""An instructor's CSV comes back with one column filled in, and otherwise as it was."""

import pytest

from minigrad.grading.lms import Sheet
from minigrad.grading.students import Student

CANVAS = """Student,ID,SIS User ID,Section,Quiz (7),Homework (8),Current Score
,,,,Manual Posting,,
    Points Possible,,,,5.00,10.00,(read only)
"One, Sámple",11,12,A,4.50,{},90.00
"Two, Sample",12,11,A,3.00,2.00,60.00
"""
CANVAS_FRENCH = """Étudiant;Identifiant;Section;Devoir (8)
Points possibles;;;10,00
Sámple un;11;A;{}
"""
MOODLE = """Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade)
Participant 11,Sámple One,Submitted,{},100.00,-
Participant 111,Sample Two,No submission,,100.00,-
"""
MOODLE_GERMAN = """Export;;;;;

ID;Vollständiger Name;Status;Bewertung;Bestwertung;Zuletzt geändert (Bewertung)
Teilnehmer/in11;Sámple Eins;Abgegeben;{};10,00;-
;;;;;
"""


def filled(tmp_path, content, totals, column=None):
    (tmp_path / "in.csv").write_bytes(content)
    sheet = Sheet(tmp_path / "in.csv", column)
    notes = sheet.fill(totals, possible=10)
    return sheet.content(), notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "system", "column", "grade"),
    [
        (CANVAS, "canvas", "homework", "7.50"),
        (CANVAS_FRENCH, "canvas", None, "7,50"),
        (MOODLE, "moodle", None, "75.00"),
        (MOODLE_GERMAN, "moodle", None, "7,50"),
    ],
    ids=["Canvas", "French Canvas", "Moodle", "German Moodle"],
)
def test_only_the_grade_changes(tmp_path, text, system, column, grade, encoding, newline):
    text = text.replace("\n", newline)
    totals = {Student("whoever", system, "11"): 7.5}
    content, _ = filled(tmp_path, text.format("").encode(encoding), totals, column)
    assert content == text.format(grade).encode(encoding)


def test_a_folder_name_matches_a_whole_cell(tmp_path):
    content, _ = filled(tmp_path, MOODLE.format("").encode(), {Student("sa\u0301mple one"): 1})
    assert content == MOODLE.format("10.00").encode()


@pytest.mark.parametrize(
    "students",
    [
        [Student("One, Sámple", "canvas", "99")],
        [Student("One")],
        [Student("11")],
        [Student("x", "moodle", "11")],
        [Student("x", "canvas", "11"), Student("One, Sámple")],
    ],
)
def test_a_doubtful_student_is_reported_and_not_entered(tmp_path, students):
    before = CANVAS.format("").encode()
    content, notes = filled(tmp_path, before, dict.fromkeys(students, 5), "Homework (8)")
    assert content == before
    assert [note.startswith("Not entered") for note in notes] == [True] * len(students)


@pytest.mark.parametrize("column", [None, "Exam"])
def test_a_doubtful_column_is_asked_for(tmp_path, column):
    with pytest.raises(ValueError, match=r"--column.*Homework \(8\)"):
        filled(tmp_path, CANVAS.encode(), {}, column)


def test_an_unreadable_maximum_is_reported(tmp_path):
    text = MOODLE.replace("100.00", "n/a")
    content, notes = filled(tmp_path, text.format("").encode(), {Student("x", "moodle", "11"): 5})
    assert content == text.format("5.00").encode()
    assert "no maximum" in notes[0]
