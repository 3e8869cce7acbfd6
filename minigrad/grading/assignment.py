"""What is set: chapters, points, and an instructor's own exercises and hidden checks."""

from __future__ import annotations

import functools
import inspect
import linecache
import math
import tokenize
import traceback
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from minigrad.course import catalog, cells, sources
from minigrad.course.attempt import attempt
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter, Exercise
from minigrad.course.stages import Case, Project, Stage, find_project
from minigrad.replaceable import F

Check = Callable[[Trial], None]
C = TypeVar("C", bound=Callable[[Any], Any])
FILE = "<assignment "
PROMPT = "*Double-click this cell, and write your answer in place of this line.*"


class Question(NamedTuple):
    """Something to answer in words, in a chapter's notebook. It is marked by hand."""

    id: str
    chapter: Chapter
    text: str

    @property
    def heading(self) -> str:
        """The line by which a student's answer is found."""
        return f"**Your answer to `{self.id}`:**"

    @property
    def blank(self) -> str:
        """The Markdown cell that a student starts from."""
        return f"{self.heading}\n\n{PROMPT}"


class Assignment:
    """The `chapters` to hand out and to grade, such as "1-4,p1", and `points` by id.

    Unless `points` says otherwise, an exercise is worth one point and a project's stage its own.
    """

    def __init__(
        self, chapters: str | None = None, points: Mapping[str, float] | None = None
    ) -> None:
        chosen, self.projects = select(chapters)
        self.chapters = [private_copy(chapter) for chapter in chosen]
        self.points: dict[str, float] = {stage.id: stage.points for stage in self.stages} | dict(
            points or {}
        )
        self.checks: dict[str, list[Check]] = {}  # for the instructor's own exercises only
        self.hidden_checks: dict[str, list[Any]] = defaultdict(list)  # a stage's yield cases
        self.weights: dict[Check, float] = {}  # of the checks that earn a share by themselves
        self.with_own_mistakes: set[str] = set()
        self.questions: list[Question] = []
        self.source = ""  # the text of the instructor's file

    def __reduce__(self) -> tuple[Any, ...]:
        # The instructor's functions can't be pickled, so a new process runs their file again.
        return rebuild, (self.source, self.numbers), {"points": self.points}

    @property
    def exercises(self) -> list[Exercise]:
        """Every exercise that is set, in order."""
        return [exercise for chapter in self.chapters for exercise in chapter.exercises]

    @property
    def stages(self) -> list[Stage]:
        """Every stage of the projects that are set, in order."""
        return [stage for project in self.projects for stage in project.stages]

    @property
    def ids(self) -> list[str]:
        """The id of everything that earns points, in order."""
        return [id for ids in self.sections.values() for id in ids]

    @property
    def sections(self) -> dict[str, list[str]]:
        """The same ids, under the title of each notebook."""
        return {
            f"{chapter.number}. {chapter.title}": [each.id for each in chapter.exercises]
            + [each.id for each in self.questions if each.chapter is chapter]
            for chapter in self.chapters
        } | {f"Project {p.number}. {p.title}": [s.id for s in p.stages] for p in self.projects}

    @functools.cached_property
    def mistakes(self) -> dict[tuple[str, str], str]:
        """The name of each known mistake, such as "toposort/recursive", by id and diagnosis."""
        found = {}
        for exercise in self.exercises:
            names = [getattr(mistake.answer, "__name__", "") for mistake in exercise.mistakes]
            for n, (name, mistake) in enumerate(zip(names, exercise.mistakes, strict=True), 1):
                is_own = name.isidentifier() and names.count(name) == 1
                found[exercise.id, mistake.diagnosis] = f"{exercise.id}/{name if is_own else n}"
        return found

    @property
    def numbers(self) -> str:
        """The chapters and projects that are set, as a text such as "1,2,4,p1"."""
        chapters = [str(chapter.number) for chapter in self.chapters]
        return ",".join(chapters + [f"p{project.number}" for project in self.projects])

    @property
    def possible(self) -> float:
        """The points of a faultless submission."""
        return sum(map(self.worth, self.ids))

    def worth(self, id: str) -> float:
        """Return the points for one exercise."""
        return self.points.get(id, 1)

    def find(self, id: str) -> Exercise:
        """Return the exercise with this id."""
        known = {exercise.id: exercise for exercise in self.exercises}
        if id not in known:
            raise ValueError(str(catalog.unknown("exercise", id, list(known))))
        return known[id]

    def chapter(self, number: int) -> Chapter:
        """Return one of the chapters that are set."""
        found = next((each for each in self.chapters if each.number == number), None)
        if found is None:
            raise ValueError(f"Chapter {number!r} is not among those set ({self.numbers}).")
        return found

    def exercise(
        self, chapter: int, *, minutes: int = 10, hints: Sequence[str] = ()
    ) -> Callable[[F], F]:
        """Add an exercise to a chapter. The decorated function is its solution, and names it."""
        home = self.chapter(chapter)

        def declare(solution: F) -> F:
            checks = self.checks[solution.__name__] = []
            home.exercises.append(catalog.own_exercise(home, solution, checks, minutes, hints))
            return solution

        return declare

    def question(self, id: str, text: str, *, chapter: int, points: float = 1) -> None:
        """Add a question to a chapter, to be answered in words. `text` is Markdown."""
        if not id.isidentifier():
            raise ValueError(f"Name the question with one word, such as why_{chapter}, not {id!r}.")
        self.questions.append(Question(id, self.chapter(chapter), inspect.cleandoc(text)))
        self.points.setdefault(id, points)

    def check(self, id: str, *, weight: float | None = None) -> Callable[[C], C]:
        """Add a check to one of your own exercises. Its source is copied into the hand-out."""
        if self.find(id).id not in self.checks:
            raise ValueError(f"{id!r} is the course's exercise, so it takes only a hidden_check.")
        return self.adding_to(self.checks[id], weight)

    def hidden_check(self, id: str, *, weight: float | None = None) -> Callable[[C], C]:
        """Add a check that runs only in grading. A student who fails it is shown its docstring."""
        if id not in (known := [each.id for each in self.exercises] + [s.id for s in self.stages]):
            raise ValueError(str(catalog.unknown("exercise or stage", id, known)))
        return self.adding_to(self.hidden_checks[id], weight)

    def adding_to(self, checks: list[Check], weight: float | None) -> Callable[[C], C]:
        """Return a decorator that adds a check to a list."""
        if weight is not None and not (isinstance(weight, int | float) and 0 < weight < math.inf):
            raise ValueError(f"A check's weight must be a number above 0, not {weight!r}.")

        def add(check: C) -> C:
            checks.append(check)
            if weight is not None:
                self.weights[check] = weight
            return check

        return add

    def mistake(self, id: str, diagnosis: str) -> Callable[[F], F]:
        """Declare a working wrong answer, and what to tell a student who fails in the same way."""
        self.with_own_mistakes.add(id)
        return self.find(id).mistake(diagnosis)

    def visible_checks(self, id: str) -> list[Check]:
        """Return the checks of an exercise that a student can run."""
        return self.checks[id] if id in self.checks else [self.find(id).check]

    def checks_of(self, id: str) -> list[Check]:
        """Return an exercise's visible checks, and then its hidden ones."""
        return self.visible_checks(id) + self.hidden_checks.get(id, [])

    def narrow(self, numbers: str) -> None:
        """Keep only some of the chapters and projects."""
        chapters, projects = select(numbers)
        wanted = {each.name for each in chapters} | {each.name for each in projects}
        if (
            extra := wanted
            - {each.name for each in self.chapters}
            - {p.name for p in self.projects}
        ):
            raise ValueError(f"The assignment doesn't set {min(extra)}; it sets {self.numbers}.")
        self.chapters = [chapter for chapter in self.chapters if chapter.name in wanted]
        self.projects = projects
        self.questions = [each for each in self.questions if each.chapter.name in wanted]

    def verify(self) -> None:
        """Refuse an assignment that even a perfect student couldn't get full marks for."""
        for id, points in self.points.items():
            if id not in self.ids:
                raise ValueError(str(catalog.unknown("exercise", id, self.ids)))
            if not isinstance(points, int | float) or not 0 <= points < math.inf:
                raise ValueError(f"The points for {id!r} must be a number, 0 or more: {points!r}.")
        taken = [e.id for e in catalog.exercises()] if self.checks or self.questions else []
        taken += ["student", "total", "possible"]  # the gradebook's other columns
        for id in [*self.checks, *(question.id for question in self.questions)]:
            if id in taken or self.ids.count(id) > 1:
                raise ValueError(f"The name {id!r} is taken. Give yours another.")
        for exercise in self.exercises:
            id = exercise.id
            if id in self.checks:
                if not self.checks[id]:
                    raise ValueError(f'{id!r} needs a check: add @assignment.check("{id}").')
                require_pass(exercise)
            for check in self.hidden_checks.get(id, []):
                require_pass(replace(exercise, check=check))
        for stage in self.stages:
            for check in self.hidden_checks.get(stage.id, []):
                cases = list(check(np.random.default_rng(0)) or [])
                if not cases or not all(isinstance(case, Case) for case in cases):
                    raise ValueError(f"A hidden check of the stage {stage.id!r} must yield Cases.")


