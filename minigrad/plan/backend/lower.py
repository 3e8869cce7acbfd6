"""Turning scheduled nodes into steps: the NumPy calls for each, on placeholder arrays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import minigrad.plan.backend.winograd_kernels  # noqa: F401  (loading it enters every lowering)
from minigrad.graph import Array, Node, Op, Stored
from minigrad.ops.arithmetic import Elementwise
from minigrad.plan.backend.kernels import by_forward, lowering_of
from minigrad.plan.backend.layouts import feeding_windows
from minigrad.plan.backend.recorder import Call, Recorder, block_of
from minigrad.plan.primitives import Input, is_plain_number, size, sizes, type_of

ALONE = -1  # the lane of a step that runs while no other thread is at work


class Step(NamedTuple):
    """The calls that compute one node, and when and on which thread they are made."""

    node: Node
    calls: list[Call]
    phase: int
    lane: int


class Lowered(NamedTuple):
    """The steps, and the placeholders: of the inputs, of the results, and all the rest by id."""

    steps: list[Step]
    inputs: dict[Node, Array]
    results: list[Array]
    blocks: dict[int, Array]


def lower(phases: Mapping[Node, int], lane_of: Mapping[Node, int], results: list[Node]) -> Lowered:
    """Lower the nodes in the order of `phases`. Each result gets packed memory of its own."""
    record, steps = Recorder(), []
    uses = Counter([*results, *(source for node in phases for source in node.inputs)])
    batch_last = feeding_windows(list(phases))
    arrays: dict[Node, Array] = {}
    readers: Counter[int] = Counter()  # how many reads of each block are still to come
    maker: dict[int, int] = {}  # the lane that made each block that steps may write to
    for node, phase in phases.items():
        if isinstance(node, Input | Stored):
            arrays[node] = (
                node.data if isinstance(node, Stored) else record.new(sizes(node), node.dtype)
            )
            continue
        lane, inputs = lane_of.get(node, ALONE), [arrays[source] for source in node.inputs]
        blocks = [id(block_of(x)) for x in inputs]
        record.calls, record.dtype = [], type_of(node, [x.dtype for x in inputs])
        record.wants_batch_last, record.is_in_lane = node in batch_last, lane != ALONE
        ours = [b for b in blocks if b in maker and lane in (ALONE, maker[b]) and readers[b] == 1]
        record.spare = [x for x in inputs if id(block_of(x)) in ours and x.flags.writeable]
        lowering = lowering_of(node)
        if not all(map(size, (node, *node.inputs))) and type(node.op).forward is not Op.forward:
            lowering = by_forward
        arrays[node] = lowering(record, node, *narrowed(node, inputs))
        readers.subtract(blocks)
        block = id(block_of(arrays[node]))
        readers[block] += uses[node]
        if block in record.blocks and block not in blocks:
            maker[block] = lane
        if record.calls:
            steps.append(Step(node, record.calls, phase, lane))
    last, finals = 2 * (max(phases.values(), default=0) // 2 + 1), []
    for node in results:
        x, record.calls = arrays[node], []
        is_own = (
            maker.pop(id(block_of(x)), None) is not None
            and x.flags.c_contiguous
            and x.flags.writeable
        )
        finals.append(x if is_own else record.copy(x))
        if record.calls:
            steps.append(Step(node, record.calls, last, ALONE))
    return Lowered(
        steps, {n: x for n, x in arrays.items() if isinstance(n, Input)}, finals, record.blocks
    )


def narrowed(node: Node, inputs: list[Array]) -> list[Array]:
    """Give each plain number the type of the floats that it meets, so that it widens nothing."""
    is_number = [is_plain_number(source) for source in node.inputs]
    floats = [
        x.dtype
        for x, plain in zip(inputs, is_number, strict=True)
        if not plain and x.dtype.kind == "f"
    ]
    if not floats or not isinstance(node.op, Elementwise):
        return inputs
    return [
        x.astype(floats[-1]) if plain else x for x, plain in zip(inputs, is_number, strict=True)
    ]
