"""The verdict on an answer. The card, nbval and the grader all get theirs from `judge_cell`."""

from __future__ import annotations

from minigrad.course import cells, restrictions
from minigrad.course.attempt import Verdict, attempt
from minigrad.course.checks.failure import Failure
from minigrad.course.diagnosis import diagnose
from minigrad.course.exercises import Exercise
from minigrad.replaceable import Function

# A check draws some of its cases at random. One draw might let a rare fault through to the grader.
SEEDS = 2


def judge_cell(exercise: Exercise, cell: str, first_cell: str = "", echo: bool = False) -> Verdict:
    """Find the answer in a cell, as the student typed it, and judge it.

    `first_cell` is the notebook's, whose imports and definitions the answer may use.
    """
    try:
        program = cells.standalone(cell, exercise, first_cell)
        restrictions.enforce(program)
    except cells.Refused as reason:
        return refusal(exercise, str(reason), reason.diagnosis)
    is_intact = restrictions.watch_library()
    if pause := restrictions.pause_in(program):
        attempt(exercise, cells.compiled(program, exercise.id), 0, echo=echo)
        return refusal(
            exercise, f"`{pause}` waits for the keyboard. Take it out when you are done."
        )
    verdict = judge(exercise, program, echo=echo)
    return verdict if is_intact() else refusal(exercise, restrictions.CHANGES_LIBRARY)


def judge(exercise: Exercise, answer: Function | str, seed: int = 0, echo: bool = False) -> Verdict:
    """Check a function, or a program that `cells.standalone` wrote, and say what is likely wrong.

    With `echo`, the start of what the answer prints on the first run of the check is shown.
    """
    program = answer if isinstance(answer, str) else None
    code = cells.compiled(answer, exercise.id) if isinstance(answer, str) else answer
    seeds = range(seed, seed + SEEDS)
    for each in seeds:
        verdict = attempt(exercise, code, each, echo=echo and each == seed)
        if verdict.status != "passed":
            break
    verdict.program = program
    if verdict.status == "wrong":
        verdict.diagnosis = diagnose(verdict, code, seeds)
    return verdict


def refusal(exercise: Exercise, problem: str, diagnosis: str = "") -> Verdict:
    """Return the verdict on an answer that can't be checked at all."""
    return Verdict(exercise, "wrong", Failure(problem), diagnosis=diagnosis)
