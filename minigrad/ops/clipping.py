"""Clipping, and the activations that are made of straight pieces so as to be cheap on a phone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, Node, Operand
from minigrad.ops.arithmetic import Elementwise, where


@dataclass
class Clip(Elementwise, pure=True):
    """Each element, kept from `min` to `max`. Its slope at either limit is taken to be 1."""

    pytorch = "torch.clamp"
    min: float = -np.inf
    max: float = np.inf

    def forward(self, x: Array) -> Array:
        return np.clip(x, self.min, self.max)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad * (x >= self.min) * (x <= self.max),)


class Relu6(Elementwise, pure=True):
    """The rectifier, capped at 6. Its slope at 0 and at 6 is taken to be 0."""

    pytorch = "F.relu6"

    def forward(self, x: Array) -> Array:
        return np.clip(x, 0, 6)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad * (x > 0) * (x < 6),)


class Hardsigmoid(Elementwise, pure=True):
    """A ramp from 0 at x = -3 to 1 at x = 3."""

    pytorch = "F.hardsigmoid"

    def forward(self, x: Array) -> Array:
        return np.clip(x + 3, 0, 6) / 6

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad * (x > -3) * (x < 3) / 6,)


class Hardswish(Elementwise, pure=True):
    """The product `x * hardsigmoid(x)`."""

    pytorch = "F.hardswish"

    def forward(self, x: Array) -> Array:
        return x * Hardsigmoid().forward(x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad * where(x < 3, (x > -3) * (x / 3 + 0.5), 1),)


def clip(x: Operand, min: float | None = None, max: float | None = None) -> Node:
    """Raise each element below `min` to it, and lower each above `max`. Both are plain numbers."""
    return Clip(-np.inf if min is None else float(min), np.inf if max is None else float(max))(x)


def relu6(x: Operand) -> Node:
    """Keep each element from 0 to 6."""
    return Relu6()(x)


def hardsigmoid(x: Operand) -> Node:
    """Return `relu6(x + 3) / 6`, which is close to the sigmoid."""
    return Hardsigmoid()(x)


def hardswish(x: Operand) -> Node:
    """Return `x * hardsigmoid(x)`, which is close to SiLU."""
    return Hardswish()(x)
