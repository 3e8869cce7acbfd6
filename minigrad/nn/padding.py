"""Layers that add a border to images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from minigrad import ops
from minigrad.graph import Node
from minigrad.nn.layer import Layer


class Padding(Layer):
    """`pad` as a layer. `padding` is one width for every side, or (left, right, top, bottom)."""

    mode: ClassVar[str]

    def __init__(self, padding: int | Sequence[int]) -> None:
        super().__init__()
        self.padding = tuple(padding) if isinstance(padding, Sequence) else (padding,) * 4
        if len(self.padding) != 4:
            raise ValueError(f"padding must be one width, or four, not {padding}.")

    def forward(self, images: Node) -> Node:
        return ops.pad(images, self.padding, self.mode)


class ZeroPad2d(Padding):
    """A border of zeros."""

    mode = "constant"


class ReflectionPad2d(Padding):
    """A border that mirrors the image about its outermost pixels."""

    mode = "reflect"


class ReplicationPad2d(Padding):
    """A border that repeats the outermost pixels."""

    mode = "replicate"
