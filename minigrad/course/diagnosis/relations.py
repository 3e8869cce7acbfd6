"""Describing how an answer's results relate to the right ones, on every case that it fails."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from minigrad.course.checks.comparison import difference
from minigrad.course.checks.failure import Valued
from minigrad.course.diagnosis.survey import Case, fingerprint
from minigrad.graph import Array

# One number is some multiple of any other. A relation between numbers needs this many to show it.
FEWEST_NUMBERS = 3
TOO_SHORT = "is right as far as it goes, but stops too soon."


def relation(cases: list[Case]) -> str:
    """Return the most telling statement that is true of all the wrong results."""
    failures = [(case.failure, case.given) for case in cases if case.failure is not None]
    if not failures or failures[0][0].kind != "unequal":
        return ""
    subject = failures[0][0].what
    compared = [(f, given) for f, given in failures if f.kind == "unequal" and f.what == subject]
    found = [list(relations(f.actual, f.expected, given)) for f, given in compared]
    is_numeric = isinstance(plain(compared[0][0].expected), np.ndarray | np.generic | int | float)
    numbers = sum(np.size(plain(f.expected)) for f, _ in compared) if is_numeric else FEWEST_NUMBERS
    common = [text for text in found[0] if all(text in others for others in found)]
    enough = numbers >= FEWEST_NUMBERS or len(compared) > 1
    return f"{subject[0].lower()}{subject[1:]} {common[0]}" if common and enough else ""


def plain(value: Any) -> Any:
    """Return a graph's value in place of the graph."""
    return value.value if isinstance(value, Valued) else value


def relations(actual: Any, expected: Any, given: dict[str, Any]) -> Iterator[str]:
    """Yield what is true of one wrong result, the most telling first."""
    actual, numeric = plain(actual), np.ndarray | np.generic | int | float
    if isinstance(actual, numeric) and isinstance(expected, numeric):
        a, e = np.asarray(actual), np.asarray(expected)
        if a.dtype.kind == e.dtype.kind == "b" and a.shape == e.shape:
            if same(a, ~e) and a.ndim:
                yield "is the opposite of the right one."
            if (a >= e).all() or (a <= e).all():
                yield f"is only ever wrong in one way: {(a >= e).all()} where it should not be."
            yield from layout_relations(a.astype(float), e.astype(float)) if a.ndim else []
        elif a.dtype.kind in "biuf":
            a, e = a.astype(float), e.astype(float)
            yield from value_relations(a, e, given) if a.shape == e.shape else []
            yield from layout_relations(a, e)
    elif isinstance(actual, list | tuple) and isinstance(expected, list | tuple):
        yield from sequence_relations(actual, expected, given)
    elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if actual.keys() != expected.keys():
            yield from membership_relations(list(actual), list(expected), "keys")
        for key in (key for key in expected if key in actual):
            if difference(actual[key], expected[key], 1e-6):
                yield from (
                    f"has a value that {x}" for x in relations(actual[key], expected[key], given)
                )
                break
    elif isinstance(actual, str) and isinstance(expected, str):
        if actual.split() == expected.split() or "".join(actual.split()) == "".join(
            expected.split()
        ):
            yield "is right but for its spaces."
        if actual and actual in expected:
            yield "is only a part of the right text."
        if expected in actual:
            yield "is the right text with something more."
    elif type(actual) is not type(expected):
        yield f"is of type {type(actual).__name__}, where {type(expected).__name__} is wanted."


def same(a: Any, b: Any) -> bool:
    """Tell whether two arrays have the same shape and nearly the same numbers."""
    return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-4, 1e-7, equal_nan=True)


