"""Searching for a small edit that makes an answer pass, to say where it is but not what it is."""

from __future__ import annotations

import ast
import itertools
import re
import sys
import tracemalloc
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

from minigrad.course import cells, restrictions
from minigrad.course.attempt import run_trial
from minigrad.course.checks.failure import Failure
from minigrad.course.checks.monitor import Monitor
from minigrad.course.checks.trial import Trial
from minigrad.course.diagnosis.mutations import PRELUDE, Mutator
from minigrad.course.diagnosis.syntax import Edit, changed
from minigrad.course.exercises import Exercise

FILE = "<edited answer>"
MOST_PLACES = 3
# The whole search may take this many steps, which is under a second. A step is a line or a call.
BUDGET, STEPS_PER_EDIT, STEPS_PER_NODE, BYTES_PER_STEP = 650_000, 200, 2, 100
STEPS_PER_OVERFLOW = 60_000  # a full stack is slow to trace and to unwind
PATIENCE = 2  # see `Monitor`
MOST_BYTES, MOST_BITS, MOST_NESTING = 20_000_000, 10_000, 12
# One step can't be stopped, and an edit may square the size of an array. So the first case, which
# is as far as such an edit gets, must be small.
MOST_BYTES_AT_FIRST = 100_000
# An edited program is code that nobody wrote. It runs only if all that it can do is compute.
HARMLESS_PACKAGES = {
    "minigrad", "numpy", "IPython", "math", "itertools", "functools", "operator", "collections",
    "heapq", "bisect", "copy", "random", "string", "statistics", "typing", "dataclasses", "sys",
}  # fmt: skip
# Those with files, those that run for ever within one step, and those that can swallow a stop.
UNSAFE = re.compile(
    r"\b(open|eval|exec|__import__|save\w*|tofile|memmap|cycle|finally|BaseException|suppress)\b"
    r"|except *:|itertools\.(count|repeat)|from itertools import.*(count|repeat|\*)"
)


class StrictMonitor(Monitor):
    """Also stops code whose values grow without bound. A few dozen doublings would fill memory."""

    def __init__(self, reference: CodeType) -> None:
        super().__init__(FILE, reference, PATIENCE)
        self.budget = BUDGET // 2
        self.bytes_before = 0
        self.peaks: list[int] = []  # the most memory in use: at loading, then in each call

    @contextmanager
    def following(self, arguments: Any) -> Iterator[None]:
        was_tracing = tracemalloc.is_tracing()
        tracemalloc.start()
        tracemalloc.reset_peak()
        self.bytes_before = tracemalloc.get_traced_memory()[0]
        try:
            with super().following(arguments):
                yield
        finally:
            self.peaks.append(tracemalloc.get_traced_memory()[1] - self.bytes_before)
            if not was_tracing:
                tracemalloc.stop()

    def on_line(self, frame: FrameType, event: str, arg: Any) -> Any:
        grown = tracemalloc.get_traced_memory()[0] - self.bytes_before
        if grown > MOST_BYTES or any(map(is_runaway, frame.f_locals.values())):
            raise Failure("A value grew without bound.", kind="endless")
        return super().on_line(frame, event, arg)


def is_runaway(value: Any) -> bool:
    """Tell whether a value takes little memory, but could fill all of it in one more step.

    That is a huge integer, or a list that holds itself at either end, which NumPy would unfold.
    """
    if type(value) is int:
        return value.bit_length() > MOST_BITS
    return type(value) in (list, tuple) and MOST_NESTING in (nesting(value, 0), nesting(value, -1))


def nesting(value: Any, end: int) -> int:
    """Count the lists within lists at one end of a value, up to `MOST_NESTING`."""
    depth = 0
    while depth < MOST_NESTING and type(value) in (list, tuple) and value:
        value, depth = value[end], depth + 1
    return depth


