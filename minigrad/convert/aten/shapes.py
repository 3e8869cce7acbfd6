"""Rules for ops that move elements about."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.graph import Constant, Node, current_scope
from minigrad.ops.indexing import along_axis
from minigrad.shapes import Axis, ShapeError, axes_of

EVERYTHING = slice(None)
FAR_END = 2**62  # ATen writes the open end of a slice as a number above this


def sizes(x: Node) -> tuple[Any, ...]:
    """Return a node's shape, of which at least the number of axes must be known."""
    if x.shape is None:
        raise ShapeError(
            f"{current_scope.get()} needs its input's shape. Pass an array, or give the variable "
            'a shape, as in mg.Variable("x", shape=(1, 3, 224, 224)).'
        )
    return x.shape


def axes(dim: int | Sequence[int] | None) -> Axis:
    """Turn ATen's `dim` into our `axis`. An empty list means every axis."""
    if isinstance(dim, Sequence):
        return dim[0] if len(dim) == 1 else tuple(dim) or None
    return dim


def reshape(x: Node, shape: Sequence[Any]) -> Node:
    if x.shape and list(shape) == [x.shape[0], -1]:
        return ops.flatten(x)
    return ops.reshape(x, [-1 if size is None else size for size in shape])


def unflatten(x: Node, dim: int, parts: Sequence[int]) -> Node:
    shape, dim = sizes(x), dim % len(sizes(x))
    rest = shape[dim] and shape[dim] // math.prod(size for size in parts if size != -1)
    return reshape(x, [*shape[:dim], *(rest if n == -1 else n for n in parts), *shape[dim + 1 :]])


def squeeze(x: Node, dim: int | Sequence[int] | None = None) -> Node:
    chosen = axes_of(axes(dim), len(sizes(x)))
    key = [0 if n in chosen and size == 1 else EVERYTHING for n, size in enumerate(sizes(x))]
    return x[tuple(key)] if 0 in key else x


def transpose(x: Node, a: int, b: int) -> Node:
    order = list(range(len(sizes(x))))
    order[a], order[b] = order[b], order[a]
    return ops.transpose(x, order)


def movedim(x: Node, source: Any, destination: Any) -> Node:
    numbered = np.empty(range(len(sizes(x))))  # each axis is as long as its own number
    return ops.transpose(x, np.moveaxis(numbered, source, destination).shape)


def expand(x: Node, shape: Sequence[int], implicit: bool = False) -> Node:
    own = (1,) * (len(shape) - len(sizes(x))) + sizes(x)
    return ops.broadcast_to(x, [a if b == -1 else b for a, b in zip(own, shape, strict=True)])


def repeat(x: Node, counts: Sequence[int]) -> Node:
    for _ in range(len(counts) - len(sizes(x))):
        x = ops.expand_dims(x, 0)
    for axis, count in enumerate(counts, len(sizes(x)) - len(counts)):
        x = copies(x, axis, count, is_interleaved=False)
    return x


def copies(x: Node, axis: int, count: int, is_interleaved: bool) -> Node:
    """Repeat an axis: as a whole, or element by element."""
    shape, place = list(sizes(x)), axis + is_interleaved
    if shape[axis] == 1:  # even once, so that a batch of one builds what any other does
        return ops.broadcast_to(x, [*shape[:axis], count, *shape[axis + 1 :]])
    if count == 1:
        return x
    stretched = ops.broadcast_to(ops.expand_dims(x, place), [*shape[:place], count, *shape[place:]])
    return ops.flatten(stretched, axis, axis + 1)


def repeat_interleave(x: Node, count: Any, dim: int | None = None, output_size: Any = None) -> Node:
    if dim is None or not isinstance(count, int):
        raise NotImplementedError("no dim, or a tensor of counts")
    return copies(x, dim % len(sizes(x)), count, is_interleaved=True)


def cat(pieces: Sequence[Node], dim: int = 0) -> Node:
    return ops.concatenate([piece for piece in pieces if piece.shape != (0,)], dim)


