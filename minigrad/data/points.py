"""Small data sets of points in the plane, in two classes that no straight line separates."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from minigrad.graph import Array


def moons(along: Array, labels: Array) -> Array:
    """Two half circles, each reaching into the other's hollow."""
    side, angle = 1 - 2 * labels, np.pi * along
    return side * np.array([0.6 * np.cos(angle) - 0.3, 0.7 * np.sin(angle) - 0.15])


def rings(along: Array, labels: Array) -> Array:
    """One circle inside another."""
    angle = 2 * np.pi * along
    return (0.35 + 0.5 * labels) * np.array([np.cos(angle), np.sin(angle)])


def quadrants(along: Array, labels: Array) -> Array:
    """Four arcs, of which the opposite ones belong together."""
    half, within = np.divmod(2 * along, 1)
    angle = np.pi / 2 * (2 * half + labels + 0.2 + 0.6 * within)
    return 0.75 * np.array([np.cos(angle), np.sin(angle)])


def spirals(along: Array, labels: Array) -> Array:
    """Two arms that wind round each other."""
    angle = np.pi * (2.5 * along + labels)
    return (0.12 + 0.85 * along) * np.array([np.cos(angle), np.sin(angle)])


# Each shape places a point, given its class and how far along that class's curve it is (0 to 1).
SHAPES: dict[str, Callable[[Array, Array], Array]] = {
    shape.__name__: shape for shape in (moons, rings, quadrants, spirals)
}


def points(shape: str, count: int = 200, noise: float = 0.04, seed: int = 0) -> tuple[Array, Array]:
    """Return `count` points within about 1 of the origin, and their labels, which are 0 or 1.

    >>> inputs, labels = points("rings")
    >>> inputs.shape, labels.shape
    ((200, 2), (200,))
    """
    if shape not in SHAPES:
        raise ValueError(f"The shape must be one of {', '.join(SHAPES)}, not {shape!r}.")
    labels = np.arange(count) % 2
    exact = SHAPES[shape](np.arange(count) / count, labels).T
    return np.random.default_rng(seed).normal(exact, noise).astype(np.float32), labels
