"""The NumPy calls for each op, other than those that slide a window.

A lowering gets the recorder, the node and an array for each input. It notes its calls, and
returns the array that will hold the result: a view of an input, if no work is needed.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import rng
from minigrad.diagnostics import running_note
from minigrad.executor import read_only
from minigrad.graph import Array, Node, Op, as_array
from minigrad.ops import activations, arithmetic
from minigrad.ops.arithmetic import Elementwise
from minigrad.ops.broadcasting import BroadcastTo
from minigrad.ops.effects import Identity, RandomMask
from minigrad.ops.indexing import INDICES, Index, Scatter, fill_in
from minigrad.ops.joining import Concatenate
from minigrad.ops.losses import Probabilities, check_labels
from minigrad.ops.products import Matmul, swapped
from minigrad.ops.reductions import Max, Sum
from minigrad.ops.reshaping import Reshape, Transpose
from minigrad.plan.backend.blas import product, suits_blas
from minigrad.plan.backend.recorder import (
    Recorder,
    has_short_runs,
    is_packed,
    memory_order,
    reshaped,
)
from minigrad.plan.backend.ufuncs import ufunc_of
from minigrad.plan.primitives import Cast, Dot, Opaque, Total, sizes
from minigrad.shapes import axes_of

LONGEST_DOT = 2**17  # elements; beyond this, BLAS's running total loses digits

Lowering = Callable[..., Array]
LOWERINGS: dict[type[Op], Lowering] = {}


class ResultChanged(Exception):
    """An op gave another shape or type than when the plan was made: it depends on the values."""


def lowers(*kinds: type[Op]) -> Callable[[Lowering], Lowering]:
    """Enter the decorated function as the lowering for these kinds of op."""

    def enter(lowering: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys(kinds, lowering))
        return lowering

    return enter


@lowers(Opaque)
def by_forward(record: Recorder, node: Node, *inputs: Array) -> Array:
    """Call the op's own `forward`. This serves any op that has no lowering, but it allocates."""
    if isinstance(node.op, Identity):
        record.call(node.op.forward, *inputs)
        return inputs[0]
    out = record.new(sizes(node))
    record.call(forward_into, node, out, *inputs)
    return out


def forward_into(node: Node, out: Array, *inputs: Array) -> None:
    """Run a node's `forward`, and copy its result into the plan's own memory."""
    op = node.op.op if isinstance(node.op, Opaque) else node.op
    try:
        result = as_array(op.forward(*map(read_only, inputs)))
    except Exception as error:
        error.add_note(running_note(node, inputs))
        raise
    if result.shape != out.shape or not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise ResultChanged
    np.copyto(out, result)


def result_for(record: Recorder, node: Node, inputs: tuple[Array, ...]) -> Array:
    """Return room for an elementwise result, laid out as an input is, or in that very input."""
    shape = sizes(node)
    full = [x for x in inputs if x.shape == shape and 0 not in x.strides]
    if record.wants_batch_last:
        full.sort(key=lambda x: abs(x.strides[0]))
    order = memory_order(full[0]) if full else None
    for x in record.spare:
        if (
            x.shape == shape
            and x.dtype == record.dtype
            and memory_order(x) == order
            and is_packed(x)
        ):
            return x
    return record.new(shape, order=order)


def lowering_of(node: Node) -> Lowering:
    """Return the lowering for a node's op. That of an elementwise op is read off its `forward`."""
    if type(node.op) in LOWERINGS:
        return LOWERINGS[type(node.op)]
    is_ufunc = isinstance(node.op, Elementwise) and ufunc_of(node.op, len(node.inputs))
    return elementwise if is_ufunc else by_forward


def elementwise(record: Recorder, node: Node, *inputs: Array) -> Array:
    function: Any = ufunc_of(node.op, len(inputs))
    out = result_for(record, node, inputs)
    inputs = tuple(lined_up(record, x, out) for x in inputs)
    if function in (np.maximum, np.minimum):  # these insist on the keyword, which is slower
        record.call(function, *inputs, out=out)
    else:
        record.call(function, *inputs, out)
    return out


