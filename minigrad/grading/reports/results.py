"""The results folder: the gradebook, the list of files, and the pages."""

from __future__ import annotations

import contextlib
import itertools
import json
import re
import shutil
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from minigrad.files import write_atomically
from minigrad.grading.assignment import Assignment
from minigrad.grading.copying import Match
from minigrad.grading.decisions import FILE, Decisions
from minigrad.grading.reports import feedback, plots
from minigrad.grading.reports.pages import WORDS, render
from minigrad.grading.runner.batch import Result
from minigrad.grading.scores import Score
from minigrad.grading.submissions.download import File
from minigrad.grading.submissions.students import Student
from minigrad.grading.tables import CsvFile, Table, as_text, number

PUBLISHED = ["gradebook.csv", "files.csv", "report.html", "upload.csv", "feedback.zip"]
PUBLISHED += ["copying.html", "feedback", "by_exercise", "gradescope"]
MEASURES: dict[str, Callable[[list[float]], float]] = {
    "lowest": min,
    "median": statistics.median,
    "mean": statistics.fmean,
    "highest": max,
    "standard deviation": statistics.pstdev,
}


def prepare(out: Path, students: list[Student], ids: list[str], is_one: bool) -> list[str]:
    """Make sure that grading into `out` loses nothing. Return notes on what was done for that."""
    taken = [name for name in PUBLISHED if (out / name).exists()]
    if taken and not (out / "seed.txt").exists():
        raise ValueError(f"{out} already holds {taken[0]}. Give --out a new folder.")
    if "gradebook.csv" not in taken:
        return []
    rows = CsvFile(out / "gradebook.csv").records("student", "total").values()
    gone = {row["student"] for row in rows} - {as_text(str(student)) for student in students}
    if is_one and gone:
        raise ValueError(
            f"{out} holds other students' results. Give --out a new folder, or add this "
            "student's files to the class's download and grade that again."
        )
    is_other_work = {id.casefold() for id in ids}.isdisjoint(name for row in rows for name in row)
    if is_other_work and (out / FILE).exists() and CsvFile(out / FILE).records("student"):
        raise ValueError(f"{out} holds decisions on other exercises. Give --out a new folder.")
    if not gone and not is_other_work:
        return []
    copy = next(p for n in itertools.count(1) if not (p := out / "earlier" / str(n)).exists())
    copy.mkdir(parents=True)
    for name in taken:
        (shutil.copytree if (out / name).is_dir() else shutil.copy2)(out / name, copy / name)
    return [f"The folder held other students' or exercises' results. They are kept in {copy}."]


