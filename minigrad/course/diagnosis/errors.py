"""Explaining an error that an answer raised."""

from __future__ import annotations

import traceback

from minigrad import replaceable
from minigrad.course.attempt import Verdict

CIRCULAR = (
    "your answer asks minigrad to do this very job, which is to call the library's own solution. "
    "But your answer is now the part of minigrad that does it, so the call comes straight back to "
    "you, without end. Write the steps out."
)


def explain_error(verdict: Verdict) -> str:
    """Say what an error means."""
    if isinstance(verdict.error, RecursionError):
        frames = [frame for frame, _ in traceback.walk_tb(verdict.error.__traceback__)]
        slots = [
            f.f_locals.get("slot") for f in frames if f.f_code.co_filename == replaceable.__file__
        ]
        if verdict.exercise.slot is not None and slots.count(verdict.exercise.slot) > 2:
            return CIRCULAR
    return ""
