"""Which folder a command is about, what `start` adds to it, and work that carries over."""

import os
import shutil
from pathlib import Path

import pytest
from jupyterlab.labapp import LabApp

from minigrad import course
from minigrad.cli import main
from minigrad.course import catalog, cells, editions, sources, workbook
from minigrad.course.store import FOLDER_VARIABLE, Store

AS_NODE = catalog.find("as_node")
PROGRAM = cells.standalone(sources.solved(AS_NODE), AS_NODE)


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.delenv(FOLDER_VARIABLE)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start(monkeypatch):
    """Run `minigrad start`, and return the folder that JupyterLab would open."""

    def run(*options):
        launched = []
        monkeypatch.setattr(LabApp, "launch_instance", launched.extend)
        assert main(["start", *options]) == 0
        return Path(launched[0].partition("=")[2])

    return run


def release(folder, chapters, *options):
    assert main(["release", folder, "--chapters", chapters, *options]) == 0
    return Path(folder).resolve()


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("has_terms", [True, False])
@pytest.mark.parametrize(
    ("where", "options", "opened"),
    [(".", ["week1"], "week1"), ("week1", [], "week1"), (".", [], "."), (".", ["."], ".")],
)
def test_start_adds_nothing_to_a_handout(
    tmp_path, monkeypatch, start, has_terms, where, options, opened
):
    week = release("week1", "1-2", "--no-solutions")
    if not has_terms:  # as the first release wrote it
        (week / workbook.TERMS).unlink()
    before = files_in(tmp_path)
    monkeypatch.chdir(where)
    assert start(*options) == tmp_path / opened
    assert files_in(tmp_path) == before


def test_start_says_when_an_update_is_due(tmp_path, start, capsys):
    assert start() == tmp_path / "workbook"
    assert "update" not in capsys.readouterr().out.replace(str(tmp_path), "")
    old = editions.blank("02_executor")
    old.cells[0].source += " A typo."
    Path("workbook/02_executor.ipynb").write_bytes(editions.as_bytes(editions.stamped(old)))
    start()
    assert "An update is due for 1 of the notebooks" in capsys.readouterr().out


@pytest.mark.parametrize("names", [("week1", "week2"), ("week1/week1", "week2/week2")])
def test_week_two_runs_week_one_s_answers(names, monkeypatch, capsys):
    first, second = release(names[0], "1"), release(names[1], "2")
    Store(first).save(AS_NODE, PROGRAM)
    monkeypatch.chdir(second)
    course.start("02_executor")
    assert "running 1 of your earlier answers" in capsys.readouterr().out
    course.reset("as_node")
    course.start("02_executor")
    assert "running its own code" in capsys.readouterr().out
    assert Store(first).ids() == {"as_node"}


def test_a_later_answer_carries_over_and_the_earlier_one_is_kept():
    first, second = release("week1", "1"), release("week2", "2")
    Store(second).save(AS_NODE, "old = 1")
    os.utime(Store(second).path("as_node"), (0, 0))
    Store(first).save(AS_NODE, "new = 1")
    for folder in (first, second):
        workbook.carry_over(folder)
        assert "new = 1" in Store(folder).read("as_node")
    assert b"old = 1" in (second / "answers/set_aside/as_node_1.py").read_bytes()


def test_only_handouts_share_their_answers():
    week = release("week2", "2")
    Store("download").save(AS_NODE, PROGRAM)
    workbook.carry_over(week)
    assert Store(week).ids() == set()
    shutil.move("download/answers", week)
    workbook.carry_over(Path("download"))
    assert Store("download").ids() == set()


def test_a_project_s_package_carries_over_once_and_is_never_written_over():
    weeks = [release(f"week{n}", set_) for n, set_ in enumerate(["p1", "p2", "7", "p3"])]
    for time, week in enumerate(weeks[:2]):
        (week / "mytorch").mkdir()
        (week / "mytorch/__init__.py").write_bytes(week.name.encode())
        os.utime(week / "mytorch/__init__.py", (time, time))
    for week in weeks:
        workbook.carry_over(week)
    found = [list(files_in(week / "mytorch").values()) for week in weeks]
    assert found == [[b"week0"], [b"week1"], [], [b"week1"]]
