"""Small edits that change, move or remove a whole statement."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from minigrad.course.diagnosis.syntax import OPERATORS, Edit, changed, fill, swaps


def statement_edits(nodes: Sequence[ast.AST]) -> Iterator[Edit]:
    """Yield the edits to each block of statements in these nodes."""
    for node in nodes:
        for field, block in ast.iter_fields(node):
            is_block = field in ("body", "orelse") and isinstance(block, list)
            for at in range(len(block)) if is_block else []:
                for new, advice, shown in block_edits(block, at):
                    edited = changed(node, **{field: new or [ast.Pass()]})
                    yield Edit({node: edited}, advice, [each.lineno for each in shown])


def block_edits(block: list[Any], at: int) -> Iterator[tuple[list[Any], str, list[ast.stmt]]]:
    """Yield a block with one statement edited, with the advice and the statements to point at."""
    before, this, after = block[:at], block[at], block[at + 1 :]
    if isinstance(this, ast.Expr) and isinstance(this.value, ast.Constant):
        return  # a docstring
    inside = "Look at its indent: which loop, test or function is it inside?"
    if isinstance(this, ast.For | ast.While | ast.If | ast.With | ast.FunctionDef):
        first, last = this.body[0], this.body[-1]
        if len(this.body) > 1:
            yield [*before, changed(this, body=this.body[:-1]), last, *after], inside, [last]
            yield [*before, first, changed(this, body=this.body[1:]), *after], inside, [first]
        for moved in after[:1]:
            yield [*before, changed(this, body=[*this.body, moved]), *after[1:]], inside, [moved]
        for index, moved in enumerate(before):
            if isinstance(moved, ast.Assign):
                rest = before[:index] + before[index + 1 :]
                yield [*rest, changed(this, body=[moved, *this.body]), *after], inside, [moved]
    if isinstance(this, ast.If) and this.orelse:
        advice = "Look at whether it should run only when the test before it fails."
        yield [*before, changed(this, orelse=[]), *this.orelse, *after], advice, this.orelse[:1]
        if isinstance(other := this.orelse[0], ast.If):
            swapped = changed(other, orelse=[changed(this, orelse=other.orelse)])
            yield [*before, swapped, *after], "Look at which test comes first.", [this, other]
    for new, advice in rewritten(this):
        yield [*before, new, *after], advice, [this]
    for other in after[:1]:
        yield [*before, other, this, *after[1:]], "Look at what comes first.", [this, other]
    yield before + after, "Ask yourself what it is there for.", [this]


def rewritten(node: ast.stmt) -> Iterator[tuple[ast.stmt, str]]:
    """Yield statements of another kind that a student may have meant, with the advice."""
    old = "Look at what becomes of the value that was there before."
    order = "Look at the order of the things in it."
    if isinstance(node, ast.AugAssign):
        for op in OPERATORS.get(type(node.op), []):
            yield changed(node, op=op()), "Look at its operators."
        value = ast.BinOp(fill(ast.unparse(node.target)), node.op, node.value)
        yield ast.Assign([node.target], value), "Look at whether it should work in place."
        yield ast.Assign([node.target], node.value), old
    elif isinstance(node, ast.Assign) and isinstance(
        target := node.targets[0], ast.Name | ast.Subscript
    ):
        for op in (ast.Add, ast.Sub, ast.Mult):
            yield ast.AugAssign(target, op(), node.value), old
        whole = changed(fill("_[...]", fill(ast.unparse(target))), ctx=ast.Store())
        yield changed(node, targets=[whole]), "Look at whether it should work in place."
    elif isinstance(node, ast.Assign):
        for items in swaps(getattr(node.targets[0], "elts", [])):
            yield changed(node, targets=[changed(node.targets[0], elts=items)]), order
    elif isinstance(node, ast.For):
        for items in swaps(getattr(node.target, "elts", [])):
            yield changed(node, target=changed(node.target, elts=items)), order
    elif isinstance(node, ast.Expr):
        lost = "Look at what becomes of its result."
        yield ast.Return(node.value), lost
        for name in dict.fromkeys(n.id for n in ast.walk(node) if isinstance(n, ast.Name)):
            yield ast.Assign([ast.Name(name, ast.Store())], node.value), lost
    elif isinstance(node, ast.If) and not node.orelse:
        yield ast.While(node.test, node.body, []), "Look at whether once is enough."
    elif isinstance(node, ast.Break | ast.Continue):
        other = ast.Continue() if isinstance(node, ast.Break) else ast.Break()
        yield other, "Look at whether the loop should end there, or go on."
