"""The measures of a classifier: how often it is right, and what it confuses."""

from __future__ import annotations

import numpy as np

from minigrad.graph import Array
from minigrad.replaceable import replaceable


@replaceable
def accuracy(scores: Array, labels: Array) -> float:
    """Return the fraction of examples whose highest score is in the column of their label.

    `scores` has one row for each example and one column for each class. `labels` holds one
    integer for each example.
    """
    guesses = scores.argmax(axis=1)
    return np.mean(guesses == labels)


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