def value_relations(a: Array, e: Array, given: dict[str, Any]) -> Iterator[str]:
    """Yield how wrong numbers relate to the right ones, in an array of the right shape."""
    wrong = ~np.isclose(a, e, 1e-5, 1e-6, equal_nan=True)
    inputs = {
        name.removeprefix("value of "): np.asarray(value, dtype=float)
        for name, value in given.items()
        if isinstance(value, np.ndarray | np.number | int | float)
        and np.shape(value) in ((), a.shape)
    }
    if not np.isfinite(a[wrong]).any():
        yield (
            "holds NaN or infinity. Look for a step that overflows, divides by 0, or multiplies 0 "
            "by infinity for this input, even if its result is not used."
        )
    for holds, text in [
        (same(a, -e), "has the wrong sign, and is otherwise right."),
        (same(a, np.abs(e)), "has the right size, but is never negative."),
        (
            same(a, np.trunc(e)) and a.any(),
            "has lost its fractions. Is it kept in integers somewhere?",
        ),
        (same(a, 1 / e), "is 1 divided by the right one. Is a fraction upside down?"),
        (same(a, 1 - e), "is 1 minus the right one."),
        (same(a, e**2), "is the square of the right one."),
        (same(a**2, e), "is the square root of the right one."),
        (not a.any() and a.size > 1, "is all zeros."),
    ]:
        if holds:
            yield text
    for name, value in inputs.items():
        for holds, text in [
            (same(a, value), f"is just `{name}`, unchanged."),
            (same(a * value, e), f"is out by a factor of `{name}`."),
            (same(a, e * value), f"is out by a factor of `{name}`."),
            (same(np.abs(a - e), np.abs(value)), f"is out by just the amount of `{name}`."),
        ]:
            if holds:
                yield text
    if e.any() and np.isfinite(e).all():
        at = np.unravel_index(np.abs(e).argmax(), e.shape)
        factor, offset = a[at] / e[at], a[at] - e[at]
        if factor and same(a, e * factor):
            yield f"is {factor:.3g} times the right one."
        if same(a, e + offset):
            yield f"is too {'large' if offset > 0 else 'small'} by {abs(offset):.3g}."
        if factor and same(a, e * factor) and np.unique(e[e != 0]).size > 1:
            yield "is right but for a factor that changes from case to case. Look at the scaling."
        if same(a, e + offset) and np.unique(e).size > 2:
            yield "is right but for one amount that is added to all of it."
    yield from place_relations(wrong, inputs)


def place_relations(wrong: Array, inputs: dict[str, Array]) -> Iterator[str]:
    """Yield where the wrong elements of an array are, if the others are right."""
    if wrong.all() or not wrong.any():
        return
    for name, value in inputs.items():
        for place, text in [(value == 0, "0"), (value < 0, "negative"), (value > 0, "positive")]:
            if value.ndim and (wrong == place).all():
                yield f"is right except where `{name}` is {text}."
    if wrong.ndim == 2 and len(wrong) == wrong.shape[1]:
        diagonal = np.eye(len(wrong), dtype=bool)
        if not wrong[~diagonal].any():
            yield "is right except on the diagonal."
        if not wrong[diagonal].any():
            yield "is right on the diagonal, but not off it."
    if wrong.ndim >= 2 and min(wrong.shape[-2:]) > 2 and not wrong[..., 1:-1, 1:-1].any():
        yield "is right except at the border."
    for axis in range(wrong.ndim):
        along = np.moveaxis(wrong, axis, 0)
        if len(along) < FEWEST_NUMBERS:
            continue
        if not along[0].any() and along[1:].reshape(len(along) - 1, -1).any(axis=1).all():
            yield f"is right at the first position of axis {axis}, and wrong at all the others."
        if not along[:-1].any():
            yield f"is right except at the last position of axis {axis}."


