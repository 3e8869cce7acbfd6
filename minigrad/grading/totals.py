"""Adding up the gradebooks of several assignments."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from minigrad.grading.reports.lms import MOODLE_PARTICIPANT
from minigrad.grading.submissions.students import MOODLE, Student
from minigrad.grading.tables import CsvFile, Table, number, number_in, plain


class Entry(NamedTuple):
    """A student's row in one gradebook. `total` is None if they are excused."""

    student: Student
    total: float | None
    possible: float


def write_totals(path: Path, folders: Sequence[Path], weights: Sequence[float] | None) -> list[str]:
    """Write each student's total. With `weights`, each assignment is worth that many points."""
    if weights is not None and len(weights) != len(folders):
        raise ValueError(f"--weights needs one number for each of the {len(folders)} folders.")
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise ValueError("A folder is given twice.")
    header = ["student", "total", "possible", "percent"]
    if path.exists() and not path.read_bytes().removeprefix(b"\xef\xbb\xbf").startswith(
        ",".join(header).encode()
    ):
        raise ValueError(f"{path} is not an earlier file of totals. Give --out another name.")
    books = gradebooks(folders)
    students = {key: entry.student for book in books for key, entry in book.items()}
    usual = [max(entry.possible for entry in book.values()) for book in books]
    table, missing = Table(*header, *(folder.as_posix() for folder in folders)), 0
    for key, student in sorted(students.items(), key=lambda pair: pair[1].order):
        earned, possible, cells = 0.0, 0.0, []
        for book, most, worth in zip(books, usual, weights or usual, strict=True):
            entry = book.get(key, Entry(student, 0, most))
            missing += key not in book
            if entry.total is None:
                cells.append("EX")
                continue
            points = worth * entry.total / entry.possible if entry.possible else 0
            earned, possible = earned + points, possible + worth
            cells.append(number(points) if key in book else "")
        percent = number(round(100 * earned / possible, 2)) if possible else "EX"
        table.add(str(student), number(earned), number(possible), percent, *cells)
    table.save(path)
    return [
        f"Totals for {len(students)} students are in {path}.",
        f"Assignments not handed in, which count as 0 and have an empty cell: {missing}.",
    ]


def gradebooks(folders: Sequence[Path]) -> list[dict[str, Entry]]:
    """Read each folder's gradebook, by a key that is a student's in every assignment."""
    # Moodle numbers its participants afresh for each assignment.
    addresses = [emails(folder / "upload.csv") for folder in folders]
    books = []
    for folder, known in zip(folders, addresses, strict=True):
        path, book = folder / "gradebook.csv", dict[str, Entry]()
        rows = CsvFile(path).records("student", "total", "possible")
        files = CsvFile(folder / "files.csv").records("file").values()
        is_moodle = any(MOODLE.match(row["file"]) for row in files)
        for n, row in rows.items():
            student = Student.labelled(row["student"])
            total, possible = number_in(row["total"]), number_in(row["possible"])
            if possible is None or (total is None and plain(row["total"]) != "ex"):
                raise ValueError(
                    f"{path}, row {n}: {student} has no total. Is a hand mark missing?"
                )
            key = plain(student.name if is_moodle else student.id or student.name)
            key = known.get(student.id, key) if is_moodle and all(addresses) else key
            if key in book:
                raise ValueError(
                    f"{path} has {book[key].student} and {student}, who can't be told apart. In "
                    "Moodle, grade each assignment with --lms and a worksheet that has emails."
                )
            book[key] = Entry(student, total, possible)
        if not book:
            raise ValueError(f"{path} has no students.")
        books.append(book)
    return books


def emails(worksheet: Path) -> dict[str, str]:
    """Return each participant's email address in a worksheet of Moodle's, if there is one."""
    rows = CsvFile(worksheet).rows if worksheet.exists() else []
    return {
        match[1]: address
        for row in rows
        if row and (match := MOODLE_PARTICIPANT.fullmatch(row[0].strip()))
        if (address := next((plain(cell) for cell in row[:6] if "@" in cell), ""))
    }
