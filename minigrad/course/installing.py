"""Putting passing answers into the running library, and noting when they run."""

from __future__ import annotations

import functools
from typing import Any

from minigrad.course.exercises import Exercise
from minigrad.replaceable import Function, is_replaced
from minigrad.train import TrainStep

# The answers that have run in this kernel, and for each the latest training that it ran in.
has_run: set[str] = set()
latest_training: dict[str, int] = {}


def install(exercise: Exercise, answer: Function) -> None:
    """Run `answer` in place of the reference, unless the exercise is a study."""
    if exercise.slot is None:
        return
    id = exercise.id
    note = (
        f"This error passed through your answer to {id!r}. To rule that answer out, "
        f"run course.reset({id!r}), which goes back to the reference."
    )

    @functools.wraps(answer)
    def watched(*args: Any, **kwargs: Any) -> Any:
        has_run.add(id)
        if TrainStep.running:
            latest_training[id] = TrainStep.running
        try:
            return answer(*args, **kwargs)
        except Exception as error:
            if note not in getattr(error, "__notes__", []):
                error.add_note(note)
            raise

    uninstall(exercise)
    exercise.slot.fill(watched)


def uninstall(exercise: Exercise) -> None:
    """Go back to the reference."""
    has_run.discard(exercise.id)
    latest_training.pop(exercise.id, None)
    if exercise.slot is not None:
        exercise.slot.fill(exercise.slot.original)


def is_installed(exercise: Exercise) -> bool:
    """Tell whether the library is running an answer to this exercise."""
    return exercise.slot is not None and is_replaced(exercise.target)


def used_in_last_training() -> set[str]:
    """Return the answers that ran in this kernel's latest training."""
    return {id for id, number in latest_training.items() if number == TrainStep.latest}
