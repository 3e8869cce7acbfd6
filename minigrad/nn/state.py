"""Checking a whole set of saved arrays against a model before any of them is loaded."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad.graph import Array, as_array
from minigrad.nn.parameter import State
from minigrad.shapes import fits


def matching_arrays(
    slots: Mapping[str, State], saved: Mapping[str, Any], strict: bool = True
) -> dict[str, Array]:
    """Return the saved array for each name in `slots`, or list everything that doesn't fit."""
    problems, arrays = [], {}
    if strict:
        problems += [f"missing: {name}" for name in slots if name not in saved]
        problems += [f"unexpected: {name}" for name in saved if name not in slots]
    for name, slot in slots.items():
        if name not in saved:
            continue
        try:
            value = saved[name]
            array = arrays[name] = np.array(
                as_array(value.data if isinstance(value, State) else value)
            )
        except (TypeError, ValueError) as error:
            problems.append(f"not an array of numbers: {name} ({error})")
            continue
        if slot.shape is not None and not fits(slot.shape, array.shape):
            problems.append(f"wrong shape: {name} is {array.shape}, the model needs {slot.shape}")
    if problems:
        raise ValueError("\n  ".join(["The weights don't fit, so nothing was loaded:", *problems]))
    return arrays