def lined_up(record: Recorder, x: Array, out: Array) -> Array:
    """Lay a small input out as the result is, so that it is stretched along long runs."""
    is_small = x.ndim == out.ndim and 8 * x.size <= out.size
    return record.laid_out(x, memory_order(out)) if is_small else x


@lowers(activations.Relu)
def relu(record: Recorder, node: Node, x: Array) -> Array:
    """Compare with a row of zeros: NumPy's `maximum` is several times slower with a single 0."""
    out = result_for(record, node, (x,))
    order = memory_order(out)
    length = next(n for n in range(min(out.size, 4096), 0, -1) if out.size % n == 0)
    source, target = (
        record.laid_out(a, order).transpose(order).reshape(-1, length).squeeze() for a in (x, out)
    )
    record.call(np.maximum, source, np.zeros(target.shape[-1:], out.dtype), out=target)
    return out


@lowers(Total)
def total(record: Recorder, node: Node, first: Array, *others: Array) -> Array:
    record.spare = [x for x in record.spare if x is first]
    out = result_for(record, node, (first,))
    for x in others:
        record.call(np.add, first, x, out=out)
        first = out
    return out


@lowers(Cast)
def cast(record: Recorder, node: Node, x: Array) -> Array:
    if x.dtype == record.dtype:
        return x
    out = result_for(record, node, (x,))
    record.call(np.copyto, out, x, "unsafe")
    return out


@lowers(arithmetic.Where)
def where(record: Recorder, node: Node, condition: Array, a: Array, b: Array) -> Array:
    record.spare = []
    out = result_for(record, node, (a, b, condition))
    if condition.dtype != bool:
        condition, numbers = record.new(condition.shape, bool, memory_order(condition)), condition
        record.call(np.copyto, condition, numbers, "unsafe")
    record.call(np.copyto, out, b)
    record.call(np.copyto, out, a, "same_kind", condition)
    return out


@lowers(Transpose, BroadcastTo)
def view(record: Recorder, node: Node, x: Array) -> Array:
    return node.op.forward(x)


@lowers(Reshape)
def reshape(record: Recorder, node: Node, x: Array) -> Array:
    shape = sizes(node)
    if (result := reshaped(x, shape)) is not None:
        return result
    # Leaving the batch axis innermost copies long runs, and a matrix product takes either order.
    keeps_batch_last = memory_order(x)[-1] == 0 and shape[0] == len(x)
    return record.copy(x, [*range(1, x.ndim), 0] if keeps_batch_last else None).reshape(
        shape, copy=False
    )


@lowers(Index)
def index(record: Recorder, node: Node, x: Array, *indices: Array) -> Array:
    if indices:
        return by_forward(record, node, x, *indices)
    part = sliced(x, node.op.pattern)
    return record.copy(part, memory_order(part)) if has_short_runs(part) else part


def sliced(x: Array, pattern: tuple[Any, ...]) -> Array:
    """Index with slices and integers. The result is a view, even of a single element."""
    return x[fill_in(pattern if ... in pattern else (*pattern, ...), ())]


@lowers(Scatter)
def scatter(record: Recorder, node: Node, values: Array, like: Array, *indices: Array) -> Array:
    if node.op.pattern == (INDICES,):
        out = record.new(like.shape)
        record.call(add_rows, out, *indices, record.laid_out(values, range(values.ndim)))
        return out
    if indices:
        return by_forward(record, node, values, like, *indices)
    out = record.new(like.shape, order=memory_order(values) if values.ndim == like.ndim else None)
    record.call(np.ndarray.fill, out, 0)
    record.call(np.copyto, sliced(out, node.op.pattern), values)
    return out


def add_rows(out: Array, rows: Array, values: Array) -> None:
    """Sum values into the rows that they came from. `np.add.at` is fast only along one axis."""
    (rows,), width = fill_in((INDICES,), (rows,)), out[0].size
    places = rows.astype(np.intp).reshape(-1, 1) * width + np.arange(width)
    out.fill(0)
    np.add.at(out.reshape(-1), places.reshape(-1), values.reshape(-1))


@lowers(Concatenate)
def concatenate(record: Recorder, node: Node, *pieces: Array) -> Array:
    out = record.new(sizes(node), order=memory_order(pieces[0]))
    record.call(lambda out, *pieces: np.concatenate(pieces, node.op.axis, out), out, *pieces)
    return out


