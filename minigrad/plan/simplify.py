"""Rules that remove work. Each takes a node, and returns it or a cheaper one of the same value."""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from minigrad.graph import Array, Constant, Node, toposort
from minigrad.ops.activations import Relu
from minigrad.ops.arithmetic import Add, Elementwise, Multiply
from minigrad.ops.broadcasting import BroadcastTo
from minigrad.ops.effects import Commit
from minigrad.ops.pooling import MaxPool2d, MaxUnpool
from minigrad.ops.reshaping import Reshape, Transpose
from minigrad.ops.windows import Sliding
from minigrad.plan.backend import peephole
from minigrad.plan.backend.expansions import expand
from minigrad.plan.backend.winograd import by_winograd
from minigrad.plan.primitives import is_a, is_mask, is_plain_number, size, type_of
from minigrad.plan.rewriting import Rule, merge_twins, rewrite, with_inputs
from minigrad.replaceable import replaceable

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
    return np.asarray(node.op.forward(*inputs), type_of(node, [value.dtype for value in inputs]))


def drop_no_ops(node: Node) -> Node:
    """Remove a reshape or a broadcast that changes nothing, and a multiplication by 1."""
    x = node.inputs[0]
    if is_a(node, Reshape, BroadcastTo):
        x = x.inputs[0] if type(x.op) is type(node.op) else x
        return x if x.shape == node.shape else with_inputs(node, [x])
    if is_a(node, Multiply):
        for one, other in (node.inputs, node.inputs[::-1]):
            has_type = not is_mask(other) and not is_plain_number(other)
            if isinstance(one, Constant) and not one.shape and one.data == 1 and has_type:
                return other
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


RULES: list[Rule] = [
    expand,
    drop_no_ops,
    peephole.broadcast_late,
    peephole.multiply_by_mask,
    peephole.cheaper_sum,
    peephole.one_product,
    fold,
]
