"""What a classifier gets wrong: which classes it confuses, and on which examples."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from minigrad.executor import Executor
from minigrad.graph import Array, constant
from minigrad.nn import Module
from minigrad.ops import softmax
from minigrad.ops.losses import check_labels
from minigrad.replaceable import replaceable
from minigrad.train.metrics import predict


@replaceable
def confusion_matrix(labels: Array, guesses: Array, classes: int) -> Array:
    """Return a table of counts, of shape (classes, classes).

    Row `i`, column `j` counts the examples whose label is `i` and whose guess is `j`. `labels`
    and `guesses` each hold one integer for each example.
    """
    matrix = np.zeros((classes, classes), dtype=np.int64)
    np.add.at(matrix, (labels, guesses), 1)
    return matrix


@replaceable
def precision_and_recall(matrix: Array) -> tuple[Array, Array]:
    """Return two arrays from a confusion matrix: each class's precision, and its recall.

    Precision is the fraction of the guesses of a class that were right. Recall is the fraction
    of its examples that were found. Where there is nothing to take a fraction of, give 0.
    """
    right = np.diag(matrix)
    guessed, present = matrix.sum(axis=0), matrix.sum(axis=1)
    return right / np.maximum(guessed, 1), right / np.maximum(present, 1)


@replaceable
def worst_mistakes(probabilities: Array, labels: Array) -> Array:
    """Return an array with the positions of the examples that were guessed wrongly, worst first.

    `probabilities` has a row for each example, and the guess is its largest column. The less
    probability a mistake gave to the true label, the worse it is. Ties may go in any order.
    """
    wrong = np.flatnonzero(probabilities.argmax(axis=1) != labels)
    return wrong[np.argsort(probabilities[wrong, labels[wrong]])]


class Review(NamedTuple):
    """How a classifier did on a data set. `worst` holds the positions of its mistakes."""

    guesses: Array
    matrix: Array
    precision: Array
    recall: Array
    worst: Array


def review(model: Module, inputs: Any, labels: Any) -> Review:
    """Run a classifier over a data set in evaluation mode, and sort out its mistakes."""
    from minigrad.data.minibatches import examples

    inputs, labels = examples(inputs, labels)
    scores = predict(model, inputs)
    if scores.ndim != 2 or labels.ndim != 1 or labels.dtype.kind not in "iu":
        raise ValueError("A review needs a row of scores and an integer label for each example.")
    check_labels(labels, scores.shape[1], "label")
    probabilities = Executor(softmax(constant(scores))).run()
    guesses = probabilities.argmax(axis=1)
    matrix = confusion_matrix(labels, guesses, scores.shape[1])
    precision, recall = precision_and_recall(matrix)
    return Review(guesses, matrix, precision, recall, worst_mistakes(probabilities, labels))
