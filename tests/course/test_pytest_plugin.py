"""What nbval reports for a student's saved notebook."""

import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_markdown_cell

from minigrad.course import catalog, editions, sources
from minigrad.course.cells import exercise_of
from minigrad.course.stages import find_project, stage_of
from minigrad.course.store import FOLDER_VARIABLE
from scripts.book import MODEL_SOLUTION

CHAPTER = catalog.chapter("02_executor")
CHANGING = "import os; print(os.urandom(8))"


def outcomes(folder, notebook, *options):
    """Run pytest on a notebook, and return each test's outcome by its name in the JUnit file."""
    (folder / "mine.ipynb").write_bytes(editions.as_bytes(notebook))
    command = [sys.executable, "-m", "pytest", "--junitxml=junit.xml", *options]
    env = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    subprocess.run(command, cwd=folder, env=env, capture_output=True)
    return {
        case.get("name"): next((part.tag for part in case if part.tag != "properties"), "passed")
        for case in ElementTree.parse(folder / "junit.xml").iter("testcase")
    }


def answers_only(chapter):
    notebook = editions.edition(chapter, solved=True)
    first, *rest = (cell for cell in notebook.cells if cell.cell_type == "code")
    notebook.cells = [first, *(cell for cell in rest if exercise_of(cell.source))]
    return notebook


@pytest.mark.slow
def test_plain_nbval_passes_a_saved_notebook_and_still_compares_the_student_s_own(tmp_path):
    notebook = editions.edition(catalog.chapter("00_tour"), solved=True)
    marked = "# NBVAL_CHECK_OUTPUT\nprint(mg.rng.generator().random(), os.getpid())"
    notebook.cells += map(new_code_cell, ["course.progress()", "print(1)", CHANGING, marked])
    NotebookClient(notebook).execute(cwd=tmp_path, env=os.environ | {FOLDER_VARIABLE: "answers"})
    *right, changing, marked = outcomes(tmp_path, notebook, "--nbval").values()
    assert set(right) == {"passed"} and changing == marked == "failure"


@pytest.mark.parametrize(
    ("options", "lacking"), [([], "skipped"), (["--require-answers"], "failure")]
)
def test_an_exercise_with_no_cell_to_run_is_unanswered(tmp_path, options, lacking):
    notebook = answers_only(CHAPTER)
    deleted, skipped, prose, *kept = (exercise.id for exercise in CHAPTER.exercises)
    notebook.cells[2].source += "\n# NBVAL_SKIP"
    notebook.cells[3] = new_markdown_cell(notebook.cells[3].source)
    del notebook.cells[1]
    editions.write_missing(tmp_path / "backups", [("old", notebook)])
    assert outcomes(tmp_path, notebook, "--nbval-lax", *options) == {
        "Cell 0": "passed",
        **dict.fromkeys(kept, "passed"),
        **dict.fromkeys([deleted, skipped, prose], lacking),
    }


@pytest.mark.slow
def test_as_in_grading_any_cell_that_passes_answers_an_exercise(tmp_path):
    notebook, accuracy = answers_only(catalog.chapter("00_tour")), catalog.find("accuracy")
    stub = sources.stub(accuracy)
    wrong = stub.replace("raise NotImplementedError", "return 2")
    unmarked = sources.solved(accuracy).partition("\n")[2]
    notebook.cells[1:] = map(new_code_cell, [wrong, unmarked, wrong, stub])
    found = outcomes(tmp_path, notebook, "--nbval-lax", "--require-answers")
    assert list(found.values()) == ["passed", "skipped", "passed", "skipped", "skipped"]
    del notebook.cells[2]
    found = outcomes(tmp_path, notebook, "--nbval-lax")
    assert list(found.values()) == ["passed", "skipped", "failure", "skipped"]


@pytest.mark.slow
def test_a_project_s_stages_are_tests_too(tmp_path):
    project = find_project("p1")
    first, *rest = (stage.id for stage in project.stages)
    notebook = editions.blank(project.name)
    notebook.cells = [cell for cell in notebook.cells if stage_of(cell.source) != first]
    shutil.copytree(MODEL_SOLUTION, tmp_path / "mytorch")
    found = outcomes(tmp_path, notebook, "--nbval", "--require-answers")
    assert found.pop(first) == "failure"
    assert set(found) >= set(rest) and set(found.values()) == {"passed"}