@lowers(RandomMask)
def random_mask(record: Recorder, node: Node, like: Array) -> Array:
    draws, out = record.new(like.shape, np.float32), record.new(like.shape)
    record.call(lambda out: rng.generator().random(dtype=np.float32, out=out), draws)
    record.call(np.less, draws, node.op.keep, out=out)
    return out


@lowers(Probabilities)
def one_hot(record: Recorder, node: Node, labels: Array, like: Array) -> Array:
    out, classes = record.new(like.shape), like.shape[node.op.axis]
    hits = record.new((classes, *labels.shape), bool)
    record.call(np.equal, labels, np.arange(classes).reshape(-1, *[1] * labels.ndim), hits)
    record.call(check_hits, labels, hits)
    record.call(np.copyto, np.moveaxis(out, node.op.axis, 0), hits)
    return out


def check_hits(labels: Array, hits: Array) -> None:
    """Look for the bad label if there is one, which is so if some label has hit no class."""
    if np.count_nonzero(hits) < labels.size or labels.dtype.kind == "f":
        check_labels(labels, len(hits), "label")


@lowers(Matmul)
def matmul(record: Recorder, node: Node, a: Array, b: Array) -> Array:
    a, b = (x if suits_blas(x) else record.copy(x) for x in (a, b))
    a, b = swapped(a, node.op.transpose_a), swapped(b, node.op.transpose_b)
    is_transposed = record.wants_batch_last and a.ndim == b.ndim == 2
    out = record.new(sizes(node), order=[1, 0] if is_transposed else None)
    product(record, *((b.T, a.T, out.T) if is_transposed else (a, b, out)))
    return out


@lowers(Max)
def largest(record: Recorder, node: Node, x: Array) -> Array:
    """Many short rows are first turned into columns: NumPy is slow to start on each row."""
    axes, order = axes_of(node.op.axis, x.ndim), memory_order(x)
    if len(axes) == 1 and axes[0] == order[-1] and x.shape[order[-1]] <= min(32, x.size // 64):
        x = record.copy(x, [*axes, *order[:-1]])
    out = record.new(sizes(node))
    record.call(np.maximum.reduce, x, node.op.axis, None, out, node.op.keepdims)
    return out


@lowers(Sum, Dot)
def summed(record: Recorder, node: Node, x: Array, *other: Array) -> Array:
    """Sum by products with a vector of ones, which BLAS does much faster than NumPy adds."""
    axes, order = axes_of(node.op.axis, x.ndim), memory_order(x)
    x = record.laid_out(x, order)
    runs = [list(run) for _, run in itertools.groupby(order, lambda axis: axis in axes)]
    merged = [math.prod(x.shape[axis] for axis in run) for run in runs]
    is_summed = [run[0] in axes for run in runs]
    result = x.transpose(order).reshape(merged)
    if other:
        is_dot = is_summed[-1] and merged[-1] <= LONGEST_DOT
        partner = record.laid_out(other[0], order).transpose(order).reshape(merged)
        out = record.new(merged[:-1] if is_dot else merged)
        record.call(np.vecdot if is_dot else np.multiply, result, partner, out)
        result = out
    for axis in reversed([n for n in range(result.ndim) if is_summed[n]]):
        result = sum_axis(record, result, axis)
    kept = [axis for axis in order if axis not in axes]
    result = result.reshape([x.shape[axis] for axis in kept]).transpose(np.argsort(kept))
    return np.expand_dims(result, axes) if node.op.keepdims else result


def sum_axis(record: Recorder, x: Array, axis: int) -> Array:
    """Sum one axis of a packed array."""
    before, length, after = math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :])
    out = record.new(x.shape[:axis] + x.shape[axis + 1 :])
    if after == 1 and length > LONGEST_DOT:
        record.call(np.add.reduce, x.reshape(before, length), 1, None, out.reshape(before))
        return out
    ones = np.ones(length, x.dtype)
    if after == 1:
        product(record, x.reshape(before, length), ones, out.reshape(before))
    elif before == 1:
        product(record, ones, x.reshape(length, after), out.reshape(after))
    else:
        product(record, ones, x.reshape(before, length, after), out.reshape(before, after))
    return out
