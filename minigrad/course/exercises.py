"""How a chapter declares its exercises: the function, its check, hints and known mistakes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from minigrad.course.checks.trial import Trial
from minigrad.replaceable import SLOTS, F, Function, Slot

# A builder runs when a graph or a plan is built, and a kernel in every step. A study is checked
# and used in its own chapter, and never installed.
Kind = Literal["builder", "kernel", "study"]


class Mistake(NamedTuple):
    """A working wrong answer, and what to tell a student whose answer fails in the same way."""

    answer: Function
    diagnosis: str


@dataclass(eq=False)
class Exercise:
    """One function for the student to write. `target`, the library's own, is the reference."""

    id: str
    chapter: Chapter
    target: Function
    kind: Kind
    minutes: int
    check: Callable[[Trial], None]
    hints: Sequence[str]
    use: Callable[[], object] | None
    mistakes: list[Mistake] = field(default_factory=list)
    is_instructors: bool = False  # if so, its reference is blank wherever a student's code runs

    @property
    def reference(self) -> Function:
        """The library's own code, whatever is installed."""
        reference: Function = inspect.unwrap(self.target)
        return reference

    @property
    def slot(self) -> Slot | None:
        """Where a passing answer is installed. A study has no such place."""
        return None if self.kind == "study" else SLOTS[self.target]

    @property
    def checked(self) -> str:
        """What a passing answer has been seen to do: the check's docstring."""
        return " ".join((self.check.__doc__ or "").split())

    @property
    def home(self) -> str:
        """The reference's dotted name within the package."""
        return (
            f"{self.reference.__module__.removeprefix('minigrad.')}.{self.reference.__qualname__}"
        )

    def mistake(self, diagnosis: str) -> Callable[[F], F]:
        """Declare the decorated function a known wrong answer to this exercise."""

        def declare(answer: F) -> F:
            self.mistakes.append(Mistake(answer, diagnosis))
            return answer

        return declare


@dataclass(eq=False)
class Chapter:
    """One notebook. `imports` is all that its answers may use without importing it themselves."""

    name: str
    title: str
    imports: str
    exercises: list[Exercise] = field(default_factory=list)

    @property
    def number(self) -> int:
        """The chapter's place in the course."""
        return int(self.name.partition("_")[0])

    def exercise(
        self,
        id: str,
        target: Function,
        *,
        kind: Kind,
        minutes: int,
        hints: Sequence[str],
        use: Callable[[], object] | None = None,
    ) -> Callable[[Callable[[Trial], None]], Exercise]:
        """Declare an exercise, with the decorated function as its check.

        `hints` go from a nudge to an outline. `use`, which a study doesn't need, is a small call
        of the public library that runs the target.
        """

        def declare(check: Callable[[Trial], None]) -> Exercise:
            self.exercises.append(Exercise(id, self, target, kind, minutes, check, hints, use))
            return self.exercises[-1]

        return declare
