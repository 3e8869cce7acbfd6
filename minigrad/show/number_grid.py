"""A small array drawn as a grid of shaded cells, each with its number."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from minigrad.graph import Array
from minigrad.show.tiles import pale_limit


def draw_numbers(axes: Axes, values: Array, title: str, fontsize: float = 10) -> None:
    """Draw a 2-D array, red where it is positive and blue where it is negative."""
    limit = pale_limit(values)
    axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit)
    rows, columns = values.shape
    axes.hlines(np.arange(rows) - 0.5, -0.5, columns - 0.5, color="#ccc", linewidth=0.6)
    axes.vlines(np.arange(columns) - 0.5, -0.5, rows - 0.5, color="#ccc", linewidth=0.6)
    for (row, column), value in np.ndenumerate(values):
        axes.text(column, row, short(value), ha="center", va="center", fontsize=fontsize)
    axes.set(xticks=[], yticks=[], xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5))
    axes.set_title(title, fontsize=10)


def short(value: float) -> str:
    """Write a number with at most two decimals, and never as minus zero."""
    return f"{round(float(value), 2) + 0:g}"
