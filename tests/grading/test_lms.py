"""An instructor's CSV comes back with one column filled in, and otherwise as it was."""

import pytest

from minigrad.grading.reports.lms import Sheet
from minigrad.grading.roster import Roster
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
BLACKBOARD = """Last Name,First Name,Username,Student ID,Lab 2 [Total Pts: 20 Score] |4711
One,Sámple,11,12,{}
"""


def filled(tmp_path, content, totals, column=None, overwrite=False):
    (tmp_path / "in.csv").write_bytes(content)
    sheet = Sheet(tmp_path / "in.csv", column)
    seats, doubts = Roster(sheet).seats(list(totals))
    notes = sheet.fill({row: totals[student] for student, row in seats.items()}, 10, overwrite)
    return sheet.content(), notes + doubts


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
    totals = {Student("Sámple", system, "11"): 7.5}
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
        [Student("One", "moodle", "11")],
        [Student("one", "canvas", "11"), Student("One, Sámple")],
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
    content, notes = filled(tmp_path, text.format("").encode(), {Student("One", "moodle", "11"): 5})
    assert content == text.format(grade).encode()
    assert note in notes[0]


def test_moodle_s_maximum_is_found_in_any_column(tmp_path):
    text = "Identifier,Maximum Grade,Full name,Grade,Attempt\nParticipant 11,20.00,One,{},1\n"
    content, _ = filled(tmp_path, text.format("").encode(), {Student("One", "moodle", "11"): 5})
    assert content == text.format("10.00").encode()


def test_ids_that_were_saved_as_decimals_match(tmp_path):
    text = CANVAS.replace(",11,12,", ",11.0,12.0,")
    totals = {Student("one", "canvas", "11"): 5}
    content, _ = filled(tmp_path, text.format("").encode(), totals, "Homework")
    assert content == text.format("5.00").encode()


def test_a_column_added_to_canvas_s_file_is_scaled_to_its_points(tmp_path):
    text = CANVAS.replace("Homework (8)", "New").replace("10.00", "20.00")
    content, _ = filled(
        tmp_path, text.format("").encode(), {Student("one", "canvas", "11"): 5}, "New"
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


@pytest.mark.parametrize("before", ["", "Needs Grading"])
def test_blackboard_s_sheet_is_filled_by_login(tmp_path, before):
    content, _ = filled(tmp_path, BLACKBOARD.format(before).encode(), {Student("11"): 5})
    assert content == BLACKBOARD.format("10.00").encode()


@pytest.mark.parametrize(
    ("before", "mark", "overwrite", "after", "note"),
    [
        ("EX", 5, False, "EX", "already has EX, where this run gives 5.00"),
        ("EX", 5, True, "EX", "already has EX"),
        ("9.00", 5, False, "9.00", "already has 9.00, where this run gives 5.00"),
        ("0", 5, False, "0", "already has 0,"),
        ("B+", 5, False, "B+", "already has B+"),
        ("5", 5, False, "5", ""),
        ("9.00", 5, True, "5.00", ""),
        ("", None, False, "EX", ""),
        ("ex", None, False, "ex", ""),
        ("9.00", None, False, "9.00", "where this run gives EX"),
    ],
)
def test_what_the_sheet_has_is_kept(tmp_path, before, mark, overwrite, after, note):
    totals = {Student("onesample", "canvas", "11"): mark}
    content, notes = filled(tmp_path, CANVAS.format(before).encode(), totals, "Homework", overwrite)
    assert content == CANVAS.format(after).encode()
    assert note in notes[0] if note else not notes


def test_moodle_is_not_given_ex(tmp_path):
    before = MOODLE.format("").encode()
    content, notes = filled(tmp_path, before, {Student("Sámple One", "moodle", "11"): None})
    assert content == before and "is excused" in notes[-1]


@pytest.mark.parametrize(
    ("header", "column"),
    [("Identifier,Full name,Grade,Scale", None), ("ID,Name,Bewertung,Skala", "Bewertung")],
)
def test_a_scale_is_refused(tmp_path, header, column):
    text = f'{header}\nParticipant 11,One,,"Fail\nPass\nMerit"\n'
    with pytest.raises(ValueError, match="graded on a scale"):
        filled(tmp_path, text.encode(), {}, column)


@pytest.mark.parametrize(
    ("status", "days"),
    [
        ("Submitted for grading - 2 days 6 hours late - ", 2.25),
        ("Submitted for grading - 36 mins late - Graded", 0.025),
        ("Submitted for grading - Extension granted until: Friday, 8 January 2027", 0),
        ("No submission - Assignment is overdue by: 3 days 2 hours", 0),
    ],
)
def test_moodle_s_lateness_is_read(tmp_path, status, days):
    path = tmp_path / "in.csv"
    path.write_bytes(MOODLE.format("").replace("Submitted", f'"{status}"').encode())
    student = Student("Sámple One", "moodle", "11")
    assert Roster(Sheet(path)).days_late(student) == pytest.approx(days)


def test_a_group_is_found_in_any_column(tmp_path):
    path = tmp_path / "in.csv"
    path.write_bytes(b"Grade,Group,Full name,Identifier\n,Red,Ann,Participant 10\n")
    assert Roster(Sheet(path)).members(Student("Red", "moodle", "12")) == [
        Student("Ann", "moodle", "10")
    ]