def layout_relations(a: Array, e: Array) -> Iterator[str]:
    """Yield how an array is the right one with its elements moved, lost or left over."""
    if e.size and not a.size:
        yield TOO_SHORT
    if a.ndim == e.ndim:
        for i, j in itertools.combinations(range(a.ndim), 2):
            if same(a.swapaxes(i, j), e):
                yield "is transposed." if a.ndim == 2 else f"has axes {i} and {j} swapped."
        for axis in range(a.ndim):
            if same(np.flip(a, axis), e):
                yield f"is the right one backwards, along axis {axis}."
    if a.shape != e.shape and same(a.ravel(), e.ravel()):
        if a.ndim != e.ndim and same(a.squeeze(), e.squeeze()):
            change = "has lost an" if a.ndim < e.ndim else "an extra"
            yield f"has the right numbers, but {change} axis of length 1."
        yield "has the right numbers, in the wrong shape."
    if a.size == e.size > 2 and same(np.sort(a, None), np.sort(e, None)):
        yield "has the right numbers in the wrong places. Look at the order of axes and indices."
    for reduce in (np.sum, np.mean) if np.unique(e).size > 1 or np.unique(a).size > 1 else ():
        if a.ndim > e.ndim and any(same(reduce(a, axis), e) for axis in range(a.ndim)):
            yield "still has an axis whose elements should have been combined."
        if a.ndim < e.ndim and any(same(a, reduce(e, axis)) for axis in [None, *range(e.ndim)]):
            yield "has been summed or averaged over an axis that should stay."
    if a.ndim == e.ndim and a.shape != e.shape:
        shared = tuple(map(slice, np.minimum(a.shape, e.shape)))
        if same(a[shared], e[shared]):
            yield TOO_SHORT if a.size < e.size else "is right, but then goes on too long."
        for axis in np.flatnonzero(np.not_equal(a.shape, e.shape)).tolist():
            length = "short" if a.shape[axis] < e.shape[axis] else "long"
            yield f"is too {length} along axis {axis}. Look at how that size is worked out."
    if a.ndim != e.ndim:
        yield f"has too {'few' if a.ndim < e.ndim else 'many'} axes."


def sequence_relations(actual: Any, expected: Any, given: dict[str, Any]) -> Iterator[str]:
    """Yield how a list or a tuple relates to the right one."""
    own, right = ([str(fingerprint(item)) for item in each[:200]] for each in (actual, expected))
    if own == right[::-1] != right:
        yield (
            "has the right items, but backwards." if len(own) != 2 else "has its two items swapped."
        )
    for holds, text in [
        (own == right[1:], "lacks its first item."),
        (own == right[:-1], "lacks its last item."),
        (own[1:] == right, "has one item too many, at the start."),
        (own[:-1] == right, "has one item too many, at the end."),
    ]:
        if holds:
            yield text
    if any(isinstance(item, list) for item in actual) and not any(
        isinstance(item, list | tuple) for item in expected
    ):
        yield "holds lists, where their items should stand."
    yield from membership_relations(own, right, "items")
    if len(actual) == len(expected):
        wrong = [
            n
            for n, pair in enumerate(zip(actual, expected, strict=True))
            if difference(*pair, 1e-6)
        ]
        for at in wrong[:1]:
            texts = list(relations(actual[at], expected[at], given))
            if isinstance(expected, tuple) and len(wrong) == 1:
                yield from (f"is right but for item {at}, which {text}" for text in texts)
            yield from (f"holds an item that {text}" for text in texts)
            if isinstance(expected, tuple) and len(wrong) == 1 < len(expected):
                yield f"is right but for item {at} (the first is item 0)."


def membership_relations(own: list[Any], right: list[Any], noun: str) -> Iterator[str]:
    """Yield how one collection has more or fewer members than it should."""
    if own != right and Counter(own) == Counter(right):
        yield f"has the right {noun}, in the wrong order."
    elif set(own) == set(right) and len(own) > len(right):
        yield f"has the right {noun}, but some of them more than once."
    elif Counter(own) < Counter(right):
        yield f"leaves out some {noun}. Those that it has are right."
    elif Counter(own) > Counter(right):
        yield f"has all the right {noun}, but also some that don't belong."
