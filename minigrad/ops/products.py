"""The matrix product."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, Node, Op, Operand, operator
from minigrad.ops.broadcasting import sum_like
from minigrad.ops.reshaping import ExpandDims, reshape_like
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, broadcast, clash


@dataclass
class Matmul(Op, pure=True):
    """The product `a @ b`, with the last two axes of either side swapped first if asked."""

    symbol = "@"
    transpose_a: bool = False
    transpose_b: bool = False

    def forward(self, a: Array, b: Array) -> Array:
        return swapped(a, self.transpose_a) @ swapped(b, self.transpose_b)

    def backward(self, grad: Node, a: Node, b: Node) -> tuple[Node, Node]:
        # NumPy treats a vector as a matrix of one row or column. Make that so, and undo it after.
        left = lift(a, a, -1 if self.transpose_a else -2)
        right = lift(b, b, -2 if self.transpose_b else -1)
        grad = lift(lift(grad, b, -1), a, -2)
        d_left, d_right = matrix_gradients(grad, left, right, self.transpose_a, self.transpose_b)
        return reshape_like(sum_like(d_left, left), a), reshape_like(sum_like(d_right, right), b)

    def shape(self, a: Shape, b: Shape) -> Shape:
        if not a or not b:
            raise ShapeError("A single number has no rows or columns: multiply it with *.")
        *rows, columns_of_a = a[:-3:-1] if self.transpose_a else a[-2:]
        rows_of_b, *columns = b[:-3:-1] if self.transpose_b else b[-2:]
        if clash(columns_of_a, rows_of_b):
            raise ShapeError(
                f"The left side has {columns_of_a} columns, but the right has {rows_of_b} rows."
            )
        return (*broadcast(a[:-2], b[:-2]), *rows, *columns)

    def spell(self, *inputs: str) -> str:
        if self.transpose_a or self.transpose_b:
            return f"matmul({', '.join([*inputs, *self.settings()])})"
        return super().spell(*inputs)


@dataclass
class Lift(Op, pure=True):
    """`x` with a new axis of size 1 if `operand` turns out to be a vector, and otherwise `x`."""

    shape_only = (1,)
    axis: int

    def forward(self, x: Array, operand: Array) -> Array:
        return np.expand_dims(x, self.axis) if operand.ndim == 1 else x

    def backward(self, grad: Node, x: Node, operand: Node) -> tuple[Node, None]:
        return reshape_like(grad, x), None

    def shape(self, x: Shape, operand: Shape) -> Shape:
        return ExpandDims(self.axis).shape(x) if len(operand) == 1 else x


def lift(x: Node, operand: Node, axis: int) -> Node:
    """Apply `Lift`, or leave it out where `operand` is already known not to be a vector."""
    return x if operand.shape is not None and len(operand.shape) > 1 else Lift(axis)(x, operand)


def swapped(x: Array, swap: bool) -> Array:
    """Swap the last two axes if asked. A vector stays as it is."""
    return x.swapaxes(-1, -2) if swap and x.ndim > 1 else x


@replaceable
def matrix_gradients(
    grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool
) -> tuple[Node, Node]:
    """Return the gradients of `a` and `b`, given that of `matmul(a, b, transpose_a, transpose_b)`.

    `a` and `b` are matrices, or equally many matrices in two stacks. A flag that is True swaps
    the last two axes of its side before the product is taken. The result is a tuple of two nodes.
    """
    if transpose_a:
        d_a = matmul(b, grad, transpose_b, True)
    else:
        d_a = matmul(grad, b, False, not transpose_b)
    if transpose_b:
        d_b = matmul(grad, a, True, transpose_a)
    else:
        d_b = matmul(a, grad, not transpose_a, False)
    return d_a, d_b


@operator("@")
def matmul(a: Operand, b: Operand, transpose_a: bool = False, transpose_b: bool = False) -> Node:
    """Multiply matrices, stacks of matrices or vectors, as NumPy's `@` does."""
    return Matmul(transpose_a, transpose_b)(a, b)
