"""What a student calls from a notebook: `start`, `exercise`, `hint`, `solution` and the rest."""

from __future__ import annotations

import linecache
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from minigrad.course import catalog, cells, installed, markers, sources, workbook
from minigrad.course.attempt import Verdict, attempt
from minigrad.course.cards import Card, Panel, verdict_card
from minigrad.course.exercises import Chapter, Exercise
from minigrad.course.output_cap import OutputCap
from minigrad.course.progress_map import Progress
from minigrad.course.store import Store
from minigrad.course.verdict import judge, judge_cell, refusal
from minigrad.replaceable import Function
from minigrad.show.output import notebook_shell

WITHDRAWN = "This takes back your earlier pass. To have it again, run a version that passes."


@dataclass
class Session:
    """What this kernel knows of the student's work."""

    chapter: Chapter | None = None
    store: Store = field(default_factory=Store)
    solutions: bool = True
    hints_seen: Counter[str] = field(default_factory=Counter)
    first_cell: str = ""
    running_cell: str = ""
    judged: set[str] = field(default_factory=set)  # the exercises that the running cell has checked

    @property
    def passed(self) -> set[str]:
        """The exercises that have a passing answer in this kernel."""
        return set(installed.answers)


session = Session()


def start(chapter: str, solutions: bool = True) -> None:
    """Begin a chapter: install the saved answers of earlier ones, and say whose code is running."""
    current = catalog.chapter(chapter)
    workbook.carry_over(Path())
    session.chapter, session.store, session.solutions = current, Store(), solutions
    session.first_cell = source_of(sys._getframe(1)) or session.running_cell
    running = sum(restore(earlier) for earlier in saved_before(current))
    if shell := notebook_shell():
        shell.events.register("pre_run_cell", before_cell)
        shell.events.register("post_run_cell", after_cell)
    whose = (
        f"{running} of your earlier answers, and its own code elsewhere"
        if running
        else "its own code"
    )
    print(f"Chapter {current.number}, {current.title}. minigrad is running {whose}.")


def saved_before(chapter: Chapter) -> list[Exercise]:
    """Return the exercises of earlier chapters that have a saved answer to install."""
    saved = session.store.ids()
    if not saved:
        return []
    earlier = [catalog.chapter(name) for name in catalog.chapter_names() if name < chapter.name]
    return [e for each in earlier for e in each.exercises if e.id in saved and e.slot is not None]


def restore(exercise: Exercise) -> bool:
    """Install a saved answer if it still passes, and otherwise set it aside with a notice."""
    store, id = session.store, exercise.id
    try:
        program = store.read(id)
        code, known = cells.compiled(program, id), store.has_passed(id, program)
        verdict = Verdict(exercise, "passed") if known else attempt(exercise, code, seed=0)
        if verdict.status == "passed":
            installed.install(exercise, cells.run(code))
    except (Exception, SystemExit) as error:
        verdict = refusal(exercise, f"It can't be loaded: {error!r}.")
    if verdict.status == "interrupted":
        raise KeyboardInterrupt
    if verdict.status != "passed":
        installed.uninstall(exercise)
        problem = verdict.failure.problem if verdict.failure else "It is unfinished."
        again = f"The reference runs until you pass it again, in chapter {exercise.chapter.number}."
        heading = f"Your saved answer to {id} no longer passes"
        Card(heading, [problem, again, *set_aside(exercise)]).show()
        return False
    if not known:
        store.note_pass(id, program)
    return True


def exercise(id: str) -> Callable[[Function], Function]:
    """Check the decorated function as the answer to an exercise, and show a card.

    A passing answer is installed and saved. The decorator returns whatever is running now: the
    answer, or else the reference.
    """
    found = catalog.find(id, session.chapter)

    def decorate(answer: Function) -> Function:
        # A cell magic such as `%%time` runs its cell in a way that leaves no source in the frame.
        if cell := source_of(sys._getframe(1)) or session.running_cell:
            check_cell(found, cell)
        else:
            conclude(judge(found, answer, echo=True), answer)
        return installed.stand_in(found)

    return decorate


