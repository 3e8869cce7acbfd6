"""Downloads as they really come: whose each file is, and what becomes of it."""

import json

import pytest

from minigrad.grading.assignment import Assignment
from minigrad.grading.submissions import download as downloads
from minigrad.grading.submissions.answers import split
from minigrad.grading.submissions.download import list_files
from minigrad.grading.submissions.selection import gather
from minigrad.grading.submissions.students import group
from minigrad.grading.wheel import zipped
from tests.grading.helpers import RIGHT, TOUR, accuracy_cell, notebook, write

CELL = accuracy_cell(RIGHT)
WORK = notebook(TOUR, accuracy=CELL)


def students_in(download):
    return group(list_files(download, download / "out"), download, None)


def own_cells(work):
    return [split(copy)[1] for copy in work.answers["accuracy"]]


def work_in(folder, files):
    (uploads,) = students_in(write(folder, {f"a/{n}": c for n, c in files.items()})).values()
    return gather(folder, uploads, Assignment("0"))


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["aa_1_7_x.ipynb", "aa_LATE_1_9_y.ipynb", "bb_2_8_x.ipynb"], ["aa (1)", "bb (2)"]),
        (["LATE_anon_x7Q_5_a.ipynb", "anon_9_6_a.ipynb"], ["anon (9)", "anon (x7Q)"]),
        (["A B_3_assignsubmission_file/x.ipynb"], ["A B (3)"]),
        (
            ["all/A_3_assignsubmission_file_x.ipynb", "all/B_4_assignsubmission_file_/x"],
            ["A (3)", "B (4)"],
        ),
        (["aa.ipynb", "aa (1).ipynb", "bb_2027_02_executor.ipynb"], ["aa", "bb_2027"]),
        (
            [
                "Lab_2_1001_attempt_2027-01-04-10-00-00_a.ipynb",
                "Lab_2_1002_attempt_2027-01-04-10-00-00.txt",
            ],
            ["1001", "1002"],
        ),
        (
            [
                "Lab_j_ng_attempt_2027-01-04-10-00-00_a.ipynb",
                "Lab_bo_attempt_2027-01-04-10-00-00_a.ipynb",
            ],
            ["bo", "j_ng"],
        ),
        (["lab_2_1001_a.ipynb", "lab_2_1002_a.ipynb"], ["lab_2_1001_a", "lab_2_1002_a"]),
        (["aa_2027_10_4.ipynb", "bb_2027_10_4.ipynb"], ["aa_2027_10_4", "bb_2027_10_4"]),
        (
            ["ann_101_55500_tour.ipynb", "cy_103_link.html", "di_LATE_104_text.html"],
            ["ann (101)", "cy (103)", "di (104)"],
        ),
        (
            ["team_1_101_55500_a.ipynb", "team_2_102_55501_a.ipynb"],
            ["team_1 (101)", "team_2 (102)"],
        ),
        (
            ["aa_1_555_20270104_a.ipynb", "bb_2_556_2_a.ipynb", "cc_3_557_a.py"],
            ["aa (1)", "bb (2)", "cc (3)"],
        ),
        (
            ["A_3_assignsubmission_file/x", "B_4_assignsubmission_file/x", "c_5_6_x.ipynb"],
            ["A (3)", "B (4)", "c_5_6_x"],
        ),
        (["class/aa/x.ipynb", "class/bb.zip"], ["aa", "bb"]),
        (["aa/00_tour.ipynb", "aa/01_graphs.ipynb"], ["aa"]),
        (["e\u0301/x.ipynb", "\u00e9/y.ipynb", "f/x.ipynb"], ["f", "\u00e9"]),
    ],
)
def test_names_tell_students_apart(tmp_path, names, students):
    write(tmp_path, {"d.zip": zipped(dict.fromkeys(names, b""))})
    assert list(map(str, students_in(tmp_path / "d.zip"))) == students


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + WORK,
        WORK.decode().encode("utf-16"),
        json.dumps({"cells": [{"source": CELL.replace("\n", "\r\n")}]}).encode(),
        json.dumps({"worksheets": [{"cells": [{"cell_type": "code", "input": [CELL]}]}]}).encode(),
        notebook(TOUR, accuracy=CELL.partition("\n")[2]),
    ],
    ids=["byte-order mark", "UTF-16", "bare", "format 3", "no decorator"],
)
def test_a_notebook_is_known_by_its_content(tmp_path, content):
    assert own_cells(work_in(tmp_path, {"anything": content})) in (
        [CELL],
        [CELL.partition("\n")[2]],
    )


def test_the_latest_notebook_with_work_in_it_is_chosen(tmp_path):
    earlier, blank = notebook(TOUR, accuracy=accuracy_cell("pass")), notebook(TOUR, solved=False)
    work = work_in(tmp_path, {"w (1).ipynb": WORK, "w.ipynb": earlier, "w (2).ipynb": blank})
    assert own_cells(work) == [CELL]
    assert [entry.file for entry in work.entries if entry.graded] == ["a/w (1).ipynb"]


def test_bad_files_are_listed_and_zips_write_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "MOST_FILE_BYTES", 2**20)
    deep = WORK
    for _ in range(5):
        deep = zipped({"z.zip": deep})
    files = {
        "bomb.zip": (zipped({"big.ipynb": bytes(2**22)}), "too large"),
        "cut.ipynb": (WORK[:300], "damaged"),
        "deep.zip": (deep, "nested"),
        "empty.ipynb": (b"", "empty"),
        "escape.zip": (zipped({"../../../escaped.ipynb": WORK}), "graded as"),
        "many.zip": (zipped({str(n): b"" for n in range(2001)}), "too many"),
        "nested.json": (b"[" * 100_000, "not a notebook"),
        "other.ipynb": (b'{"cells": [1, {"source": 2}]}', "not of a chapter"),
    }
    work = work_in(tmp_path / "in", {name: content for name, (content, _) in files.items()})
    for entry, (_, words) in zip(work.entries, files.values(), strict=True):
        assert words in entry.note
    assert not list(tmp_path.rglob("escaped.ipynb"))


def test_a_class_is_not_taken_for_one_student(tmp_path):
    work = work_in(tmp_path, {"d.zip": zipped({"aa_1_7_x.ipynb": WORK, "bb_2_8_x.ipynb": WORK})})
    assert not work.answers
    assert "whole class" in work.entries[0].note
    with pytest.raises(ValueError, match="several students' work"):
        download = tmp_path / "a/d.zip"
        group(list_files(download, tmp_path / "out"), download, only="aa")
