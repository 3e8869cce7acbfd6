"""A trace: the ATen ops that a PyTorch model ran, nested in the calls of its modules."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minigrad.graph import Array


@dataclass(eq=False)
class Value:
    """A tensor that is worked out from the model's inputs or weights, or drawn at random."""

    shape: tuple[Any, ...]


@dataclass(frozen=True)
class Member:
    """A parameter, a buffer or a module, by its dotted name."""

    name: str


@dataclass(eq=False)
class Literal:
    """Any other tensor, such as a fixed mask. Along `batch_axis`, each example has a copy."""

    array: Array
    batch_axis: int | None = None

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Literal)
            and self.batch_axis == other.batch_axis
            and np.array_equal(self.array, other.array, equal_nan=True)
        )


@dataclass(frozen=True)
class PerExample:
    """The number `count` times the batch size."""

    count: float


@dataclass(eq=False)
class Step:
    """One op. `path` names the module that ran it."""

    op: str
    args: list[Any]
    keywords: dict[str, Any]
    outputs: list[Value]
    path: str


@dataclass(eq=False)
class Call:
    """One call of a module. A layer that minigrad has too is not looked into, and has no steps."""

    path: str
    args: list[Value | Member | Literal]
    training: bool
    is_layer: bool = False
    reads_shapes: bool = False
    steps: list[Step | Call] = field(default_factory=list)
    result: Any = None

    @property
    def outputs(self) -> list[Any]:
        """The tensors in the result."""
        return leaves(self.result, Value | Member | Literal)

    def walk(self) -> Iterator[Step | Call]:
        """Yield this call, and every step and call inside it."""
        yield self
        for step in self.steps:
            yield from step.walk() if isinstance(step, Call) else [step]

    def made(self) -> set[Value]:
        """Return the values that come into being during this call."""
        makers = [step for step in self.walk() if isinstance(step, Step) or step.is_layer]
        return {value for step in makers for value in step.outputs}


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """Apply `function` to everything in some nested tuples, lists and dicts."""
    if isinstance(tree, dict):
        return {key: map_leaves(function, item) for key, item in tree.items()}
    if isinstance(tree, tuple | list):
        items = [map_leaves(function, item) for item in tree]
        return items if isinstance(tree, list) else tuple(items)
    return function(tree)


def leaves(tree: Any, kind: Any) -> list[Any]:
    """Return everything of one kind in some nested tuples, lists and dicts."""
    found: list[Any] = []
    map_leaves(found.append, tree)
    return [leaf for leaf in found if isinstance(leaf, kind)]


def operands(step: Step | Call, kind: Any) -> list[Any]:
    """Return the arguments of one kind that a step or a call is given."""
    return leaves([step.args, step.keywords] if isinstance(step, Step) else step.args, kind)


def prune(call: Call, needed: set[Value]) -> None:
    """Remove the steps that lead neither to the call's result nor to a `needed` value."""
    needed.update(leaves(call.result, Value))
    kept = []
    for step in reversed(call.steps):
        if not needed.isdisjoint(step.made() if isinstance(step, Call) else step.outputs):
            if isinstance(step, Call):
                prune(step, needed)
            while isinstance(step, Step) and step.outputs[-1] not in needed:
                step.outputs.pop()  # such as the positions that come with a maximum
            needed.update(operands(step, Value))
            kept.append(step)
    call.steps = kept[::-1]
