"""The notebooks as files: clean, and in step with the library."""

import pytest

from minigrad.course import catalog, cells, editions, sources

NAMES = catalog.chapter_names()


@pytest.fixture(params=NAMES)
def chapter(request):
    return catalog.chapter(request.param)


def code_of(chapter):
    return [cell.source for cell in editions.edition(chapter).cells if cell.cell_type == "code"]


def test_every_notebook_has_a_chapter():
    assert sorted(path.stem for path in editions.NOTEBOOKS.glob("*.ipynb")) == NAMES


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


def test_cells_have_no_outputs_and_distinct_ids(chapter):
    notebook = editions.edition(chapter)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert len({cell.id for cell in notebook.cells}) == len(notebook.cells)


def test_it_opens_with_its_title_and_links_to_the_next(chapter):
    notebook = editions.edition(chapter)
    assert notebook.cells[0].source.startswith(f"# {chapter.number}. {chapter.title}\n")
    for following in (name for name in NAMES if int(name[:2]) == chapter.number + 1):
        assert f"]({following}.ipynb)" in notebook.cells[-1].source
