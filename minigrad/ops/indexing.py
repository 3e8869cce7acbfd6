"""Picking elements with NumPy's square brackets, and adding gradients back where they came from."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.graph import Array, Node, Op, as_array, operator
from minigrad.ops.arithmetic import Comparison
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, Size, broadcast

# A key is stored as a pattern. Arrays are inputs of the node, so the pattern only marks their
# places, and a slice is written (start, stop, step), which unlike a slice can be hashed.
Pattern = tuple[Any, ...]
INDICES, MASK = "indices", "mask"


@dataclass
class Index(Op, pure=True):
    """The elements `x[key]`."""

    symbol = "[]"
    keeps_integers = True
    discrete = range(1, sys.maxsize)
    pattern: Pattern

    def forward(self, x: Array, *indices: Array) -> Array:
        return x[fill_in(self.pattern, indices)]

    def backward(self, grad: Node, x: Node, *indices: Node) -> list[Node | None]:
        return [Scatter(self.pattern)(grad, x, *indices), *(None for _ in indices)]

    def shape(self, x: Shape, *indices: Shape) -> Shape | None:
        # How many elements a mask picks depends on its values.
        return None if MASK in self.pattern else indexed_shape(x, self.pattern, indices)

    def spell(self, *inputs: str) -> str:
        return inputs[0] + subscript(self.pattern, inputs[1:])


@replaceable
def scatter_add(values: Array, key: Any, shape: tuple[int, ...]) -> Array:
    """Return an array of zeros of `shape`, with `values` added at `[key]`.

    `key` is anything that NumPy takes in square brackets, and `values` has the shape of what it
    picks. An element that is picked several times gets the sum of its values.
    """
    total = np.zeros(shape, values.dtype)
    np.add.at(total, key, values)
    return total


@dataclass
class Scatter(Op, pure=True):
    """Zeros shaped like `like`, with `values` added at `[key]`."""

    shape_only = (1,)
    discrete = range(2, sys.maxsize)
    pattern: Pattern

    def forward(self, values: Array, like: Array, *indices: Array) -> Array:
        return scatter_add(values, fill_in(self.pattern, indices), like.shape)

    def backward(self, grad: Node, values: Node, like: Node, *indices: Node) -> list[Node | None]:
        return [Index(self.pattern)(grad, *indices), None, *(None for _ in indices)]

    def shape(self, values: Shape, like: Shape, *indices: Shape) -> Shape:
        return like


def subscript(pattern: Pattern, indices: Iterable[str]) -> str:
    """Write a pattern in square brackets, given the text of each of its arrays."""
    names = iter(indices)

    def spell(part: Any) -> str:
        if isinstance(part, tuple):
            return ":".join("" if n is None else str(n) for n in part).removesuffix(":")
        return next(names) if part in (INDICES, MASK) else "..." if part is ... else str(part)

    return f"[{', '.join(map(spell, pattern)) or '()'}]"


def fill_in(pattern: Pattern, indices: tuple[Array, ...]) -> tuple[Any, ...]:
    """Turn a pattern and its arrays back into a key that NumPy understands."""
    key: list[Any] = []
    arrays = iter(indices)
    for part in pattern:
        if part in (INDICES, MASK):
            key.append(next(arrays))
            if part == INDICES and key[-1].dtype.kind not in "iu":
                raise TypeError(
                    f"Indices must be integers, but these are {key[-1].dtype}. "
                    "To pick with a mask that is fed, write x[mask > 0]."
                )
        else:
            key.append(slice(*part) if isinstance(part, tuple) else part)
    return tuple(key)


def indexed_shape(x: Shape, pattern: Pattern, indices: tuple[Shape, ...]) -> Shape:
    """Follow NumPy's rules for the shape of `x[key]`."""
    spare = len(x) - sum(part is not None and part is not ... for part in pattern)
    if spare < 0 or pattern.count(...) > 1:
        raise ShapeError(f"There are too many indices for its {len(x)} axes.")
    shape: list[Size] = []
    sizes, picks = iter(x), []
    for position, part in enumerate(pattern):
        if part is None:
            shape.append(1)
        elif part is ...:
            shape += [next(sizes) for _ in range(spare)]
        elif isinstance(part, tuple):
            size = next(sizes)
            shape.append(None if size is None else len(range(size)[slice(*part)]))
        else:
            size = next(sizes)
            if part != INDICES and size is not None and not -size <= part < size:
                raise ShapeError(f"There is no index {part} along an axis of size {size}.")
            picks.append((position, len(shape)))
    # Index arrays broadcast together. Their axes stay in place, or lead if they stand apart.
    together = picks and picks[-1][0] - picks[0][0] == len(picks) - 1
    place = picks[0][1] if together else 0
    return (*shape[:place], *broadcast(*indices), *shape[place:], *sizes)


@operator("[]")
def index(x: Node, key: Any) -> Node:
    """Return `x[key]`, where the key may hold nodes as well as anything that NumPy takes."""
    pattern: list[Any] = []
    indices: list[Any] = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, slice):
            pattern.append((part.start, part.stop, part.step))
        elif part is None or part is ... or type(part) is int or isinstance(part, np.integer):
            pattern.append(int(part) if isinstance(part, np.integer) else part)
        elif isinstance(part, Node):
            pattern.append(MASK if isinstance(part.op, Comparison) else INDICES)
            indices.append(part)
        else:
            array = as_array(part)
            pattern.append(MASK if array.dtype == bool else INDICES)
            indices.append(array if array.size or array.dtype == bool else array.astype(int))
    return Index(tuple(pattern))(x, *indices)


def along_axis(x: Node, axis: int, key: Any) -> Node:
    """Return `x` indexed by `key` along one axis, and whole along the others."""
    whole = (slice(None),)
    return x[*whole * axis, key] if axis >= 0 else x[..., key, *whole * (-axis - 1)]
