"""A graph that is traced once, and then run many times on other data of the same shapes."""

from __future__ import annotations

from collections.abc import Mapping

from minigrad.graph import Array, Node, Stored, toposort
from minigrad.plan.cache import Programs, structure
from minigrad.plan.program import Program


class Traced:
    """Like a `Plan`, but it shares its program with every graph of the same structure.

    It updates no statistics.
    """

    def __init__(self, programs: Programs, output: Node, feeds: Mapping[Node, Array]) -> None:
        self.programs, self.outputs = programs, [output]
        self.key, self.nodes, self.leaves = structure(self.outputs, feeds)

    def run(self, feeds: Mapping[Node, Array]) -> Array:
        """Return the output for these feeds."""
        values = [leaf.data if isinstance(leaf, Stored) else feeds[leaf] for leaf in self.leaves]
        program = self.programs.take(self.key) or Program(
            toposort(self.outputs), self.outputs, self.leaves, self.nodes
        )
        program.call_ops_of(self.nodes)
        (result,), _ = program.results_or_plain(values, self.outputs, feeds)
        self.programs.put(self.key, program)
        return result
