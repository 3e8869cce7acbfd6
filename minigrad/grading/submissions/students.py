"""Whose file is whose, from the names that a learning management system or a person gave them.

One name can be read in several ways, so the naming is decided from the whole download.
"""

from __future__ import annotations

import contextlib
import functools
import re
import statistics
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import yaml

from minigrad.course import catalog
from minigrad.grading.submissions.download import File, Reader, Unreadable, tidy
from minigrad.grading.tables import plain

MOODLE = re.compile(r"(?P<name>.+?)(?:_(?P<id>\d+))?_assignsubmission_")
BLACKBOARD = re.compile(r"(?P<owner>.+?)_attempt_(?P<time>\d{4}-?\d\d[\d-]*)")
ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[^\W_]+)_(?:(?P<version>\d+)_)?")
# What follows the name in Canvas. A link or a text has no file number.
CANVAS = re.compile(
    r"(?P<late>_(?i:late))?_(?P<id>\d+)_(?:(?P<version>[1-9]\d*)_|(?:link|text)\.html$)"
)
GRADESCOPE_METADATA = "submission_metadata.yml"
COPY = re.compile(r" ?\((\d{1,4})\)(?=\.\w+$|$)")  # as in "work (2).ipynb"

# The ids in a class's sheet as (system, id), and its names and logins as ("", plain text).
Known = Collection[tuple[str, str]]


class Student(NamedTuple):
    """A name, with the system that the download came from and its id there, if any."""

    name: str
    system: str = ""
    id: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id else self.name

    @classmethod
    def labelled(cls, label: str) -> Student:
        """Return the student whom `str` writes like this."""
        match = re.fullmatch(r"(.*)\s\((\S+)\)", label)
        return cls(match[1], "", match[2]) if match else cls(label)

    @property
    def order(self) -> tuple[object, ...]:
        """A key that sorts by name."""
        return self.name.casefold(), *self


class Label(NamedTuple):
    """What a system says of an upload. A later one has a higher `version`."""

    owners: tuple[Student, ...]
    late: bool = False
    version: int = 0
    time: datetime | None = None

    @property
    def is_from_a_system(self) -> bool:
        """Whether this is more than a guess from a name that a person chose."""
        return self.time is not None or any(owner.system for owner in self.owners)


class Upload(NamedTuple):
    """A file as it was handed in, and the `name` of it or its folder at the top of the download."""

    file: File
    name: str
    label: Label


def group(
    files: list[File], download: Path, only: str | None = None, known: Known = ()
) -> dict[Student, list[Upload]]:
    """Share the files out among students, in order of name. With `only`, all are that student's."""
    depth = wrapping(files, download)
    tops = {file: file.parts[min(depth, len(file.parts) - 1)] for file in files}
    metadata = [file for file in files if file.parts[depth:] == (GRADESCOPE_METADATA,)]
    labels = gradescope(metadata[0], download) if metadata else labels_of({*tops.values()}, known)
    if only is not None and names_a_class(labels):
        raise ValueError(f"{download} holds several students' work. Leave --student out.")
    uploads = defaultdict(list)
    for file, top in tops.items():
        if file in metadata:
            continue
        name = name_in(top) if len(file.parts) <= depth + 1 else top
        label = labels.get(top, Label((Student(name or tidy(download.resolve().stem)),)))
        for student in label.owners if only is None else [Student(tidy(only))]:
            uploads[student].append(Upload(file, top, label))
    return dict(sorted(uploads.items(), key=lambda pair: pair[0].order))


def labels_of(names: Collection[str], known: Known = ()) -> Mapping[str, Label]:
    """Read names as those of the one system that explains most of them."""
    return max(moodle(names), blackboard(names, known), canvas(names, known), key=len)


def names_a_class(labels: Mapping[str, Label]) -> bool:
    """Tell whether a system has put several students' names on some files."""
    return len({each.owners for each in labels.values() if each.is_from_a_system}) > 1


def moodle(names: Collection[str]) -> dict[str, Label]:
    """Read `<name>_<id>_assignsubmission_`, where both may be a group's."""
    matches = filter(None, map(MOODLE.match, names))
    return {m.string: Label((Student(m["name"], "moodle", m["id"] or ""),)) for m in matches}


