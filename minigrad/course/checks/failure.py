"""What a check raises when it finds a fault."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from minigrad.course.checks.reprs import describe
from minigrad.graph import Array, Node

NOTHING: Any = object()

# "unequal" is a result that should equal `expected`. A "property" is whatever else a check asks.
Kind = Literal["property", "unequal", "changed", "none", "endless", "error"]


@dataclass
class Failure(BaseException):
    """A fault that a check has found. An answer's `except Exception` can't swallow it."""

    problem: str
    expected: Any = NOTHING
    actual: Any = NOTHING
    pictures: bool = False
    kind: Kind = "property"
    what: str = "The result"  # that should have been equal to `expected`


@dataclass
class Valued:
    """A graph, with the value that it gave."""

    node: Node
    value: Array

    def __repr__(self) -> str:
        return f"{describe(self.node)}\n= {describe(self.value)}"
