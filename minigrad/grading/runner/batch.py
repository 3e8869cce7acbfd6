"""Grading a whole class, on workers that stay alive, in a way that can be resumed."""

from __future__ import annotations

import contextlib
import hashlib
import json
import multiprocessing
import os
import secrets
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from minigrad.course.exercises import Exercise
from minigrad.course.stages.worker import PACKAGE
from minigrad.course.store import library_digest
from minigrad.files import write_atomically
from minigrad.grading.assignment import Assignment
from minigrad.grading.marks import Mark
from minigrad.grading.runner.exercises import ONLY_BESIDE_ITS_CHECK, mark_answers
from minigrad.grading.runner.rules import Rules
from minigrad.grading.runner.stages import mark_package
from minigrad.grading.sandbox import processes
from minigrad.grading.submissions.answers import split
from minigrad.grading.submissions.download import list_files
from minigrad.grading.submissions.fingerprints import Fingerprint, fingerprint
from minigrad.grading.submissions.introspection import reaches_for
from minigrad.grading.submissions.selection import Work, gather
from minigrad.grading.submissions.students import Known, Label, Student, Upload, group

# How many students may be under way, so that one slow submission doesn't leave workers idle.
LOOK_AHEAD = 64


@dataclass
class Result:
    """One submission's mark for everything that is set, and what it was given for."""

    student: Student
    work: Work
    marks: dict[str, Mark]
    code: dict[str, str] = field(default_factory=dict)  # or the words of a written answer
    fingerprints: dict[str, Fingerprint] = field(default_factory=dict)
    reaching: dict[str, str] = field(default_factory=dict)  # see `introspection`

    @classmethod
    def empty(cls, student: Student, assignment: Assignment) -> Result:
        """Return the result of handing in nothing."""
        return cls(student, Work(), {id: Mark("missing") for id in assignment.ids})

    @property
    def label(self) -> Label:
        """What the class's system says of the upload."""
        return self.work.upload.label if self.work.upload else Label(())


class Batch:
    """A download to grade. Iterating gives each student's result, in order of name."""

    current: Batch  # in a worker, the batch that it works for

    def __init__(
        self,
        download: Path,
        out: Path,
        rules: Rules,
        jobs: int,
        only: str | None = None,
        known: Known = (),
    ) -> None:
        self.download, self.out, self.rules, self.jobs = download, out, rules, jobs
        files = list_files(download, skip=out)
        self.litter = [file for file in files if file.is_litter]
        self.students = group([file for file in files if not file.is_litter], download, only, known)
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
        result = Result.empty(student, self.rules.assignment)
        work = result.work = gather(self.download, uploads, self.rules.assignment)
        result.marks |= {id: Mark("open") for id in work.answers}
        result.marks |= {
            id: Mark("written" if text else "open") for id, text in work.written.items()
        }
        result.code |= work.written
        found = self.examine(student, work)
        result.marks |= {id: Mark(**fields) for id, fields in found["marks"].items()}
        result.code |= found["code"]
        result.fingerprints = {id: Fingerprint(*each) for id, each in found["fingerprints"].items()}
        result.reaching = {id: ", ".join(names) for id, names in found["reaching"].items() if names}
        work.answers, work.package = {}, {}  # the class's results are all kept, so each is small
        return result

    def examine(self, student: Student, work: Work) -> dict[str, Any]:
        """Mark and study some work, unless an earlier run had the same work and the same rules."""
        answers = {id: copies for id, copies in work.answers.items() if copies}
        rules = self.rules
        terms = [rules.assignment.source, rules.assignment.numbers, rules.limits, rules.confined]
        inputs = repr([student, answers, work.package, rules.seed, terms])
        key = hashlib.sha256(library_digest() + inputs.encode()).hexdigest()
        path = self.out / ".marks" / f"{key}.json"
        with contextlib.suppress(OSError, ValueError):
            return json.loads(path.read_bytes())
        marks = mark_answers(answers, rules)
        copies = {id: split(answers[id][mark.copy]) for id, mark in marks.items()}
        code = {id: cell for id, (_, cell) in copies.items()}
        reaching = {id: reaches_for(*cells) for id, cells in copies.items()}
        for id, mark in marks.items():
            reaching[id] += ["its check"] * (mark.problem == ONLY_BESIDE_ITS_CHECK)
            marks[id] = withheld(mark, reaching[id], rules.assignment.find(id))
        fingerprints = {id: fingerprint(text) for id, text in code.items()}
        if work.package:
            stages, modules = mark_package(work.package, self.rules)
            marks |= stages
            code[PACKAGE] = "\n\n".join(f"# {name}\n\n{text}" for name, text in modules.items())
            fingerprints[PACKAGE] = fingerprint(*modules.values())
        found = {"marks": marks, "code": code, "fingerprints": fingerprints, "reaching": reaching}
        content = json.dumps(found, default=vars).encode()
        write_atomically(path, content)
        return json.loads(content)


def withheld(mark: Mark, reaching: list[str], exercise: Exercise) -> Mark:
    """Keep an answer that reaches outside itself from putting what it found in its feedback."""
    if not reaching or mark.outcome != "wrong":
        return mark
    is_ours = mark.problem.startswith(("Your answer ", "It "))
    problem = f"Your answer uses `{reaching[0]}`, so its failure isn't shown here. Run its cell."
    is_known = any(mark.diagnosis == mistake.diagnosis for mistake in exercise.mistakes)
    diagnosis = mark.diagnosis if is_known else ""
    return replace(
        mark, problem=mark.problem if is_ours else problem, diagnosis=diagnosis, details=""
    )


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
