"""Several assignments, added up."""

import pytest

from minigrad.cli import main
from tests.grading.helpers import table, write


def results(folder, rows, file="a.ipynb", worksheet=""):
    files = {
        "gradebook.csv": f"student,total,possible\n{rows}",
        "files.csv": f"student,file,graded\nx,{file},yes",
    }
    files |= {"upload.csv": worksheet} if worksheet else {}
    return str(write(folder, {name: text.encode() for name, text in files.items()}))


def totals(tmp_path, *arguments):
    assert main(["total", *arguments, "--out", str(tmp_path / "totals.csv")]) == 0
    return [list(row.values()) for row in table(tmp_path / "totals.csv")]


def test_excused_and_missing_work_and_weights(tmp_path):
    first = results(tmp_path / "1", "ann (1),8,10\nbo (2),EX,10\n'=cy (3),4,8")
    second = results(tmp_path / "2", "Ann Lee (1),15,30\nbo (2),30,30")
    assert totals(tmp_path, first, second) == [
        ["'=cy (3)", "5", "40", "12.5", "5", ""],
        ["Ann Lee (1)", "23", "40", "57.5", "8", "15"],
        ["bo (2)", "30", "30", "100", "EX", "30"],
    ]
    assert totals(tmp_path, first, second, "--weights", "50,50")[1][1:4] == ["65", "100", "65"]


def test_moodle_s_students_are_followed_by_email_since_their_numbers_change(tmp_path):
    folders = [
        results(
            tmp_path / str(a),
            f"Ann ({a}),1,5\nAnn ({b}),2,5",
            "Ann_1_assignsubmission_file/a",
            f"Identifier,Name,Email\nParticipant {a},Ann,a@x.edu\nParticipant {b},Ann,b@x.edu",
        )
        for a, b in [(1, 2), (2, 1)]
    ]
    assert sorted(row[1] for row in totals(tmp_path, *folders)) == ["2", "4"]


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        ("ann,,10", [], "Is a hand mark missing"),
        ("Ann (1),1,10\nAnn (2),1,10", [], "can't be told apart"),
        ("ann,1,10", ["--weights", "1,2"], "one number for each"),
        ("ann,1,10", ["--out", "gradebook.csv"], "not an earlier file of totals"),
    ],
)
def test_a_doubtful_total_is_refused(tmp_path, monkeypatch, capsys, rows, options, words):
    monkeypatch.chdir(results(tmp_path, rows, "Ann_1_assignsubmission_file/a"))
    assert main(["total", ".", *options]) == 1
    assert words in capsys.readouterr().err
