"""Figures for the projects."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from minigrad.course.figures.common import BLUE, ORANGE, draw_flow
from minigrad.graph import Array

STRAIGHT = "arc3"


def plot_boundary(
    points: Array, labels: Array, models: Mapping[str, Callable[..., Any]] = {}
) -> None:
    """Draw labelled points in the plane, over the output of each of some named scalar MLPs."""
    count = max(len(models), 1)
    _, grid = plt.subplots(
        1, count, figsize=(1.2 + 2.9 * count, 2.8), squeeze=False, layout="constrained"
    )
    xs, ys = (np.linspace(-reach, reach, 25).tolist() for reach in 1.2 * np.abs(points).max(axis=0))
    for axes, (title, model) in zip(grid.flat, models.items(), strict=False):
        outputs = np.array([[model([x, y])[0].data for x in xs] for y in ys])
        levels = np.linspace(-1.5, 1.5, 13)
        axes.contourf(xs, ys, outputs, levels, cmap="RdBu_r", alpha=0.6, extend="both")
        axes.contour(xs, ys, outputs, [0], colors="black", linewidths=1)
        axes.set_title(title)
    for axes in grid.flat:
        for label, (colour, marker) in enumerate([("#1d4ed8", "o"), ("#b91c1c", "^")]):
            axes.scatter(*points[labels == label].T, c=colour, marker=marker, edgecolors="white")
        axes.set_xlabel("first input")
    grid[0, 0].set_ylabel("second input")
    plt.show()


def draw_training_step() -> None:
    """Draw what passes between the objects in one step of training."""
    _, axes = plt.subplots(figsize=(8.5, 2.4), layout="constrained")
    boxes = {
        "DataLoader": (0.0, 1.0, BLUE),
        "Module": (1.0, 1.0, BLUE),
        "loss": (2.0, 1.0, "white"),
        "gradients": (3.0, 1.0, "white"),
        "optimiser": (3.0, 0.0, BLUE),
        "parameters": (1.0, 0.0, "white"),
        "schedule": (4.0, 0.0, BLUE),
    }
    arrows = {
        ("DataLoader", "Module"): "a batch",
        ("Module", "loss"): "scores",
        ("loss", "gradients"): "zero_grad(),\nbackward()",
        ("gradients", "optimiser"): "",
        ("optimiser", "parameters"): "step()",
        ("parameters", "Module"): "",
        ("schedule", "optimiser"): "the rate",
    }
    draw_flow(axes, boxes, [(start, end, STRAIGHT) for start, end in arrows])
    for (start, end), label in arrows.items():
        x, y = np.add(boxes[start][:2], boxes[end][:2]) / 2
        axes.text(x, y + 0.08, label, ha="center", fontsize=9)
    axes.set(xlim=(-0.4, 4.4), ylim=(-0.3, 1.45))
    plt.show()


def draw_gpt() -> None:
    """Draw GPT-2 and one of its blocks, with the names that its published weights have."""
    _, (whole, block) = plt.subplots(2, figsize=(9.5, 3.9), layout="constrained")
    chain = ["tokens", "wte", "+", "h.0", "h.1", "...", "ln_f", "@ wte.weight.T", "scores"]
    places = [0, 1, 1.9, 2.8, 3.7, 4.6, 5.5, 6.9, 8.4]
    colours = ["white", BLUE, "white", ORANGE, ORANGE, ORANGE, BLUE, BLUE, "white"]
    boxes = {name: (x, 0.0, c) for name, x, c in zip(chain, places, colours, strict=True)}
    boxes |= {"positions": (0, 1, "white"), "wpe": (1, 1, BLUE)}
    pairs = [*pairwise(chain), ("positions", "wpe"), ("wpe", "+")]
    draw_flow(whole, boxes, [(start, end, STRAIGHT) for start, end in pairs])
    whole.set(xlim=(-0.5, 8.9), ylim=(-0.6, 1.4), title="The whole model")

    # A box's name is its label, so the spaces tell the two sums apart.
    attention, mlp = "attn\nc_attn, attention, c_proj", "mlp\nc_fc, gelu, c_proj"
    chain = ["x", "ln_1", attention, "+", "ln_2", mlp, " + "]
    places, heights = [0, 0.8, 2.6, 4.2, 5.1, 6.7, 8.2], [1, 0, 0, 1, 0, 0, 1]
    boxes = {
        name: (x, y, "white" if y else BLUE)
        for name, x, y in zip(chain, places, heights, strict=True)
    }
    pairs = [*pairwise(chain), ("x", "+"), ("+", " + ")]
    draw_flow(block, boxes, [(start, end, STRAIGHT) for start, end in pairs])
    block.set(xlim=(-0.5, 8.9), ylim=(-0.5, 1.4), title="One block, such as h.0")
    plt.show()
