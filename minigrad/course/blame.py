"""Finding the answer that made training fail, by taking its last steps again without it."""

from __future__ import annotations

import bisect
import itertools
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from minigrad import rng
from minigrad.replaceable import SLOTS, Function, Slot, replacing
from minigrad.train import TrainStep

# The state is copied once in this many steps, and the last two copies are kept.
STEPS_BETWEEN_COPIES = 16
MOST_WEIGHTS = 5_000_000  # above this, the copies would cost too much memory
# Training that is about to blow up may last a step longer by luck, so a replay runs on a little.
EXTRA_STEPS = 4

take_step = SLOTS[TrainStep.__call__].original


class Batch(NamedTuple):
    """What one step was given."""

    arrays: tuple[Any, ...]
    lr: float
    randomness: Mapping[str, Any]


class Snapshot:
    """A copy of all that training changes, and the batches that have come since."""

    def __init__(self, step: TrainStep) -> None:
        states = [*step.optimizer.parameters, *step.model.buffers()]
        self.arrays = {state: state.data.copy() for state in states if state.is_filled}
        self.optimizer = step.optimizer.state_dict()
        self.batches: list[Batch] = []

    def restore(self, step: TrainStep) -> None:
        """Put the model and the optimiser back as they were."""
        for state, array in self.arrays.items():
            np.copyto(state.data, array)
        step.optimizer.load_state_dict(self.optimizer)


histories: WeakKeyDictionary[TrainStep, deque[Snapshot]] = WeakKeyDictionary()


def blaming(suspects: Mapping[str, Slot]) -> Function:
    """Return a stand-in for `TrainStep.__call__` whose errors name the answer that caused them.

    `suspects` has the slots that hold answers, by exercise id.
    """

    def call(step: TrainStep, *arrays: Any) -> Any:
        weights = sum(p.data.size for p in step.optimizer.parameters if p.is_filled)
        if weights > MOST_WEIGHTS:
            return take_step(step, *arrays)
        history = histories.setdefault(step, deque(maxlen=2))
        if not history or len(history[-1].batches) >= STEPS_BETWEEN_COPIES:
            history.append(Snapshot(step))
        randomness = rng.generator().bit_generator.state
        history[-1].batches.append(Batch(arrays, step.optimizer.lr, randomness))
        try:
            return take_step(step, *arrays)
        except Exception as error:
            if id := culprit(step, histories.pop(step), suspects):
                error.add_note(
                    f"Your answer to {id!r} is to blame: these steps fail with it, and succeed "
                    f"with the reference. Mend it, or run course.reset({id!r}). Then build the "
                    "model again."
                )
            raise

    return call


def culprit(step: TrainStep, history: deque[Snapshot], suspects: Mapping[str, Slot]) -> str | None:
    """Return the id of an answer with which the recent steps fail, if they don't without any."""
    ids, batches = list(suspects), [batch for each in history for batch in each.batches]

    def fails(count: int) -> bool:
        """Replay the steps with only the first `count` answers."""
        history[0].restore(step)
        extra = itertools.islice(itertools.cycle(batches), EXTRA_STEPS)
        with replacing({suspects[id]: suspects[id].original for id in ids[count:]}):
            try:
                for batch in [*batches, *extra]:
                    step.optimizer.lr = batch.lr
                    rng.generator().bit_generator.state = batch.randomness
                    take_step(step, *batch.arrays)
            except Exception:
                return True
        return False

    now, grads = Snapshot(step), {p: p.grad for p in step.optimizer.parameters}
    try:
        with rng.rewinding():
            if not ids or fails(0):
                return None
            count = bisect.bisect_left(range(len(ids) + 1), True, lo=1, key=fails)
        return ids[count - 1] if count <= len(ids) else None
    finally:
        now.restore(step)
        for parameter, grad in grads.items():
            parameter.grad = grad
