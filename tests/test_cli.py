"""The commands that write hand-outs and show progress, and slips on the command line."""

import os
import subprocess
import sys

import nbformat
import pytest

from minigrad.cli import main
from minigrad.course import catalog, cells, sources
from minigrad.course.store import FOLDER_VARIABLE, Store


def code_in(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.mark.parametrize(("options", "cell"), [([], sources.stub), (["--solved"], sources.solved)])
def test_release_writes_the_chosen_chapters(tmp_path, options, cell):
    assert main(["release", str(tmp_path), "--chapters", "1-2", *options]) == 0
    assert sorted(path.stem for path in tmp_path.glob("*.ipynb")) == ["01_graphs", "02_executor"]
    answers = list(filter(cells.exercise_of, code_in(tmp_path / "01_graphs.ipynb")))
    assert answers == [cell(exercise) for exercise in catalog.chapter("01_graphs").exercises]


def test_release_can_turn_solutions_off(tmp_path):
    assert main(["release", str(tmp_path), "--chapters", "0", "--no-solutions"]) == 0
    assert 'course.start("00_tour", solutions=False)' in code_in(tmp_path / "00_tour.ipynb")[0]


@pytest.mark.parametrize(("chapters", "words"), [("1-2", "already holds"), ("2-1", "Can't read")])
def test_a_refused_release_changes_nothing(tmp_path, capsys, chapters, words):
    (tmp_path / "02_executor.ipynb").write_bytes(b"mine")
    assert main(["release", str(tmp_path), "--chapters", chapters]) == 1
    assert words in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]


def test_progress_counts_saved_answers(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv(FOLDER_VARIABLE)
    total = len(list(catalog.exercises()))
    assert main(["progress", str(tmp_path)]) == 0
    assert f"0 of {total}" in capsys.readouterr().out
    Store(tmp_path).save(catalog.find("toposort"), "")
    assert main(["progress", str(tmp_path)]) == 0
    assert f"1 of {total}" in capsys.readouterr().out


def test_progress_needs_a_folder(tmp_path, capsys):
    assert main(["progress", str(tmp_path / "absent")]) == 1
    assert "There is no folder" in capsys.readouterr().err


def test_a_reader_that_stops_early_is_no_error_to_print(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "minigrad", "progress", tmp_path]
    with open(writer, "wb") as pipe:
        assert subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE).stderr == b""


def test_a_name_that_the_terminal_can_t_show_is_no_error(tmp_path):
    command = [sys.executable, "-m", "minigrad", "release", tmp_path / "été", "--chapters", "0"]
    settings = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert b"Wrote 1 notebook to" in subprocess.check_output(command, env=settings)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "Say what was set"),
        (["--assignment", "absent.py"], "There is no file absent.py."),
        (["--chapters", "1", "--lms", "absent.csv"], "minigrad: absent.csv: No such file"),
    ],
)
def test_a_slip_in_grading_is_explained(tmp_path, monkeypatch, capsys, options, words):
    monkeypatch.chdir(tmp_path)
    assert main(["grade", ".", *options]) == 1
    assert words in capsys.readouterr().err
