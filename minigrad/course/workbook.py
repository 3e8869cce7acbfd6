"""A student's folder: the course's notebooks in it, a hand-out's terms, and earlier weeks' work."""

from __future__ import annotations

import contextlib
import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from minigrad.course.markers import started_in
from minigrad.course.store import Store

WORKBOOK, TERMS, BACKUPS, PACKAGE = "workbook", "handout.json", "backups", "mytorch"
SUBMISSION = "-submission.zip"
PROJECT = re.compile(r"""^(?:\w+ *= *)?course\.project\(\s*["'](\w+)["']""", re.MULTILINE)
NO_SOLUTIONS = ", solutions=False"
INSTRUCTORS = "own-"  # how the id of a cell that an instructor added begins


@dataclass
class Terms:
    """What a hand-out sets. It is kept as `TERMS`, beside the notebooks."""

    name: str
    version: str
    points: dict[str, dict[str, float]]  # by notebook, and then by exercise or stage
    assignment: str  # the source of an assignment file with nothing secret in it
    format: int = 1

    @staticmethod
    def of(folder: Path) -> Terms | None:
        """Return the terms of the hand-out in a folder, if it has any."""
        try:
            return Terms(**json.loads((folder / TERMS).read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError):
            raise ValueError(f"{folder / TERMS} is damaged. Copy it from the hand-out.") from None


def name_in(sources: Iterable[str]) -> str | None:
    """Return the chapter or the project that these cells open, such as "02_executor"."""
    return next(
        (name for each in sources for name in started_in(each) + PROJECT.findall(each)), None
    )


def code_in(path: Path) -> list[str]:
    """Return the text of a notebook's code cells. A damaged notebook has none."""
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    except (ValueError, LookupError, TypeError, OSError):
        return []


def notebooks_in(folder: Path) -> dict[Path, str]:
    """Return the course's notebooks in a folder, whatever they are called, with their names."""
    names = {path: name_in(code_in(path)) for path in sorted(folder.glob("*.ipynb"))}
    return {path: name for path, name in names.items() if name}


def hides_solutions(sources: Iterable[str]) -> bool:
    """Tell whether these cells open a chapter with `course.solution` turned off."""
    return any(NO_SOLUTIONS in source and started_in(source) for source in sources)


def is_handout(folder: Path, pattern: str = "*.ipynb") -> bool:
    """Tell whether an instructor has set what a folder holds."""
    notebooks = map(code_in, folder.glob(pattern))
    return (folder / TERMS).is_file() or any(map(hides_solutions, notebooks))


def handouts_in(folder: Path) -> list[Path]:
    """Return the hand-outs one level down. Unzipping often turns `week1` into `week1/week1`."""
    found = []
    for path in sorted(folder.glob("[!.]*")):
        with contextlib.suppress(OSError):  # someone else's, and not for us to read
            path = path / path.name if (path / path.name).is_dir() else path
            # These may be all the folders of a drive, so only the likeliest files are opened.
            if path.name != BACKUPS and is_handout(path, "[0-9][0-9]_*.ipynb"):
                found.append(path)
    return found


def is_set(folder: Path) -> bool:
    """Tell whether a folder is a hand-out or a term's hand-outs, to which nothing may be added."""
    return is_handout(folder) or (not notebooks_in(folder) and bool(handouts_in(folder)))


def locate(folder: Path | None) -> Path:
    """Return the folder that a command is about: the one given, this one, or `WORKBOOK`."""
    here = Path()
    if folder is not None:
        return folder
    if is_handout(here):
        return here
    if Path(WORKBOOK).is_dir():
        return Path(WORKBOOK)
    return here if notebooks_in(here) or handouts_in(here) else Path(WORKBOOK)


def carry_over(folder: Path) -> None:
    """Copy into a hand-out the work that the student has done in the hand-outs beside it."""
    folder = folder.resolve()
    store = Store(folder)
    if store.folder.parent != folder or not is_handout(folder):
        return
    home = folder.parent.parent if folder.parent.name == folder.name else folder.parent
    # On a shared machine the next folder may be a classmate's, whose code must not run here.
    owner = folder.stat().st_uid
    others = [o for o in handouts_in(home) if o != folder and o.stat().st_uid == owner]
    for answer in (path for other in others for path in other.glob("answers/*.py")):
        with contextlib.suppress(OSError):  # in a read-only folder, the chapter runs without it
            carry_answer(answer, store)
    terms = Terms.of(folder)
    if terms and any(name.startswith("p") for name in terms.points):
        carry_package(others, folder)


def carry_answer(answer: Path, store: Store) -> None:
    """Copy a saved answer, unless the store has a later one, or has had this one before."""
    ours = store.path(answer.stem)
    if ours.exists() and ours.stat().st_mtime >= answer.stat().st_mtime:
        return
    known = [ours, *store.folder.glob(f"set_aside/{answer.stem}_*.py")]
    if answer.read_bytes() not in (path.read_bytes() for path in known if path.exists()):
        store.set_aside(answer.stem)
        store.folder.mkdir(exist_ok=True)
        shutil.copy2(answer, ours)


def carry_package(others: list[Path], folder: Path) -> None:
    """Copy the package that was edited last, and its record, unless the folder has one already."""
    edits = [(file.stat().st_mtime, o) for o in others for file in (o / PACKAGE).rglob("*.py")]
    if edits and not (folder / PACKAGE).exists():
        latest = max(edits)[1]
        litter = shutil.ignore_patterns("__pycache__", ".ipynb_checkpoints")
        shutil.copytree(latest / PACKAGE, folder / PACKAGE, ignore=litter)
        Store(folder).write_notes("stages", Store(latest).notes("stages"))
