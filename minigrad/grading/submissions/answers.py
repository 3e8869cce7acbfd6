"""Knowing a notebook by its content, and finding the cells that answer each exercise.

This reads text and never parses it as Python: that is left to the sandbox.
"""

from __future__ import annotations

import functools
import json
import re
from typing import NamedTuple

from minigrad.course import sources
from minigrad.course.editions import NOTEBOOKS
from minigrad.course.exercises import Chapter, Exercise
from minigrad.grading.submissions.download import Unreadable

MOST_COPIES, MOST_CELL_CHARACTERS = 4, 100_000
MARK = re.compile(r"""^@(?:\w+\.)*exercise\(\s*(?:id\s*=\s*)?["'](\w+)["']""", re.MULTILINE)
START = re.compile(r"""^course\.start\(\s*["'](\w+)["']""", re.MULTILINE)
DECLARATION = re.compile(r"""^catalog\.add\(["'](\w+)["'], (\w+),""", re.MULTILINE)
DEFINITION = re.compile(r"^def +(\w+) *\(", re.MULTILINE)
TOO_LONG = f'raise ValueError("The cell is longer than {MOST_CELL_CHARACTERS} characters.")'

# For each exercise that has a cell, those that may hold the attempt, the likeliest first.
Answers = dict[str, list[str]]


class Cell(NamedTuple):
    """A cell's text, and whether it is a code cell."""

    source: str
    is_code: bool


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
    return Cell(re.sub(r"\r\n?", "\n", text), cell.get("cell_type", "code") == "code")


def answers_to(chapter: Chapter, cells: list[Cell]) -> Answers | None:
    """Return a notebook's answers to a chapter, or None if it is not that chapter's notebook."""
    started = {name for cell in cells if cell.is_code for name in START.findall(cell.source)}
    own = [cell for cell in reversed(cells) if cell.source not in course_text(chapter.name)]
    marked = {id for cell in own for id in MARK.findall(cell.source)}
    if chapter.name not in started and marked.isdisjoint(e.id for e in chapter.exercises):
        return None
    found = {exercise: cells_for(exercise.id, own) for exercise in chapter.exercises}
    return {e.id: attempts(e, copies) for e, copies in found.items() if copies}


def not_set(chapter: Chapter, cells: list[Cell]) -> set[str]:
    """Return the exercises that an instructor added to a hand-out, but the chapter doesn't have."""
    added = (pair for cell in cells for pair in DECLARATION.findall(cell.source))
    return {id for name, id in added if name == chapter.name} - {e.id for e in chapter.exercises}


def cells_for(id: str, cells: list[Cell]) -> list[str]:
    """Return the cells marked as an exercise, and then those that have only its function's name.

    If there are none, the cell may have been turned into Markdown or raw text by a slip of a key.
    """
    marked = [cell for cell in cells if id in MARK.findall(cell.source)]
    code = [cell.source for cell in marked if cell.is_code]
    for cell in cells:
        if cell.is_code and id in DEFINITION.findall(cell.source) and not MARK.search(cell.source):
            heading = rf"^(?=def +{id} *\()"
            code.append(re.sub(heading, f'@course.exercise("{id}")\n', cell.source, flags=re.M))
    return code or [cell.source for cell in marked]


def attempts(exercise: Exercise, copies: list[str]) -> list[str]:
    """Leave out repeats and untouched stubs, and keep what is sent to the kernel small."""
    changed = [cell for cell in dict.fromkeys(copies) if cell.strip() != stub_of(exercise)]
    too_long = f'@course.exercise("{exercise.id}")\ndef answer(*args):\n    {TOO_LONG}'
    return [c if len(c) <= MOST_CELL_CHARACTERS else too_long for c in changed[:MOST_COPIES]]


stub_of = functools.lru_cache(maxsize=512)(sources.stub)


@functools.cache
def course_text(name: str) -> set[str]:
    """Return a chapter's own prose and demonstrations, which are nobody's answer."""
    cells = cells_in((NOTEBOOKS / f"{name}.ipynb").read_bytes())
    return {cell.source for cell in cells if not (cell.is_code and MARK.search(cell.source))}
