"""`minigrad grade`, from the download to the last report."""

from __future__ import annotations

import os
from concurrent.futures import BrokenExecutor
from pathlib import Path

from tqdm import tqdm

from minigrad.course import sources
from minigrad.course.stages.worker import PACKAGE
from minigrad.files import write_atomically
from minigrad.grading import copying
from minigrad.grading.assignment import Assignment
from minigrad.grading.decisions import Decisions
from minigrad.grading.reports import uploads
from minigrad.grading.reports.results import Results, prepare
from minigrad.grading.roster import Roster
from minigrad.grading.runner.batch import Batch, Result
from minigrad.grading.runner.rules import Rules
from minigrad.grading.sandbox import bubblewrap
from minigrad.grading.scores import Score
from minigrad.grading.tables import number

RESUME = "Run the same command again to go on from there."


class ProgressBar(tqdm):  # type: ignore[misc]
    """A bar with no thread of its own, since the workers are forked while it shows."""

    monitor_interval = 0


def grade(
    download: Path,
    out: Path,
    rules: Rules,
    roster: Roster | None = None,
    jobs: int | None = None,
    student: str | None = None,
) -> list[str]:
    """Grade a download into the folder `out`. Return a summary, as lines to print."""
    roster, assignment = roster or Roster(), rules.assignment
    bubblewrap.require(rules.confined, private=[download, out])
    if jobs is not None and jobs < 1:
        raise ValueError("--jobs must be 1 or more.")
    if out.resolve() == download.resolve():
        raise ValueError("--out must not be the folder of submissions.")
    cores = len(os.sched_getaffinity(0)) if rules.confined else os.cpu_count()
    batch = Batch(download, out, rules, jobs or cores or 1, student, set(roster.index))
    members = roster.members_of(list(batch.students))
    students = [member for group in members.values() for member in group]
    roster.require_match(students)
    decisions = Decisions(out, assignment, roster.aliases(members), roster.sheet is not None)
    others = decisions.marked(students)
    notes = prepare(out, students + others, assignment.ids, is_one=student is not None)
    write_atomically(out / "seed.txt", f"{rules.seed}\n".encode())
    decisions.begin()

    graded = run(batch)
    shares = [(member, result) for result in graded for member in members[result.student]]
    shares += [(other, Result.empty(other, assignment)) for other in others]
    scores = [
        Score(member, result, assignment, decisions.of(member), roster.days_late(member))
        for member, result in sorted(shares, key=lambda pair: pair[0].order)
    ]
    possible = Score(students[0], graded[0], assignment, decisions.of(None)).possible
    notes += decisions.notes + uploads.write_sheet(out / "upload.csv", roster, scores, possible)
    notes += uploads.write_feedback(out / "feedback.zip", roster, scores)
    if waiting := sum(bool(score.waiting) for score in scores):
        notes.append(f"Students with no total until their written answers are marked: {waiting}.")
    results = Results(out, assignment, scores)
    results.write_marks(batch.litter)
    compared = graded if len(graded) <= copying.MOST_SUBMISSIONS else []
    if not compared:
        notes.append(
            f"Copies are not looked for among over {copying.MOST_SUBMISSIONS} submissions."
        )
    results.write_copying(compared, *copies_among(compared, assignment))
    results.write_report(
        decisions, possible, roster.absent(students) if roster.sheet else None, notes
    )

    totals = [score.total for score in scores if not score.excused] or [0]
    mean, concerns = sum(totals) / len(totals), sum(map(bool, results.concerns.values()))
    return [
        f"Students graded: {len(scores)}, with a mean of {mean:.1f} out of {number(possible)}.",
        f"Marks are in {out / 'gradebook.csv'}.",
        f"Students to look at: {concerns}. See {out / 'report.html'}.",
        *notes,
    ]


def run(batch: Batch) -> list[Result]:
    """Mark every submission, and show how far that has got."""
    try:
        return list(ProgressBar(batch, desc="Grading", unit="student", miniters=1))
    except BrokenExecutor:
        raise OSError(f"A worker was killed, perhaps for want of memory. {RESUME}") from None
    except RuntimeError as error:  # a fault of this machine's, which must not become a mark
        raise OSError(f"{error} {RESUME}") from None
    except KeyboardInterrupt:
        raise InterruptedError(f"Interrupted. The marks so far are kept. {RESUME}") from None


def comparable(result: Result, assignment: Assignment) -> dict[str, copying.Answer]:
    """Return a submission's answers in the form in which they are compared."""
    wrong = {id: mark for id, mark in result.marks.items() if mark.outcome == "wrong"}
    bugs = {
        id: mark.problem
        for id, mark in wrong.items()
        if (id, mark.diagnosis) not in assignment.mistakes
    }
    return {id: copying.Answer(each, bugs.get(id, "")) for id, each in result.fingerprints.items()}


def copies_among(
    results: list[Result], assignment: Assignment
) -> tuple[list[copying.Match], dict[str, str]]:
    """Return the matches among these submissions, and the solutions that they were held against."""
    models = {
        e.id: copying.Model(sources.solved(e), " ".join([sources.stub(e), *e.hints]))
        for e in assignment.exercises
    }
    models |= {PACKAGE: copying.Model()} if assignment.projects else {}
    found = copying.matches([comparable(result, assignment) for result in results], models)
    # Gradescope lists a group's submission under each member.
    found = [
        match
        for match in found
        if match.second is None
        or results[match.first].work.upload != results[match.second].work.upload
    ]
    return found, {id: model.solution for id, model in models.items()}
