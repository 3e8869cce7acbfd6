"""Making one graph from another. Nodes never change, so a pass builds new ones."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from minigrad.graph import Node, Op, toposort
from minigrad.ops.effects import Commit, Identity, RandomMask, Tap
from minigrad.plan.primitives import Opaque
from minigrad.replaceable import replaceable

Rule = Callable[[Node], Node]


def with_inputs(node: Node, inputs: Sequence[Node]) -> Node:
    """Return a node like `node` but with these inputs: `node` itself if they are its own."""
    return node if tuple(inputs) == node.inputs else standing_for(node, Node(node.op, inputs))


def standing_for(old: Node, new: Node) -> Node:
    """Let a new node remember where the one that it replaces was built, for error messages."""
    new.origin, new.scope = old.origin, old.scope
    return new


@replaceable
def rewrite(outputs: list[Node], rule: Rule) -> list[Node]:
    """Return the outputs of a new graph, in which `rule` has had its say on every node.

    Going from the leaves to the outputs, give each node its new inputs with
    `with_inputs(node, inputs)`, and then call `rule` on that, once. Whatever `rule` returns
    takes the node's place. Leaves get their turn too. The result is a list, like `outputs`.
    """
    new: dict[Node, Node] = {}
    for node in toposort(outputs):
        new[node] = rule(with_inputs(node, [new[source] for source in node.inputs]))
    return [new[node] for node in outputs]


@replaceable
def merge_twins(outputs: list[Node]) -> list[Node]:
    """Return the outputs of a graph with the same values, in which no two nodes are twins.

    Two nodes are twins if they have the same inputs, in the same order, and equal
    `twin_key(node)`. Use `rewrite`.
    """
    first: dict[Hashable, Node] = {}

    def earliest_twin(node: Node) -> Node:
        return first.setdefault((twin_key(node), node.inputs), node)

    return rewrite(outputs, earliest_twin)


def twin_key(node: Node) -> Hashable:
    """Return what a node does. A leaf, or a node that does more than compute, is unique."""
    if isinstance(node.op, Opaque):
        return node.op.twin_key or node
    is_marker = isinstance(node.op, Identity)  # such as a hook's, which must stay where it is
    return node if node.op is None or is_marker or not node.op.pure else op_key(node.op)


def op_key(op: Op) -> Any:
    """Return the kind and the settings of a pure op."""
    return type(op), *vars(op).values()


def is_unknown(op: Op) -> bool:
    """Tell whether a plan can assume nothing of an op: it is neither pure nor a known effect."""
    return not op.pure and type(op) not in (Tap, Commit, RandomMask)
