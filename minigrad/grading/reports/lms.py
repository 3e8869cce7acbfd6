"""Filling in the grade column of a CSV from Canvas, Moodle or Blackboard, and nothing else."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from minigrad.grading.submissions.download import tidy
from minigrad.grading.submissions.students import Student
from minigrad.grading.tables import NUMBER, CsvFile, number_in, plain

CANVAS_ASSIGNMENT = re.compile(r"(.*?) *\(\d+\)")  # "Homework 1 (4711)"
BLACKBOARD_ASSIGNMENT = re.compile(r"(.*?) *\[total pts: ([\d.,]+).*")  # "[Total Pts: 10 Score]"
MOODLE_PARTICIPANT = re.compile(r"[^\W\d][^\d@]*(\d+)")  # "Participant 12", in any language
NOT_A_GRADE = re.compile(r"\bid\b|^identifi|^maximum grade$")
NO_GRADE_YET = ("", "-", "needs grading", "in progress")


class Sheet(CsvFile):
    """An instructor's own CSV. `column` is the heading to fill, if that can't be told."""

    def __init__(self, path: Path, column: str | None = None) -> None:
        super().__init__(path)
        full = [row for row in self.rows if sum(bool(cell.strip()) for cell in row) >= 3]
        if not full:
            raise ValueError(f"{path} is not a CSV of grades from Canvas, Moodle or Blackboard.")
        self.header = [plain(cell) for cell in full[0]]
        self.headings = full[0]
        self.body = [row for row in self.rows[self.rows.index(full[0]) + 1 :] if any(row)]
        self.refuse_scale()
        self.column = self.named_column(column) if column else self.likely_column()
        self.maximum = self.find_maximum()

    def refuse_scale(self) -> None:
        """Refuse a worksheet that has a scale's items, one to a line, in place of a maximum."""
        rows = [row for id, row in zip(self.ids("moodle"), self.body, strict=True) if id]
        lists = [
            column
            for column in zip(*rows, strict=False)
            if len(set(column)) == 1 and "\n" in column[0].strip()
        ]
        if rows and ("scale" in self.header or (lists and "identifier" not in self.header)):
            raise ValueError(
                f"{self.path} is graded on a scale, so Moodle would skip every number. Set the "
                "assignment's grade type to Point, and download the worksheet again."
            )

    def cells(self, column: int) -> list[str]:
        """Return a column's text in each row under the heading."""
        return [plain(row[column]) if column < len(row) else "" for row in self.body]

    def named_column(self, name: str) -> int:
        """Find a column by its heading, with or without what the system adds to it."""
        found = [
            column
            for column, heading in enumerate(self.header)
            if plain(name) in (heading, assignment_in(heading))
        ]
        column = self.the_only(found, f"one column called {name!r}")
        if self.holds_other_things(column):
            raise ValueError(f"The column {self.headings[column]!r} is not one for grades.")
        return column

    def holds_other_things(self, column: int) -> bool:
        """Tell whether a column holds ids, a maximum or only text, which no grade may replace."""
        heading, texts = self.header[column], list(filter(None, self.cells(column)))
        if heading == "grade" or assignment_in(heading):
            return False
        is_text = bool(texts) and not any(map(NUMBER.fullmatch, texts))
        return is_text or bool(NOT_A_GRADE.search(heading))

    def likely_column(self) -> int:
        """Find the only assignment, or Moodle's grade, which stands before its maximum."""
        columns = range(len(self.header))
        found = [c for c in columns if assignment_in(self.header[c])]
        found = found or [c for c in columns if self.header[c] == "grade"]
        found = found or [
            c
            for c in columns[1:]
            if self.moodle_maximum(c + 1) and all(NUMBER.fullmatch(t) for t in self.cells(c) if t)
        ]
        return self.the_only(found, "one column that is clearly for the grade")

    def the_only(self, found: list[int], wanted: str) -> int:
        """Return the one column that was found, or ask for its name."""
        if len(found) != 1:
            choices = [self.headings[column] for column in found] or self.headings
            raise ValueError(
                f"{self.path} doesn't have {wanted}. "
                f"Name one with --column: {', '.join(map(repr, choices))}."
            )
        return found[0]

    def ids(self, system: str) -> list[str]:
        """Return each row's id in Canvas or Moodle, or "" for a row that is not a student's."""
        if system == "moodle":
            column = self.heading("identifier", 0)
            matches = map(MOODLE_PARTICIPANT.fullmatch, self.cells(column))
            return [match[1] if match else "" for match in matches]
        if "id" in self.header:
            column = self.header.index("id")
        elif any(map(CANVAS_ASSIGNMENT.fullmatch, self.header)):
            column = 1  # where Canvas puts it in any language
        else:
            return [""] * len(self.body)
        return [text.removesuffix(".0") for text in self.cells(column)]

    def of_participants(self, column: int) -> list[str]:
        """Return a column's text in the rows of Moodle's participants."""
        return [text for id, text in zip(self.ids("moodle"), self.cells(column), strict=True) if id]

    def moodle_maximum(self, column: int) -> float | None:
        """Return the number that every participant has in `column`, if there is one."""
        values = set(map(number_in, self.of_participants(column)))
        return values.pop() if len(values) == 1 else None

    def find_maximum(self) -> float | None:
        """Return what the system marks this assignment out of, if the file says."""
        if match := BLACKBOARD_ASSIGNMENT.fullmatch(self.header[self.column]):
            texts = [match[2]]
        elif "maximum grade" in self.header:
            texts = self.of_participants(self.header.index("maximum grade"))
        elif any(map(CANVAS_ASSIGNMENT.fullmatch, self.header)):
            # The row "Points Possible" has no id.
            rows = zip(self.cells(0), self.ids("canvas"), self.cells(self.column), strict=True)
            texts = [text for name, id, text in rows if not id and (name or number_in(text))]
        else:
            return self.moodle_maximum(self.column + 1)
        numbers = set(map(number_in, texts)) - {None}
        if any(texts) and len(numbers) != 1:
            given = ", ".join(map(repr, sorted(set(texts))))
            raise ValueError(f"{self.path} gives the maximum grade as {given}. Make it one number.")
        return numbers.pop() if numbers else None

    @functools.cached_property
    def people(self) -> dict[int, Student]:
        """The student in each row that has one."""
        canvas = [id if id.isdigit() else "" for id in self.ids("canvas")]
        if any(canvas) and "identifier" not in self.header:
            system, ids, column = "canvas", canvas, self.heading("student", 0)
        elif "username" not in self.header and any(ids := self.ids("moodle")):
            system, column = "moodle", self.heading("full name", int(self.column > 1))
        else:
            system, ids, column = "", [""] * len(self.body), self.heading("username", 0)
        rows = enumerate(zip(self.body, self.cells(column), ids, strict=True))
        return {
            n: Student(tidy(row[column].strip()) if name else "", system, id)
            for n, (row, name, id) in rows
            if (id if system else name)
        }

    def heading(self, name: str, otherwise: int) -> int:
        """Return the column with a heading, or else the one where it stands in any language."""
        return self.header.index(name) if name in self.header else otherwise

    def fill(
        self, marks: Mapping[int, float | None], possible: float, overwrite: bool = False
    ) -> list[str]:
        """Write each row's mark on the system's own scale, where None excuses the student.

        What a cell holds already is kept, unless it is a number and `overwrite` is set. Return
        all that a person should know.
        """
        maximum, notes, point = self.maximum, [], self.decimal_mark()
        scale = maximum / possible if maximum and possible else 1
        if maximum is None:
            notes.append(f"It gives no maximum. Marks are out of {possible:g}.")
        elif scale != 1:
            notes.append(f"Marks out of {possible:g} are scaled to its maximum of {maximum:g}.")
        before = self.cells(self.column)
        for row, mark in marks.items():
            who, old = self.people[row], number_in(before[row])
            new = "EX" if mark is None else f"{mark * scale:.2f}".replace(".", point)
            if mark is None and not CANVAS_ASSIGNMENT.fullmatch(self.header[self.column]):
                notes.append(f"Not entered: {who} is excused, which only Canvas's file can say.")
            elif before[row] in NO_GRADE_YET or (overwrite and old is not None):
                self.write(row, self.column, new)
            elif before[row] != plain(new) and (old is None or old != number_in(new)):
                kept = tidy(self.body[row][self.column].strip())
                notes.append(f"Kept: {who} already has {kept}, where this run gives {new}.")
        return notes

    def write(self, row: int, column: int, text: str) -> None:
        """Fill one cell, in a row that may have been cut short."""
        cells = self.body[row]
        cells += [""] * (column + 1 - len(cells))
        cells[column] = text

    def decimal_mark(self) -> str:
        """Return the mark that the file's own numbers use, or else the one that fits its kind."""
        cells = (cell.strip() for row in self.body for cell in row[self.column :])
        marks = Counter(c for cell in cells if NUMBER.fullmatch(cell) for c in cell if c in ".,")
        return marks.most_common(1)[0][0] if marks else "," if self.delimiter == ";" else "."


def assignment_in(heading: str) -> str:
    """Return the assignment's name in a heading of Canvas's or Blackboard's, and else nothing."""
    match = BLACKBOARD_ASSIGNMENT.fullmatch(heading) or CANVAS_ASSIGNMENT.fullmatch(heading)
    return match[1] if match else ""
