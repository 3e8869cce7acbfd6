"""Group norm, which takes the place of batch norm where batches are small."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Node, current_scope
from minigrad.nn.layer import Layer
from minigrad.nn.normalization import normalize
from minigrad.nn.parameter import Parameter
from minigrad.ops import broadcast_like, mean, reshape, reshape_like
from minigrad.shapes import ShapeError, clash


def normalize_groups(x: Node, groups: int, channels: int, rank: int, eps: float) -> Node:
    """Normalise each group of neighbouring channels, in each example of (N, C, ...) by itself."""

    def group_mean(values: Node) -> Node:
        by_channel = mean(values, tuple(range(2, rank)), keepdims=True)
        grouped = reshape(by_channel, (-1, groups, channels // groups))
        return reshape_like(broadcast_like(mean(grouped, 2, keepdims=True), grouped), by_channel)

    centre = group_mean(x)
    return normalize(x, centre, group_mean((x - centre) ** 2), eps)


class GroupNorm(Layer):
    """Normalises groups of channels, then rescales each channel. It is the same in both modes."""

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        if num_groups < 1 or num_channels % num_groups:
            raise ValueError(f"{num_channels} channels don't divide into {num_groups} groups.")
        self.num_groups, self.num_channels = num_groups, num_channels
        self.eps, self.affine = eps, affine
        if affine:
            self.weight = Parameter(np.ones(num_channels), dtype)
            self.bias = Parameter(np.zeros(num_channels), dtype)

    def forward(self, x: Node) -> Node:
        shape = (None,) * 4 if x.shape is None else x.shape
        if len(shape) < 2 or clash(shape[1], self.num_channels):
            raise ShapeError(
                f"{current_scope.get()} expects {self.num_channels} channels on axis 1, "
                f"but its input has shape {shape}."
            )
        y = normalize_groups(x, self.num_groups, self.num_channels, len(shape), self.eps)
        if self.affine:
            per_channel = (1, -1) + (1,) * (len(shape) - 2)
            y = y * reshape(self.weight, per_channel) + reshape(self.bias, per_channel)
        return y

    def extra_repr(self) -> str:
        return f"{self.num_groups}, {self.num_channels}, eps={self.eps}, affine={self.affine}"
