"""A student's last step: packing their work, and marking that file as the grader will."""

from __future__ import annotations

import io
import json
import secrets
import tempfile
import textwrap
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from minigrad.course import editions, workbook
from minigrad.course.stages import read_package
from minigrad.files import write_atomically
from minigrad.grading import pipeline
from minigrad.grading.assignment import Assignment, rebuild
from minigrad.grading.marks import Limits
from minigrad.grading.runner.rules import Rules


@dataclass
class Submission:
    """The file to hand in, and its `results` in the form that the grader writes for Gradescope."""

    path: Path
    assignment: Assignment
    results: dict[str, Any]

    @property
    def tests(self) -> list[dict[str, Any]]:
        """The results of the checks, without the questions that are marked by hand."""
        questions = {question.id for question in self.assignment.questions}
        return [test for test in self.results["tests"] if test["name"] not in questions]

    def total(self, field: str) -> float:
        """Add up the tests' "score" or their "max_score"."""
        return float(sum(test[field] for test in self.tests))

    def text(self) -> str:
        """Write the marks for the student, with what is wrong under each answer that lost any."""
        lines, width = [self.results["output"], ""], max(map(len, self.assignment.ids))
        for test in self.tests:
            outcome, _, reason = test["output"].partition("\n")
            lines.append(
                f"{test['name']:{width}}  {test['score']:g}/{test['max_score']:g}  {outcome}"
            )
            lines += textwrap.indent(reason, "    ").splitlines()
        marked = {test["name"] for test in self.results["tests"]}  # a blank one is, with a 0
        for id in (question.id for question in self.assignment.questions):
            score, note = ("0", "not answered") if id in marked else ("?", "marked by hand")
            lines.append(f"{id:{width}}  {score}/{self.assignment.worth(id):g}  {note}")
        total = f"{self.total('score'):g} of {self.total('max_score'):g}"
        return "\n".join([*lines, "", f"The visible checks give {total}. Hand in {self.path}"])

    def for_classroom(self) -> str:
        """Write the marks as the JSON that GitHub Classroom's reporter reads."""
        tests = [
            {
                "name": test["name"],
                "status": "pass" if test["score"] == test["max_score"] else "fail",
                "score": test["score"],
                "message": test["output"],
            }
            for test in self.tests
        ]
        status = "pass" if all(test["status"] == "pass" for test in tests) else "fail"
        most = self.total("max_score")
        return json.dumps({"version": 1, "status": status, "max_score": most, "tests": tests})


def submit(folder: Path, chapters: str | None = None) -> Submission:
    """Pack what a folder holds for its hand-out or for some `chapters`, and mark the pack."""
    notebooks, terms = workbook.notebooks_in(folder), workbook.Terms.of(folder)
    if terms is None and not notebooks:
        raise ValueError(
            f"{folder} holds none of the course's notebooks. Give the folder that does."
        )
    names = terms.points if terms else set(notebooks.values())
    chapters = chapters or editions.numbers(names)
    assignment = rebuild(terms.assignment if terms else "", chapters)
    wanted = {chapter.name for chapter in assignment.chapters}
    wanted |= {project.name for project in assignment.projects}
    # A notebook that is too damaged to say which it is goes in too, and the grader reports it.
    files = [p for p in sorted(folder.glob("*.ipynb")) if notebooks.get(p, p.stem) in wanted]
    if assignment.projects:
        workbook.carry_over(folder)
        files += [folder / name for name in read_package(folder / workbook.PACKAGE)]
    path = folder / f"{terms.name if terms else folder.resolve().name}{workbook.SUBMISSION}"
    write_atomically(path, packed(files, folder))
    return Submission(path, assignment, mark(path, assignment))


def packed(files: list[Path], folder: Path) -> bytes:
    """Return a zip of files. It keeps their dates, by which the grader chooses between copies."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in files:
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()


def mark(path: Path, assignment: Assignment) -> dict[str, Any]:
    """Grade the student's own code, which needs no sandbox, on new inputs as the grader will."""
    rules = Rules(assignment, secrets.token_hex(8), Limits(), confined=False)
    with tempfile.TemporaryDirectory(prefix="minigrad-") as out:
        pipeline.grade(path, Path(out), rules, student="you")
        return json.loads(Path(out, "gradescope", "you", "results.json").read_bytes())
