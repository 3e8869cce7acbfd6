"""Memory for a plan's values. Two values that are never alive together can share a buffer."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from minigrad.graph import Array
from minigrad.replaceable import replaceable

ALIGNMENT = 64  # bytes: one line of the cache


@replaceable
def lifetimes(steps: Sequence[Sequence[Hashable]]) -> dict[Hashable, tuple[int, int]]:
    """Return a dict from each value to the pair (first step, last step) that touches it.

    `steps` is a list with an item for each step: a list of the values that the step reads or
    writes. Steps are numbered from 0.
    """
    spans: dict[Hashable, tuple[int, int]] = {}
    for time, values in enumerate(steps):
        for value in values:
            first, _ = spans.get(value, (time, time))
            spans[value] = (first, time)
    return spans


@replaceable
def choose_buffer(free: Sequence[int], size: int) -> int:
    """Return which of the free buffers should hold a value of `size` bytes.

    `free` is a list of one or more different buffer sizes, and the result is one of them: the
    smallest that is large enough or, if none is, the largest, which will be made to grow.
    """
    large_enough = [capacity for capacity in free if capacity >= size]
    return min(large_enough) if large_enough else max(free)


def assign(
    spans: Mapping[Hashable, tuple[int, int]], sizes: Mapping[Hashable, int]
) -> tuple[dict[Hashable, int], list[int]]:
    """Return the number of each value's buffer, and the size of each buffer."""
    # At each step, values are born before any die: a step's output can't take its input's place.
    events = [(first, False, value) for value, (first, _) in spans.items()]
    events += [(last, True, value) for value, (_, last) in spans.items()]
    buffer_of: dict[Hashable, int] = {}
    capacities: list[int] = []
    free: dict[int, list[int]] = {}  # by size; the latest to be freed is still in the cache
    for _, dies, value in sorted(events, key=lambda event: event[:2]):
        if dies:
            free.setdefault(capacities[buffer_of[value]], []).append(buffer_of[value])
            continue
        # A small value that settled in a large buffer would force another large one to be made.
        choices = [capacity for capacity in free if capacity <= 2 * sizes[value]]
        if choices:
            capacity = choose_buffer(choices, sizes[value])
            buffer_of[value] = free[capacity].pop()
            capacities[buffer_of[value]] = max(capacity, sizes[value])
            if not free[capacity]:
                del free[capacity]
        else:
            buffer_of[value] = len(capacities)
            capacities.append(sizes[value])
    return buffer_of, capacities


def allocate(capacities: Sequence[int]) -> list[Array]:
    """Return buffers of these sizes, cut from one piece of memory, each starting a cache line."""
    room = [-(-capacity // ALIGNMENT) * ALIGNMENT for capacity in capacities]
    memory = np.empty(sum(room) + ALIGNMENT, np.uint8)
    start, buffers = -memory.__array_interface__["data"][0] % ALIGNMENT, []
    for length in room:
        buffers.append(memory[start : start + length])
        start += length
    return buffers
