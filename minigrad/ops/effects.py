"""Ops that do more than compute: they draw random numbers, report a value or update a statistic.

Every other op is a pure function, which a plan may merge, move or skip. These it may not.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from minigrad import rng
from minigrad.graph import Array, Node, Op, Operand
from minigrad.shapes import Shape

# While this is true, `Show` draws nothing.
is_quiet: ContextVar[bool] = ContextVar("is_quiet", default=False)
# While this is true, running a graph updates no statistics.
is_looking: ContextVar[bool] = ContextVar("is_looking", default=False)


@contextmanager
def looking() -> Iterator[None]:
    """Run graphs and leave no trace: no statistics, no random numbers used up, no `Show`."""
    was_quiet, was_looking = is_quiet.set(True), is_looking.set(True)
    try:
        with rng.rewinding():
            yield
    finally:
        is_quiet.reset(was_quiet)
        is_looking.reset(was_looking)


class Identity(Op):
    """The first input, unchanged. Its gradient passes through unchanged too."""

    keeps_integers = True

    def forward(self, x: Array, *others: Array) -> Array:
        return x

    def backward(self, grad: Node, x: Node, *others: Node) -> list[Node | None]:
        return [grad, *(None for _ in others)]

    def shape(self, x: Shape, *others: Shape) -> Shape:
        return x

    def settings(self) -> list[str]:
        return []


class StopGradient(Identity):
    """A value that differentiation treats as a constant."""

    def backward(self, grad: Node, x: Node, *others: Node) -> list[Node | None]:
        return [None]


@dataclass
class Tap(Identity):
    """An identity that hands `observe` a copy of each input whenever the graph runs."""

    observe: Callable[..., object]

    def forward(self, x: Array, *others: Array) -> Array:
        self.observe(*(np.array(value, order="C") for value in (x, *others)))
        return x


@dataclass
class Commit(Identity):
    """An identity whose other inputs go to `update`, but only once the whole run has succeeded."""

    update: Callable[..., object]


@dataclass
class RandomMask(Op):
    """True with probability `keep`, for each element of `like`. Every run draws a new mask."""

    shape_only = (0,)
    keep: float

    def forward(self, like: Array) -> Array:
        return np.asarray(rng.generator().random(like.shape, dtype=np.float32) < self.keep)

    def backward(self, grad: Node, like: Node) -> tuple[None]:
        return (None,)

    def shape(self, like: Shape) -> Shape:
        return like


def stop_gradient(x: Operand) -> Node:
    """Return the value of `x`, and let no gradient flow back through it."""
    return StopGradient()(x)


def random_mask(like: Operand, keep: float) -> Node:
    """Return a node shaped like `like`, each of whose elements is True with probability `keep`."""
    return RandomMask(keep)(like)
