"""Ops that do more than compute: they draw random numbers, report a value or update a statistic.

Every other op is a pure function, which a plan may merge, move or skip. These it may not.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from minigrad import rng
from minigrad.graph import Array, DType, Node, Op, Operand
from minigrad.shapes import Shape, ShapeError, fits


class Identity(Op, pure=True):
    """The first input, unchanged. Its gradient passes through unchanged too."""

    keeps_integers = True

    def forward(self, x: Array, *others: Array) -> Array:
        return x

    def backward(self, grad: Node, x: Node, *others: Node) -> list[Node | None]:
        return [grad, *(None for _ in others)]

    def shape(self, x: Shape, *others: Shape) -> Shape:
        return x

    def result_type(self, *types: DType) -> DType:
        return np.result_type(types[0])

    def settings(self) -> list[str]:
        return []


class StopGradient(Identity, pure=True):
    """A value that differentiation treats as a constant."""

    pytorch = ".detach"

    def backward(self, grad: Node, x: Node, *others: Node) -> list[Node | None]:
        return [None]


class SameShape(Identity):
    """The first input, as floats, once it is seen to have the shape of the second."""

    keeps_integers = False
    shape_only = (1,)
    advice: ClassVar[str]  # for when it hasn't, with a gap for the right shape

    def shape(self, x: Shape, *others: Shape) -> Shape:
        if not fits(x, others[0]):
            raise ShapeError(self.advice.format(others[0]))
        return others[0]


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

    def result_type(self, *types: DType) -> DType:
        return np.dtype(bool)


class RandLike(Op):
    """A number from 0 to 1 for each element of `like`. Every run draws new ones."""

    pytorch = "torch.rand_like"
    shape_only = (0,)

    def forward(self, like: Array) -> Array:
        return np.asarray(rng.generator().random(like.shape, dtype=np.float32), like.dtype)

    def backward(self, grad: Node, like: Node) -> tuple[None]:
        return (None,)

    def shape(self, like: Shape) -> Shape:
        return like


class RandnLike(RandLike):
    """A standard normal number for each element of `like`."""

    pytorch = "torch.randn_like"

    def forward(self, like: Array) -> Array:
        return np.asarray(rng.generator().standard_normal(like.shape), like.dtype)


def stop_gradient(x: Operand) -> Node:
    """Return the value of `x`, and let no gradient flow back through it."""
    return StopGradient()(x)


def random_mask(like: Operand, keep: float) -> Node:
    """Return a node shaped like `like`, each of whose elements is True with probability `keep`."""
    return RandomMask(keep)(like)


def rand_like(like: Operand) -> Node:
    """Return a node shaped like `like`, of numbers drawn evenly from 0 to 1."""
    return RandLike()(like)


def randn_like(like: Operand) -> Node:
    """Return a node shaped like `like`, of numbers drawn from the standard normal distribution."""
    return RandnLike()(like)