def select(numbers: str | None) -> tuple[list[Chapter], list[Project]]:
    """Return the chapters and projects that a text such as "1-4,p1" lists."""
    parts = (numbers or "").lower().split(",")
    named = {part.strip() for part in parts if part.strip().startswith("p")}
    if not named:
        return catalog.select(numbers), []
    try:
        projects = sorted({find_project(name) for name in named}, key=lambda each: each.number)
    except LookupError as error:
        raise ValueError(str(error)) from None
    others = ",".join(part for part in parts if part.strip() not in named)
    return catalog.select(others) if others else [], projects


def private_copy(chapter: Chapter) -> Chapter:
    """Copy a chapter, so that what an assignment adds to it stays out of the course."""
    exercises = [replace(e, mistakes=list(e.mistakes)) for e in chapter.exercises]
    return replace(chapter, exercises=exercises)


def require_pass(exercise: Exercise) -> None:
    """Raise an error unless an exercise's solution, written as a student's cell, passes."""
    try:
        program = cells.standalone(sources.solved(exercise), exercise)
    except (cells.Refused, TypeError) as error:
        raise ValueError(f"The solution to {exercise.id!r} can't be a cell. {error}") from None
    verdict = attempt(exercise, cells.compiled(program, exercise.id), seed=0)
    if verdict.status != "passed" or not verdict.calls:
        problem = verdict.failure.problem if verdict.failure else "No answer is ever tried."
        raise ValueError(f"The solution to {exercise.id!r} fails one of its checks. {problem}")


