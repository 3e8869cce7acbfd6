"""Ops that keep every element and change only how the elements are arranged."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import index

import numpy as np

from minigrad.graph import Array, Node, Op, Operand, operator
from minigrad.ops.broadcasting import Like
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, axes_of, product


class Reshaping(Op):
    """An op that keeps the elements in order and gives them the shape that its rule states."""

    keeps_integers = True

    def forward(self, x: Array) -> Array:
        return np.reshape(x, self.shape(x.shape))  # type: ignore[arg-type]

    @replaceable
    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        """Return the gradient of `x`, in a tuple of one, given that of `x` in another shape.

        `x.shape` may be None: the shape is known only when the graph runs.
        """
        return (reshape_like(grad, x),)


@dataclass
class Reshape(Reshaping, pure=True):
    """A change to a fixed shape, in which one size may be -1: whatever is left."""

    target: tuple[int, ...]

    def shape(self, x: Shape) -> Shape:
        count, stated = product(x), math.prod(size for size in self.target if size != -1)
        if count is None:
            return tuple(None if size == -1 else size for size in self.target)
        shape = tuple(count // max(stated, 1) if size == -1 else size for size in self.target)
        if math.prod(shape) != count:
            raise ShapeError(f"Its {count} elements can't be arranged as {self.target}.")
        return shape


@dataclass
class Flatten(Reshaping, pure=True):
    """A run of axes merged into one."""

    start_axis: int = 1
    end_axis: int = -1

    def shape(self, x: Shape) -> Shape:
        (start,), (end,) = axes_of(self.start_axis, len(x)), axes_of(self.end_axis, len(x))
        if start > end:
            raise ShapeError(f"Axis {self.start_axis} comes after axis {self.end_axis}.")
        return (*x[:start], product(x[start : end + 1]), *x[end + 1 :])


@dataclass
class ExpandDims(Reshaping, pure=True):
    """New axes of size 1, at the given positions of the result."""

    axis: int | tuple[int, ...]

    def shape(self, x: Shape) -> Shape:
        rank = len(x) + (len(self.axis) if isinstance(self.axis, tuple) else 1)
        new, old = axes_of(self.axis, rank), iter(x)
        return tuple(1 if axis in new else next(old) for axis in range(rank))


class ReshapeLike(Like, pure=True):
    """A change to the shape of another value."""

    pytorch = ".reshape_as"

    def forward(self, x: Array, like: Array) -> Array:
        return x.reshape(like.shape)

    def backward(self, grad: Node, x: Node, like: Node) -> tuple[Node, None]:
        return reshape_like(grad, x), None


@dataclass
class Transpose(Op, pure=True):
    """A reordering of the axes. With no `axes`, they are reversed."""

    keeps_integers = True
    axes: tuple[int, ...] | None = None

    def forward(self, x: Array) -> Array:
        return np.transpose(x, self.axes)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (transpose(grad, None if self.axes is None else inverse_permutation(self.axes)),)

    def shape(self, x: Shape) -> Shape:
        if self.axes is None:
            return x[::-1]
        if len(self.axes) != len(x):
            raise ShapeError(f"The order {self.axes} must name each of its {len(x)} axes.")
        return tuple(x[axis] for axis in axes_of(self.axes, len(x)))


@replaceable
def inverse_permutation(axes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the tuple of axes by which to transpose, to undo a transpose by `axes`.

    `axes` is a tuple that names each axis once. A negative axis counts from the end.
    """
    positive = [axis % len(axes) for axis in axes]
    return tuple(positive.index(axis) for axis in range(len(axes)))


@operator(".reshape")
def reshape(x: Operand, shape: int | Sequence[int]) -> Node:
    """Arrange the elements of `x` in a new shape. One size may be -1: whatever is left."""
    target = tuple(np.ravel(shape).tolist())
    if None in target or target.count(-1) > 1 or min(target, default=0) < -1:
        raise ShapeError(
            f"Can't reshape to {target}: write -1 for the one size that may vary. "
            "To make each example one row, use mg.flatten(x)."
        )
    return Reshape(tuple(map(index, target)))(x)


def reshape_like(x: Node, like: Node) -> Node:
    """Arrange the elements of `x` in the shape of `like`."""
    return ReshapeLike().unless_same_shape(x, like)


def flatten(x: Operand, start_axis: int = 1, end_axis: int = -1) -> Node:
    """Merge a run of axes into one: by default, all but the batch axis."""
    return Flatten(start_axis, end_axis)(x)


def expand_dims(x: Operand, axis: int | tuple[int, ...]) -> Node:
    """Insert axes of size 1."""
    return ExpandDims(axis)(x)


@operator(".T")
def transpose(x: Operand, axes: Sequence[int] | None = None) -> Node:
    """Reorder the axes: axis `i` of the result is axis `axes[i]` of `x`."""
    return Transpose(None if axes is None else tuple(axes))(x)
