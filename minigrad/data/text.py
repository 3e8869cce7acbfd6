"""The English text that comes with minigrad, and how a text becomes training examples."""

from __future__ import annotations

import gzip
from pathlib import Path

import numpy as np

from minigrad.graph import Array
from minigrad.replaceable import replaceable


def austen() -> str:
    """Return Jane Austen's Pride and Prejudice and Persuasion, with a paragraph on each line.

    >>> austen().splitlines()[3][:39]
    'It is a truth universally acknowledged,'
    """
    path = Path(__file__).with_name("novels") / "austen.txt.gz"
    return gzip.decompress(path.read_bytes()).decode()


@replaceable
def next_token_examples(tokens: Array, length: int, stride: int) -> tuple[Array, Array]:
    """Cut a text into examples. Return (inputs, targets), two integer arrays of shape (N, length).

    `tokens` is a 1-D array. An example's inputs are `length` tokens in a row, and each input's
    target is the token that follows it in the text. The examples start at 0, `stride`,
    `2 * stride` and so on, for as long as a whole example fits. N may be 0.
    """
    starts = np.arange(0, len(tokens) - length, stride)
    places = starts[:, None] + np.arange(length)
    return tokens[places], tokens[places + 1]
