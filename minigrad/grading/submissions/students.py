"""Whose file is whose, from the names that Canvas, Moodle or a person gave them."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from minigrad.course import catalog
from minigrad.grading.submissions.download import File, tidy

MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_")
ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[^\W_]+)_(?:(?P<version>\d+)_)?")
CANVAS = re.compile(r"(?P<name>.+?)(?P<late>_(?i:late))?_(?P<id>\d+)_(?P<version>[1-9]\d*)_")
COPY = re.compile(r" ?\((\d{1,4})\)(?=\.\w+$|$)")  # as in "work (2).ipynb"


class Student(NamedTuple):
    """A name, with the system that the download came from and its id there, if any."""

    name: str
    system: str = ""
    id: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id else self.name


class Upload(NamedTuple):
    """A file as it was handed in. Canvas gives a later upload a higher `version`."""

    file: File
    late: bool = False
    version: int = 0


def group(files: list[File], download: Path, only: str | None) -> dict[Student, list[Upload]]:
    """Share the files out among students, in order of name. With `only`, all are that student's."""
    uploads = defaultdict(list)
    depth = wrapping(files, download)
    for file in files:
        top = file.parts[min(depth, len(file.parts) - 1)]
        if only is not None:
            student, upload = Student(tidy(only)), Upload(file)
        elif named := from_lms(top, file):
            student, upload = named
        else:
            name = name_in(top) if len(file.parts) <= depth + 1 else top
            student, upload = Student(name or tidy(download.resolve().stem)), Upload(file)
        uploads[student].append(upload)
    return dict(sorted(uploads.items(), key=lambda pair: (pair[0].name.casefold(), pair[0])))


def from_lms(name: str, file: File) -> tuple[Student, Upload] | None:
    """Read a name that Canvas or Moodle made, or return None for any other."""
    name = chapter_name().sub("notebook", name)  # a chapter's number is not an id
    for system, pattern in [("moodle", MOODLE), ("canvas", ANONYMOUS), ("canvas", CANVAS)]:
        if match := pattern.match(name):
            found = match.groupdict()
            upload = Upload(file, bool(found.get("late")), int(found.get("version") or 0))
            return Student(found["name"], system, found["id"]), upload
    return None


def name_in(file_name: str) -> str:
    """Return what is left of a file's name without its ending, copy number and chapter."""
    stem = re.sub(r"(\.ipynb)?\.[A-Za-z]{1,5}$", "", COPY.sub("", file_name))
    return chapter_name().sub("", re.sub(r"-Copy\d+$", "", stem)).strip(" _-.")


def wrapping(files: list[File], download: Path) -> int:
    """Count the folders that only wrap the whole class, as when someone zips a folder."""
    depth = 0
    while len({f.parts[depth] for f in files}) == 1 and all(
        len(f.parts) > depth + 1 for f in files
    ):
        if from_lms(files[0].parts[depth], files[0]):
            break
        inside = [(file.parts[depth + 1], file) for file in files]
        is_zipped_folder = depth == 0 and download.is_file() and all(name_in(n) for n, _ in inside)
        if not is_zipped_folder and not any(from_lms(*pair) for pair in inside):
            break
        depth += 1
    return depth


@functools.cache
def chapter_name() -> re.Pattern[str]:
    """Return a pattern for the name of any chapter."""
    return re.compile("|".join(catalog.chapter_names()))
