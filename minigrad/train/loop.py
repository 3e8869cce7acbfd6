"""The whole training loop: epochs of shuffled batches, with validation and a progress bar."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import rng
from minigrad.context import is_quiet, isolated
from minigrad.graph import Array
from minigrad.nn import Module
from minigrad.nn.modes import make_modes_private
from minigrad.ops import cross_entropy
from minigrad.optim import Adam, Optimizer, Schedule
from minigrad.replaceable import replaceable
from minigrad.train.evaluation import check_targets, validate
from minigrad.train.history import History
from minigrad.train.step import Loss, TrainStep


@replaceable
@isolated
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
    applied to the inputs of each training batch. Every layer runs in training mode, except
    that a part which is frozen and in evaluation mode stays so.
    """
    from tqdm import tqdm

    from minigrad.data.minibatches import batches, examples

    inputs, targets = examples(inputs, targets)
    check_targets(loss, targets)
    if isinstance(validation, float | int | np.floating):
        (inputs, targets), validation = hold_back(inputs, targets, float(validation))
    elif validation is not None:
        validation = examples(*validation)
    if optimizer is None:
        optimizer = Adam(model.parameters()) if schedule is None else schedule.optimizer
    if schedule is not None and schedule.optimizer is not optimizer:
        raise ValueError("The schedule belongs to another optimiser: build it again for this one.")
    every_batch = schedule if schedule is not None and schedule.every_batch else None
    step, history = TrainStep(model, loss, optimizer, clip_norm, every_batch), History()
    is_quiet.set(True)
    start_training(model, optimizer)
    with tqdm(
        total=epochs * len(inputs),
        disable=not progress,
        file=sys.stdout,
        mininterval=0.25,
        bar_format="{percentage:3.0f}% |{bar:20}| {elapsed}<{remaining}  {desc}",
    ) as bar:
        for epoch in range(1, epochs + 1):
            sizes = []
            for x, y in batches(inputs, targets, batch_size, join_single=True):
                history.batch_loss.append(step(x if augment is None else augment(x), y))
                sizes.append(len(x))
                bar.update(len(x))
            if schedule is not None and not schedule.every_batch:
                schedule.step()
            history.loss.append(float(np.average(history.batch_loss[-len(sizes) :], weights=sizes)))
            if validation is not None:
                # A summed loss grows with its batch, so validate at the size that training had.
                rows = float(np.average(sizes, weights=sizes))
                measures = validate(model, *validation, loss, rows=rows)
                history.validation_loss.append(measures["loss"])
                if "accuracy" in measures:
                    history.validation_accuracy.append(measures["accuracy"])
            bar.set_description_str(f"epoch {epoch}/{epochs}: {history.summary()}", refresh=False)
    return history


def start_training(model: Module, optimizer: Optimizer) -> None:
    """Put a model in training mode until `fit` ends, but leave its frozen parts in evaluation."""
    learning = {parameter for parameter in optimizer.parameters if parameter.requires_grad}
    frozen = [m for m in model.modules() if (own := set(m.parameters())) and not own & learning]
    in_evaluation = [part for module in frozen for part in module.modules() if not part.training]
    make_modes_private(model)  # other threads, and later cells, see the modes as they were
    model.train()
    for module in in_evaluation:
        module.training = False


def hold_back(
    inputs: Array, targets: Array, fraction: float
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """Split a data set at random into examples to train on and a `fraction` to validate on."""
    count = math.ceil(fraction * len(inputs))
    if not 0 < count < len(inputs):
        raise ValueError(f"validation={fraction} leaves no examples on one side of the split.")
    held, kept = np.split(rng.generator().permutation(len(inputs)), [count])
    return (inputs[kept], targets[kept]), (inputs[held], targets[held])
