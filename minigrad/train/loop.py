"""The whole training loop: epochs of shuffled batches, with validation and a progress bar."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from minigrad import rng
from minigrad.graph import Array
from minigrad.nn import Module
from minigrad.ops import cross_entropy
from minigrad.optim import Adam, Optimizer, Schedule
from minigrad.plan.cache import Programs
from minigrad.train.history import History
from minigrad.train.metrics import evaluate, in_mode
from minigrad.train.step import Loss, TrainStep

# A cell that calls `fit` is often run again, so the latest call's plans are kept.
LEFT_OVER: list[Programs] = []


def fit(
    model: Module,
    inputs: Any,
    targets: Any,
    epochs: int = 1,
    *,
    batch_size: int = 64,
    loss: Loss = cross_entropy,
    optimizer: Optimizer | None = None,
    schedule: Schedule | None = None,
    validation: tuple[Any, Any] | float | None = None,
    augment: Callable[[Array], Array] | None = None,
    clip_norm: float | None = None,
    progress: bool = True,
) -> History:
    """Train a model on a data set, and return the history. The model keeps the mode that it had.

    The optimiser is Adam unless one is given. `validation` is a pair of inputs and targets to
    measure after each epoch, or the fraction of the data to hold back for that. `augment` is
    applied to the inputs of each training batch.
    """
    from tqdm import tqdm

    from minigrad.data.minibatches import batches, examples

    inputs, targets = examples(inputs, targets)
    if isinstance(validation, float | int):
        (inputs, targets), validation = hold_back(inputs, targets, validation)
    elif validation is not None:
        validation = examples(*validation)
    if optimizer is None:
        optimizer = Adam(model.parameters()) if schedule is None else schedule.optimizer
    step, history = TrainStep(model, loss, optimizer, clip_norm), History()
    bar = tqdm(
        total=epochs * len(inputs),
        disable=not progress,
        file=sys.stdout,
        mininterval=0.25,
        bar_format="{percentage:3.0f}% |{bar:20}| {elapsed}<{remaining}  {desc}",
    )
    with bar, step.at_work(), inheriting_plans(step), in_mode(model, training=True):
        for epoch in range(1, epochs + 1):
            total = 0.0
            for x, y in batches(inputs, targets, batch_size, join_single=True):
                history.batch_loss.append(step(x if augment is None else augment(x), y))
                total += history.batch_loss[-1] * len(x)
                if schedule is not None and schedule.every_batch:
                    schedule.step()
                bar.update(len(x))
            if schedule is not None and not schedule.every_batch:
                schedule.step()
            history.loss.append(total / len(inputs))
            if validation is not None:
                measures = evaluate(model, *validation, loss)
                history.validation_loss.append(measures["loss"])
                if "accuracy" in measures:
                    history.validation_accuracy.append(measures["accuracy"])
            bar.set_description_str(f"epoch {epoch}/{epochs}: {history.summary()}", refresh=False)
    return history


@contextmanager
def inheriting_plans(step: TrainStep) -> Iterator[None]:
    """Let a step use the plans that the last `fit` left, and leave them for the next."""
    with suppress(IndexError):
        step.programs = LEFT_OVER.pop()
    try:
        yield
    finally:
        for parameter in step.learners:
            parameter.grad = parameter.latest_grad  # a copy, out of the plan's buffers
        LEFT_OVER[:] = [step.programs]


def hold_back(
    inputs: Array, targets: Array, fraction: float
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """Split a data set at random into examples to train on and a `fraction` to validate on."""
    count = math.ceil(fraction * len(inputs))
    if not 0 < count < len(inputs):
        raise ValueError(f"validation={fraction} leaves no examples on one side of the split.")
    held, kept = np.split(rng.generator().permutation(len(inputs)), [count])
    return (inputs[kept], targets[kept]), (inputs[held], targets[held])
