"""CSV files: reading an instructor's, and writing ours."""

from __future__ import annotations

import csv
import io
import json
import re
import unicodedata
from collections import Counter
from pathlib import Path

from minigrad.files import write_atomically

NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE][+-]?\d{1,2})?")


def plain(text: str) -> str:
    """Return text in a form to compare: one case, one spelling of accents, single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def number_in(text: str) -> float | None:
    """Read a number with a decimal point or comma, or return None."""
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def number(points: float) -> str:
    """Write points without needless digits."""
    return f"{round(points, 6):.12g}"


def as_text(cell: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would take as a formula."""
    return re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", cell)


class CsvFile:
    """The `rows` of a file that a person or another system wrote, and the way it was written."""

    def __init__(self, path: Path) -> None:
        self.path, content = path, path.read_bytes()
        if content.startswith(b"PK\x03\x04"):
            raise ValueError(f"{path} is a workbook or a zip. Save it as CSV.")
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

    def records(self, *required: str) -> dict[int, dict[str, str]]:
        """Return the rows under the `required` headings by row number, with cells by heading.

        A separator in the last column is taken as part of its text.
        """
        headers = ([plain(cell).replace(" ", "_") for cell in row] for row in self.rows)
        start, header = next(
            ((n, names) for n, names in enumerate(headers, 1) if set(required) <= set(names)),
            (0, []),
        )
        if not header:
            raise ValueError(f"{self.path} needs a row with the headings {', '.join(required)}.")
        last, found = max(n for n, name in enumerate(header) if name), {}
        for n, row in enumerate(self.rows[start:], start + 1):
            if "".join(row).strip():
                rest = self.delimiter.join(row[last:]).rstrip(self.delimiter)
                cells = [*(row + [""] * last)[:last], rest]
                found[n] = dict(zip(header, map(str.strip, cells), strict=False))
        return found

    def content(self) -> bytes:
        """Return the file, in the encoding and with the separators that it came with."""
        text = io.StringIO()
        csv.writer(text, delimiter=self.delimiter, lineterminator=self.newline).writerows(self.rows)
        return text.getvalue().encode(self.encoding, "surrogateescape")


def regularity(rows: list[list[str]]) -> tuple[int, int]:
    """Score a way of splitting a file by how many rows share a width, and then by that width."""
    widths = Counter(len(row) for row in rows if len(row) >= 3)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


class Table:
    """A CSV file in which text stays text, even in a spreadsheet."""

    def __init__(self, *header: str) -> None:
        self.text = io.StringIO()
        self.add(*header)

    def add(self, *cells: str) -> None:
        """Add a row."""
        csv.writer(self.text).writerow(map(as_text, cells))

    def save(self, path: Path) -> None:
        """Write the file. Excel needs a byte-order mark to read anything beyond ASCII."""
        text = self.text.getvalue()
        write_atomically(path, text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))
