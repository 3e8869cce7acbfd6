"""Cutting the batch into shards, each of which goes through the network by itself.

NumPy lets go of Python's lock while it works, so shards can run on several cores at once. A
shard is also more likely to fit in a core's cache. Shards meet only where the graph needs the
whole batch: in a weight's gradient, in batch norm, or at a hook.
"""

from __future__ import annotations

from collections.abc import Sequence

from minigrad import ops
from minigrad.graph import Node, toposort
from minigrad.ops.arithmetic import Elementwise
from minigrad.ops.broadcasting import BroadcastTo
from minigrad.ops.convolution import ConvImageGradient
from minigrad.ops.indexing import INDICES, Index, Scatter
from minigrad.ops.joining import Concatenate
from minigrad.ops.products import Matmul
from minigrad.ops.reductions import Max, Sum
from minigrad.ops.reshaping import Reshape, Transpose
from minigrad.plan.backend import threads
from minigrad.plan.backend.winograd import FromPoints, Mix, MixGradient, ToPoints
from minigrad.plan.primitives import (
    ApplyFilters,
    Dot,
    FilterGradient,
    Input,
    Opaque,
    Pad,
    Total,
    Unfold,
    Unpool,
    is_a,
    size,
    sizes,
)
from minigrad.plan.rewriting import standing_for, with_inputs
from minigrad.shapes import axes_of

WORK_PER_LANE = 200_000  # elements; with less, waking a thread costs more than it saves
WORK_PER_GRADIENT = 4
ROWS_PER_SHARD = 32
MOST_SHARDS = 16


