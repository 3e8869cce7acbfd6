"""What grading finds out about one exercise, and the limits that it works under."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Outcome = Literal["passed", "wrong", "stopped", "open", "missing"]


@dataclass
class Mark:
    """How one exercise went. Only "passed" earns points, and all the text is fit for a student."""

    outcome: Outcome
    problem: str = ""
    diagnosis: str = ""
    details: str = ""
    like_reference: bool = False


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
