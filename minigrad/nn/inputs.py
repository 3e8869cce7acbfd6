"""Layers that go first in a model, and get raw data into the form that the rest expect."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.graph import Array, Node, as_array
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Buffer
from minigrad.ops.reshaping import Transpose
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, fits


@dataclass
class ChannelsFirst(Transpose, pure=True):
    """The transpose from NHWC to NCHW, for images that must have the size (H, W, C)."""

    size: tuple[int, ...] = ()

    def shape(self, x: Shape) -> Shape:
        height, width, channels = self.size
        if not fits(x[1:], self.size):
            advice = f"Input2d expects (batch, {height}, {width}, {channels}), with channels last."
            if fits(x[1:], (channels, height, width)):
                advice += " These images have their channels first already: leave Input2d out."
            elif fits(x, self.size):
                advice += " For a single image, add a batch axis with image[None]."
            raise ShapeError(advice)
        return x[0], channels, height, width


class Input2d(Layer):
    """Checks a batch of shape (N, height, width, channels), and gives (N, C, H, W) floats."""

    in_pytorch = False

    def __init__(self, height: int, width: int, channels: int) -> None:
        super().__init__()
        self.height, self.width, self.channels = height, width, channels

    def forward(self, images: Node) -> Node:
        size = (self.height, self.width, self.channels)
        return ChannelsFirst((0, 3, 1, 2), size)(images) * np.float32(1)


@replaceable
def channel_statistics(data: Array) -> tuple[Array, Array]:
    """Return two arrays of shape (channels,): each channel's mean and its standard deviation.

    `data` has the shape (examples, channels, ...), with any number of further axes, or none.
    The deviation is that of `np.std`, except that a deviation of 0 is returned as 1.
    """
    axes = (0, *range(2, data.ndim))
    mean, deviation = data.mean(axis=axes), data.std(axis=axes)
    return mean, np.where(deviation > 0, deviation, 1)


class Standardize(Layer):
    """Subtracts a data set's mean and divides by its deviation, for each channel or feature.

    Both are buffers, so they are saved with the model. Leave `data` out to load them instead.
    """

    in_pytorch = False

    def __init__(self, data: Any = None) -> None:
        super().__init__()
        self.mean, self.std = Buffer.unfilled(None), Buffer.unfilled(None)
        if data is not None:
            array = as_array(data).astype(np.float64)
            if array.ndim < 2 or not array.size or not np.isfinite(array).all():
                raise ValueError(
                    "Standardize needs finite data of shape (examples, channels, ...)."
                )
            # Measured from the first example, a constant channel has a deviation of exactly 0.
            origin = array[(slice(1), slice(None), *[slice(1)] * (array.ndim - 2))]
            mean, deviation = channel_statistics(array - origin)
            self.mean.data = np.reshape(mean, origin.shape[1:]) + origin[0]
            self.std.data = np.reshape(deviation, origin.shape[1:])

    def forward(self, x: Node) -> Node:
        if not self.mean.is_filled:
            raise RuntimeError("Standardize has no statistics: give it data, or load a checkpoint.")
        return (x - self.mean) / self.std
