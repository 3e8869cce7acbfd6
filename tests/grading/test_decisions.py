"""What each row of the instructor's file does to a mark, and what is refused."""

from datetime import datetime

import pytest

from minigrad.grading.assignment import Assignment
from minigrad.grading.decisions import Decisions
from minigrad.grading.marks import Mark
from minigrad.grading.reports import feedback
from minigrad.grading.roster import Roster
from minigrad.grading.runner.batch import Result
from minigrad.grading.scores import Score
from minigrad.grading.submissions.students import Label, Student, Upload

HEADER = "student,what,value,comment\n"
ANN = Student("ann", "canvas", "101")
CLASS = [ANN, Student("bo", "canvas", "102"), Student("bo", "canvas", "103")]
ASSIGNMENT = Assignment("2", points={"toposort": 5})  # 10 in all
MISTAKE = ASSIGNMENT.find("toposort").mistakes[0]
NAME = f"toposort/{MISTAKE.answer.__name__}"


def decisions_in(folder, text, encoding="utf-8"):
    (folder / "decisions.csv").write_bytes(text.encode(encoding))
    return Decisions(folder, ASSIGNMENT, Roster().aliases({each: [each] for each in CLASS}))


def score(decisions, late=False, reported_late=0):
    """Ann has all but `toposort` right."""
    result = Result.empty(ANN, ASSIGNMENT)
    result.marks = dict.fromkeys(ASSIGNMENT.ids, Mark("passed"))
    result.marks["toposort"] = Mark("wrong", diagnosis=MISTAKE.diagnosis)
    result.work.upload = Upload(None, "", Label((ANN,), late))
    return Score(ANN, result, ASSIGNMENT, decisions.of(ANN), reported_late)


@pytest.mark.parametrize(
    ("rows", "total", "possible"),
    [
        ("", 5, 10),
        ("101,toposort,2.5", 7.5, 10),
        ("ann (101),toposort,50%", 7.5, 10),
        ("ann,needed,0", 4, 10),
        ("102,toposort,5", 5, 10),
        ("ann,total,9", 9, 10),
        ("ann,toposort,1\nann,toposort,2", 7, 10),
        ("ann,toposort,1\nall,toposort,5", 6, 10),
        ("ann,toposort,excused", 5, 5),
        ("ann,toposort,excused\nann,toposort,1", 6, 10),
        ("all,needed,dropped\nann,needed,1", 4, 9),
        (f"all,{NAME},2", 7, 10),
        (f"all,{NAME},2\nann,toposort,0", 5, 10),
    ],
)
def test_points(tmp_path, rows, total, possible):
    found = score(decisions_in(tmp_path, HEADER + rows))
    assert (found.total, found.possible, found.excused) == (total, possible, False)


@pytest.mark.parametrize(
    ("rows", "late", "days", "total"),
    [
        ("", False, 0, 5),
        ("", False, 0.01, 4.5),
        ("", False, 2, 4),
        ("", False, 30, 0),
        ("", True, 0, 4.5),
        ("ann,days late,3", True, 0, 3.5),
        ("ann,days late,0", True, 0, 5),
        ("ann,extension,2 days", False, 2.5, 4.5),
        ("all,extension,0.1", False, 0.01, 5),
        ("all,most penalty,20%", False, 30, 4),
        ("ann,total,5", False, 2, 5),
    ],
)
def test_late_policy(tmp_path, rows, late, days, total):
    decisions = decisions_in(tmp_path, f"{HEADER}all,penalty per day,10%\n{rows}")
    assert score(decisions, late, days).total == pytest.approx(total)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("2027-01-02", 2),
        ("2027-01-02T23:59", 2),
        ("2027/01/02 23:59", 2),
        ("1/31/2027 11:59 PM", 31),
        ("31.01.2027 23:59", 31),
    ],
)
def test_a_deadline_as_spreadsheets_write_it(tmp_path, text, day):
    due = decisions_in(tmp_path, f"{HEADER}all,due,{text}").of(ANN).values["due"]
    assert due == datetime(2027, 1, day, 23, 59, 59).timestamp()


@pytest.mark.parametrize("row", ["ann,excused", "ann,total,EX", "101.0,total,excused"])
def test_excusal(tmp_path, row):
    assert score(decisions_in(tmp_path, HEADER + row)).excused


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (f"{HEADER}ann,toposort,2.5,Très bien, but slow", "utf-8"),
        (
            "Week 2;;;\r\n\r\nStudent;What;Value;Comment\r\n"
            "ANN ;Toposort;2,5;Très bien, but slow\r\n;;;",
            "utf-8-sig",
        ),
        ("value\tcomment\tstudent\twhat\t\n2.5\tTrès bien, but slow\tann\ttoposort\t\n", "utf-16"),
    ],
)
def test_the_file_as_people_save_it(tmp_path, text, encoding):
    found = score(decisions_in(tmp_path, text, encoding))
    assert found.total == 7.5
    assert "From your instructor: Très bien, but slow\n" in feedback.text(found) + "\n"


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("anne,toposort,1", "no student 'anne'"),
        ("bo,toposort,1", "could be several students"),
        ("ann,topsort,1", "Did you mean 'toposort'"),
        ("ann,toposort,50", "0 to 5 points"),
        ("ann,toposort,-1", "0 to 5 points"),
        ("ann,toposort,2,5", "one number"),
        ("ann,toposort,", "neither a value nor a comment"),
        ("ann,,3", "Say what"),
        ("all,penalty per day,0.1", "a percentage"),
        ("all,due,01/02/2027", "in the form 2027-01-31"),
        ("all,due,January 2027", "in the form 2027-01-31"),
        ("all,due,46418.9993", "in the form 2027-01-31"),
        ("ann,extension,Friday", "number of days"),
        ("ann,total,,Très bien", "CSV UTF-8"),
    ],
)
def test_a_doubtful_row_is_refused(tmp_path, row, words):
    with pytest.raises(ValueError, match=f"row 2: .*{words}"):
        decisions_in(tmp_path, HEADER + row, "cp1252")


def test_someone_who_handed_in_nothing_can_be_excused(tmp_path):
    decisions = decisions_in(tmp_path, f"{HEADER}cy (104),excused\ndi,extension,2")
    assert list(map(str, decisions.marked(CLASS))) == ["cy (104)"]
    assert "who has handed in nothing" in decisions.notes[0]


def test_every_known_mistake_has_a_name_of_its_own():
    names = list(Assignment().mistakes.values())
    assert len(set(names)) == len(names) > 125
