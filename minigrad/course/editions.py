"""The notebooks as files: the student's edition as it is shipped, and editions made from it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from minigrad.course import sources
from minigrad.course.cells import exercise_of
from minigrad.course.exercises import Chapter
from minigrad.course.workbook import NO_SOLUTIONS
from minigrad.files import write_atomically

PACKAGE = Path(__file__).parents[1]
# A wheel carries the notebooks inside the package. In a checkout they stand beside it.
NOTEBOOKS = (
    PACKAGE / "notebooks" if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent / "notebooks"
)
READING = "## Read the source"
SOLUTION_SENTENCE = re.compile(r"\s+[A-Z][^.]*`course\.solution\([^.]*\.")


def names() -> list[str]:
    """Return the name of every notebook: the chapters in order, and then the projects."""
    return sorted(path.stem for path in NOTEBOOKS.glob("*.ipynb") if re.match(r"p?\d+_", path.stem))


def numbers(names: Iterable[str]) -> str:
    """Return notebooks' names as `--chapters` takes them, such as "03,04,p1"."""
    return ",".join(name.partition("_")[0] for name in names)


def blank(name: str, solutions: bool = True) -> Any:
    """Return a notebook as a student gets it. Without `solutions`, it shows no way to them."""
    import nbformat  # which takes a second, and so waits until it is needed

    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    start = f'course.start("{name}"'
    for cell in [] if solutions else notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = without_reading(SOLUTION_SENTENCE.sub("", cell.source))
        else:
            cell.source = cell.source.replace(start, start + NO_SOLUTIONS)
    return stamped(notebook)


def edition(chapter: Chapter, solved: bool = False, solutions: bool = True) -> Any:
    """Return a chapter's notebook, blank or with the reference answers filled in."""
    notebook = blank(chapter.name, solutions)
    return with_solutions(notebook, chapter) if solved else notebook


def with_solutions(notebook: Any, chapter: Chapter) -> Any:
    """Fill in each exercise of a notebook with its reference answer."""
    exercises = {exercise.id: exercise for exercise in chapter.exercises}
    for cell in notebook.cells:
        if cell.cell_type == "code" and (id := exercise_of(cell.source)):
            cell.source = sources.solved(exercises[id])
    return notebook


def without_reading(text: str) -> str:
    """Take out the closing section's pointers to the library's files, which hold the answers."""
    before, heading, after = text.partition(READING)
    kept = [
        part for part in after.split("\n\n") if part and not re.search(r"\.py`|`minigrad/", part)
    ]
    return (before + "\n\n".join(kept)).rstrip() if heading else text


def stamped(notebook: Any) -> Any:
    """Record in a notebook what each cell holds now, so that an update can tell what was edited."""
    notebook.metadata["minigrad"] = {"cells": {c.id: digest(c.source) for c in notebook.cells}}
    return notebook


def digest(source: str) -> str:
    """Return a short digest of a cell's text, which is the same with solutions on and off."""
    text = source.replace(NO_SOLUTIONS, "").strip()
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def as_bytes(notebook: Any) -> bytes:
    """Return the content of a notebook's file."""
    import nbformat

    return f"{nbformat.writes(notebook)}\n".encode()


def write_missing(folder: Path, notebooks: Iterable[tuple[str, Any]]) -> list[Path]:
    """Write (name, notebook) pairs into a folder, never over a file. Return the new paths."""
    written = []
    for name, notebook in notebooks:
        path = folder / f"{name}.ipynb"
        if not path.exists():
            write_atomically(path, as_bytes(notebook))
            written.append(path)
    return written