def cut(x: Node, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Node:
    key = slice(start or None, None if end is None or end > FAR_END else end, step)
    key = slice(key.start, key.stop) if step == 1 else key
    return x if key == EVERYTHING else along_axis(x, dim, key)


def slice_scatter(
    x: Node, piece: Node, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Node:
    """Return `x` with `piece` in the place of one of its slices."""
    positions = np.arange(sizes(x)[dim])
    chosen = positions[start:end:step]
    if step == 1 and len(chosen):
        before = [cut(x, dim, 0, start)] if chosen[0] else []
        after = [cut(x, dim, end)] if chosen[-1] < positions[-1] else []
        return ops.concatenate([*before, piece, *after], dim) if before or after else piece
    positions[chosen] = len(positions) + np.arange(len(chosen))
    return along_axis(ops.concatenate([x, piece], dim), dim, positions)


def select_scatter(x: Node, piece: Node, dim: int, position: int) -> Node:
    return slice_scatter(x, ops.expand_dims(piece, dim), dim, position, position + 1 or None)


def index(x: Node, keys: Sequence[Node | None]) -> Node:
    parts: list[Any] = []
    for key in keys:
        is_mask = isinstance(key, Constant) and key.data.dtype == bool
        parts += key.data.nonzero() if is_mask else [EVERYTHING if key is None else key]  # type: ignore[union-attr]
    return x[tuple(parts)]


def gather(x: Node, dim: int, positions: Node, sparse_grad: bool = False) -> Node:
    key: list[Any] = list(np.indices(sizes(positions), sparse=True))
    key[dim] = positions
    return x[tuple(key)]


def flip(x: Node, dims: Sequence[int]) -> Node:
    for dim in dims:
        x = along_axis(x, dim, slice(None, None, -1))
    return x


def roll(x: Node, shifts: Sequence[int], dims: Sequence[int] = ()) -> Node:
    if not dims:
        return ops.reshape_like(roll(ops.reshape(x, -1), shifts, [0]), x)
    for shift, dim in zip(shifts, dims, strict=True):
        if shift := shift % sizes(x)[dim]:
            x = ops.concatenate([cut(x, dim, -shift), cut(x, dim, 0, -shift)], dim)
    return x


def window_positions(length: int, size: int, step: int, dilation: int = 1) -> np.ndarray:
    """Return a row of positions for each window along an axis."""
    offsets = dilation * np.arange(size)
    return np.arange(0, length - offsets[-1], step)[:, None] + offsets


def unfold(x: Node, dim: int, size: int, step: int) -> Node:
    dim %= len(sizes(x))
    return movedim(along_axis(x, dim, window_positions(sizes(x)[dim], size, step)), dim + 1, -1)


def im2col(x: Node, kernel: Any, dilation: Any, padding: Any, stride: Any) -> Node:
    x = ops.pad(x, (padding[1], padding[1], padding[0], padding[0]))
    rows, columns = map(window_positions, sizes(x)[2:], kernel, stride, dilation)
    windows = x[:, :, rows.T[:, None, :, None], columns.T[None, :, None, :]]
    return ops.flatten(ops.flatten(windows, 4), 1, 3)


def pixel_shuffle(x: Node, factor: int) -> Node:
    blocks = ops.transpose(unflatten(x, 1, [-1, factor, factor]), (0, 1, 4, 2, 5, 3))
    return ops.flatten(ops.flatten(blocks, 4), 2, 3)


def pixel_unshuffle(x: Node, factor: int) -> Node:
    blocks = unflatten(unflatten(x, 3, [-1, factor]), 2, [-1, factor])
    return ops.flatten(ops.transpose(blocks, (0, 1, 3, 5, 2, 4)), 1, 3)


def channel_shuffle(x: Node, groups: int) -> Node:
    return ops.flatten(transpose(unflatten(x, 1, [groups, -1]), 1, 2), 1, 2)


def pad(x: Node, widths: Sequence[int], mode: str = "constant", value: Any = None) -> Node:
    return ops.pad(x, widths, mode, value or 0) if any(widths) else x


SAME_NAME: list[Callable[..., Any]] = [
    cat, channel_shuffle, expand, flip, gather, im2col, index, movedim, pad, pixel_shuffle,
    pixel_unshuffle, repeat, repeat_interleave, reshape, roll, select_scatter, slice_scatter,
    squeeze, transpose, unflatten, unfold,
]  # fmt: skip
RULES: dict[str, Callable[..., Any]] = {
    **{rule.__name__: rule for rule in SAME_NAME},
    "alias": lambda x: x,
    "clone": lambda x: x,
    "contiguous": lambda x: x,
    "detach": ops.stop_gradient,
    "view": reshape,
    "view_as": ops.reshape_like,
    "reshape_as": ops.reshape_like,
    "flatten": lambda x, start=0, end=-1: ops.flatten(x, start, end),
    "unsqueeze": ops.expand_dims,
    "permute": ops.transpose,
    "t": ops.transpose,
    "numpy_T": ops.transpose,
    "mT": lambda x: transpose(x, -2, -1),
    "swapaxes": transpose,
    "moveaxis": movedim,
    "broadcast_to": expand,
    "expand_as": ops.broadcast_like,
    "tile": repeat,
    "concat": cat,
    "concatenate": cat,
    "stack": ops.stack,
    "slice": cut,
    "narrow": lambda x, dim, start, length: cut(x, dim, start, start + length or None),
    "select": along_axis,
    "index_select": along_axis,
    "constant_pad_nd": lambda x, widths, value=0: pad(x, widths, "constant", value),
    # A change to a view is written back into its base.
    "transpose_scatter": lambda x, view, a, b: transpose(view, a, b),
    "permute_scatter": lambda x, view, order: ops.transpose(view, np.argsort(order).tolist()),
}
