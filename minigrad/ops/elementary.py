"""The elementary functions of one or two numbers, applied to each element."""

from __future__ import annotations

import numpy as np

from minigrad.graph import Array, Node, Operand
from minigrad.ops.arithmetic import Elementwise, equal
from minigrad.replaceable import replaceable


class Sqrt(Elementwise, pure=True):
    """The square root."""

    pytorch = "torch.sqrt"

    def forward(self, x: Array) -> Array:
        return np.sqrt(x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad / (2 * sqrt(x)),)


class Abs(Elementwise, pure=True):
    """The absolute value. Its slope at 0 is taken to be 0."""

    pytorch = "torch.abs"

    def forward(self, x: Array) -> Array:
        return np.abs(x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad * ((x > 0) - (x < 0)),)


class Floor(Elementwise, pure=True):
    """The nearest whole number below. Being flat, it passes no gradient."""

    pytorch = "torch.floor"

    def forward(self, x: Array) -> Array:
        return np.floor(x)

    def backward(self, grad: Node, x: Node) -> tuple[None]:
        return (None,)


class Sin(Elementwise, pure=True):
    """The sine."""

    pytorch = "torch.sin"

    def forward(self, x: Array) -> Array:
        return np.sin(x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad * cos(x),)


class Cos(Elementwise, pure=True):
    """The cosine."""

    pytorch = "torch.cos"

    def forward(self, x: Array) -> Array:
        return np.cos(x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (-grad * sin(x),)


class Tanh(Elementwise, pure=True):
    """The hyperbolic tangent."""

    pytorch = "torch.tanh"

    def forward(self, x: Array) -> Array:
        return np.tanh(x)

    @replaceable
    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        """Return the gradient of `x`, a node in a tuple of one, given that of `tanh(x)`."""
        return (grad * (1 - tanh(x) ** 2),)


class Maximum(Elementwise, pure=True):
    """The larger of two values. In a tie each gets half of the gradient."""

    pytorch = "torch.maximum"

    def forward(self, a: Array, b: Array) -> Array:
        return np.maximum(a, b)

    def backward(self, grad: Node, a: Node, b: Node) -> tuple[Node, Node]:
        share = (a > b) + 0.5 * equal(a, b)
        return grad * share, grad * (1 - share)


class Minimum(Elementwise, pure=True):
    """The smaller of two values. In a tie each gets half of the gradient."""

    pytorch = "torch.minimum"

    def forward(self, a: Array, b: Array) -> Array:
        return np.minimum(a, b)

    def backward(self, grad: Node, a: Node, b: Node) -> tuple[Node, Node]:
        # `a` is the smaller exactly where `b` is the larger.
        return Maximum().backward(grad, b, a)


def sqrt(x: Operand) -> Node:
    """Return the square root of each element."""
    return Sqrt()(x)


def abs(x: Operand) -> Node:
    """Return the absolute value of each element."""
    return Abs()(x)


def floor(x: Operand) -> Node:
    """Round each element down."""
    return Floor()(x)


def sin(x: Operand) -> Node:
    """Return the sine of each element."""
    return Sin()(x)


def cos(x: Operand) -> Node:
    """Return the cosine of each element."""
    return Cos()(x)


def tanh(x: Operand) -> Node:
    """Return the hyperbolic tangent of each element."""
    return Tanh()(x)


def maximum(a: Operand, b: Operand) -> Node:
    """Return the larger of each pair of elements."""
    return Maximum()(a, b)


def minimum(a: Operand, b: Operand) -> Node:
    """Return the smaller of each pair of elements."""
    return Minimum()(a, b)
