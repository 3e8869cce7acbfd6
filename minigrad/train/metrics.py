"""Measuring a model on data that it is not learning from."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from minigrad.executor import Executor
from minigrad.graph import Array, as_array, constant
from minigrad.nn import Module
from minigrad.ops import cross_entropy
from minigrad.ops.effects import looking
from minigrad.replaceable import replaceable
from minigrad.train.step import Loss


@replaceable
def accuracy(scores: Array, labels: Array) -> float:
    """Return the fraction of examples whose highest score is in the column of their label.

    `scores` has one row for each example and one column for each class. `labels` holds one
    integer for each example.
    """
    guesses = scores.argmax(axis=1)
    return np.mean(guesses == labels)


@contextmanager
def in_mode(model: Module, training: bool) -> Iterator[None]:
    """Put a model in one mode, and afterwards give each of its modules back the mode it had."""
    before = [(module, module.training) for module in model.modules()]
    model.train(training)
    try:
        yield
    finally:
        for module, mode in before:
            module.training = mode


def predict(model: Module, inputs: Any, batch_size: int = 256) -> Array:
    """Run a model in evaluation mode over a whole data set, a batch at a time."""
    inputs = as_array(inputs)
    if not len(inputs):
        raise ValueError("There are no examples to predict for.")
    with in_mode(model, training=False), looking():
        starts = range(0, len(inputs), batch_size)
        return np.concatenate([model(inputs[start : start + batch_size]) for start in starts])


def evaluate(
    model: Module, inputs: Any, targets: Any, loss: Loss = cross_entropy, batch_size: int = 256
) -> dict[str, float]:
    """Return a model's "loss" on a data set, and its "accuracy" if the targets are class labels."""
    scores, targets = predict(model, inputs, batch_size), as_array(targets)
    with looking():
        measures = {"loss": Executor(loss(constant(scores), constant(targets))).run().item()}
    if targets.dtype.kind in "iu" and targets.ndim == scores.ndim - 1 and scores.shape[1] > 1:
        rows = np.moveaxis(scores, 1, -1).reshape(-1, scores.shape[1])
        measures["accuracy"] = float(accuracy(rows, targets.ravel()))
    return measures
