"""Marking one answer. This runs a student's code, so only an answer's own process calls it."""

from __future__ import annotations

import ast

from minigrad.course import cells, restrictions, sources
from minigrad.course.attempt import Verdict, attempt
from minigrad.course.checks.reprs import describe
from minigrad.course.diagnosis.known_mistakes import known_mistake
from minigrad.course.exercises import Exercise
from minigrad.course.verdict import judge_cell
from minigrad.grading.marks import Mark
from minigrad.grading.submissions.answers import split

# Short answers are all alike. This many nodes of syntax make about six lines.
LONG_ANSWER = 40


def mark(exercise: Exercise, hidden: list[Exercise], copy: str, seed: int) -> Mark:
    """Mark an answer as its card does, and then on the instructor's seed and by hidden checks."""
    is_intact = restrictions.watch_library()
    first_cell, cell = split(copy)
    verdict = judge_cell(exercise, cell, first_cell)
    if verdict.status == "open":
        return Mark("open")
    if verdict.status != "passed" or verdict.program is None:
        return explained(verdict)
    code = cells.compiled(verdict.program, exercise.id)
    unseen = {exercise: "It passes on the notebook's inputs, but not on others of the same kind."}
    unseen |= {
        each: f"It fails a check that your instructor added. {each.checked}" for each in hidden
    }
    for variant, problem in unseen.items():
        if attempt(variant, code, seed).status != "passed":
            # Any other diagnosis is worked out from the failing case, and could give it away.
            return Mark("wrong", problem.strip(), known_mistake(variant, code, [seed]))
    if not is_intact():
        return Mark("wrong", restrictions.CHANGES_LIBRARY)
    return Mark("passed", like_reference=is_like_reference(verdict.program, exercise))


def explained(verdict: Verdict) -> Mark:
    """Turn a failure into a mark. The expected result is left out, as it may be the solution."""
    problem = verdict.failure.problem if verdict.failure else ""
    given = [f"{name} = {describe(value)}" for name, value in verdict.given.items()]
    return Mark("wrong", problem, verdict.diagnosis, "\n".join(given + verdict.lines))


def is_like_reference(program: str, exercise: Exercise) -> bool:
    """Tell whether a long answer is the reference, but for names, comments and layout."""
    reference = outline(ast.parse(sources.solved(exercise)).body[-1])
    return len(reference) >= LONG_ANSWER and reference in map(outline, ast.parse(program).body)


def outline(function: ast.stmt) -> list[str]:
    """List the syntax of a function's body, without its docstring and its variables' names."""
    if not isinstance(function, ast.FunctionDef):
        return []
    body = function.body[ast.get_docstring(function) is not None :]
    return [
        f"{type(node).__name__} {getattr(node, 'attr', '')}"
        for statement in body
        for node in ast.walk(statement)
        if not isinstance(node, ast.expr_context)
    ]
