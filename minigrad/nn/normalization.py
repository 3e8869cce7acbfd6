"""Layers that bring values to a mean of 0 and a variance of 1, then rescale them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Array, Node, current_scope
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Buffer, Parameter
from minigrad.ops import count, mean, reshape
from minigrad.ops.effects import Commit
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, clash, fits, product


@replaceable
def moments(x: Node, axes: tuple[int, ...]) -> tuple[Node, Node]:
    """Return two nodes: the mean of the node `x` over the tuple `axes`, and its variance.

    The variance is the mean of the squared distances from the mean. Both results keep `axes`,
    with size 1, so that they broadcast against `x`. An axis may be negative.
    """
    centre = mean(x, axes, keepdims=True)
    return centre, mean((x - centre) ** 2, axes, keepdims=True)


@replaceable
def normalize(x: Node, centre: Node, variance: Node, eps: float) -> Node:
    """Return a node for `x` less its mean `centre`, divided by its deviation.

    `centre` and `variance` are nodes that broadcast against `x`. The small number `eps` is added
    to the variance before its root is taken, so that the divisor is never 0.
    """
    return (x - centre) * (variance + eps) ** -0.5


@replaceable
def running_average(average: Array, latest: Array, momentum: float) -> Array:
    """Return `average` moved the fraction `momentum` of the way towards `latest`.

    Both are arrays of the same shape. Leave them as they are, and return a new one.
    """
    return average + momentum * (latest - average)


class BatchNorm(Layer):
    """Normalises each channel: in training by the batch's statistics, later by their averages.

    With `momentum=None` the averages weigh every batch equally.
    """

    ranks: ClassVar[tuple[int, ...]]

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        if affine:
            self.weight = Parameter(np.ones(num_features), dtype)
            self.bias = Parameter(np.zeros(num_features), dtype)
        if track_running_stats:
            self.running_mean = Buffer(np.zeros(num_features), dtype)
            self.running_var = Buffer(np.ones(num_features), dtype)
            self.num_batches_tracked = Buffer(0, np.int64)

    def forward(self, x: Node) -> Node:
        uses_batch = self.training or not self.track_running_stats
        rank = self.ranks[0] if x.shape is None else self.check(x.shape, uses_batch)
        axes, per_channel = (0, *range(2, rank)), (1, -1) + (1,) * (rank - 2)
        if uses_batch:
            centre, variance = moments(x, axes)
        else:
            centre = reshape(self.running_mean, per_channel)
            variance = reshape(self.running_var, per_channel)
        y = normalize(x, centre, variance, self.eps)
        if self.affine:
            y = y * reshape(self.weight, per_channel) + reshape(self.bias, per_channel)
        if self.training and self.track_running_stats:
            y = Commit(self.update_statistics)(y, centre, variance, count(x, axes))
        return y

    def check(self, shape: Shape, uses_batch: bool) -> int:
        """Refuse an input that can't be normalised, and return its number of axes."""
        if len(shape) not in self.ranks or clash(shape[1], self.num_features):
            raise ShapeError(
                f"{current_scope.get()} expects {' or '.join(map(str, self.ranks))} axes, with "
                f"{self.num_features} channels on axis 1, but its input has shape {shape}."
            )
        if uses_batch and product((shape[0], *shape[2:])) == 1:
            raise ShapeError(f"{current_scope.get()} got an input of shape {shape}. {ONE_ROW}")
        return len(shape)

    def update_statistics(self, centre: Array, variance: Array, size: Array) -> None:
        """Fold one batch, with `size` values in each channel, into the running averages."""
        if size < 2:
            raise ShapeError(ONE_ROW)
        self.num_batches_tracked.data += 1
        share = 1 / int(self.num_batches_tracked.data) if self.momentum is None else self.momentum
        unbiased = variance * (size / (size - 1))
        for buffer, latest in [(self.running_mean, centre), (self.running_var, unbiased)]:
            buffer.data[...] = running_average(buffer.data, latest.ravel(), share)

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, eps={self.eps}, momentum={self.momentum}, "
            f"affine={self.affine}, track_running_stats={self.track_running_stats}"
        )


ONE_ROW = (
    "In training, batch norm needs more than one value in each channel to measure a variance. "
    "Use a larger batch, or call model.eval() to predict."
)


class BatchNorm1d(BatchNorm):
    """Batch norm for (N, C) or (N, C, length)."""

    ranks = (2, 3)


class BatchNorm2d(BatchNorm):
    """Batch norm for (N, C, H, W)."""

    ranks = (4,)


def require_last_axes(x: Node, shape: tuple[int, ...]) -> None:
    """Refuse a layer's input unless its shape ends in `shape`, or is not known yet."""
    if x.shape is not None and not fits(x.shape[-len(shape) :], shape):
        raise ShapeError(
            f"{current_scope.get()} expects a shape that ends in {shape}, "
            f"but its input has shape {x.shape}."
        )


class LayerNorm(Layer):
    """Normalises each example by itself, over its last axes."""

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        shape = normalized_shape if isinstance(normalized_shape, Sequence) else (normalized_shape,)
        self.normalized_shape, self.eps = tuple(shape), eps
        self.elementwise_affine = elementwise_affine
        self.weight = Parameter(np.ones(shape), dtype) if elementwise_affine else None
        self.bias = Parameter(np.zeros(shape), dtype) if elementwise_affine and bias else None

    def forward(self, x: Node) -> Node:
        rank = len(self.normalized_shape)
        require_last_axes(x, self.normalized_shape)
        y = normalize(x, *moments(x, tuple(range(-rank, 0))), self.eps)
        y = y if self.weight is None else y * self.weight
        return y if self.bias is None else y + self.bias

    def extra_repr(self) -> str:
        return (
            f"{self.normalized_shape}, eps={self.eps}, elementwise_affine={self.elementwise_affine}"
        )
