"""Which floating-point type each node is computed in.

A node is as precise as the widest array of floats that it was computed from. Plain numbers and
integers are weakly typed, as in NumPy: they never widen an array. A node that comes from nothing
else is float64. A float16 node is worked out in float32, where its sums fit, and then rounded.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from minigrad.graph import Array, DType, Node, Op
from minigrad.ops.convolution import Conv2d
from minigrad.ops.pooling import MaxPool2d, MaxUnpool
from minigrad.ops.reductions import Count

FLOAT64 = np.dtype(np.float64)


def precisions(order: Sequence[Node], given: Mapping[Node, Array]) -> dict[Node, DType]:
    """Return the floating-point type of each node of `order`, from the values already given."""
    widths: dict[Node, int] = {}  # in bytes; 0 for a weakly typed node
    for node in order:
        if node in given:
            value = given[node]
            is_plain_number = value.ndim == 0 and value.dtype == FLOAT64
            widths[node] = value.itemsize if value.dtype.kind == "f" and not is_plain_number else 0
        elif isinstance(node.op, Count):
            widths[node] = 0
        else:
            widths[node] = max([widths[source] for source in node.inputs], default=0)
    types = {width: np.dtype(f"f{width or 8}") for width in set(widths.values())}
    return {node: types[width] for node, width in widths.items()}


def deciding_ties(order: Sequence[Node]) -> set[Node]:
    """Return the convolutions that come before a max pool, which are worked out in float64.

    In float32, a matrix product may round two equal windows differently. That would break the
    pool's tie, and send the gradient to another pixel.
    """
    pooled: set[Node] = set()
    for node in reversed(order):
        if node in pooled or isinstance(node.op, MaxPool2d | MaxUnpool):
            pooled.update(node.inputs[-1:] if isinstance(node.op, MaxUnpool) else node.inputs)
    return {node for node in pooled if isinstance(node.op, Conv2d)}


def input_types(op: Op, types: Sequence[DType], precision: DType) -> list[DType]:
    """Return the type to which each input must be converted before `op` runs."""
    if op.keeps_integers:
        wanted = [rounded_type(dtype, precision) for dtype in types]
    else:
        wanted = [np.promote_types(precision, np.float32)] * len(types)
    return [types[n] if n in op.discrete else dtype for n, dtype in enumerate(wanted)]


def rounded_type(dtype: DType, precision: DType) -> DType:
    """Return the type in which a node keeps a result of type `dtype`."""
    return precision if dtype.kind == "f" else dtype
