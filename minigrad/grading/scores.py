"""From marks to points: the instructor's decisions, partial credit and the late policy."""

from __future__ import annotations

import math
from dataclasses import dataclass

from minigrad.grading.assignment import Assignment
from minigrad.grading.decisions import Decided
from minigrad.grading.marks import Mark
from minigrad.grading.runner.batch import Result
from minigrad.grading.submissions.students import Student

DAY = 24 * 60 * 60


@dataclass
class Score:
    """What one student gets for a `result`, which may be their group's.

    `reported_late` is the days that the sheet says.
    """

    student: Student
    result: Result
    assignment: Assignment
    decided: Decided
    reported_late: float = 0

    @property
    def excused(self) -> bool:
        """Whether the whole assignment is left out for this student."""
        is_all_left_out = self.decided.excused.issuperset(self.assignment.ids)
        return "total" in self.decided.excused or is_all_left_out

    @property
    def points(self) -> dict[str, float | None]:
        """The points for all that counts. They are None where a hand mark is awaited."""
        counted = (id for id in self.assignment.ids if id not in self.decided.excused)
        return {id: self.earned(id, self.result.marks[id]) for id in counted}

    def earned(self, id: str, mark: Mark) -> float | None:
        """Return the points for one exercise or question."""
        values, worth = self.decided.values, self.assignment.worth(id)
        if id in values:
            return values[id]
        if mark.outcome == "written":
            return None
        if mark.outcome == "passed":
            return worth
        mistake = self.assignment.mistakes.get((id, mark.diagnosis)) if mark.diagnosis else None
        return max(worth * mark.credit, values.get(mistake or "", 0))

    @property
    def possible(self) -> float:
        """The points that this student could have had."""
        return sum(map(self.assignment.worth, self.points))

    @property
    def waiting(self) -> list[str]:
        """The questions without which there is no total yet."""
        if self.excused or "total" in self.decided.values:
            return []
        return [id for id, points in self.points.items() if points is None]

    @property
    def total(self) -> float:
        """The points so far, less any penalty. A total that was decided is final."""
        earned = sum(filter(None, self.points.values()))
        return self.decided.values.get("total", earned * (1 - self.penalty))

    @property
    def known_lateness(self) -> float | None:
        """The days after the deadline, or None if Canvas says no more than "late"."""
        values, label = self.decided.values, self.result.label
        if "days late" in values:
            return values["days late"]
        if label.time is not None and "due" in values:
            return (label.time.timestamp() - values["due"]) / DAY
        return None if label.late else self.reported_late

    @property
    def days_late(self) -> int:
        """The days, or parts of one, beyond any extension."""
        days = 1 if self.known_lateness is None else self.known_lateness
        return max(math.ceil(round(days - self.decided.values.get("extension", 0), 9)), 0)

    @property
    def penalty(self) -> float:
        """The share of the mark that lateness costs."""
        values = self.decided.values
        share = min(
            self.days_late * values.get("penalty per day", 0), values.get("most penalty", 1)
        )
        return 0 if "total" in values else share

    @property
    def lateness(self) -> str:
        """How late the work is, in words."""
        if not self.days_late:
            return ""
        days = f"{self.days_late} day{'s' * (self.days_late > 1)} "
        return f"{days * (self.known_lateness is not None)}late"
