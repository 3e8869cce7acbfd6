"""A picture of a graph, with a box for each node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

import numpy as np

from minigrad.graph import Array, Constant, Node, Variable, short_names
from minigrad.show.diagram import Box, Diagram

MOST_NODES = 500
LONGEST_LINE = 30
T = TypeVar("T")


def drawable(order: list[T]) -> list[T]:
    """Refuse a graph too large for anyone to read as a picture."""
    if len(order) > MOST_NODES:
        raise ValueError(
            f"This graph has {len(order)} nodes, and a drawing holds {MOST_NODES}. "
            "Draw a part of it, or print it."
        )
    return order


def graph_diagram(
    order: Sequence[Node],
    values: Mapping[Node, Array] | None = None,
    grads: Mapping[Node, Array] | None = None,
    marks: Mapping[Node, str] | None = None,
) -> Diagram:
    """Draw the nodes of `order` with whichever values and gradients are given.

    `marks` gives some nodes another of the diagram's styles, such as "active" or "wrong".
    """
    values, grads, marks = values or {}, grads or {}, marks or {}
    names = short_names(order)
    boxes: dict[Node, Box] = {}
    for node in order:
        lines = [names[node]]
        if node.op is not None:
            spelled = node.op.spell(*(names[source] for source in node.inputs))
            fits = len(names[node] + spelled) + 3 <= LONGEST_LINE
            lines = [f"{names[node]} = {spelled if fits else node.name}"]
        shape = values[node].shape if node in values else node.shape
        if shape:
            lines.append(f"shape {shape}")
        if node in values and not (isinstance(node, Constant) and not shape):
            lines.append(f"value {brief(values[node])}")
        if node in grads:
            lines.append(f"grad {brief(grads[node])}")
        lines = [line if len(line) <= 44 else line[:43] + "…" for line in lines]
        boxes[node] = Box(lines, [boxes[s] for s in node.inputs], marks.get(node, style_of(node)))
    return Diagram(list(boxes.values()))


def style_of(node: Node) -> str:
    """Colour a node by its kind."""
    if node.op is not None:
        return "op"
    if isinstance(node, Variable):
        return "variable"
    return "constant" if isinstance(node, Constant) else "parameter"


def brief(array: Array) -> str:
    """Write a small array in full, and a larger one as its range."""
    array = np.asarray(array, dtype=np.float64) + 0.0  # adding 0.0 turns -0.0 into 0.0
    if array.ndim == 0:
        return f"{array:.4g}"
    if array.size <= 6:
        text = np.array2string(array, separator=" ", formatter={"float": lambda n: f"{n:.3g}"})
        return " ".join(text.split())
    return f"{array.min():.3g} to {array.max():.3g}"
