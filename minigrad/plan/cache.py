"""Finding the program for a graph that has just been traced.

Nothing tracks changes to a model. It is traced at every call, and the program is looked up by
the structure of the graph that came out. Every array in it, constants too, is read at run time.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence

from minigrad.executor import read_feeds
from minigrad.graph import Array, Node, Stored, toposort
from minigrad.plan.program import Program
from minigrad.plan.rewriting import is_foreign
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
        total = program.nbytes
        for age, (old_key, old) in enumerate(reversed(list(self.kept.items())), 1):
            total += old.nbytes
            if age >= MOST_PROGRAMS or total > MOST_BYTES:
                self.kept.pop(old_key, None)
        self.kept[key] = program


def structure(
    order: Sequence[Node], feeds: Mapping[Node, Array]
) -> tuple[Hashable, dict[Node, Array]]:
    """Return all that a program depends on, and the value of each leaf."""
    key: list[object] = [Slot.changes]
    position: dict[Node, int] = {}
    leaves = {}
    for node in order:
        position[node], op = len(position), node.op
        if op is None:
            if not isinstance(node, Stored) and node not in feeds:
                read_feeds(list(order), [node], feeds)  # which explains what is missing
            value = leaves[node] = node.data if isinstance(node, Stored) else feeds[node]
            key.append((value.shape, value.dtype))
        else:
            settings = [node.shape] if is_foreign(op) else vars(op).values()
            key.append((type(op), *settings, *[position[source] for source in node.inputs]))
    return tuple(key), leaves


def run_traced(
    programs: Programs, outputs: list[Node], feeds: Mapping[Node, Array]
) -> tuple[list[Array], Callable[[], None]]:
    """Compute the outputs of a newly traced graph, as `Program.results_or_plain` does."""
    order = toposort(outputs)
    shape, leaves = structure(order, feeds)
    position = {node: n for n, node in enumerate(order)}
    key = shape, *[position[node] for node in outputs]
    program = programs.take(key) or Program(order, outputs, leaves)
    program.call_ops_of(order)
    outcome = program.results_or_plain(list(leaves.values()), outputs, feeds)
    programs.put(key, program)
    return outcome
