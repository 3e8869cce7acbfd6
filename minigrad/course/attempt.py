"""One run of an exercise's check on an answer, the same wherever it takes place."""

from __future__ import annotations

import linecache
import math
import random
import re
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import CodeType
from typing import Any, Literal

import numpy as np

from minigrad import rng
from minigrad.context import is_quiet
from minigrad.course import cells, installed
from minigrad.course.checks.failure import Failure
from minigrad.course.checks.monitor import Monitor
from minigrad.course.checks.trial import Trial, file_of
from minigrad.course.exercises import Exercise
from minigrad.course.output_cap import OutputCap
from minigrad.replaceable import Function

Status = Literal["passed", "wrong", "open", "interrupted"]
# A function, or a compiled program that defines one. A program is run afresh for each attempt.
Answer = Function | CodeType

RECURSION_LIMIT = 1000
# An error may say where a node was built. If the check built it, that line is nobody's concern.
FOREIGN_LINE = re.compile(r"\s*That node was built.* line \d+ of (?!<your).*\n.*")
PATIENCE = 400  # hundreds of times what the slowest right answer needs: see `Monitor`


@dataclass
class Verdict:
    """How an answer fared."""

    exercise: Exercise
    status: Status
    failure: Failure | None = None
    given: dict[str, Any] = field(default_factory=dict)  # the case that it failed on
    calls: int = 0
    result: Any = None  # of the last call
    error: BaseException | None = None
    lines: list[str] = field(default_factory=list)  # the answer's own part of the traceback
    diagnosis: str = ""
    printed: bool = False
    seed: int = 0
    program: str | None = None


def attempt(exercise: Exercise, answer: Answer, seed: int, echo: bool = False) -> Verdict:
    """Run the check once. With `echo`, the start of what the answer prints is shown."""
    trial = Trial(exercise.target, monitor_for(exercise, answer), seed)
    return run_trial(exercise, answer, trial, echo)


def monitor_for(exercise: Exercise, answer: Answer) -> Monitor:
    """Return the monitor under which an answer is judged."""
    # Nobody knows how much work an instructor's exercise needs, so its answers are never stopped.
    patience = math.inf if exercise.is_instructors else PATIENCE
    file = answer.co_filename if isinstance(answer, CodeType) else file_of(answer)
    return Monitor(file, exercise.reference.__code__, patience)


def run_trial(exercise: Exercise, answer: Answer, trial: Trial, echo: bool = False) -> Verdict:
    """Put an answer through a trial, with the reference everywhere else, and leave no trace."""
    verdict, cap, file = (
        Verdict(exercise, "passed", seed=trial.seed),
        OutputCap(echo),
        trial.monitor.file,
    )
    try:
        with isolated(exercise, trial.seed), cap.applied():
            with trial.monitor.following(None):
                trial.submit(
                    cells.run(answer, hidden=False) if isinstance(answer, CodeType) else answer
                )
            exercise.check(trial)
    except BaseException as error:
        verdict.status, verdict.failure = outcome_of(error, trial)
        verdict.given, verdict.result, verdict.error = trial.given, trial.result, error
        verdict.diagnosis = trial.diagnosis
        verdict.lines = own_lines(error, file) if not isinstance(error, Failure) else []
    verdict.calls, verdict.printed = trial.calls, cap.used > 0
    return verdict


@contextmanager
def isolated(exercise: Exercise, seed: int) -> Iterator[None]:
    """Give a block the same surroundings in any process, and put them back afterwards."""
    limit, states = sys.getrecursionlimit(), (random.getstate(), np.random.get_state())
    was_quiet = is_quiet.set(True)
    try:
        with (
            installed.checking(exercise.chapter),
            rng.rewinding(),
            np.errstate(all="ignore"),
            warnings.catch_warnings(action="ignore"),
        ):
            rng.manual_seed(seed)
            random.seed(seed)
            np.random.seed(seed % 2**32)
            sys.setrecursionlimit(RECURSION_LIMIT + sum(1 for _ in traceback.walk_stack(None)))
            yield
    finally:
        sys.setrecursionlimit(limit)
        random.setstate(states[0])
        np.random.set_state(states[1])
        is_quiet.reset(was_quiet)


def outcome_of(error: BaseException, trial: Trial) -> tuple[Status, Failure | None]:
    """Say what it means that a check ended with this exception."""
    if isinstance(error, Failure):
        return "wrong", error
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    is_own = codes[-1].co_filename == trial.monitor.file
    if isinstance(error, NotImplementedError) and is_own and trial.calls == 1:
        return "open", None
    if isinstance(error, KeyboardInterrupt):
        return "interrupted", Failure(
            "The check was interrupted. Does one of your loops never end?"
        )
    if isinstance(error, RecursionError):
        problem = "Your function went deeper than Python's limit on recursion."
    else:
        subject = "Your function" if Trial.run.__code__ in codes else "Using your result"
        subject = subject if trial.calls else "Run by itself, your cell"
        message = traceback.format_exception_only(error)[0].strip()
        problem = f"{subject} raised {FOREIGN_LINE.sub('', message)[:600]}"
    return "wrong", Failure(problem, kind="error")


def own_lines(error: BaseException, file: str) -> list[str]:
    """Return the last few of the answer's lines in a traceback."""
    steps = dict.fromkeys(
        (frame.f_code.co_name, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename == file
    )
    lines = [(name, linecache.getline(file, number).strip()) for name, number in steps]
    return [f"in {name}:  {line}" for name, line in lines if line][-6:]
