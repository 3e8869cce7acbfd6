"""The plain loop that gives a graph its values, one node at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad.context import is_looking
from minigrad.diagnostics import missing_feed, running_note, whereabouts
from minigrad.graph import (
    Array,
    DType,
    Node,
    Stored,
    Variable,
    as_array,
    as_nodes,
    result_shape,
    toposort,
)
from minigrad.interrupts import uninterrupted
from minigrad.ops.effects import Commit
from minigrad.precision import FLOAT64, deciding_ties, input_types, precisions, rounded_type
from minigrad.replaceable import replaceable
from minigrad.shapes import ShapeError, fits, is_known

Feeds = Mapping[Any, Any]  # from a node, or a variable's name, to its value
Updates = list[tuple[Callable[..., object], list[Array]]]  # functions, with their arguments


class Executor:
    """Computes the values of some output nodes.

    >>> x = Variable("x")
    >>> square, double = Executor([x * x, 2 * x]).run({x: [1, 2, 3]})
    >>> square
    array([1., 4., 9.])
    """

    def __init__(self, outputs: Node | Iterable[Node]) -> None:
        self.single = isinstance(outputs, Node)
        self.outputs = as_nodes(outputs)
        self.order = toposort(self.outputs)

    def run(self, feed_dict: Feeds | None = None) -> Any:
        """Return one array for each output, or just the array if a bare node was given.

        The keys of `feed_dict` are nodes or the names of variables. A value fed for a computed
        node is used in place of computing it.
        """
        values = self.values(feed_dict)
        commit(updates_in(values))
        results = [np.array(values[node], order="C") for node in self.outputs]
        return results[0] if self.single else results

    def values(self, feed_dict: Feeds | None = None) -> dict[Node, Array]:
        """Return the value of every node that the outputs need, to look at. Nothing is updated."""
        order, given = read_feeds(self.order, self.outputs, feed_dict)
        types, in_float64 = precisions(order, given), deciding_ties(order)

        def compute_in_its_type(node: Node, inputs: list[Array]) -> Array:
            return compute(node, inputs, types[node], FLOAT64 if node in in_float64 else None)

        values = evaluate(order, given, compute_in_its_type)
        return {node: values[node] for node in order}


@replaceable
def evaluate(
    order: list[Node], given: dict[Node, Array], compute: Callable[[Node, list[Array]], Array]
) -> dict[Node, Array]:
    """Return a new dict with the value of every node in `order`, a topological order.

    `given` holds the values that are known at the start: those of all the leaves, and perhaps
    of other nodes too. Each remaining node is computed once, by `compute(node, inputs)`, where
    `inputs` is the list of the values of its inputs.
    """
    values = dict(given)
    for node in order:
        if node not in values:
            values[node] = compute(node, [values[source] for source in node.inputs])
    return values


@replaceable
def needed(order: list[Node], outputs: list[Node], fed: Mapping[Node, Array]) -> list[Node]:
    """Return the nodes of `order` whose values `outputs` still need, in the same order.

    `order` is the topological order of `outputs`. A node in the dict `fed` has its value already.
    It stays if something needs it, but it needs nothing itself.
    """
    wanted = set(outputs)
    for node in reversed(order):
        if node in wanted and node not in fed:
            wanted.update(node.inputs)
    return [node for node in order if node in wanted]


@replaceable
def leaf_values(order: list[Node], fed: Mapping[Node, Array]) -> dict[Node, Array]:
    """Return a new dict with the starting value of each node in `order` that has one.

    A node in the dict `fed` starts with the value fed for it. Otherwise a `Stored` node, such
    as a constant, starts with its `.data`. Every other node is left out.
    """
    values = {}
    for node in order:
        if node in fed:
            values[node] = fed[node]
        elif isinstance(node, Stored):
            values[node] = node.data
    return values


def read_feeds(
    order: list[Node], outputs: list[Node], feeds: Feeds | None
) -> tuple[list[Node], dict[Node, Array]]:
    """Check the feeds. Return the nodes that are needed, and the values to start from."""
    feeds = {} if feeds is None else feeds
    fed = resolve_feeds(order, feeds)
    order = needed(order, outputs, fed)
    given = leaf_values(order, fed)
    missing = [node for node in order if node.op is None and node not in given]
    if missing:
        raise missing_feed(missing, feeds)
    return order, {node: read_only(value) for node, value in given.items()}


def resolve_feeds(order: Sequence[Node], feeds: Feeds) -> dict[Node, Array]:
    """Return the feeds with nodes for keys, and with arrays of the right shapes for values."""
    if not isinstance(feeds, Mapping):
        raise TypeError("Feeds are a dict from variables to their values, as in run({x: 2.0}).")
    named: dict[str, list[Node]] = {}
    for node in order:
        if isinstance(node, Variable):
            named.setdefault(node.name, []).append(node)
    present, fed = set(order), {}
    for key, value in feeds.items():
        nodes = named.get(key, []) if isinstance(key, str) else as_nodes(key)
        if len(nodes) > 1:
            raise ValueError(f"{len(nodes)} variables are named {key!r}: use the nodes as keys.")
        for node in nodes:
            if node in fed:
                raise ValueError(f"{node.name!r} is fed twice: by its name and as a node.")
            if node.op is not None and node not in present:
                raise ValueError(f"A value was fed for {node!r}, which these outputs don't use.")
            fed[node] = as_array(value)
            if node.shape is not None and not fits(node.shape, fed[node].shape):
                raise ShapeError(
                    f"{node.name!r} has shape {node.shape}, "
                    f"but the value fed for it has shape {fed[node].shape}."
                )
    return fed


def read_only(array: Array) -> Array:
    """Return a view through which no op can change the caller's array."""
    view = array.view()
    view.flags.writeable = False
    return view


def compute(
    node: Node, inputs: Sequence[Array], precision: DType, working: DType | None = None
) -> Array:
    """Run one node's op. If it fails, say where the node came from.

    The result is kept as `precision`, even if it is worked out in a wider type, `working`.
    """
    types = input_types(
        node.op, [value.dtype for value in inputs], precision if working is None else working
    )
    inputs = [value.astype(dtype, copy=False) for value, dtype in zip(inputs, types, strict=True)]
    try:
        if not all(is_known(source.shape) for source in node.inputs):
            result_shape(node.op, [value.shape for value in inputs])
        result = as_array(node.op.forward(*inputs))
    except ShapeError as error:
        raise ShapeError(f"{error}\n{whereabouts(node)}") from None
    except Exception as error:
        error.add_note(running_note(node, inputs))
        raise
    return result.astype(rounded_type(result.dtype, precision), copy=False)


def updates_in(values: Mapping[Node, Array]) -> Updates:
    """Return the updates, such as batch-norm statistics, that a finished run has computed."""
    return [
        (node.op.update, [values[source] for source in node.inputs[1:]])
        for node in values
        if isinstance(node.op, Commit) and all(source in values for source in node.inputs)
    ]


def commit(updates: Updates) -> None:
    """Apply a run's updates, unless it was run only to be looked at."""
    if updates and not is_looking.get():
        with uninterrupted():
            for update, arrays in updates:
                update(*arrays)
