"""The notebooks as files: the student's edition as it is shipped, and editions made from it."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import nbformat

from minigrad.course import sources
from minigrad.course.cells import exercise_of
from minigrad.course.exercises import Chapter
from minigrad.files import write_atomically

PACKAGE = Path(__file__).parents[1]
# A wheel carries the notebooks inside the package. In a checkout they stand beside it.
NOTEBOOKS = (
    PACKAGE / "notebooks" if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent / "notebooks"
)


def edition(chapter: Chapter, solved: bool = False, solutions: bool = True) -> Any:
    """Return a chapter's notebook. With `solutions` false, `course.solution` is off in it."""
    notebook = nbformat.read(NOTEBOOKS / f"{chapter.name}.ipynb", as_version=4)
    exercises = {exercise.id: exercise for exercise in chapter.exercises}
    start = f'course.start("{chapter.name}"'
    for cell in notebook.cells:
        if cell.cell_type == "code":
            if solved and (id := exercise_of(cell.source)):
                cell.source = sources.solved(exercises[id])
            if not solutions:
                cell.source = cell.source.replace(start, f"{start}, solutions=False")
    return notebook


def write_missing(folder: Path, notebooks: Iterable[tuple[str, Any]]) -> list[Path]:
    """Write (name, notebook) pairs into a folder, never over a file. Return the new paths."""
    written = []
    for name, notebook in notebooks:
        path = folder / f"{name}.ipynb"
        if not path.exists():
            write_atomically(path, f"{nbformat.writes(notebook)}\n".encode())
            written.append(path)
    return written
