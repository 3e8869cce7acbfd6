"""`prepare`: a plan for a graph that will be run many times."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from minigrad.executor import Executor, Feeds, commit, read_feeds, resolve_feeds
from minigrad.graph import Array, Constant, Node, Stored
from minigrad.plan.cache import Programs
from minigrad.plan.program import Program
from minigrad.plan.report import Report
from minigrad.replaceable import Slot


class Plan:
    """A graph made ready to run fast. It gives what `Executor` gives, to within rounding.

    Print it to see its steps. Fed other shapes or types, it prepares itself for those too.
    """

    def __init__(self, outputs: Node | Iterable[Node], feed_dict: Feeds | None = None) -> None:
        self.executor = Executor(outputs)
        order = self.executor.order
        self.weights = [n for n in order if isinstance(n, Stored) and not isinstance(n, Constant)]
        self.programs = Programs()
        self.example = feed_dict or {}
        self.programs.put(*self.take(self.example)[:2])

    def take(self, feeds: Feeds) -> tuple[Any, Program, list[Array]]:
        """Return the key and the program for these feeds, and the values to run it on."""
        order, outputs = self.executor.order, self.executor.outputs
        inputs = {node: node.data for node in self.weights} | resolve_feeds(order, feeds)
        key = Slot.changes, *[(node, value.shape, value.dtype) for node, value in inputs.items()]
        program = self.programs.take(key) or Program(
            read_feeds(order, outputs, feeds)[0], outputs, inputs
        )
        return key, program, list(inputs.values())

    def run(self, feed_dict: Feeds | None = None) -> Any:
        """Return one new array for each output, or just the array if a bare node was given."""
        key, program, values = self.take(feed_dict or {})
        results, updates = program.results_or_plain(values, self.executor.outputs, feed_dict or {})
        self.programs.put(key, program)
        commit(updates)
        return results[0] if self.executor.single else results

    def report(self, feed_dict: Feeds | None = None, timed: bool = False) -> Report:
        """Describe the steps and the memory for some feeds: by default, the first example."""
        key, program, values = self.take(self.example if feed_dict is None else feed_dict)
        self.programs.put(key, program)
        return Report.of(program, values if timed else None)

    def profile(self, feed_dict: Feeds | None = None) -> Report:
        """Report the plan with the time that each step takes."""
        return self.report(feed_dict, timed=True)

    @property
    def nbytes(self) -> int:
        """The size of all the plan's buffers together."""
        return self.report().nbytes

    def __repr__(self) -> str:
        return repr(self.report())


def prepare(outputs: Node | Iterable[Node], feed_dict: Feeds | None = None) -> Plan:
    """Prepare a plan for `outputs`, taking the shapes and types from an example of the feeds.

    >>> import minigrad as mg
    >>> x = mg.Variable("x")
    >>> plan = prepare(mg.sum(x * x + x * x), {x: [1.0, 1.0, 1.0]})
    >>> print(plan.run({x: [0.0, 1.0, 2.0]}))
    10.0
    """
    return Plan(outputs, feed_dict)
