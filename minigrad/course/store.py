"""The folder of saved answers: one plain Python file for each exercise that has passed."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import itertools
import json
import os
from pathlib import Path
from typing import Any

from minigrad.course.exercises import Exercise
from minigrad.files import PathLike, write_atomically

FOLDER_VARIABLE = "MINIGRAD_ANSWERS"


class Store:
    """The answers kept beside the notebooks in `workbook`, or wherever `FOLDER_VARIABLE` says."""

    def __init__(self, workbook: PathLike = ".") -> None:
        self.folder = Path(os.environ.get(FOLDER_VARIABLE) or Path(workbook) / "answers").resolve()

    def path(self, id: str) -> Path:
        """Return the file for an exercise's answer."""
        return self.folder / f"{id}.py"

    def ids(self) -> set[str]:
        """Return the ids of the exercises that have a saved answer."""
        return {path.stem for path in self.folder.glob("*.py")}

    def read(self, id: str) -> str:
        """Return a saved answer's program."""
        return self.path(id).read_text(encoding="utf-8-sig")

    def save(self, exercise: Exercise, program: str) -> None:
        """Keep a program that has just passed."""
        heading = f"Your answer to {exercise.id}, from {exercise.chapter.name} (format 1)."
        text = f'"""{heading}"""\n\n{program}'
        write_atomically(self.path(exercise.id), text.encode())
        self.note_pass(exercise.id, text)

    def set_aside(self, id: str) -> Path | None:
        """Move a saved answer to where it won't be loaded. Return its path from the notebooks."""
        if not self.path(id).exists():
            return None
        names = (self.folder / "set_aside" / f"{id}_{n}.py" for n in itertools.count(1))
        target = next(path for path in names if not path.exists())
        target.parent.mkdir(exist_ok=True)
        return self.path(id).replace(target).relative_to(self.folder.parent)

    def has_passed(self, id: str, text: str) -> bool:
        """Tell whether this text has passed under this library, and needs no new check."""
        return bool(self.notes("passed").get(id) == stamp(text))

    def note_pass(self, id: str, text: str) -> None:
        """Remember that this text passed."""
        self.write_notes("passed", self.notes("passed") | {id: stamp(text)})

    def notes(self, name: str) -> dict[str, Any]:
        """Read one of the folder's records. They can all be made again, so a lost one is empty."""
        try:
            return dict(json.loads((self.folder / f".{name}.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def write_notes(self, name: str, notes: dict[str, Any]) -> None:
        """Write one of the folder's records. None is worth an error if the folder is read-only."""
        with contextlib.suppress(OSError):
            write_atomically(self.folder / f".{name}.json", json.dumps(notes, indent=1).encode())


def stamp(text: str) -> str:
    """Return a digest of an answer together with the library that checked it."""
    return hashlib.sha256(library_digest() + text.encode()).hexdigest()


@functools.cache
def library_digest() -> bytes:
    """Return a digest of the package's source."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()
