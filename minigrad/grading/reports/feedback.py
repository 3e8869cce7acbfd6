"""One student's feedback: as a page, as text, and in the form that each system takes back."""

from __future__ import annotations

import json
import textwrap
from typing import Any

from minigrad.grading.reports.pages import WORDS, render
from minigrad.grading.scores import Score
from minigrad.grading.submissions.students import MOODLE
from minigrad.grading.tables import number
from minigrad.grading.wheel import zipped


def summary(score: Score) -> list[str]:
    """Return the sentences that come first: the total, what bears on it, and any comments."""
    total = f"{number(round(score.total, 2))} out of {number(score.possible)}"
    lines = ["You are excused from this assignment." if score.excused else f"{total}."]
    if score.waiting:
        lines.append(f"Still to be marked by hand: {', '.join(score.waiting)}.")
    if "total" in score.decided.values and not score.excused:
        lines.append("Your instructor set this total.")
    elif score.days_late and not score.excused:
        cost = f"a penalty of {number(100 * score.penalty)}%" if score.penalty else "no penalty"
        lines.append(
            f"This work was handed in {score.lateness}. The total includes {cost} for that."
        )
    comments = (
        c for what, texts in score.decided.comments.items() for c in texts if what == "total"
    )
    return [*lines, *comments]


def remarks(score: Score, id: str) -> list[str]:
    """Return what is said of one answer, by the checks and by the instructor."""
    mark, decided = score.result.marks[id], score.decided
    lines = [mark.problem, mark.diagnosis and f"Likely mistake: {mark.diagnosis}"]
    if id in decided.values and mark.outcome != "written":
        lines.append("Your instructor set these points.")
    mistake = score.assignment.mistakes.get((id, mark.diagnosis), "")
    comments = decided.comments.get(mistake, []) + decided.comments.get(id, [])
    return [*filter(None, lines), *(f"From your instructor: {text}" for text in comments)]


def headings(score: Score) -> dict[str, str]:
    """Return a line for each answer, with its outcome and its points."""
    points, lines = score.points, {}
    for id in score.assignment.ids:
        earned, worth = points.get(id), number(score.assignment.worth(id))
        worth = f"{'?' if earned is None else number(round(earned, 2))} of {worth}"
        outcome = WORDS[score.result.marks[id].outcome]
        lines[id] = f"{id}: {outcome} ({worth if id in points else 'not counted'})"
    return lines


def page(score: Score) -> str:
    """Return the feedback as HTML, with the student's own code."""
    said = {id: remarks(score, id) for id in score.assignment.ids}
    return render(
        "feedback", score=score, summary=summary(score), headings=headings(score), remarks=said
    )


def text(score: Score) -> str:
    """Return the feedback as plain text."""
    parts = ["\n".join(summary(score))]
    for id, heading in headings(score).items():
        lines = [*remarks(score, id), score.result.marks[id].details]
        parts.append("\n".join([heading, *(textwrap.indent(s, "    ") for s in lines if s)]))
    return "\n\n".join(parts)


def gradescope(score: Score) -> dict[str, Any]:
    """Return Gradescope's `results.json`. It leaves out what is still to be marked by hand."""
    marks = score.result.marks
    tests = [
        {
            "name": id,
            "score": points,
            "max_score": score.assignment.worth(id),
            "output": "\n".join(
                [WORDS[marks[id].outcome], *remarks(score, id), marks[id].details]
            ).strip(),
            "output_format": "text",
            "visibility": "visible",
        }
        for id, points in score.points.items()
        if points is not None
    ]
    files = "\n".join(f"{entry.file}: {entry.note}" for entry in score.result.work.entries)
    return {"score": score.total, "output": files, "output_format": "text", "tests": tests}


def file_to_return(score: Score) -> dict[str, bytes]:
    """Return the feedback as a file for Canvas's or Moodle's zip, if there can be one."""
    upload, owner = score.result.work.upload, score.result.student
    if upload is None or score.waiting:
        return {}
    # Moodle may take a group's number for a participant's, and send this to someone else.
    if owner.system == "moodle" and owner == score.student:
        folder = MOODLE.match(upload.name)
        return (
            {f"{folder[0]}file/feedback.html": page(score).encode(errors="replace")}
            if folder
            else {}
        )
    if owner.system != "canvas" or owner.id != score.student.id or not upload.label.version:
        return {}
    # Canvas gives the file back under the student's own name for it, so it must open as that.
    name, said = upload.name, text(score)
    if name.lower().endswith(".zip"):
        return {name: zipped({"feedback.html": page(score).encode(errors="replace")})}
    if name.lower().endswith(".ipynb"):
        cell = {"cell_type": "raw", "metadata": {}, "source": said}
        said = json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]})
    else:
        said = textwrap.indent(said, "# ")
    return {name: said.encode(errors="replace")}
