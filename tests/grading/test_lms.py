"""An instructor's CSV comes back with one column filled in, and otherwise as it was."""

import pytest

from minigrad.grading.reports.lms import Sheet
from minigrad.grading.submissions.students import Student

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


@pytest.mark.parametrize(
    ("text", "column"),
    [
        (MOODLE.replace("100.00", "n/a"), None),
        (MOODLE.replace("100.00", "50.00", 1), None),
        (CANVAS.replace("10.00", "#REF!"), "Homework"),
    ],
)
def test_a_doubtful_maximum_is_refused(tmp_path, text, column):
    with pytest.raises(ValueError, match="Make it one number"):
        filled(tmp_path, text.format("").encode(), {}, column)


@pytest.mark.parametrize(
    ("text", "grade", "note"),
    [
        (MOODLE.replace("100.00", "", 1), "50.00", "maximum of 100"),
        (MOODLE.replace("100.00", "1.00E+02"), "50.00", "maximum of 100"),
        (MOODLE.replace("100.00", ""), "5.00", "no maximum"),
    ],
)
def test_marks_are_scaled_if_any_row_gives_a_maximum(tmp_path, text, grade, note):
    content, notes = filled(tmp_path, text.format("").encode(), {Student("x", "moodle", "11"): 5})
    assert content == text.format(grade).encode()
    assert note in notes[0]


def test_moodle_s_maximum_is_found_in_any_column(tmp_path):
    text = "Identifier,Maximum Grade,Full name,Grade,Attempt\nParticipant 11,20.00,One,{},1\n"
    content, _ = filled(tmp_path, text.format("").encode(), {Student("x", "moodle", "11"): 5})
    assert content == text.format("10.00").encode()


def test_ids_that_were_saved_as_decimals_match(tmp_path):
    text = CANVAS.replace(",11,12,", ",11.0,12.0,")
    totals = {Student("x", "canvas", "11"): 5}
    content, _ = filled(tmp_path, text.format("").encode(), totals, "Homework")
    assert content == text.format("5.00").encode()


def test_a_column_added_to_canvas_s_file_is_scaled_to_its_points(tmp_path):
    text = CANVAS.replace("Homework (8)", "New").replace("10.00", "20.00")
    content, _ = filled(
        tmp_path, text.format("").encode(), {Student("x", "canvas", "11"): 5}, "New"
    )
    assert content == text.format("10.00").encode()


@pytest.mark.parametrize(
    ("text", "column"),
    [(CANVAS, name) for name in ("Student", "ID", "SIS User ID", "Section")]
    + [(MOODLE, name) for name in ("Identifier", "Status", "Maximum Grade")],
)
def test_a_column_of_other_things_is_not_written_over(tmp_path, text, column):
    with pytest.raises(ValueError, match="not one for grades"):
        filled(tmp_path, text.format("").encode(), {}, column)
