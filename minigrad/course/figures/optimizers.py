"""Optimisers racing down a surface, and the playground in which they train a network."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from minigrad.autodiff import gradients
from minigrad.executor import Executor
from minigrad.graph import Array
from minigrad.nn import Parameter
from minigrad.optim import Optimizer
from minigrad.show.widgets.playground import Playground

__all__ = ["Playground", "show_race"]

Surface = Callable[[Any, Any], Any]  # a formula that works on nodes and on arrays
Entrant = Callable[[list[Parameter]], Optimizer]


def path_of(surface: Surface, entrant: Entrant, start: tuple[float, float], steps: int) -> Array:
    """Return the points that an optimiser visits, with shape (2, steps + 1)."""
    point = Parameter(start, np.float64)
    optimizer, slope = entrant([point]), Executor(gradients(surface(point[0], point[1]), point))
    path = [point.data.copy()]
    for _ in range(steps):
        point.grad = slope.run()
        optimizer.step()
        path.append(point.data.copy())
    return np.transpose(path)


def show_race(
    surface: Surface,
    entrants: Mapping[str, Entrant],
    start: tuple[float, float] = (-4, 1),
    steps: int = 60,
) -> None:
    """Draw each optimiser's path on a map of `surface`, whose lowest point is 0 at the origin."""
    figure, (chart, curve) = plt.subplots(
        1, 2, figsize=(9.5, 3.6), width_ratios=[3, 2], layout="constrained"
    )
    reach = 1.2 * np.abs(start).max()
    a, b = np.meshgrid(np.linspace(-reach, reach / 2, 150), np.linspace(-reach, reach, 150) / 3)
    chart.contour(a, b, np.sqrt(surface(a, b)), 14, colors="lightgrey", linewidths=0.8)
    for number, (name, entrant) in enumerate(entrants.items()):
        path = path_of(surface, entrant, start, steps)
        style: dict[str, Any] = {"marker": "os^v"[number % 4], "markersize": 3, "linewidth": 1}
        chart.plot(*path, label=name, **style)
        curve.plot(surface(*path), markevery=5, **style)
    chart.plot(0, 0, "k*", markersize=10)
    chart.set(xlabel="a", ylabel="b", xlim=(a.min(), a.max()), ylim=(b.min(), b.max()))
    curve.set(xlabel="step", ylabel="loss", yscale="log")
    curve.grid(alpha=0.25)
    figure.legend(loc="outside upper center", ncols=len(entrants), frameon=False)
    plt.show()
