"""What the checks on images share: inputs to try, and refusing loops that training can't afford."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any

import numpy as np

from minigrad.course.checks.trial import Failure, Trial
from minigrad.graph import Array
from minigrad.ops.windows import Pair

MANY_IMAGES, LONG_SIDE = 400, 60

LOOPS_OVER_IMAGES = (
    "the values are right, but a Python loop visits each image, which is too slow for training. "
    "Take the whole batch at once, with `:` on the first axis."
)
LOOPS_OVER_PIXELS = (
    "the values are right, but a Python loop visits each window or pixel, which is too slow for "
    "training. Let one NumPy operation deal with all the rows and columns."
)


STRIDES = (
    "it works with a stride of 1, but not with a larger one. Window r starts at r times the stride."
)


ONE_STRIDE = (
    "it works while the two strides are equal. `stride[0]` goes down, and `stride[1]` across."
)


def geometries(rng: np.random.Generator) -> Iterator[tuple[Array, Pair, Pair]]:
    """Yield random images, with a kernel and a stride that may differ by axis and leave pixels."""
    for _ in range(6):
        n, channels, kh, kw, down, across = rng.integers(1, 4, 6).tolist()
        height, width = (rng.integers(0, 6, 2) + (kh, kw)).tolist()
        # Images that arrive channels last, and are transposed, don't lie in order in memory.
        images = rng.normal(size=(n, height, width, channels)).transpose(0, 3, 1, 2)
        yield images, (kh, kw), (down, across)


def refuse_slow_loops(trial: Trial, case: Callable[[int, int], Sequence[Any]]) -> None:
    """Stop the check if the answer runs a line of Python for every image, or for every pixel.

    `case(n, side)` gives the arguments for `n` images with about `side` windows along each axis.
    """
    usual = lines_run(trial, case(1, 2), math.inf, "")
    for arguments, allowance, what, diagnosis in [
        (case(MANY_IMAGES, 2), MANY_IMAGES - 10, "image of the batch", LOOPS_OVER_IMAGES),
        (case(1, LONG_SIDE), (LONG_SIDE - 2) ** 2, "window or pixel", LOOPS_OVER_PIXELS),
    ]:
        problem = f"Your function runs Python code for every {what}."
        with trial.diagnosing(diagnosis):
            lines_run(trial, arguments, usual + allowance, problem)


def lines_run(trial: Trial, arguments: Sequence[Any], limit: float, problem: str) -> int:
    """Count the lines of Python that a call of the answer runs, and stop it at `limit`."""

    def counted() -> int:
        lines, tracer = itertools.count(), sys.gettrace()

        def count(frame: FrameType, event: str, arg: Any) -> Any:
            if event == "line" and next(lines) > limit:
                raise Failure(problem)
            return count

        sys.settrace(count)
        try:
            trial.answer(*arguments)
        finally:
            sys.settrace(tracer)
        return next(lines)

    trial.given = {}
    return trial.run(counted)
