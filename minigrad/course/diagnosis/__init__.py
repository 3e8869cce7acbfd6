"""Saying what is likely to be wrong with an answer. Nothing here ever decides a mark."""

from __future__ import annotations

from collections.abc import Sequence

from minigrad.course.attempt import Answer, Verdict
from minigrad.course.diagnosis.errors import explain_error
from minigrad.course.diagnosis.known_mistakes import known_mistake


def diagnose(verdict: Verdict, answer: Answer, seeds: Sequence[int]) -> str:
    """Return the text that follows "Likely mistake", or "" if there is nothing true to say."""
    return (
        known_mistake(verdict.exercise, answer, seeds)
        or explain_error(verdict)
        or verdict.diagnosis
    )
