"""Limits on the size of gradients, so that one bad batch can't throw the weights far."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from minigrad.graph import Array
from minigrad.nn import Parameter
from minigrad.optim.optimizer import distinct_parameters


def grads_of(params: Iterable[Parameter]) -> list[Array]:
    """Return the gradients that there are, to be changed in place."""
    return [p.grad for p in distinct_parameters(params) if p.grad is not None]


def clip_grad_norm_(params: Iterable[Parameter], max_norm: float) -> float:
    """Scale the gradients so that, as one vector, they are at most `max_norm` long.

    Returns the length that they had.
    """
    grads = grads_of(params)
    # Summed in float64, where the squares of huge gradients don't overflow.
    norm = math.sqrt(sum(np.einsum("i,i", g.ravel(), g.ravel(), dtype=np.float64) for g in grads))
    scale = max_norm / (norm + 1e-6)
    if scale < 1:
        for grad in grads:
            grad *= scale
    return norm


def clip_grad_value_(params: Iterable[Parameter], clip_value: float) -> None:
    """Limit each element of each gradient to within `clip_value` of 0."""
    for grad in grads_of(params):
        np.clip(grad, -clip_value, clip_value, out=grad)
