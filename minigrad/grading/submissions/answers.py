"""Knowing a notebook by its content, and finding the cells that answer each exercise.

This reads text and never parses it as Python: that is left to the sandbox.
"""

from __future__ import annotations

import functools
import json
import re
from typing import NamedTuple

from minigrad.course import markers, sources
from minigrad.course.editions import NOTEBOOKS
from minigrad.course.exercises import Chapter, Exercise
from minigrad.grading.submissions.download import Unreadable

MOST_COPIES, MOST_CELL_CHARACTERS = 4, 100_000
TOO_LONG = f'raise ValueError("The cell is longer than {MOST_CELL_CHARACTERS} characters.")'
# An answer may use the notebook's first cell, so a copy of an answer is the two, joined by this.
JOINT = "\n\n# The notebook's first cell ends here, and the answer's cell begins.\n"

# For each exercise that has a cell, the copies that may hold the attempt, the likeliest first.
Answers = dict[str, list[str]]


class Cell(NamedTuple):
    """A cell's text, whether it is a code cell, and when it was last run."""

    source: str
    is_code: bool
    execution_count: int = 0


def cells_in(content: bytes) -> list[Cell]:
    """Return a notebook's cells, however little of its metadata is left."""
    try:
        notebook = json.loads(content)
        sheet = notebook["worksheets"][0] if "worksheets" in notebook else notebook  # format 3
        return [read_cell(cell) for cell in sheet["cells"] if isinstance(cell, dict)]
    except (ValueError, LookupError, TypeError, RecursionError):
        if b'"cells"' in content[:2000]:
            raise Unreadable("a damaged notebook: it is cut short, or is not JSON") from None
        raise Unreadable("not a notebook" if content else "an empty file") from None


def read_cell(cell: dict[str, object]) -> Cell:
    """Read one cell, whose text may be a string or a list of lines."""
    source = cell.get("source") or cell.get("input") or ""
    text = "".join(map(str, source)) if isinstance(source, list) else str(source)
    count, is_code = cell.get("execution_count"), cell.get("cell_type", "code") == "code"
    return Cell(re.sub(r"\r\n?", "\n", text), is_code, count if isinstance(count, int) else 0)


def answers_to(chapter: Chapter, cells: list[Cell]) -> Answers | None:
    """Return a notebook's answers to a chapter, or None if it is not that chapter's notebook."""
    first_cells = [
        c.source for c in cells if c.is_code and chapter.name in markers.started_in(c.source)
    ]
    own = [cell for cell in reversed(cells) if cell.source not in course_text(chapter.name)]
    own.sort(key=lambda cell: -cell.execution_count)
    marked = {id for cell in own for id in markers.marked_in(cell.source)}
    if not first_cells and marked.isdisjoint(e.id for e in chapter.exercises):
        return None
    first_cell = first_cells[-1][:MOST_CELL_CHARACTERS] if first_cells else ""
    answered = [(cell, markers.answered_in(cell.source)) for cell in own]
    found = {e: [cell for cell, ids in answered if e.id in ids] for e in chapter.exercises}
    return {
        exercise.id: [first_cell + JOINT + cell for cell in attempts(exercise, copies)]
        for exercise, copies in found.items()
        if any(cell.is_code or markers.marked_in(cell.source) for cell in copies)
    }


def split(copy: str) -> tuple[str, str]:
    """Return the first cell, if there is one, and the answer's own cell."""
    first_cell, _, cell = copy.rpartition(JOINT)
    return first_cell, cell


def not_set(chapter: Chapter, cells: list[Cell]) -> set[str]:
    """Return the exercises that an instructor added to a hand-out, but the chapter doesn't have."""
    added = (pair for cell in cells for pair in markers.DECLARATION.findall(cell.source))
    return {id for name, id in added if name == chapter.name} - {e.id for e in chapter.exercises}


def attempts(exercise: Exercise, cells: list[Cell]) -> list[str]:
    """Leave out repeats and untouched stubs, and keep what is sent to the kernel small.

    If no code cell is left, the answer may have become Markdown or raw text by a slip of a key.
    """
    code = [cell.source for cell in cells if cell.is_code]
    copies = code or [cell.source for cell in cells if markers.marked_in(cell.source)]
    changed = [cell for cell in dict.fromkeys(copies) if cell.strip() != stub_of(exercise)]
    too_long = f'@course.exercise("{exercise.id}")\ndef answer(*args):\n    {TOO_LONG}'
    return [c if len(c) <= MOST_CELL_CHARACTERS else too_long for c in changed[:MOST_COPIES]]


stub_of = functools.lru_cache(maxsize=512)(sources.stub)


@functools.cache
def course_text(name: str) -> set[str]:
    """Return a chapter's own prose and demonstrations, which are nobody's answer."""
    cells = cells_in((NOTEBOOKS / f"{name}.ipynb").read_bytes())
    return {cell.source for cell in cells if not (cell.is_code and markers.marked_in(cell.source))}
