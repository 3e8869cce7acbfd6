"""Figures of a classifier: its scores, its probabilities and its weights."""

from __future__ import annotations

import matplotlib.pyplot as plt
import numpy as np

from minigrad.graph import Array
from minigrad.show.number_grid import draw_numbers


def show_reading(image: Array, scores: Array, probabilities: Array) -> None:
    """Draw one image of shape (1, H, W) beside its score and its probability for each class."""
    _, (picture, *charts) = plt.subplots(
        1, 3, figsize=(8.5, 2.4), width_ratios=[1, 2, 2], layout="constrained"
    )
    picture.imshow(image[0], cmap="gray_r", vmin=0, vmax=1)
    picture.set_axis_off()
    classes = np.arange(len(scores))
    for axes, values, label in zip(
        charts, [scores, probabilities], ["score", "probability"], strict=True
    ):
        axes.bar(classes, values)
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set(xlabel="digit", ylabel=label, xticks=classes)
    charts[1].set_ylim(0, 1)
    plt.show()


def show_weights(weights: Array) -> None:
    """Draw each row of `weights` as a square picture: red above 0, and blue below."""
    side, limit = round(weights.shape[1] ** 0.5), np.abs(weights).max()
    figure, grid = plt.subplots(2, len(weights) // 2, figsize=(8, 3.5), layout="constrained")
    for digit, (axes, row) in enumerate(zip(grid.flat, weights, strict=True)):
        image = axes.imshow(row.reshape(side, side), cmap="RdBu_r", vmin=-limit, vmax=limit)
        axes.set(title=str(digit), xticks=[], yticks=[])
    figure.colorbar(image, ax=grid, label="weight")
    plt.show()


def show_jacobian(jacobian: Array) -> None:
    """Draw the derivative of each probability by each score, with its value written on it."""
    _, axes = plt.subplots(figsize=(3, 3), layout="constrained")
    draw_numbers(axes, jacobian, "the Jacobian")
    ticks = np.arange(len(jacobian))
    axes.set(xlabel="score j", ylabel="probability i", xticks=ticks, yticks=ticks)
    plt.show()
