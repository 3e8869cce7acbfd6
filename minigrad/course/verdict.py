"""Running an exercise's check on an answer, and naming the likely mistake."""

from __future__ import annotations

import inspect
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from traceback import FrameSummary
from typing import Any, Literal

import numpy as np

from minigrad import replaceable, rng
from minigrad.course.checks.trial import Failure, Trial
from minigrad.course.exercises import Exercise
from minigrad.ops.effects import is_quiet
from minigrad.replaceable import SLOTS, Function, replacing

Status = Literal["passed", "wrong", "open", "interrupted"]

CIRCULAR = (
    "your answer asks minigrad to do this very job. But your answer is now the part of minigrad "
    "that does it, so the call comes straight back to you, without end. Write the steps out."
)


@dataclass
class Verdict:
    """How an answer fared. `given` is the case that it failed on; `lines` are its own traceback."""

    exercise: Exercise
    status: Status
    failure: Failure | None = None
    given: dict[str, Any] = field(default_factory=dict)
    calls: int = 0
    lines: list[str] = field(default_factory=list)
    diagnosis: str = ""

    @property
    def signature(self) -> object:
        """What two answers share if they fail in the same way."""
        if self.failure is None:
            return None
        # An error's later lines may say where it happened, which differs from answer to answer.
        return self.calls, self.failure.problem.partition("\n")[0], self.failure.symptom


@contextmanager
def reference() -> Iterator[None]:
    """Run the library's own code, whatever answers are installed, inside a `with` block."""
    with replacing({slot: slot.original for slot in SLOTS.values()}):
        yield


def judge(exercise: Exercise, answer: Function, seed: int = 0) -> Verdict:
    """Check an answer. If it fails just as a known mistake does, give that mistake's diagnosis."""
    verdict = attempt(exercise, answer, seed)
    if verdict.status == "wrong":
        for mistake in exercise.mistakes:
            if attempt(exercise, mistake.answer, seed).signature == verdict.signature:
                verdict.diagnosis = mistake.diagnosis
                break
    return verdict


def attempt(exercise: Exercise, answer: Function, seed: int) -> Verdict:
    """Run the check once, with the reference everywhere else, and leave no trace."""
    trial, was_quiet = Trial(exercise.target, answer, seed), is_quiet.set(True)
    try:
        with reference(), rng.rewinding(), np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            rng.manual_seed(seed)
            exercise.check(trial)
    except Failure as failure:
        return Verdict(exercise, "wrong", failure, trial.given, trial.calls)
    except BaseException as error:
        return crashed(exercise, trial, error)
    finally:
        is_quiet.reset(was_quiet)
    return Verdict(exercise, "passed", calls=trial.calls)


def crashed(exercise: Exercise, trial: Trial, error: BaseException) -> Verdict:
    """Judge an answer that raised an error, or whose result made the check raise one."""
    code = getattr(inspect.unwrap(trial.answer), "__code__", None)
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if code and frame.filename == code.co_filename]
    if (
        isinstance(error, NotImplementedError)
        and own
        and own[-1] is frames[-1]
        and trial.calls == 1
    ):
        return Verdict(exercise, "open")
    status: Status = "wrong"
    diagnosis = ""
    if isinstance(error, KeyboardInterrupt):
        status, problem = (
            "interrupted",
            "The check was interrupted. Does one of your loops never end?",
        )
    elif isinstance(error, RecursionError):
        problem = "Your function went deeper than Python's limit on recursion."
        diagnosis = CIRCULAR if comes_back_through_library(frames, own) else ""
    else:
        subject = (
            "Your function"
            if any(f.name == "run" and f.filename == Trial.run.__code__.co_filename for f in frames)
            else "Using your result"
        )
        problem = f"{subject} raised {traceback.format_exception_only(error)[0].strip()[:600]}"
    lines = list(dict.fromkeys(f"in {frame.name}:  {frame.line}" for frame in own if frame.line))
    return Verdict(
        exercise, status, Failure(problem), trial.given, trial.calls, lines[-6:], diagnosis
    )


def comes_back_through_library(frames: list[FrameSummary], own: list[FrameSummary]) -> bool:
    """Tell whether the library called an answer again and again, each time from inside the last."""
    files = [frame.filename for frame in frames]
    return bool(own) and list(pairwise(files)).count((replaceable.__file__, own[0].filename)) > 1
