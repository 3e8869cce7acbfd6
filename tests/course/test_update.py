"""`minigrad update`, on a notebook from the first release and a correction of it."""

import copy
import json
import random
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from minigrad.cli import main
from minigrad.course import editions, update

RELEASED = Path(__file__).parents[1] / "stored" / "notebook_1.json"
ANSWER = "    return my_own_work()"


def cell_with(notebook, text):
    (cell,) = [cell for cell in notebook.cells if text in cell.source]
    return cell


def edit(notebook, old, new):
    cell = cell_with(notebook, old)
    cell.source = cell.source.replace(old, new)


def answer(notebook, id):
    cell = cell_with(notebook, f'exercise("{id}")')
    cell.source = cell.source.replace("    raise NotImplementedError", ANSWER)
    return cell


def texts(notebook):
    return [cell.source for cell in notebook.cells]


@pytest.fixture
def mine():
    return nbformat.read(RELEASED, 4)


@pytest.fixture
def latest(tmp_path, monkeypatch):
    """A release in which prose, a demonstration and a task are corrected, and cells come and go."""
    notebook = nbformat.read(RELEASED, 4)
    edit(notebook, "The obvious way", "The first way")
    edit(notebook, "Constant(9.81)", "Constant(9.80665)")
    edit(notebook, "thousands of nodes deep.\n    ", "millions of nodes deep.\n    ")
    notebook.cells.remove(cell_with(notebook, "Four additions are enough"))
    notebook.cells.insert(3, new_markdown_cell("A new remark."))
    monkeypatch.setattr(editions, "NOTEBOOKS", tmp_path / "release")
    editions.write_missing(editions.NOTEBOOKS, [("02_executor", notebook)])
    return notebook


@pytest.fixture
def updated(tmp_path):
    def run(notebook, name="02_executor.ipynb"):
        path, content = tmp_path / "work" / name, json.dumps(notebook).encode()
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        assert main(["update", str(path.parent)]) == 0
        copies = [each.read_bytes() for each in path.parent.glob("backups/*.ipynb")]
        assert content in [*copies, path.read_bytes()]
        assert not update.due(path.parent)
        return nbformat.read(path, 4)

    return run


def as_colab_saves(notebook):
    """Drop the cells' ids and the notebook's metadata."""
    for cell in notebook.cells:
        del cell["id"]
    return notebook | {"nbformat_minor": 0, "metadata": {}}


@pytest.mark.parametrize("saved", [dict, as_colab_saves])
def test_an_untouched_notebook_becomes_the_latest(mine, latest, updated, saved):
    result = updated(saved(mine), "my copy (2).ipynb")
    nbformat.validate(result)
    assert texts(result) == texts(latest)


def test_the_first_release_updates_to_this_one(mine, updated):
    assert texts(updated(mine)) == texts(editions.blank("02_executor"))


@pytest.mark.parametrize("saved", [dict, as_colab_saves])
def test_answers_their_outputs_and_own_cells_stay_in_place(mine, latest, updated, saved):
    cell = answer(mine, "evaluate")
    cell.outputs = [nbformat.v4.new_output("stream", text="passed")]
    mine.cells.insert(mine.cells.index(cell) + 1, new_code_cell("my_trial()"))
    mine.cells.insert(0, new_markdown_cell("My name"))
    expected = texts(latest)
    place = expected.index(cell_with(latest, 'exercise("evaluate")').source)
    expected[place : place + 1] = [cell.source, "my_trial()"]
    result = updated(saved(mine))
    assert texts(result) == ["My name", *expected]
    assert cell_with(result, ANSWER).outputs == cell.outputs


def test_a_corrected_task_is_quoted_above_the_answer(mine, latest, updated, capsys):
    source = answer(mine, "toposort").source
    result = texts(updated(mine))
    assert "millions of nodes" in result[result.index(source) - 1]
    assert sum('exercise("toposort")' in text for text in result) == 1
    assert "The task of toposort was corrected" in capsys.readouterr().out


def test_an_edit_to_a_corrected_cell_follows_the_correction(mine, latest, updated):
    edit(mine, "gravity: 1.62", "gravity: 3.71")
    corrected, edited = [text for text in texts(updated(mine)) if "metres fallen" in text]
    assert "9.80665" in corrected and "3.71" in edited


def test_solutions_stay_off(mine, latest, updated):
    edit(mine, 'start("02_executor")', 'start("02_executor", solutions=False)')
    assert texts(updated(mine)) == texts(editions.blank("02_executor", solutions=False))


def test_a_second_correction_replaces_the_first(mine, latest, updated):
    once = updated(mine)
    edit(latest, "A new remark.", "A better remark.")
    nbformat.write(latest, editions.NOTEBOOKS / "02_executor.ipynb")
    assert texts(updated(once)) == texts(latest)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_the_student_did_none_of_their_text_is_lost(mine, latest, updated, seed):
    rng, theirs = random.Random(seed), []
    for n in range(15):
        cell = rng.choice(mine.cells[2:])
        if rng.random() < 0.4:  # pasted somewhere
            cell = copy.deepcopy(cell) | {"id": f"pasted-{n}"}
            mine.cells.insert(rng.randrange(len(mine.cells)), cell := nbformat.from_dict(cell))
        if "course.start" not in cell.source:
            cell.source += f"\n# note {n}"
            theirs.append(cell)
    mine.cells[2:] = rng.sample(mine.cells[2:], len(mine.cells) - 2)
    result = updated(as_colab_saves(mine) if seed % 2 else mine)
    nbformat.validate(result)
    assert {cell.source for cell in theirs} <= set(texts(result))


def test_a_damaged_notebook_is_left_alone_and_named(mine, latest, updated, tmp_path, capsys):
    updated(mine, "copy.ipynb")
    damaged = tmp_path / "work" / "02_executor.ipynb"
    damaged.write_bytes(RELEASED.read_bytes()[:999])
    assert main(["update", str(damaged.parent)]) == 0
    assert f"Left {damaged} as it is" in capsys.readouterr().out
    assert damaged.read_bytes() == RELEASED.read_bytes()[:999]


def test_a_notebook_stripped_of_all_but_its_cells_is_updated(mine, latest, updated):
    cells = [{"cell_type": cell.cell_type, "source": cell.source} for cell in mine.cells]
    assert texts(updated({"cells": cells})) == texts(latest)


def test_a_new_workbook_is_due_no_update(tmp_path):
    editions.write_missing(tmp_path, ((name, editions.blank(name)) for name in editions.names()))
    assert not update.due(tmp_path)
