"""Marking one answer. This runs a student's code, so only an answer's own process calls it."""

from __future__ import annotations

from minigrad.course import cells, restrictions
from minigrad.course.attempt import Verdict, attempt
from minigrad.course.checks.reprs import describe
from minigrad.course.diagnosis.known_mistakes import known_mistake
from minigrad.course.exercises import Exercise
from minigrad.course.verdict import judge_cell
from minigrad.grading.marks import Mark
from minigrad.grading.submissions.answers import split


def mark(exercise: Exercise, copy: str, seed: int) -> Mark:
    """Mark an answer as its card does, and then on the instructor's seed."""
    is_intact = restrictions.watch_library()
    first_cell, cell = split(copy)
    verdict = judge_cell(exercise, cell, first_cell)
    if verdict.status == "open":
        return Mark("open")
    if verdict.status != "passed" or verdict.program is None:
        return explained(verdict)
    code = cells.compiled(verdict.program, exercise.id)
    if attempt(exercise, code, seed).status != "passed":
        problem = "It passes on the notebook's inputs, but not on others of the same kind."
        # Any other diagnosis is worked out from the failing case, and could give it away.
        return Mark("wrong", problem, known_mistake(exercise, code, [seed]))
    return Mark("passed") if is_intact() else Mark("wrong", restrictions.CHANGES_LIBRARY)


def explained(verdict: Verdict) -> Mark:
    """Turn a failure into a mark. The expected result is left out, as it may be the solution."""
    problem = verdict.failure.problem if verdict.failure else ""
    given = [f"{name} = {describe(value)}" for name, value in verdict.given.items()]
    return Mark("wrong", problem, verdict.diagnosis, "\n".join(given + verdict.lines))
