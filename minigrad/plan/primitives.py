"""The nodes and ops that exist only inside plans. `lower.py` gives each op its meaning."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.graph import Constant, DType, Node, Op, Stored, Variable
from minigrad.ops.arithmetic import Comparison, Elementwise
from minigrad.ops.effects import RandomMask
from minigrad.ops.reductions import Reduction
from minigrad.ops.windows import Pair, Sliding
from minigrad.precision import FLOAT64
from minigrad.shapes import Shape

Sizes = tuple[int, ...]


class Input(Variable):
    """A leaf whose array is handed over at each run: data, a weight or a traced constant."""

    __slots__ = ("dtype", "is_data")

    def __init__(self, name: str, shape: Sizes, dtype: DType, is_data: bool) -> None:
        super().__init__(name, shape)
        self.dtype, self.is_data = dtype, is_data


def blank(shape: Sizes, dtype: DType) -> Node:
    """Return a stand-in, which takes no memory, for an input of which only the shape is read."""
    return Stored(np.ndarray(shape, dtype, bytes(dtype.itemsize), strides=[0] * len(shape)), "_")


@functools.lru_cache(maxsize=256, typed=True)
def number(value: Any, dtype: DType = FLOAT64) -> Node:
    """Return the one constant for this number, so that nodes which use it can be merged."""
    return Constant(np.array(value, dtype))


def sizes(node: Node) -> Sizes:
    """Return the shape of a node in a plan, where every size is known."""
    return node.shape  # type: ignore[return-value]


def size(node: Node) -> int:
    """Return the number of elements of a node in a plan."""
    return math.prod(sizes(node))


def is_a(node: Node, *kinds: type) -> bool:
    """Tell whether a node's op is exactly one of these kinds, and not a user's subclass."""
    return type(node.op) in kinds


def is_mask(node: Node) -> bool:
    """Tell whether a node is computed as True and False."""
    return isinstance(node.op, Comparison | RandomMask)


def type_of(node: Node, inputs: list[DType]) -> DType:
    """Return a computed node's type from its inputs' types, once all conversions are `Cast`s."""
    # The numbers that passes bring in are float64, and take the type of whatever they meet.
    types = [
        1.0 if is_plain_number(source) else dtype
        for source, dtype in zip(node.inputs, inputs, strict=True)
    ]
    return node.op.result_type(*types)


def is_plain_number(node: Node) -> bool:
    """Tell whether a node is a constant that is weakly typed."""
    return isinstance(node, Constant) and not node.shape and node.data.dtype == FLOAT64


@dataclass(eq=False, repr=False)
class Cast(Elementwise, pure=True):
    """A conversion to another type."""

    dtype: DType

    def forward(self, x: Any) -> Any:
        return x.astype(self.dtype)

    def result_type(self, *types: DType) -> DType:
        return self.dtype

    def settings(self) -> list[str]:
        return [self.dtype.name]


@dataclass(eq=False, repr=False)
class Opaque(Op):
    """An op that the plan calls as it is: a user's own, or one whose kernel has been replaced.

    `twin_key` is the op's key if it is known to be a pure function, and otherwise None.
    """

    op: Op
    result: Sizes
    dtype: DType
    twin_key: Any

    def shape(self, *inputs: Shape) -> Shape:
        return self.result

    def result_type(self, *types: DType) -> DType:
        return self.dtype

    def spell(self, *inputs: str) -> str:
        return f"{self.op.spell(*inputs)}, called as it is"


class Total(Elementwise, pure=True):
    """The sum of any number of values of one shape."""


class Dot(Reduction, pure=True):
    """The sum of the products of two values of one shape, without keeping the products."""

    def shape(self, x: Shape, *other: Shape) -> Shape:
        return super().shape(x)


@dataclass(eq=False, repr=False)
class Pad(Op, pure=True):
    """Images with a border of `fill`."""

    padding: Pair
    fill: float

    def shape(self, x: Sizes) -> Shape:
        return *x[:2], x[2] + 2 * self.padding[0], x[3] + 2 * self.padding[1]


@dataclass(eq=False, repr=False)
class Unfold(Op, pure=True):
    """The windows of images, shaped as `im2col` gives them. A layer's gradient reuses them."""

    kernel: Pair
    sliding: Sliding

    def shape(self, x: Shape) -> Shape:
        return *x[:2], *self.kernel, *self.sliding.grid(x, self.kernel)

    def settings(self) -> list[str]:
        return [f"kernel={self.kernel}", *self.sliding.settings()]


@dataclass(eq=False, repr=False)
class WindowProduct(Op):
    """What the two products with unfolded windows share."""

    sliding: Sliding

    def settings(self) -> list[str]:
        return []


class ApplyFilters(WindowProduct, pure=True):
    """A convolution, from its windows and its weights."""

    def shape(self, windows: Shape, weight: Shape) -> Shape:
        return windows[0], weight[0], *windows[4:]


class FilterGradient(WindowProduct, pure=True):
    """The gradient of a convolution's weights, from its windows and its output's gradient."""

    def shape(self, windows: Shape, grad: Shape) -> Shape:
        return grad[1], *windows[1:4]


@dataclass(eq=False, repr=False)
class Unpool(Op, pure=True):
    """The gradient of pooling along one axis, which had `length` pixels.

    `offsets` holds, for each pixel of a window, the slice that picks it from every window. For
    max pooling, a mask for each pixel but the first says where it beat all those before it.
    With no masks, every pixel gets the whole gradient.
    """

    axis: int
    length: int
    offsets: tuple[tuple[int, int, int], ...]

    def shape(self, grad: Shape, *masks: Shape) -> Shape:
        return *grad[: self.axis], self.length, *grad[self.axis + 1 :]

    def settings(self) -> list[str]:
        return [f"axis={self.axis}"]
