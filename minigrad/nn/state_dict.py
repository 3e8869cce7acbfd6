"""Checking a whole set of saved arrays against a model before any of them is loaded."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad.graph import Array, as_array
from minigrad.nn.parameter import State
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, fits


@replaceable
def misfits(
    wanted: Mapping[str, Shape | None], found: Mapping[str, Shape | None]
) -> tuple[list[str], list[str], list[str]]:
    """Compare a model with a checkpoint. Each is given as a dict from names to shapes.

    Return three lists of names, each in any order: those that only the model has (`wanted`),
    those that only the checkpoint has (`found`), and those that both have with different shapes.
    """
    missing = [name for name in wanted if name not in found]
    unexpected = [name for name in found if name not in wanted]
    misshapen = [name for name in wanted if name in found and wanted[name] != found[name]]
    return missing, unexpected, misshapen


def matching_arrays(
    slots: Mapping[str, State], saved: Mapping[str, Any], strict: bool = True
) -> dict[str, Array]:
    """Return the saved array for each name in `slots`, or list everything that doesn't fit."""
    if not isinstance(saved, Mapping):
        raise TypeError(
            f"Expected a mapping from names to arrays, but got a {type(saved).__name__}. Pass a "
            "model's state_dict(), or open a file with np.load or torch.load. For a safetensors "
            "file, use mg.load(path, model)."
        )
    shared = [name for name in slots if name in saved]
    if slots and not shared:  # not even a lax load should pass over everything
        raise ValueError(f"None of the names match, so nothing was loaded. {advice(slots, saved)}")
    arrays, problems = as_arrays(saved, shared)
    wanted = {name: slot.shape for name, slot in slots.items()}
    found = {name: wanted.get(name) for name in saved}
    for name, array in arrays.items():
        found[name] = array.shape
        if (shape := wanted[name]) is None or fits(shape, array.shape):
            wanted[name] = array.shape  # a lazy layer takes the sizes that it doesn't know yet
    missing, unexpected, misshapen = misfits(wanted, found)
    if strict:
        # Tied weights need only one of their names. Older files lack batch norm's counter.
        given = {slots[name] for name in shared}
        problems += [
            f"missing: {name}"
            for name in missing
            if slots[name] not in given and not name.endswith("num_batches_tracked")
        ]
        problems += [f"unexpected: {name}" for name in unexpected]
    problems += [f"wrong shape: {n} is {found[n]}, the model needs {wanted[n]}" for n in misshapen]
    problems += broken_ties(slots, arrays)
    if problems:
        raise ValueError("\n  ".join(["The weights don't fit, so nothing was loaded:", *problems]))
    return arrays


def broken_ties(slots: Mapping[str, State], arrays: Mapping[str, Array]) -> list[str]:
    """Complain of each array that differs from an earlier one for the same parameter or buffer."""
    first_names: dict[State, str] = {}
    problems = []
    for name, array in arrays.items():
        first = first_names.setdefault(slots[name], name)
        if first != name and not np.array_equal(array, arrays[first], equal_nan=True):
            problems.append(f"tied in the model, but saved with other values: {first} and {name}")
    return problems


def advice(slots: Mapping[str, State], saved: Mapping[str, Any]) -> str:
    """Say what to do with saved weights that have no name in common with the model."""
    first = next(iter(slots))
    for name in saved:
        if str(name).endswith(f".{first}"):
            prefix = name.removesuffix(first)
            return (
                f"The saved names begin with {prefix!r}. "
                f"Pass {{k.removeprefix({prefix!r}): v for k, v in weights.items()}}."
            )
        if str(name).endswith("/data.pkl"):
            return "This file was written by torch.save: open it with torch.load."
        if isinstance(saved[name], Mapping) and any(str(k).endswith(first) for k in saved[name]):
            return f"The weights are one level down: pass weights[{name!r}]."
    return f"The model starts with {list(slots)[:3]}, and the weights with {list(saved)[:3]}."


def as_arrays(saved: Mapping[str, Any], names: list[str]) -> tuple[dict[str, Array], list[str]]:
    """Return each named array, and a complaint for each value that isn't one."""
    arrays, problems = {}, []
    for name in names:
        try:
            value = saved[name]
            arrays[name] = as_array(value.data if isinstance(value, State) else value)
        except (TypeError, ValueError, RuntimeError) as error:
            problems.append(f"not an array of numbers: {name} ({error})")
    return arrays, problems
