"""Stretching a value to a larger shape, and summing it back.

A gradient rule can't count on knowing any shape. It points at another node instead, and says
"like that one": the op reads that node's shape when the graph runs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from minigrad.graph import Array, Node, Op, Operand
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, broadcast, fits, is_known


class Like(Op):
    """An op whose result has the shape of its last input, and ignores that input's values."""

    shape_only: ClassVar[Sequence[int]] = (1,)

    def shape(self, *shapes: Shape) -> Shape:
        return shapes[-1]

    def unless_same_shape(self, x: Node, like: Node) -> Node:
        """Apply the op, or leave it out where both shapes are already known to be equal."""
        return x if is_known(x.shape) and x.shape == like.shape else self(x, like)


@replaceable
def unbroadcast(array: Array, shape: tuple[int, ...]) -> Array:
    """Sum `array` down to `shape`, over every axis that broadcasting added or stretched.

    An array of the given shape can be broadcast to `array.shape`. The result has exactly `shape`.
    """
    added = array.ndim - len(shape)
    stretched = [added + axis for axis, size in enumerate(shape) if size == 1]
    return array.sum(axis=(*range(added), *stretched)).reshape(shape)


class SumLike(Like, pure=True):
    """The sum that undoes a broadcast."""

    def forward(self, x: Array, like: Array) -> Array:
        return x if x.shape == like.shape else unbroadcast(x, like.shape)

    def backward(self, grad: Node, x: Node, like: Node) -> tuple[Node, None]:
        return broadcast_like(grad, x), None


class BroadcastLike(Like, pure=True):
    """A broadcast to the shape of another value."""

    pytorch = ".expand_as"

    def forward(self, x: Array, like: Array) -> Array:
        return np.broadcast_to(x, like.shape)

    def backward(self, grad: Node, x: Node, like: Node) -> tuple[Node, None]:
        return sum_like(grad, x), None


@dataclass
class BroadcastTo(Op, pure=True):
    """A broadcast to a fixed shape."""

    keeps_integers = True
    target: tuple[int, ...]

    def forward(self, x: Array) -> Array:
        return np.broadcast_to(x, self.target)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (sum_like(grad, x),)

    def shape(self, x: Shape) -> Shape:
        if not fits(broadcast(x, self.target), self.target):
            raise ShapeError(f"It can't be stretched to {self.target}.")
        return self.target


class ZerosLike(Like, pure=True):
    """Zeros in the shape of another value. They are floats, as a gradient must be."""

    pytorch = "torch.zeros_like"
    shape_only = (0,)

    def forward(self, like: Array) -> Array:
        return np.zeros_like(like)

    def backward(self, grad: Node, like: Node) -> tuple[None]:
        return (None,)


class OnesLike(ZerosLike, pure=True):
    """Ones in the shape of another value."""

    pytorch = "torch.ones_like"

    def forward(self, like: Array) -> Array:
        return np.ones_like(like)


def sum_like(x: Node, like: Node) -> Node:
    """Sum `x` down to the shape of `like`, from which it was broadcast."""
    return SumLike().unless_same_shape(x, like)


def broadcast_like(x: Node, like: Node) -> Node:
    """Stretch `x` to the shape of `like`."""
    return BroadcastLike().unless_same_shape(x, like)


def broadcast_to(x: Operand, shape: int | Sequence[int]) -> Node:
    """Stretch `x` to `shape`."""
    return BroadcastTo(tuple(np.ravel(shape).tolist()))(x)


def zeros_like(x: Operand) -> Node:
    """Return zeros in the shape of `x`."""
    return ZerosLike()(x)


def ones_like(x: Operand) -> Node:
    """Return ones in the shape of `x`."""
    return OnesLike()(x)
