"""The notebooks as files: clean, and in step with the library."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minigrad as mg
from minigrad.course import catalog, cells, editions, sources

NAMES = catalog.chapter_names()


@pytest.fixture(params=NAMES)
def chapter(request):
    return catalog.chapter(request.param)


def code_of(chapter, solved=False):
    notebook = editions.edition(chapter, solved=solved)
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def prose_of(chapter):
    notebook = editions.edition(chapter)
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def test_every_notebook_has_a_chapter():
    assert sorted(path.stem for path in editions.NOTEBOOKS.glob("[0-9]*.ipynb")) == NAMES


def test_stubs_match_their_functions(chapter):
    assert 5 <= len(chapter.exercises) <= 8 or chapter.number == 0
    stubs = [source for source in code_of(chapter) if cells.exercise_of(source)]
    assert stubs == [sources.stub(exercise) for exercise in chapter.exercises]


def test_the_first_cell_imports_what_answers_may_use(chapter):
    first = code_of(chapter)[0]
    assert f'course.start("{chapter.name}")' in first
    imported = {statement.text for statement in cells.single_imports(first)}
    promised = {statement.text for statement in cells.single_imports(chapter.imports)}
    assert promised <= imported
    assert all("minigrad.course" in text or text.endswith("course") for text in imported - promised)


def test_every_import_is_used_by_a_cell_or_a_reference(chapter):
    first, *rest = code_of(chapter, solved=True)
    used = set(re.findall(r"(?<![\w.])\w+", "\n".join(rest)))
    assert {statement.text.split()[-1] for statement in cells.single_imports(first)} <= used


def test_code_fits_a_laptops_screen(chapter):
    assert [line for cell in code_of(chapter) for line in cell.split("\n") if len(line) > 100] == []


def test_cells_have_no_outputs_and_distinct_ids(chapter):
    notebook = editions.edition(chapter)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert len({cell.id for cell in notebook.cells}) == len(notebook.cells)


def test_it_opens_with_its_title_and_links_to_the_next(chapter):
    notebook = editions.edition(chapter)
    assert notebook.cells[0].source.startswith(f"# {chapter.number}. {chapter.title}\n")
    for following in (name for name in NAMES if int(name[:2]) == chapter.number + 1):
        assert f"]({following}.ipynb)" in notebook.cells[-1].source


def test_it_opens_with_a_question_and_a_picture(chapter):
    opening, _, picture = editions.edition(chapter).cells[:3]
    assert "?" in opening.source
    assert picture.cell_type == "code"
    assert re.search(r"\b(draw|plot|show|figure)\w*\(", picture.source)


def test_it_closes_with_a_milestone_questions_and_source_that_exists(chapter):
    prose = prose_of(chapter)
    headings = re.findall(r"^## (.*)", prose, re.M)
    assert sum(heading.startswith("Milestone: ") for heading in headings) == 1
    assert headings[-2:] == ["Questions", "Read the source"]
    assert prose.count("<details>") in (2, 3)
    files = re.findall(r"`(?:minigrad/)?([\w/]+\.py)`", prose)
    assert files
    assert [name for name in files if not any(Path(mg.__file__).parent.rglob(name))] == []


@pytest.mark.peer
def test_the_capstones_closing_snippets_carry_the_model_to_pytorch(tmp_path, monkeypatch):
    capstone = catalog.chapter("17_capstone")
    keep, restore = re.findall(r"```python\n(.*?)```", prose_of(capstone), re.S)
    (export,) = (source for source in code_of(capstone) if "mg.to_source(" in source)
    model = catalog.find("my_network").reference(1, 28, 10)
    images = mg.data.digits()[1][0][:4]
    model(images)  # in training mode, this moves the batch norms' averages from their start
    monkeypatch.chdir(tmp_path)
    exec(f"{export}\n{keep}", {"mg": mg, "np": np, "model": model, "x_test": images})

    np.save("images.npy", images)
    predict = 'np.save("scores.npy", model(torch.tensor(np.load("images.npy"))).detach().numpy())'
    no_minigrad = 'import sys; sys.modules["minigrad"] = None'
    subprocess.run([sys.executable, "-c", f"{no_minigrad}\n{restore}\n{predict}"], check=True)
    np.testing.assert_allclose(np.load("scores.npy"), model(images), atol=1e-5)
