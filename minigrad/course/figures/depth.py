"""Figures for deep networks: a residual block, and what a classifier makes of photos."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np

from minigrad.executor import Executor
from minigrad.graph import Array, constant
from minigrad.ops import softmax


def draw_residual_block() -> None:
    """Draw the branch of a residual block, and the shortcut that goes round it."""
    _, axes = plt.subplots(figsize=(9, 2), layout="constrained")
    axes.set(xlim=(-0.3, 8.6), ylim=(-0.6, 1.5))
    axes.set_axis_off()
    row = ["x", "conv1", "bn1", "act1", "conv2", "bn2", "+", "act2", "output"]
    places = {name: (position, 0) for position, name in enumerate(row)} | {"downsample": (3, 1)}
    boxes = {}
    for name, (x, y) in places.items():
        fill = {"x": "white", "output": "white", "downsample": "#fde6c8"}.get(name, "#dbeafe")
        box = {"boxstyle": "round,pad=0.45", "facecolor": fill, "edgecolor": "#64748b"}
        boxes[name] = axes.text(x, y, name, ha="center", va="center", bbox=box).get_bbox_patch()
    links = [(start, end, "arc3") for start, end in itertools.pairwise(row)]
    links += [("x", "downsample", "angle,angleA=90,angleB=0,rad=8")]
    links += [("downsample", "+", "angle,angleA=0,angleB=90,rad=8")]
    for start, end, route in links:
        ends = {"patchA": boxes[start], "patchB": boxes[end]}
        arrow = {"arrowstyle": "->", "connectionstyle": route, **ends}
        axes.annotate("", places[end], places[start], arrowprops=arrow, zorder=4)
    axes.text(3, 1.35, "the shortcut", ha="center", style="italic")
    axes.text(3, -0.5, "the branch", ha="center", style="italic")
    plt.show()


def show_guesses(photos: Array, scores: Array, classes: Sequence[str], count: int = 4) -> None:
    """Draw each colour photo above the probabilities of its `count` likeliest classes."""
    size, shape = (3.2 * len(photos), 3.8), (2, len(photos))
    _, grid = plt.subplots(
        *shape, figsize=size, height_ratios=[2, 1], layout="constrained", squeeze=False
    )
    probabilities = Executor(softmax(constant(scores))).run()
    for (above, below), photo, row in zip(grid.T, photos, probabilities, strict=True):
        above.imshow(photo.transpose(1, 2, 0))
        above.set_axis_off()
        best = np.argsort(row)[-count:]
        below.barh(range(len(best)), 100 * row[best], tick_label=[classes[i] for i in best])
        below.set(xlim=(0, 100), xlabel="probability (%)")
    plt.show()
