"""The files in a class's download, through folders and nested zips.

Nothing is ever unpacked under its own name, so no zip can write anywhere.
"""

from __future__ import annotations

import contextlib
import functools
import io
import os
import time
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

MOST_FILE_BYTES, MOST_STUDENT_BYTES = 100 * 2**20, 500 * 2**20
MOST_MEMBERS, MOST_DEPTH = 2000, 3
LITTER = {"__MACOSX", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db", "__pycache__", ".git"}
LITTER |= {".github", ".venv", "handout.json", "backups", "set_aside"}  # what a workbook holds


class Unreadable(Exception):
    """A file can't be graded. The message says why."""


@dataclass(frozen=True)
class File:
    """A file's path from the top of the download, and its name or number in what holds it."""

    parts: tuple[str, ...]
    modified: tuple[int, ...]
    address: str | int

    def __str__(self) -> str:
        return "/".join(self.parts)

    @property
    def is_litter(self) -> bool:
        """Whether a program left this file behind, without the student meaning to send it."""
        name = self.parts[-1]
        return not LITTER.isdisjoint(self.parts) or name.startswith("._") or name.endswith(".whl")


def list_files(download: Path, skip: Path) -> list[File]:
    """List the files of a folder or a zip, or a lone notebook, leaving out the folder `skip`."""
    if download.is_dir():
        return list(walk(download, skip.resolve()))
    if not download.exists():
        raise ValueError(f"There is no folder or zip {download}.")
    if download.suffix in (".ipynb", ".py"):
        return [file_on_disk(download, download.parent)]
    try:
        with zipfile.ZipFile(download) as archive:
            return members(archive)
    except zipfile.BadZipFile:
        raise ValueError(f"{download} is not a folder or a whole zip. Download it again.") from None


def walk(top: Path, skip: Path) -> Iterator[File]:
    """Yield the files under a folder. Links and closed folders count as files, to be listed."""
    waiting = sorted(top.iterdir(), reverse=True)
    while waiting:
        path = waiting.pop()
        if path.is_symlink() or not path.is_dir() or not os.access(path, os.R_OK | os.X_OK):
            yield file_on_disk(path, top)
        elif path.resolve() != skip:
            waiting += sorted(path.iterdir(), reverse=True)


def file_on_disk(path: Path, top: Path) -> File:
    """Describe a file in a folder."""
    parts = tuple(map(tidy, path.relative_to(top).parts))
    return File(parts, time.localtime(path.lstat().st_mtime)[:6], str(path))


def members(archive: zipfile.ZipFile) -> list[File]:
    """Describe the files in a zip."""
    files = []
    for number, member in enumerate(archive.infolist()):
        name = member.filename.replace("\\", "/")
        if not member.flag_bits & 0x800:  # macOS writes UTF-8 without saying so
            with contextlib.suppress(UnicodeError):
                name = name.encode("cp437").decode()
        parts = tuple(tidy(part) for part in name.split("/") if part not in ("", "."))
        if parts and not name.endswith("/"):
            files.append(File(parts, member.date_time, number))
    return files


def tidy(name: str) -> str:
    """Spell a name's accents in one way, and replace whatever can't be printed."""
    name = unicodedata.normalize("NFC", name)
    return "".join("?" if unicodedata.category(c) in ("Cc", "Cs") else c for c in name)


@functools.lru_cache(maxsize=1)
def opened(download: Path, process: int) -> zipfile.ZipFile:
    """Open the download once in each process, rather than once for each student."""
    return zipfile.ZipFile(download)


class Reader:
    """Reads one student's files, within an allowance that no zip bomb can exceed."""

    def __init__(self, download: Path) -> None:
        self.download = download
        self.bytes_left, self.members_left = MOST_STUDENT_BYTES, MOST_MEMBERS

    def contents(
        self, file: File, archive: zipfile.ZipFile | None = None, depth: int = 0
    ) -> Iterator[tuple[File, bytes | Unreadable]]:
        """Yield a file with its bytes or the reason for having none. A zip yields its files."""
        try:
            content = self.read(file, archive)
            inner = self.unzip(content, depth) if str(file).lower().endswith(".zip") else None
        except Unreadable as reason:
            yield file, reason
        except Exception as error:  # each way of compressing has errors of its own
            yield file, Unreadable(f"can't be read: {error}")
        else:
            if inner is None:
                yield file, content
                return
            for member in members(inner):
                nested = replace(member, parts=file.parts + member.parts)
                yield from self.contents(nested, inner, depth + 1)

    def read(self, file: File, archive: zipfile.ZipFile | None) -> bytes:
        """Return a file's bytes, whatever size it claims to have."""
        if file.is_litter:
            raise Unreadable("a checkpoint or a system's own file")
        most = min(MOST_FILE_BYTES, self.bytes_left)
        with self.open(file, archive) as stream:
            content = stream.read(most + 1)
        self.bytes_left = max(self.bytes_left - len(content), 0)
        if len(content) > most:
            raise Unreadable(
                f"too large: the limits are {MOST_FILE_BYTES >> 20} MB for a file "
                f"and {MOST_STUDENT_BYTES >> 20} MB for a student"
            )
        return content

    def open(self, file: File, archive: zipfile.ZipFile | None) -> IO[bytes]:
        """Open a file on disk or in a zip."""
        if isinstance(file.address, str):
            path = Path(file.address)
            if path.is_symlink() or not path.is_file():
                raise Unreadable("a link, or something else that is not a readable file")
            return path.open("rb")
        archive = archive or opened(self.download, os.getpid())
        member = archive.infolist()[file.address]
        if member.flag_bits & 1:
            raise Unreadable("locked with a password")
        # zipfile unpacks the other kinds in one go, however little is asked for.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise Unreadable("compressed in an unusual way: make it an ordinary zip")
        return archive.open(member)

    def unzip(self, content: bytes, depth: int) -> zipfile.ZipFile:
        """Open a zip that a student sent."""
        if depth >= MOST_DEPTH:
            raise Unreadable(f"zips are nested more than {MOST_DEPTH} deep")
        archive = zipfile.ZipFile(io.BytesIO(content))
        if len(archive.infolist()) > self.members_left:
            raise Unreadable(f"too many files: the limit is {MOST_MEMBERS} for a student")
        if not members(archive):
            raise Unreadable("an empty zip")
        self.members_left -= len(archive.infolist())
        return archive
