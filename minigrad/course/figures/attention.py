"""A figure for attention: who reads from whom."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt

from minigrad.graph import Array


def plot_reading(weights: Array, queries: Sequence[Any], keys: Sequence[Any], title: str) -> None:
    """Draw weights from 0 to 1, with a labelled row for each query and a column for each key."""
    size = (2.2 + 0.3 * len(keys), 1.2 + 0.3 * len(queries))
    figure, axes = plt.subplots(figsize=size, layout="constrained")
    figure.colorbar(axes.imshow(weights, vmin=0, vmax=1), label="weight")
    upright = all(len(str(key)) <= 2 for key in keys)
    axes.set_xticks(range(len(keys)), map(str, keys), rotation=0 if upright else 90)
    axes.set_yticks(range(len(queries)), map(str, queries))
    axes.set(xlabel="token that is read", ylabel="token that reads")
    axes.set_title(title, fontsize=10)
    plt.show()
