"""A project as its notebook uses it, while the student edits the files."""

import sys

import pytest

from minigrad import course
from minigrad.course.stages import notebook, passed_stages, read_package
from minigrad.course.store import Store
from tests.projects.helpers import edited, solution, write_package

WRONG = edited("scalar.py", "self.data + other.data", "self.data - other.data")


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    yield course.project("p1_scalars")
    for name in [name for name in sys.modules if name.startswith("mytorch")]:
        del sys.modules[name]


def test_each_check_and_import_sees_the_files_as_they_are_now(project, tmp_path, capsys):
    assert project.load(after="p1_backward") is None
    assert "once p1_value passes" in capsys.readouterr().out
    assert not any(tmp_path.iterdir())
    # The two versions have the same size, and may have the same time: a .pyc would confuse them.
    for files, heading, total in [(read_package(solution()), "passed", 5), (WRONG, "not right", 1)]:
        write_package(tmp_path, files)
        project.check("p1_value")
        assert f"p1_value: {heading}" in capsys.readouterr().out
        assert (__import__("mytorch").Value(3) + 2).data == total
        assert bool(project.load(after="p1_value")) == (total == 5)
        assert passed_stages(Store()) == ({"p1_value"} if total == 5 else set())


@pytest.mark.parametrize("event", ["saved while", "was interrupted"])
def test_an_edit_or_an_interrupt_during_a_check_gives_no_verdict(
    project, tmp_path, monkeypatch, capsys, event
):
    write_package(tmp_path, read_package(solution()))
    judge_stage = notebook.judge_stage

    def disturbed(*args, **options):
        if event == "was interrupted":
            raise KeyboardInterrupt
        verdict = judge_stage(*args, **options)
        write_package(tmp_path, WRONG)
        return verdict

    monkeypatch.setattr(notebook, "judge_stage", disturbed)
    project.check("p1_value")
    said = capsys.readouterr().out
    assert "p1_value: interrupted" in said and event in said
    assert passed_stages(Store()) == set()


def test_hints_come_one_at_a_time_and_a_slip_in_a_name_is_met_with_a_guess(project, capsys):
    for seen in (1, 2, 3, 3):
        project.hint("p1_backward")
        assert f"hint {seen} of 3" in capsys.readouterr().out
    with pytest.raises(LookupError, match="Did you mean 'p1_backward'"):
        project.check("p1-backwards")
