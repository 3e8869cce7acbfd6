"""Rules that remove work. Each takes a node, and returns it or a cheaper one of the same value."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import numpy as np

from minigrad import ops
from minigrad.executor import compute
from minigrad.graph import Array, Constant, Node, toposort
from minigrad.ops.activations import Relu
from minigrad.ops.arithmetic import Add, Elementwise, Multiply, Negate
from minigrad.ops.broadcasting import BroadcastTo
from minigrad.ops.effects import Commit, Identity, Tap
from minigrad.ops.losses import Probabilities
from minigrad.ops.pooling import MaxPool2d, MaxUnpool
from minigrad.ops.products import Matmul
from minigrad.ops.reductions import Sum
from minigrad.ops.reshaping import Reshape, Transpose
from minigrad.ops.windows import Sliding
from minigrad.plan.backend.expansions import expand
from minigrad.plan.backend.winograd import by_winograd
from minigrad.plan.primitives import Cast, Dot, is_mask, number, size, sizes, type_of
from minigrad.plan.rewriting import Rule, merge_twins, rewrite, with_inputs
from minigrad.replaceable import replaceable
from minigrad.shapes import axes_of

MOST_ROUNDS = 6


def simplify(outputs: list[Node]) -> list[Node]:
    """Apply every rule, round after round, until a round finds nothing to do."""
    kinds = {type(node.op) for node in toposort(outputs)}
    if MaxPool2d in kinds and MaxUnpool not in kinds:
        outputs = rewrite(rewrite(outputs, pool_first), pool_rows_first)
    outputs = by_winograd(outputs)
    rules = functools.cache(all_rules)  # a node that has come through one round needs no other
    for _ in range(MOST_ROUNDS):
        before, outputs = outputs, rewrite(outputs, rules)
        if outputs == before:
            break
    return merge_twins(outputs)


def tidy(output: Node) -> list[Node]:
    """Simplify a graph that is about to be differentiated, which simplifies its gradients too.

    Return its output, and then its commits. A rule may copy any node on the way to the output,
    so the commits are first taken off that way.
    """
    commits = []

    def set_aside(node: Node) -> Node:
        if not is_a(node, Commit):
            return node
        value, *statistics = node.inputs
        commits.append(with_inputs(node, [statistics[0], *statistics]))
        return value

    (output,) = rewrite([output], set_aside)
    return rewrite(merge_twins([output, *commits]), pool_first)


def all_rules(node: Node) -> Node:
    """Give each rule a turn at a node."""
    for rule in RULES:
        if node.op is not None:
            node = rule(node)
    return node


def is_a(node: Node, *kinds: type) -> bool:
    """Tell whether a node's op is exactly one of these kinds, and not a user's subclass."""
    return type(node.op) in kinds


@replaceable
def fold_constants(node: Node, run: Callable[[Node, list[Array]], Array]) -> Node:
    """Return a `Constant` with the value of `node` if that can be known now, or else `node`.

    It can be known if the node has inputs and all of them are constants. `run(node, inputs)`
    computes it, where `inputs` is the list of their `.data`.
    """
    if node.inputs and all(isinstance(source, Constant) for source in node.inputs):
        return Constant(run(node, [source.data for source in node.inputs]))  # type: ignore[attr-defined]
    return node


def fold(node: Node) -> Node:
    """Fold small constants. A broadcast is left alone: as a view, it costs nothing."""
    if (
        not (isinstance(node.op, Elementwise) or is_a(node, Reshape, Transpose))
        or size(node) > 2**16
    ):
        return node
    return fold_constants(node, run_now)


def run_now(node: Node, inputs: list[Array]) -> Array:
    """Compute a node of constants in the type that the plan would use."""
    types = [value.dtype for value in inputs]
    dtype = np.result_type(*types) if is_mask(node) else type_of(node, types)
    if dtype.kind != "f" or is_a(node, Cast):
        return np.asarray(node.op.forward(*inputs))
    return compute(node, inputs, dtype)


def drop_no_ops(node: Node) -> Node:
    """Remove a reshape or a broadcast that changes nothing, and a multiplication by 1."""
    x = node.inputs[0]
    if is_a(node, Reshape, BroadcastTo):
        x = x.inputs[0] if type(x.op) is type(node.op) else x
        return x if x.shape == node.shape else with_inputs(node, [x])
    if isinstance(node.op, Identity) and len(node.inputs) > 1 and not is_a(node, Tap):
        return x  # it was only there for differentiation to find
    if is_a(node, Multiply):
        for one, other in (node.inputs, node.inputs[::-1]):
            if isinstance(one, Constant) and not one.shape and one.data == 1 and not is_mask(other):
                return other
    return node


def broadcast_late(node: Node) -> Node:
    """Compute on a value before it is stretched, not after. NumPy broadcasts for nothing."""
    if not isinstance(node.op, Elementwise) or not any(is_a(s, BroadcastTo) for s in node.inputs):
        return node
    small = with_inputs(node, [s.inputs[0] if is_a(s, BroadcastTo) else s for s in node.inputs])
    return small if small.shape == node.shape else ops.broadcast_to(small, sizes(node))


def reshape_early(node: Node) -> Node:
    """Turn a reshape of a stretched number into a stretch."""
    x = node.inputs[0]
    if is_a(node, Reshape) and is_a(x, BroadcastTo) and not x.inputs[0].shape:
        return ops.broadcast_to(x.inputs[0], sizes(node))
    return node


def multiply_by_mask(node: Node) -> Node:
    """Multiply by True and False as they are, without first making floats of them."""
    if is_a(node, Multiply):
        for cast, other in (node.inputs, node.inputs[::-1]):
            if is_a(cast, Cast) and is_mask(cast.inputs[0]) and not is_mask(other):
                return other * cast.inputs[0]
    return node


def pool_first(node: Node) -> Node:
    """Max-pool before a ReLU and a bias, not after. The same pixels win, and there are fewer."""
    if not is_a(node, MaxPool2d):
        return node
    x, delayed = node.inputs[0], []
    while is_a(x, Relu) or (is_a(x, Add) and is_bias(*x.inputs)):
        delayed.append(x)
        x = x.inputs[0]
    result = with_inputs(node, [x])
    for later in reversed(delayed):
        result = with_inputs(later, [result, *later.inputs[1:]])
    return result


def pool_rows_first(node: Node) -> Node:
    """Pool whole rows together first, which is faster. Only a gradient could tell, in a tie."""
    if not is_a(node, MaxPool2d) or 1 in node.op.kernel:
        return node
    (tall, wide), (stride, padding, dilation) = node.op.kernel, node.op.sliding
    down = Sliding((stride[0], 1), (padding[0], 0), dilation)
    across = Sliding((1, stride[1]), (0, padding[1]), dilation)
    return MaxPool2d((1, wide), across)(MaxPool2d((tall, 1), down)(*node.inputs))


def is_bias(images: Node, other: Node) -> bool:
    """Tell whether `other` is the same at every pixel of `images`."""
    is_flat = other.shape is not None and set(other.shape[-2:]) <= {1}
    return is_flat and images.shape is not None and len(images.shape) == 4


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


RULES: list[Rule] = [
    expand,
    reshape_early,
    drop_no_ops,
    broadcast_late,
    multiply_by_mask,
    cheaper_sum,
    one_product,
    fold,
]
