"""Recognising one of an exercise's known mistakes, by how an answer behaves on every case."""

from __future__ import annotations

from collections.abc import Sequence

from minigrad.course.attempt import Answer
from minigrad.course.diagnosis.survey import alike, survey
from minigrad.course.exercises import Exercise


def known_mistake(exercise: Exercise, answer: Answer, seeds: Sequence[int]) -> str:
    """Return the diagnosis of a mistake that fails on the same cases as an answer, and alike."""
    suspects, has_failed = exercise.mistakes, False
    for seed in seeds:
        cases = survey(exercise, answer, seed) if suspects else []
        has_failed = has_failed or any(case.failure for case in cases)
        suspects = [m for m in suspects if alike(cases, survey(exercise, m.answer, seed, cases))]
        if any(case.failure and case.failure.kind == "endless" for case in cases):
            break  # another seed would take as long again
    return suspects[0].diagnosis if suspects and has_failed else ""