def split(outputs: list[Node]) -> tuple[list[Node], dict[Node, int], int]:
    """Return new outputs, the shard of each node that has one, and how many threads to use."""
    order = toposort(outputs)
    data = [node for node in order if isinstance(node, Input) and node.is_data and node.shape]
    batch = sizes(max(data, key=size))[0] if data else 0
    lanes, shards = choose_counts(order, batch)
    if shards == 1:
        return outputs, {}, 1
    cutter = Cutter(batch, [batch * n // shards for n in range(shards + 1)])
    for node in order:
        cutter.visit(node)
    return [cutter.whole(node) for node in outputs], cutter.shard_of, lanes


def choose_counts(order: list[Node], batch: int) -> tuple[int, int]:
    """Return how many threads and how many shards are worth having."""
    if batch < 2 or any(is_a(node, Opaque) for node in order):
        return 1, 1
    weights = sum(size(node) for node in order if isinstance(node, Input) and not node.is_data)
    gradients = sum(size(node) for node in order if summed_inputs(node))
    work = sum(
        size(n) for n in order if n.op and not is_a(n, Reshape, Transpose, BroadcastTo, Index)
    )
    # Each shard reads all the weights, and makes gradients of its own that must then be added up.
    # Where that outweighs the rest, BLAS's own threads do better.
    repeated = weights // 2 + WORK_PER_GRADIENT * gradients
    most = min(batch, work // WORK_PER_LANE, work // (repeated + 1) + 1, MOST_SHARDS)
    lanes = min(threads.available(), most) if most > 1 else 1
    return lanes, max(min(most, batch // ROWS_PER_SHARD) // lanes, 1) * lanes


class Cutter:
    """Builds the new graph, in which an old node may have a whole value, pieces, or both."""

    def __init__(self, batch: int, cuts: list[int]) -> None:
        self.batch, self.cuts = batch, cuts
        self.wholes: dict[Node, Node] = {}
        self.pieces: dict[Node, list[Node]] = {}
        self.batched: set[Node] = set()
        self.shard_of: dict[Node, int] = {}

    def has_rows(self, node: Node) -> bool:
        """Tell whether a node's first axis can be cut as the batch is."""
        return bool(node.shape) and size(node) > 0 and sizes(node)[0] % self.batch == 0

    def rows(self, node: Node, shard: int) -> slice:
        """Return the rows of a node that fall in a shard."""
        each = sizes(node)[0] // self.batch
        return slice(each * self.cuts[shard], each * self.cuts[shard + 1])

    def whole(self, node: Node) -> Node:
        """Return the new node with all of an old node's value."""
        if node not in self.wholes:
            self.wholes[node] = ops.concatenate(self.pieces[node])
        return self.wholes[node]

    def piece(self, node: Node, shard: int) -> Node:
        """Return the new node with one shard's rows of an old node."""
        if node not in self.pieces:
            self.pieces[node] = [
                self.wholes[node][self.rows(node, n)] for n in range(len(self.cuts) - 1)
            ]
        return self.pieces[node][shard]

    def visit(self, node: Node) -> None:
        """Rebuild one node: shard by shard if its op allows, and otherwise whole."""
        if not self.batched.isdisjoint(node.inputs) or getattr(node, "is_data", False):
            summed = summed_inputs(node)
            if self.can_cut(node, summed):
                self.wholes[node] = Total()(*self.for_each_shard(node, summed))
                return
            if self.has_rows(node):
                self.batched.add(node)
                if self.can_cut(node, cut := row_inputs(node)):
                    self.pieces[node] = self.for_each_shard(node, cut)
                    return
        self.wholes[node] = with_inputs(node, [self.whole(source) for source in node.inputs])

    def can_cut(self, node: Node, positions: Sequence[int]) -> bool:
        """Tell whether these inputs can be cut, and whether that is cutting the batch."""
        sources = [node.inputs[position] for position in positions]
        return all(map(self.has_rows, sources)) and not self.batched.isdisjoint(sources)

    def for_each_shard(self, node: Node, cut: Sequence[int]) -> list[Node]:
        """Apply a node's op to each shard, with the inputs at the positions `cut` in pieces."""
        results = []
        for shard in range(len(self.cuts) - 1):
            op = node.op
            if is_a(node, Reshape, BroadcastTo):
                rows = self.rows(node, shard)
                op = type(op)((rows.stop - rows.start, *sizes(node)[1:]))
            inputs = [
                self.piece(s, shard) if n in cut else self.whole(s)
                for n, s in enumerate(node.inputs)
            ]
            results.append(standing_for(node, Node(op, inputs)))
            self.shard_of[results[-1]] = shard
        return results


def row_inputs(node: Node) -> Sequence[int]:
    """Return the inputs whose rows each lead to the same rows of the result, and to no others."""
    op, everyone = node.op, range(len(node.inputs))
    rank = len(sizes(node))
    aligned = [
        n
        for n, s in enumerate(node.inputs)
        if len(sizes(s)) == rank and sizes(s)[0] == sizes(node)[0]
    ]
    if isinstance(op, Elementwise | BroadcastTo):
        return aligned
    if is_a(node, Matmul):
        if min(len(sizes(source)) for source in node.inputs) < 2:
            return []
        return aligned if rank > 2 else [] if op.transpose_a else [0]
    if is_a(node, Sum, Max, Dot, Concatenate):
        return [] if 0 in axes_of(op.axis, len(sizes(node.inputs[0]))) else everyone
    if is_a(node, Transpose):
        return [0] if op.axes and op.axes[0] % rank == 0 else []
    if is_a(node, Index, Scatter):
        keeps_rows = op.pattern[:1] == ((None, None, None),) and INDICES not in op.pattern
        return everyone if keeps_rows else []
    if is_a(node, ConvImageGradient):
        return [0, 2]
    if is_a(node, ApplyFilters, Mix):
        return [0]
    return everyone if is_a(node, Reshape, Pad, Unfold, Unpool, ToPoints, FromPoints) else []


def summed_inputs(node: Node) -> Sequence[int]:
    """Return the inputs over whose rows the result is a sum."""
    is_sum = is_a(node, FilterGradient, MixGradient)
    if is_a(node, Sum, Dot):
        is_sum = 0 in axes_of(node.op.axis, len(sizes(node.inputs[0])))
    elif is_a(node, Matmul):
        is_sum = node.op == Matmul(True, False) and all(len(sizes(s)) == 2 for s in node.inputs)
    return range(len(node.inputs)) if is_sum else []
