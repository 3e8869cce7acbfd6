"""Joining values along an axis, and cutting the pieces out again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from minigrad.graph import Array, Node, Op, Operand, constant
from minigrad.ops.broadcasting import Like
from minigrad.ops.indexing import along_axis
from minigrad.ops.reductions import count
from minigrad.ops.reshaping import expand_dims
from minigrad.shapes import Shape, ShapeError, axes_of, is_known


@dataclass
class Concatenate(Op, pure=True):
    """Several values laid end to end along `axis`."""

    keeps_integers = True
    axis: int = 0

    def forward(self, *pieces: Array) -> Array:
        return np.concatenate(pieces, axis=self.axis)

    def backward(self, grad: Node, *pieces: Node) -> list[Node]:
        grads, start = [], constant(0)
        for piece in pieces:
            grads.append(Cut(self.axis)(grad, start, piece))
            start = start + count(piece, self.axis)
        return grads

    def shape(self, *pieces: Shape) -> Shape:
        if len({len(piece) for piece in pieces}) != 1:
            raise ShapeError("It needs one piece or more, all with the same number of axes.")
        (joined,) = axes_of(self.axis, len(pieces[0]))
        shape = []
        for axis, sizes in enumerate(zip(*pieces, strict=True)):
            if axis == joined:
                shape.append(sum(sizes) if is_known(sizes) else None)
            elif len(known := set(sizes) - {None}) > 1:
                raise ShapeError(f"The pieces differ along axis {axis}.")
            else:
                shape.append(known.pop() if known else None)
        return tuple(shape)


@dataclass
class Cut(Like, pure=True):
    """The piece of `whole` that begins at `start` along `axis` and is shaped like `like`."""

    discrete = (1,)
    shape_only = (2,)
    axis: int

    def forward(self, whole: Array, start: Array, like: Array) -> Array:
        return stretch_of(whole, self.axis, int(start), like.shape[self.axis])

    def backward(self, grad: Node, whole: Node, start: Node, like: Node) -> tuple[Node, None, None]:
        return Paste(self.axis)(grad, start, whole), None, None


class Paste(Cut, pure=True):
    """Zeros shaped like `like`, with `piece` laid in from `start` along `axis`."""

    def forward(self, piece: Array, start: Array, like: Array) -> Array:
        whole = np.zeros(like.shape, piece.dtype)
        stretch_of(whole, self.axis, int(start), piece.shape[self.axis])[...] = piece
        return whole

    def backward(self, grad: Node, piece: Node, start: Node, like: Node) -> tuple[Node, None, None]:
        return Cut(self.axis)(grad, start, piece), None, None


def stretch_of(array: Array, axis: int, start: int, length: int) -> Array:
    """Return a view of `length` positions of `array` along `axis`."""
    return array.swapaxes(0, axis)[start : start + length].swapaxes(0, axis)


def concatenate(pieces: Iterable[Operand], axis: int = 0) -> Node:
    """Join values along an axis that they already have."""
    return Concatenate(axis)(*pieces)


def stack(pieces: Iterable[Operand], axis: int = 0) -> Node:
    """Join values of one shape along a new axis."""
    return concatenate([expand_dims(piece, axis) for piece in pieces], axis)


def split(x: Node, sections: int | Sequence[int], axis: int = 0) -> list[Node]:
    """Cut `x` along `axis`, as NumPy does: into so many equal pieces, or at a list of positions."""
    if not isinstance(sections, Sequence | np.ndarray):
        size = None if x.shape is None else x.shape[axes_of(axis, len(x.shape))[0]]
        if size is None or sections < 1 or size % sections:
            raise ShapeError(
                f"Can't cut axis {axis} of the shape {x.shape} into {sections} equal pieces. "
                "To cut at given positions, pass a list of them."
            )
        sections = [n * size // sections for n in range(1, sections)]
    return [along_axis(x, axis, slice(*ends)) for ends in pairwise([None, *sections, None])]
