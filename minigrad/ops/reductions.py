"""Ops that collapse some axes into one number."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, DType, Node, Op, Operand, as_node, operator
from minigrad.ops.arithmetic import equal
from minigrad.ops.broadcasting import broadcast_like
from minigrad.ops.reshaping import expand_dims
from minigrad.replaceable import replaceable
from minigrad.shapes import Axis, Shape, axes_of


@dataclass
class Reduction(Op):
    """An op that collapses `axis`, and with `keepdims` leaves a size of 1 in its place."""

    axis: Axis = None
    keepdims: bool = False

    def shape(self, x: Shape) -> Shape:
        axes = axes_of(self.axis, len(x))
        if self.keepdims:
            return tuple(1 if axis in axes else size for axis, size in enumerate(x))
        return tuple(size for axis, size in enumerate(x) if axis not in axes)


class Sum(Reduction, pure=True):
    """The total."""

    def forward(self, x: Array) -> Array:
        return np.sum(x, axis=self.axis, keepdims=self.keepdims)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (spread(grad, x, self.axis, self.keepdims),)


class Mean(Reduction, pure=True):
    """The average."""

    def forward(self, x: Array) -> Array:
        return np.mean(x, axis=self.axis, keepdims=self.keepdims)

    @replaceable
    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        """Return the gradient of `x`, in a tuple of one, given that of its mean.

        The mean was taken with `self.axis` and `self.keepdims`. `x.shape` may be None.
        """
        return (spread(grad / count(x, self.axis), x, self.axis, self.keepdims),)


class Max(Reduction, pure=True):
    """The largest element. Elements that tie share the gradient equally."""

    def forward(self, x: Array) -> Array:
        return np.max(x, axis=self.axis, keepdims=self.keepdims)

    @replaceable
    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        """Return the gradient of `x`, in a tuple of one, given that of its maximum.

        The maximum was taken with `self.axis` and `self.keepdims`. Elements that tie for a
        maximum share its gradient equally, and the others get 0.
        """
        winners = equal(x, Max(self.axis, keepdims=True)(x))
        share = winners / Sum(self.axis, keepdims=True)(winners)
        return (spread(grad, x, self.axis, self.keepdims) * share,)


@dataclass
class Count(Op, pure=True):
    """How many elements a reduction over `axis` collapses into each result."""

    shape_only = (0,)
    axis: Axis = None

    def forward(self, x: Array) -> Array:
        return np.array(math.prod(x.shape[axis] for axis in axes_of(self.axis, x.ndim)))

    def backward(self, grad: Node, x: Node) -> tuple[None]:
        return (None,)

    def shape(self, x: Shape) -> Shape:
        return ()

    def result_type(self, *types: DType) -> DType:
        return np.dtype(int)


@replaceable
def spread(grad: Node, x: Node, axis: Axis, keepdims: bool) -> Node:
    """Return a node shaped like `x`, in which each element has the gradient of its own sum.

    `grad` is the gradient of `mg.sum(x, axis, keepdims)`. `axis` is an int, a tuple of ints, or
    None for all axes. `x.shape` may be None: the shape is known only when the graph runs.
    """
    if axis is not None and not keepdims:
        grad = expand_dims(grad, axis)
    return broadcast_like(grad, x)


def count(x: Operand, axis: Axis = None) -> Node:
    """Return the number of elements of `x` along `axis`, as the graph finds it when it runs."""
    return Count(axis)(x)


@operator(".sum")
def sum(x: Operand, axis: Axis = None, keepdims: bool = False) -> Node:
    """Add up the elements along `axis`, or all of them."""
    return Sum(axis, keepdims)(x)


@operator(".mean")
def mean(x: Operand, axis: Axis = None, keepdims: bool = False) -> Node:
    """Average the elements along `axis`, or all of them."""
    return Mean(axis, keepdims)(x)


@operator(".max")
def max(x: Operand, axis: Axis = None, keepdims: bool = False) -> Node:
    """Take the largest element along `axis`, or of all."""
    return Max(axis, keepdims)(x)


@operator(".var")
def var(x: Operand, axis: Axis = None, keepdims: bool = False, ddof: int = 0) -> Node:
    """Return the variance along `axis`, dividing by the count less `ddof`."""
    x = as_node(x)
    squares = (x - mean(x, axis, keepdims=True)) ** 2
    if ddof == 0:
        return mean(squares, axis, keepdims)
    return sum(squares, axis, keepdims) / (count(x, axis) - ddof)
