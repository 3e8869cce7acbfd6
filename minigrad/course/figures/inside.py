"""Heat maps for the chapter on seeing inside a network."""

from __future__ import annotations

from collections.abc import Mapping

import matplotlib.pyplot as plt

from minigrad.graph import Array
from minigrad.show.tiles import Scale


def show_maps(maps: Mapping[str, Array], digit: Array | None = None, size: float = 2.6) -> None:
    """Draw named arrays of two axes in a row, each with its own colour bar.

    A `digit`, of shape (1, H, W), is drawn before them, as ink on paper.
    """
    panels = [(title, values, Scale.of(values)) for title, values in maps.items()]
    if digit is not None:
        panels.insert(0, ("the digit", digit[0], Scale(0, 1, "gray_r")))
    figsize = (1.2 * size * len(panels), size)
    figure, row = plt.subplots(1, len(panels), figsize=figsize, layout="constrained", squeeze=False)
    for axes, (title, values, (low, high, colours)) in zip(row.flat, panels, strict=True):
        figure.colorbar(axes.imshow(values, colours, vmin=low, vmax=high), shrink=0.7)
        axes.set(title=title, xlabel="column", ylabel="row")
        axes.locator_params(integer=True)
    plt.show()
