"""Layers that change no value."""

from __future__ import annotations

from minigrad import ops
from minigrad.graph import Node
from minigrad.nn.layer import Layer


class Identity(Layer):
    """The input, unchanged. It stands where a layer has been taken out."""

    def forward(self, x: Node) -> Node:
        return x


class Flatten(Layer):
    """`flatten` as a layer: by default, each example becomes one row."""

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        super().__init__()
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, x: Node) -> Node:
        return ops.flatten(x, self.start_dim, self.end_dim)
