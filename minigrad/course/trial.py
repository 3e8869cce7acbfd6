"""What a check is written with: calling an answer safely, and saying what is wrong with it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from minigrad.course.describing import describe
from minigrad.course.exercises import Exercise
from minigrad.executor import Executor, Feeds
from minigrad.graph import Array, Node
from minigrad.replaceable import SLOTS, Function, replacing

NOTHING: Any = object()


@dataclass
class Failure(BaseException):
    """A fault that a check has found. An answer's `except Exception` can't swallow it.

    `symptom` is what tells this way of failing from others, beyond the words of `problem`.
    """

    problem: str
    expected: Any = NOTHING
    actual: Any = NOTHING
    symptom: str = ""
    pictures: bool = False


class Trial:
    """One run of an exercise's check on one answer. Try the smallest cases first."""

    def __init__(self, exercise: Exercise, answer: Function, seed: int) -> None:
        self.exercise, self.answer = exercise, answer
        self.rng = np.random.default_rng(seed)
        self.calls = 0
        self.given: dict[str, Any] = {}  # the case in hand, by name, for the card

    def call(self, *args: Any, mutates: bool = False) -> Any:
        """Call the answer and return its result, with an iterator turned into a list.

        With `mutates`, the answer is meant to work in place, and needn't return anything.
        """
        names = inspect.signature(self.exercise.reference).bind(*args).arguments
        self.given = {name: snapshot(value) for name, value in names.items()}
        result = self.run(self.answer, *args)
        if not mutates:
            for name, value in names.items():
                if not unchanged(value, self.given[name]):
                    self.fail(
                        f"Your function changed its argument `{name}`, which belongs to its caller."
                    )
            self.require(result is not None, "Your function returned None. Is a `return` missing?")
        return result

    def run(self, function: Function, *args: Any) -> Any:
        """Call any function while the answer stands in for the reference. Set `given` first."""
        self.calls += 1
        slot, reference = SLOTS.get(self.exercise.target), self.exercise.reference.__code__
        entered: list[FrameType] = []

        def watch(frame: FrameType, event: str, arg: Any) -> None:
            if frame.f_code is reference:
                entered.append(frame)

        tracer = sys.gettrace()
        with replacing({slot: self.answer} if slot else {}):
            try:
                sys.settrace(watch)
                result = function(*args)
                result = list(result) if isinstance(result, Iterator) else result
            finally:
                sys.settrace(tracer)
        self.require(not entered, "Your answer calls the library's own solution. Write your own.")
        self.require(not equals_anything(result), "Your result claims to be equal to anything.")
        return result

    def fail(self, problem: str, expected: Any = NOTHING, actual: Any = NOTHING) -> NoReturn:
        """Stop the check. Word `problem` so that different mistakes get different words."""
        raise Failure(problem, expected, actual)

    def require(
        self, holds: Any, problem: str, expected: Any = NOTHING, actual: Any = NOTHING
    ) -> None:
        """Stop the check unless a property holds."""
        if not holds:
            self.fail(problem, expected, actual)

    def compare(
        self,
        actual: Any,
        expected: Any,
        what: str = "The result",
        tolerance: float = 1e-6,
        pictures: bool = False,
    ) -> None:
        """Stop the check unless `actual` is `expected`.

        Numbers and arrays must have the same shape and nearly the same values. Lists, tuples and
        dicts are compared item by item, and nodes by identity. With `pictures`, the card draws
        both arrays.
        """
        if fault := difference(actual, expected, tolerance):
            raise Failure(f"{what} {fault}.", expected, actual, describe(actual), pictures)

    def value(self, node: Any, feeds: Feeds | None = None, what: str = "The result") -> Array:
        """Run a graph that the answer built."""
        problem = f"{what} should be a node, but it is of type {type(node).__name__}."
        self.require(isinstance(node, Node), problem, actual=node)
        value: Array = Executor(node).run(feeds)
        return value

    def compare_graphs(
        self,
        actual: Any,
        expected: Node,
        feeds: Feeds,
        what: str = "The result",
        tolerance: float = 1e-6,
    ) -> None:
        """Stop the check unless two graphs give the same values.

        The card draws the answer's graph. Of `expected` it shows only the value, since that
        graph is often the whole solution.
        """
        self.given |= {
            f"value of {getattr(key, 'name', key)}": value for key, value in feeds.items()
        }
        got, wanted = self.value(actual, feeds, what), self.value(expected, feeds)
        if fault := difference(got, wanted, tolerance):
            raise Failure(f"{what} {fault}.", wanted, Valued(actual, got), describe(got))


