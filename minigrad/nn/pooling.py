"""The pooling layers."""

from __future__ import annotations

from collections.abc import Sequence

from minigrad import ops
from minigrad.graph import Node
from minigrad.nn.layer import Layer
from minigrad.ops.pooling import read_window
from minigrad.ops.windows import PairLike


class Pool(Layer):
    """What the pooling layers share. By default the stride is the size of the window."""

    def __init__(
        self, kernel_size: PairLike, stride: PairLike | None = None, padding: PairLike = 0
    ) -> None:
        super().__init__()
        read_window(kernel_size, stride, padding)
        self.kernel_size = kernel_size
        self.stride = kernel_size if stride is None else stride
        self.padding = padding


class MaxPool2d(Pool):
    """`max_pool2d` as a layer."""

    def __init__(
        self,
        kernel_size: PairLike,
        stride: PairLike | None = None,
        padding: PairLike = 0,
        dilation: PairLike = 1,
        *,
        ceil_mode: bool = False,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.dilation, self.ceil_mode = dilation, ceil_mode

    def forward(self, images: Node) -> Node:
        window = self.kernel_size, self.stride, self.padding, self.dilation
        return ops.max_pool2d(images, *window, self.ceil_mode)


class AvgPool2d(Pool):
    """`avg_pool2d` as a layer."""

    def __init__(
        self,
        kernel_size: PairLike,
        stride: PairLike | None = None,
        padding: PairLike = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.ceil_mode, self.count_include_pad = ceil_mode, count_include_pad

    def forward(self, images: Node) -> Node:
        window = self.kernel_size, self.stride, self.padding
        return ops.avg_pool2d(images, *window, self.ceil_mode, self.count_include_pad)


class AdaptiveAvgPool2d(Layer):
    """Averages images of any height and width down to `output_size`."""

    def __init__(self, output_size: int | Sequence[int | None]) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, images: Node) -> Node:
        return ops.adaptive_avg_pool2d(images, self.output_size)
