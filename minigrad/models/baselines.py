"""Two simple language models, and the measure by which any language model is compared with them."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from minigrad import nn
from minigrad.graph import Array, Node
from minigrad.nn.attention import sizes
from minigrad.ops import stack, tanh
from minigrad.replaceable import replaceable


@replaceable
def perplexity(
    predict: Callable[[Array], Array], inputs: Array, targets: Array, batch_size: int
) -> float:
    """Return the perplexity of a model on all of the targets.

    `inputs` and `targets` are integer arrays of shape (N, length). `predict` takes some rows of
    `inputs`, at most `batch_size` at a time, and returns an array of scores with the shape
    (rows, length, vocabulary). Their softmax gives the probabilities. Scores may be huge, or -inf.
    """
    total = 0.0
    for start in range(0, len(inputs), batch_size):
        rows = slice(start, start + batch_size)
        scores = predict(inputs[rows])
        shifted = scores - scores.max(axis=-1, keepdims=True)
        log_sums = np.log(np.exp(shifted).sum(axis=-1))
        of_targets = np.take_along_axis(shifted, targets[rows, :, None], axis=-1)[..., 0]
        total += float((log_sums - of_targets).sum())
    return float(np.exp(total / targets.size))


@replaceable
def bigram_table(tokens: Array, vocabulary: int, smoothing: float) -> Array:
    """Return an array of shape (vocabulary, vocabulary) with the logarithms of probabilities.

    Entry [a, b] is for token b coming directly after token a. Estimate that from how often it
    happens in the 1-D array `tokens`, after adding `smoothing`, which is above 0, to every count.
    """
    counts = np.full((vocabulary, vocabulary), float(smoothing))
    np.add.at(counts, (tokens[:-1], tokens[1:]), 1)
    return np.log(counts / counts.sum(axis=1, keepdims=True))


class RecurrentModel(nn.Module):
    """Elman's network, which reads one token at a time and keeps a single vector of the past."""

    def __init__(self, vocabulary: int, width: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(vocabulary, width)
        self.from_token = nn.Linear(width, width)
        self.from_state = nn.Linear(width, width, bias=False)
        self.head = nn.Linear(width, vocabulary)

    @replaceable
    def forward(self, tokens: Node) -> Node:
        """Return the scores, of shape (N, length, vocabulary), for a node of shape (N, length).

        Call the embedding layer `self.tokens` for the vectors. The state at a position is the
        tanh of a sum: `self.from_token` of the vector there, and `self.from_state` of the state
        before. The first position has no second term. `self.head` turns each state into scores.
        `sizes(tokens)` is (length,). N may be unknown.
        """
        (length,) = sizes(tokens)
        news = self.from_token(self.tokens(tokens))
        state = tanh(news[:, 0])
        states = [state]
        for position in range(1, length):
            state = tanh(news[:, position] + self.from_state(state))
            states.append(state)
        return self.head(stack(states, axis=1))
