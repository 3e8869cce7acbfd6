"""Reverse-mode differentiation. A gradient is one more graph, so it can be differentiated again."""

from __future__ import annotations

from collections.abc import Iterable
from typing import overload

from minigrad.graph import Node, Operand, as_node, as_nodes, toposort
from minigrad.ops import ones_like, sum_like, zeros_like
from minigrad.ops.effects import SameShape
from minigrad.replaceable import replaceable


class Seed(SameShape, pure=True):
    """The gradient to start from, unchanged, once it is seen to have the shape of the output."""

    advice = "A seed needs the shape of the output, {}, with one weight for each of its elements."


@overload
def gradients(output: Node, inputs: Node, seed: Operand = None) -> Node: ...  # type: ignore[overload-overlap]
@overload
def gradients(output: Node, inputs: Iterable[Node], seed: Operand = None) -> list[Node]: ...
def gradients(
    output: Node, inputs: Node | Iterable[Node], seed: Operand = None
) -> Node | list[Node]:
    """Build the gradient of `output` with respect to each of `inputs`.

    An output with several elements is summed, with each element weighted by `seed` if one is
    given. An input that the output doesn't depend on gets zeros.

    >>> import minigrad as mg
    >>> x = mg.Variable("x")
    >>> (slope,) = mg.gradients(x**3, [x])
    >>> print(mg.Executor(slope).run({x: 2.0}))
    12.0
    """
    if not isinstance(output, Node):
        raise TypeError(
            f"gradients needs one node to differentiate, but got {type(output).__name__}. "
            "Build the output from mg.Variable nodes, not from arrays."
        )
    sources = as_nodes(inputs)
    seed = ones_like(output) if seed is None else Seed()(seed, output)
    grads = gradient_list(output, sources, seed)
    return grads[0] if isinstance(inputs, Node) else grads


@replaceable
def gradient_list(output: Node, sources: list[Node], seed: Node) -> list[Node]:
    """Return a list with one gradient node for each node in the list `sources`, in that order.

    `seed` is the gradient of `output` itself. A source that no gradient reaches gets zeros, in
    whatever shape it turns out to have.
    """
    found = reached_gradients(output, sources, seed)
    return [found[node] if node in found else zeros_like(node) for node in sources]


@replaceable
def reached_gradients(output: Node, sources: list[Node], seed: Node) -> dict[Node, Node]:
    """Return a dict from nodes to their gradients, given that of `output`, which is `seed`.

    The dict has each node of the list `sources` that a gradient reaches, and may have other nodes
    too. Only nodes that depend on a source have their rules applied. If none does, it is empty.
    """
    order = depending_on(toposort([output]), sources)
    return backpropagate(order, seed) if order else {}


@replaceable
def depending_on(order: list[Node], sources: list[Node]) -> list[Node]:
    """Return a list of the nodes of `order` that depend on `sources`, in the same order.

    `order` is a topological order. A node depends on the list `sources` if it is one of them or is
    computed from one, however indirectly. A source needn't be a leaf, nor be in `order`.
    """
    reached = set(sources)
    for node in order:
        if any(source in reached for source in node.inputs):
            reached.add(node)
    return [node for node in order if node in reached]


@replaceable
def backpropagate(order: list[Node], seed: Node) -> dict[Node, Node]:
    """Return a dict from the nodes of `order` to their gradients, which are nodes too.

    `order` is a topological order, perhaps with nodes left out. Its last node has the gradient
    `seed`. Call `contributions(node, grad)` at most once for each node. A node that receives no
    contribution is left out of the dict. A node that is not in `order` gets no such call, and it
    doesn't matter whether it is in the dict.
    """
    received = {order[-1]: [seed]}
    grads = {}
    for node in reversed(order):
        if node in received:
            grads[node] = add_up(received[node])
            for source, contribution in contributions(node, grads[node]):
                received.setdefault(source, []).append(contribution)
    return grads


@replaceable
def add_up(parts: list[Node]) -> Node:
    """Return a node for the sum of `parts`, a list of one or more nodes.

    Build no more than is needed: n parts take n - 1 additions, and one part is its own sum.
    """
    total = parts[0]
    for part in parts[1:]:
        total = total + part
    return total


def contributions(node: Node, grad: Node) -> list[tuple[Node, Node]]:
    """Apply one node's gradient rule, and pair each input with its contribution, if it gets one."""
    if node.op is None:
        return []
    parts = node.op.backward(grad, *node.inputs)
    if not isinstance(parts, tuple | list):
        parts = (parts,)
    if len(parts) != len(node.inputs):
        raise TypeError(
            f"{type(node.op).__name__}.backward must return one gradient for each of its "
            f"{len(node.inputs)} inputs, but it returned {len(parts)}."
        )
    is_broadcast = node.op.broadcasts and len(node.inputs) > 1
    return [
        (source, sum_like(as_node(part), source) if is_broadcast else as_node(part))
        for source, part in zip(node.inputs, parts, strict=True)
        if part is not None
    ]
