"""Writing down NumPy calls instead of making them.

Lowering works with real arrays, so that it can slice and transpose as any NumPy code would. But
they are placeholders with no memory of their own: `buffers.py` moves each to its real place.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.graph import Array, DType

SHORT_RUN = 128  # elements


class Call(NamedTuple):
    """A function and its arguments, to be called at every run."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Recorder:
    """Hands out placeholder arrays, and collects the calls of the node that is being lowered."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.dtype: DType = np.dtype(np.float64)  # of that node
        self.spare: list[Array] = []  # inputs that it may overwrite
        self.wants_batch_last = False
        self.is_in_lane = False  # where BLAS has one thread
        self.blocks: dict[int, Array] = {}  # every placeholder's own bytes, by their id
        self._nowhere = np.empty(0, np.uint8)

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        """Note a call."""
        self.calls.append(Call(function, args, kwargs))

    def new(
        self, shape: Sequence[int], dtype: Any = None, order: Sequence[int] | None = None
    ) -> Array:
        """Return a placeholder. `order` lists its axes as they lie in memory, outermost first."""
        dtype = self.dtype if dtype is None else np.dtype(dtype)
        nbytes = math.prod(shape) * dtype.itemsize
        if nbytes > len(self._nowhere):
            self._nowhere = np.empty(nbytes + nbytes // 8, np.uint8)  # never touched
        block = np.frombuffer(self._nowhere.data[:nbytes], np.uint8)
        self.blocks[id(block)] = block
        if order is None:
            return np.ndarray(shape, dtype, block)
        array: Array = np.ndarray([shape[axis] for axis in order], dtype, block)
        return array.transpose([list(order).index(axis) for axis in range(len(shape))])

    def copy(self, x: Array, order: Sequence[int] | None = None) -> Array:
        """Return a copy of `x` with its axes in the given order in memory."""
        result = self.new(x.shape, x.dtype, order)
        self.move(x, result)
        return result

    def move(self, source: Array, target: Array) -> None:
        """Note a copy between arrays of one shape and type.

        NumPy is slow to start on each run of neighbouring elements. So a short run is copied as
        one wide element.
        """
        order = memory_order(target)
        source, target = source.transpose(order), target.transpose(order)
        axes = min(packed_axes(source), packed_axes(target))
        outer, run = target.shape[:-axes], math.prod(target.shape[-axes:])
        if 0 < axes < target.ndim and 1 < run <= SHORT_RUN:
            wide = np.dtype((np.void, run * target.itemsize))
            source, target = (
                x.reshape(*outer, run, copy=False).view(wide) for x in (source, target)
            )
        self.call(np.copyto, target, source)

    def laid_out(self, x: Array, order: Sequence[int]) -> Array:
        """Return `x` packed in the given order, with a copy only if it needs one."""
        return x if x.transpose(order).flags.c_contiguous else self.copy(x, order)


def block_of(array: Array) -> Array:
    """Return the array that owns the memory of a view."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def offset_of(array: Array) -> int:
    """Return how many bytes into its block a view begins."""
    block = block_of(array)
    return (
        array.__array_interface__["data"][0] - block.__array_interface__["data"][0]
        if array.size
        else 0
    )


def restrided(x: Array, shape: Sequence[int], strides: Sequence[int]) -> Array:
    """Return a view that begins where `x` does. Its elements may overlap."""
    return np.ndarray(shape, x.dtype, block_of(x), offset_of(x), strides)


def memory_order(x: Array) -> list[int]:
    """List an array's axes as they lie in memory, outermost first."""
    return sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]))


def is_packed(x: Array) -> bool:
    """Tell whether an array's elements fill a stretch of memory, in some order of its axes."""
    return x.flags.c_contiguous or x.transpose(memory_order(x)).flags.c_contiguous


def packed_axes(x: Array) -> int:
    """Count how many of an array's last axes form one run of neighbouring elements."""
    run = x.itemsize
    for count, (length, stride) in enumerate(zip(x.shape[::-1], x.strides[::-1], strict=True)):
        if length > 1 and stride != run:
            return count
        run *= length
    return x.ndim


def has_short_runs(x: Array) -> bool:
    """Tell whether packing a large view would pay: arithmetic on it is slow, and `move` is not."""
    x = x.transpose(memory_order(x))
    run = math.prod(x.shape[x.ndim - packed_axes(x) :])
    return 4 <= run <= SHORT_RUN and x.size > 64 * SHORT_RUN


def reshaped(x: Array, shape: Sequence[int]) -> Array | None:
    """Return a view of `x` in another shape, or None if that would take a copy."""
    try:
        return x.reshape(shape, copy=False)
    except ValueError:
        return None