@dataclass
class Valued:
    """A graph, with the value that it gave."""

    node: Node
    value: Array

    def __repr__(self) -> str:
        return f"{describe(self.node)}\n= {describe(self.value)}"


def difference(actual: Any, expected: Any, tolerance: float) -> str:
    """Say how `actual` differs from `expected`, or return "" if it doesn't."""
    wrong_type = f"has the type {type(actual).__name__}, not {type(expected).__name__}"
    if isinstance(expected, np.ndarray | np.generic | int | float):
        is_array = isinstance(expected, np.ndarray) and expected.ndim > 0
        if not isinstance(
            actual, np.ndarray if is_array else np.ndarray | np.generic | int | float
        ):
            return wrong_type
        return numeric_difference(np.asarray(actual), np.asarray(expected), tolerance)
    if isinstance(expected, list | tuple):
        if not isinstance(actual, list | tuple):
            return wrong_type
        if len(actual) != len(expected):
            return f"has length {len(actual)}, not {len(expected)}"
        pairs = list(zip(actual, expected, strict=True))
    elif isinstance(expected, Mapping):
        if not isinstance(actual, Mapping):
            return wrong_type
        if set(actual) != set(expected):
            return "has the wrong keys"
        pairs = [(actual[key], expected[key]) for key in expected]
    else:
        same = actual is expected or (type(actual) is type(expected) and actual == expected)
        return "" if same else "is not the expected one"
    faults = (difference(got, wanted, tolerance) for got, wanted in pairs)
    return next((f"holds an item that {fault}" for fault in faults if fault), "")


def numeric_difference(actual: Array, expected: Array, tolerance: float) -> str:
    """Say how two arrays differ, or return "" if they don't."""
    if actual.dtype.kind not in "biuf":
        return "doesn't hold plain numbers"
    if actual.shape != expected.shape:
        return f"has shape {actual.shape}, not {expected.shape}"
    if np.isfinite(expected).all() and not np.isfinite(actual).all():
        return "holds NaN or infinity"
    tolerance = tolerance if expected.dtype.kind == "f" else 0
    wrong = np.argwhere(~np.isclose(actual, expected, tolerance, tolerance, equal_nan=True))
    if len(wrong) and actual.size > 20:  # a card may have no room to show every element
        at = tuple(wrong[0].tolist())
        return f"has the wrong value, first at {list(at)}: {actual[at]:.4g}, not {expected[at]:.4g}"
    return "has the wrong value" if len(wrong) else ""


def snapshot(value: Any) -> Any:
    """Copy arrays and plain containers, so that a change to them can be seen."""
    if isinstance(value, np.ndarray):
        return value.copy()
    if type(value) is dict:
        return {key: snapshot(item) for key, item in value.items()}
    if type(value) in (list, tuple, set):
        return type(value)(map(snapshot, value))
    return value


def unchanged(value: Any, before: Any) -> bool:
    """Tell whether an argument is still as its snapshot has it."""
    return value is before or not difference(value, before, 0)


def equals_anything(result: Any, depth: int = 2) -> bool:
    """Tell whether a result, or an item of it, would pass any test of equality."""
    if type(result) in (list, tuple, dict):
        items = result.values() if isinstance(result, dict) else result
        return depth > 0 and any(equals_anything(item, depth - 1) for item in items)
    return type(result) is not np.ndarray and (result == NOTHING) is True
