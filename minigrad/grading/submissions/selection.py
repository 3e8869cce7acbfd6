"""Choosing, from all that one student handed in, the notebook to grade for each chapter."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from minigrad.course.stages.worker import PACKAGE
from minigrad.grading.assignment import Assignment
from minigrad.grading.submissions.answers import Answers, answers_to, cells_in, not_set
from minigrad.grading.submissions.download import File, Reader, Unreadable
from minigrad.grading.submissions.package import Module, package_among
from minigrad.grading.submissions.scripts import cells_of_export, saved_answer
from minigrad.grading.submissions.students import COPY, Upload, labels_of, names_a_class
from minigrad.grading.submissions.written import questions_in, written_answer

PASSED_CARD = re.compile(rb'"minigrad":\s*{\s*"exercise":\s*"(\w+)",\s*"status":\s*"passed"')


class Form(IntEnum):
    """What answers come in. One that holds more is graded before one that holds less."""

    SAVED_ANSWER, EXPORT, NOTEBOOK = range(3)


class Entry(NamedTuple):
    """What became of one file."""

    file: str
    graded: bool
    note: str
    late: bool = False


@dataclass
class Work:
    """What there is to grade for one student, and an entry for each of their files."""

    answers: Answers = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    package: dict[str, bytes] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    not_set: set[str] = field(default_factory=set)
    passed: set[str] = field(default_factory=set)  # according to the student's own cards
    upload: Upload | None = None  # the last that was graded, or else the last of all


class Notebook(NamedTuple):
    """A notebook, its export, or a folder of saved answers, with work on a chapter that is set."""

    file: File
    upload: Upload
    form: Form
    chapters: dict[str, Work]

    def rank(self, chapter: str) -> tuple[object, ...]:
        """Return a key that puts the latest notebook with any work in it last."""
        copy = [int(number) for part in self.file.parts for number in COPY.findall(part)]
        work, label = self.chapters[chapter], self.upload.label
        worked = any(work.answers.values()) or any(work.written.values())
        # Blackboard keeps every attempt, and a later one replaces an earlier in any form.
        order = (label.version, self.form) if label.time else (self.form, label.version)
        return worked, order, copy, self.file.modified, self.file.parts


def gather(download: Path, uploads: list[Upload], assignment: Assignment) -> Work:
    """Read one student's files, and account for each."""
    work, notebooks, modules, reader = Work(), [], [], Reader(download)
    for upload in uploads:
        for file, content in reader.contents(upload.file):
            if assignment.projects and str(file).endswith(".py") and isinstance(content, bytes):
                modules.append(Module(file, upload, content))
            try:
                notebooks.append(recognise(file, upload, content, assignment))
            except Unreadable as reason:
                work.entries.append(Entry(str(file), False, str(reason), upload.label.late))
    if holds_a_class([*notebooks, *modules]):
        reason_for_all = "this is a whole class's download: grade it by itself"
        work.entries += [Entry(str(each.file), False, reason_for_all) for each in notebooks]
        return work
    chosen = {}
    for name in (chapter.name for chapter in assignment.chapters):
        chosen[name] = choose([each for each in notebooks if name in each.chapters], name)
        for part in (notebook.chapters[name] for notebook in chosen[name]):
            work.answers |= part.answers
            work.written |= part.written
            work.not_set |= part.not_set
            work.passed |= part.passed
    work.entries += [entry_for(notebook, chosen) for notebook in notebooks]
    package = package_among(modules)
    work.package = {path: module.content for path, module in package.items()}
    used = {str(module.file): module.upload for module in package.values()}
    work.entries = sorted(
        entry._replace(graded=True, note=f"graded as part of {PACKAGE}")
        if entry.file in used
        else entry
        for entry in work.entries
    )
    graded = [notebook.upload for each in chosen.values() for notebook in each] + [*used.values()]
    work.upload = max(graded or uploads, key=lambda upload: upload.label.version, default=None)
    return work


def choose(rivals: list[Notebook], chapter: str) -> list[Notebook]:
    """Return the one notebook to grade for a chapter, or else the latest of each saved answer."""
    rivals = sorted(rivals, key=lambda notebook: notebook.rank(chapter))
    if not rivals or rivals[-1].form != Form.SAVED_ANSWER:
        return rivals[-1:]
    saved = (each for each in rivals if each.form == Form.SAVED_ANSWER)
    return list({min(each.chapters[chapter].answers): each for each in saved}.values())


def recognise(
    file: File, upload: Upload, content: bytes | Unreadable, assignment: Assignment
) -> Notebook:
    """Return a file as a notebook of answers, or raise the reason that it has none."""
    if isinstance(content, Unreadable):
        raise content
    if not file.parts[-1].lower().endswith(".py") or content.lstrip().startswith(b"{"):
        form, cells = Form.NOTEBOOK, cells_in(content)
        passed = {id.decode() for id in PASSED_CARD.findall(content)}
    elif saved := saved_answer(content):
        form, cells, passed = Form.SAVED_ANSWER, [saved[1]], {saved[0]}
    else:
        form, cells, passed = Form.EXPORT, cells_of_export(content), set()
    found = {}
    for chapter in assignment.chapters:
        if (answers := answers_to(chapter, cells)) is None:
            continue
        if form == Form.SAVED_ANSWER:  # a helper in it may bear another exercise's name
            answers = {id: copies for id, copies in answers.items() if id in passed}
        questions = (each for each in assignment.questions if each.chapter is chapter)
        written = {q.id: text for q in questions if (text := written_answer(q, cells)) is not None}
        extra = not_set(chapter, cells) | questions_in(cells).difference(assignment.ids)
        found[chapter.name] = Work(answers, written, not_set=extra, passed=passed)
    if not found and any(
        f'project("{p.name}")' in c.source for c in cells for p in assignment.projects
    ):
        raise Unreadable(f"a project's notebook, whose work is in the folder {PACKAGE}")
    if not found:
        kind = "a notebook" if form == Form.NOTEBOOK else "a Python file"
        raise Unreadable(f"{kind}, but not of a chapter that is being graded")
    return Notebook(file, upload, form, found)


def holds_a_class(notebooks: list[Notebook | Module]) -> bool:
    """Tell whether what looked like one student's files bear the names of several students."""
    inner = {part for each in notebooks for part in each.file.parts}
    is_one_student_s = any(each.upload.label.is_from_a_system for each in notebooks)
    return not is_one_student_s and names_a_class(labels_of(inner))


def entry_for(notebook: Notebook, chosen: dict[str, list[Notebook]]) -> Entry:
    """Say which chapters a notebook was graded for, or what was graded in its place."""
    used = [name for name in notebook.chapters if any(each is notebook for each in chosen[name])]
    instead = chosen[next(iter(notebook.chapters))][-1]
    if used:
        note = f"graded as {', '.join(used)}"
    elif notebook.form < instead.form:
        note = f"not needed beside {instead.file}"
    else:
        note = f"superseded by {instead.file}"
    return Entry(str(notebook.file), bool(used), note, notebook.upload.label.late)