class Search:
    """Tries edits to one program, until some pass or the budget is spent."""

    def __init__(self, exercise: Exercise, program: str, seeds: Sequence[int]) -> None:
        self.exercise, self.seeds, self.steps = exercise, seeds, 0
        self.tree, imports = ast.parse(program), exercise.chapter.imports
        # An edit may bring in any name that the chapter imports.
        self.prelude = {
            name: ast.parse(each.text).body[0]
            for each in cells.shared_by(imports + PRELUDE)
            for name in each.sets
        }
        words = re.findall(r"`(self\.\w+)", exercise.reference.__doc__ or "")
        words += self.prelude
        self.mutator = Mutator(self.tree, words)
        self.peaks: list[int] = []

    def repairs(self) -> list[Edit]:
        """Return the edits with which the program passes: of one kind, and one for each place.

        A wrong sign can be put right at any later step, so each of those places is named.
        """
        found: list[Edit] = []
        if self.passes({}) or max(self.peaks[:2], default=0) > MOST_BYTES_AT_FIRST:
            return found
        for edits in self.mutator.edits():
            for edit in itertools.takewhile(lambda _: self.steps < BUDGET, edits):
                is_new = all(edit.advice == f.advice and edit.lines != f.lines for f in found)
                if is_new and self.passes(edit.replacements):
                    found.append(edit)
            if found or self.steps >= BUDGET:
                break
        return found

    def passes(self, replacements: dict[ast.AST, ast.AST]) -> bool:
        """Tell whether the program passes its check with some nodes replaced."""
        self.steps += STEPS_PER_EDIT + STEPS_PER_NODE * len(self.mutator.nodes)
        code = self.compiled(replacements)
        return code is not None and all(self.passes_on(code, seed) for seed in self.seeds)

    def compiled(self, replacements: dict[ast.AST, ast.AST]) -> CodeType | None:
        """Compile the program with some nodes replaced, if that leaves it valid."""
        affected = set()
        for node in replacements:
            while node in self.mutator.parents:
                affected.add(node := self.mutator.parents[node])

        def rebuilt(node: Any) -> Any:
            if isinstance(node, list):
                return [rebuilt(item) for item in node]
            if node in replacements:
                return ast.fix_missing_locations(
                    ast.copy_location(changed(replacements[node]), node)
                )
            if node in affected:
                return changed(
                    node, **{name: rebuilt(part) for name, part in ast.iter_fields(node)}
                )
            return node

        names = (getattr(node, "id", "") for new in replacements.values() for node in ast.walk(new))
        prelude = [self.prelude[name] for name in dict.fromkeys(names) if name in self.prelude]
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.Module([*prelude, *rebuilt(self.tree.body)], [])
                return compile(tree, FILE, "exec", cells.FLAGS, dont_inherit=True)
        except (SyntaxError, ValueError):
            return None

    def passes_on(self, code: CodeType, seed: int) -> bool:
        """Run the check on an edited program, and count the work: the check's own as well."""
        monitor = StrictMonitor(self.exercise.reference.__code__)
        tracer = sys.gettrace()
        sys.settrace(self.count)
        try:
            verdict = run_trial(self.exercise, code, Trial(self.exercise.target, monitor, seed))
        finally:
            sys.settrace(tracer)
        if verdict.status == "interrupted":
            raise KeyboardInterrupt
        self.peaks = monitor.peaks
        self.steps += 3 * (monitor.steps + monitor.calls) + sum(self.peaks) // BYTES_PER_STEP
        self.steps += STEPS_PER_OVERFLOW * isinstance(verdict.error, RecursionError)
        return verdict.status == "passed"

    def count(self, frame: FrameType, event: str, arg: Any) -> None:
        """Count a call of any function."""
        self.steps += 1


def repair_pointer(exercise: Exercise, program: str, seeds: Sequence[int]) -> str:
    """Point at the line where a small edit makes a program pass, if there is such an edit."""
    code = ast.unparse(ast.parse(program))
    if restrictions.packages_in(program) - HARMLESS_PACKAGES or UNSAFE.search(code):
        return ""
    edits, lines = Search(exercise, program, seeds).repairs(), program.split("\n")
    places = [
        " and ".join(dict.fromkeys(f"`{lines[n - 1].strip()}`" for n in edit.lines))
        for edit in sorted(edits, key=lambda edit: max(edit.lines))[-MOST_PLACES:]
    ]
    where = ", or to ".join(dict.fromkeys(places))
    return (
        f"a small change to {where} would make your answer pass. {edits[0].advice}" if edits else ""
    )
