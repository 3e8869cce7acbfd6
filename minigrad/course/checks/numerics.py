"""Refusing answers that are right on ordinary numbers, but would go on to harm training."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad.course.checks.trial import Trial

HIDES_NAN = (
    "it works for ordinary numbers, but a NaN that goes in doesn't come out. A NaN is the sign of "
    "a fault earlier on, and without it a broken model seems to train. Let it through."
)


def float32(values: Any) -> Any:
    """Return an array in the type that models train in, where `exp` overflows at about 89."""
    return np.array(values, np.float32)


def require_nan(trial: Trial, *args: Any) -> None:
    """Stop the check unless a NaN among the arguments shows somewhere in the result."""
    with trial.diagnosing(HIDES_NAN):
        result = trial.call(*args)
        problem = "An input holds NaN, but the result doesn't."
        trial.require(np.isnan(result).any(), problem, trial.reference(*args), result)


@contextmanager
def refusing_overflow(trial: Trial) -> Iterator[None]:
    """Stop the check if a number overflows inside a `with` block, even if the result is right."""
    overflows: list[str] = []
    with np.errstate(over="call", call=lambda kind, flag: overflows.append(kind)):
        yield
    trial.require(not overflows, "A number overflowed on the way to the result.")
