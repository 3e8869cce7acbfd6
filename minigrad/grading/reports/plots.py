"""The class report's plots, each as a URL that holds its own picture."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from minigrad.course.cards import data_url
from minigrad.show.output import png_of

COLORS = ["#2a7ab9", "#e8853d", "#8e3b8e", "#b9bec6", "#e4e6ea"]


def outcomes(counts: Mapping[str, Counter[Any]], words: Mapping[str, str]) -> str:
    """Draw, for each exercise, the share of the class that had each outcome."""
    figure, axes = bar_chart(list(counts))
    left = np.zeros(len(counts))
    for (outcome, word), color in zip(words.items(), COLORS, strict=True):
        shares = np.array([100 * each[outcome] / each.total() for each in counts.values()])
        axes.barh(range(len(counts)), shares, left=left, color=color, label=word)
        left += shares
    axes.set(xlim=(0, 100), xlabel="share of the class (%)")
    figure.legend(loc="outside upper center", ncols=len(words), frameon=False)
    return data_url("image/png", png_of(figure))


def spread(totals: Sequence[float], possible: float) -> str:
    """Draw how many students have each total."""
    figure = Figure(figsize=(8, 2.2), layout="constrained")
    axes, steps = figure.subplots(), int(possible) if 1 <= possible <= 25 else 20
    step = (possible or 1) / steps
    axes.hist(totals, [(n - 0.5) * step for n in range(steps + 2)], color=COLORS[0], rwidth=0.9)
    axes.set(xlabel="total", ylabel="students")
    axes.locator_params(integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    return data_url("image/png", png_of(figure))


def mistakes(commonest: Sequence[tuple[tuple[str, str], int]]) -> str:
    """Draw how many students made each named mistake."""
    figure, axes = bar_chart([f"{n}. {id}" for n, ((id, _), _) in enumerate(commonest, 1)])
    axes.barh(range(len(commonest)), [count for _, count in commonest], color=COLORS[1])
    axes.set(xlabel="students")
    axes.locator_params(axis="x", integer=True)
    return data_url("image/png", png_of(figure))


def bar_chart(labels: list[str]) -> tuple[Figure, Any]:
    """Return an empty chart with one row for each label, from the top down."""
    figure = Figure(figsize=(8, 1 + 0.26 * len(labels)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
