"""Figures that many chapters draw. Each draws through pyplot and returns nothing."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from minigrad.graph import Array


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


def show_digits(images: Array, labels: Sequence[Any], guesses: Sequence[Any] | None = None) -> None:
    """Draw grey images of shape (N, 1, H, W) under their labels, with wrong guesses in red."""
    columns = max(min(len(images), 12), 1)
    rows = max(math.ceil(len(images) / columns), 1)
    size = (0.8 * columns, (0.95 if guesses is None else 1.15) * rows)
    _, grid = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    for axes in grid.flat:
        axes.set_axis_off()
    for position, (axes, image) in enumerate(zip(grid.flat, images, strict=False)):
        label = labels[position]
        guess = label if guesses is None else guesses[position]
        title = str(label) if guesses is None else f"is {label}\nread {guess}"
        axes.imshow(image[0], cmap="gray_r", vmin=0, vmax=1)
        axes.set_title(title, fontsize=9, color="black" if guess == label else "#b91c1c")
    plt.show()
