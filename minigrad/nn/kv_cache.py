"""The key-value cache, with which attention reads a new token without redoing the old ones.

The cache is a set of plain arrays, outside the graph. So the graph for one more token has the
same shapes however long the text has grown, and a single plan serves for all of it.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

import numpy as np

from minigrad.context import isolated
from minigrad.graph import Array, Node, Op
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape


@replaceable
def cached_attention(
    queries: Array, keys: Array, values: Array, key_cache: Array, value_cache: Array, start: int
) -> Array:
    """Store the new tokens' keys and values in the caches, and return what their queries read.

    These are NumPy arrays, not nodes. The first three have the shape (..., new, d), for the
    tokens at the positions from `start` on. The caches have the shape (..., room, d). Their rows
    before `start` are filled, and the later ones hold rubbish. Write into them in place.

    Each query attends, as in chapter 16, to its own position and all earlier ones. The result
    has the shape of `queries`. Leading axes broadcast, as they do for `@`.
    """
    new, d = queries.shape[-2:]
    end = start + new
    key_cache[..., start:end, :] = keys
    value_cache[..., start:end, :] = values
    scores = queries @ key_cache[..., :end, :].swapaxes(-1, -2) / d**0.5
    if new > 1:  # a single token may read everything
        allowed = np.arange(start, end)[:, None] >= np.arange(end)
        scores = np.where(allowed, scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights @ value_cache[..., :end, :] / weights.sum(axis=-1, keepdims=True)


class KeyValueCache:
    """The keys and values of the first `length` tokens, for each attention layer of a model."""

    def __init__(self) -> None:
        self.length = 0
        self.arrays: dict[int, tuple[Array, Array]] = {}

    def with_room(self, layer: int, new: Array) -> tuple[Array, Array]:
        """Return a layer's two arrays, made twice as long as needed if `new` wouldn't fit."""
        needed, old = self.length + new.shape[-2], self.arrays.get(layer, ())
        if not old or old[0].shape[-2] < needed:
            keys, values = np.empty((2, *new.shape[:-2], 2 * needed, new.shape[-1]), new.dtype)
            for longer, shorter in zip((keys, values), old, strict=False):
                longer[..., : self.length, :] = shorter[..., : self.length, :]
            self.arrays[layer] = keys, values
        return self.arrays[layer]


# The cache on which graphs run.
current_cache: ContextVar[KeyValueCache] = ContextVar("current_cache")
# Set while a graph is being built for a cache: the new tokens' positions, and numbers for layers.
new_positions: ContextVar[Node | None] = ContextVar("new_positions", default=None)
layer_numbers: ContextVar[Iterator[int]] = ContextVar("layer_numbers")


@isolated
def build_for_cache(positions: Node, build: Callable[[], Node]) -> Node:
    """Return `build()`, in which each attention layer reads its own part of a cache."""
    new_positions.set(positions)
    layer_numbers.set(itertools.count())
    return build()


def attend_to_cache(queries: Node, keys: Node, values: Node) -> Node:
    """Return the node for what the next layer's queries read."""
    return CachedAttention(next(layer_numbers.get()))(queries, keys, values)


@dataclass
class CachedAttention(Op, pure=True):
    """One layer's attention over the current cache.

    Its inputs have the shape (N, heads, new, d). Several heads of queries may share one of keys.
    A plan may treat it as pure: no other op sees its arrays, and a second run changes nothing.
    """

    kernels = (cached_attention,)
    layer: int

    def forward(self, queries: Array, keys: Array, values: Array) -> Array:
        cache = current_cache.get()
        keys, values = keys[:, :, None], values[:, :, None]
        groups = queries.reshape(*keys.shape[:2], -1, *queries.shape[2:])
        stored = cache.with_room(self.layer, keys)
        return cached_attention(groups, keys, values, *stored, cache.length).reshape(queries.shape)

    def shape(self, queries: Shape, keys: Shape, values: Shape) -> Shape:
        return queries
