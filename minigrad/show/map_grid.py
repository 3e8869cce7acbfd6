"""The figure that `Show` draws: a labelled grid of feature maps, beside a colour bar."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from minigrad.graph import Array
from minigrad.show.tiles import Scale, each_to_its_own_scale, tile_colours

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

LARGEST_TILE = 256  # pixels; a figure has no room to show more


def bands_for(samples: int, channels: int, height: int, width: int) -> int:
    """Return the rows to give each sample: one, unless that would shrink its maps too far."""

    def pixels(bands: int) -> float:
        return min(1000 / math.ceil(channels / bands), 800 / (samples * bands) * width / height)

    choices = {math.ceil(channels / columns) for columns in range(1, channels + 1)}
    return min(choices, key=lambda bands: (-min(pixels(bands), width, 110), bands))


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
    bands = bands_for(*maps.shape)
    columns = math.ceil(len(channels) / bands)
    spare = [(0, 0), (0, bands * columns - len(channels)), (0, 0), (0, 0), (0, 0)]
    colours = np.pad(scale.paint(maps), spare, constant_values=255)
    picture = tile_colours(colours.reshape(-1, columns, height, width, 3), gap)

    # Margins are set in inches: an automatic layout would take longer than all the rest.
    inches = min(
        10 / picture.shape[1],
        (5.5 if bands == 1 else 8) / picture.shape[0],
        1.6 / max(height, width),
    )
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
    if bands == 1:
        label_axis(axes.xaxis, "channel", channels, width, gap, inches)
    else:
        axes.set_xticks([])
        axes.set_xlabel("each map has its channel in its corner", fontsize=9)
        chip = {"facecolor": "white", "linewidth": 0, "pad": 1}
        for sample, place in np.ndindex(len(samples), len(channels)):
            row, column = divmod(sample * bands * columns + place, columns)
            corner = column * (width + gap), row * (height + gap)
            axes.text(*corner, str(channels[place]), fontsize=7, va="top", bbox=chip)
    label_axis(axes.yaxis, "sample", np.repeat(samples, bands).tolist(), height, gap, inches)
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


def label_axis(
    axis: Axis, name: str, labels: Sequence[int], side: int, gap: int, inches: float
) -> None:
    """Number the rows or the columns of a grid, as many of them as there is room for."""
    every = math.ceil(0.22 / ((side + gap) * inches))
    centres = np.arange(len(labels)) * (side + gap) + (side - 1) / 2
    axis.set_ticks(centres[::every], [str(label) for label in labels[::every]], fontsize=8)
    axis.set_label_text(name, fontsize=9)
