"""What a plan tells of itself: its steps, their times, and the life of each value."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import NamedTuple

from minigrad.context import looking
from minigrad.graph import Array, short_names, statement
from minigrad.interrupts import uninterrupted
from minigrad.ops.effects import Tap
from minigrad.plan.backend.lower import ALONE
from minigrad.plan.backend.threads import side_by_side
from minigrad.plan.program import Program

REPEATS = 5


class Row(NamedTuple):
    """One step. `lane` is None for a step that runs alone, `seconds` if it wasn't timed."""

    text: str
    shape: object
    lane: int | None
    seconds: float | None


class Life(NamedTuple):
    """One value: the first and last step that touch it, its size, and the number of its buffer."""

    first: int
    last: int
    nbytes: int
    buffer: int


@dataclass(repr=False)
class Report:
    """A plan's steps and values. `nbytes` is the size of all its buffers together."""

    steps: list[Row]
    values: list[Life]
    nbytes: int

    @staticmethod
    def of(program: Program, inputs: Sequence[Array] | None = None) -> Report:
        """Describe a program, and time its steps on `inputs` if they are given."""
        steps = program.lowered.steps
        seconds = [None] * len(steps) if inputs is None else step_times(program, inputs)
        names = short_names(program.phases)
        rows = [
            Row(
                f"copy out {names[step.node]}"
                if step.phase > program.phases[step.node]
                else statement(step.node, names),
                step.node.shape,
                None if step.lane == ALONE else step.lane,
                took,
            )
            for step, took in zip(steps, seconds, strict=True)
        ]
        numbers = {buffer: n for n, buffer in enumerate(dict.fromkeys(program.buffer_of.values()))}
        lives = [
            Life(*span, program.sizes[block], numbers[program.buffer_of[block]])
            for block, span in program.spans.items()
        ]
        return Report(rows, lives, program.nbytes)

    def __repr__(self) -> str:
        lines = []
        for number, step in enumerate(self.steps):
            notes = f"{step.shape!s:20}" + ("" if step.lane is None else f" thread {step.lane}")
            took = "" if step.seconds is None else f"{step.seconds * 1e6:8.1f} µs  "
            lines.append(f"{number:4}  {took}{step.text:52} {notes}".rstrip())
        buffers = len({life.buffer for life in self.values})
        lines.append(
            f"{len(self.steps)} steps; {len(self.values)} values in {buffers} buffers "
            f"of {self.nbytes:,} bytes in all"
        )
        return "\n".join(lines)


@looking
def step_times(program: Program, inputs: Sequence[Array]) -> list[float]:
    """Run the steps one at a time, leaving no trace, and return the best time of each."""
    best = [float("inf")] * len(program.sites)
    program.bind(inputs)
    with uninterrupted(), side_by_side() if program.lanes > 1 else nullcontext():
        for _ in range(REPEATS):
            for number, (step, sites) in enumerate(
                zip(program.lowered.steps, program.sites, strict=True)
            ):
                start = time.perf_counter()
                for site in [] if isinstance(step.node.op, Tap) else sites:
                    site.job()
                best[number] = min(best[number], time.perf_counter() - start)
    return best
