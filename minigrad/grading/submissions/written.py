"""Finding a student's answer to a written question."""

from __future__ import annotations

import re

from minigrad.grading.assignment import PROMPT, Question
from minigrad.grading.submissions.answers import MOST_CELL_CHARACTERS, Cell, course_text

ASKED = "## From your instructor:"
HEADING = re.compile(r"\*\*Your answer to `(\w+)`:\*\*")


def questions_in(cells: list[Cell]) -> set[str]:
    """Return the ids of the questions that a notebook has a cell for."""
    return {id for cell in cells for id in HEADING.findall(cell.source)}


def written_answer(question: Question, cells: list[Cell]) -> str | None:
    """Return all that was typed between a question and the hand-out's next cell.

    The result is None if the notebook has neither the question nor the cell for its answer.
    """
    ours = course_text(question.chapter.name) | {"---"}
    parts, is_inside, is_found = [], False, False
    for text in (cell.source for cell in cells):
        if text.startswith(ASKED):
            is_inside = text.startswith(f"{ASKED} `{question.id}`")
            text = text.partition(question.text)[2]
        elif ids := HEADING.findall(text):
            is_inside = question.id in ids
        elif text in ours:
            is_inside = False
        is_found |= is_inside
        parts += [text.replace(question.heading, "").replace(PROMPT, "").strip()] * is_inside
    return "\n\n".join(filter(None, parts))[:MOST_CELL_CHARACTERS] if is_found else None
