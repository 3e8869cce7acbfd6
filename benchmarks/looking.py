"""How soon the explorer opens and redraws, and `Show` beside a grid of matplotlib subplots."""

from __future__ import annotations

import itertools
import time
from functools import partial
from typing import Any

import numpy as np
import timm
from matplotlib.figure import Figure

import minigrad as mg
from benchmarks.reporting import median_seconds, print_table
from minigrad.show.output import png_of


def explorer_times(model: Any, images: Any, layers: list[str]) -> list[float]:
    """Return the seconds to open, and the milliseconds from each kind of change to the PNG."""
    start = time.perf_counter()
    widget = mg.explore(model, images)
    opening = time.perf_counter() - start
    names, channels = itertools.cycle(layers), itertools.cycle(range(3))
    places = itertools.cycle([0.24, 0.29, 0.34, 0.42, 0.56])  # across the first row of maps
    return [
        opening,
        1000 * median_seconds(lambda: widget.change(layer=next(names))),
        1000 * median_seconds(lambda: widget.change(channel=next(channels))),
        1000 * median_seconds(lambda: widget.on_pointer("move", next(places), 0.28)),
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
    resnet50, vit = map(timm.create_model, ["resnet50", "vit_tiny_patch16_224"])
    # ResNet-50 comes first, so that its opening includes all that the explorer has to import.
    cases = [
        ("ResNet-50 from PyTorch, 2,048 channels", resnet50, cat, ["layer4.1", "layer4.2"]),
        ("ViT-Tiny from PyTorch", vit, cat, ["blocks.10", "blocks.11"]),
        ("ResNet-18, 512 channels", mg.models.resnet18(), cat, ["layer4.0", "layer4.1"]),
        ("LeNet", mg.models.lenet(), digits, ["0", "3"]),
    ]
    rows: list[list[object]] = [[name, *explorer_times(*case)] for name, *case in cases]
    header = ["Model", "Open (s)", "New layer (ms)", "New channel (ms)", "New pixel (ms)"]
    print_table("The explorer", header, rows)
    rows = []
    for grid in grids:
        maps = np.random.default_rng(0).normal(size=(*grid, 24, 24))
        ours, theirs = (median_seconds(partial(draw, maps)) for draw in (with_show, with_subplots))
        rows.append([f"{grid[0]} × {grid[1]}", 1000 * ours, 1000 * theirs, theirs / ours])
    print_table("Drawing feature maps", ["Maps", "Show (ms)", "Subplots (ms)", "Speed-up"], rows)


if __name__ == "__main__":
    main()
