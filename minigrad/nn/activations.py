"""The activation functions, as layers."""

from __future__ import annotations

from minigrad import ops
from minigrad.graph import Node
from minigrad.nn.layer import Layer


class ReLU(Layer):
    """`relu` as a layer. Nodes never change, so PyTorch's `inplace` makes no difference."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()

    def forward(self, x: Node) -> Node:
        return ops.relu(x)


class LeakyReLU(Layer):
    """Like `ReLU`, but negative elements are scaled by `negative_slope` instead of becoming 0."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__()
        self.negative_slope = negative_slope

    def forward(self, x: Node) -> Node:
        return ops.where(x > 0, x, self.negative_slope * x)


class Tanh(Layer):
    """`tanh` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.tanh(x)


class Sigmoid(Layer):
    """`sigmoid` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.sigmoid(x)


class Softmax(Layer):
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
