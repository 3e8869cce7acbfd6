"""The order in which a plan's nodes run."""

from __future__ import annotations

from collections.abc import Mapping

from minigrad.graph import Node, toposort
from minigrad.ops.effects import Tap
from minigrad.ops.indexing import Index
from minigrad.plan.primitives import is_mask, size


def schedule(outputs: list[Node], shard_of: Mapping[Node, int]) -> dict[Node, int]:
    """Return every node, in running order, with its phase.

    In an odd phase the shards run side by side. In an even one, the calling thread works alone.
    """
    order = toposort(outputs)
    phase: dict[Node, int] = {}
    time: dict[Node, int] = {}
    last_tap: list[Node] = []
    for position, node in enumerate(order):
        before = list(node.inputs)
        if isinstance(node.op, Tap):  # hooks are called in the executor's order
            before, last_tap = before + last_tap, [node]
        earliest = max([phase[source] for source in before], default=0)
        phase[node] = earliest + (earliest % 2 != (node in shard_of))
        is_early = node.op is None or shrinks(node)
        time[node] = max([time[s] for s in node.inputs], default=-1) if is_early else position
    order.sort(key=lambda node: (phase[node], shard_of.get(node, 0), time[node]))
    return {node: phase[node] for node in order}


def shrinks(node: Node) -> bool:
    """Tell whether a node should run as soon as it can, so that a larger input can be let go."""
    op = getattr(node.op, "op", node.op)
    is_small = (
        is_mask(node) or isinstance(op, Index) or 2 * size(node) < max(map(size, node.inputs))
    )
    return is_small and op.pure
