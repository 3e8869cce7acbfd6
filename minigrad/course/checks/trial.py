"""What a check is written with: calling an answer safely, and saying what is wrong with it."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np

from minigrad.course.checks.comparison import difference
from minigrad.course.checks.failure import NOTHING, Failure, Valued
from minigrad.course.checks.monitor import Monitor, is_printing
from minigrad.course.coercion import coerce
from minigrad.executor import Executor, Feeds
from minigrad.graph import Array, Node, toposort
from minigrad.replaceable import SLOTS, Function, replacing

__all__ = ["NOTHING", "Failure", "Trial", "Valued"]


class Trial:
    """One run of a check on one answer to `target`. Try the smallest cases first."""

    def __init__(self, target: Function, monitor: Monitor, seed: int) -> None:
        self.slot, self.monitor, self.seed = SLOTS.get(target), monitor, seed
        self.reference: Function = inspect.unwrap(target)
        self.answer = self.reference  # until one is submitted
        self.rng = np.random.default_rng(seed)
        self.calls = 0
        self.given: dict[str, Any] = {}  # the case in hand, by name, for the card
        self.result: Any = None  # of the latest call
        self.diagnosis = ""

    def submit(self, answer: Function) -> None:
        """Take the answer that is to be tried."""
        self.answer = adapted(answer, self.reference)

    def call(self, *args: Any, mutates: bool = False) -> Any:
        """Call the answer and return its result, with an iterator turned into a list.

        With `mutates`, the answer is meant to work in place, and needn't return anything.
        """
        names = signature_of(self.reference).bind(*args).arguments
        self.given = {name: snapshot(value) for name, value in names.items()}
        result = self.run(lambda: self.answer(*args))
        if not mutates:
            for name, value in names.items():
                if not unchanged(value, self.given[name]):
                    problem = f"Your function changed its argument `{name}`"
                    self.reject(Failure(f"{problem}, which belongs to its caller.", kind="changed"))
            if result is None:
                self.reject(Failure("Your function returned None.", kind="none"))
        return result

    def run(self, function: Function, *args: Any) -> Any:
        """Call any function while the answer stands in for the reference. Set `given` first."""
        self.calls += 1
        self.result, self.monitor.called_reference = None, False
        replacements = {self.slot: self.answer} if self.slot else {}
        with replacing(replacements), self.monitor.following(self.given):
            result = function(*args)
            self.result = result = list(result) if isinstance(result, Iterator) else result
        is_own = not self.monitor.called_reference
        self.require(is_own, "Your answer calls the library's own solution. Write your own.")
        self.require(not equals_anything(result), "Your result claims to be equal to anything.")
        return result

    @contextmanager
    def diagnosing(self, diagnosis: str) -> Iterator[None]:
        """Say what it means if an answer gets as far as a `with` block, and fails inside it."""
        outer, self.diagnosis = self.diagnosis, diagnosis or self.diagnosis
        yield
        self.diagnosis = outer  # a failure skips this, and so leaves its diagnosis behind

    def reject(self, failure: Failure) -> None:
        """Stop the check, at a fault which need not keep it from trying other cases."""
        raise failure

    def fail(self, problem: str, expected: Any = NOTHING, actual: Any = NOTHING) -> NoReturn:
        """Stop the check. Word `problem` so that different mistakes get different words."""
        raise Failure(problem, expected, actual)

    def require(
        self, holds: Any, problem: str, expected: Any = NOTHING, actual: Any = NOTHING
    ) -> None:
        """Stop the check unless a property holds."""
        if not holds:
            self.reject(Failure(problem, expected, actual))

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
            self.reject(Failure(f"{what} {fault}.", expected, actual, pictures, "unequal", what))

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
        graphs = [
            each for each in (actual, expected, *self.given.values()) if isinstance(each, Node)
        ]
        used = {name for node in toposort(graphs) for name in (node, node.name)}
        self.given |= {
            f"value of {getattr(key, 'name', key)}": value
            for key, value in feeds.items()
            if key in used
        }
        got, wanted = self.value(actual, feeds, what), self.value(expected, feeds)
        if fault := difference(got, wanted, tolerance):
            self.reject(
                Failure(f"{what} {fault}.", wanted, Valued(actual, got), False, "unequal", what)
            )


signature_of = functools.lru_cache(maxsize=8)(inspect.signature)


def adapted(answer: Function, reference: Function) -> Function:
    """Wrap an answer so that it can take its reference's place, in a check or in the library."""
    file, depth = file_of(answer), 0

    @functools.wraps(answer)
    def call(*args: Any, **kwargs: Any) -> Any:
        nonlocal depth
        if depth and is_printing(sys._getframe(1), file):
            return reference(*args, **kwargs)
        depth += 1
        try:
            return coerce(answer(*args, **kwargs), reference)
        finally:
            depth -= 1

    return call


def file_of(answer: Function) -> str:
    """Return the name of the file that holds an answer's code."""
    code = getattr(inspect.unwrap(answer), "__code__", None)
    return code.co_filename if code else ""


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
