"""Grading a whole class, on workers that stay alive, in a way that can be resumed."""

from __future__ import annotations

import hashlib
import json
import multiprocessing
import os
import secrets
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from minigrad.course.store import library_digest
from minigrad.files import write_atomically
from minigrad.grading.assignment import Assignment
from minigrad.grading.marks import Mark
from minigrad.grading.runner import notebook
from minigrad.grading.sandbox import processes
from minigrad.grading.submissions.answers import Answers
from minigrad.grading.submissions.download import list_files
from minigrad.grading.submissions.selection import Entry, gather
from minigrad.grading.submissions.students import Student, Upload, group

# How many students may be under way, so that one slow submission doesn't leave workers idle.
LOOK_AHEAD = 64


@dataclass
class Result:
    """One student's mark for every exercise that is set, and what became of their files."""

    student: Student
    marks: dict[str, Mark]
    entries: list[Entry]
    not_set: list[str]  # the instructor's exercises in their notebooks that were not graded

    @property
    def late(self) -> bool:
        """Whether any notebook that was graded was marked as late."""
        return any(entry.graded and entry.late for entry in self.entries)

    def points(self, assignment: Assignment) -> dict[str, float]:
        """Return the points earned for each exercise."""
        return {id: assignment.worth(id) * (m.outcome == "passed") for id, m in self.marks.items()}


class Batch:
    """A download to grade. Iterating gives each student's result, in order of name."""

    current: Batch  # in a worker, the batch that it works for

    def __init__(
        self, download: Path, out: Path, rules: notebook.Rules, jobs: int, only: str | None = None
    ) -> None:
        self.download, self.out, self.rules, self.jobs = download, out, rules, jobs
        files = list_files(download, skip=out)
        self.litter = [file for file in files if file.is_litter]
        self.students = group([file for file in files if not file.is_litter], download, only)
        if only is not None:
            self.students = self.students or {Student(only): []}
        if not self.students:
            raise ValueError(f"There are no submissions in {download}.")

    def __len__(self) -> int:
        return len(self.students)

    def __iter__(self) -> Iterator[Result]:
        # The sandbox means Linux, where forked workers share the cost of importing nbval.
        context = multiprocessing.get_context("fork" if self.rules.confined else "spawn")
        others = multiprocessing.active_children()
        pool = ProcessPoolExecutor(
            min(self.jobs, len(self)), context, begin_work, (self, os.getpid())
        )
        under_way: deque[Future[Result]] = deque()
        try:
            for student in self.students:
                under_way.append(pool.submit(grade_in_worker, student))
                if len(under_way) >= LOOK_AHEAD + self.jobs:
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()
        except BaseException:
            for worker in set(multiprocessing.active_children()).difference(others):
                worker.terminate()  # its kernel ends with it
            raise
        finally:
            pool.shutdown()

    def grade(self, student: Student, uploads: list[Upload]) -> Result:
        """Grade one student."""
        assignment = self.rules.assignment
        work = gather(self.download, uploads, assignment.chapters)
        marks = {exercise.id: Mark("missing") for exercise in assignment.exercises}
        marks |= {id: Mark("open") for id in work.answers}
        marks |= self.mark(student, {id: cells for id, cells in work.answers.items() if cells})
        return Result(student, marks, work.entries, sorted(work.not_set))

    def mark(self, student: Student, answers: Answers) -> dict[str, Mark]:
        """Mark answers, unless an earlier run has marked the same ones under the same rules."""
        inputs = json.dumps([student, answers, self.rules.setup(), self.rules.seed]).encode()
        path = self.out / ".marks" / f"{hashlib.sha256(library_digest() + inputs).hexdigest()}.json"
        try:
            return {id: Mark(**fields) for id, fields in json.loads(path.read_bytes()).items()}
        except (OSError, ValueError):
            marks = notebook.run(answers, self.rules)
        write_atomically(path, json.dumps(marks, default=vars).encode())
        return marks


def begin_work(batch: Batch, parent: int) -> None:
    """Set a worker up."""
    Batch.current = batch
    processes.serve(parent)


def grade_in_worker(student: Student) -> Result:
    """Grade one student of the worker's batch."""
    return Batch.current.grade(student, Batch.current.students[student])


def choose_seed(out: Path, given: str | None) -> str:
    """Return the seed that is given, or that these results last used, or else a new secret one."""
    path = out / "seed.txt"
    kept = path.read_text(encoding="utf-8").strip() if path.exists() else ""
    return (given or "").strip() or kept or secrets.token_hex(8)
