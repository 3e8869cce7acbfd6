"""Running a check on past its failures, to see how an answer behaves on every case."""

from __future__ import annotations

import itertools
import traceback
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from minigrad.course.attempt import Answer, monitor_for, outcome_of, run_trial
from minigrad.course.checks.failure import Failure, Valued
from minigrad.course.checks.monitor import size_of
from minigrad.course.checks.reprs import describe
from minigrad.course.checks.trial import Trial, snapshot
from minigrad.course.diagnosis.errors import failing_call
from minigrad.course.exercises import Exercise
from minigrad.executor import Feeds
from minigrad.graph import Array, Node
from minigrad.replaceable import Function

MOST_FAILURES = 12
# Once an answer has failed, cases that take long are not worth the wait.
LARGEST_CASE, PATIENCE = 2500, 10


class Case(NamedTuple):
    """One call of an answer. Two answers that behave alike on it have the same `symptom`."""

    given: dict[str, Any]
    failure: Failure | None = None
    symptom: object = None


class Finished(BaseException):
    """A survey has seen enough."""


class Survey(Trial):
    """A trial that notes each failure and goes on. It ends early if it departs from `model`."""

    def __init__(
        self, exercise: Exercise, answer: Answer, seed: int, model: list[Case] | None = None
    ) -> None:
        super().__init__(exercise.target, monitor_for(exercise, answer), seed)
        self.model = model
        self.cases: list[Case] = []

    def call(self, *args: Any, mutates: bool = False) -> Any:
        self.close_case()
        return super().call(*args, mutates=mutates)

    def run(self, function: Function, *args: Any) -> Any:
        self.close_case()
        if any(case.failure for case in self.cases):
            self.monitor.patience = PATIENCE
            if size_of(self.given) > LARGEST_CASE:
                raise Finished
        try:
            return super().run(function, *args)
        except (Exception, Failure) as error:
            self.note(error)
            if isinstance(error, Failure | RecursionError):
                raise Finished from None  # what ran away once would only do so again
        # The check needs a result to go on with, so the reference gives it one.
        answer, self.answer = self.answer, self.reference
        with self.monitor.following(self.given):
            result = function(*args)
        self.answer = answer
        return result

    def value(self, node: Any, feeds: Feeds | None = None, what: str = "The result") -> Array:
        try:
            return super().value(node, feeds, what)
        except Exception as error:
            self.note(error)
            return np.array(np.nan)

    def reject(self, failure: Failure) -> None:
        self.note(failure)

    def note(self, error: BaseException) -> None:
        """Record the first failure of the case in hand."""
        failure = outcome_of(error, self)[1] or Failure("It is unfinished.")
        if len(self.cases) < self.calls:
            failure.actual = snapshot(failure.actual)
            self.cases.append(Case(self.given, failure, symptom(failure, error, self.monitor.file)))

    def close_case(self) -> None:
        """Record the case in hand as passed if it hasn't failed, and stop if that is enough."""
        if len(self.cases) < self.calls:
            self.cases.append(Case(self.given))
        departs = self.model is not None and not alike(self.cases, self.model[: len(self.cases)])
        if departs or sum(case.failure is not None for case in self.cases) >= MOST_FAILURES:
            raise Finished


def survey(
    exercise: Exercise, answer: Answer, seed: int, model: list[Case] | None = None
) -> list[Case]:
    """Return how an answer fares on each of a check's cases, for as long as it follows `model`."""
    trial = Survey(exercise, answer, seed, model)
    error = run_trial(exercise, answer, trial).error
    if isinstance(error, KeyboardInterrupt):
        raise error
    if error is not None and not isinstance(error, Finished):
        trial.note(error)
    return trial.cases + [Case(trial.given)] * (trial.calls - len(trial.cases))


def alike(these: list[Case], those: list[Case]) -> bool:
    """Tell whether two answers pass the same cases, and fail the others in the same way."""
    return [case.symptom for case in these] == [case.symptom for case in those]


def symptom(failure: Failure, error: BaseException, file: str) -> object:
    """Return what two answers share if they fail on one case in the same way."""
    actual = failure.actual
    outline = type(actual).__name__, len(actual) if isinstance(actual, list | tuple | dict) else 0
    detail = actual if failure.kind == "unequal" else outline
    if failure.kind == "error" and not isinstance(error, RecursionError):
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        # Many calls raise the same words, and a node objects in the same words to every `if`.
        subject = frame.f_locals.get("self") if frame.f_code.co_name.startswith("__") else None
        detail = failing_call(error, file), subject if isinstance(subject, Node) else None
    # An error's later lines may say where it happened, which differs from answer to answer.
    return failure.problem.partition("\n")[0], fingerprint(detail)


def fingerprint(value: Any, depth: int = 3) -> object:
    """Reduce a result to something that can be compared between runs, with rounding ignored."""
    value = value.value if isinstance(value, Valued) else value
    if isinstance(value, np.ndarray | np.generic | int | float):
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            return array.shape, [f"{round(float(x), 9) + 0:.4g}" for x in array.flat[:200]]
    if isinstance(value, list | tuple) and depth:
        return len(value), [fingerprint(item, depth - 1) for item in value[:50]]
    if isinstance(value, Mapping) and depth:
        pairs = itertools.islice(value.items(), 50)
        return sorted(str(fingerprint(pair, depth)) for pair in pairs)
    return describe(value)
