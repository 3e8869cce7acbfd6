"""The functions that bend a network, and the softmax that turns scores into probabilities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, Node, Op, Operand
from minigrad.ops import reductions
from minigrad.ops.arithmetic import Elementwise, exp
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, axes_of


class Relu(Elementwise, pure=True):
    """The rectifier: negative elements become 0. Its slope at 0 is taken to be 0."""

    pytorch = "torch.relu"

    def forward(self, x: Array) -> Array:
        return np.maximum(x, 0)

    @replaceable
    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        """Return a tuple of one node: the gradient of `x`, given `grad`, that of relu(x).

        At exactly 0, take the slope to be 0.
        """
        return (grad * (x > 0),)


class Sigmoid(Elementwise, pure=True):
    """The logistic function, 1 / (1 + exp(-x))."""

    pytorch = "torch.sigmoid"

    @replaceable
    def forward(self, x: Array) -> Array:
        """Return the sigmoid of each element of the array `x`.

        Nothing may overflow on the way, however large or small the elements are.
        """
        small = np.exp(-np.abs(x))  # at most 1, so it can't overflow
        return np.where(x >= 0, 1, small) / (1 + small)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        y = sigmoid(x)
        return (grad * y * (1 - y),)


class Softplus(Elementwise, pure=True):
    """A smooth rectifier, log(1 + exp(x))."""

    pytorch = "F.softplus"

    def forward(self, x: Array) -> Array:
        return np.logaddexp(0, x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad * sigmoid(x),)


class Silu(Elementwise, pure=True):
    """A smooth rectifier, x * sigmoid(x), also called swish."""

    pytorch = "F.silu"

    def forward(self, x: Array) -> Array:
        half = 0.5 * x
        return half + half * np.tanh(half)  # the same thing, with no exponential to overflow

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        y = sigmoid(x)
        return (grad * y * (1 + x * (1 - y)),)


@dataclass
class AlongAxis(Op):
    """An op that keeps its input's shape, and mixes the elements along one axis."""

    axis: int = -1

    def shape(self, x: Shape) -> Shape:
        axes_of(self.axis, len(x))
        return x


class Softmax(AlongAxis, pure=True):
    """Scores made positive, and scaled to sum to 1 along `axis`."""

    pytorch = "torch.softmax"

    @replaceable
    def forward(self, x: Array) -> Array:
        """Return the softmax of the array `x` along the axis `self.axis`.

        `x` may have any number of axes, and its scores may be of any size.
        """
        weights = np.exp(x - x.max(axis=self.axis, keepdims=True))
        return weights / weights.sum(axis=self.axis, keepdims=True)

    @replaceable
    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        """Return a tuple of one node: the gradient of `x`, given `grad`, that of its softmax.

        `softmax(x, self.axis)` builds the node for the probabilities. Build no Jacobian.
        """
        p = softmax(x, self.axis)
        return (p * (grad - reductions.sum(grad * p, self.axis, keepdims=True)),)


@replaceable
def log_sum_exp(x: Array, axis: int) -> Array:
    """Return log(sum(exp(x))) along `axis` of an array, keeping that axis with size 1.

    The result must be right for scores of any size.
    """
    top = x.max(axis=axis, keepdims=True)
    return top + np.log(np.exp(x - top).sum(axis=axis, keepdims=True))


class LogSoftmax(AlongAxis, pure=True):
    """The logarithm of the softmax, found without forming tiny probabilities."""

    pytorch = "torch.log_softmax"

    def forward(self, x: Array) -> Array:
        # The difference of two large numbers has few good digits, so make them small first.
        shifted = x - x.max(axis=self.axis, keepdims=True)
        return shifted - log_sum_exp(shifted, self.axis)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        p = exp(log_softmax(x, self.axis))
        return (grad - p * reductions.sum(grad, self.axis, keepdims=True),)


def relu(x: Operand) -> Node:
    """Replace negative elements with 0."""
    return Relu()(x)


def sigmoid(x: Operand) -> Node:
    """Squash each element to between 0 and 1."""
    return Sigmoid()(x)


def softplus(x: Operand) -> Node:
    """Return log(1 + exp(x)) without overflow."""
    return Softplus()(x)


def silu(x: Operand) -> Node:
    """Return x * sigmoid(x)."""
    return Silu()(x)


def softmax(x: Operand, axis: int = -1) -> Node:
    """Turn scores into probabilities that sum to 1 along `axis`."""
    return Softmax(axis)(x)


def log_softmax(x: Operand, axis: int = -1) -> Node:
    """Turn scores into log-probabilities along `axis`."""
    return LogSoftmax(axis)(x)
