"""A small transformer, which reads a sequence of tokens and predicts each one's successor."""

from __future__ import annotations

from minigrad import nn
from minigrad.graph import Node
from minigrad.models.language import LanguageModel, cacheable
from minigrad.nn.attention import sizes
from minigrad.nn.kv_cache import new_positions


@cacheable
class Transformer(LanguageModel):
    """A language model with a learned vector for each position, as GPT has.

    >>> import numpy as np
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

    @property
    def context(self) -> int:  # type: ignore[override]
        """The most tokens that the model can read: one for each row of `positions`."""
        return len(self.positions.data)

    def embed(self, tokens: Node) -> Node:
        positions = new_positions.get()
        rows = slice(sizes(tokens)[0]) if positions is None else positions
        return self.tokens(tokens) + self.positions[rows]
