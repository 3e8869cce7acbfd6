"""Layers that enlarge images: by a fixed rule, or with filters that are learned."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from minigrad import ops
from minigrad.graph import Node, Variable
from minigrad.nn import init
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Parameter
from minigrad.ops.windows import PairLike, pair


class Upsample(Layer):
    """`interpolate` as a layer."""

    def __init__(
        self,
        size: PairLike | None = None,
        scale_factor: float | Sequence[float] | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
    ) -> None:
        super().__init__()
        self.size, self.scale_factor = size, scale_factor
        self.mode, self.align_corners = mode, align_corners
        self.forward(Variable("images"))  # so that bad settings are refused now

    def forward(self, images: Node) -> Node:
        return ops.interpolate(images, self.size, self.scale_factor, self.mode, self.align_corners)


class ConvTranspose2d(Layer):
    """`conv_transpose2d` as a layer. With a kernel and a stride of 2, it doubles images' size."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: PairLike,
        stride: PairLike = 1,
        padding: PairLike = 0,
        output_padding: PairLike = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: PairLike = 1,
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__()
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(f"groups={groups} must divide both in_channels and out_channels.")
        self.in_channels, self.out_channels = in_channels, out_channels
        self.kernel_size, self.stride, self.padding = kernel_size, stride, padding
        self.output_padding, self.groups, self.dilation = output_padding, groups, dilation
        shape = (in_channels, out_channels // groups, *pair(kernel_size, "kernel_size"))
        fan_in = init.fan_in(shape)
        self.weight = Parameter(init.default_uniform(shape, fan_in), dtype)
        self.bias = (
            Parameter(init.default_uniform((out_channels,), fan_in), dtype) if bias else None
        )

    def forward(self, images: Node) -> Node:
        settings = self.stride, self.padding, self.output_padding, self.groups, self.dilation
        return ops.conv_transpose2d(images, self.weight, self.bias, *settings)

    def extra_repr(self) -> str:
        sizes = f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}"
        return f"{sizes}, stride={self.stride}, padding={self.padding}"
