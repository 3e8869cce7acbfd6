"""Layers with nothing to learn: activations, pooling, flattening and dropout."""

from __future__ import annotations

from minigrad import ops
from minigrad.graph import Node
from minigrad.nn.module import Module
from minigrad.ops.effects import random_mask
from minigrad.ops.pooling import read_window
from minigrad.ops.windows import PairLike
from minigrad.replaceable import replaceable


class Plain(Module):
    """A layer that is fully described by its settings."""

    def extra_repr(self) -> str:
        settings = {k: v for k, v in vars(self).items() if k[0] != "_" and k != "training"}
        return ", ".join(f"{name}={value}" for name, value in settings.items())


class Identity(Plain):
    """The input, unchanged. It stands where a layer has been taken out."""

    def forward(self, x: Node) -> Node:
        return x


class ReLU(Plain):
    """`relu` as a layer. Nodes never change, so PyTorch's `inplace` makes no difference."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()

    def forward(self, x: Node) -> Node:
        return ops.relu(x)


class LeakyReLU(Plain):
    """Like `ReLU`, but negative elements are scaled by `negative_slope` instead of becoming 0."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__()
        self.negative_slope = negative_slope

    def forward(self, x: Node) -> Node:
        return ops.where(x > 0, x, self.negative_slope * x)


class Tanh(Plain):
    """`tanh` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.tanh(x)


class Sigmoid(Plain):
    """`sigmoid` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.sigmoid(x)


class Softmax(Plain):
    """`softmax` along the axis `dim`, as a layer."""

    def __init__(self, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, x: Node) -> Node:
        return ops.softmax(x, self.dim)


class LogSoftmax(Softmax):
    """`log_softmax` along the axis `dim`, as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.log_softmax(x, self.dim)


class Flatten(Plain):
    """`flatten` as a layer: by default, each example becomes one row."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: Node) -> Node:
        return ops.flatten(x, self.start_dim, self.end_dim)


class Pool(Plain):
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
    ) -> None:
        super().__init__(kernel_size, stride, padding)
        self.dilation = dilation

    def forward(self, images: Node) -> Node:
        return ops.max_pool2d(images, self.kernel_size, self.stride, self.padding, self.dilation)


class AvgPool2d(Pool):
    """`avg_pool2d` as a layer."""

    def forward(self, images: Node) -> Node:
        return ops.avg_pool2d(images, self.kernel_size, self.stride, self.padding)


class AdaptiveAvgPool2d(Plain):
    """Averages images of any height and width down to `output_size`."""

    def __init__(self, output_size: PairLike) -> None:
        super().__init__()
        self.output_size = output_size

    def forward(self, images: Node) -> Node:
        return ops.adaptive_avg_pool2d(images, self.output_size)


class Dropout(Plain):
    """In training, zeroes each element with probability `p`, and scales up the rest to match."""

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        super().__init__()
        if not 0 <= p <= 1:
            raise ValueError(f"Dropout's p is a probability, from 0 to 1, not {p}.")
        self.p = p

    def forward(self, x: Node) -> Node:
        if not self.training or self.p == 0:
            return x
        return x * 0 if self.p == 1 else dropout(x, self.p)


class Dropout2d(Dropout):
    """Dropout of whole channels of (N, C, H, W) images."""

    def forward(self, x: Node) -> Node:
        return x * super().forward(ops.ones_like(x[:, :, :1, :1])) if self.training else x


@replaceable
def dropout(x: Node, p: float) -> Node:
    """Return a node for `x` with each element zeroed with probability `p`, which is below 1.

    Scale the others up, so that on average each element keeps its value. `random_mask(x, keep)`
    is a node shaped like `x`, whose elements are each True with probability `keep`, drawn afresh
    in every run.
    """
    return x * random_mask(x, 1 - p) / (1 - p)
