"""What the checks on graphs share: random and deep graphs, and comparing lists of nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.course.checks.reprs import describe
from minigrad.course.checks.trial import Trial
from minigrad.graph import Node

DEPTH = 1100
TOO_DEEP = (
    "it works on small graphs, but not on one that is 1,100 nodes deep. Python stops a "
    "recursion after about 1,000 calls, so use a loop."
)


def random_graph(rng: np.random.Generator, leaves: Sequence[Node], size: int) -> list[Node]:
    """Return the leaves, then `size` smooth elementwise nodes that each use earlier ones."""
    nodes = list(leaves)
    for _ in range(size):
        # One input is recent, which makes the graph deep. The other is any, which makes it share.
        a, b = nodes[-1 - rng.integers(min(3, len(nodes)))], nodes[rng.integers(len(nodes))]
        nodes.append([a + b, a - b, b - a, a * b, ops.sin(a), ops.tanh(a)][rng.integers(6)])
    return nodes


def long_chain(node: Node) -> Node:
    """Return `node` negated an even number of times: too many for a recursion to follow."""
    for _ in range(DEPTH):
        node = -node
    return node


def compare_selection(trial: Trial, *args: Any, extra: str, missing: str) -> None:
    """Check an answer that selects nodes, and say why one of them does or doesn't belong.

    `extra` and `missing` each finish a sentence that begins with the node at fault.
    """
    expected, found = trial.reference(*args), trial.call(*args)
    diagnosis = ""
    if isinstance(found, list | set) and all(isinstance(node, Node) for node in found):
        wanted, listed = set(expected), set(found)
        faults = [(node, f"was kept, but {extra}") for node in found if node not in wanted]
        faults += [
            (node, f"was left out, but {missing}") for node in expected if node not in listed
        ]
        if faults:
            diagnosis = f"`{describe(faults[0][0])}` {faults[0][1]}"
        elif isinstance(found, set):
            diagnosis = "these are the right nodes, but a set has no order. Return a list."
        elif len(found) > len(expected):
            diagnosis = "these are the right nodes, but some are listed more than once."
        else:
            diagnosis = "these are the right nodes, but not in the order that is asked for."
    with trial.diagnosing(trial.diagnosis or diagnosis):
        trial.compare(found, expected)


def shuffled_order(rng: np.random.Generator, order: Sequence[Node]) -> list[Node]:
    """Return another topological order of the same nodes, chosen at random."""
    times: dict[Node, float] = {}
    for node in order:
        times[node] = (
            max((times[source] for source in node.inputs), default=0) + 0.01 + rng.exponential()
        )
    return sorted(order, key=times.__getitem__)
