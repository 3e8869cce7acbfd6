"""Telling whether two traces of a model came out the same."""

from __future__ import annotations

from minigrad.codegen.capture import Graph
from minigrad.graph import Constant, Node
from minigrad.nn.parameter import State
from minigrad.nn.tracing import map_nodes


def wiring(graph: Graph) -> object:
    """Describe a graph's kinds of op, its weights, and what reads what, but none of its numbers."""
    number = {node: position for position, node in enumerate([*graph.order, *graph.inputs])}
    nodes = [
        node if isinstance(node, State) else (type(node.op), [number[n] for n in node.inputs])
        for node in graph.order
    ]
    return nodes, map_nodes(number.get, graph.result)


def numbers(node: Node) -> object:
    """Describe what `wiring` leaves out: a constant's value, or an op's settings."""
    if isinstance(node, Constant):
        return node.data.dtype, node.data.shape, node.data.tobytes()
    return None if node.op is None else repr(vars(node.op))


def same_graph(first: Graph, second: Graph) -> bool:
    """Tell whether two graphs differ in nothing but the shapes of their values."""
    pairs = zip(first.order, second.order, strict=True)
    return wiring(first) == wiring(second) and all(numbers(a) == numbers(b) for a, b in pairs)
