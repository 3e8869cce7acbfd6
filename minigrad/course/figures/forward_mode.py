"""Figures for forward mode: a curve with its tangents, and routes down a valley."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from minigrad.graph import Array


def plot_flight(points: Array, moves: Array, title: str) -> None:
    """Draw a flight through `points`, of shape (N, 2), with their moves as arrows to scale."""
    _, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    axes.plot(*points.T, "o", markersize=3)
    tails, arrows = points[::-3].T, moves[::-3].T  # any more would run into one another
    axes.quiver(*tails, *arrows, angles="xy", scale_units="xy", scale=1, width=0.004, color="C1")
    axes.update_datalim(points + moves)
    axes.set(xlabel="distance (m)", ylabel="height (m)", title=title, aspect="equal")
    axes.autoscale_view()
    axes.grid(alpha=0.25)
    plt.show()


def plot_routes(height: Callable[[Array], Array], routes: Mapping[str, Any], bottom: Any) -> None:
    """Draw named routes, each a list of points, on a map of `height` with its `bottom` starred."""
    every = np.concatenate(list(routes.values()))
    grid = np.array(np.meshgrid(*np.linspace(every.min(0) - 0.4, every.max(0) + 0.4, 150).T))
    _, axes = plt.subplots(figsize=(7.5, 4), layout="constrained")
    axes.contour(*grid, np.log1p(height(grid)), levels=12, colors="0.75", linewidths=0.7)
    for (label, route), style in zip(routes.items(), [".-", "o--", "s:"], strict=False):
        axes.plot(*np.transpose(route), style, markersize=4, label=label)
    axes.plot(*bottom, "k*", markersize=11, label="the bottom")
    axes.set(xlabel="p[0]", ylabel="p[1]")
    axes.figure.legend(loc="outside right center", frameon=False)
    plt.show()
