"""What a check is written with: calling an answer safely, and saying what is wrong with it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from minigrad.course.checks.comparison import difference
from minigrad.course.checks.reprs import describe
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

    def __init__(self, target: Function, answer: Function, seed: int) -> None:
        self.answer, self.slot = answer, SLOTS.get(target)
        self.reference: Function = inspect.unwrap(target)
        self.rng = np.random.default_rng(seed)
        self.calls = 0
        self.given: dict[str, Any] = {}  # the case in hand, by name, for the card

    def call(self, *args: Any, mutates: bool = False) -> Any:
        """Call the answer and return its result, with an iterator turned into a list.

        With `mutates`, the answer is meant to work in place, and needn't return anything.
        """
        names = inspect.signature(self.reference).bind(*args).arguments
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
        entered: list[FrameType] = []

        def watch(frame: FrameType, event: str, arg: Any) -> None:
            if frame.f_code is self.reference.__code__:
                entered.append(frame)

        tracer = sys.gettrace()
        with replacing({self.slot: self.answer} if self.slot else {}):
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
