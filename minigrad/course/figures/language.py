"""Figures for language models: tokens, their probabilities, and the parts of a Llama."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from minigrad.course.figures.common import BLUE, ORANGE, draw_flow
from minigrad.graph import Array
from minigrad.show.tokens import visible

GREY, INK = "#e2e8f0", "#2563eb"


def plot_tokens(rows: Mapping[str, Sequence[str]]) -> None:
    """Draw each named list of tokens as a row of boxes. A space is shown as a dot."""
    texts = {name: [visible(token) for token in tokens] for name, tokens in rows.items()}
    longest = max(sum(map(len, tokens)) for tokens in texts.values())
    figure = plt.figure(figsize=(0.115 * longest + 0.2, 0.62 * len(rows)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-1, longest + 1), ylim=(len(rows), 0))
    axes.set_axis_off()
    for row, (name, tokens) in enumerate(texts.items()):
        axes.text(0, row + 0.3, f"{name}: {len(tokens)} tokens", size=9)
        lengths = np.array([len(token) for token in tokens])
        starts = np.cumsum(lengths) - lengths
        axes.barh(row + 0.65, lengths, 0.45, starts, color=[BLUE, ORANGE], edgecolor="white")
        for token, middle in zip(tokens, starts + lengths / 2, strict=True):
            write(axes, middle, row + 0.65, token)
    plt.show()


def write(axes: Axes, x: float, y: float, text: str, size: int = 11) -> None:
    """Write a token, centred on a point."""
    axes.text(x, y, text, ha="center", va="center", family="monospace", size=size, parse_math=False)


def plot_choices(labels: Sequence[str], panels: Mapping[str, Array], title: str) -> None:
    """Draw, for each named array of probabilities, those of the first array's likeliest tokens."""
    shown = np.argsort(-next(iter(panels.values())), kind="stable")[:8]
    names = [visible(labels[token]) for token in shown] + ["all others"] * (len(labels) > 8)
    size = (1.6 + 2.1 * len(panels), 1.3 + 0.22 * len(names))
    figure, row = plt.subplots(
        1, len(panels), figsize=size, sharex=True, sharey=True, squeeze=False, layout="constrained"
    )
    for axes, (name, probabilities) in zip(row[0], panels.items(), strict=True):
        heights = [*probabilities[shown], np.delete(probabilities, shown).sum()][: len(names)]
        bars = axes.barh(range(len(names)), heights, color=[INK] * 8 + ["#94a3b8"])
        axes.bar_label(bars, fmt=lambda p: f"{p:.2f}" if p else "0", size=8, padding=2)
        axes.set(xlabel="probability", ylim=(len(names) - 0.4, -0.6), xmargin=0.25)
        axes.set_title(name, size=10)
    row[0, 0].set_yticks(range(len(names)), names, family="monospace", parse_math=False)
    figure.suptitle(title, size=10, parse_math=False)
    plt.show()


def plot_perplexities(perplexities: Mapping[str, float]) -> None:
    """Draw a bar for each model."""
    _, axes = plt.subplots(figsize=(6, 0.9 + 0.35 * len(perplexities)), layout="constrained")
    bars = axes.barh(list(perplexities), list(perplexities.values()), color=INK)
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.set(xlabel="perplexity on held-out text (lower is better)", xmargin=0.1)
    axes.invert_yaxis()
    plt.show()


def draw_recurrence(tokens: Sequence[str]) -> None:
    """Draw a recurrent network, unrolled along a few tokens."""
    _, axes = plt.subplots(figsize=(1.9 * len(tokens), 2.3), layout="constrained")
    boxes: dict[str, tuple[float, float, str]] = {}
    links = []
    for t, token in enumerate(tokens):
        column = [visible(token), f"state {t}", f"scores {t}"]
        boxes |= {name: (t, y, [GREY, BLUE, ORANGE][y]) for y, name in enumerate(column)}
        links += [(column[0], column[1], "arc3"), (column[1], column[2], "arc3")]
        links += [(f"state {t - 1}", column[1], "arc3")] * (t > 0)
    draw_flow(axes, boxes, links)
    axes.text(0.05, 0.45, "from_token", size=8)
    axes.text(0.05, 1.45, "head", size=8)
    axes.text(0.5, 1.1, "from_state", size=8, ha="center")
    axes.set(xlim=(-0.4, len(tokens) - 0.6), ylim=(-0.3, 2.3))
    plt.show()


