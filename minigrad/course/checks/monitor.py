"""Following an answer while it runs: how much work it does, and whose code it calls."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import CodeType, FrameType
from typing import Any

import numpy as np

from minigrad.course.checks.failure import Failure
from minigrad.graph import Node, toposort

# A line counts as one step, and one more for each call that it makes, up to this many.
MOST_CALLS_COUNTED = 20
FURTHEST_LIMIT = 30_000_000
# The functions through which a graph or a model is written out or drawn.
PRINTERS = {"__str__", "__repr__", "program", "formula", "draw"}


class Monitor:
    """Counts the steps of the code in one `file`, and stops a call that takes far too many.

    A call may take `patience * (1000 + size ** 2)` steps, where `size` is that of its arguments.
    """

    def __init__(self, file: str, reference: CodeType, patience: float = math.inf) -> None:
        self.file, self.reference, self.patience = file, reference, patience
        self.steps = self.calls = self.calls_counted = 0
        self.limit = math.inf  # for the call in hand
        self.budget = math.inf  # for all calls together
        self.unmeasured: Any = None
        self.called_reference = False

    @contextmanager
    def following(self, arguments: Any) -> Iterator[None]:
        """Follow the code that runs in a `with` block, which works on `arguments`."""
        self.limit, self.unmeasured = self.steps + self.patience * 1000, arguments
        tracer = sys.gettrace()
        sys.settrace(self.on_call)
        try:
            yield
        finally:
            sys.settrace(tracer)

    @property
    def is_counting(self) -> bool:
        """Whether a limit is within reach. If not, counting would only slow a long call down."""
        return min(self.limit, self.budget) - self.steps < FURTHEST_LIMIT

    def on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        """Note a call of any function, and ask to see its lines if it is the answer's."""
        self.calls += 1
        if frame.f_code is self.reference and not self.called_reference:
            self.called_reference = not is_printing(frame, self.file)
        return self.on_line if frame.f_code.co_filename == self.file and self.is_counting else None

    def on_line(self, frame: FrameType, event: str, arg: Any) -> Any:
        """Count one of the answer's lines."""
        if event == "line":
            self.steps += 1 + min(self.calls - self.calls_counted, MOST_CALLS_COUNTED)
            self.calls_counted = self.calls
            if self.steps > self.limit:  # few calls get this far, so only these are measured
                self.limit += self.patience * size_of(self.unmeasured) ** 2
                self.unmeasured = None
                frame.f_trace_lines = self.is_counting
            if self.steps > self.limit or self.steps > self.budget:
                problem = "Your function was stopped, after far more steps than this case needs."
                raise Failure(problem, kind="endless")
        return self.on_line


def size_of(value: Any) -> int:
    """Count the elements and nodes in a value. A whole number may be a count, so it is its size."""
    if isinstance(value, Mapping):
        return size_of([*value, *value.values()])
    if isinstance(value, list | tuple | set):
        nodes = [item for item in value if isinstance(item, Node)]
        others = [item for item in value if not isinstance(item, Node)]
        return len(toposort.__wrapped__(nodes)) + sum(1 + size_of(item) for item in others)  # type: ignore[attr-defined]
    if isinstance(value, str | bytes | range):
        return len(value)
    if isinstance(value, np.ndarray):
        return value.size
    return abs(int(value)) if isinstance(value, int | np.integer) else 0


def is_printing(frame: FrameType | None, file: str) -> bool:
    """Tell whether a frame is at work because the code in `file` is printing something.

    Printing a graph sorts it and spells it, so an answer to either may print its way to itself.
    """
    in_printer = False
    while frame is not None and frame.f_code.co_filename != file:
        in_printer = in_printer or frame.f_code.co_name in PRINTERS
        frame = frame.f_back
    return in_printer and frame is not None
