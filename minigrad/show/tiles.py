"""Feature maps laid side by side as one picture, with a colour scale that tells the truth."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from minigrad.graph import Array
from minigrad.replaceable import replaceable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NOT_FINITE = (255, 0, 255)  # magenta, which neither colour map uses
LARGEST_TILE = 256  # pixels; a figure has no room to show more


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

    def paint(self, values: Array) -> Array:
        """Return the colour of each value, as a last axis of three bytes."""
        finite = np.isfinite(values)
        position = np.where(finite, values, 0) / np.float64(self.high - self.low)
        level = (256 * position + (128 if self.low < 0 else 0)).clip(0, 255).astype(np.intp)
        return palette(self.colors).take(np.where(finite, level, 256), axis=0)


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


def each_to_its_own_scale(maps: Array) -> Array:
    """Divide each map by its largest magnitude."""
    reach = np.where(np.isfinite(maps), np.abs(maps), 0).max(axis=(-2, -1), keepdims=True)
    return maps / np.where(reach > 0, reach, 1)


def draw_grid(
    figure: Figure,
    maps: Array,
    samples: Sequence[int],
    channels: Sequence[int],
    title: str,
    shared_scale: bool,
) -> None:
    """Fill `figure` with maps of shape (samples, channels, H, W), labelled, beside a colour bar."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    maps = (
        maps.astype(np.float64) if shared_scale else each_to_its_own_scale(maps.astype(np.float64))
    )
    scale = Scale.of(maps)
    if not np.isfinite(maps).all():
        title += "\nmagenta: NaN or infinite"
    skip, zoom = math.ceil(max(maps.shape[2:]) / LARGEST_TILE), math.ceil(24 / max(maps.shape[2:]))
    maps = maps[:, :, ::skip, ::skip].repeat(zoom, axis=2).repeat(zoom, axis=3)
    height, width = maps.shape[2:]
    gap = max(height, width) // 16
    picture = tile_colours(scale.paint(maps), gap)

    # Margins are set in inches: an automatic layout would take longer than all the rest.
    inches = min(10 / picture.shape[1], 5.5 / picture.shape[0], 1.6 / max(height, width))
    across, down = picture.shape[1] * inches, picture.shape[0] * inches
    bar, top = min(max(down, 1.0), 2.5), 0.2 + 0.18 * len(title.splitlines())
    size = (
        max(across + 1.6, 0.075 * len(title.splitlines()[0]) + 0.8),
        max(down, bar) + 0.55 + top,
    )
    figure.set_size_inches(size)

    def panel(left: float, wide: float, high: float) -> tuple[float, float, float, float]:
        return left / size[0], 1 - (top + high) / size[1], wide / size[0], high / size[1]

    axes = figure.add_axes(panel(0.6, across, down))
    axes.imshow(picture, interpolation="nearest" if inches > 0.01 else "antialiased")
    for axis, name, labels, pitch in [
        (axes.xaxis, "channel", channels, width + gap),
        (axes.yaxis, "sample", samples, height + gap),
    ]:
        every = math.ceil(0.22 / (pitch * inches))
        centres = np.arange(len(labels)) * pitch + (pitch - gap - 1) / 2
        axis.set_ticks(centres[::every], [str(label) for label in labels[::every]], fontsize=8)
        axis.set_label_text(name, fontsize=9)
    axes.tick_params(length=0)
    axes.set_frame_on(False)
    figure.text(
        0.6 / size[0], 1 - (top - 0.08) / size[1], title, fontsize=10, va="bottom", parse_math=False
    )
    colors = ScalarMappable(Normalize(scale.low, scale.high), scale.colors)
    legend = figure.colorbar(colors, cax=figure.add_axes(panel(across + 0.72, 0.12, bar)))
    legend.set_ticks([scale.low, (scale.low + scale.high) / 2, scale.high])
    legend.ax.yaxis.set_major_formatter("{x:.3g}")
    legend.ax.tick_params(labelsize=8)
    legend.set_label("value" if shared_scale else "share of map's peak", fontsize=8)