class Results:
    """All that is written to the folder `out`, but for what goes back to the class's system."""

    def __init__(self, out: Path, assignment: Assignment, scores: list[Score]) -> None:
        self.out, self.assignment, self.scores = out, assignment, scores
        self.pages = page_names(score.student for score in scores)
        self.concerns = {score.student: concerns(score) for score in scores}

    def write_marks(self, litter: Iterable[File]) -> None:
        """Write the gradebook, the list of files, and each student's feedback."""
        gradebook = Table("student", "total", "possible", *self.assignment.ids)
        files = Table("student", "file", "graded", "late", "note")
        for score in self.scores:
            name, page, points = str(score.student), self.pages[score.student], score.points
            total = "EX" if score.excused else "" if score.waiting else number(score.total)
            cells = {id: "" if each is None else number(each) for id, each in points.items()}
            marks = (cells.get(id, "EX") for id in self.assignment.ids)
            gradebook.add(name, total, number(score.possible), *marks)
            for entry in score.result.work.entries:
                late = entry.late or bool(entry.graded and score.days_late)
                files.add(name, entry.file, yes(entry.graded), yes(late), entry.note)
            self.write(f"feedback/{page}.html", feedback.page(score))
            self.write(
                f"gradescope/{page}/results.json", json.dumps(feedback.gradescope(score), indent=1)
            )
        for file in litter:
            files.add("", str(file), "no", "no", "a checkpoint or a system's own file")
        gradebook.save(self.out / "gradebook.csv")
        files.save(self.out / "files.csv")
        self.remove_old_feedback()

    def write_copying(
        self, results: list[Result], found: list[Match], solutions: dict[str, str]
    ) -> None:
        """Show matching answers side by side, and point to them from each student's row."""
        owners = defaultdict(list)
        for score in self.scores:
            owners[score.result.student].append(score.student)
        pairs = []
        for n, match in enumerate(found, 1):
            first = results[match.first]
            second = None if match.second is None else results[match.second]
            pairs.append((first, second, match.reasons))
            for one, other in [(first, second), *([(second, first)] if second else [])]:
                like = f"{other.student}" if other else "the reference"
                for student in owners[one.student]:
                    text = f"like {like}: {', '.join(match.reasons)}"
                    self.concerns[student].append((text, f"copying.html#match-{n}"))
        self.render("copying", "copying.html", pairs=pairs, solutions=solutions)

    def write_report(
        self, decisions: Decisions, possible: float, absent: list[Student] | None, notes: list[str]
    ) -> None:
        """Write the class's report, and a page of the class's answers for each exercise."""
        assignment, results = self.assignment, [score.result for score in self.scores]
        questions = {question.id: question for question in assignment.questions}
        for id in assignment.ids:
            values = {"id": id, "question": questions.get(id), "delimiter": decisions.delimiter}
            self.render("answers", f"by_exercise/{id}.html", **values)
        for page in self.out.glob("by_exercise/*.html"):
            if page.stem not in assignment.ids:
                page.unlink()
        checked = [id for id in assignment.ids if id not in questions]
        outcomes = {id: Counter(each.marks[id].outcome for each in results) for id in checked}
        stages = {stage.id for stage in assignment.stages}
        diagnoses = ((id, each.marks[id].diagnosis) for id in checked for each in results)
        mistakes = Counter(
            pair
            for pair in diagnoses
            if pair in assignment.mistakes or (pair[1] and pair[0] in stages)
        ).most_common(12)
        totals = [score.total for score in self.scores if not score.excused]
        words = {outcome: word for outcome, word in WORDS.items() if outcome != "written"}
        self.render(
            "report",
            "report.html",
            concerns=self.concerns,
            absent=absent,
            notes=notes,
            possible=possible,
            dropped=decisions.of(None).excused,
            waiting=Counter(id for score in self.scores for id in score.waiting),
            totals=totals,
            spread={name: measure(totals or [0]) for name, measure in MEASURES.items()},
            mistakes=mistakes,
            outcomes=outcomes,
            columns=words,
            spread_plot=plots.spread(totals, possible),
            mistake_plot=plots.mistakes(mistakes) if mistakes else "",
            outcome_plot=plots.outcomes(outcomes, words),
        )

    def remove_old_feedback(self) -> None:
        """Remove what an earlier run wrote for students who are not in this one."""
        current = {page.casefold() for page in self.pages.values()}
        for scores in list(self.out.glob("gradescope/*/results.json")):
            if scores.parent.name.casefold() not in current:
                (self.out / "feedback" / f"{scores.parent.name}.html").unlink(missing_ok=True)
                scores.unlink()
                with contextlib.suppress(OSError):  # someone has put other files there
                    scores.parent.rmdir()

    def render(self, template: str, path: str, **values: Any) -> None:
        """Write a page about the whole class."""
        known = {"assignment": self.assignment, "scores": self.scores, "pages": self.pages}
        self.write(path, render(template, **known, **values))

    def write(self, name: str, text: str) -> None:
        """Write a file, unless it is so already. After one decision, most are."""
        path, content = self.out / name, text.encode(errors="replace")
        if not path.exists() or path.read_bytes() != content:
            write_atomically(path, content)


def page_names(students: Iterable[Student]) -> dict[Student, str]:
    """Give each student a file name that is safe on any system, and is no other's."""
    names, taken = {}, set()
    for student in students:
        stem = re.sub(r"\W+", "_", str(student))[:50].strip("_") or "student"
        copies = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        names[student] = next(name for name in copies if name.casefold() not in taken)
        taken.add(names[student].casefold())
    return names


def yes(holds: bool) -> str:
    """Write a truth value for a spreadsheet."""
    return "yes" if holds else "no"


def concerns(score: Score) -> list[tuple[str, str]]:
    """List what a person should look at before they publish a mark, each with any link."""
    work, marks, found = score.result.work, score.result.marks, []
    if score.excused or not work.entries:
        return []
    if not any(entry.graded for entry in work.entries):
        found = ["nothing could be graded", *(f"{e.file}: {e.note}" for e in work.entries[:3])]
    else:
        open_to_doubt = [id for id in score.points if id not in score.decided.values]
        failed = [id for id in open_to_doubt if marks[id].outcome != "passed"]
        doubts = {
            WORDS["missing"]: [id for id in failed if marks[id].outcome == "missing"],
            WORDS["stopped"]: [id for id in failed if marks[id].outcome == "stopped"],
            "its card passed, but its mark didn't": [id for id in failed if id in work.passed],
        }
        found = [f"{doubt}: {', '.join(ids)}" for doubt, ids in doubts.items() if ids]
    found += [f"{id} reaches for {what}" for id, what in score.result.reaching.items()]
    if score.known_lateness is None and score.decided.values.get("penalty per day"):
        found.append("late by a time that Canvas doesn't give: one day is assumed")
    if work.not_set:
        found.append(f"in the hand-out, but not in --assignment: {', '.join(sorted(work.not_set))}")
    rivals = [entry for entry in work.entries if entry.note.startswith("superseded")]
    return [(text, "") for text in found + [f"{e.file}: {e.note}" for e in rivals[:3]]]
