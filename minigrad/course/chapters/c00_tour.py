"""The tour's one exercise."""

from __future__ import annotations

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.course.checks.cases import compare_cases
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
    use=lambda: mg.evaluate(nn.Linear(2, 2), np.eye(2), [0, 1]),
)
def accuracy(trial: Trial) -> None:
    """The fraction is right for small tables and random ones, and a tie counts as one guess."""
    scores = np.array([[2.0, 9, 1], [5, 0, 3], [1, 2, 7], [6, 4, 0]])
    cases = [(scores, np.array([1, 0, 2, 1])), (scores, np.array([1, 0, 2, 0]))]
    cases.append((np.array([[1.0, 0], [1, 0], [0, 1]]), np.array([1, 1, 0])))
    for rows, classes in [(1, 2), (7, 7), (41, 3), (200, 10)]:
        scores = trial.rng.normal(size=(rows, classes))
        cases.append((scores, trial.rng.integers(classes, size=rows)))
    compare_cases(trial, cases)
    with trial.diagnosing(
        "it works until scores tie. Each example makes one guess, even then. Otherwise a model "
        "that gives every class the same score would seem perfect."
    ):
        compare_cases(trial, [(np.zeros((2, 2)), np.array([0, 1]))])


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


@accuracy.mistake("the fraction was rounded down to a whole number, as `//` and `int` do.")
def rounds_down(scores: Array, labels: Array) -> float:
    return np.sum(scores.argmax(axis=1) == labels) // len(labels)


@accuracy.mistake("this is the fraction of guesses that are wrong.")
def error_rate(scores: Array, labels: Array) -> float:
    return np.mean(scores.argmax(axis=1) != labels)


@accuracy.mistake("the guess was the class with the lowest score, not the highest.")
def lowest_score(scores: Array, labels: Array) -> float:
    return np.mean(scores.argmin(axis=1) == labels)


@accuracy.mistake("the count was divided by the number of classes, not of examples.")
def divides_by_classes(scores: Array, labels: Array) -> float:
    return counts(scores, labels) / scores.shape[1]


@accuracy.mistake("this says of each guess whether it is right. Turn that into one fraction.")
def never_averages(scores: Array, labels: Array) -> Array:
    return scores.argmax(axis=1) == labels


@accuracy.mistake(
    "every class that ties for the highest score counted as right, so a model that gives all "
    "classes one score would seem perfect. Make one guess for each example."
)
def every_tie_wins(scores: Array, labels: Array) -> float:
    return np.mean(scores[np.arange(len(labels)), labels] == scores.max(axis=1))
