"""What marks depend on, apart from the answers."""

from __future__ import annotations

import functools
import hashlib
from dataclasses import dataclass

from minigrad.grading.assignment import Assignment
from minigrad.grading.handout import public_source
from minigrad.grading.marks import Limits


@dataclass(frozen=True)
class Rules:
    """What is set, the seed of the checks' inputs, and what an answer may use."""

    assignment: Assignment
    seed: str
    limits: Limits
    confined: bool = True

    def seed_for(self, id: str) -> int:
        """Return one exercise's seed, from which the instructor's own can't be worked out."""
        return int.from_bytes(hashlib.sha256(f"{self.seed} {id}".encode()).digest()[:4])

    @functools.cached_property
    def public_source(self) -> str:
        """The instructor's file without its solutions, hidden checks and mistakes."""
        return public_source(self.assignment) if self.assignment.checks else ""
