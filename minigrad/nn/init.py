"""Random starting values for weights. Each function returns a new array of the given shape."""

from __future__ import annotations

import math

from minigrad import rng
from minigrad.graph import Array
from minigrad.replaceable import replaceable


def fan_in(shape: tuple[int, ...]) -> int:
    """Return how many inputs feed one output, for weights of shape (outputs, inputs, ...)."""
    return math.prod(shape[1:])


def uniform(shape: tuple[int, ...], bound: float) -> Array:
    """Draw evenly from between `-bound` and `bound`."""
    return rng.generator().uniform(-bound, bound, shape)


def normal(shape: tuple[int, ...], deviation: float = 1.0) -> Array:
    """Draw from a normal distribution with mean 0."""
    return rng.generator().normal(0, deviation, shape)


def default_uniform(shape: tuple[int, ...], inputs: int) -> Array:
    """Draw evenly from within 1 / sqrt(inputs) of 0, as `Linear` and `Conv2d` do to start with."""
    return uniform(shape, 1 / math.sqrt(max(inputs, 1)))


@replaceable
def kaiming_normal(shape: tuple[int, ...]) -> Array:
    """Draw normal weights that keep the size of a signal steady through a layer and a ReLU.

    `fan_in(shape)` is the number of inputs that feed one output. Draw with the library's
    `normal(shape, deviation)`, which has mean 0 and obeys `mg.manual_seed`.
    """
    return normal(shape, (2 / fan_in(shape)) ** 0.5)


def xavier_uniform(shape: tuple[int, ...]) -> Array:
    """Draw weights that balance the forward and the backward signal through a tanh layer."""
    fan_out = shape[0] * math.prod(shape[2:])
    return uniform(shape, math.sqrt(6 / (fan_in(shape) + fan_out)))
