"""Short, safe text for whatever a check passes to an answer or gets back from it."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad.formulas import formula
from minigrad.graph import Node, Op, toposort

MOST_ITEMS, MOST_CHARACTERS = 12, 900


def describe(value: Any) -> str:
    """Write `value` for a student to read. This never fails, whatever `value` is."""
    try:
        text = spell(value, depth=3)
    except Exception:
        text = f"a {type(value).__name__} that can't be printed"
    return text if len(text) <= MOST_CHARACTERS else text[:MOST_CHARACTERS] + " ..."


def spell(value: Any, depth: int) -> str:
    """Write one value, going `depth` levels into containers."""
    if isinstance(value, Node):
        size = len(toposort([value]))
        return formula(value) if size <= 40 else f"<a graph of {size} nodes>"
    if isinstance(value, np.ndarray | np.generic | float):
        return spell_array(np.asarray(value), with_shape=np.ndim(value) > 1 or np.size(value) > 20)
    if isinstance(value, Op):
        return f"{type(value).__name__}({', '.join(value.settings())})"
    if isinstance(value, list | tuple | set | dict) and not hasattr(value, "_fields"):
        return spell_container(value, depth - 1) if depth else "..."
    if callable(value) and hasattr(value, "__name__"):
        return f"<function {value.__name__}>"
    return repr(value)


def spell_array(array: np.ndarray[Any, Any], with_shape: bool) -> str:
    """Write an array with few digits. Rounding noise around zero is written as 0."""
    floats = {
        "float": lambda number: f"{number if abs(number) > 1e-12 or number != number else 0:.5g}"
    }
    text = np.array2string(array, 60, separator=", ", threshold=64, edgeitems=2, formatter=floats)  # type: ignore[arg-type]
    return f"shape {array.shape}\n{text}" if with_shape else text


def spell_container(value: Any, depth: int) -> str:
    """Write the first items of a list, tuple, set or dict."""
    first = list(value)[:MOST_ITEMS]
    items = [spell(item, depth) for item in first]
    if isinstance(value, dict):
        items = [
            f"{text}: {spell(value[key], depth)}" for text, key in zip(items, first, strict=True)
        ]
    if isinstance(value, set):
        items.sort()
    if len(value) > MOST_ITEMS:
        items.append(f"... {len(value)} in all")
    inside = (",\n" if any("\n" in item for item in items) else ", ").join(items)
    if isinstance(value, tuple):
        return f"({inside}{',' * (len(value) == 1)})"
    return f"[{inside}]" if isinstance(value, list) else f"{{{inside}}}"
