"""What grading finds out about one exercise, and the limits that it works under."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from minigrad.grading.sandbox.limits import SCRATCH_BYTES

Outcome = Literal["passed", "wrong", "stopped", "open", "missing", "written"]
MARK_TYPE = "application/vnd.minigrad.mark+json"
MOST_CHARACTERS, MOST_THREADS = 2000, 64


@dataclass
class Mark:
    """How one exercise went. All the text is fit for a student.

    `credit` is the share of its points that weighted checks give an answer that hasn't passed.
    `copy` says which of the exercise's cells was marked.
    """

    outcome: Outcome
    problem: str = ""
    diagnosis: str = ""
    details: str = ""
    credit: float = 0
    copy: int = 0

    def shortened(self) -> Mark:
        """Return what an answer's process may say: an outcome, and texts that are fit to show."""
        is_possible = self.outcome in ("passed", "wrong", "stopped", "open")
        texts = (
            str(text)[:MOST_CHARACTERS] for text in (self.problem, self.diagnosis, self.details)
        )
        problem, diagnosis, details = texts
        return Mark(self.outcome if is_possible else "wrong", problem, diagnosis, details)


def credit_for(weights: Sequence[float | None], passed: Sequence[bool]) -> float:
    """Return the share that some checks earn. Those with no weight count together, as 1."""
    pairs = list(zip(weights, passed, strict=True))
    parts = [(weight, is_passed) for weight, is_passed in pairs if weight is not None]
    if together := [is_passed for weight, is_passed in pairs if weight is None]:
        parts.append((1, all(together)))
    return sum(weight for weight, is_passed in parts if is_passed) / sum(w for w, _ in parts)


@dataclass(frozen=True)
class Limits:
    """What one answer may use. Time is processor time, so a busy machine changes no mark."""

    seconds: int = 20
    megabytes: int = 1024
    patience: float = 15  # an answer that only waits is ended after this many times `seconds`

    def __post_init__(self) -> None:
        if self.seconds < 1 or self.megabytes < 128:
            raise ValueError("Allow an answer at least 1 second and 128 megabytes.")

    @property
    def wall_seconds(self) -> float:
        """How long an answer may take by the clock on the wall."""
        return self.seconds * self.patience


def out_of_time(limits: Limits) -> Mark:
    """Return the mark for an answer that computed for too long."""
    used = f"It was stopped at the limit of {limits.seconds} s of computing."
    return Mark("stopped", f"{used} Does one of your loops never end?")


def still_waiting(limits: Limits) -> Mark:
    """Return the mark for an answer that took too long by the clock."""
    return Mark("stopped", f"It was still waiting for something after {limits.wall_seconds:g} s.")


def too_many_threads() -> Mark:
    """Return the mark for an answer that started too many threads."""
    return Mark("stopped", f"It started more than {MOST_THREADS} threads.")


def too_many_files() -> Mark:
    """Return the mark for an answer that overfilled its scratch folder."""
    return Mark("stopped", f"It wrote more than {SCRATCH_BYTES >> 20} MB of files.")


def crashed() -> Mark:
    """Return the mark for an answer whose process ended without a reply."""
    return Mark("stopped", "It crashed Python, or made it exit.")
