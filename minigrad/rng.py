"""The one source of randomness behind initial weights, shuffling and dropout."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@functools.cache
def generator() -> np.random.Generator:
    """Return the library's random generator."""
    return np.random.Generator(np.random.PCG64())


def manual_seed(seed: int) -> None:
    """Make everything random that follows repeatable."""
    generator().bit_generator.state = np.random.PCG64(seed).state


@contextmanager
def rewinding() -> Iterator[None]:
    """Put the generator back afterwards, as if the block had drawn nothing."""
    state = generator().bit_generator.state
    try:
        yield
    finally:
        generator().bit_generator.state = state
