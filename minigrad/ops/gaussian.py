"""GELU, the activation of most transformers, and the normal distribution that it is made from."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, DType, Node, Operand
from minigrad.ops.arithmetic import Elementwise, exp
from minigrad.ops.elementary import tanh

# The tanh form of GELU takes the normal distribution function to be (1 + tanh(Ax + Bx³)) / 2.
A = math.sqrt(2 / math.pi)
B = 0.044715 * A


@dataclass
class Gelu(Elementwise, pure=True):
    """Each x times the chance that a standard normal number is below x."""

    pytorch = "F.gelu"
    approximate: str = "none"

    def forward(self, x: Array) -> Array:
        if self.approximate == "tanh":
            return x * (0.5 + 0.5 * np.tanh(x * (A + B * (x * x))))
        return x * NormalCdf().forward(x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        if self.approximate == "tanh":
            t = tanh(x * (A + B * (x * x)))
            return (grad * (0.5 + 0.5 * t) * (1 + (1 - t) * x * (A + 3 * B * (x * x))),)
        return (grad * (NormalCdf()(x) + x * normal_density(x)),)


class NormalCdf(Elementwise, pure=True):
    """The chance that a standard normal number is below x."""

    pytorch = "torch.special.ndtr"

    def forward(self, x: Array) -> Array:
        t = 1 - 6 / (np.abs(x) + 3)
        ratio: Operand = functools.reduce(lambda total, c: total * t + c, tail_polynomial(x.dtype))
        return 0.5 + np.copysign(0.5 - ratio * np.exp(-0.5 * (x * x)), x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad * normal_density(x),)


@functools.cache
def tail_polynomial(dtype: DType) -> list[float]:
    """Return the coefficients, highest first, that give the chance above x over exp(-x² / 2).

    NumPy has no `erf`. But that ratio is a very smooth function of t = (x - 3) / (x + 3), so a
    polynomial through a few values of `math.erfc` matches it to the last digit or so.
    """

    def ratio(t: float) -> float:
        x = 3 * (1 + t) / (1 - t)
        return math.erfc(x / math.sqrt(2)) / 2 * math.exp(x * x / 2)

    degree, last_t = (7, 0.25) if dtype.itemsize <= 4 else (17, 0.5)
    fitted = np.polynomial.Chebyshev.interpolate(np.vectorize(ratio), degree, [-1, last_t])
    return fitted.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist()


def normal_density(x: Node) -> Node:
    """Return the height of the standard bell curve at each element."""
    return exp(-0.5 * (x * x)) / math.sqrt(2 * math.pi)


def gelu(x: Operand, approximate: str = "none") -> Node:
    """Return the Gaussian error linear unit: exactly, or in GPT-2's form with "tanh"."""
    if approximate not in ("none", "tanh"):
        raise ValueError(f'approximate must be "none" or "tanh", not {approximate!r}.')
    return Gelu(approximate)(x)
