"""Filling in the grade column of a CSV from Canvas or Moodle, and leaving the rest as it was."""

from __future__ import annotations

import csv
import io
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from minigrad.grading.submissions.students import Student

NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE][+-]?\d{1,2})?")
CANVAS_ASSIGNMENT = re.compile(r"(.*?) *\(\d+\)")  # "Homework 1 (4711)"
MOODLE_PARTICIPANT = re.compile(r"[^\W\d][^\d@]*(\d+)")  # "Participant 12", in any language
NOT_A_GRADE = re.compile(r"\bid\b|^identifi|^maximum grade$")
NAMING_COLUMNS = 5  # both systems put names, logins and ids first


def plain(text: str) -> str:
    """Return text in a form to compare: one case, one spelling of accents, single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def number_in(text: str) -> float | None:
    """Read a number with a decimal point or comma, or return None."""
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


class Sheet:
    """An instructor's own CSV. `column` is the heading to fill, if that can't be told."""

    def __init__(self, path: Path, column: str | None = None) -> None:
        self.path, content = path, path.read_bytes()
        self.encoding = json.detect_encoding(content)  # UTF-8 or UTF-16, and any byte-order mark
        try:
            # Bytes of any other encoding pass through unread, and are written back as they came.
            text = content.decode(self.encoding, "surrogateescape")
            tables = {
                mark: list(csv.reader(io.StringIO(text, newline=""), delimiter=mark))
                for mark in ",;\t"
            }
        except (csv.Error, UnicodeError) as error:
            raise ValueError(f"{path} is not a CSV file ({error}).") from None
        self.delimiter = max(tables, key=lambda mark: regularity(tables[mark]))
        self.rows, self.newline = tables[self.delimiter], "\r\n" if "\r\n" in text else "\n"
        full = [row for row in self.rows if sum(bool(cell.strip()) for cell in row) >= 3]
        if not full or content.startswith(b"PK\x03\x04"):
            raise ValueError(f"{path} is not a CSV of grades from Canvas or Moodle.")
        self.header = [plain(cell) for cell in full[0]]
        self.headings = full[0]
        self.body = [row for row in self.rows[self.rows.index(full[0]) + 1 :] if any(row)]
        self.column = self.named_column(column) if column else self.likely_column()
        self.maximum = self.find_maximum()

    def cells(self, column: int) -> list[str]:
        """Return a column's text in each row under the heading."""
        return [plain(row[column]) if column < len(row) else "" for row in self.body]

    def named_column(self, name: str) -> int:
        """Find a column by its heading, with or without the number that Canvas adds."""
        found = [
            column
            for column, heading in enumerate(self.header)
            if plain(name) in (heading, CANVAS_ASSIGNMENT.sub(r"\1", heading))
        ]
        column = self.the_only(found, f"one column called {name!r}")
        if self.holds_other_things(column):
            raise ValueError(f"The column {self.headings[column]!r} is not one for grades.")
        return column

    def holds_other_things(self, column: int) -> bool:
        """Tell whether a column holds ids, a maximum or only text, which no grade may replace."""
        heading, texts = self.header[column], list(filter(None, self.cells(column)))
        if heading == "grade" or CANVAS_ASSIGNMENT.fullmatch(heading):
            return False
        is_text = bool(texts) and not any(map(NUMBER.fullmatch, texts))
        return is_text or bool(NOT_A_GRADE.search(heading))

    def likely_column(self) -> int:
        """Find Canvas's only assignment, or Moodle's grade, which stands before its maximum."""
        columns = range(len(self.header))
        found = [c for c in columns if CANVAS_ASSIGNMENT.fullmatch(self.header[c])]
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
            column = self.header.index("identifier") if "identifier" in self.header else 0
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
        if "maximum grade" in self.header:
            texts = self.of_participants(self.header.index("maximum grade"))
        elif any(map(CANVAS_ASSIGNMENT.fullmatch, self.header)):
            rows = zip(self.cells(0), self.ids("canvas"), self.cells(self.column), strict=True)
            texts = [text for name, id, text in rows if name and not id]  # "Points Possible"
        else:
            return self.moodle_maximum(self.column + 1)
        numbers = set(map(number_in, texts)) - {None}
        if any(texts) and len(numbers) != 1:
            given = ", ".join(map(repr, sorted(set(texts))))
            raise ValueError(f"{self.path} gives the maximum grade as {given}. Make it one number.")
        return numbers.pop() if numbers else None

    def index(self) -> dict[tuple[str, str], set[int]]:
        """Map each (system, id), and each ("", name or login), to the rows that have it."""
        rows = defaultdict(set)
        columns = [(system, self.ids(system)) for system in ("canvas", "moodle")]
        columns += [("", self.cells(c)) for c in range(min(NAMING_COLUMNS, self.column))]
        for system, texts in columns:
            for row, text in enumerate(texts):
                if text:
                    rows[system, text].add(row)
        return rows

    def rows_of(self, students: Iterable[Student]) -> dict[Student, set[int]]:
        """Return the rows that each student matches."""
        index = self.index()
        return {s: index.get((s.system, plain(s.id or s.name)), set()) for s in students}

    def require_match(self, students: Iterable[Student]) -> None:
        """Refuse a file that has none of these students, such as another class's or system's."""
        found = self.rows_of(students)
        if not any(found.values()):
            raise ValueError(
                f"{self.path} has no row for {min(found)}, or for anyone else who handed in. "
                "Give --lms the file that belongs with these submissions, or leave it out."
            )

    def fill(self, totals: Mapping[Student, float], possible: float) -> list[str]:
        """Write in each total, on the system's own scale. Return all that a person should know."""
        found, maximum, notes = self.rows_of(totals), self.maximum, []
        scale = maximum / possible if maximum and possible else 1
        if maximum is None:
            notes.append(f"It gives no maximum. Marks are out of {possible:g}.")
        elif scale != 1:
            notes.append(f"Marks out of {possible:g} are scaled to its maximum of {maximum:g}.")
        claims = Counter(row for rows in found.values() for row in rows)
        point = self.decimal_mark()
        for student, rows in found.items():
            if len(rows) != 1:
                notes.append(f"Not entered: {student} matches {len(rows) or 'no'} rows.")
            elif claims[min(rows)] > 1:
                notes.append(f"Not entered: {student} matches the same row as another submission.")
            else:
                row = self.body[min(rows)]
                row += [""] * (self.column + 1 - len(row))
                row[self.column] = f"{totals[student] * scale:.2f}".replace(".", point)
        return notes

    def decimal_mark(self) -> str:
        """Return the mark that the file's own numbers use, or else the one that fits its kind."""
        cells = (cell.strip() for row in self.body for cell in row[self.column :])
        marks = Counter(c for cell in cells if NUMBER.fullmatch(cell) for c in cell if c in ".,")
        return marks.most_common(1)[0][0] if marks else "," if self.delimiter == ";" else "."

    def content(self) -> bytes:
        """Return the file, in the encoding and with the separators that it came with."""
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.newline).writerows(self.rows)
        return text.getvalue().encode(self.encoding, "surrogateescape")


def regularity(rows: list[list[str]]) -> tuple[int, int]:
    """Score a way of splitting a file by how many rows share a width, and then by that width."""
    widths = Counter(len(row) for row in rows if len(row) >= 3)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
