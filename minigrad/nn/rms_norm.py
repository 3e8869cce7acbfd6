"""`RMSNorm`: layer normalisation without the mean and the shift."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Node, constant
from minigrad.nn.layer import Layer
from minigrad.nn.normalization import require_last_axes
from minigrad.nn.parameter import Parameter
from minigrad.ops import mean, reshape, sqrt
from minigrad.ops.reshaping import reshape_like
from minigrad.replaceable import replaceable


@replaceable
def rms_norm(x: Node, scale: Node, eps: float) -> Node:
    """Return the node `x` with each vector along its last axis divided by its size, and scaled.

    A vector's size is the square root of: the mean of its squared elements, plus `eps`. After
    dividing, multiply by `scale`, a node with one element for each feature.
    """
    mean_square = mean(x * x, -1, keepdims=True)
    return x / sqrt(mean_square + eps) * scale


class RMSNorm(Layer):
    """Divides each example by its root mean square, over its last axes.

    If `eps` is None, it is the relative precision of the weights, or else of float32.

    >>> RMSNorm(2)(np.array([[1.0, 7.0]])).round(3)
    array([[0.2, 1.4]], dtype=float32)
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        shape = normalized_shape if isinstance(normalized_shape, Sequence) else (normalized_shape,)
        self.normalized_shape, self.eps = tuple(shape), eps
        self.elementwise_affine = elementwise_affine
        self.weight = Parameter(np.ones(shape), dtype) if elementwise_affine else None

    def forward(self, x: Node) -> Node:
        shape = self.normalized_shape
        require_last_axes(x, shape)
        eps = float(np.finfo(self.float_type() or np.float32).eps) if self.eps is None else self.eps
        scale = constant(1.0) if self.weight is None else self.weight
        if len(shape) == 1:
            return rms_norm(x, scale, eps)
        rows = reshape(x, (-1, math.prod(shape)))
        return reshape_like(rms_norm(rows, reshape(scale, (-1,)), eps), x)

    def extra_repr(self) -> str:
        return (
            f"{self.normalized_shape}, eps={self.eps}, elementwise_affine={self.elementwise_affine}"
        )
