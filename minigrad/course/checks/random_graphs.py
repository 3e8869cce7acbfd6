"""Random graphs for checks to try answers on."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from minigrad import ops
from minigrad.graph import Node


def random_graph(rng: np.random.Generator, leaves: Sequence[Node], size: int) -> list[Node]:
    """Return the leaves, then `size` smooth elementwise nodes that each use earlier ones."""
    nodes = list(leaves)
    for _ in range(size):
        # One input is recent, which makes the graph deep. The other is any, which makes it share.
        a, b = nodes[-1 - rng.integers(min(3, len(nodes)))], nodes[rng.integers(len(nodes))]
        nodes.append([a + b, a - b, b - a, a * b, ops.sin(a), ops.tanh(a)][rng.integers(6)])
    return nodes


def shuffled_order(rng: np.random.Generator, order: Sequence[Node]) -> list[Node]:
    """Return another topological order of the same nodes, chosen at random."""
    times: dict[Node, float] = {}
    for node in order:
        times[node] = (
            max((times[source] for source in node.inputs), default=0) + 0.01 + rng.exponential()
        )
    return sorted(order, key=times.__getitem__)
