"""The activation functions, as layers."""

from __future__ import annotations

from minigrad import ops
from minigrad.graph import Node, current_scope
from minigrad.nn.layer import Layer
from minigrad.shapes import ShapeError


class Activation(Layer):
    """A layer without settings. Nodes never change, so PyTorch's `inplace` makes no difference."""

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()


class ReLU(Activation):
    """`relu` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.relu(x)


class ReLU6(Activation):
    """`relu6` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.relu6(x)


class LeakyReLU(Layer):
    """Like `ReLU`, but negative elements are scaled by `negative_slope` instead of becoming 0."""

    def __init__(self, negative_slope: float = 0.01, inplace: bool = False) -> None:
        super().__init__()
        self.negative_slope = negative_slope

    def forward(self, x: Node) -> Node:
        return ops.where(x > 0, x, self.negative_slope * x)


class GELU(Layer):
    """`gelu` as a layer."""

    def __init__(self, approximate: str = "none") -> None:
        super().__init__()
        self.approximate = approximate

    def forward(self, x: Node) -> Node:
        return ops.gelu(x, self.approximate)


class SiLU(Activation):
    """`silu` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.silu(x)


class Hardsigmoid(Activation):
    """`hardsigmoid` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.hardsigmoid(x)


class Hardswish(Activation):
    """`hardswish` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.hardswish(x)


class Tanh(Layer):
    """`tanh` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.tanh(x)


class Sigmoid(Layer):
    """`sigmoid` as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.sigmoid(x)


class Softmax(Layer):
    """`softmax` along the axis `dim`, as a layer. Without `dim`, it takes the last axis."""

    def __init__(self, dim: int | None = None) -> None:
        super().__init__()
        self.dim = dim

    def axis_of(self, x: Node) -> int:
        """Return the axis to normalise along. For images it must have been given."""
        if self.dim is None and len(x.shape or ()) > 3:
            raise ShapeError(
                f"{current_scope.get()} can't tell which axis of {x.shape} should sum to 1. "
                "Give it dim=1 for the channels, or dim=-1 for the last axis."
            )
        return -1 if self.dim is None else self.dim

    def forward(self, x: Node) -> Node:
        return ops.softmax(x, self.axis_of(x))


class LogSoftmax(Softmax):
    """`log_softmax` along the axis `dim`, as a layer."""

    def forward(self, x: Node) -> Node:
        return ops.log_softmax(x, self.axis_of(x))
