"""Cutting a flat graph into groups, one for each call of a module, and finding their edges."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from minigrad.codegen.canonical import fixed_order
from minigrad.codegen.capture import Graph
from minigrad.codegen.layers import layer_type
from minigrad.graph import Node
from minigrad.nn.tracing import Scope
from minigrad.replaceable import replaceable


@dataclass(eq=False)
class Group:
    """The nodes that one call built, at any depth.

    `parts` are its own nodes and the groups directly inside it, each after those that it needs.
    """

    module: Any
    scope: Scope | None
    parts: list[Node | Group]
    nodes: list[Node]
    inputs: list[Node]
    outputs: list[Node]


@replaceable
def split_by_call(nodes: list[Node], outer: Scope | None) -> dict[Scope, list[Node]]:
    """Return a dict from each call made directly by `outer` to the nodes built during that call.

    A node has a `.scope`, and a scope has a `.parent`. Either may be None. A direct call is a
    scope whose parent is `outer`. Its list holds its own nodes and those of all the calls inside
    it, in the order of `nodes`. A node that lies in no such call is left out.
    """
    calls: dict[Any, list[Node]] = {}
    for node in nodes:
        scope = node.scope
        while scope is not None and scope.parent is not outer:
            scope = scope.parent
        if scope is not None:
            calls.setdefault(scope, []).append(node)
    return calls


@replaceable
def group_inputs(nodes: list[Node]) -> list[Node]:
    """Return a list of the nodes outside the group `nodes` that are inputs of a node inside it.

    Each comes once, in order of first use: go through `nodes`, and through each one's inputs.
    """
    inside = set(nodes)
    used = [source for node in nodes for source in node.inputs if source not in inside]
    return list(dict.fromkeys(used))


@replaceable
def group_outputs(
    nodes: list[Node], users: Mapping[Node, list[Node]], results: set[Node]
) -> list[Node]:
    """Return a list of the group's `nodes` whose values are wanted outside it, in the same order.

    `users[node]` lists the nodes of the whole graph that have `node` as an input. `results` is
    the set of the whole graph's outputs, which its caller wants.
    """
    inside = set(nodes)
    return [
        node for node in nodes if node in results or any(user not in inside for user in users[node])
    ]


def users_of(order: Sequence[Node]) -> dict[Node, list[Node]]:
    """Return, for each node of a topological order, the nodes that have it as an input."""
    users: dict[Node, list[Node]] = {node: [] for node in order}
    for node in order:
        for source in node.inputs:
            users[source].append(node)
    return users


def group_graph(graph: Graph) -> Group:
    """Return the group of a whole graph, with all the others nested in it."""
    users, results = users_of(graph.order), set(graph.outputs)

    def group(module: Any, scope: Scope | None, nodes: list[Node], outputs: list[Node]) -> Group:
        owners: dict[Node, Node | Group] = {node: node for node in nodes}
        for call, inner in split_by_call(nodes, scope).items():
            child = group(call.module, call, inner, group_outputs(inner, users, results))
            owners.update(dict.fromkeys(inner, child))
        parts = in_running_order(owners, outputs)
        nodes = [n for part in parts for n in (part.nodes if isinstance(part, Group) else [part])]
        return Group(module, scope, parts, nodes, group_inputs(nodes), outputs)

    computed = [node for node in graph.order if node.op is not None]
    # A model that is a single layer stays a part of the whole, which has no module.
    model = None if layer_type(graph.model) else graph.model
    top = next((call for call in split_by_call(computed, None) if call.module is model), None)
    return group(model, top, computed, graph.outputs)


@dataclass(eq=False)
class Vertex:
    """A part of a group, as a node of the graph in which each inner group has been collapsed."""

    part: Node | Group
    inputs: list[Vertex] = field(default_factory=list)


def in_running_order(
    owners: Mapping[Node, Node | Group], outputs: list[Node]
) -> list[Node | Group]:
    """Sort a group's parts, in a way that depends on nothing outside the group."""
    vertices = {part: Vertex(part) for part in owners.values()}
    for part, vertex in vertices.items():
        vertex.inputs = [vertices[owners[source]] for source in part.inputs if source in owners]
    ends = [vertices[owners[node]] for node in outputs if node in owners]
    return [vertex.part for vertex in fixed_order(ends)]
