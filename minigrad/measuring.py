"""Comparing one op's gradient rule with slopes that are measured by nudging an input."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array

STEP = 1e-6
SIDESTEP = 1e-2  # how far to move from a kink, to try again where there is a slope
MOST_ELEMENTS = 32  # a larger input is nudged along a few random directions instead
DIRECTIONS = 4

Index = tuple[int, ...] | None  # one element of an input, or None for a random direction


@dataclass
class Mismatch:
    """A slope that the rule got wrong."""

    index: Index
    claimed: float
    measured: float


@dataclass
class Survey:
    """What nudging an input found, with a count of the slopes that could and couldn't be seen."""

    mismatch: Mismatch | None = None
    seen: int = 0
    unseen: int = 0


@dataclass
class Gauge:
    """An op seen from one input: `forward(x)` is its result, `rule(x, grad)` x's gradient."""

    forward: Callable[[Array], Array]
    rule: Callable[[Array, Array], Array]
    tolerance: float
    rng: np.random.Generator

    def judge(self, x: Array) -> Survey:
        """Try the rule at `x`. If there may be a kink at `x`, let a point beside it decide."""
        here = self.survey(x)
        if here.mismatch is None and not here.unseen:
            return here
        if here.mismatch and not np.isfinite(here.mismatch.claimed):
            return here
        aside = SIDESTEP * self.rng.uniform(0.5, 1, x.shape)
        for point in (x + aside, x - aside):
            nearby = self.survey(np.asarray(point))
            if nearby.mismatch:
                return here if here.mismatch else nearby
            if nearby.seen:
                return nearby
        return here

    def survey(self, x: Array) -> Survey:
        """Nudge `x` in each direction in turn, until the rule disagrees with what happens."""
        found, centre = Survey(), self.forward(x)
        weights = self.rng.uniform(0.5, 1.5, centre.shape)
        # A step must be large enough to survive being added to x.
        step = STEP * np.sqrt(max(1, np.median(np.abs(np.where(np.isfinite(x), x, 0)))))
        for index, direction in self.directions(x.shape):
            results = [
                self.forward(x + n * step * direction) if n else centre for n in range(-2, 3)
            ]
            slopes, doubts, smooth = read_slopes(np.array(results), step)
            found.seen += int(smooth.sum())
            found.unseen += int((~smooth).sum())
            # Results with no slope get no gradient, so what the rule makes of them can't matter.
            grad = weights * smooth
            terms = (self.rule(x, grad) * direction)[direction != 0]
            if not smooth.all():
                terms = terms[np.isfinite(terms)]
            claimed, measured = float(terms.sum()), float(np.sum(grad * slopes))
            allowed = self.tolerance * length(grad * slopes) + 4 * length(grad * doubts)
            if not abs(claimed - measured) <= allowed + 1e-9:
                found.mismatch = Mismatch(index, claimed, measured)
                break
        return found

    def directions(self, shape: tuple[int, ...]) -> Iterator[tuple[Index, Array]]:
        """Yield a nudge for each element of a small input, or a few of the whole of a large one."""
        if np.prod(shape) > MOST_ELEMENTS:
            for _ in range(DIRECTIONS):
                yield None, self.rng.normal(size=shape)
        else:
            for index in np.ndindex(shape):
                direction = np.zeros(shape)
                direction[index] = 1
                yield index, direction


def read_slopes(results: Array, step: float) -> tuple[Array, Array, Array]:
    """From an op's results at five points in a row, return its slopes at the middle one.

    With them come how far each may be out, and whether it exists at all. At a kink, a jump or
    the edge of the op's domain, the four stretches between the points disagree.
    """
    stretches = np.diff(results, axis=0) / step
    slopes, spread = (stretches[1] + stretches[2]) / 2, np.ptp(stretches, axis=0)
    smooth = np.isfinite(spread) & (spread <= 1e-2 * np.abs(slopes) + 1e-4)
    rounding = np.finfo(np.float64).eps * np.abs(results[2]) / step
    return np.where(smooth, slopes, 0), np.where(smooth, spread + rounding, 0), np.asarray(smooth)


def length(array: Array) -> float:
    """Return the root of the sum of squares: the likely size of a sum with random signs."""
    return float(np.linalg.norm(np.ravel(array)))
