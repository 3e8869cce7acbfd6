"""Rules that spell one op as simpler ones, now that shapes are known.

Small pieces can be shared: a softmax and its gradient need the same exponentials, a convolution
and its gradient the same windows. Types are settled by now, so a rule must get exactly the op that
it asks for: it uses no operator of `Node` that is replaceable.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.graph import Constant, DType, Node, Op
from minigrad.ops import (
    activations,
    broadcasting,
    convolution,
    losses,
    pooling,
    products,
    reductions,
    reshaping,
)
from minigrad.ops.arithmetic import Elementwise, FixedPower, Subtract
from minigrad.ops.effects import Identity
from minigrad.ops.indexing import Index, Scatter
from minigrad.ops.joining import Cut, Paste
from minigrad.plan.backend.kernels import by_forward, lowering_of
from minigrad.plan.backend.ufuncs import Ufunc, trace
from minigrad.plan.primitives import (
    ApplyFilters,
    Cast,
    FilterGradient,
    Pad,
    Unfold,
    Unpool,
    number,
    size,
    sizes,
)
from minigrad.shapes import axes_of

# A rule gets the node, then each of its inputs. It returns None to leave the node as it is.
Expansion = Callable[..., Node | None]
EXPANSIONS: dict[type[Op], Expansion] = {}


def expands(*kinds: type[Op]) -> Callable[[Expansion], Expansion]:
    """Enter the decorated function as the rule for these kinds of op."""

    def enter(rule: Expansion) -> Expansion:
        EXPANSIONS.update(dict.fromkeys(kinds, rule))
        return rule

    return enter


def expand(node: Node) -> Node:
    """Return simpler nodes for `node`, if there is a rule for its op."""
    if type(node.op).forward is Identity.forward:
        return node.inputs[0]
    rule = EXPANSIONS.get(type(node.op))
    simpler = None if rule is None else rule(node, *node.inputs)
    return node if simpler is None else simpler


def in_ufuncs(node: Node, types: list[DType]) -> tuple[Node, DType] | None:
    """Return a node for each NumPy call of an elementwise op that has no other way to be run."""
    if not isinstance(node.op, Elementwise) or type(node.op) in EXPANSIONS:
        return None
    last = trace(node.op, node.inputs, types) if lowering_of(node) is by_forward else None
    return None if last is None or last.node.shape != node.shape else (last.node, last.dtype)


def dtype_of(leaf: Any) -> Any:
    """Return the type of a stand-in that `blank` made."""
    return leaf.data.dtype


@expands(reshaping.Flatten, reshaping.ExpandDims, reshaping.ReshapeLike, products.Lift)
def fixed_reshape(node: Node, x: Node, *like: Node) -> Node:
    return ops.reshape(x, sizes(node))


@expands(broadcasting.BroadcastLike)
def fixed_broadcast(node: Node, x: Node, like: Node) -> Node:
    return ops.broadcast_to(x, sizes(node))


@expands(broadcasting.SumLike)
def fixed_sum(node: Node, x: Node, like: Node) -> Node:
    padded = (1,) * (len(sizes(x)) - len(sizes(like))) + sizes(like)
    axes = tuple(axis for axis, length in enumerate(sizes(x)) if length != padded[axis])
    return ops.reshape(ops.sum(x, axes, keepdims=True) if axes else x, sizes(node))


@expands(broadcasting.ZerosLike, broadcasting.OnesLike)
def filled(node: Node, like: Node) -> Node:
    value = int(isinstance(node.op, broadcasting.OnesLike))
    return ops.broadcast_to(number(value, dtype_of(like)), sizes(node))


@expands(reductions.Count)
def counted(node: Node, like: Any) -> Node:
    return number(node.op.forward(like.data).item(), np.dtype(int))


@expands(reductions.Mean)
def scaled_sum(node: Node, x: Node) -> Node | None:
    return (
        ops.sum(x, node.op.axis, node.op.keepdims) * number(size(node) / size(x))
        if size(x)
        else None
    )


@expands(FixedPower)
def fixed_power(node: Node, x: Node) -> Node:
    exponent = node.op.exponent
    return x * x if exponent == 2 else x if exponent == 1 else Ufunc(np.power)(x, number(exponent))


@expands(Cut, Paste)
def fixed_stretch(node: Node, x: Node, start: Node, like: Node) -> Node | None:
    if not isinstance(start, Constant):
        return None
    (axis,) = axes_of(node.op.axis, len(sizes(x)))
    piece = x if isinstance(node.op, Paste) else like
    pattern = along(axis, (int(start.data), int(start.data) + sizes(piece)[axis], None))
    return Scatter(pattern)(x, like) if piece is x else Index(pattern)(x)


def along(axis: int, part: tuple[Any, ...]) -> tuple[Any, ...]:
    """Return the pattern of an index that slices one axis."""
    return ((None, None, None),) * axis + (part,)


@expands(activations.Sigmoid)
def safe_sigmoid(node: Node, x: Node) -> Node:
    small = ops.exp(-ops.abs(x))
    return ops.maximum(small, x >= number(0.0)) / (small + number(1.0))


def exponentials(x: Node, axis: int) -> tuple[Node, Node, Node]:
    """Return `x` less its largest element, the exponentials of that, and their sum."""
    shifted = Subtract()(x, ops.max(x, axis, keepdims=True))
    weights = ops.exp(shifted)
    return shifted, weights, ops.sum(weights, axis, keepdims=True)


@expands(activations.Softmax)
def softmax(node: Node, x: Node) -> Node:
    _, weights, total = exponentials(x, node.op.axis)
    return weights / total


@expands(activations.LogSoftmax)
def log_softmax(node: Node, x: Node, *target: Node) -> Node:
    shifted, _, total = exponentials(x, node.op.axis)
    return Subtract()(shifted, ops.log(total))


@expands(losses.CrossEntropy)
def cross_entropy(node: Node, logits: Node, target: Node) -> Node:
    counted = ops.where(target, log_softmax(node, logits), number(0.0))
    return -ops.sum(target * counted, node.op.axis)


@expands(losses.Probabilities)
def given_probabilities(node: Node, target: Node, like: Node) -> Node | None:
    return Cast(dtype_of(like))(target) if target.shape == like.shape else None


@expands(convolution.Conv2d)
def filters_on_windows(node: Node, images: Node, weight: Node) -> Node | None:
    return window_product(ApplyFilters, node, images, weight, weight)


@expands(convolution.ConvWeightGradient)
def gradient_on_windows(node: Node, grad: Node, images: Node, weight: Node) -> Node | None:
    return window_product(FilterGradient, node, images, weight, grad)


def window_product(kind: Any, node: Node, images: Node, weight: Node, other: Node) -> Node | None:
    """Unfold the images for these weights, and multiply the windows with `other`."""
    if node.op.groups > 1:
        return None
    height, width = sizes(weight)[2:]
    return kind(node.op.sliding)(Unfold((height, width), node.op.sliding)(images), other)


def pool_by_axis(
    op: pooling.Pooling, images: Node, is_max: bool
) -> tuple[Node, list[tuple[Unpool, list[Node]]]]:
    """Take the maximum or the sum of each window, along the width and then along the height.

    Also returns the op and the masks that undo each of the two. Doing the width first makes
    the first pixel of a tie win, in reading order.
    """
    sliding, undo = op.sliding, []
    grid: Any = sliding.grid(sizes(images), op.kernel)
    x = Pad(sliding.padding, -np.inf if is_max else 0)(images) if any(sliding.padding) else images
    for side in (1, 0):
        if (op.kernel[side], sliding.stride[side]) == (1, 1):
            continue
        stride, length = sliding.stride[side], sizes(x)[2 + side]
        starts = [n * sliding.dilation[side] for n in range(op.kernel[side])]
        offsets = tuple((start, start + (grid[side] - 1) * stride + 1, stride) for start in starts)
        x, *others = [Index(along(2 + side, offset))(x) for offset in offsets]
        masks = []
        for other in others:
            masks += [other > x] if is_max else []
            x = ops.maximum(x, other) if is_max else x + other
        undo.append((Unpool(2 + side, length, offsets), masks))
    return x, undo


@expands(pooling.MaxPool2d, pooling.AvgPool2d)
def pool(node: Node, images: Node) -> Node:
    is_max = isinstance(node.op, pooling.MaxPool2d)
    pooled, _ = pool_by_axis(node.op, images, is_max)
    return pooled if is_max else pooled * number(1 / math.prod(node.op.kernel))


@expands(pooling.MaxUnpool, pooling.AvgUnpool)
def unpool(node: Node, grad: Node, images: Node) -> Node:
    is_max = isinstance(node.op, pooling.MaxUnpool)
    grad = grad if is_max else grad * number(1 / math.prod(node.op.kernel))
    for op, masks in reversed(pool_by_axis(node.op, images, is_max)[1]):
        grad = op(grad, *masks)
    (top, left), (height, width) = node.op.sliding.padding, sizes(node)[2:]
    return grad[:, :, top : top + height, left : left + width] if top or left else grad
