"""Writing the results, one student at a time: the gradebook, the list of files, and feedback."""

from __future__ import annotations

import contextlib
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from minigrad.course.cards import paragraph
from minigrad.files import write_atomically
from minigrad.grading.assignment import Assignment
from minigrad.grading.reports import plots
from minigrad.grading.runner.batch import Result
from minigrad.grading.submissions.download import File
from minigrad.grading.submissions.students import Student

WORDS = {
    "passed": "passed",
    "wrong": "not right",
    "stopped": "stopped",
    "open": "not attempted",
    "missing": "no answer found",
}
PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("minigrad.grading.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def number(points: float) -> str:
    """Write points without needless digits."""
    return f"{round(points, 6):.12g}"


PAGES.filters |= {"number": number, "paragraph": paragraph}  # `paragraph` does its own escaping


class Row(NamedTuple):
    """The little that is kept of a student once their feedback is written."""

    student: Student
    total: float
    page: str
    late: bool
    concerns: list[str]
    like_reference: list[str]


class Table:
    """A CSV file in which text stays text, even in a spreadsheet."""

    def __init__(self, *header: str) -> None:
        self.text = io.StringIO()
        self.add(*header)

    def add(self, *cells: str) -> None:
        """Add a row. An apostrophe goes before whatever a spreadsheet would take as a formula."""
        safe = [re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])", r"\1'", cell) for cell in cells]
        csv.writer(self.text).writerow(safe)

    def save(self, path: Path) -> None:
        """Write the file. Excel needs a byte-order mark to read anything beyond ASCII."""
        text = self.text.getvalue()
        write_atomically(path, text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))


class Reports:
    """All that is written to the folder `out`."""

    def __init__(self, out: Path, assignment: Assignment) -> None:
        self.out, self.assignment = out, assignment
        self.rows: list[Row] = []
        self.outcomes = {exercise.id: Counter[str]() for exercise in assignment.exercises}
        self.mistakes = Counter[tuple[str, str]]()
        self.gradebook = Table("student", "total", "possible", *self.outcomes)
        self.files = Table("student", "file", "graded", "late", "note")
        self.page_names: set[str] = set()

    def add(self, result: Result) -> None:
        """Write one student's feedback, and count their marks."""
        points, name = result.points(self.assignment), str(result.student)
        total, page = sum(points.values()), self.page_name(name)
        self.gradebook.add(name, *map(number, [total, self.assignment.possible, *points.values()]))
        for entry in result.entries:
            self.files.add(name, entry.file, yes(entry.graded), yes(entry.late), entry.note)
        for id, mark in result.marks.items():
            self.outcomes[id][mark.outcome] += 1
            if mark.diagnosis:
                self.mistakes[id, mark.diagnosis] += 1
        alike = [id for id, mark in result.marks.items() if mark.like_reference]
        self.rows.append(Row(result.student, total, page, result.late, concerns(result), alike))
        self.render("feedback", f"feedback/{page}.html", result=result, points=points, total=total)
        scores = json.dumps(gradescope(result, self.assignment), indent=1)
        write_atomically(self.out / "gradescope" / page / "results.json", scores.encode())

    def finish(self, litter: Iterable[File], lms_notes: list[str]) -> None:
        """Write what concerns the whole class."""
        for file in litter:
            self.files.add("", str(file), "no", "no", "a checkpoint or a system's own file")
        self.gradebook.save(self.out / "gradebook.csv")
        self.files.save(self.out / "files.csv")
        self.remove_old_feedback()
        mistakes = self.mistakes.most_common(12)
        self.render(
            "report",
            "report.html",
            rows=self.rows,
            mistakes=mistakes,
            lms_notes=lms_notes,
            outcomes=self.outcomes,
            outcome_plot=plots.outcomes(self.outcomes, WORDS),
            mistake_plot=plots.mistakes(mistakes) if mistakes else "",
        )

    def remove_old_feedback(self) -> None:
        """Remove what an earlier run wrote for students who are not in this one."""
        for scores in list(self.out.glob("gradescope/*/results.json")):
            if scores.parent.name.casefold() not in self.page_names:
                (self.out / "feedback" / f"{scores.parent.name}.html").unlink(missing_ok=True)
                scores.unlink()
                with contextlib.suppress(OSError):  # someone has put other files there
                    scores.parent.rmdir()

    def render(self, template: str, path: str, **values: Any) -> None:
        """Write a page."""
        page = PAGES.get_template(f"{template}.html")
        html = page.render(assignment=self.assignment, words=WORDS, **values)
        write_atomically(self.out / path, html.encode(errors="replace"))

    def page_name(self, student: str) -> str:
        """Return a file name that is safe on any system, and is no other student's."""
        stem = name = re.sub(r"\W+", "_", student)[:50].strip("_") or "student"
        copy = 1
        while name.casefold() in self.page_names:
            copy += 1
            name = f"{stem}-{copy}"
        self.page_names.add(name.casefold())
        return name


def yes(holds: bool) -> str:
    """Write a truth value for a spreadsheet."""
    return "yes" if holds else "no"


def concerns(result: Result) -> list[str]:
    """List what a person should look at before they publish a student's mark."""
    found = []
    if not any(entry.graded for entry in result.entries):
        found = ["nothing could be graded", *(f"{e.file}: {e.note}" for e in result.entries[:3])]
    else:
        for outcome in ("missing", "stopped"):
            if ids := [id for id, mark in result.marks.items() if mark.outcome == outcome]:
                found.append(f"{WORDS[outcome]}: {', '.join(ids)}")
    if result.not_set:
        found.append(f"in the hand-out, but not in --assignment: {', '.join(result.not_set)}")
    rivals = [entry for entry in result.entries if entry.note.startswith("superseded")]
    return found + [f"{entry.file}: {entry.note}" for entry in rivals[:3]]


def gradescope(result: Result, assignment: Assignment) -> dict[str, Any]:
    """Return one student's marks in the form of Gradescope's `results.json`."""
    points, tests = result.points(assignment), []
    for id, mark in result.marks.items():
        diagnosis = mark.diagnosis and f"Likely mistake: {mark.diagnosis}"
        lines = [WORDS[mark.outcome], mark.problem, diagnosis, mark.details]
        tests.append(
            {
                "name": id,
                "score": points[id],
                "max_score": assignment.worth(id),
                "output": "\n".join(filter(None, lines)),
                "output_format": "text",
                "visibility": "visible",
            }
        )
    files = "\n".join(f"{entry.file}: {entry.note}" for entry in result.entries)
    return {"score": sum(points.values()), "output": files, "output_format": "text", "tests": tests}
