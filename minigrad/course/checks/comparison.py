"""Comparing an answer's result with the right one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad.course.checks.reprs import describe
from minigrad.graph import Array

AT = "holds an item at "


def difference(actual: Any, expected: Any, tolerance: float) -> str:
    """Say how `actual` differs from `expected`, or return "" if it doesn't."""
    wrong_type = f"has the type {type(actual).__name__}, not {type(expected).__name__}"
    if isinstance(expected, np.ndarray | np.generic | int | float):
        is_array = isinstance(expected, np.ndarray) and expected.ndim > 0
        if not isinstance(
            actual, np.ndarray if is_array else np.ndarray | np.generic | int | float
        ):
            return wrong_type
        return numeric_difference(np.asarray(actual), np.asarray(expected), tolerance)
    if isinstance(expected, list | tuple):
        if not isinstance(actual, list | tuple):
            return wrong_type
        if len(actual) != len(expected):
            return f"has length {len(actual)}, not {len(expected)}"
        keys: list[Any] = list(range(len(expected)))
    elif isinstance(expected, Mapping):
        if not isinstance(actual, Mapping):
            return wrong_type
        if set(actual) != set(expected):
            return "has the wrong keys"
        keys = list(expected)
    else:
        same = actual is expected or (type(actual) is type(expected) and actual == expected)
        return "" if same else "is not the expected one"
    for key in keys:
        if fault := difference(actual[key], expected[key], tolerance):
            place = f"{AT}[{describe(key)}]"
            return (
                place + fault.removeprefix(AT) if fault.startswith(AT) else f"{place} that {fault}"
            )
    return ""


def numeric_difference(actual: Array, expected: Array, tolerance: float) -> str:
    """Say how two arrays differ, or return "" if they don't."""
    if actual.dtype.kind not in "biuf":
        return "doesn't hold plain numbers"
    if actual.shape != expected.shape:
        return f"has shape {actual.shape}, not {expected.shape}"
    if (actual == expected).all():
        return ""
    if np.isfinite(expected).all() and not np.isfinite(actual).all():
        return "holds NaN or infinity"
    if (np.isnan(expected) & ~np.isnan(actual)).any():
        return "hides a NaN"
    tolerance = tolerance if expected.dtype.kind == "f" else 0
    wrong = np.argwhere(~np.isclose(actual, expected, tolerance, tolerance, equal_nan=True))
    if len(wrong) and actual.size > 20:  # a card may have no room to show every element
        at = tuple(wrong[0].tolist())
        return f"has the wrong value, first at {list(at)}: {actual[at]:.4g}, not {expected[at]:.4g}"
    return "has the wrong value" if len(wrong) else ""
