"""A class's own packages, graded stage by stage."""

import json
from pathlib import Path

import pytest

from minigrad.grading.assignment import Assignment, from_source
from minigrad.grading.marks import Limits
from minigrad.grading.sandbox import bubblewrap
from minigrad.grading.sandbox.launcher import Launcher
from minigrad.grading.submissions.download import list_files
from minigrad.grading.submissions.selection import gather
from minigrad.grading.submissions.students import group
from minigrad.grading.wheel import zipped
from tests.grading.helpers import examples, grade, lost, read, write

MODEL = Path(__file__).parents[1] / "projects" / "solutions" / "closures" / "mytorch"
(ASSIGNMENT,) = examples("py")
PICKY = """
usual = Value.__init__
def picky(self, data, *more, **named):
    if data == 987654.0:
        raise ValueError(data)
    usual(self, data, *more, **named)
Value.__init__ = picky
"""


def package(folder, more=""):
    """Return the model solution's files, with more code at the end of its `__init__.py`."""
    files = {
        f"{folder}/{p.relative_to(MODEL).as_posix()}": p.read_bytes() for p in MODEL.rglob("*.py")
    }
    files[f"{folder}/__init__.py"] += more.encode()
    return files


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (
            ["w/mytorch/__init__.py", "w/mytorch/nn/__init__.py", "w/train.py"],
            ["__init__.py", "nn/__init__.py"],
        ),
        (
            ["mytorch/mytorch/__init__.py", "mytorch/setup.py", "mytorch/tests/__init__.py"],
            ["__init__.py"],
        ),
        (
            ["__init__.py", "nn/__init__.py", "../out.py", "a b.py"],
            ["__init__.py", "nn/__init__.py"],
        ),
        (["mytorch/tensor.py"], ["tensor.py"]),
        (["train.py"], []),
    ],
)
def test_the_package_is_found_however_it_was_zipped(tmp_path, names, found):
    write(tmp_path, {"ann.zip": zipped(dict.fromkeys(names, b""))})
    (uploads,) = group(list_files(tmp_path, tmp_path / "out"), tmp_path).values()
    assert sorted(gather(tmp_path, uploads, Assignment("p1")).package) == found


def test_a_stage_s_hidden_check_must_yield_cases():
    with pytest.raises(ValueError, match="must yield Cases"):
        from_source(ASSIGNMENT.replace("yield ", "")).verify()


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--unconfined"]], ids=["confined", "unconfined"])
def test_each_stage_earns_its_points(tmp_path, options):
    files = package("in/whole/mytorch") | package("in/picky/mytorch", PICKY)
    files |= {
        "in/wrapper/mytorch/__init__.py": b"from minigrad import Variable as Value",
        "in/begun/mytorch/__init__.py": b"",
        "in/none/notes.txt": b"",
        "week.py": ASSIGNMENT.encode(),
    }
    write(tmp_path, files)
    out = tmp_path / "out"
    rows = grade(tmp_path / "in", out, "--assignment", tmp_path / "week.py", *options)
    assert lost(rows["whole"]) == set() and rows["whole"]["total"] == rows["whole"]["possible"]
    assert (rows["picky"]["p1_value"], lost(rows["picky"])) == ("2", set())
    assert [rows[name]["total"] for name in ("wrapper", "begun", "none")] == ["0"] * 3
    assert "earns nothing" in read(out / "feedback/wrapper.html")
    said = json.loads(read(out / "gradescope/picky/results.json"))["tests"][0]["output"]
    assert "It adds large numbers" in said and "98765" not in said
    assert "picky and whole" in read(out / "copying.html")


@pytest.mark.slow
def test_a_package_s_process_has_numpy_and_no_other_library(tmp_path):
    secret = write(tmp_path, {"secret": b"x"}) / "secret"
    places = [
        secret,
        Path("/course/minigrad/__init__.py"),
        Path(pytest.__file__),
        Path(json.__file__),
    ]
    program = f"import numpy, os\nprint([os.path.exists(p) for p in {list(map(str, places))}])"
    program += (
        f"\nprint([p for p in {list(map(str, bubblewrap.visible()))} if os.access(p, os.W_OK)])"
    )
    with Launcher(Limits(), confined=True, numpy_only=True) as launch:
        assert launch(program).communicate()[0] == b"[False, False, False, True]\n[]\n"


@pytest.mark.slow
@pytest.mark.parametrize("confined", [True, False])
def test_a_package_s_process_is_stopped_at_a_limit(confined):
    with Launcher(Limits(seconds=1), confined, numpy_only=True) as launch:
        process = launch("while True: pass")
        process.communicate()
    assert "limit of 1 s" in launch.stopped.problem
