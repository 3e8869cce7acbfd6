"""Bringing a student's notebooks up to date, by a three-way merge of their cells.

A notebook records a digest of each cell as it was handed out. A cell that still matches is the
course's, and may be replaced. Any other is the student's work, and is always kept.
"""

from __future__ import annotations

import itertools
import json
import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nbformat.v4 import new_markdown_cell, to_notebook
from nbformat.v4.nbbase import random_cell_id

from minigrad.course import editions, workbook
from minigrad.course.cells import exercise_of
from minigrad.course.editions import digest
from minigrad.course.workbook import INSTRUCTORS
from minigrad.files import write_atomically

# The notebooks of release 0.1.0 carry no record, so their digests are kept here.
FIRST_RELEASE = Path(__file__).with_name("first_release.json")


@dataclass
class Update:
    """A student's notebook, `mine`, and the `latest` edition of it."""

    path: Path
    name: str
    mine: Any
    latest: Any
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        record = self.mine.metadata.get("minigrad", {}).get("cells")
        self.before = record or json.loads(FIRST_RELEASE.read_bytes()).get(self.name, {})
        self.after = {cell.id: digest(cell.source) for cell in self.latest.cells}
        if not any(id.startswith(INSTRUCTORS) for id in self.after):  # then theirs stay as they are
            self.after |= {id: old for id, old in self.before.items() if id.startswith(INSTRUCTORS)}

    @property
    def is_due(self) -> bool:
        """Whether the notebook has been corrected since the student got it."""
        return bool(self.before != self.after)

    def apply(self) -> Path:
        """Keep a copy of the file, and then rewrite it. Return the copy's path."""
        self.mine.cells = with_distinct_ids(list(self.merged()))
        self.mine.metadata["minigrad"] = {"cells": self.after}
        content, folder = editions.as_bytes(self.mine), self.path.parent / workbook.BACKUPS
        copies = (folder / f"{self.path.stem}_{n}.ipynb" for n in itertools.count(1))
        backup = next(path for path in copies if not path.exists())
        folder.mkdir(exist_ok=True)
        shutil.copy2(self.path, backup)
        write_atomically(self.path, content)
        return backup

    def merged(self) -> Iterator[Any]:
        """Yield the latest edition's cells, each followed by the student's that followed it."""
        counterparts, following, anchor = {}, defaultdict(list), None
        for cell, id in zip(self.mine.cells, self.origins(), strict=True):
            if any(id == each.id for each in self.latest.cells):
                counterparts[id], anchor = cell, id
            elif id in self.after or digest(cell.source) != self.before.get(id):
                following[anchor].append(cell)
        yield from following[None]
        for cell in self.latest.cells:
            mine = counterparts.get(cell.id)
            yield from [cell] if mine is None else self.reconciled(cell, mine)
            yield from following[cell.id]

    def origins(self) -> list[str | None]:
        """Return the id that each of the student's cells was handed out with, or else None.

        An editor may drop or change ids. Then a cell is known by its text, or by its exercise.
        """
        by_text = {text: id for id, text in [*self.before.items(), *self.after.items()]}
        by_exercise = {exercise_of(cell.source) or "": cell.id for cell in self.latest.cells}
        cells, unclaimed = self.mine.cells, self.before.keys() | self.after.keys()
        origins: list[str | None] = [None] * len(cells)
        for guesses in (
            [cell.get("id") for cell in cells],
            [by_text.get(digest(cell.source)) for cell in cells],
            [by_exercise.get(exercise_of(cell.source) or "?") for cell in cells],
        ):
            for place, id in enumerate(guesses):
                if origins[place] is None and id in unclaimed:
                    origins[place] = id
                    unclaimed.remove(id)
        return origins

    def reconciled(self, latest: Any, mine: Any) -> list[Any]:
        """Return what takes the place of one cell."""
        before, after = self.before.get(latest.id), self.after[latest.id]
        if before == after or digest(mine.source) == after:
            mine["id"] = latest.id
            return [mine]
        if digest(mine.source) == before:
            return [latest]
        if id := exercise_of(latest.source):
            mine["id"] = latest.id
            task = latest.source.partition("\n")[2].removesuffix("\n    raise NotImplementedError")
            if task in mine.source:
                return [mine]
            self.notes.append(f"The task of {id} was corrected. It is quoted above your answer.")
            notice = f"**This task was corrected after you began it.**\n\n```python\n{task}\n```"
            return [new_markdown_cell(notice), mine]
        self.notes.append(f"You had edited a corrected cell, so both are there: {heading(latest)}")
        return [latest, mine]


