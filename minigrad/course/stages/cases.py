"""A case is a small program for `mytorch`, and what some expressions should be after it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from minigrad.course.checks.comparison import difference

TOLERANCE = 2e-4  # room for float32, in any order of operations
CODE = ""  # stands for a case's own statements, where an expression is expected

Results = dict[str, Any]  # by expression
Mistakes = Mapping[str, Mapping[str, Any]]  # for each diagnosis, the results that give it away

# Each line is put before any program that uses one of its names.
PREAMBLE = {
    r"np\.": "import numpy as np",
    r"mytorch\b": "import mytorch",
    r"Value\b": "from mytorch import Value",
    r"(torch|nn|F)\.": "import mytorch as torch",
    r"nn\.": "nn = torch.nn",
    r"F\.": "F = torch.nn.functional",
}


class Line(NamedTuple):
    """A line of the student's, as run by one function: a lambda's line counts by itself."""

    file: str
    number: int
    function: str


@dataclass
class Error:
    """The result of code that raised an exception. `types` are its class and that one's bases."""

    types: list[str]
    message: str = ""
    frames: list[Line] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"{self.types[0]}: {self.message}".removesuffix(": ")


@dataclass
class Other:
    """A result that is not plain data. Only the name of its type has come back."""

    type: str

    def __repr__(self) -> str:
        return f"a {self.type}"


@dataclass
class Outcome:
    """What a case gave: a result for `CODE` and then for each expression, and the lines it ran."""

    results: dict[str, Any]
    lines: set[Line] = field(default_factory=set)


@dataclass
class Raises:
    """Expects an exception of the type with this name."""

    type: str

    def __repr__(self) -> str:
        return f"a {self.type}"


@dataclass
class Satisfies:
    """Expects any number or array that passes a test, which `description` puts into words."""

    description: str
    test: Callable[[Any], Any]

    def __repr__(self) -> str:
        return self.description


@dataclass
class Case:
    """`code`, and the `expected` value of each of some expressions once it has run.

    `about` completes "Something is wrong with ...". `budget` is how many of the student's lines may
    run: far more than the slowest right answer needs, so that
    an endless loop is found without a clock.
    """

    about: str
    code: str
    expected: Mapping[str, Any]
    mistakes: Mistakes = field(default_factory=dict)
    budget: int = 5_000_000

    @cached_property
    def program(self) -> str:
        """The code, after the imports that it needs."""
        code = textwrap.dedent(self.code).strip()
        text = "\n".join([code, *self.expected])
        needed = [line for name, line in PREAMBLE.items() if re.search(rf"(?<![\w.]){name}", text)]
        return "\n".join([*needed, code]).strip()

    def first_fault(self, outcome: Outcome) -> tuple[str, str] | None:
        """Return the first expression that is wrong and how it differs, or None if none is."""
        for expression, expected in {CODE: None, **self.expected}.items():
            if fault := mismatch(outcome.results[expression], expected):
                return expression, fault
        return None

    def diagnosis(self, outcome: Outcome) -> str:
        """Return the known mistake that gives just these results, if there is one."""
        results = outcome.results
        for diagnosis, signs in self.mistakes.items():
            if all(key in results and not mismatch(results[key], signs[key]) for key in signs):
                return diagnosis
        return ""


def mismatch(actual: Any, expected: Any) -> str:
    """Say how a result differs from what was expected, or return "" if it doesn't."""
    if isinstance(expected, Raises):
        if isinstance(actual, Error):
            return "" if expected.type in actual.types else f"raises {actual}"
        return "raises no error"
    if isinstance(actual, Error):
        return f"raises {actual}"
    if isinstance(actual, Other):
        return f"is {actual}"
    if isinstance(expected, Satisfies):
        try:
            is_met = bool(np.all(expected.test(np.asarray(actual, float))))
        except (TypeError, ValueError, IndexError, OverflowError):
            is_met = False
        return "" if is_met and actual is not None else "is not as it should be"
    if actual is None or expected is None:
        return "" if actual is expected else "is None" if actual is None else "is not None"
    if isinstance(expected, bool | str):
        return "" if repr(actual) == repr(expected) else f"is not {expected!r}"
    return difference(actual, expected, TOLERANCE)
