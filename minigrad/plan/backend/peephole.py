"""Rules that swap a few nodes for others on which NumPy is faster."""

from __future__ import annotations

import math

from minigrad import ops
from minigrad.graph import Node
from minigrad.ops.arithmetic import Elementwise, Multiply, Negate
from minigrad.ops.broadcasting import BroadcastTo
from minigrad.ops.losses import Probabilities
from minigrad.ops.products import Matmul
from minigrad.ops.reductions import Sum
from minigrad.plan.primitives import Cast, Dot, is_a, is_mask, number, sizes
from minigrad.plan.rewriting import with_inputs
from minigrad.shapes import axes_of


def broadcast_late(node: Node) -> Node:
    """Compute on a value before it is stretched, not after. NumPy broadcasts for nothing."""
    if not isinstance(node.op, Elementwise) or not any(is_a(s, BroadcastTo) for s in node.inputs):
        return node
    small = with_inputs(node, [s.inputs[0] if is_a(s, BroadcastTo) else s for s in node.inputs])
    return small if small.shape == node.shape else ops.broadcast_to(small, sizes(node))


def multiply_by_mask(node: Node) -> Node:
    """Multiply by True and False as they are, without first making floats of them."""
    if is_a(node, Multiply):
        for cast, other in (node.inputs, node.inputs[::-1]):
            if is_a(cast, Cast) and is_mask(cast.inputs[0]) and not is_mask(other):
                return other * cast.inputs[0]
    return node


def cheaper_sum(node: Node) -> Node:
    """Sum before negating, sum products as they are made, and don't sum a row of one-hot labels."""
    if not is_a(node, Sum):
        return node
    (x,), axes = node.inputs, axes_of(node.op.axis, len(sizes(node.inputs[0])))
    if is_a(x, Negate):
        return -with_inputs(node, x.inputs)
    if is_a(x, Dot) and node.shape == ():
        return Dot()(*x.inputs)
    is_one_hot = is_a(x, Probabilities) and x.inputs[0].shape != x.shape
    if is_one_hot and axes == axes_of(x.op.axis, len(sizes(x))):
        return ops.broadcast_to(number(1, x.inputs[1].data.dtype), sizes(node))  # type: ignore[attr-defined]
    if (
        is_a(x, Multiply)
        and all(s.shape == x.shape and not is_mask(s) for s in x.inputs)
        and x.shape
    ):
        return Dot(axes, node.op.keepdims)(*x.inputs)
    if is_a(x, Matmul) and x.op == Matmul(True, False) and axes == tuple(range(len(sizes(x)) - 2)):
        a, b = x.inputs
        if axes and sizes(a)[:-1] == sizes(b)[:-1]:
            return ops.reshape(x.op(as_rows(a), as_rows(b)), sizes(node))
    return node


def one_product(node: Node) -> Node:
    """Multiply a stack of matrices by one matrix in a single product."""
    if is_a(node, Matmul) and not node.op.transpose_a:
        a, b = node.inputs
        if len(sizes(a)) > 2 and len(sizes(b)) == 2:
            return ops.reshape(node.op(as_rows(a), b), sizes(node))
    return node


def as_rows(x: Node) -> Node:
    """Merge all the axes but the last."""
    return ops.reshape(x, (math.prod(sizes(x)[:-1]), sizes(x)[-1]))
