"""Writing a text one token at a time: the loop, and two ways to get each token's scores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from minigrad.context import looking
from minigrad.graph import Array, Node, Variable
from minigrad.nn.kv_cache import KeyValueCache, build_for_cache, current_cache
from minigrad.nn.tracing import PREDICTIONS
from minigrad.plan.traced import Traced
from minigrad.replaceable import replaceable

# A prompt is read in pieces that are padded to one of these lengths, since each needs a plan.
LENGTHS = (1, 16, 64)


@replaceable
def write_tokens(
    read: Callable[[Array], Array],
    choose: Callable[[Array], Array],
    prompts: Array,
    count: int,
    stop: Sequence[int],
) -> Array:
    """Continue each row of `prompts` by up to `count` tokens. Return just the new ones.

    `read(tokens)` takes an array of shape (N, any length) and returns the scores for what comes
    next. It remembers all that it has been given, so give it each token once, and don't call it
    when no more scores are needed. `choose(scores)` returns a 1-D array of N tokens.

    A row has finished once it has written a token of the list `stop`. From then on it repeats that
    token. End as soon as all rows have finished. The result has the shape (N, number written).
    You may assume that `count` is 1 or more.
    """
    latest = choose(read(prompts))
    written = [latest]
    while len(written) < count:
        finished = np.isin(latest, stop)
        if finished.all():
            break
        chosen = choose(read(latest[:, None]))
        latest = np.where(finished, latest, chosen)
        written.append(latest)
    return np.stack(written, axis=1)


class Rereader:
    """Gives the scores for the next token by running a model on all that fits in its context."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.pieces: list[Array] = []

    @looking
    def __call__(self, tokens: Array) -> Array:
        text = np.column_stack([*self.pieces, tokens])[:, -self.model.context :]
        self.pieces = [text]
        return self.model(text)[:, -1]


class Step(NamedTuple):
    """The graph that reads a fixed number of tokens, and its variables."""

    graph: Traced
    variables: list[Node]


class CachedReader:
    """Gives the scores for the next token by running a model on the new tokens alone.

    Call it with tokens of shape (N, new). It returns scores of shape (N, vocabulary).
    """

    def __init__(self, model: Any) -> None:
        self.model, self.cache = model, KeyValueCache()
        self.steps: dict[tuple[int, ...], Step] = {}

    @looking
    def __call__(self, tokens: Array) -> Array:
        self.model.check_shape((len(tokens), self.cache.length + tokens.shape[-1]))
        current_cache.set(self.cache)
        for start in range(0, tokens.shape[1], LENGTHS[-1]):
            scores = self.read(tokens[:, start : start + LENGTHS[-1]])
        return scores

    def read(self, tokens: Array) -> Array:
        """Read one piece. No token sees the padding after it, and the next piece overwrites it."""
        new = tokens.shape[1]
        places = np.minimum(np.arange(next(n for n in LENGTHS if n >= new)), new - 1)
        values = [tokens[:, places].astype(int, casting="same_kind")]
        values += [self.cache.length + places, places[-1:]]
        step = self.steps.get(values[0].shape) or self.trace(values)
        scores = step.graph.run(dict(zip(step.variables, values, strict=True)))
        self.cache.length += new
        return scores

    def trace(self, values: list[Array]) -> Step:
        """Build the graph for pieces of one shape. It scores only the last token that is real."""
        names = ["tokens", "positions", "last"]
        feeds: dict[Node, Array] = {
            Variable(name, value.shape): value for name, value in zip(names, values, strict=True)
        }
        tokens, positions, last = feeds
        x = build_for_cache(positions, lambda: self.model.blocks(self.model.embed(tokens)))
        scores = self.model.unembed(x[:, last])[:, 0]
        self.steps[values[0].shape] = Step(Traced(PREDICTIONS, scores, feeds), list(feeds))
        return self.steps[values[0].shape]