def draw_llama_block() -> None:
    """Draw one block of a Llama, with the parts that differ from chapter 16's in orange."""
    _, axes = plt.subplots(figsize=(9.6, 3.7), layout="constrained")
    boxes = {
        "x": (0, 5.1, GREY), "RMS norm": (0.9, 3.4, ORANGE), "queries": (2.2, 4.2, BLUE),
        "keys": (2.2, 3.4, BLUE), "values": (2.2, 2.6, BLUE), "rotate": (3.4, 4.2, ORANGE),
        " rotate ": (3.4, 3.4, ORANGE), "cache": (4.5, 3, ORANGE),
        "attention in\ngrouped heads": (5.9, 3.4, ORANGE), "output": (7.2, 3.4, BLUE),
        "+": (7.2, 5.1, GREY),
        "the sum": (0, 1.6, GREY), " RMS norm ": (0.9, 0.3, ORANGE), "gate": (2.2, 0.7, ORANGE),
        "up": (2.2, -0.1, BLUE), "SiLU": (3.4, 0.7, ORANGE), "×": (4.5, 0.3, ORANGE),
        "down": (5.9, 0.3, BLUE), " + ": (7.2, 1.6, GREY),
    }  # fmt: skip
    attention = "attention in\ngrouped heads"
    paths = [
        ["x", "+"], ["x", "RMS norm", "queries", "rotate", attention, "output", "+"],
        ["RMS norm", "keys", " rotate ", "cache", attention], ["RMS norm", "values", "cache"],
        ["the sum", " + "], ["the sum", " RMS norm ", "gate", "SiLU", "×", "down", " + "],
        [" RMS norm ", "up", "×"],
    ]  # fmt: skip
    draw_flow(axes, boxes, [(*step, "arc3") for path in paths for step in pairwise(path)])
    axes.text(7.45, 5.1, "the sum,\nused below", size=9, va="center")
    axes.text(7.45, 1.6, "on to the\nnext block", size=9, va="center")
    axes.set(xlim=(-0.5, 8.2), ylim=(-0.5, 5.5))
    plt.show()


def plot_rotations(vectors: Array, speeds: Sequence[float]) -> None:
    """Draw each plane of an array of shape (positions, d), with an arrow for each position."""
    size = (2.6 * len(speeds), 2.8)
    _, row = plt.subplots(1, len(speeds), figsize=size, layout="constrained")
    for i, (axes, speed) in enumerate(zip(row, speeds, strict=True)):
        for position, point in enumerate(vectors[:, [i, i + len(speeds)]]):
            axes.annotate("", point, (0, 0), arrowprops={"arrowstyle": "->", "color": INK})
            write(axes, 1.15 * point[0], 1.15 * point[1], str(position), 9)
        axes.set(xlim=(-1.3, 1.3), ylim=(-1.3, 1.3), aspect=1, xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        axes.set(xlabel=f"feature {i}", ylabel=f"feature {i + len(speeds)}")
        axes.set_title(f"speed {speed:g}", size=10)
    plt.show()


def plot_layer_guesses(probabilities: Array, labels: Sequence[str], title: str) -> None:
    """Draw each block's likeliest token, and its probability for the token that wins at last."""
    winner, blocks = probabilities[-1].argmax(), np.arange(len(probabilities))
    _, axes = plt.subplots(figsize=(9.6, 3.8), layout="constrained")
    axes.bar(blocks, probabilities.max(axis=1), color=GREY, label="the block's likeliest token")
    axes.bar(blocks, probabilities[:, winner], color=INK, label="the model's final choice")
    for block, row in enumerate(probabilities):
        guess = f"“{visible(labels[row.argmax()]).lstrip('·') or ' '}”"
        turn = 90 * (len(guess) > 3)
        axes.text(block, row.max() + 0.02, guess, ha="center", rotation=turn, parse_math=False)
    axes.set(xlabel="block", ylabel="probability", xmargin=0.01, ylim=(0, 1.3))
    axes.set_xticks(blocks, map(str, blocks), size=8)
    axes.set_yticks(np.linspace(0, 1, 6))
    axes.set_title(title, size=10, parse_math=False)
    axes.legend(loc="upper left", ncols=2, frameon=False)
    plt.show()
