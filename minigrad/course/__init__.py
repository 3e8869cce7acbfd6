"""The course: each exercise is a function of the library, which a passing answer replaces."""

from minigrad.course.installed import answer, reference
from minigrad.course.session import exercise, hint, progress, reset, solution, start, whose
from minigrad.course.stages.notebook import project

__all__ = [
    "answer",
    "exercise",
    "hint",
    "progress",
    "project",
    "reference",
    "reset",
    "solution",
    "start",
    "whose",
]
