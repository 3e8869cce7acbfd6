"""Heat maps for the chapter on seeing inside a network."""

from __future__ import annotations

from collections.abc import Mapping

import matplotlib.pyplot as plt

from minigrad.graph import Array
from minigrad.show.tiles import Scale


def show_maps(maps: Mapping[str, Array], size: float = 2.6) -> None:
    """Draw arrays of two axes side by side, each under its name and with its own colour bar."""
    figsize = (1.2 * size * len(maps), size)
    figure, row = plt.subplots(1, len(maps), figsize=figsize, layout="constrained", squeeze=False)
    for axes, (title, values) in zip(row.flat, maps.items(), strict=True):
        low, high, colours = Scale.of(values)
        figure.colorbar(axes.imshow(values, colours, vmin=low, vmax=high), shrink=0.7)
        axes.set(title=title, xlabel="column", ylabel="row")
        axes.locator_params(integer=True)
    plt.show()
