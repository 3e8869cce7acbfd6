"""Feature maps laid side by side as one picture, with a colour scale that tells the truth."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from minigrad.graph import Array
from minigrad.replaceable import replaceable

NOT_FINITE = (255, 0, 255)  # magenta, which neither colour map uses


@replaceable
def colour_limits(values: Array) -> tuple[float, float]:
    """Return the values (low, high) at the two ends of a colour scale for the array `values`.

    Ignore NaN and infinities. Let `reach` be the largest magnitude among the rest, or 1 if that
    is 0 or nothing is left. The scale runs from -reach to reach if any value is negative, and
    otherwise from 0 to reach.
    """
    finite = values[np.isfinite(values)]
    reach = float(np.abs(finite).max(initial=0)) or 1.0
    return (-reach if (finite < 0).any() else 0.0), reach


class Scale(NamedTuple):
    """The values at the two ends of a colour map, and that map's name in matplotlib."""

    low: float
    high: float
    colors: str

    @staticmethod
    def of(values: Array) -> Scale:
        """Start from zero, or centre on it for signed values. Both maps suit the colour-blind."""
        low, high = colour_limits(values if values.dtype.kind == "f" else values.astype(float))
        return Scale(float(low), float(high), "RdBu_r" if low < 0 else "viridis")

    def unit(self) -> Scale:
        """Return the same colours, for values that have been divided by their reach."""
        return Scale(self.low / self.high, 1.0, self.colors)

    def levels(self, values: Array) -> Array:
        """Return the place of each value in the palette."""
        finite = np.isfinite(values)
        position = np.where(finite, values, 0) / np.float64(self.high - self.low)
        level = (256 * position + (128 if self.low < 0 else 0)).clip(0, 255).astype(np.intp)
        return np.where(finite, level, 256)

    def paint(self, values: Array) -> Array:
        """Return the colour of each value, as a last axis of three bytes."""
        return palette(self.colors).take(self.levels(values), axis=0)


def pale_limit(values: Array) -> float:
    """Return the end of a colour scale on which every value is pale enough to write on."""
    return 2 * float(np.abs(values[np.isfinite(values)]).max(initial=0)) or 1


@functools.cache
def palette(name: str) -> Array:
    """Return the 256 colours of one of matplotlib's maps, followed by `NOT_FINITE`."""
    from matplotlib import colormaps

    colours = colormaps[name](np.arange(256), bytes=True)[:, :3]
    return np.vstack([colours, NOT_FINITE]).astype(np.uint8)


@replaceable
def tile(maps: Array, gap: int, fill: float) -> Array:
    """Lay `maps`, of shape (rows, columns, H, W), out as one picture with two axes.

    `maps[r, c]` goes in row r and column c of the grid. Neighbours are `gap` pixels apart, which
    may be 0, and those pixels hold `fill`. There is no gap around the outside.
    """
    rows, columns, height, width = maps.shape
    cells = np.full((rows, height + gap, columns, width + gap), fill, maps.dtype)
    cells[:, :height, :, :width] = maps.transpose(0, 2, 1, 3)
    picture = cells.reshape(rows * (height + gap), columns * (width + gap))
    return picture[: len(picture) - gap, : picture.shape[1] - gap]


def tile_colours(colours: Array, gap: int) -> Array:
    """Lay out coloured maps, of shape (rows, columns, H, W, 3), with white between them."""
    bands = [tile(colours[..., band], gap, 255) for band in range(3)]
    return np.stack(bands, axis=-1).astype(np.uint8, copy=False)


def mosaic(colours: Array) -> Array:
    """Lay out coloured maps, of shape (N, H, W, 3), in a grid that is as square as can be."""
    count, height, width, _ = colours.shape
    columns = math.ceil(math.sqrt(count))
    grid = np.full((math.ceil(count / columns) * columns, height, width, 3), 255, np.uint8)
    grid[:count] = colours
    return tile_colours(grid.reshape(-1, columns, height, width, 3), int(height * width > 1))


def each_to_its_own_scale(maps: Array, clipped: float = 0) -> Array:
    """Divide each map by its largest magnitude, once that fraction of its pixels is `clipped`."""
    sizes = np.where(np.isfinite(maps), np.abs(maps), 0).reshape(*maps.shape[:-2], -1)
    reach = sizes.max(axis=-1)
    if count := int(clipped * sizes.shape[-1]):
        lower = np.partition(sizes, -count - 1)[..., -count - 1]
        reach = np.where(lower > 0, lower, reach)
    return maps / np.where(reach > 0, reach, 1)[..., None, None]
