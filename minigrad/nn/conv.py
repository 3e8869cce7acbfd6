"""The convolutional layer."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Node
from minigrad.nn.linear import Affine
from minigrad.ops.convolution import conv2d, read_sliding
from minigrad.ops.windows import PairLike, Sliding, pair
from minigrad.shapes import Size, product


class Conv2d(Affine):
    """Filters slid over (N, C, H, W) images. `in_channels` may be None: see the first input.

    `padding` is a number of pixels, "valid" for none, or "same" to keep the images' size.
    """

    def __init__(
        self,
        in_channels: Size,
        out_channels: int,
        kernel_size: PairLike,
        stride: PairLike = 1,
        padding: PairLike | str = 0,
        dilation: PairLike = 1,
        groups: int = 1,
        bias: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        kernel = pair(kernel_size, "kernel_size")
        if groups < 1 or (in_channels or 0) % groups or out_channels % groups:
            raise ValueError(f"groups={groups} must divide both in_channels and out_channels.")
        super().__init__(
            (out_channels, in_channels and in_channels // groups, *kernel), bias, dtype
        )
        sliding, _ = read_sliding(kernel, stride, padding, dilation)
        self.kernel_size, self.groups = kernel, groups
        self.stride, self.dilation = sliding.stride, sliding.dilation
        self.padding = padding if isinstance(padding, str) else sliding.padding

    @property
    def in_channels(self) -> Size:
        """The number of channels that the images must have."""
        return product((self.weight_shape[1], self.groups))

    @property
    def out_channels(self) -> Size:
        """The number of filters."""
        return self.weight_shape[0]

    def forward(self, images: Node) -> Node:
        settings = self.stride, self.padding, self.dilation
        if images.shape is not None and not self.weight.is_filled:
            sliding, _ = read_sliding(self.kernel_size, *settings)
            sliding.grid(images.shape, self.kernel_size)  # a bad input must not fix the size
        channels = images.shape[1] if images.shape and len(images.shape) > 1 else None
        self.fill(channels and channels // self.groups)
        return conv2d(images, self.weight, self.bias, *settings, self.groups)

    def extra_repr(self) -> str:
        settings = [f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}"]
        settings += Sliding(self.stride, self.padding, self.dilation).settings()  # type: ignore[arg-type]
        settings += [f"groups={self.groups}"] if self.groups > 1 else []
        return ", ".join(settings + (["bias=False"] if self.bias is None else []))
