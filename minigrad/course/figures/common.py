"""Figures that many chapters draw. They draw through pyplot."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from minigrad.graph import Array
from minigrad.show.number_grid import draw_numbers

BLUE, ORANGE = "#dbeafe", "#fde6c8"  # pale enough to write on


def plot_curves(
    x: Any, curves: Mapping[str, Any], xlabel: str, ylabel: str, title: str = "", **settings: Any
) -> None:
    """Draw named curves over `x`. `settings` go to the axes, as in `yscale="log"`."""
    _, axes = plt.subplots(figsize=(6 + 2 * (len(curves) > 1), 3.2), layout="constrained")
    for number, (label, y) in enumerate(curves.items()):
        axes.plot(x, y, ["-", "--", "-.", ":"][number % 4], label=label)
    axes.set(xlabel=xlabel, ylabel=ylabel, title=title, **settings)
    if np.asarray(x).dtype.kind == "i" and "xscale" not in settings:
        axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.25)
    if len(curves) > 1:
        axes.figure.legend(loc="outside right center", frameon=False)
    plt.show()


def show_numbers(arrays: Mapping[str, Array]) -> None:
    """Draw named small arrays in a row, with their numbers. Leading axes of size 1 are dropped."""
    grids: list[Array] = [np.reshape(array, np.shape(array)[-2:]) for array in arrays.values()]
    cell, gap = 0.45, 0.5  # inches
    width = sum(cell * grid.shape[1] + gap for grid in grids)
    height = cell * max(map(len, grids)) + gap
    figure, left = plt.figure(figsize=(width, height)), gap / 2
    for title, grid in zip(arrays, grids, strict=True):
        tall, wide = cell * np.array(grid.shape)
        bottom = (height - tall) / 2 - gap / 4
        box = (left / width, bottom / height, wide / width, tall / height)
        draw_numbers(figure.add_axes(box), grid, title)
        left += wide + gap
    plt.show()


def show_digits(
    images: Array, labels: Sequence[Any], guesses: Sequence[Any] | None = None, title: str = ""
) -> None:
    """Draw grey images of shape (N, 1, H, W) under their labels, with wrong guesses in red."""
    captions = [str(label) for label in labels]
    if guesses is not None:
        captions = [f"is {x}\nread {guess}" for x, guess in zip(labels, guesses, strict=True)]
    panels = draw_pictures(images, captions, columns=12, inches=0.8, title=title)
    for axes, label, guess in zip(panels, labels, [] if guesses is None else guesses, strict=False):
        axes.title.set_color("black" if guess == label else "#b91c1c")
    plt.show()


def draw_pictures(
    images: Array, captions: Sequence[str], columns: int, inches: float, title: str = ""
) -> list[Axes]:
    """Draw images of shape (N, C, H, W) in rows, grey ones as ink on paper. Return their axes."""
    if not len(images):
        print("There are no pictures to show.")
        return []
    rows, lines = math.ceil(len(images) / columns), max(text.count("\n") for text in captions) + 1
    size = (inches * columns, (inches + 0.17 * lines) * rows + 0.3 * bool(title))
    figure = plt.figure(figsize=size, layout="constrained")
    if title:
        figure.suptitle(title, fontsize=10)
    for number, (image, caption) in enumerate(zip(images, captions, strict=True), 1):
        axes = figure.add_subplot(rows, columns, number, xticks=[], yticks=[])
        axes.imshow(image.transpose(1, 2, 0).clip(0, 1), cmap="gray_r", vmin=0, vmax=1)
        axes.spines[:].set_color("#cbd5e1")
        axes.set_title(caption, fontsize=8, parse_math=False)
    return figure.axes


def draw_flow(
    axes: Axes, boxes: Mapping[str, tuple[float, float, str]], links: Sequence[tuple[str, str, str]]
) -> None:
    """Draw named boxes, each given as (x, y, colour), with arrows between them.

    A link names two boxes, and then a route as one of matplotlib's connection styles.
    """
    axes.set_axis_off()
    frames = {}
    for name, (x, y, colour) in boxes.items():
        box = {"boxstyle": "round,pad=0.45", "facecolor": colour, "edgecolor": "#64748b"}
        frames[name] = axes.text(x, y, name, ha="center", va="center", bbox=box).get_bbox_patch()
    for start, end, route in links:
        ends = {"patchA": frames[start], "patchB": frames[end]}
        arrow = {"arrowstyle": "->", "connectionstyle": route, **ends}
        axes.annotate("", boxes[end][:2], boxes[start][:2], arrowprops=arrow, zorder=4)
