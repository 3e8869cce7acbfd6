"""The first stage: a graph for any shapes and types becomes a graph for these ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from minigrad.context import looking
from minigrad.diagnostics import whereabouts
from minigrad.executor import compute
from minigrad.graph import Array, Constant, DType, Node, Stored, result_shape
from minigrad.ops.effects import Commit, Tap
from minigrad.ops.pooling import MaxUnpool
from minigrad.plan.backend.expansions import in_ufuncs
from minigrad.plan.backend.replacements import has_replaced_kernel
from minigrad.plan.backend.winograd import seen_by_pixel
from minigrad.plan.primitives import Cast, Input, Opaque, Sizes, blank, number, type_of
from minigrad.plan.rewriting import is_unknown, op_key, standing_for
from minigrad.precision import FLOAT64, deciding_ties, input_types, precisions, rounded_type
from minigrad.replaceable import replaceable
from minigrad.shapes import ShapeError, is_known


class Specialised(NamedTuple):
    """The new node for each old one, and what must happen in a run besides computing outputs."""

    nodes: dict[Node, Node]
    effects: list[Node]  # taps and random draws, in the order in which the executor meets them
    commits: list[Node]  # which nothing else in the new graph reads, so no pass can copy one


@replaceable
def infer_shapes(order: list[Node], known: Mapping[Node, Sizes]) -> dict[Node, Sizes]:
    """Return a new dict with the shape of every node in `order`, a topological order.

    `known` holds the shapes of all the leaves, and perhaps of other nodes too. Any other node's
    shape is what `node.op.shape(...)` returns, given each input's shape as a separate argument.
    """
    shapes = dict(known)
    for node in order:
        if node not in shapes:
            shapes[node] = node.op.shape(*[shapes[source] for source in node.inputs])
    return shapes


def specialise(order: list[Node], outputs: list[Node], inputs: Mapping[Node, Array]) -> Specialised:
    """Rebuild a graph with every shape known and every conversion of type spelled out.

    The nodes in `inputs` become `Input`s. Any other leaf is a constant, fixed for good.
    """
    given = {node: node.data for node in order if isinstance(node, Constant)} | dict(inputs)
    precision = precisions(order, given)
    learned = learn_by_running(order, given, precision)
    shapes = infer_shapes(order, {node: value.shape for node, value in (given | learned).items()})
    # Equal windows add the same to a weight's gradient, whichever of them wins a tie.
    shows_ties = any(isinstance(n.op, MaxUnpool) for n in seen_by_pixel(order, outputs, shapes))
    working = precision | dict.fromkeys(deciding_ties(order) if shows_ties else [], FLOAT64)
    result = Specialised({}, [], [])
    new, types = result.nodes, {node: value.dtype for node, value in given.items()}
    for node in order:
        if node in given:
            new[node] = leaf(node, given[node], node in inputs)
            continue
        wanted = input_types(node.op, [types[source] for source in node.inputs], working[node])
        sources = [
            blank(shapes[source], dtype)
            if position in node.op.shape_only
            else converted(new[source], types[source], dtype)
            for position, (source, dtype) in enumerate(zip(node.inputs, wanted, strict=True))
        ]
        op = node.op
        if node in learned:
            op = Opaque(op, shapes[node], learned[node].dtype, None)
        elif has_replaced_kernel(op):
            op = Opaque(op, shapes[node], type_of(Node(op, sources), wanted), op_key(op))
        copy = standing_for(node, Node(op, sources))
        copy.name, dtype = node.name, type_of(copy, wanted)
        if isinstance(op, Commit):
            result.commits.append(copy)
            copy = sources[0]
        elif not node.op.pure:
            result.effects.append(copy)
        elif traced := in_ufuncs(copy, wanted):
            copy, dtype = traced
        types[node] = rounded_type(dtype, precision[node])
        new[node] = converted(copy, dtype, types[node])
    return result


def leaf(node: Node, value: Array, is_input: bool) -> Node:
    """Return the plan's own leaf for a node whose value is given."""
    if is_input:
        return Input(node.name, value.shape, value.dtype, is_data=not isinstance(node, Stored))
    return node if value.ndim or value == 0 else number(value.item(), value.dtype)


def converted(node: Node, dtype: DType, wanted: DType) -> Node:
    """Return `node`, which has the type `dtype`, as `wanted`."""
    return node if dtype == wanted else Cast(wanted)(node)


@looking
def learn_by_running(
    order: list[Node], given: Mapping[Node, Array], precision: Mapping[Node, DType]
) -> dict[Node, Array]:
    """Run each op whose shape or type no rule can tell, once, and return its value.

    Shapes that don't fit are found here too, and reported as the executor would report them.
    """
    values, learned = dict(given), {}
    shapes = {node: value.shape for node, value in given.items()}
    waiting = []
    for node in order:
        if node in given:
            continue
        waiting.append(node)
        try:
            shape = result_shape(node.op, [shapes[source] for source in node.inputs])
        except ShapeError as error:
            raise ShapeError(f"{error}\n{whereabouts(node)}") from None
        if is_unknown(node.op) or not is_known(shape):
            with np.errstate(all="ignore"):
                for each in waiting:
                    arrays = [values[source] for source in each.inputs]
                    values[each] = (
                        arrays[0]
                        if type(each.op) is Tap
                        else compute(each, arrays, precision[each])
                    )
            waiting.clear()
            learned[node], shape = values[node], values[node].shape
        shapes[node] = shape
    return learned
