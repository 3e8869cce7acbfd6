"""How a project declares its stages, and how they are found. The checks are in `chapters/`."""

from __future__ import annotations

import functools
import importlib
import math
import pkgutil
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from minigrad import rng
from minigrad.course import chapters
from minigrad.course.catalog import unknown
from minigrad.course.installed import reference
from minigrad.course.stages.cases import Case

Check = Callable[[np.random.Generator], Iterable[Case]]


@dataclass(eq=False)
class Stage:
    """One sitting's work. It counts as attempted once the package has any of `names`."""

    id: str
    project: Project
    title: str
    minutes: int
    names: Sequence[str]
    hints: Sequence[str]
    check: Check

    @property
    def points(self) -> int:
        """What the stage is worth: a point for each ten minutes, like an exercise."""
        return math.ceil(self.minutes / 10)

    @property
    def checked(self) -> str:
        """What a package that passes has been seen to do."""
        return summary(self.check)

    @property
    def earlier(self) -> list[Stage]:
        """The stages that this one builds on, in order."""
        stages, base = self.project.stages, self.project.base
        inherited = [*base.stages[-1].earlier, base.stages[-1]] if base else []
        return inherited + stages[: stages.index(self)]


@dataclass(eq=False)
class Project:
    """One notebook, to be done `after` a chapter. Its code extends that of the project `base`."""

    name: str
    title: str
    after: int
    base: Project | None = None
    stages: list[Stage] = field(default_factory=list)

    @property
    def number(self) -> int:
        """The project's place among the projects, from 1."""
        return int(self.name[1])

    def stage(
        self, id: str, title: str, *, minutes: int, names: Sequence[str], hints: Sequence[str]
    ) -> Callable[[Check], Stage]:
        """Declare a stage. The decorated function yields its cases, from the simplest up."""

        def declare(check: Check) -> Stage:
            self.stages.append(Stage(id, self, title, minutes, names, hints, check))
            return self.stages[-1]

        return declare


def summary(check: Check) -> str:
    """Return a check's docstring, on one line."""
    return " ".join((check.__doc__ or "").split())


@functools.lru_cache(128)
def cases_of(check: Check, seed: int) -> list[Case]:
    """Work out a check's cases. minigrad's own code gives the results, never a student's answer."""
    with reference(), rng.rewinding():
        return list(check(np.random.default_rng(seed)))


def projects() -> list[Project]:
    """Return the projects, in order."""
    names = sorted(module.name for module in pkgutil.iter_modules(chapters.__path__))
    modules = [f"{chapters.__name__}.{name}" for name in names if re.match(r"p\d_", name)]
    return [importlib.import_module(module).project for module in modules]


def find_project(name: str) -> Project:
    """Return the project with a name such as "p2_tensors", or just "p2"."""
    for project in projects():
        if name in (project.name, f"p{project.number}"):
            return project
    raise unknown("project", name, [project.name for project in projects()])


def find_stage(id: str) -> Stage:
    """Return the stage with this id."""
    stages = {stage.id: stage for project in projects() for stage in project.stages}
    if id not in stages:
        raise unknown("stage", id, list(stages))
    return stages[id]
