"""The tour's one exercise."""

from __future__ import annotations

import numpy as np

from minigrad import nn
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array
from minigrad.train import metrics

chapter = Chapter(
    "00_tour",
    "A tour",
    imports="import numpy as np\nimport minigrad as mg\nfrom minigrad import nn, optim",
)


@chapter.exercise(
    "accuracy",
    metrics.accuracy,
    kind="kernel",
    minutes=5,
    hints=[
        "First turn each row of scores into one guess. Then ask how often guess and label agree.",
        "`argmax` gives the position of the largest element, and takes an `axis`. Which axis "
        "runs over the classes?",
        "`==` on two arrays gives an array of True and False. They count as 1 and 0, so their "
        "mean is a fraction.",
    ],
    use=lambda: metrics.evaluate(nn.Linear(2, 2), np.eye(2), [0, 1]),
)
def accuracy(trial: Trial) -> None:
    """The fraction is right for small tables and for random ones of several shapes."""
    scores = np.array([[2.0, 9, 1], [5, 0, 3], [1, 2, 7], [6, 4, 0]])
    trial.compare(trial.call(scores, np.array([1, 0, 2, 1])), 0.75)
    for rows, classes in [(1, 2), (5, 5), (40, 3), (200, 10)]:
        scores, labels = (
            trial.rng.normal(size=(rows, classes)),
            trial.rng.integers(classes, size=rows),
        )
        trial.compare(trial.call(scores, labels), metrics.accuracy(scores, labels))


@accuracy.mistake("this is the number of right guesses. Divide it by the number of examples.")
def counts(scores: Array, labels: Array) -> float:
    return np.sum(scores.argmax(axis=1) == labels)


@accuracy.mistake("`max` gives the highest score itself. The guess is its position: `argmax`.")
def compares_scores(scores: Array, labels: Array) -> float:
    return np.mean(scores.max(axis=1) == labels)


@accuracy.mistake("`axis=0` finds the best example for each class. The classes are on axis 1.")
def wrong_axis(scores: Array, labels: Array) -> float:
    return np.mean(scores.argmax(axis=0) == labels)


@accuracy.mistake("without `axis`, `argmax` gives one position for the whole table, not one a row.")
def no_axis(scores: Array, labels: Array) -> float:
    return np.mean(scores.argmax() == labels)


@accuracy.mistake("this is a percentage. The docstring asks for a fraction, from 0 to 1.")
def percentage(scores: Array, labels: Array) -> float:
    return 100 * np.mean(scores.argmax(axis=1) == labels)
