"""Sliding a window over images: the geometry that convolution and pooling share."""

from __future__ import annotations

from collections.abc import Sequence
from operator import index
from typing import Any, NamedTuple

import numpy as np

from minigrad.graph import Array
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, Size

Pair = tuple[int, int]  # along the height, then along the width
PairLike = int | Sequence[int]


def pair(value: Any, name: str, least: int = 1) -> Pair:
    """Read an argument that gives one number for both axes, or one for each."""
    try:
        down, across = value if isinstance(value, (tuple, list)) else (value, value)
        both = index(down), index(across)
        if min(both) >= least:
            return both
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be one or two integers of {least} or more, not {value!r}.")


@replaceable
def output_size(size: int, kernel: int, stride: int, padding: int) -> int:
    """Return how many windows of `kernel` pixels, `stride` apart, fit along `size` pixels.

    `padding` pixels are first added at each end, and then at least one window fits. Pixels left
    over at the far end are dropped. The arguments and the result are integers.
    """
    return (size + 2 * padding - kernel) // stride + 1


@replaceable
def pad_images(images: Array, padding: Pair, fill: float) -> Array:
    """Return `images`, of shape (N, C, H, W), inside a border whose pixels all equal `fill`.

    `padding` is a pair: the rows to add both above and below, then the columns to add both to
    the left and to the right. Either may be 0. Don't loop over the images or their pixels.
    """
    n, channels, height, width = images.shape
    top, left = padding
    padded = np.full((n, channels, height + 2 * top, width + 2 * left), fill, images.dtype)
    padded[:, :, top : top + height, left : left + width] = images
    return padded


@replaceable
def im2col(images: Array, kernel: Pair, stride: Pair) -> Array:
    """Copy out every window of `images`, which has shape (N, C, H, W) and is padded already.

    `kernel` and `stride` are (height, width) pairs. The result has shape
    (N, C, kernel height, kernel width, rows, columns), and its element [n, c, i, j, r, s] is
    pixel (i, j) of the window in row r and column s. You may loop over i and j, but not over
    the images or the windows.
    """
    rows = output_size(images.shape[2], kernel[0], stride[0], 0)
    columns = output_size(images.shape[3], kernel[1], stride[1], 0)
    windows = np.empty((*images.shape[:2], *kernel, rows, columns), images.dtype)
    for i in range(kernel[0]):
        for j in range(kernel[1]):
            shifted = images[:, :, i :: stride[0], j :: stride[1]]
            windows[:, :, i, j] = shifted[:, :, :rows, :columns]
    return windows


@replaceable
def col2im(windows: Array, size: Pair, stride: Pair) -> Array:
    """Add every element of `windows` into the pixel that `im2col` would have copied it from.

    `windows` has shape (N, C, kernel height, kernel width, rows, columns). The result has shape
    (N, C, H, W), where `size` is (H, W). A pixel that no window covers is 0. You may loop over
    the places within a window, but not over the images or the windows.
    """
    n, channels, height, width, rows, columns = windows.shape
    images = np.zeros((n, channels, *size), windows.dtype)
    for i in range(height):
        for j in range(width):
            shifted = images[:, :, i :: stride[0], j :: stride[1]]  # a view, not a copy
            shifted[:, :, :rows, :columns] += windows[:, :, i, j]
    return images


class Sliding(NamedTuple):
    """How a window moves: its step, the border added first, and the gap between its pixels."""

    stride: Pair = (1, 1)
    padding: Pair = (0, 0)
    dilation: Pair = (1, 1)

    @staticmethod
    def read(stride: PairLike, padding: PairLike, dilation: PairLike = 1) -> Sliding:
        """Check the arguments as a user gives them."""
        return Sliding(
            pair(stride, "stride"), pair(padding, "padding", 0), pair(dilation, "dilation")
        )

    def settings(self) -> list[str]:
        """Describe whatever differs from the defaults, as keyword arguments."""
        usual = self._field_defaults
        return [
            f"{name}={value!r}" for name, value in self._asdict().items() if value != usual[name]
        ]

    def span(self, kernel: Sequence[int]) -> Pair:
        """Return the height and width that a window covers once it is dilated."""
        return (kernel[0] - 1) * self.dilation[0] + 1, (kernel[1] - 1) * self.dilation[1] + 1

    def grid(self, images: Shape, kernel: Sequence[int]) -> tuple[Size, Size]:
        """Return the number of rows and columns of windows on images of this shape."""
        if len(images) != 4:
            raise ShapeError(
                "Images need four axes: (batch, channels, height, width). "
                "images[None] adds a batch axis, and images[:, None] a channel axis."
            )
        span = self.span(kernel)
        axes = list(zip(images[2:], span, self.stride, self.padding, strict=True))
        if any(size is not None and size + 2 * border < extent for size, extent, _, border in axes):
            raise ShapeError(f"A window of {span} doesn't fit in an image of {images[2:]}.")
        rows, columns = (
            None if size is None else int(output_size(size, *along)) for size, *along in axes
        )
        return rows, columns

    def unfold(self, images: Array, kernel: Sequence[int], fill: float = 0) -> Array:
        """Pad with `fill`, then return the windows as `im2col` lays them out."""
        padded = pad_images(images, self.padding, fill) if any(self.padding) else images
        windows = im2col(padded, self.span(kernel), self.stride)
        windows = windows[:, :, :: self.dilation[0], :: self.dilation[1]]
        return windows.astype(images.dtype, copy=False)

    def fold(self, windows: Array, size: Sequence[int]) -> Array:
        """Add windows back into images of `size`: the adjoint of `unfold`."""
        if self.dilation != (1, 1):
            shape = (*windows.shape[:2], *self.span(windows.shape[2:4]), *windows.shape[4:])
            spread = np.zeros(shape, windows.dtype)
            spread[:, :, :: self.dilation[0], :: self.dilation[1]] = windows
            windows = spread
        (height, width), (top, left) = size, self.padding
        padded = col2im(windows, (height + 2 * top, width + 2 * left), self.stride)
        images = padded[:, :, top : top + height, left : left + width]
        return images.astype(windows.dtype, copy=False)
