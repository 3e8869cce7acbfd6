"""The NumPy calls for convolution and pooling.

Images keep their NCHW shape, but lie in memory with the batch axis innermost. Every window and
every mask then moves long runs of neighbouring elements, which is what NumPy is fast at.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from minigrad.graph import Array, Node
from minigrad.ops.convolution import ConvImageGradient
from minigrad.ops.windows import Sliding
from minigrad.plan.backend.blas import product
from minigrad.plan.backend.kernels import by_forward, lowers
from minigrad.plan.backend.recorder import Recorder, block_of, memory_order, restrided
from minigrad.plan.primitives import ApplyFilters, FilterGradient, Pad, Unfold, Unpool, sizes

HCWN, CHWN = (2, 1, 3, 0), (1, 2, 3, 0)
LEAST_ROW = 192  # elements; a shorter row of output makes too small a matrix product


def goes_by_rows(windows: Sequence[int], sliding: Sliding) -> bool:
    """Choose between one matrix product for each row of the output, and one for all of it.

    By rows, windows are copied along the width only. Those of neighbouring rows then overlap in
    memory, which saves a factor of the kernel's height in copying.
    """
    batch, _, height, _, _, columns = windows
    return batch * columns >= LEAST_ROW and sliding.dilation[0] == 1 and height >= sliding.stride[0]


def padded(
    record: Recorder, x: Array, padding: Sequence[int], fill: float, order: Sequence[int]
) -> Array:
    """Return images with a border, in the given order in memory."""
    size = [length + 2 * border for length, border in zip(x.shape[2:], padding, strict=True)]
    return framed(record, x, padding, size, fill, order)


def framed(
    record: Recorder,
    x: Array,
    corner: Sequence[int],
    size: Sequence[int],
    fill: float,
    order: Sequence[int],
) -> Array:
    """Return images of `size`, with the batch innermost, that hold `x` from `corner` on."""
    (top, left), (batch, channels, height, width) = corner, x.shape
    if (height, width) == tuple(size):
        is_ours = id(block_of(x)) in record.blocks
        return x if is_ours and x.strides[3] == batch * x.itemsize else record.copy(x, order)
    out = record.new((batch, channels, *size), order=order)
    for border in (
        out[:, :, :top],
        out[:, :, top + height :],
        out[..., :left],
        out[..., left + width :],
    ):
        if border.size:
            record.call(np.ndarray.fill, border, fill)
    record.move(x, out[:, :, top : top + height, left : left + width])
    return out


@lowers(Pad)
def pad(record: Recorder, node: Node, x: Array) -> Array:
    return padded(record, x, node.op.padding, node.op.fill, memory_order(x))


def window_view(images: Array, shape: Sequence[int], sliding: Sliding) -> Array:
    """View padded images as windows of the shape (N, C, kh, kw, rows, columns)."""
    n, c, h, w = images.strides
    (down, across), (tall, wide) = sliding.stride, sliding.dilation
    return restrided(images, shape, (n, c, h * tall, w * wide, h * down, w * across))


@lowers(Unfold)
def unfold(record: Recorder, node: Node, x: Array) -> Array:
    shape, sliding = sizes(node), node.op.sliding
    by_rows = goes_by_rows(shape, sliding)
    x = padded(record, x, sliding.padding, 0, HCWN if by_rows else CHWN)
    if not by_rows:
        return record.laid_out(window_view(x, shape, sliding), (1, 2, 3, 4, 5, 0))
    batch, channels, height, width, rows, columns = shape
    every_row = (batch, channels, (rows - 1) * sliding.stride[0] + height, width, 1, columns)
    strips = record.copy(window_view(x, every_row, sliding), (4, 2, 3, 1, 5, 0))
    n, c, h, w, _, across = strips.strides
    return restrided(strips, shape, (n, c, h, w, h * sliding.stride[0], across))


def window_matrices(windows: Array, by_rows: bool) -> Array:
    """View windows as a stack of matrices, each with a column for each window."""
    length = math.prod(windows.shape[1:4])
    if by_rows:
        return windows.transpose(4, 2, 3, 1, 5, 0).reshape(windows.shape[4], length, -1, copy=False)
    return windows.transpose(1, 2, 3, 4, 5, 0).reshape(1, length, -1, copy=False)


def map_matrices(record: Recorder, maps: Array, by_rows: bool) -> Array:
    """View feature maps as a stack of matrices, each with a row for each channel."""
    order = HCWN if by_rows else CHWN
    packed = record.laid_out(maps, order).transpose(order)
    return packed.reshape(maps.shape[2] if by_rows else 1, maps.shape[1], -1)


def filter_matrix(record: Recorder, weight: Array, by_rows: bool) -> Array:
    """View weights as a matrix with a row for each filter, in the order of `window_matrices`."""
    order = (0, 2, 3, 1) if by_rows else (0, 1, 2, 3)
    return record.laid_out(weight, order).transpose(order).reshape(len(weight), -1)


@lowers(ApplyFilters)
def apply_filters(record: Recorder, node: Node, windows: Array, weight: Array) -> Array:
    by_rows = goes_by_rows(windows.shape, node.op.sliding)
    filters = filter_matrix(record, weight, by_rows)
    out = record.new(sizes(node), order=HCWN if by_rows else CHWN)
    product(record, filters, window_matrices(windows, by_rows), map_matrices(record, out, by_rows))
    return out


@lowers(FilterGradient)
def filter_gradient(record: Recorder, node: Node, windows: Array, grad: Array) -> Array:
    by_rows = goes_by_rows(windows.shape, node.op.sliding)
    left, right = window_matrices(windows, by_rows), map_matrices(record, grad, by_rows)
    # The windows go on the left, where BLAS reads them faster. So the filters come out last.
    order = (2, 3, 1, 0) if by_rows else (1, 2, 3, 0)
    out = record.new(sizes(node), order=order)
    total = out.transpose(order).reshape(-1, len(out))
    for_each_row = record.new((len(left), *total.shape)) if by_rows else total[None]
    product(record, left, right.swapaxes(1, 2), for_each_row)
    if by_rows:
        record.call(np.add.reduce, for_each_row, 0, None, total)
    return out


@lowers(ConvImageGradient)
def image_gradient(record: Recorder, node: Node, grad: Array, weight: Array, like: Array) -> Array:
    if node.op.groups > 1:
        return by_forward(record, node, grad, weight, like)
    sliding, (batch, _, height, width) = node.op.sliding, like.shape
    shape, (top, left) = (batch, *weight.shape[1:], *grad.shape[2:]), sliding.padding
    by_rows = goes_by_rows(shape, sliding)
    if by_rows and sliding.stride[0] == 1 and top < weight.shape[2]:
        shares, top = shares_by_rows(record, grad, weight, top), 0
    else:
        shares = record.new(shape, order=(4, 2, 3, 1, 5, 0) if by_rows else (1, 2, 3, 4, 5, 0))
        filters, maps = filter_matrix(record, weight, by_rows), map_matrices(record, grad, by_rows)
        product(record, filters.T, maps, window_matrices(shares, by_rows))
    out = record.new(like.shape, order=HCWN if by_rows else CHWN)
    record.call(np.ndarray.fill, out, 0)
    for i, j in np.ndindex(shares.shape[2:4]):
        rows, down = inside(
            i * sliding.dilation[0] - top, sliding.stride[0], shares.shape[4], height
        )
        columns, across = inside(
            j * sliding.dilation[1] - left, sliding.stride[1], shares.shape[5], width
        )
        pixels = out[:, :, down, across]
        record.call(np.add, pixels, shares[:, :, i, j, rows, columns], pixels)
    return out


def inside(start: int, step: int, count: int, length: int) -> tuple[slice, slice]:
    """Of `count` positions `step` apart from `start`, return which fall in an axis, and where."""
    first = max(-(start // step), 0)
    stop = max(min(count, (length - 1 - start) // step + 1), first)
    return slice(first, stop), slice(start + first * step, start + stop * step, step)


def shares_by_rows(record: Recorder, grad: Array, weight: Array, top: int) -> Array:
    """Return what each window pays back, already summed over the kernel's height.

    Along the height this is itself a convolution, of the padded gradient with the filters upside
    down, so overlapping views do it with no copy.
    """
    filters, channels, height, width = weight.shape
    grad = padded(record, grad, (height - 1 - top, 0), 0, HCWN)
    maps = map_matrices(record, grad, True)
    rows = len(maps) - height + 1
    stacks = restrided(maps, (rows, height * filters, maps.shape[2]), maps.strides)
    flipped = record.copy(weight[:, :, ::-1].transpose(3, 1, 2, 0)).reshape(width * channels, -1)
    shares = record.new(
        (len(grad), channels, 1, width, rows, grad.shape[3]), order=(4, 2, 3, 1, 5, 0)
    )
    product(record, flipped, stacks, window_matrices(shares, True))
    return shares


@lowers(Unpool)
def unpool(record: Recorder, node: Node, grad: Array, *masks: Array) -> Array:
    order = memory_order(masks[0]) if masks else HCWN if len(grad) > 1 else CHWN
    out = record.new(sizes(node), order=order)
    parts = [out[(slice(None),) * node.op.axis + (slice(*offset),)] for offset in node.op.offsets]
    covered = [n for offset in node.op.offsets for n in range(*offset)]
    overlaps = len(set(covered)) < len(covered)
    if overlaps or len(covered) < node.op.length:
        record.call(np.ndarray.fill, out, 0)
    shares = [record.new(grad.shape, order=order) for _ in parts] if overlaps and masks else parts
    # From the last pixel back, each winner takes its share. The first pixel keeps what is left.
    for share, mask in reversed(list(zip(shares[1:], masks, strict=False))):
        record.call(np.multiply, grad, mask, share)
        record.call(np.subtract, grad, share, shares[0])
        grad = shares[0]
    for part, share in zip(parts, shares if masks else [grad] * len(parts), strict=True):
        if overlaps:
            record.call(np.add, part, share, part)
        elif not masks:
            record.move(share, part)
    return out
