"""Saying what is likely to be wrong with an answer. Nothing here ever decides a mark.

A known mistake is named if the answer behaves as it does on every case. Otherwise the diagnosis is
something that was seen to be true of the answer, and the line at which a small edit mends it.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from minigrad.course.attempt import Answer, Verdict, monitor_for
from minigrad.course.diagnosis.errors import CIRCULAR, explain_error
from minigrad.course.diagnosis.known_mistakes import known_mistake
from minigrad.course.diagnosis.relations import relation
from minigrad.course.diagnosis.repair import repair_pointer
from minigrad.course.diagnosis.survey import survey
from minigrad.course.diagnosis.unused import unused
from minigrad.course.installed import reference


def diagnose(verdict: Verdict, answer: Answer, seeds: Sequence[int]) -> str:
    """Return the text that follows "Likely mistake", or "" if there is nothing true to say."""
    if known := known_mistake(verdict.exercise, answer, seeds):
        return known
    with reference(), np.errstate(all="ignore"):
        seen = observation(verdict, answer)
    is_too_deep = isinstance(verdict.error, RecursionError) and verdict.calls > 1
    if seen == CIRCULAR or is_too_deep:  # no small edit is the way out of either
        return seen
    pointer = repair_pointer(verdict.exercise, verdict.program, seeds) if verdict.program else ""
    return f"{seen} {pointer[0].upper()}{pointer[1:]}" if seen and pointer else seen or pointer


def observation(verdict: Verdict, answer: Answer) -> str:
    """Return the most telling thing that can be seen of how an answer fails."""
    assert verdict.failure is not None
    kind, file = verdict.failure.kind, monitor_for(verdict.exercise, answer).file
    if kind == "changed":
        return (
            "it works in place on something that it was given. `+=`, `a[i] = ...` and `append` "
            "change the object itself, and `b = a` or a slice of an array makes no copy."
        )
    if verdict.diagnosis:
        return verdict.diagnosis
    if kind == "error" and (explanation := explain_error(verdict, file)):
        return explanation
    if kind == "none":
        return "in this case your function ends without a `return`, or what it returns is None."
    if kind == "endless":
        return "a loop doesn't end, or does the same work over and over. What should end it?"
    found = unused(verdict, verdict.program) if verdict.program else ""
    return found or relation(survey(verdict.exercise, answer, verdict.seed))
