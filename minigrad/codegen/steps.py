"""The statements of a group, and the signature that tells whether two groups have the same."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from minigrad.codegen.layout import Setting
from minigrad.formulas import ATOM
from minigrad.graph import Node
from minigrad.replaceable import replaceable

# A value of the graph, an attribute such as "self.weight", or a number that may vary by instance.
Operand = Node | str | Setting


class Spelling(NamedTuple):
    """How to write one op or call: a format string, and what goes into its gaps.

    The gap {0:3} puts operand 0 in brackets unless its precedence is at least 3, a product's.
    """

    template: str
    operands: Sequence[Operand]
    precedence: int = ATOM


@dataclass(eq=False)
class Step:
    """One op or one call of a layer. `label` says what it does, but not to which values."""

    label: str
    inputs: list[Node]
    outputs: list[Node]
    spelling: Spelling = field(default=Spelling("", ()), repr=False)

    @staticmethod
    def spelt(spelling: Spelling, outputs: list[Node]) -> Step:
        """Return the step that is written as `spelling`."""
        inputs = [operand for operand in spelling.operands if isinstance(operand, Node)]
        label = " ".join([spelling.template, *map(stand_in, spelling.operands)])
        return Step(label, inputs, outputs, spelling)


def stand_in(operand: Operand) -> str:
    """Return what a label shows of an operand: an attribute's name, but no number or value."""
    if isinstance(operand, str):
        return operand
    return "#" if isinstance(operand, Setting) else "_"


@replaceable
def group_signature(steps: list[Step], inputs: list[Node], outputs: list[Node]) -> Hashable:
    """Return a hashable value that is equal for two groups exactly when they are built alike.

    A step has a `.label`, which is a string, and lists of nodes `.inputs` and `.outputs`. It reads
    only the group's `inputs` and the outputs of earlier steps. Two groups are alike if renaming
    the nodes of one gives the other: the same inputs, steps and outputs, all in the same order.
    """
    values = [*inputs, *(node for step in steps for node in step.outputs)]
    number = {node: position for position, node in enumerate(values)}
    body = tuple(
        (step.label, tuple(number[node] for node in step.inputs), len(step.outputs))
        for step in steps
    )
    return len(inputs), body, tuple(number[node] for node in outputs)


@replaceable
def is_chain(steps: list[Step], inputs: list[Node], outputs: list[Node]) -> bool:
    """Return True if a `Sequential` of the steps, of which there is at least one, would do.

    That is so when one value goes in, each step takes just the latest value and gives one new one,
    and just the last comes out. Like the group, each step has lists `.inputs` and `.outputs`.
    """
    latest = inputs
    for step in steps:
        if len(latest) != 1 or step.inputs != latest:
            return False
        latest = step.outputs
    return len(latest) == 1 and outputs == latest
