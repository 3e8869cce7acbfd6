"""Converting an answer's result to the containers that its reference returns.

A list is as right as a tuple, and a generator as right as a list. The library shouldn't have to
allow for each of them, so a result is converted once, both when it is checked and when it is used.
"""

from __future__ import annotations

import functools
import sys
from collections import deque
from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from contextlib import suppress
from types import NoneType
from typing import Any, get_args, get_origin

import numpy as np

from minigrad.graph import Node
from minigrad.replaceable import Function

# A set is not among these: its order is a matter of luck.
SEQUENCES = (list, tuple, deque, range, Iterator, KeysView, ValuesView, ItemsView)


def coerce(result: Any, reference: Function) -> Any:
    """Return `result` in the containers that the return annotation of `reference` names."""
    return convert(result, return_type(reference))


@functools.cache
def return_type(function: Function) -> Any:
    """Return a function's return annotation, or None if it has none that can be read."""
    annotation = getattr(function, "__annotations__", {}).get("return")
    if not isinstance(annotation, str):
        return annotation
    with suppress(NameError, KeyError):
        return eval(annotation, vars(sys.modules[function.__module__]))
    return None


def convert(value: Any, annotation: Any) -> Any:
    """Convert the containers in `value`. What doesn't fit is left for the check to describe."""
    kind, items = get_origin(annotation), get_args(annotation)
    if kind is dict and isinstance(value, dict):
        return {key: convert(item, items[1]) for key, item in value.items()}
    if kind is np.ndarray and isinstance(value, SEQUENCES):
        return as_numbers(list(value))
    if kind is tuple and len(items) == 1:  # the gradient rule of an op with one input
        is_bare = isinstance(value, Node) or (value is None and NoneType in get_args(items[0]))
        value = (value,) if is_bare else value
    is_sequence = isinstance(value, SEQUENCES) or (isinstance(value, np.ndarray) and value.ndim)
    if kind not in (list, tuple) or not is_sequence:
        return value
    values = list(value)
    if kind is list or ... in items:
        items = items[:1] * len(values)
    return kind(map(convert, values, items) if len(items) == len(values) else values)


def as_numbers(values: list[Any]) -> Any:
    """Return an array of the values if they are numbers in a regular shape, or else the list."""
    with suppress(TypeError, ValueError):
        array = np.array(values, None if values else int)
        if array.dtype.kind in "biuf":
            return array
    return values
