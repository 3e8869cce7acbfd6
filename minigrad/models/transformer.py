"""A small transformer, which reads a sequence of tokens and predicts each one's successor."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad import nn
from minigrad.context import looking
from minigrad.graph import Array, Node, as_array
from minigrad.nn.attention import sizes
from minigrad.ops.losses import ClassesLast
from minigrad.shapes import ShapeError


class Transformer(nn.Module):
    """Maps integer tokens of shape (N, length) to scores of shape (N, length, vocabulary).

    The scores at a position are for the token that follows it, and depend on no later token.
    A sequence may have any length up to `context`.

    >>> model = Transformer(vocabulary=10, context=8)
    >>> model(np.array([[3, 1, 4]])).shape
    (1, 3, 10)
    """

    def __init__(
        self, vocabulary: int, context: int, width: int = 32, heads: int = 2, depth: int = 2
    ) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocabulary, width)
        self.positions = nn.Parameter(nn.init.normal((context, width)))
        self.blocks = nn.Sequential(*(nn.TransformerBlock(width, heads) for _ in range(depth)))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, vocabulary)

    def forward(self, tokens: Node) -> Node:
        lengths, context = sizes(tokens), len(self.positions.data)
        if len(lengths) != 1 or not 0 < lengths[0] <= context:
            raise ShapeError(
                f"This Transformer expects tokens of shape (batch, length), with a length from 1 "
                f"to its context of {context}, but got the shape {tokens.shape}."
            )
        x = self.tokens(tokens) + self.positions[: lengths[0]]
        return ClassesLast()(self.head(self.norm(self.blocks(x))))

    @looking
    def generate(self, prompts: Any, count: int) -> Array:
        """Continue each row of `prompts` by its likeliest token, `count` times. Return those."""
        tokens = as_array(prompts)
        for _ in range(count):
            tokens = np.column_stack([tokens, self(tokens)[:, -1].argmax(axis=-1)])
        return tokens[:, tokens.shape[1] - count :]
