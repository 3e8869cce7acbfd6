"""Figures of what a model loses and saves when it is made smaller."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import LogLocator

from minigrad.graph import Array


def plot_tradeoffs(methods: Mapping[str, Sequence[tuple[float, float]]]) -> None:
    """Draw each method's models, given as (bytes, accuracy). Up and to the left is better."""
    _, axes = plt.subplots(figsize=(8, 3.6), layout="constrained")
    for marker, (name, points) in zip("*os^Dv", methods.items(), strict=False):
        sizes, accuracies = np.transpose(sorted(points))
        axes.plot(
            sizes / 1000, 100 * accuracies, f"{marker}-", label=name, ms=6 + 8 * (marker == "*")
        )
    axes.set(xscale="log", xlabel="size when stored (kB)", ylabel="test accuracy (%)")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    axes.grid(alpha=0.25)
    axes.figure.legend(loc="outside right center", frameon=False)
    plt.show()


def show_unit_weights(versions: Mapping[str, Array], units: int = 8) -> None:
    """Draw a row for each version of a first layer, with what some of its units look for."""
    figure, rows = plt.subplots(
        len(versions), units, figsize=(1.6 + 0.85 * units, 0.9 * len(versions)), squeeze=False
    )
    limits = np.abs(next(iter(versions.values()))).max(axis=1)
    for row, (name, weights) in zip(rows, versions.items(), strict=True):
        for axes, unit, limit in zip(row, weights, limits, strict=False):
            axes.imshow(unit.reshape(28, 28), cmap="RdBu_r", vmin=-limit, vmax=limit)
            axes.set(xticks=[], yticks=[])
        row[0].set_ylabel(name, rotation=0, ha="right", va="center")
    figure.set_layout_engine("constrained")
    plt.show()


def show_soft_targets(image: Array, targets: Mapping[str, Array]) -> None:
    """Draw a digit, and beside it a bar chart of each named set of probabilities."""
    _, (picture, *panels) = plt.subplots(
        1, 1 + len(targets), figsize=(8, 2.2), layout="constrained"
    )
    picture.imshow(image[0], cmap="gray_r")
    picture.set_axis_off()
    for axes, (name, probabilities) in zip(panels, targets.items(), strict=True):
        axes.bar(range(len(probabilities)), probabilities, tick_label=range(len(probabilities)))
        axes.set(title=name, xlabel="class", ylabel="probability", ylim=(0, 1))
    plt.show()