def heading(cell: Any) -> str:
    """Return the start of a cell, to know it by."""
    return repr(cell.source.strip().partition("\n")[0][:60])


def with_distinct_ids(cells: list[Any]) -> list[Any]:
    """Give a new id to each cell that has none, or that has an earlier cell's."""
    seen = {None}
    for cell in cells:
        if cell.get("id") in seen:
            cell["id"] = random_cell_id()
        seen.add(cell["id"])
    return cells


def read(path: Path) -> Any:
    """Read a notebook, forgiving the small faults of form that editors leave."""
    notebook = {"metadata": {}, **json.loads(path.read_bytes()), "nbformat": 4, "nbformat_minor": 5}
    unrun: dict[str, Any] = {"code": {"outputs": [], "execution_count": None}}
    notebook["cells"] = [
        {"metadata": {}, "source": "", **unrun.get(cell["cell_type"], {}), **cell}
        for cell in notebook["cells"]
    ]
    return to_notebook(notebook)


def due(folder: Path, handout: Path | None = None) -> list[Update]:
    """Return the updates that a folder needs, from this release or from a corrected hand-out."""
    corrected = {n: path for path, n in workbook.notebooks_in(handout).items()} if handout else {}
    updates = []
    for path, name in workbook.notebooks_in(folder).items():
        if name in (corrected if handout else editions.names()):
            mine = read(path)
            solutions = not workbook.hides_solutions(cell.source for cell in mine.cells)
            latest = read(corrected[name]) if handout else editions.blank(name, solutions)
            updates.append(Update(path, name, mine, latest))
    return [update for update in updates if update.is_due]


def reminders(folder: Path) -> Iterator[str]:
    """Yield a line for the folder, and for each hand-out in it, if it is due an update."""
    for each in [folder, *workbook.handouts_in(folder)]:
        if count := len(due(each)):
            yield f"An update is due for {count} of the notebooks in {each}: run `minigrad update`."


def update_folder(folder: Path, handout: Path | None = None) -> Iterator[str]:
    """Update a folder's notebooks, and say what is done."""
    if handout is not None:
        require_same_handout(folder, handout)
    folders = [folder] if handout else [folder, *workbook.handouts_in(folder)]
    if not any(map(workbook.notebooks_in, folders)):
        raise ValueError(f"{folder} holds none of the course's notebooks. Give the one that does.")
    updates = [update for each in folders for update in due(each, handout)]
    for update in updates:
        yield f"Updated {update.path}. The old file is kept as {update.apply()}."
        yield from (f"    {note}" for note in update.notes)
    for each in folders:
        damaged = (p for p in each.glob("*.ipynb") if p.stem in editions.names())
        for path in sorted(set(damaged).difference(workbook.notebooks_in(each))):
            yield f"Left {path} as it is: it is damaged, or has lost its first code cell."
    if handout is not None:
        yield from take_terms(folder, handout)
    yield (
        "If a notebook is open, choose File → Reload Notebook from Disk, and restart its kernel."
        if updates
        else "No notebook needs an update."
    )


def require_same_handout(folder: Path, handout: Path) -> None:
    """Refuse another week's hand-out, whose terms would replace this one's."""
    terms = workbook.Terms.of(handout)
    if terms is None:
        raise ValueError(f"{handout} is not a hand-out: it has no {workbook.TERMS}.")
    if terms.points.keys().isdisjoint(workbook.notebooks_in(folder).values()):
        raise ValueError(f"{handout} has none of the notebooks in {folder}, so it corrects none.")


def take_terms(folder: Path, handout: Path) -> Iterator[str]:
    """Copy a corrected hand-out's points and checks, and any notebook that it adds."""
    write_atomically(folder / workbook.TERMS, (handout / workbook.TERMS).read_bytes())
    have = set(workbook.notebooks_in(folder).values())
    offered = workbook.notebooks_in(handout).items()
    added = ((name, read(path)) for path, name in offered if name not in have)
    yield from (f"Added {path}." for path in editions.write_missing(folder, added))
