"""What goes back to the class's system: the sheet with its marks, and a zip of feedback."""

from __future__ import annotations

import html
from pathlib import Path

from minigrad.files import write_atomically
from minigrad.grading.decisions import FILE
from minigrad.grading.reports import feedback
from minigrad.grading.reports.lms import NO_GRADE_YET, Sheet
from minigrad.grading.roster import Roster
from minigrad.grading.scores import Score
from minigrad.grading.wheel import zipped


def write_sheet(path: Path, roster: Roster, scores: list[Score], possible: float) -> list[str]:
    """Write the file to upload, and never leave one with older marks. Return notes on it."""
    sheet = roster.sheet
    if sheet is None:
        if not path.exists():
            return []
        path.unlink()
        return [f"An earlier run's {path.name} was removed. Give --lms to have a new one."]
    seats, doubts = roster.seats([score.student for score in scores])
    ready = {seats[s.student]: s for s in scores if s.student in seats and not s.waiting}
    marks = {
        row: None
        if score.excused
        else score.total * (possible / score.possible if score.possible else 1)
        for row, score in ready.items()
    }
    notes = sheet.fill(marks, possible, roster.overwrite)
    before = sheet.cells(sheet.column)
    for person in roster.absent(score.student for score in scores):
        if any(before[row] not in NO_GRADE_YET for row in roster.rows(person)):
            notes.append(f"Kept: {person} has a mark or an excusal, and handed in nothing.")
    if any(note.startswith("Kept") for note in notes):
        notes.append(f"What is kept counts in `minigrad total` only once it is in {FILE}.")
    comment_on_groups(sheet, ready)
    write_atomically(path, sheet.content())
    return [
        f"{path.name} has the column {sheet.headings[sheet.column]!r} filled in.",
        *notes,
        *doubts,
    ]


def comment_on_groups(sheet: Sheet, scores: dict[int, Score]) -> None:
    """Put a group's feedback into Moodle's worksheet, where it can reach no one but the members."""
    if "feedback comments" in sheet.header:
        column = sheet.header.index("feedback comments")
        before = sheet.cells(column)
        for row, score in scores.items():
            if score.student != score.result.student and not before[row]:
                said = html.escape(feedback.text(score)).encode("ascii", "xmlcharrefreplace")
                sheet.write(row, column, f"<pre>{said.decode()}</pre>")


def write_feedback(path: Path, roster: Roster, scores: list[Score]) -> list[str]:
    """Write the zip of feedback, if the download was Canvas's or Moodle's. Return notes on it."""
    # In Moodle, a submission that is no row's may be a group's.
    known = (
        s
        for s in scores
        if s.student.system != "moodle" or not roster.sheet or roster.rows(s.student)
    )
    files = {name: content for s in known for name, content in feedback.file_to_return(s).items()}
    if not files:
        path.unlink(missing_ok=True)
        return []
    write_atomically(path, zipped(files))
    return [f"{path.name} has the feedback to upload."]
