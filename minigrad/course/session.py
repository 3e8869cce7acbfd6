"""What a student calls from a notebook: `start`, `exercise`, `hint`, `solution` and the rest."""

from __future__ import annotations

import linecache
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType

from minigrad.course import catalog, cells, installing, sources
from minigrad.course.cards import Card, Panel, verdict_card
from minigrad.course.exercises import Chapter, Exercise
from minigrad.course.judging import Verdict, judge
from minigrad.course.progress_map import Progress
from minigrad.course.store import Store
from minigrad.course.trial import Failure
from minigrad.replaceable import Function
from minigrad.show.output import notebook_shell
from minigrad.train import TrainStep


@dataclass
class Session:
    """What this kernel knows of the student's work."""

    chapter: Chapter | None = None
    store: Store = field(default_factory=Store)
    solutions: bool = True
    passed: set[str] = field(default_factory=set)
    hints_seen: Counter[str] = field(default_factory=Counter)


session = Session()


def start(chapter: str, solutions: bool = True) -> None:
    """Begin a chapter: install the saved answers of earlier ones, and say whose code is running."""
    current = catalog.chapter(chapter)
    session.chapter, session.store, session.solutions = current, Store(), solutions
    saved, running = session.store.ids(), 0
    for name in catalog.chapter_names() if saved else []:
        for earlier in catalog.chapter(name).exercises if name < current.name else []:
            if earlier.id in saved and earlier.slot is not None:
                running += restore(earlier)
    if shell := notebook_shell():
        shell.events.register("post_run_cell", record_training)
    whose = (
        f"{running} of your earlier answers, and its own code elsewhere"
        if running
        else "its own code"
    )
    print(f"Chapter {current.number}, {current.title}. minigrad is running {whose}.")


def restore(exercise: Exercise) -> bool:
    """Install a saved answer if it still passes, and otherwise set it aside with a notice."""
    store, id = session.store, exercise.id
    try:
        program = store.read(id)
        answer = cells.load(program, id)
        known = store.has_passed(id, program)
        verdict = Verdict(exercise, "passed") if known else judge(exercise, answer)
    except (Exception, SystemExit) as error:
        verdict = refusal(exercise, f"It can't be loaded: {error!r}.")
    if verdict.status == "interrupted":
        raise KeyboardInterrupt
    if verdict.status != "passed":
        installing.uninstall(exercise)
        problem = verdict.failure.problem if verdict.failure else "It is unfinished."
        where = f"It is kept as `{store.set_aside(id)}`, and the reference runs in its place."
        again = f"To try again, run its cell in {exercise.chapter.name}."
        Card(f"Your saved answer to {id} no longer passes", [problem, f"{where} {again}"]).show()
        return False
    if not known:
        store.note_pass(id, program)
    installing.install(exercise, answer)
    return True


def exercise(id: str) -> Callable[[Function], Function]:
    """Check the decorated function as the answer to an exercise, and show a card.

    A passing answer is installed and saved. The decorator returns whatever is running now: the
    answer, or else the reference.
    """
    if callable(id):
        raise TypeError('Name the exercise, as in @course.exercise("toposort").')
    found = catalog.find(id, session.chapter)

    def decorate(answer: Function) -> Function:
        program = None
        try:
            program = program_of(sys._getframe(1), found)
            answer = answer if program is None else cells.load(program, id)
        except cells.LeansOnNotebook as error:
            verdict = refusal(found, str(error))
        except Exception as error:
            verdict = refusal(found, f"Run by itself, this cell raises {error!r}.")
        else:
            verdict = judge(found, answer)
        verdict_card(verdict, settle(verdict, answer, program)).show()
        return answer if found.slot is None and verdict.status == "passed" else found.target

    return decorate


def program_of(frame: FrameType, exercise: Exercise) -> str | None:
    """Return the answer that a cell or a script is defining, as a program of its own."""
    if frame.f_locals is not frame.f_globals:
        return None
    return cells.standalone("".join(linecache.getlines(frame.f_code.co_filename)), exercise)


