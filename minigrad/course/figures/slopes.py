"""Figures of slopes: tangents, gradients on a map, descent, and arrays beside their gradients."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from minigrad.course.figures.common import show_numbers
from minigrad.executor import Executor
from minigrad.graph import Array, Node


def plot_tangents(output: Node, slope: Node, x: Node, xs: Array, at: Sequence[float]) -> None:
    """Draw `output` over `xs`, with a short line of the given `slope` at each point of `at`."""
    _, axes = plt.subplots(figsize=(7, 3.2), layout="constrained")
    axes.plot(xs, Executor(output).run({x: xs}))
    reach = np.array([-1, 1]) * np.ptp(xs) / 22
    for point in at:
        height, steepness = Executor([output, slope]).run({x: point})
        axes.plot(point + reach, height + steepness * reach, color="C1", linewidth=2)
        axes.plot(point, height, "o", color="C1")
        clear_of_the_line = (-28 if steepness > 0 else 6, 7)
        label = f"{steepness:z.2f}"
        axes.annotate(label, (point, height), clear_of_the_line, textcoords="offset points")
    axes.set(xlabel=x.name, ylabel="y", title="Tangents, each labelled with its slope")
    axes.margins(y=0.12)
    axes.grid(alpha=0.25)
    plt.show()


def plot_gradient_field(f: Callable[[Array], Any], gradient: Callable[[Array], Array]) -> None:
    """Map a function of two coordinates from -2 to 2, with its gradient as arrows."""
    figure, axes = plt.subplots(figsize=(5.2, 4), layout="constrained")
    fine, coarse = np.linspace(-2, 2, 60), np.linspace(-1.6, 1.6, 9)
    heights = [[f(np.array([a, b])) for a in fine] for b in fine]
    figure.colorbar(axes.contourf(fine, fine, heights, 12, cmap="YlGn", alpha=0.8), label="height")
    arrows = np.array([[gradient(np.array([a, b])) for a in coarse] for b in coarse])
    axes.quiver(coarse, coarse, arrows[..., 0], arrows[..., 1])
    axes.set(xlabel="first coordinate", ylabel="second coordinate", aspect="equal")
    plt.show()


def plot_descents(loss: Node, x: Node, xs: Array, paths: Mapping[str, Sequence[float]]) -> None:
    """Draw `loss` over `xs` once for each named path, with that path's steps on it."""
    size, height_at = (3.1 * len(paths), 3), Executor(loss)
    _, grid = plt.subplots(
        1, len(paths), figsize=size, layout="constrained", sharey=True, squeeze=False
    )
    for axes, (title, path) in zip(grid.flat, paths.items(), strict=True):
        heights = height_at.run({x: np.array(path)})
        axes.plot(xs, height_at.run({x: xs}))
        axes.plot(path, heights, ".-", color="C1", linewidth=0.8)
        axes.plot(path[-1], heights[-1], "k*", markersize=11, label="last step")
        axes.set(xlabel=x.name, title=title)
    grid[0, 0].set_ylabel("loss")
    grid[0, 0].legend(frameon=False, loc="upper center")
    plt.show()


def show_arrays(arrays: Mapping[str, Any]) -> None:
    """Draw small named arrays of up to two axes side by side, each under its shape."""
    show_numbers({f"{name}\n{np.shape(x)}": np.atleast_2d(x) for name, x in arrays.items()})


def plot_fit(x: Array, y: Array, lines: Mapping[str, Array]) -> None:
    """Draw measurements `y` at the sorted points `x`, and named predictions at the same points."""
    figure, axes = plt.subplots(figsize=(8, 3.4), layout="constrained")
    axes.plot(x, y, ".", color="#6b7280", label="data")
    for number, (label, line) in enumerate(lines.items(), 1):
        axes.plot(x, line, "-" if number == len(lines) else "--", label=label)
    axes.set(xlabel="x", ylabel="y")
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    plt.show()
