"""Attention, by which each position of a sequence reads from the others, and its block."""

from __future__ import annotations

import numpy as np

from minigrad.graph import Array, Node, current_scope
from minigrad.nn.activations import ReLU
from minigrad.nn.containers import Sequential
from minigrad.nn.kv_cache import attend_to_cache, new_positions
from minigrad.nn.linear import Linear
from minigrad.nn.module import Module
from minigrad.nn.normalization import LayerNorm
from minigrad.nn.reshaping import Identity
from minigrad.ops import matmul, reshape, softmax, transpose, where
from minigrad.replaceable import replaceable
from minigrad.shapes import ShapeError, is_known


def sizes(x: Node) -> tuple[int, ...]:
    """Return every size of `x` but the first, which is the batch's and may be unknown."""
    known = None if x.shape is None else x.shape[1:]
    if not is_known(known):
        raise ShapeError(
            f"{current_scope.get() or 'Attention'} needs every size but the batch's, and got the "
            f'shape {x.shape}. Give them, as in mg.Variable("tokens", shape=(None, 12)).'
        )
    return known


@replaceable
def causal_mask(length: int) -> Array:
    """Return a NumPy array of booleans, of shape (length, length), that hides the future.

    Entry [i, j] is True if position i may read position j, which is itself or an earlier one.
    """
    positions = np.arange(length)
    return positions[:, None] >= positions


@replaceable
def attention_weights(queries: Node, keys: Node, allowed: Array) -> Node:
    """Return the node that says how much each query reads from each key: shape (..., Q, K).

    `queries` is a node of shape (..., Q, d) and `keys` one of shape (..., K, d), where d is
    `sizes(keys)[-1]`. A score is a dot product divided by the square root of d. The weights of
    one query are the softmax of its scores, taken over just the keys that it may read: those
    marked True in its row of `allowed`, a (Q, K) array. Any other key gets a weight of 0.
    """
    scores = matmul(queries, keys, transpose_b=True) / np.sqrt(sizes(keys)[-1])
    return softmax(where(allowed, scores, -np.inf))


@replaceable
def split_heads(x: Node, heads: int) -> Node:
    """Rearrange a node of shape (N, length, width) as (N, heads, length, width // heads).

    Head 0 gets the first `width // heads` features of each position, head 1 the next, and so on.
    `sizes(x)` is (length, width). N may be unknown.
    """
    length, width = sizes(x)
    return transpose(reshape(x, (-1, length, heads, width // heads)), (0, 2, 1, 3))


def join_heads(x: Node) -> Node:
    """Undo `split_heads`: go from (N, heads, length, d) to (N, length, heads * d)."""
    heads, length, d = sizes(x)
    return reshape(transpose(x, (0, 2, 1, 3)), (-1, length, heads * d))


class SelfAttention(Module):
    """Attention in several heads, from (N, length, width) to the same shape.

    If `causal`, no position reads a later one. The weights, of shape (N, heads, length, length),
    pass through the layer `maps`: put a `Show` in its place to draw them, or give it a hook.
    """

    def __init__(self, width: int, heads: int, causal: bool = True) -> None:
        super().__init__()
        if heads < 1 or width % heads:
            raise ValueError(f"A width of {width} can't be shared equally among {heads} heads.")
        self.heads, self.causal = heads, causal
        self.query, self.key, self.value = (Linear(width, width) for _ in range(3))
        self.maps: Module = Identity()
        self.output = Linear(width, width)

    def forward(self, x: Node) -> Node:
        if len(sizes(x)) != 2:
            raise ShapeError(
                f"{current_scope.get()} expects the axes (batch, length, width), but its input "
                f"has shape {x.shape}. x[None] makes a batch of one sequence."
            )
        if (positions := new_positions.get()) is not None:
            return self.output(join_heads(attend_to_cache(*self.project(x, positions))))
        length = sizes(x)[0]
        return self.attend(x, causal_mask(length) if self.causal else np.full((length,) * 2, True))

    @replaceable
    def attend(self, x: Node, allowed: Array) -> Node:
        """Return the layer's output for the node `x`. Both have the shape (N, length, width).

        The layers `self.query`, `self.key` and `self.value` each transform `x`, and each result
        is split into `self.heads` heads. The heads' attention weights, masked by `allowed`, go
        through the layer `self.maps` and then average the values. The heads are put side by side
        again, undoing the split, and `self.output` transforms that. N may be unknown.
        """
        queries = split_heads(self.query(x), self.heads)
        keys = split_heads(self.key(x), self.heads)
        values = split_heads(self.value(x), self.heads)
        read = self.maps(attention_weights(queries, keys, allowed)) @ values
        return self.output(reshape(transpose(read, (0, 2, 1, 3)), (-1, *sizes(x))))

    def project(self, x: Node, positions: Node) -> list[Node]:
        """Return the queries, keys and values of the tokens at these positions, for a cache."""
        return [split_heads(layer(x), self.heads) for layer in (self.query, self.key, self.value)]

    def can_cache(self) -> bool:
        """Tell whether a cache would give the same output. With one, `maps` is passed over."""
        return self.causal and type(self.maps) is Identity

    def extra_repr(self) -> str:
        return f"heads={self.heads}, causal={self.causal}"


class TransformerBlock(Module):
    """Attention, then a small network at each position. Each adds to what it was given."""

    def __init__(self, width: int, heads: int, causal: bool = True) -> None:
        super().__init__()
        self.norm1 = LayerNorm(width)
        self.attention = SelfAttention(width, heads, causal)
        self.norm2 = LayerNorm(width)
        self.mlp = Sequential(Linear(width, 4 * width), ReLU(), Linear(4 * width, width))

    @replaceable
    def forward(self, x: Node) -> Node:
        """Return the node `x` after two updates, the second working on the result of the first.

        An update normalises its input, gives that to a layer, and adds what comes out to the
        input as it was before normalising. The first uses `self.norm1` and `self.attention`,
        and the second `self.norm2` and `self.mlp`.
        """
        x = x + self.attention(self.norm1(x))
        return x + self.mlp(self.norm2(x))

    @classmethod
    def of(cls, norm1: Module, attention: Module, norm2: Module, mlp: Module) -> TransformerBlock:
        """Return a block that is made of other parts."""
        block = cls.__new__(cls)
        Module.__init__(block)
        for name, part in dict(norm1=norm1, attention=attention, norm2=norm2, mlp=mlp).items():
            block.add_module(name, part)
        return block
