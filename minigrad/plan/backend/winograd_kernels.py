"""The NumPy calls for Winograd's stages. Each stage is one matrix product, and some copying."""

from __future__ import annotations

import itertools

import numpy as np

from minigrad.graph import Array, DType, Node
from minigrad.ops.windows import Sliding
from minigrad.plan.backend import winograd
from minigrad.plan.backend.blas import product
from minigrad.plan.backend.convolution import CHWN, framed, window_view
from minigrad.plan.backend.kernels import lowers
from minigrad.plan.backend.recorder import Recorder
from minigrad.plan.backend.winograd import KERNEL, PATCH, POINTS, TILE
from minigrad.plan.primitives import sizes

# Where the polynomials are evaluated along each axis, besides at infinity. With these, rounding
# errors are about three times those of the direct method.
PLACES = (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)

# How (N, C, point, row, column) and (N, C, i, j, row, column) lie in memory.
BY_POINT, BY_PIXEL = (1, 2, 3, 4, 0), (1, 2, 3, 4, 5, 0)
A_TILE_APART = Sliding(stride=(TILE, TILE))


def transform(side: int, dtype: DType) -> Array:
    """Return the matrix from a filter, a tile or a patch, told by its side, to its 36 values."""
    along_one_axis = np.vstack([np.vander(PLACES, side, increasing=True), np.eye(side)[-1]])
    if side == PATCH:
        along_one_axis = np.linalg.inv(along_one_axis).T
    return np.kron(along_one_axis, along_one_axis).astype(dtype)


def channel_matrices(record: Recorder, points: Array) -> Array:
    """View points as a matrix for each channel, with a row for each point."""
    packed = record.laid_out(points, BY_POINT).transpose(BY_POINT)
    return packed.reshape(points.shape[1], POINTS, -1)


def point_matrices(record: Recorder, points: Array) -> Array:
    """View points as a matrix for each point, with a row for each channel."""
    return channel_matrices(record, points).swapaxes(0, 1)


def pixel_rows(squares: Array) -> Array:
    """View squares as a matrix for each channel, with a row for each place in a square."""
    return squares.transpose(BY_PIXEL).reshape(
        squares.shape[1], squares.shape[2] ** 2, -1, copy=False
    )


def extent(side: int, grid: tuple[int, ...]) -> list[int]:
    """Return the height and width that a grid of squares covers."""
    return [(count - 1) * TILE + side for count in grid]


@lowers(winograd.ToPoints)
def to_points(record: Recorder, node: Node, images: Array) -> Array:
    side, grid = node.op.side, node.op.grid
    frame = framed(record, images, node.op.padding, extent(side, grid), 0, CHWN)
    shape = (*images.shape[:2], side, side, *grid)
    squares = record.copy(window_view(frame, shape, A_TILE_APART), BY_PIXEL)
    out = record.new(sizes(node), order=BY_POINT)
    values = channel_matrices(record, out)
    product(record, transform(side, out.dtype), pixel_rows(squares), values)
    return out


@lowers(winograd.FromPoints)
def from_points(record: Recorder, node: Node, points: Array) -> Array:
    side, grid = PATCH, points.shape[3:]
    squares = record.new((*points.shape[:2], side, side, *grid), order=BY_PIXEL)
    values = channel_matrices(record, points)
    product(record, transform(side, squares.dtype).T, values, pixel_rows(squares))
    frame = record.new((*points.shape[:2], *extent(side, grid)), order=CHWN)
    pixels = window_view(frame, squares.shape, A_TILE_APART)
    # Each patch hands its overhang to the next. The last in a row or column keeps its own.
    below, right = squares[:, :, : side - TILE, :, 1:], squares[:, :, :, : side - TILE, :, 1:]
    record.call(np.add, below, squares[:, :, TILE:, :, :-1], below)
    record.call(np.add, right, squares[:, :, :, TILE:, :, :-1], right)
    parts = [(slice(TILE), slice(None)), (slice(TILE, None), slice(-1, None))]
    for (i, rows), (j, columns) in itertools.product(parts, parts):
        record.move(squares[:, :, i, j, rows, columns], pixels[:, :, i, j, rows, columns])
    (top, left), (height, width) = node.op.padding, node.op.size
    return frame[:, :, top : top + height, left : left + width]


@lowers(winograd.FiltersToPoints)
def filters_to_points(record: Recorder, node: Node, weight: Array) -> Array:
    out, rows = record.new(sizes(node)), record.laid_out(weight, range(4)).reshape(-1, KERNEL**2)
    product(record, transform(KERNEL, out.dtype), rows.T, out.reshape(POINTS, -1))
    return out


@lowers(winograd.FiltersFromPoints)
def filters_from_points(record: Recorder, node: Node, values: Array) -> Array:
    out, columns = record.new(sizes(node)), record.laid_out(values, range(3)).reshape(POINTS, -1)
    product(record, columns.T, transform(KERNEL, out.dtype), out.reshape(-1, KERNEL**2))
    return out


@lowers(winograd.Mix)
def mix(record: Recorder, node: Node, points: Array, weights: Array) -> Array:
    out = record.new(sizes(node), order=BY_POINT)
    product(record, weights, point_matrices(record, points), point_matrices(record, out))
    return out


@lowers(winograd.MixGradient)
def mix_gradient(record: Recorder, node: Node, grad: Array, points: Array) -> Array:
    out = record.new(sizes(node))
    product(
        record, point_matrices(record, grad), point_matrices(record, points).swapaxes(1, 2), out
    )
    return out
