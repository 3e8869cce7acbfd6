"""An assignment's notebooks: the course's own, with the instructor's exercises added."""

from __future__ import annotations

import ast
import inspect
import textwrap
from dataclasses import replace
from typing import Any

from nbformat.v4 import new_code_cell, new_markdown_cell

from minigrad.course import cells, editions, sources
from minigrad.course.exercises import Chapter, Exercise
from minigrad.grading.assignment import Assignment, Check


def handout(
    assignment: Assignment, chapter: Chapter, solved: bool = False, solutions: bool = True
) -> Any:
    """Return a chapter's notebook. Only the solved edition holds the instructor's solutions."""
    notebook = editions.edition(chapter, solved, solutions)
    added: list[Any] = []
    for exercise in chapter.exercises:
        if checks := assignment.checks.get(exercise.id):
            id = exercise.id
            heading = (
                f"## From your instructor: `{id}`\n\n"
                "Run the next cell, which sets up the check. Then write your answer below it."
            )
            answer = sources.solved(exercise) if solved else sources.stub(exercise)
            added += [
                new_markdown_cell(heading, id=f"own-{len(added)}-heading"),
                new_code_cell(declaration(exercise, checks), id=f"own-{len(added)}-check"),
                new_code_cell(answer, id=f"own-{len(added)}-answer"),
            ]
    notebook.cells[-1:-1] = added  # the last cell leads on to the next chapter
    return notebook


def declaration(exercise: Exercise, checks: list[Check]) -> str:
    """Write the cell that makes an exercise known in a student's kernel, without its solution."""
    heading = sources.split(exercise)[0].partition("\n")[0]
    names = ", ".join(check.__name__ for check in checks)
    parts = [
        "from minigrad.course import catalog",
        *(check_source(check, exercise) for check in checks),
        f'{heading}\n    """Your instructor has not handed out a solution."""',
        f"catalog.add({exercise.chapter.name!r}, {exercise.id}, [{names}], "
        f"minutes={exercise.minutes}, hints={list(exercise.hints)!r})",
    ]
    return "\n\n\n".join(parts)


def check_source(check: Check, exercise: Exercise) -> str:
    """Return a check as it is handed out, if it needs nothing else from the instructor's file."""
    function = ast.parse(textwrap.dedent(inspect.getsource(check))).body[0]
    if not isinstance(function, ast.FunctionDef) or not ast.get_docstring(function):
        raise ValueError(f"Each check of {exercise.id!r} must be a function with a docstring.")
    provided = [statement.sets for statement in cells.single_imports(exercise.chapter.imports)]
    if missing := cells.globals_read(check.__code__).difference(cells.STANDARD_NAMES, *provided):
        raise ValueError(
            f"The check {check.__name__!r} goes into the hand-out, where {min(missing)!r} is not "
            "defined. Import or define that inside the check, or make this a hidden_check."
        )
    return "\n".join(sources.split(replace(exercise, id=check.__name__, target=check)))
