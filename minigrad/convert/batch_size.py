"""Freeing a trace from its batch size, by comparing it with a trace at another size."""

from __future__ import annotations

import math
from itertools import zip_longest
from typing import Any

import numpy as np

from minigrad.convert.trace import Call, Literal, PerExample, Step, Value

SMALL, LARGE = 2, 3  # a batch of 1 would broadcast, and batch norm can't train on it


class UnexplainedError(Exception):
    """Two traces differ by more than numbers in proportion to the batch size."""


def generalise(small: Call, large: Call) -> None:
    """Put `PerExample` into the trace `small` wherever a number follows the batch size."""
    twins: dict[Value, Value] = {}
    for a, b in zip_longest(small.walk(), large.walk()):
        try:
            if isinstance(a, Step) and isinstance(b, Step) and a.op == b.op:
                a.args, a.keywords, _ = merge(
                    [a.args, a.keywords, a.outputs], [b.args, b.keywords, b.outputs], twins
                )
            elif isinstance(a, Call) and isinstance(b, Call) and a.path == b.path:
                a.args, a.result = merge([a.args, a.result], [b.args, b.result], twins)
                a.reads_shapes |= b.reads_shapes
            else:
                raise UnexplainedError("it runs other ops")
        except UnexplainedError as error:
            raise NotImplementedError(
                f"from_torch can't follow {(a or b).path or 'the model'}: on another batch, "
                f"{error}. Its code may loop over the batch, or compute outside PyTorch."
            ) from None


def merge(a: Any, b: Any, twins: dict[Value, Value]) -> Any:
    """Return what gives `a` for the small batch, and `b` for the large one."""
    if isinstance(a, Value) and isinstance(b, Value):
        if a not in twins:
            twins[a], a.shape = b, merge(a.shape, b.shape, twins)
        if twins[a] is not b:
            raise UnexplainedError("its ops are wired in another way")
        return a
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        return {key: merge(a[key], b[key], twins) for key in a}
    if isinstance(a, tuple | list) and isinstance(b, tuple | list):
        if len(a) != len(b):
            raise UnexplainedError("it handles another number of tensors")
        return type(a)(merge(*pair, twins) for pair in zip(a, b, strict=True))
    if a == b:
        return a
    if isinstance(a, Literal) and isinstance(b, Literal):
        return repeated(a, b)
    if isinstance(a, int | float) and isinstance(b, int | float):
        if math.isclose(a / SMALL, b / LARGE):
            return PerExample(a // SMALL if isinstance(a, int) else a / SMALL)
        raise UnexplainedError(f"the number {a} becomes {b}")
    raise UnexplainedError("its ops have other arguments")


def repeated(a: Literal, b: Literal) -> Literal:
    """Return the piece of which both arrays hold one copy for each example."""
    for axis, size in enumerate(a.array.shape):
        piece = a.array.take(range(size // SMALL), axis)
        if [a, b] == [Literal(np.concatenate([piece] * n, axis)) for n in (SMALL, LARGE)]:
            return Literal(piece, axis)
    raise UnexplainedError(f"a constant of shape {a.array.shape} takes other values")
