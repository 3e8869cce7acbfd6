"""How soon the explorer redraws, and `Show` beside a grid of matplotlib subplots."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import minigrad as mg
from benchmarks.reporting import median_seconds, print_table
from minigrad.show.output import png_of


def redraws(model: mg.nn.Module, images: Any, layers: list[str]) -> list[float]:
    """Return the milliseconds from a change of layer, and of channel, to the finished PNG."""
    widget = mg.explore(model, images)
    names, channels = itertools.cycle(layers), itertools.cycle(range(6))
    return [
        1000 * median_seconds(lambda: widget.change(layer=next(names))),
        1000 * median_seconds(lambda: widget.change(channel=next(channels))),
    ]


def with_show(maps: Any) -> bytes:
    return png_of(mg.Show().figure(maps))


def with_subplots(maps: Any) -> bytes:
    figure = Figure(figsize=(11, 3))
    grid = figure.subplots(*maps.shape[:2], squeeze=False)
    for place in np.ndindex(grid.shape):
        grid[place].imshow(maps[place])
        grid[place].set_axis_off()
    return png_of(figure)


def main(grids: tuple[tuple[int, int], ...] = ((3, 8), (8, 32))) -> None:
    digits, cat = mg.data.digits()[1][0][:8], mg.data.photo("cat", 224)
    rows: list[list[object]] = [
        ["LeNet", *redraws(mg.models.lenet(), digits, ["0", "3"])],
        ["ResNet-18, 512 channels", *redraws(mg.models.resnet18(), cat, ["layer4.0", "layer4.1"])],
    ]
    print_table("The explorer's redraw", ["Model", "New layer (ms)", "New channel (ms)"], rows)
    rows = []
    for grid in grids:
        maps = np.random.default_rng(0).normal(size=(*grid, 24, 24))
        ours, theirs = (median_seconds(partial(draw, maps)) for draw in (with_show, with_subplots))
        rows.append([f"{grid[0]} × {grid[1]}", 1000 * ours, 1000 * theirs, theirs / ours])
    print_table("Drawing feature maps", ["Maps", "Show (ms)", "Subplots (ms)", "Speed-up"], rows)


if __name__ == "__main__":
    main()
