"""Figures for the capstone. Class names are drawn as they are, never as formulas."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import MaxNLocator

from minigrad.course.figures.common import BLUE, ORANGE, draw_flow, draw_pictures
from minigrad.graph import Array

MOST_NUMBERED = 20  # with more classes than this, the counts would be too small to read


def draw_project() -> None:
    """Draw the way from a heap of pictures, through three sets of them, to a finished model."""
    _, axes = plt.subplots(figsize=(9, 2.8), layout="constrained")
    axes.set(xlim=(-0.4, 4.5), ylim=(-0.3, 2.3))
    boxes = {
        "pictures": (0, 1, "white"),
        "training set": (1, 2, ORANGE),
        "validation set": (1, 1, ORANGE),
        "test set": (1, 0, ORANGE),
        "augment": (2, 2, BLUE),
        "train a network": (3, 2, BLUE),
        "study its mistakes": (3, 1, BLUE),
        "test it, once": (3, 0, BLUE),
        "PyTorch source": (4.1, 0, "white"),
    }
    routes = [
        ["pictures", "training set", "augment", "train a network", "study its mistakes"],
        ["pictures", "validation set", "study its mistakes", "test it, once"],
        ["pictures", "test set", "test it, once", "PyTorch source"],
    ]
    links = [(start, end, "arc3") for route in routes for start, end in itertools.pairwise(route)]
    draw_flow(axes, boxes, [*links, ("study its mistakes", "train a network", "arc3,rad=0.9")])
    axes.text(3.3, 1.5, "change one thing", va="center", style="italic")
    plt.show()


def show_pictures(images: Array, titles: Sequence[str], columns: int = 10) -> None:
    """Draw grey or colour images of shape (N, C, H, W), each under its title."""
    captions = ["\n".join(map(shortened, title.split("\n"))) for title in titles]
    draw_pictures(images, captions, columns, inches=0.95)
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
        axes.text(column, row, f"{count:g}", ha="center", va="center", color=ink, fontsize=8)
    plt.show()


def shortened(name: str, length: int = 16) -> str:
    """Cut a name that would run into its neighbours."""
    return name if len(name) <= length else name[: length - 1] + "…"
