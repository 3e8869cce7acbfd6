"""Writing the body of a `forward`: short expressions nested, and few names, used again."""

from __future__ import annotations

import heapq
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

from minigrad.codegen.batch import BatchSize
from minigrad.codegen.layout import WIDTH, Names, Setting, literal
from minigrad.codegen.members import Block
from minigrad.codegen.steps import Operand, Step
from minigrad.formulas import ATOM, SIGN
from minigrad.graph import Node
from minigrad.nn.tracing import nodes_in

LONGEST_EXPRESSION, DEEPEST_NESTING = 60, 3
TEMPORARY = re.compile(r"\$(\d+)")  # a value that has no name yet
SIMPLE = r"[\w.$]+"


class Expression(NamedTuple):
    """Some source, which puts itself in brackets when a template's gap asks for a tighter one."""

    text: str
    precedence: int = ATOM
    depth: int = 0

    def __format__(self, least: str) -> str:
        return self.text if self.precedence >= int(least or 0) else f"({self.text})"


class Statements:
    """Turns a block's steps into lines. `variables` names the numbers that vary by instance."""

    def __init__(self, block: Block, inputs: list[str], variables: Mapping[str, str]) -> None:
        self.block, self.inputs = block, inputs
        self.values = dict(zip(block.inputs, map(Expression, inputs), strict=True))
        self.numbers = {
            id(number): f"self.{variables[column]}"
            if column in variables
            else literal(number.value)
            for column, number in block.numbers().items()
        }
        self.assignments: list[tuple[list[str], str]] = []
        self.count = 0

    def lines(self) -> list[str]:
        """Return every statement, the `return` included."""
        uses = Counter(node for step in self.block.steps for node in step.inputs)
        # Each item of a dict gets a name, so that it fits beside its key.
        uses.update(nodes_in(self.block.result) * (2 if isinstance(self.block.result, dict) else 1))
        for step in self.block.steps:
            expression = self.fitted(step)
            if len(step.outputs) == 1 and uses[step.outputs[0]] == 1:
                self.values[step.outputs[0]] = expression
            else:
                self.assign(step.outputs, expression)
        result = self.returned(self.block.result)
        if isinstance(self.block.result, tuple) and len(self.block.result) > 1:
            result = result[1:-1] if len(result) < LONGEST_EXPRESSION else result
        return self.named([*self.assignments, ([], result)])

    def fitted(self, step: Step) -> Expression:
        """Write a step, first giving lines of their own to operands that make it hard to read."""
        gaps = Counter(re.findall(r"\{(\d+)", step.spelling.template))
        for position, operand in enumerate(step.spelling.operands):
            is_repeated = gaps[str(position)] > 1
            if isinstance(operand, Node) and is_repeated and self.values[operand].depth:
                self.assign([operand], self.values[operand])
        expression = self.written(step)
        nested = [node for node in step.inputs if self.values[node].depth]
        for node in sorted(nested, key=lambda node: -len(self.values[node].text)):
            if len(expression.text) <= LONGEST_EXPRESSION and expression.depth <= DEEPEST_NESTING:
                return expression
            self.assign([node], self.values[node])
            if len(nested) < WIDTH:  # any more can't fit on a line, so all will be named
                expression = self.written(step)
        return self.written(step)

    def written(self, step: Step) -> Expression:
        """Fill the gaps of a step's template."""
        operands = [self.operand(operand) for operand in step.spelling.operands]
        text = step.spelling.template.format(*operands)
        if re.fullmatch(rf"{SIMPLE} \*\* -?{SIMPLE}", text):
            text = text.replace(" ** ", "**")
        depth = 1 + max((operand.depth for operand in operands), default=0)
        return Expression(text, step.spelling.precedence, depth)

    def operand(self, operand: Operand) -> Expression:
        """Return the source of one operand."""
        if isinstance(operand, Node):
            return self.values[operand]
        text = self.numbers[id(operand)] if isinstance(operand, Setting) else operand
        return Expression(text, SIGN if text.startswith("-") else ATOM)

    def assign(self, nodes: list[Node], expression: Expression) -> None:
        """Give some values a statement of their own."""
        targets = [f"${self.count + position}" for position in range(len(nodes))]
        self.count += len(nodes)
        self.assignments.append((targets, expression.text))
        self.values.update(zip(nodes, map(Expression, targets), strict=True))

    def returned(self, result: Any) -> str:
        """Write what `forward` returns, in its tuples, lists and dicts."""
        if result is None or isinstance(result, Node):
            return "None" if result is None else self.values[result].text
        if isinstance(result, dict):
            if not all(isinstance(key, str | int) for key in result):
                raise TypeError("A dict of outputs needs strings or integers for its keys.")
            pairs = [f"{literal(key)}: {self.returned(item)}" for key, item in result.items()]
            return f"{{{', '.join(pairs)}}}"
        items = ", ".join(map(self.returned, result))
        return f"[{items}]" if isinstance(result, list) else f"({items}{',' * (len(result) == 1)})"

    def named(self, statements: list[tuple[list[str], str]]) -> list[str]:
        """Name the temporaries. A name is free again once its value has been read for good."""
        last_read = {
            found[0]: line
            for line, (_, text) in enumerate(statements)
            for found in TEMPORARY.finditer(text)
        }
        supply = Names(self.inputs)
        names: list[str] = []
        slots: dict[str, int] = {}
        free: list[int] = []
        lines = []
        for line, (targets, text) in enumerate(statements):
            for read in {found[0] for found in TEMPORARY.finditer(text)}:
                if last_read[read] == line:
                    heapq.heappush(free, slots[read])
            text = TEMPORARY.sub(lambda found: names[slots[found[0]]], text)
            for target in targets:
                if not free:
                    free.append(len(names))
                    names.append(supply.fresh("h"))
                slots[target] = heapq.heappop(free)
            left = ", ".join(names[slots[t]] if t in last_read else "_" for t in targets)
            left = f"({left})" if len(left) > LONGEST_EXPRESSION // 3 else left
            lines.append(f"{left} = {text}" if targets else f"return {text}")
        return lines


def is_size(node: Node) -> bool:
    """Tell whether a node stands for a Python integer, and not for an array."""
    return isinstance(node.op, BatchSize)
