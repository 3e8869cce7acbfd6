"""Pooling: one number from each window of each channel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, Node, Op, Operand, as_node
from minigrad.ops.products import matmul
from minigrad.ops.reductions import mean
from minigrad.ops.windows import Pair, PairLike, Sliding, col2im, im2col, pair
from minigrad.shapes import Shape, ShapeError


@dataclass
class Pooling(Op):
    """What the pooling ops share: a window of size `kernel`, and how it slides."""

    kernel: Pair
    sliding: Sliding

    def windows(self, images: Array, fill: float) -> Array:
        """Return (N, C, pixels of a window, rows, columns), padding with `fill`."""
        windows = self.sliding.unfold(images, self.kernel, fill)
        return windows.reshape(*images.shape[:2], self.area(), *windows.shape[4:])

    def fold(self, windows: Array, images: Array) -> Array:
        """Add windows back into the shape of `images`: the adjoint of `windows`."""
        square = windows.reshape(*images.shape[:2], *self.kernel, *windows.shape[3:])
        return self.sliding.fold(square, images.shape[2:])

    def area(self) -> int:
        """Return the number of pixels in a window."""
        return self.kernel[0] * self.kernel[1]

    def shape(self, images: Shape, *others: Shape) -> Shape:
        grid = self.sliding.grid(images, self.kernel)
        return *images[:2], *grid

    def settings(self) -> list[str]:
        return [f"kernel={self.kernel}", *self.sliding.settings()]


def winning_positions(windows: Array) -> Array:
    """Return where along axis 2 each window has its largest pixel. The first of a tie wins."""
    return windows.argmax(axis=2)


def route_to_winners(grad: Array, positions: Array, area: int) -> Array:
    """Return windows of `area` pixels that hold `grad` at the winning position and 0 elsewhere."""
    is_winner = positions[:, :, None] == np.arange(area)[:, None, None]
    return grad[:, :, None] * is_winner


class MaxPool2d(Pooling):
    """The largest pixel of each window. Padding can never win."""

    kernels = (im2col,)

    def forward(self, images: Array) -> Array:
        return self.windows(images, -np.inf).max(axis=2)

    def backward(self, grad: Node, images: Node) -> tuple[Node]:
        return (MaxUnpool(self.kernel, self.sliding)(grad, images),)


class MaxUnpool(Pooling):
    """The gradient of max pooling: each value goes to the pixel of `images` that won."""

    kernels = (im2col, col2im)

    def forward(self, grad: Array, images: Array) -> Array:
        positions = winning_positions(self.windows(images, -np.inf))
        return self.fold(route_to_winners(grad, positions, self.area()), images)

    def backward(self, outer: Node, grad: Node, images: Node) -> tuple[Node, None]:
        return PickWinners(self.kernel, self.sliding)(outer, images), None

    def shape(self, grad: Shape, *images: Shape) -> Shape:
        return images[0]


class PickWinners(Pooling):
    """From each window of `values`, the pixel at which `images` is largest."""

    kernels = (im2col,)

    def forward(self, values: Array, images: Array) -> Array:
        positions = winning_positions(self.windows(images, -np.inf))
        return np.take_along_axis(self.windows(values, 0), positions[:, :, None], axis=2)[:, :, 0]

    def backward(self, grad: Node, values: Node, images: Node) -> tuple[Node, None]:
        return MaxUnpool(self.kernel, self.sliding)(grad, images), None


class AvgPool2d(Pooling):
    """The mean of each window. Padding counts as zeros."""

    kernels = (im2col,)

    def forward(self, images: Array) -> Array:
        return self.windows(images, 0).mean(axis=2)

    def backward(self, grad: Node, images: Node) -> tuple[Node]:
        return (AvgUnpool(self.kernel, self.sliding)(grad, images),)


class AvgUnpool(Pooling):
    """The gradient of average pooling: each value is shared equally over its window."""

    kernels = (col2im,)
    shape_only = (1,)

    def forward(self, grad: Array, images: Array) -> Array:
        return self.fold(np.repeat(grad[:, :, None] / self.area(), self.area(), axis=2), images)

    def backward(self, outer: Node, grad: Node, images: Node) -> tuple[Node, None]:
        return AvgPool2d(self.kernel, self.sliding)(outer), None

    def shape(self, grad: Shape, *images: Shape) -> Shape:
        return images[0]


@dataclass
class Averager(Op):
    """A matrix whose `parts` rows each average one stretch of an axis of `images`."""

    shape_only = (0,)
    axis: int
    parts: int

    def forward(self, images: Array) -> Array:
        size = images.shape[self.axis]
        pixel, part = np.arange(size), np.arange(self.parts)[:, None]
        covered = ((pixel + 1) * self.parts > part * size) & (
            pixel * self.parts < (part + 1) * size
        )
        return covered / covered.sum(axis=1, keepdims=True)

    def backward(self, grad: Node, images: Node) -> tuple[None]:
        return (None,)

    def shape(self, images: Shape) -> Shape:
        if len(images) < 3:
            raise ShapeError("Images need the axes (batch, channels, height, width).")
        return self.parts, images[self.axis]


def read_window(
    kernel_size: PairLike, stride: PairLike | None, padding: PairLike, dilation: PairLike = 1
) -> tuple[Pair, Sliding]:
    """Check a pooling window as a user gives it. By default windows touch without overlapping."""
    kernel = pair(kernel_size, "kernel_size")
    sliding = Sliding.read(kernel if stride is None else stride, padding, dilation)
    if 2 * sliding.padding[0] > kernel[0] or 2 * sliding.padding[1] > kernel[1]:
        raise ValueError(f"padding {padding} must be at most half of kernel_size {kernel_size}.")
    return kernel, sliding


def max_pool2d(
    images: Operand,
    kernel_size: PairLike,
    stride: PairLike | None = None,
    padding: PairLike = 0,
    dilation: PairLike = 1,
) -> Node:
    """Keep the largest pixel of each window of images of shape (N, C, H, W)."""
    return MaxPool2d(*read_window(kernel_size, stride, padding, dilation))(images)


def avg_pool2d(
    images: Operand, kernel_size: PairLike, stride: PairLike | None = None, padding: PairLike = 0
) -> Node:
    """Average each window of images of shape (N, C, H, W)."""
    return AvgPool2d(*read_window(kernel_size, stride, padding))(images)


def adaptive_avg_pool2d(images: Operand, output_size: PairLike) -> Node:
    """Average images of any height and width down to `output_size`."""
    images, (rows, columns) = as_node(images), pair(output_size, "output_size")
    if rows == columns == 1:
        return mean(images, axis=(-2, -1), keepdims=True)
    shorter = matmul(Averager(-2, rows)(images), images)
    return matmul(shorter, Averager(-1, columns)(images), transpose_b=True)