def from_source(source: str) -> Assignment:
    """Run the text of an instructor's file, and return the assignment that it makes."""
    # A name of its own keeps each file's lines at hand, however many are loaded.
    file = f"{FILE}{zlib.crc32(source.encode()):08x}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(compile(source, file, "exec", dont_inherit=True), namespace)
    assignment = namespace.get("assignment")
    if not isinstance(assignment, Assignment):
        raise ValueError("It must define `assignment = Assignment(...)`.")
    assignment.source = source
    return assignment


def rebuild(source: str, chapters: str) -> Assignment:
    """Make an assignment again in another process, from its `source` and its `numbers`."""
    assignment = from_source(source) if source else Assignment(chapters)
    assignment.narrow(chapters)
    return assignment


def load(path: Path | None, chapters: str | None = None) -> Assignment:
    """Return the assignment in an instructor's file, or else the course's chapters as they are."""
    if path is None:
        return Assignment(chapters)
    if not path.is_file():
        raise ValueError(f"There is no file {path}.")
    try:
        with tokenize.open(path) as file:
            assignment = from_source(file.read())
        assignment.verify()
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename.startswith(FILE)]
        raise ValueError(f"{path}{lines[-1] if lines else ''}: {error}") from error
    if chapters is not None:
        assignment.narrow(chapters)
    return assignment
