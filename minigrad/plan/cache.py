"""Finding the program for a graph that has just been traced.

Nothing tracks changes to a model. It is traced at every call, and the program is looked up by
the structure of the graph that came out. Every array in it, constants too, is read at run time.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from minigrad.diagnostics import missing_feed
from minigrad.executor import Updates
from minigrad.graph import Array, Node, Stored, toposort
from minigrad.plan.program import Program
from minigrad.plan.rewriting import is_unknown
from minigrad.replaceable import Slot

MOST_PROGRAMS = 16
MOST_BYTES = 2**29  # the latest program is kept even if it is larger


class Programs:
    """The programs used most lately. One is taken out while it runs, so no two runs share it."""

    def __init__(self) -> None:
        self.kept: dict[Hashable, Program] = {}

    def take(self, key: Hashable) -> Program | None:
        """Remove and return the program for `key`, if there is one."""
        return self.kept.pop(key, None)

    def put(self, key: Hashable, program: Program) -> None:
        """Keep a program, and let the oldest go if there are too many."""
        if program.is_new:
            program.is_new, total = False, program.nbytes
            for age, (old_key, old) in enumerate(reversed(list(self.kept.items())), 1):
                total += old.nbytes
                if age >= MOST_PROGRAMS or total > MOST_BYTES:
                    self.kept.pop(old_key, None)
        self.kept[key] = program


def structure(
    outputs: list[Node], feeds: Mapping[Node, Array]
) -> tuple[Hashable, list[Node], dict[Node, Array]]:
    """Return all that a program depends on, the nodes in the order met, and each leaf's value."""
    nodes, leaves = list(outputs), {}
    number = {node: n for n, node in enumerate(nodes)}
    key: list[object] = [Slot.changes, *map(number.get, outputs)]
    for node in nodes:  # which grows as new nodes are met
        op = node.op
        if op is None:
            value = node.data if isinstance(node, Stored) else feeds.get(node)
            if value is None:
                raise missing_feed([node], feeds)
            leaves[node] = value
            key += value.shape, value.dtype
            continue
        key.append(type(op))
        key += [node.shape] if is_unknown(op) else vars(op).values()
        for source in node.inputs:
            if source not in number:
                number[source] = len(nodes)
                nodes.append(source)
            key.append(number[source])
    return tuple(key), nodes, leaves


def run_traced(
    programs: Programs, outputs: list[Node], feeds: Mapping[Node, Array]
) -> tuple[list[Array], Updates]:
    """Compute the outputs of a newly traced graph, as `Program.results_or_plain` does."""
    key, nodes, leaves = structure(outputs, feeds)
    program = programs.take(key) or Program(toposort(outputs), outputs, leaves, nodes)
    program.call_ops_of(nodes)
    outcome = program.results_or_plain(list(leaves.values()), outputs, feeds)
    programs.put(key, program)
    return outcome
