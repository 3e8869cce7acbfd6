"""The one source of randomness behind initial weights, shuffling and dropout."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from minigrad.context import is_looking


@functools.cache
def streams() -> list[np.random.Generator]:
    """Return two generators: the main one, and one for whatever is drawn while looking."""
    return [np.random.Generator(np.random.PCG64()) for _ in range(2)]


def generator() -> np.random.Generator:
    """Return the library's random generator."""
    return streams()[is_looking.get()]


def manual_seed(seed: int) -> None:
    """Make everything random that follows repeatable."""
    start = np.random.PCG64(seed)
    for stream, bits in zip(streams(), [start, start.jumped()], strict=True):
        stream.bit_generator.state = bits.state


@contextmanager
def rewinding() -> Iterator[None]:
    """Put the generator back afterwards, as if the block had drawn nothing."""
    state = generator().bit_generator.state
    try:
        yield
    finally:
        generator().bit_generator.state = state
