"""Dropout: switching random parts of a value off, in training only."""

from __future__ import annotations

from minigrad import ops
from minigrad.graph import Node
from minigrad.nn.layer import Layer
from minigrad.ops.effects import random_mask
from minigrad.replaceable import replaceable


class Dropout(Layer):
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
