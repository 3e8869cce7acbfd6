"""Figures for judging a classifier. Class names are drawn as they are, never as formulas."""

from __future__ import annotations

import math
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import MaxNLocator

from minigrad.graph import Array

MOST_NUMBERED = 20  # with more classes than this, the counts would be too small to read


def show_pictures(images: Array, titles: Sequence[str], columns: int = 10) -> None:
    """Draw grey or colour images of shape (N, C, H, W), each under its title."""
    if not len(images):
        print("There are no pictures to show.")
        return
    rows, lines = math.ceil(len(images) / columns), max(title.count("\n") for title in titles)
    size = (0.95 * columns, (1.15 + 0.15 * lines) * rows)
    _, grid = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    for axes in grid.flat[len(images) :]:
        axes.set_axis_off()
    for axes, image, title in zip(grid.flat, images, titles, strict=False):
        axes.imshow(image.transpose(1, 2, 0).clip(0, 1), cmap="gray_r", vmin=0, vmax=1)
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set_color("#cbd5e1")
        axes.set_title("\n".join(map(shortened, title.split("\n"))), fontsize=8, parse_math=False)
    plt.show()


def show_confusion(matrix: Array, classes: Sequence[str]) -> None:
    """Draw a confusion matrix. Only mistakes are coloured, or the diagonal would drown them."""
    side = min(2.6 + 0.28 * len(classes), 10)
    figure, axes = plt.subplots(figsize=(side + 1, side), layout="constrained")
    mistakes = np.ma.masked_array(matrix, np.eye(len(matrix), dtype=bool))
    most = int(mistakes.filled(1).max())
    picture = axes.imshow(mistakes, cmap=plt.get_cmap("Oranges").with_extremes(bad="#e2e8f0"))
    picture.set_clim(0, most)
    figure.colorbar(picture, label="mistakes", shrink=0.8, ticks=MaxNLocator(integer=True))
    names = [shortened(name) for name in classes]
    turn = 90 if max(map(len, names)) > 2 else 0
    axes.set_xticks(range(len(names)), names, rotation=turn, parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="the model's guess", ylabel="the true class")
    for row, column in np.argwhere(matrix) if len(matrix) <= MOST_NUMBERED else []:
        count = matrix[row, column]
        ink = "white" if row != column and count > 0.6 * most else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=ink, fontsize=8)
    plt.show()


def shortened(name: str, length: int = 16) -> str:
    """Cut a name that would run into its neighbours."""
    return name if len(name) <= length else name[: length - 1] + "…"
