"""Cutting a data set into batches."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from minigrad import rng
from minigrad.graph import Array, as_array
from minigrad.replaceable import replaceable


def examples(inputs: Any, targets: Any) -> tuple[Array, Array]:
    """Return inputs and targets as arrays, once they are seen to pair up."""
    inputs, targets = as_array(inputs), as_array(targets)
    if inputs.shape[:1] != targets.shape[:1] or inputs.shape[:1] in [(), (0,)]:
        raise ValueError(
            "A data set needs one or more examples, with a target for each input, but the inputs "
            f"have shape {inputs.shape} and the targets {targets.shape}."
        )
    return inputs, targets


@replaceable
def split_into_batches(order: Array, batch_size: int) -> list[Array]:
    """Cut `order`, an array of example numbers, into a list of arrays of `batch_size` each.

    Keep the order. The last array is shorter if it has to be, but never empty.
    """
    return [order[start : start + batch_size] for start in range(0, len(order), batch_size)]


def batches(
    inputs: Any, targets: Any, batch_size: int = 64, shuffle: bool = True, join_single: bool = False
) -> Iterator[tuple[Array, Array]]:
    """Go through a data set once, yielding (inputs, targets) for each batch.

    With `join_single`, a last batch of one example, which batch norm can't use, joins the batch
    before it.
    """
    inputs, targets = examples(inputs, targets)
    if batch_size < 1:
        raise ValueError(f"batch_size must be 1 or more, not {batch_size}.")
    order = rng.generator().permutation(len(inputs)) if shuffle else np.arange(len(inputs))
    runs = list(split_into_batches(order, batch_size))
    if join_single and len(runs[-1]) == 1 < batch_size:
        runs[-2:] = [np.concatenate(runs[-2:])]
    return ((inputs[run], targets[run]) for run in runs)