def source_of(frame: FrameType) -> str:
    """Return the text of the cell or the script that a frame is running, if Python has it."""
    return "".join(linecache.getlines(frame.f_code.co_filename))


def check_cell(exercise: Exercise, cell: str) -> None:
    """Judge the answer in a cell and act on the verdict, once for each run of the cell."""
    if exercise.id in session.judged:
        return
    if session.running_cell:
        session.judged.add(exercise.id)
    first_cell = "" if session.first_cell == cell else session.first_cell
    conclude(judge_cell(exercise, cell, first_cell, echo=True))


def conclude(verdict: Verdict, answer: Function | None = None) -> None:
    """Bring the library and the saved answers into line with a verdict, and show its card."""
    exercise, program = verdict.exercise, verdict.program
    had_passed = exercise.id in session.passed | session.store.ids()
    installed.uninstall(exercise)
    notices = []
    if verdict.status == "passed":
        with OutputCap(echo=False).applied():
            installed.install(exercise, answer or cells.load(program or "", exercise.id))
        notices = save(exercise, program)
    elif verdict.status == "wrong" and had_passed:
        notices = [" ".join([WITHDRAWN, *set_aside(exercise)])]
    verdict_card(verdict, notices).show()


def before_cell(info: Any) -> None:
    """Note the cell that is about to run."""
    session.running_cell, session.judged = info.raw_cell, set()


def after_cell(result: Any) -> None:
    """Judge any answer that the cell's decorator never reached, since the grader will judge it."""
    if session.chapter is not None and result is not None and not result.error_before_exec:
        answered = markers.answered_in(result.info.raw_cell)
        for each in session.chapter.exercises:
            if each.id in answered:
                check_cell(each, result.info.raw_cell)
    session.running_cell, session.judged = "", set()
    record_training()


def save(exercise: Exercise, program: str | None) -> list[str]:
    """Keep a passing answer for later chapters. Return any notices."""
    if program is None:
        return ["It is not saved for later chapters, because Python has not kept its source."]
    try:
        session.store.save(exercise, program)
    except OSError as error:
        return [f"It could not be saved, so later chapters won't see it: {error}"]
    return []


def set_aside(exercise: Exercise) -> list[str]:
    """Move any saved answer out of the way of later chapters. Return any notices."""
    try:
        path = session.store.set_aside(exercise.id)
    except OSError as error:
        return [f"Your saved answer could not be moved, so later chapters will find it: {error}"]
    return [f"The answer that you had saved is kept as `{path}`."] if path else []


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
    installed.uninstall(found)
    again = f"To bring your answer back, run its cell in chapter {found.chapter.number}."
    Card(f"The reference is running for {id}", [again, *set_aside(found)]).show()


def whose(*ids: str) -> str:
    """Say whether a demonstration runs on the student's answers to these exercises."""
    yours = [id for id in ids if installed.is_yours(catalog.find(id, session.chapter))]
    others = [id for id in ids if id not in yours]
    owners = {"your": yours, "the reference": others}
    parts = [f"{owner} {', '.join(names)}" for owner, names in owners.items() if names]
    return f"Running on {' and '.join(parts)}."


def progress() -> Progress:
    """Map the framework: whose code runs where, and which of it training has used here."""
    return Progress.of(
        "this notebook",
        session.store,
        trained=installed.used_in_training(),
        ran=installed.has_run,
        installed=session.passed,
        passed=session.store.ids(),
    )


def saved_progress(store: Store) -> Progress:
    """Map the work in a folder of saved answers, without running any of it."""
    saved = store.ids()
    trained = saved & set(store.notes("training"))
    return Progress.of(
        "the last notebook that trained a model", store, trained=trained, passed=saved
    )


def record_training() -> None:
    """Note which answers training has used, for `minigrad progress` to show."""
    used = dict.fromkeys(sorted(installed.used_in_training()), True)
    if installed.Training.has_begun and used != session.store.notes("training"):
        session.store.write_notes("training", used)