def blackboard(names: Collection[str], known: Known) -> dict[str, Label]:
    """Read `<assignment>_<login>_attempt_<time>`. The assignment is what all the names share."""
    matches = list(filter(None, map(BLACKBOARD.match, names)))
    owners = {match["owner"] for match in matches}
    ends = (match.end() for match in re.finditer("_", min(owners, default="")))
    cuts = [0, *(end for end in ends if len({owner[:end] for owner in owners}) == 1)]
    cut = max(
        cuts, key=lambda cut: (sum(("", plain(owner[cut:])) in known for owner in owners), cut)
    )
    labels = {}
    for match in matches:
        label = Label((Student(match["owner"][cut:]),), False, int(match["time"].replace("-", "")))
        with contextlib.suppress(ValueError):
            label = label._replace(time=datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S"))
        labels[match.string] = label
    return labels


def canvas(names: Collection[str], known: Known) -> dict[str, Label]:
    """Read `<name>_<id>_<file number>_`, unless other numbers could make students look alike."""
    options = {name: found for name in names if (found := canvas_readings(name))}
    if not options:
        return {}
    # A name may end in digits, and a file's own name begin with them. Canvas's file numbers are
    # large, and those of one assignment are close together.
    usual = statistics.median_low(max(each.version for each in found) for found in options.values())

    def likelihood(label: Label) -> tuple[bool, int]:
        return (
            ("canvas", label.owners[0].id) in known,
            -abs(label.version - usual) if label.version else 0,
        )

    labels = {name: max(found, key=likelihood) for name, found in options.items()}
    students = {label.owners[0] for label in labels.values()}
    ids, words = {s.id for s in students}, {s.name.lower() for s in students}
    # `lab_2_1001_a` and `lab_2_1002_a` may be two students' work, and `ann_2027_10_4` a date.
    is_certain = len(labels) == 1 or words == {"anon"} or (len(words) > 1 and len(ids) > 1)
    is_listed = len(ids) == len(students) and all(("canvas", id) in known for id in ids)
    return labels if is_certain or is_listed or any(each.late for each in labels.values()) else {}


def canvas_readings(name: str) -> list[Label]:
    """Return every way in which Canvas could have made a name."""
    name = chapter_name().sub("notebook", name)  # a chapter's number is not an id
    if match := ANONYMOUS.match(name):
        found = [("anon", match)]
    else:
        ends = (n for n in range(1, len(name)) if not name[:n].lower().endswith("_late"))
        found = [(name[:n], match) for n in ends if (match := CANVAS.match(name, n))]
    return [
        Label((Student(owner, "canvas", m["id"]),), bool(m["late"]), int(m["version"] or 0))
        for owner, m in found
    ]


def gradescope(metadata: File, download: Path) -> dict[str, Label]:
    """Read who handed in each folder of an export, and when."""
    labels = {}
    try:
        # This loader keeps every value as text, so an id keeps its leading zeros.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        entries = yaml.load(Reader(download).read(metadata, None), loader) or {}
        for folder, entry in entries.items():
            owners = tuple(
                Student(tidy(each[":name"]), "", tidy(each.get(":sid") or each.get(":email", "")))
                for each in entry.get(":submitters") or []
            )
            written = entry.get(":created_at", "").replace(" Z", "Z")
            if owners:
                labels[folder] = Label(
                    owners, time=datetime.fromisoformat(written) if written else None
                )
    except (yaml.YAMLError, Unreadable, AttributeError, LookupError, TypeError, ValueError):
        raise ValueError(f"{metadata} is not as Gradescope writes it. Export it again.") from None
    return labels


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
        inside = {file.parts[depth + 1] for file in files}
        is_zipped_folder = depth == 0 and download.is_file() and all(map(name_in, inside))
        if moodle([files[0].parts[depth]]) or not (
            is_zipped_folder
            or GRADESCOPE_METADATA in inside
            or any(labels_of([name]) for name in inside)
        ):
            break
        depth += 1
    return depth


@functools.cache
def chapter_name() -> re.Pattern[str]:
    """Return a pattern for the name of any chapter, where it is not the end of a longer number."""
    return re.compile(rf"(?<!\d)(?:{'|'.join(catalog.chapter_names())})")
