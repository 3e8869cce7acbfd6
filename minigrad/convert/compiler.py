"""Turning traces of a whole model into a program for each of its modules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from minigrad.convert.program import BatchAxis, Instruction, Program, Register
from minigrad.convert.trace import (
    Call,
    Literal,
    Member,
    PerExample,
    Step,
    Value,
    leaves,
    map_leaves,
    operands,
)


class NotSelfContainedError(Exception):
    """A call uses something that is neither among its arguments nor inside its module."""


class Compiler:
    """Gathers programs by module and mode. `aliases` lists every dotted name of each member.

    A call that can't stand alone is inlined: its steps become those of its caller.
    """

    def __init__(self, aliases: Mapping[str, list[str]]) -> None:
        self.aliases = aliases
        self.programs: dict[str, dict[bool, Program]] = defaultdict(dict)

    def add(self, root: Call) -> None:
        """Make the programs for one trace."""
        self.inline_within(root, set())
        self.programs[""][root.training] = self.compile(root)

    def inline_within(self, call: Call, used_later: set[Value]) -> None:
        """Give each call inside `call` its program, or else inline it."""
        used = used_later | set(leaves(call.result, Value))
        steps: list[Step | Call] = []
        for step in reversed(call.steps):
            replacement = [step]
            if isinstance(step, Call) and not step.is_layer:
                made = step.made()
                self.inline_within(step, used & made)
                if (used & made) - set(leaves(step.result, Value)) or not self.adopt(step):
                    replacement = step.steps
                    call.reads_shapes |= step.reads_shapes
            used.update(value for each in replacement for value in operands(each, Value))
            steps += reversed(replacement)
        call.steps = steps[::-1]

    def adopt(self, call: Call) -> bool:
        """Make a call its module's program, unless it can't be one or the module has another."""
        try:
            program = self.compile(call)
        except NotSelfContainedError:
            return False
        known = self.programs[call.path].setdefault(call.training, program)
        if known != program:
            return False
        known.shapes += [shapes for shapes in program.shapes if shapes not in known.shapes]
        return True

    def compile(self, call: Call) -> Program:
        """Number a call's values, and name its members as its own module does."""
        registers = {arg: Register(n) for n, arg in enumerate(call.args)}
        count, instructions = len(registers), []
        batch = None

        def local(operand: Any) -> Any:
            nonlocal batch
            if isinstance(operand, Value | Member) and operand in registers:
                return registers[operand]
            if isinstance(operand, Value):
                raise NotSelfContainedError
            if isinstance(operand, Member):
                return self.member(operand.name, call.path)
            if isinstance(operand, PerExample) or (
                isinstance(operand, Literal) and operand.batch_axis is not None
            ):
                batch = batch_axis(call)
            return operand

        target: Member | str
        for step in call.steps:
            args = map_leaves(local, step.args)
            if isinstance(step, Call):
                target, keywords = self.member(step.path, call.path), {}
            else:
                target, keywords = step.op, map_leaves(local, step.keywords)
            instructions.append(Instruction(target, args, keywords, len(step.outputs)))
            for output in step.outputs:
                if isinstance(output, Value):
                    registers.setdefault(output, Register(count))
                count += 1
        result = map_leaves(local, call.result)
        shapes = [[shape_of(arg) for arg in call.args]] if call.reads_shapes else []
        return Program(len(call.args), instructions, result, batch, shapes)

    def member(self, name: str, owner: str) -> Member:
        """Return a member of the model under the name that it has within the module `owner`."""
        prefix = f"{owner}." if owner else ""
        for alias in self.aliases[name]:
            if alias.startswith(prefix):
                return Member(alias.removeprefix(prefix))
        raise NotSelfContainedError


def shape_of(operand: Any) -> Any:
    """Return an input's shape, with None for the batch's axis. Any shape will do for a weight."""
    if not isinstance(operand, Value):
        return None
    return tuple(None if isinstance(size, PerExample) else size for size in operand.shape)


def batch_axis(call: Call) -> BatchAxis:
    """Find an axis of a call's inputs from which to read the batch size."""
    for position, arg in enumerate(call.args):
        for axis, size in enumerate(arg.shape if isinstance(arg, Value) else ()):
            if isinstance(size, PerExample):
                return BatchAxis(position, axis, int(size.count))
    raise NotSelfContainedError
