"""Pooling: one number from each window of each channel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, Node, Op, Operand, as_node
from minigrad.ops.broadcasting import ones_like
from minigrad.ops.padding import pad
from minigrad.ops.products import matmul
from minigrad.ops.reductions import mean
from minigrad.ops.windows import Pair, PairLike, Sliding, pair
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError


@dataclass
class Pooling(Op):
    """What the pooling ops share: a window of size `kernel`, and how it slides."""

    kernel: Pair
    sliding: Sliding

    def windows(self, images: Array, fill: float) -> Array:
        """Pad with `fill`, and return the windows: (N, C, kh, kw, rows, columns)."""
        return self.sliding.unfold(images, self.kernel, fill)

    def fold(self, windows: Array, images: Array) -> Array:
        """Add windows back into the shape of `images`: the adjoint of `windows`."""
        return self.sliding.fold(windows, images.shape[2:])

    def shape(self, images: Shape, *others: Shape) -> Shape:
        grid = self.sliding.grid(images, self.kernel)
        return *images[:2], *grid

    def settings(self) -> list[str]:
        return [f"kernel={self.kernel}", *self.sliding.settings()]


@replaceable
def winning_positions(windows: Array) -> Array:
    """Return where each window has its largest pixel, as integers of shape (N, C, rows, columns).

    `windows` has shape (N, C, kh, kw, rows, columns). Pixel (i, j) of a window has the position
    i * kw + j. In a tie, the lowest position wins. Don't loop over the images or the windows.
    """
    n, channels, height, width, rows, columns = windows.shape
    return windows.reshape(n, channels, height * width, rows, columns).argmax(axis=2)


@replaceable
def route_to_winners(grad: Array, positions: Array, kernel: Pair) -> Array:
    """Return windows that each hold their `grad` at the winning position, and 0 elsewhere.

    `grad` and `positions` are arrays of shape (N, C, rows, columns), and `kernel` is (kh, kw).
    The result has shape (N, C, kh, kw, rows, columns). Pixel (i, j) of a window has the position
    i * kw + j. You may loop over i and j, but not over the images or the windows.
    """
    windows = np.empty((*grad.shape[:2], *kernel, *grad.shape[2:]), grad.dtype)
    for i in range(kernel[0]):
        for j in range(kernel[1]):
            windows[:, :, i, j] = np.where(positions == i * kernel[1] + j, grad, 0)
    return windows


class MaxPool2d(Pooling, pure=True):
    """The largest pixel of each window. Padding can never win."""

    @replaceable
    def forward(self, images: Array) -> Array:
        """Return the largest pixel of each window, with shape (N, C, rows, columns).

        `self.windows(images, fill)` pads with `fill` and returns the windows, with shape
        (N, C, kh, kw, rows, columns). Padding must never beat a real pixel, and a window that
        holds a NaN gives NaN. Don't loop over the images or the windows.
        """
        return self.windows(images, -np.inf).max(axis=(2, 3))

    def backward(self, grad: Node, images: Node) -> tuple[Node]:
        return (MaxUnpool(self.kernel, self.sliding)(grad, images),)


class MaxUnpool(Pooling, pure=True):
    """The gradient of max pooling: each value goes to the pixel of `images` that won."""

    def forward(self, grad: Array, images: Array) -> Array:
        positions = winning_positions(self.windows(images, -np.inf))
        return self.fold(route_to_winners(grad, positions, self.kernel), images)

    def backward(self, outer: Node, grad: Node, images: Node) -> tuple[Node, None]:
        return PickWinners(self.kernel, self.sliding)(outer, images), None

    def shape(self, grad: Shape, *images: Shape) -> Shape:
        return images[0]


class PickWinners(Pooling, pure=True):
    """From each window of `values`, the pixel at which `images` is largest."""

    def forward(self, values: Array, images: Array) -> Array:
        positions = winning_positions(self.windows(images, -np.inf))
        is_winner = route_to_winners(np.ones(positions.shape), positions, self.kernel) != 0
        return self.windows(values, 0).sum(axis=(2, 3), where=is_winner)

    def backward(self, grad: Node, values: Node, images: Node) -> tuple[Node, None]:
        return MaxUnpool(self.kernel, self.sliding)(grad, images), None


class AvgPool2d(Pooling, pure=True):
    """The mean of each window. Padding counts as zeros."""

    @replaceable
    def forward(self, images: Array) -> Array:
        """Return the mean of each window, with shape (N, C, rows, columns).

        `self.windows(images, fill)` pads with `fill` and returns the windows, with shape
        (N, C, kh, kw, rows, columns). Padding counts as pixels of value 0. Don't loop over the
        images or the windows.
        """
        return self.windows(images, 0).mean(axis=(2, 3))

    def backward(self, grad: Node, images: Node) -> tuple[Node]:
        return (AvgUnpool(self.kernel, self.sliding)(grad, images),)


class AvgUnpool(Pooling, pure=True):
    """The gradient of average pooling: each value is shared equally over its window."""

    shape_only = (1,)

    @replaceable
    def forward(self, grad: Array, images: Array) -> Array:
        """Return the gradient of average pooling's `images`, as an array of their shape.

        `grad` is an array of shape (N, C, rows, columns), and `self.kernel` is (kh, kw).
        `self.fold(windows, images)` adds windows of shape (N, C, kh, kw, rows, columns) back
        into the shape of `images`. Don't loop over the images or the windows.
        """
        n, channels, rows, columns = grad.shape
        height, width = self.kernel
        shares = grad[:, :, None, None] / (height * width)
        windows = np.broadcast_to(shares, (n, channels, height, width, rows, columns))
        return self.fold(windows, images)

    def backward(self, outer: Node, grad: Node, images: Node) -> tuple[Node, None]:
        return AvgPool2d(self.kernel, self.sliding)(outer), None

    def shape(self, grad: Shape, *images: Shape) -> Shape:
        return images[0]


@dataclass
class Averager(Op, pure=True):
    """A matrix whose `parts` rows each average one stretch of an axis of `images`."""

    shape_only = (0,)
    axis: int
    parts: int | None  # None: one for each pixel

    def forward(self, images: Array) -> Array:
        size = images.shape[self.axis]
        parts = self.parts or size
        pixel, part = np.arange(size), np.arange(parts)[:, None]
        covered = ((pixel + 1) * parts > part * size) & (pixel * parts < (part + 1) * size)
        return covered / covered.sum(axis=1, keepdims=True)

    def backward(self, grad: Node, images: Node) -> tuple[None]:
        return (None,)

    def shape(self, images: Shape) -> Shape:
        if len(images) < 3:
            raise ShapeError("Images need the axes (batch, channels, height, width).")
        return self.parts or images[self.axis], images[self.axis]


def read_window(
    kernel_size: PairLike, stride: PairLike | None, padding: PairLike, dilation: PairLike = 1
) -> tuple[Pair, Sliding]:
    """Check a pooling window as a user gives it. By default windows touch without overlapping."""
    kernel = pair(kernel_size, "kernel_size")
    sliding = Sliding.read(kernel if stride is None else stride, padding, dilation)
    if 2 * sliding.padding[0] > kernel[0] or 2 * sliding.padding[1] > kernel[1]:
        raise ValueError(f"padding {padding} must be at most half of kernel_size {kernel_size}.")
    return kernel, sliding


def overhang(kernel: Pair, sliding: Sliding) -> tuple[int, int, int, int]:
    """Return the widths for `pad` that let a last window hang over the far edges.

    It hangs over by less than a stride, and must begin on the image.
    """
    axes = zip(sliding.span(kernel), sliding.stride, sliding.padding, strict=True)
    below, right = (min(stride, span - padding) - 1 for span, stride, padding in axes)
    return 0, right, 0, below


def max_pool2d(
    images: Operand,
    kernel_size: PairLike,
    stride: PairLike | None = None,
    padding: PairLike = 0,
    dilation: PairLike = 1,
    ceil_mode: bool = False,
) -> Node:
    """Keep the largest pixel of each window of images of shape (N, C, H, W).

    With `ceil_mode`, pixels left over at the far edges get a window too.
    """
    kernel, sliding = read_window(kernel_size, stride, padding, dilation)
    if ceil_mode:
        images = pad(images, overhang(kernel, sliding), value=-np.inf)
    return MaxPool2d(kernel, sliding)(images)


def avg_pool2d(
    images: Operand,
    kernel_size: PairLike,
    stride: PairLike | None = None,
    padding: PairLike = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Node:
    """Average each window of images of shape (N, C, H, W). `ceil_mode` is as in `max_pool2d`.

    Padding counts as zeros, or without `count_include_pad` not at all.
    """
    kernel, sliding = read_window(kernel_size, stride, padding)
    if not ceil_mode and (count_include_pad or not any(sliding.padding)):
        return AvgPool2d(kernel, sliding)(images)
    # Divide each average by the fraction of its window that counts.
    counted, (down, across) = ones_like(as_node(images)[:, :1]), sliding.padding
    counted = pad(counted, (across, across, down, down), value=int(count_include_pad))
    if ceil_mode:
        images, counted = (pad(x, overhang(kernel, sliding)) for x in (images, counted))
    return AvgPool2d(kernel, sliding)(images) / AvgPool2d(kernel, Sliding(sliding.stride))(counted)


def adaptive_avg_pool2d(images: Operand, output_size: int | Sequence[int | None]) -> Node:
    """Average images of any height and width down to `output_size`. None keeps a size."""
    sizes = output_size if isinstance(output_size, Sequence) else [output_size] * 2
    pair([1 if size is None else size for size in sizes], "output_size")
    images, (rows, columns) = as_node(images), sizes
    if rows == columns == 1:
        return mean(images, axis=(-2, -1), keepdims=True)
    shorter = matmul(Averager(-2, rows)(images), images)
    return matmul(shorter, Averager(-1, columns)(images), transpose_b=True)
