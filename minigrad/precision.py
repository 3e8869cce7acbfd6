"""Which floating-point type each node is computed in.

A node is as precise as the widest array of floats that it was computed from. Plain numbers and
integers have no say, so they never widen an array. Where nothing has a say, float64 is used.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minigrad.graph import Array, Node, Op

DType = np.dtype[Any]
FLOAT64 = np.dtype(np.float64)


def precisions(order: Sequence[Node], given: Mapping[Node, Array]) -> dict[Node, DType]:
    """Return the floating-point type of each node of `order`, from the values already given."""
    widths: dict[Node, int] = {}  # in bytes; 0 for a node that has no say
    for node in order:
        if node in given:
            value = given[node]
            is_plain_number = value.ndim == 0 and value.dtype == FLOAT64
            widths[node] = value.itemsize if value.dtype.kind == "f" and not is_plain_number else 0
        else:
            widths[node] = max([widths[source] for source in node.inputs], default=0)
    types = {width: np.dtype(f"f{width or 8}") for width in set(widths.values())}
    return {node: types[width] for node, width in widths.items()}


def input_types(op: Op, types: Sequence[DType], precision: DType) -> list[DType]:
    """Return the type to which each input must be converted before `op` runs."""
    return [
        dtype if position in op.discrete or (op.keeps_integers and dtype.kind != "f") else precision
        for position, dtype in enumerate(types)
    ]
