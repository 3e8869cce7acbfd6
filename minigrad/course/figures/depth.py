"""Figures for deep networks: a residual block, overfitting, and what is seen in photos."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np

from minigrad.course.figures.common import BLUE, ORANGE, draw_flow
from minigrad.executor import Executor
from minigrad.graph import Array, constant
from minigrad.ops import softmax
from minigrad.train.history import History


def draw_residual_block() -> None:
    """Draw the branch of a residual block, and the shortcut that goes round it."""
    _, axes = plt.subplots(figsize=(9, 2), layout="constrained")
    axes.set(xlim=(-0.3, 8.6), ylim=(-0.6, 1.5))
    row = ["x", "conv1", "bn1", "act1", "conv2", "bn2", "+", "act2", "output"]
    boxes = {name: (position, 0, BLUE) for position, name in enumerate(row)}
    boxes |= {"x": (0, 0, "white"), "output": (8, 0, "white"), "downsample": (3, 1, ORANGE)}
    links = [(start, end, "arc3") for start, end in itertools.pairwise(row)]
    links += [("x", "downsample", "angle,angleA=90,angleB=0,rad=8")]
    links += [("downsample", "+", "angle,angleA=0,angleB=90,rad=8")]
    draw_flow(axes, boxes, links)
    axes.text(3, 1.35, "the shortcut", ha="center", style="italic")
    axes.text(3, -0.5, "the branch", ha="center", style="italic")
    plt.show()


def plot_losses(histories: Mapping[str, History]) -> None:
    """Draw named runs, one colour to each: dashed for training, and solid for validation."""
    figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
    for number, (name, history) in enumerate(histories.items()):
        epochs, colour = np.arange(len(history.loss)) + 1, f"C{number}"
        axes.plot(epochs, history.validation_loss, color=colour, label=f"{name}, validation")
        axes.plot(epochs, history.loss, "--", color=colour, label=f"{name}, training")
    axes.set(xlabel="epoch", ylabel="loss", ylim=(0, None))
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    plt.show()


def show_guesses(photos: Array, scores: Array, classes: Sequence[str], count: int = 4) -> None:
    """Draw each colour photo above the probabilities of its `count` likeliest classes."""
    size, shape = (3.2 * len(photos), 3.8), (2, len(photos))
    _, grid = plt.subplots(
        *shape, figsize=size, height_ratios=[2, 1], layout="constrained", squeeze=False
    )
    probabilities = Executor(softmax(constant(scores))).run()
    for (above, below), photo, row in zip(grid.T, photos, probabilities, strict=True):
        above.imshow(photo.transpose(1, 2, 0))
        above.set_axis_off()
        best = np.argsort(row)[-count:]
        below.barh(range(len(best)), 100 * row[best], tick_label=[classes[i] for i in best])
        below.set(xlim=(0, 100), xlabel="probability (%)")
    plt.show()
