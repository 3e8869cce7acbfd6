"""Trying an answer and the reference on the same arguments."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from minigrad.course.checks.trial import Trial
from minigrad.graph import Array


def counting(*shape: int) -> Array:
    """Return 1, 2, 3, ... in the given shape, so that a misplaced element is easy to trace."""
    return np.arange(1.0, math.prod(shape) + 1).reshape(shape)


def compare_cases(trial: Trial, cases: Iterable[Sequence[Any]], pictures: bool = False) -> None:
    """Compare the answer with the reference on each tuple of arguments."""
    for case in cases:
        expected = trial.reference(*case)
        trial.compare(trial.call(*case), expected, pictures=pictures)