def refusal(exercise: Exercise, problem: str) -> Verdict:
    """Return the verdict on an answer that couldn't be checked at all."""
    return Verdict(exercise, "wrong", Failure(problem))


def settle(verdict: Verdict, answer: Function, program: str | None) -> list[str]:
    """Bring the library and the saved answers into line with a verdict. Return any notices."""
    exercise, store = verdict.exercise, session.store
    if verdict.status == "passed":
        session.passed.add(exercise.id)
        installing.install(exercise, answer)
    else:
        session.passed.discard(exercise.id)
        installing.uninstall(exercise)
    try:
        if verdict.status == "passed" and program is None:
            return ["It is not saved for later chapters: define it at the top level of a cell."]
        if verdict.status == "passed" and program is not None:
            store.save(exercise, program)
        elif verdict.status == "wrong" and (path := store.set_aside(exercise.id)):
            kept = path.relative_to(store.folder.parent)
            return [f"Your earlier answer, which passed, is kept as `{kept}`."]
    except OSError as error:
        return [
            f"Your saved answers could not be updated, so later chapters won't see this: {error}"
        ]
    return []


def hint(id: str) -> None:
    """Show the hints so far for an exercise, with one more each time."""
    hints = catalog.find(id, session.chapter).hints
    seen = session.hints_seen[id] = min(session.hints_seen[id] + 1, len(hints))
    card = Card(
        f"{id}: hint {seen} of {len(hints)}",
        [f"{n}. {text}" for n, text in enumerate(hints[:seen], 1)],
    )
    if seen < len(hints):
        card.parts.append("Run this cell again for the next hint.")
    elif session.solutions:
        card.parts.append(f'If you are still stuck, `course.solution("{id}")` shows the reference.')
    card.show()


def solution(id: str) -> None:
    """Show the library's own code for an exercise."""
    found = catalog.find(id, session.chapter)
    if session.solutions:
        Card(f"{id}: the reference", [[Panel(found.home, sources.solved(found))]]).show()
    else:
        Card("Solutions are turned off in this hand-out", [f'Try `course.hint("{id}")`.']).show()


def reset(id: str) -> None:
    """Go back to the reference for one exercise. A saved answer is set aside, not deleted."""
    found = catalog.find(id, session.chapter)
    installing.uninstall(found)
    session.passed.discard(id)
    kept = session.store.set_aside(id)
    print(
        f"The reference is running for {id}. "
        f"To bring your answer back, run its cell in {found.chapter.name}."
    )
    if kept:
        print(f"The saved copy is now {kept}.")


def whose(*ids: str) -> str:
    """Say whether a demonstration runs on the student's answers to these exercises."""
    exercises = [catalog.find(id, session.chapter) for id in ids]
    yours = [
        e.id
        for e in exercises
        if installing.is_installed(e) or (e.slot is None and e.id in session.passed)
    ]
    others = [id for id in ids if id not in yours]
    parts = [f"your {', '.join(yours)}"] * bool(yours) + [
        f"the reference {', '.join(others)}"
    ] * bool(others)
    return f"Running on {' and '.join(parts)}."


def progress() -> Progress:
    """Map the framework: whose code runs where, and which of it the last training used."""
    installed = {
        exercise.id for exercise in catalog.exercises() if installing.is_installed(exercise)
    }
    saved = saved_progress(session.store)
    trained = {id for id, state in saved.states.items() if state == "trained"}
    return Progress.of(
        trained=installing.used_in_last_training() if TrainStep.latest else trained,
        ran=installing.has_run,
        installed=installed,
        passed=session.passed | session.store.ids(),
    )


def saved_progress(store: Store) -> Progress:
    """Map the work in a folder of saved answers, without running any of it."""
    return Progress.of(trained=store.ids() & set(store.notes("training")), passed=store.ids())


def record_training(_: object = None) -> None:
    """After each cell, note which answers the last training used, for other kernels to show."""
    used = dict.fromkeys(sorted(installing.used_in_last_training()), True)
    if TrainStep.latest and used != session.store.notes("training"):
        session.store.write_notes("training", used)
