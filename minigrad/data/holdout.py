"""Holding examples back from training, fairly for every class."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minigrad import rng
from minigrad.data.datasets import DataSet
from minigrad.data.minibatches import examples
from minigrad.graph import Array
from minigrad.replaceable import replaceable


@replaceable
def choose_held_out(labels: Array, fraction: float, random: np.random.Generator) -> Array:
    """Return a boolean array, as long as `labels`, that is True for the examples to hold out.

    From a class with `n` examples, hold out `fraction * n`, rounded up. Choose which with
    `random`, a NumPy generator. The labels are integers, in any order. A class may have no
    examples at all.
    """
    held = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        count = math.ceil(fraction * len(members))
        held[random.choice(members, count, replace=False)] = True
    return held


def split_by_class(inputs: Any, labels: Any, fraction: float = 0.2) -> DataSet:
    """Split a data set into examples to keep and a `fraction` of each class to hold out.

    >>> (_, kept), (_, held) = split_by_class(np.zeros((6, 2)), [0, 0, 0, 0, 1, 1], 0.5)
    >>> kept.tolist(), held.tolist()
    ([0, 0, 1], [0, 0, 1])
    """
    inputs, labels = examples(inputs, labels)
    if labels.ndim != 1 or not 0 < fraction < 1:
        raise ValueError("A split needs one label for each example, and a fraction inside 0 to 1.")
    held = choose_held_out(labels, fraction, rng.generator())
    if len(emptied := np.setdiff1d(labels, labels[~held])):
        raise ValueError(
            f"Holding out {fraction:.0%} leaves no example of class {emptied[0]} to train on."
        )
    return (inputs[~held], labels[~held]), (inputs[held], labels[held])
