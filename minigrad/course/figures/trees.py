"""A model drawn as the tree of its modules, parameters and buffers."""

from __future__ import annotations

import matplotlib.pyplot as plt

from minigrad.nn import Buffer, Module, Parameter
from minigrad.nn.module import named_members

COLOURS = {Module: "#dbeafe", Parameter: "#dcfce7", Buffer: "#fed7aa"}


def show_tree(model: Module) -> None:
    """Draw a model's members from left to right, with each attribute's name on its branch."""
    members = [("", model), *named_members(model)]
    rows = rows_of([path for path, _ in members])
    width, height = max(map(depth_of, rows)) + 1, max(rows.values()) + 1
    _, axes = plt.subplots(figsize=(2.2 * width, 0.45 * height + 0.2), layout="constrained")
    for path, member in members:
        x, y = depth_of(path), rows[path]
        colour = next(colour for kind, colour in COLOURS.items() if isinstance(member, kind))
        label = type(member).__name__ + ("" if isinstance(member, Module) else f" {member.shape}")
        box = {"boxstyle": "round", "facecolor": colour, "edgecolor": "grey"}
        axes.text(x, y, label, va="center", fontsize=9, bbox=box)
        if path:
            parent, _, name = path.rpartition(".")
            fork = x - 0.45
            axes.plot([x - 1, fork, fork, x], [rows[parent], rows[parent], y, y], c="grey", lw=1)
            axes.text(x - 0.06, y - 0.08, name, ha="right", va="bottom", fontsize=9)
    axes.set(xlim=(-0.1, width - 0.1), ylim=(height - 0.5, -0.7))
    axes.set_axis_off()
    plt.show()


def depth_of(path: str) -> int:
    """Return how many branches lie between the root and the member of this dotted name."""
    return path.count(".") + 1 if path else 0


def rows_of(paths: list[str]) -> dict[str, int]:
    """Put each first child level with its parent, and every other member on a new row."""
    rows, row, before = {}, 0, -1
    for path in paths:
        row += depth_of(path) <= before
        rows[path], before = row, depth_of(path)
    return rows
