"""Choosing the next token from a model's scores."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from minigrad import rng
from minigrad.graph import Array
from minigrad.replaceable import replaceable


@replaceable
def token_probabilities(scores: Array, temperature: float, top_p: float) -> Array:
    """Return the probability with which to draw each token, given a 1-D array of their scores.

    Divide the scores by `temperature`, which is above 0 but may be tiny, and take the softmax.
    Keep the fewest tokens whose probabilities add up to `top_p` or more. Give the others 0, and
    scale the kept ones to sum to 1. A `top_p` of 1 keeps all. A score may be -inf.
    Among tokens that are equally likely, it doesn't matter which are kept.
    """
    weights = np.exp((scores - scores.max()) / temperature)
    probabilities = weights / weights.sum()
    if top_p >= 1:
        return probabilities
    order = np.argsort(-probabilities)
    likeliest_first = probabilities[order]
    before = np.cumsum(likeliest_first) - likeliest_first
    probabilities[order[before >= top_p]] = 0
    return probabilities / probabilities.sum()


@dataclass
class Sampler:
    """Turns scores of shape (N, vocabulary) into N tokens.

    It takes the likeliest, unless a setting asks it to draw. A temperature of 0 is greedy too.
    """

    temperature: float | None = None
    top_p: float = 1.0
    top_k: int | None = None

    def __post_init__(self) -> None:
        if self.temperature is None:
            self.temperature = float(self.top_p != 1 or self.top_k is not None)
        if not 0 <= self.temperature < math.inf:
            raise ValueError(f"A temperature is a number from 0 up, not {self.temperature}.")
        if not 0 < self.top_p <= 1:
            raise ValueError(f"top_p is a probability above 0 and up to 1, not {self.top_p}.")
        if self.top_k is not None and self.top_k < 1:
            raise ValueError(f"top_k is how many tokens to keep, so it can't be {self.top_k}.")

    def __call__(self, scores: Array) -> Array:
        if not self.temperature:
            return scores.argmax(axis=-1)
        return np.array([self.draw(row, self.temperature) for row in scores], int)

    def draw(self, scores: Array, temperature: float) -> int:
        """Draw one token from one row of scores."""
        scores = scores.astype(np.float64)
        if not np.isfinite(scores.max()):
            raise ValueError("The model's scores hold NaN or infinity, so no token can be drawn.")
        if self.top_k is not None and self.top_k < len(scores):
            scores[np.argpartition(scores, -self.top_k)[: -self.top_k]] = -np.inf
        totals = np.cumsum(token_probabilities(scores, temperature, self.top_p))
        return int(np.searchsorted(totals, rng.generator().random() * totals[-1], side="right"))
