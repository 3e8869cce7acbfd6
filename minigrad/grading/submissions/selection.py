"""Choosing, from all that one student handed in, the notebook to grade for each chapter."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from minigrad.course.exercises import Chapter
from minigrad.grading.submissions.answers import Answers, answers_to, cells_in, not_set
from minigrad.grading.submissions.download import File, Reader, Unreadable
from minigrad.grading.submissions.students import COPY, Upload, from_lms


class Entry(NamedTuple):
    """What became of one file."""

    file: str
    graded: bool
    note: str
    late: bool = False


@dataclass
class Work:
    """The answers to grade for one student, and an entry for each of their files."""

    answers: Answers = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    not_set: set[str] = field(default_factory=set)


class Notebook(NamedTuple):
    """A file that holds answers to one or more of the chapters that are set."""

    file: File
    upload: Upload
    chapters: dict[str, Answers]
    not_set: set[str]

    def rank(self, chapter: str) -> tuple[object, ...]:
        """Return a key that puts the latest notebook with any work in it last."""
        copy = [int(number) for part in self.file.parts for number in COPY.findall(part)]
        worked = any(self.chapters[chapter].values())
        return worked, self.upload.version, copy, self.file.modified, self.file.parts


def gather(download: Path, uploads: list[Upload], chapters: list[Chapter]) -> Work:
    """Read one student's files, and account for each."""
    work, notebooks, reader = Work(), [], Reader(download)
    for upload in uploads:
        for file, content in reader.contents(upload.file):
            try:
                notebooks.append(recognise(file, upload, content, chapters))
            except Unreadable as reason:
                work.entries.append(Entry(str(file), False, str(reason), upload.late))
    if holds_a_class(notebooks):
        reason_for_all = "this is a whole class's download: grade it by itself"
        work.entries += [Entry(str(each.file), False, reason_for_all) for each in notebooks]
        return work
    chosen = {}
    for name in (chapter.name for chapter in chapters):
        if rivals := [notebook for notebook in notebooks if name in notebook.chapters]:
            chosen[name] = max(rivals, key=lambda notebook: notebook.rank(name))
            work.answers |= chosen[name].chapters[name]
            work.not_set |= chosen[name].not_set
    work.entries += [entry_for(notebook, chosen) for notebook in notebooks]
    work.entries.sort()
    return work


def recognise(
    file: File, upload: Upload, content: bytes | Unreadable, chapters: list[Chapter]
) -> Notebook:
    """Return a file as a notebook of answers, or raise the reason that it has none."""
    if isinstance(content, Unreadable):
        raise content
    cells = cells_in(content)
    found = {c.name: answers for c in chapters if (answers := answers_to(c, cells)) is not None}
    if not found:
        raise Unreadable("a notebook, but not of a chapter that is being graded")
    return Notebook(file, upload, found, {id for c in chapters for id in not_set(c, cells)})


def holds_a_class(notebooks: list[Notebook]) -> bool:
    """Tell whether what looked like one student's files bear the names of several students."""
    names = (from_lms(part, each.file) for each in notebooks for part in each.file.parts)
    outer = [from_lms(part, each.file) for each in notebooks for part in each.upload.file.parts[:1]]
    return not any(outer) and len({named[0] for named in names if named}) > 1


def entry_for(notebook: Notebook, chosen: dict[str, Notebook]) -> Entry:
    """Say which chapters a notebook was graded for, or what was graded in its place."""
    used = [name for name in notebook.chapters if chosen[name] is notebook]
    instead = chosen[next(iter(notebook.chapters))].file
    note = f"graded as {', '.join(used)}" if used else f"superseded by {instead}"
    return Entry(str(notebook.file), bool(used), note, notebook.upload.late)
