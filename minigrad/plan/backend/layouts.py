"""Which values should lie in memory with the batch axis innermost, for the steps that follow."""

from __future__ import annotations

from minigrad.graph import Node
from minigrad.ops.arithmetic import Elementwise
from minigrad.ops.convolution import ConvImageGradient
from minigrad.ops.reshaping import Reshape
from minigrad.plan.backend.winograd import ToPoints
from minigrad.plan.primitives import FilterGradient, Unpool, size


def feeding_windows(order: list[Node]) -> set[Node]:
    """Return the gradients on their way to a convolution or a pool, which want the batch last."""
    found = set()
    for node in reversed(order):
        if isinstance(node.op, ConvImageGradient | Unpool | FilterGradient | ToPoints):
            found.add(node.inputs[isinstance(node.op, FilterGradient)])
        elif node in found and isinstance(node.op, Elementwise | Reshape):
            found.update(source for source in node.inputs if size(source) == size(node))
    return found
