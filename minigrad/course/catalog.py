"""Finding chapters and exercises. Each file in `chapters/` is one chapter, loaded when needed."""

from __future__ import annotations

import difflib
import importlib
import itertools
import pkgutil
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from minigrad.course import chapters as package
from minigrad.course.exercises import Chapter, Exercise
from minigrad.replaceable import Function

Check = Callable[[Any], None]


def chapter_names() -> list[str]:
    """Return the chapters' names in order: "00_tour", "01_graphs", ..."""
    modules = (module.name for module in pkgutil.iter_modules(package.__path__))
    return sorted(name[1:] for name in modules if re.match(r"c\d\d_", name))


def chapter(name: str) -> Chapter:
    """Return the chapter of this name."""
    if name not in chapter_names():
        raise unknown("chapter", name, chapter_names())
    found: Chapter = importlib.import_module(f"{package.__name__}.c{name}").chapter
    return found


def chapters() -> Iterator[Chapter]:
    """Yield every chapter, in order."""
    return map(chapter, chapter_names())


def exercises() -> Iterator[Exercise]:
    """Yield every exercise, in the order of the course."""
    return (exercise for each in chapters() for exercise in each.exercises)


def before(exercise: Exercise) -> Iterator[Exercise]:
    """Yield the course's exercises that come before this one, those of its own chapter first."""
    home = exercise.chapter
    near = itertools.takewhile(lambda other: other.id != exercise.id, home.exercises)
    far = (e for name in chapter_names() if name < home.name for e in chapter(name).exercises)
    return (other for other in itertools.chain(near, far) if not other.is_instructors)


def find(id: str, likely: Chapter | None = None) -> Exercise:
    """Return the exercise with this id, looking in the `likely` chapter before loading others."""
    if not isinstance(id, str):
        raise TypeError(
            'Name the exercise in quotes, as in @course.exercise("toposort") or '
            'course.hint("toposort").'
        )
    for candidates in (likely.exercises if likely else [], exercises()):
        for exercise in candidates:
            if exercise.id == id:
                return exercise
    raise unknown("exercise", id, [exercise.id for exercise in exercises()])


def select(numbers: str | None) -> list[Chapter]:
    """Return the chapters that a text such as "1-4,7" lists, or all of them for None."""
    if numbers is None:
        return list(chapters())
    known = {int(name[:2]): name for name in chapter_names()}
    chosen: set[int] = set()
    for part in numbers.split(","):
        match = re.fullmatch(r"\s*(\d+)\s*(?:[-–]\s*(\d+)\s*)?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (-1, -1)
        if first not in known or last not in known or first > last:
            raise ValueError(
                f"Can't read {part!r} as chapters. Write, say, 1-4 or 1,3,5; "
                f"they run from {min(known)} to {max(known)}."
            )
        chosen |= known.keys() & range(first, last + 1)
    return [chapter(known[number]) for number in sorted(chosen)]


def add(
    name: str, blank: Function, checks: Sequence[Check], minutes: int, hints: Sequence[str]
) -> None:
    """Make an instructor's exercise known in this kernel. A hand-out has a cell that calls this."""
    home = chapter(name)
    home.exercises[:] = [each for each in home.exercises if each.id != blank.__name__]
    home.exercises.append(own_exercise(home, blank, checks, minutes, hints))


def own_exercise(
    home: Chapter,
    target: Function,
    checks: Sequence[Check],
    minutes: int,
    hints: Sequence[str],
) -> Exercise:
    """Return an instructor's exercise: a study that must pass each of `checks`."""

    def check(trial: Any) -> None:
        for each in checks:
            each(trial)

    check.__doc__ = " ".join(each.__doc__ or "" for each in checks)
    hints = hints or ["Your instructor gave no hints for this exercise."]
    return Exercise(
        target.__name__, home, target, "study", minutes, check, hints, None, is_instructors=True
    )


def unknown(noun: str, name: object, names: list[str]) -> LookupError:
    """Return the error for a name that doesn't exist, with the nearest one that does."""
    nearest = difflib.get_close_matches(str(name), names, n=1, cutoff=0.4)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return LookupError(f"There is no {noun} {name!r}.{guess}")
