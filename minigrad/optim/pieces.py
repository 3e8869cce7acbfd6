"""Arrays of the size that NumPy updates fastest: large weights are cut up, and small ones joined.

Both are right only for an update that treats each element alone.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad.graph import Array
from minigrad.nn import Parameter

Update = Callable[..., None]  # takes the step's number, a weight, its gradient and its memories

SCRATCH = 128 * 1024  # elements in all of an update's temporary arrays, which then stay in cache
SMALL = 2048  # elements; up to here, starting a call takes longer than its arithmetic


def in_pieces(update: Update, step: int, arrays: Sequence[Array], temporaries: int) -> None:
    """Update one weight a piece at a time."""
    flat, piece = [array.reshape(-1) for array in arrays], SCRATCH // temporaries
    for start in range(0, len(flat[0]), piece):
        update(step, *[array[start : start + piece] for array in flat])


class Bundle:
    """Small parameters that are updated as one array. What is kept in `memory` moves into it."""

    def __init__(self, group: list[Parameter], memory: Mapping[Parameter, list[Array]]) -> None:
        self.group, weights = group, [parameter.data for parameter in group]
        self.weight = np.concatenate(weights, axis=None)
        self.parts = parts_of(self.weight, weights)
        kinds = zip(*(memory[parameter] for parameter in group), strict=True)
        self.memories = [np.concatenate(kind, axis=None) for kind in kinds]
        for number, joined in enumerate(self.memories):
            for parameter, part in zip(group, parts_of(joined, weights), strict=True):
                memory[parameter][number] = part

    def update(self, update: Update, step: int) -> None:
        """Gather the weights and gradients, update them with one call, and put the weights back."""
        weights = [parameter.data for parameter in self.group]
        grads: list[Any] = [parameter.latest_grad for parameter in self.group]
        np.concatenate(weights, None, self.weight)
        update(step, self.weight, np.concatenate(grads, None), *self.memories)
        for weight, part in zip(weights, self.parts, strict=True):
            weight[...] = part


def parts_of(joined: Array, arrays: Sequence[Array]) -> list[Array]:
    """Return views of `joined`, one after another, shaped like `arrays`."""
    parts = np.split(joined, np.cumsum([array.size for array in arrays])[:-1])
    return [part.reshape(array.shape) for part, array in zip(parts, arrays, strict=True)]
