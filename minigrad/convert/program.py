"""What a converted module runs in place of its Python `forward`. Nothing here needs PyTorch."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from minigrad import nn
from minigrad.convert.aten import RULES
from minigrad.convert.trace import Literal, Member, PerExample, leaves, map_leaves
from minigrad.graph import Node, constant, current_scope
from minigrad.shapes import Shape, ShapeError


@dataclass(frozen=True)
class Register:
    """A value, by number: a program's inputs come first, then each instruction's results."""

    number: int


class Instruction(NamedTuple):
    """The call of a member, or of the rule for an ATen op."""

    target: Member | str
    args: list[Any]
    keywords: dict[str, Any]
    results: int = 1


class BatchAxis(NamedTuple):
    """An axis of one of the inputs, whose length is `per_example` times the batch size."""

    position: int
    axis: int
    per_example: int


@dataclass
class Program:
    """A module's `forward` in one mode.

    If its Python code read a size, it is right only for the listed `shapes` of its inputs.
    """

    inputs: int
    instructions: list[Instruction]
    result: Any
    batch: BatchAxis | None
    shapes: list[list[Shape | None]] = field(default_factory=list, compare=False)

    def __call__(self, module: nn.Module, inputs: Sequence[Node]) -> Any:
        self.check(inputs)
        values = list(inputs)

        def resolve(operand: Any) -> Any:
            match operand:
                case Register(number):
                    return values[number]
                case Member(name):
                    return functools.reduce(getattr, name.split("."), module)
                case PerExample(count):
                    return count * self.batch_size(inputs)
                case Literal(array, None):
                    return constant(array)
                case Literal(array, axis):
                    return constant(np.concatenate([array] * self.batch_size(inputs), axis))
            return operand

        for target, args, keywords, results in self.instructions:
            function = resolve(target) if isinstance(target, Member) else RULES[target]
            result = function(*map_leaves(resolve, args), **map_leaves(resolve, keywords))
            nodes = leaves(result, Node)
            if isinstance(target, Member) and len(nodes) != results:
                raise TypeError(
                    f"{current_scope.get()} needs {results} result(s) from {target.name!r}, but "
                    f"got {len(nodes)}. If their modes differ, call train() or eval() on both."
                )
            values += nodes[:results]
        return map_leaves(resolve, self.result)

    def check(self, inputs: Sequence[Node]) -> None:
        """Refuse inputs for which the original might have run other ops."""
        if len(inputs) != self.inputs:
            raise TypeError(
                f"{current_scope.get()} takes the {self.inputs} tensor(s) that it was given in "
                f"PyTorch, by position, but got {len(inputs)}."
            )
        given = [node.shape for node in inputs]
        if self.shapes and not any(all(map(allows, shapes, given)) for shapes in self.shapes):
            wanted, found = (" and ".join(map(str, each)) for each in (self.shapes[0], given))
            raise ShapeError(
                f"{current_scope.get()} reads its input's sizes, so it was converted for the shape "
                f"{wanted}, in which None is any batch size, but it got {found}.\n"
                "Call mg.from_torch again, with an example of the new size."
            )

    def batch_size(self, inputs: Sequence[Node]) -> int:
        """Return the number of examples that the whole model was given."""
        assert self.batch is not None
        shape = inputs[self.batch.position].shape
        if shape is None or (length := shape[self.batch.axis]) is None:
            raise ShapeError(
                f"{current_scope.get()} reads the batch size, but its input has shape {shape}. "
                "Pass an array, or a variable with every size given."
            )
        return length // self.batch.per_example


def allows(wanted: Shape | None, given: Shape | None) -> bool:
    """Tell whether a shape is known to be the wanted one, in which None stands for anything."""
    if wanted is None or given is None:
        return wanted is None
    pairs = zip(wanted, given, strict=False)
    return len(wanted) == len(given) and all(a in (None, b) for a, b in pairs)


class Converted(nn.Module):
    """A module that came from PyTorch, with a program for each mode in which it was seen to run."""

    lends_mode = True  # to the batch norm that the rule for `batch_norm` makes
    _programs: dict[bool, Program]
    _obstacle: str  # what kept the model from being traced in training, if anything did

    def forward(self, *inputs: Node) -> Any:
        if not self._programs:
            raise NotImplementedError(
                f"{current_scope.get()} can't be called by itself: the PyTorch model never called "
                "it, or shared values with it other than as arguments and results."
            )
        mode = bool(self.training)
        if mode not in self._programs and self._obstacle:
            raise NotImplementedError(
                f"This model came over for eval mode only: call model.eval().\n{self._obstacle}"
            )
        return (self._programs.get(mode) or self._programs[not mode])(self, inputs)


class FixedModes(nn.Module):
    """A model that keeps some modules in one mode, as a detector does with its batch norms."""

    _fixed_modes: dict[str, bool]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for name, module in self.named_modules():
            module.training = self._fixed_modes.get(name, module.training)
        return self
