"""Putting passing answers into the running library, and noting when they run."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar
from weakref import WeakSet

from minigrad.context import isolated
from minigrad.course import catalog
from minigrad.course.blame import blaming
from minigrad.course.checks.trial import adapted
from minigrad.course.exercises import Chapter, Exercise
from minigrad.nn import Module, Parameter
from minigrad.replaceable import SLOTS, Function, Slot, is_replaced, replacing
from minigrad.train import TrainStep, fit

# The answers that have passed, by id.
answers: dict[str, Function] = {}
slots: dict[str, Slot] = {}  # that hold them; a study has none
# The answers that have run in this notebook, and those of them that training has used.
has_run: set[str] = set()
has_trained: set[str] = set()
# An answer such as `lenet` is over before training begins, so we follow the weights that it made.
weights_made: defaultdict[str, WeakSet[Parameter]] = defaultdict(WeakSet)
# The chapter of the exercise that is being checked, if one is.
being_checked: ContextVar[Chapter | None] = ContextVar("being_checked", default=None)
is_training: ContextVar[bool] = ContextVar("is_training", default=False)


@contextmanager
def reference() -> Iterator[None]:
    """Run the library's own code, whatever answers are installed, inside a `with` block."""
    with replacing({slot: slot.original for slot in SLOTS.values()}):
        yield


@contextmanager
def checking(chapter: Chapter) -> Iterator[None]:
    """Run the reference for every exercise, studies too, so that one bug costs one exercise."""
    token = being_checked.set(chapter)
    try:
        with reference():
            yield
    finally:
        being_checked.reset(token)


def as_training(function: Function) -> Function:
    """Wrap `fit` or a step, to tell when answers run in training."""

    @isolated
    def train(*args: Any, **kwargs: Any) -> Any:
        Training.has_begun = True
        is_training.set(True)
        result = function(*args, **kwargs)
        used_in_training()  # while the model is sure to be alive
        return result

    return train


class Training:
    """What stands in the slots of `fit` and `TrainStep` once any answer is installed."""

    has_begun = False
    stand_ins: ClassVar[dict[Slot, Function]] = {
        SLOTS[fit]: as_training(SLOTS[fit].original),
        SLOTS[TrainStep.__call__]: as_training(blaming(slots)),
    }


def install(exercise: Exercise, answer: Function) -> None:
    """Run `answer` in place of the reference. A study's runs only where the notebook calls it."""
    uninstall(exercise)
    answers[exercise.id] = watch(exercise.id, adapted(answer, exercise.reference))
    for slot, function in Training.stand_ins.items():
        slot.fill(function)
    if exercise.slot is not None:
        slots[exercise.id] = exercise.slot
        exercise.slot.fill(answers[exercise.id])


def watch(id: str, answer: Function) -> Function:
    """Wrap an answer, to note when it runs and to name it in any error that passes through."""
    note = (
        f"This error passed through your answer to {id!r}. To rule that answer out, "
        f"run course.reset({id!r}), which goes back to the reference."
    )

    @functools.wraps(answer)
    def watched(*args: Any, **kwargs: Any) -> Any:
        has_run.add(id)
        if is_training.get():
            has_trained.add(id)
        try:
            result = answer(*args, **kwargs)
        except Exception as error:
            if note not in getattr(error, "__notes__", []):
                error.add_note(note)
            raise
        if isinstance(result, Module):
            weights_made[id].update(result.parameters())
        return result

    return watched


def uninstall(exercise: Exercise) -> None:
    """Go back to the reference."""
    answers.pop(exercise.id, None)
    slots.pop(exercise.id, None)
    has_run.discard(exercise.id)
    has_trained.discard(exercise.id)
    weights_made.pop(exercise.id, None)
    if exercise.slot is not None:
        exercise.slot.fill(exercise.slot.original)


def is_installed(exercise: Exercise) -> bool:
    """Tell whether the library is running an answer to this exercise."""
    return exercise.slot is not None and is_replaced(exercise.target)


def is_yours(exercise: Exercise) -> bool:
    """Tell whether an answer runs for this exercise, be it in the library or as a study."""
    return exercise.id in answers if exercise.slot is None else is_installed(exercise)


def stand_in(exercise: Exercise) -> Function:
    """Return a function that always runs the answer if there is one, and else the reference."""
    if exercise.slot is not None:
        return exercise.target

    def current() -> Function:
        if being_checked.get():
            return exercise.target
        return answers.get(exercise.id, exercise.target)

    @functools.wraps(current())
    def study(*args: Any, **kwargs: Any) -> Any:
        return current()(*args, **kwargs)

    return study


def answer(id: str) -> Function:
    """Return the function that runs for an exercise: your answer if it passed, or the reference."""
    return stand_in(catalog.find(id, being_checked.get()))


def used_in_training() -> set[str]:
    """Return the answers that have run during training, or made a model that was then trained."""
    for id, weights in weights_made.items():
        if any(weight.grad is not None for weight in weights):
            has_trained.add(id)
    return set(has_trained)
