"""`Embedding`: a learned vector for each token."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Array, Node
from minigrad.nn import init
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Parameter
from minigrad.ops.effects import Identity
from minigrad.ops.losses import check_labels


@dataclass
class Tokens(Identity, pure=True):
    """Indices into a table of `count` rows, unchanged once they are seen to be in range."""

    count: int

    def forward(self, x: Array, *others: Array) -> Array:
        check_labels(x, self.count, "token")
        return x


class Embedding(Layer):
    """A table with one learned row for each token. It maps integers to their rows."""

    def __init__(
        self, num_embeddings: int, embedding_dim: int, *, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.weight = Parameter(init.normal((num_embeddings, embedding_dim)), dtype)

    def forward(self, tokens: Node) -> Node:
        return self.weight[Tokens(self.num_embeddings)(tokens)]

    def extra_repr(self) -> str:
        return f"{self.num_embeddings}, {self.embedding_dim}"
