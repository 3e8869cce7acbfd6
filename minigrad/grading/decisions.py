"""The instructor's decisions: a CSV file that every run reads, and that none writes over."""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from dateutil.parser import parse

from minigrad.course import catalog
from minigrad.grading.assignment import Assignment
from minigrad.grading.submissions.students import Student
from minigrad.grading.tables import CsvFile, Table, number_in, plain

FILE, HEADINGS = "decisions.csv", ("student", "what", "value", "comment")
EXCUSED = ("excused", "dropped", "ex")
SETTINGS = ("extension", "days late", "due", "penalty per day", "most penalty")
# These can be decided for someone who is in neither the download nor a sheet.
IN_ABSENCE = ("total", "extension")


@dataclass
class Decided:
    """What holds for one student. `values` has points, days, shares and times, by `what`."""

    values: dict[str, float] = field(default_factory=dict)
    excused: set[str] = field(default_factory=set)
    comments: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Decision:
    """One row. It is for everyone if it has no `students`."""

    students: set[Student]
    what: str
    value: float | None
    excuses: bool
    comment: str


class Decisions:
    """The file in the results folder `out`. `aliases` has what each student may be called.

    With `is_whole_class`, a row about anyone else is a slip.
    """

    def __init__(
        self,
        out: Path,
        assignment: Assignment,
        aliases: Mapping[str, list[set[Student]]],
        is_whole_class: bool = False,
    ) -> None:
        self.path, self.assignment = out / FILE, assignment
        self.aliases, self.is_whole_class = aliases, is_whole_class
        self.earners = {*assignment.ids, *assignment.mistakes.values()}
        self.topics = {plain(name): name for name in ("total", *SETTINGS, *self.earners)}
        self.by_student = defaultdict[Student | None, list[Decision]](list)
        self.notes: list[str] = []
        self.delimiter = ","
        if self.path.exists() and (file := CsvFile(self.path)).rows:
            self.delimiter = file.delimiter
            self.read(file)

    def read(self, file: CsvFile) -> None:
        """Read every row, or refuse the file at the first that is in doubt."""
        latest: dict[tuple[frozenset[Student], str], tuple[int, float | None]] = {}
        for row, cells in file.records(*HEADINGS[:3]).items():
            try:
                decision = self.decision(*(cells.get(name, "") for name in HEADINGS))
            except ValueError as error:
                raise ValueError(f"{self.path}, row {row}: {error}") from None
            about: Iterable[Student | None] = decision.students or (None,)
            for student in about:
                self.by_student[student].append(decision)
            if decision.excuses or decision.value is not None:
                key = frozenset(decision.students), decision.what
                if key in latest and latest[key][1] != decision.value:
                    self.notes.append(f"In {FILE}, row {row} overrules row {latest[key][0]}.")
                latest[key] = row, decision.value

    def decision(self, who: str, what: str, value: str, comment: str) -> Decision:
        """Read one row."""
        if any("\udc80" <= character <= "\udcff" for character in who + what + comment):
            raise ValueError("It is not UTF-8. Save the file as 'CSV UTF-8'.")
        if value.isdigit() and comment.partition(self.delimiter)[0].rstrip("%").isdigit():
            raise ValueError(f"Is {value},{comment} one number? Write it with a decimal point.")
        what, value = plain(what), plain(value)
        if what in EXCUSED and not value:
            what, value = "total", what
        if not what and value:
            raise ValueError(f"Say what {value!r} is for: 'total', or an exercise's id.")
        what = what or "total"
        if what not in self.topics:
            raise ValueError(str(catalog.unknown("exercise or setting", what, list(self.topics))))
        what = self.topics[what]
        if not value and not comment:
            raise ValueError("It has neither a value nor a comment.")
        excuses = value in EXCUSED and (what == "total" or what in self.assignment.ids)
        amount = self.amount(what, value) if value and not excuses else None
        return Decision(self.students(who, what), what, amount, excuses, comment)

    def students(self, who: str, what: str) -> set[Student]:
        """Return the student, or the members of the group, that a row is about."""
        if plain(who) == "all":
            return set()
        spellings = (who, who.removeprefix("'"), who.removesuffix(".0"))  # as spreadsheets have it
        found = next(filter(None, (self.aliases.get(plain(text)) for text in spellings)), [])
        if len(found) > 1:
            choices = " or ".join(repr(str(min(each))) for each in found[:3])
            raise ValueError(f"{who!r} could be several students. Write, say, {choices}.")
        if found:
            return found[0]
        if not who or self.is_whole_class or what not in IN_ABSENCE:
            raise ValueError(f"There is no student {who!r}. Write 'all', or a name or an id.")
        self.notes.append(f"{FILE} names {who!r}, who has handed in nothing.")
        return {Student.labelled(who)}

    def amount(self, what: str, text: str) -> float:
        """Read a value as points, days, a share of the mark or a time, whichever `what` takes."""
        is_share, given = text.endswith("%"), number_in(text.removesuffix("%").strip())
        if what == "total" or what in self.earners:
            id = what.partition("/")[0]
            most = self.assignment.possible if what == "total" else self.assignment.worth(id)
            points = math.inf if given is None else given * most / 100 if is_share else given
            if points > most + 1e-9 or (is_share and what == "total"):
                raise ValueError(f"{what!r} takes 0 to {most:g} points, not {text!r}.")
            return points
        if what == "due":
            return moment(text)
        if "penalty" in what:
            if given is None or not is_share or given > 100:
                raise ValueError(f"{what!r} takes a percentage, such as 10%, not {text!r}.")
            return given / 100
        if (days := number_in(text.removesuffix("s").removesuffix("day").strip())) is None:
            raise ValueError(f"{what!r} takes a number of days, not {text!r}.")
        return days

    def of(self, student: Student | None) -> Decided:
        """Return what holds for a student. Their own rows overrule the class's."""
        decided = Decided()
        own = self.by_student.get(student, []) if student else []
        for rows in (self.by_student.get(None, []), own):
            dropped = set(decided.excused)  # a hand mark doesn't bring back what is dropped for all
            for each in rows:
                if each.excuses:
                    decided.excused.add(each.what)
                elif each.value is not None:
                    decided.values[each.what] = each.value
                    decided.excused -= {each.what} - dropped
                if each.comment and each.comment not in decided.comments.get(each.what, []):
                    decided.comments.setdefault(each.what, []).append(each.comment)
        return decided

    def marked(self, students: Iterable[Student]) -> list[Student]:
        """Return those who have been excused or given points, other than these students."""
        others = self.by_student.keys() - {None, *students}
        return [
            student
            for student in sorted(filter(None, others))
            if any(
                (each.excuses and each.what == "total")
                or (each.value is not None and each.what not in SETTINGS)
                for each in self.by_student[student]
            )
        ]

    def begin(self) -> None:
        """Give the instructor an empty file to write in, if there is none."""
        if not self.path.exists():
            Table(*HEADINGS).save(self.path)


def moment(text: str) -> float:
    """Read a date as any spreadsheet writes it, if it can mean only one. A day ends at midnight."""
    is_year_first = text[:4].isdigit()
    with contextlib.suppress(ValueError, OverflowError):
        # The two readings differ if the day and the month could be swapped, or one is missing.
        one = parse(text.upper(), default=datetime(2001, 1, 1, 23, 59, 59))
        other = parse(
            text.upper(), default=datetime(2002, 3, 3, 23, 59, 59), dayfirst=not is_year_first
        )
        if one == other:
            return one.timestamp()
    raise ValueError(
        f"Write {text!r} in the form 2027-01-31T23:59, which a spreadsheet leaves alone."
    )
