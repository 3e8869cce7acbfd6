"""Arithmetic on shapes in which some sizes are not known yet."""

from __future__ import annotations

import functools
import math
from itertools import zip_longest
from typing import TypeGuard

Size = int | None  # None: any size
Shape = tuple[Size, ...]
Axis = int | tuple[int, ...] | None  # None: every axis


class ShapeError(ValueError):
    """The shapes of some values don't fit the operation that was asked of them."""


def is_known(shape: Shape | None) -> TypeGuard[tuple[int, ...]]:
    """Tell whether every size in `shape` is known."""
    return shape is not None and None not in shape


def clash(a: Size, b: Size) -> bool:
    """Tell whether two sizes are known to differ."""
    return a is not None and b is not None and a != b


def fits(a: Shape, b: Shape) -> bool:
    """Tell whether two shapes may turn out to be the same."""
    return a == b or (len(a) == len(b) and not any(map(clash, a, b)))


def product(sizes: Shape) -> Size:
    """Multiply sizes together; one unknown size makes the product unknown."""
    return math.prod(sizes) if is_known(sizes) else None


@functools.lru_cache(maxsize=1024)
def broadcast(*shapes: Shape) -> Shape:
    """Return the shape that NumPy's broadcasting gives to arrays of these shapes."""
    result: list[Size] = []
    for sizes in zip_longest(*map(reversed, shapes), fillvalue=1):
        stretched = set(sizes) - {1, None}
        if len(stretched) > 1:
            raise ShapeError("Lined up from the right, sizes must be equal or 1.")
        result.append(stretched.pop() if stretched else None if None in sizes else 1)
    return tuple(reversed(result))


def axes_of(axis: Axis, rank: int) -> tuple[int, ...]:
    """Spell out an `axis` argument as a tuple of non-negative axes."""
    if axis is None:
        return tuple(range(rank))
    given = axis if isinstance(axis, tuple) else (axis,)
    if not all(-rank <= each < rank for each in given):
        raise ShapeError(f"There is no axis {axis} in an array with {rank} axes.")
    axes = tuple(each % rank for each in given)
    if len(set(axes)) < len(axes):
        raise ShapeError(f"The axes {axis} name one axis twice.")
    return axes
