"""Plain data as JSON: numbers, text, arrays, and Python's own containers of them."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np

SCALARS = (type(None), bool, int, float, str)
CONTAINERS: dict[str, Any] = {each.__name__: each for each in (list, tuple, set, frozenset, dict)}


def encode(value: Any, exact: bool = False) -> Any:
    """Return what JSON can hold. Unless `exact`, any container counts as the nearest plain one."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufcU":
        content = base64.b64encode(value.tobytes()).decode()
        shape = value.shape if isinstance(value, np.ndarray) else None
        return ["array", [value.dtype.str, shape, content]]
    if type(value) in SCALARS or (not exact and isinstance(value, SCALARS)):
        return value
    if not isinstance(value, Iterable) or (exact and type(value) not in CONTAINERS.values()):
        raise TypeError(f"A {type(value).__name__} is not plain data.")
    kinds = {Mapping: "dict", frozenset: "frozenset", Set: "set", tuple: "tuple", object: "list"}
    kind = next(name for each, name in kinds.items() if isinstance(value, each))
    items = value.items() if isinstance(value, Mapping) else value
    return [kind, [encode(item, exact) for item in items]]


def decode(data: Any) -> Any:
    """Undo `encode`. Whatever is given, the result is plain data or an error."""
    if isinstance(data, SCALARS):
        return data
    kind, items = data
    if kind != "array":
        return CONTAINERS[kind](map(decode, items))
    dtype, shape, content = items
    array = np.frombuffer(base64.b64decode(content), str(dtype)).copy()  # it refuses objects
    return array[0] if shape is None else array.reshape(shape)
