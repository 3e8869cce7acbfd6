"""Short, safe text for whatever a check passes to an answer or gets back from it."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from minigrad.formulas import formula
from minigrad.graph import Array, Node, Op, toposort

MOST_ITEMS, MOST_CHARACTERS = 12, 900
MOST_LINES, WIDTH = 8, 60  # of an array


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
        return spell_array(
            np.asarray(value),
        )
    if isinstance(value, Op):
        settings = [f"{name}={each!r:.40}" for name, each in vars(value).items()]
        return f"{type(value).__name__}({', '.join(settings)})"
    if isinstance(value, list | tuple | set | dict) and not hasattr(value, "_fields"):
        return spell_container(value, depth - 1) if depth else "..."
    if callable(value) and hasattr(value, "__name__"):
        summary = (
            (inspect.getdoc(value) or "").partition("\n")[0] if inspect.isfunction(value) else ""
        )
        return f"<function: {summary}>" if summary else f"<function {value.__name__}>"
    return repr(value)


def spell_array(array: Array) -> str:
    """Write an array in a few lines, with its shape and its type where they wouldn't show."""
    labels = [f"shape {array.shape}"] if array.ndim > 1 or array.size > 20 else []
    labels += [str(array.dtype)] if array.dtype.kind == "f" and array.itemsize < 8 else []
    if array.ndim <= 2 or not array.size:
        text = spell_numbers(array)
        return f"{', '.join(labels)}{chr(10) if array.ndim > 1 else ' '}{text}".lstrip()
    # Each matrix goes under its own index, which is easier to read than layers of brackets.
    lines, count = [", ".join(labels)], array.size // array[(0,) * (array.ndim - 2)].size
    for shown, index in enumerate(np.ndindex(array.shape[:-2])):
        label, text = f"{list(index)}: ", spell_numbers(array[index])
        flat = " ".join(text.split())
        rows = [flat] if len(flat) <= WIDTH and count > 2 else text.split("\n")
        if shown and len(lines) + len(rows) > MOST_LINES + 1:
            lines.append(f"... and {count - shown} more")
            break
        lines += [label + rows[0], *(" " * len(label) + row for row in rows[1:])]
    return "\n".join(lines)


def spell_numbers(array: Array) -> str:
    """Write the numbers of an array, or those at its corners if there are many."""
    most = 0 if array.ndim == 2 and len(array) > MOST_LINES else 64
    formatter: Any = {"float_kind": spell_float}
    return np.array2string(
        array, WIDTH, separator=", ", threshold=most, edgeitems=2, formatter=formatter
    )


def spell_float(number: float) -> str:
    """Write a float with few digits, but never as an integer. Rounding noise around 0 is 0."""
    text = f"{0 if abs(number) < 1e-12 else number:.5g}"
    return f"{text}." if text.lstrip("-").isdigit() else text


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
