"""Building edited copies of syntax trees. The originals are never changed."""

from __future__ import annotations

import ast
import copy
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

# For each operator, those that may have been meant.
OPERATORS: dict[type[ast.AST], list[type[Any]]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add, ast.Div],
    ast.Mult: [ast.Div, ast.MatMult, ast.Add],
    ast.Div: [ast.Mult, ast.FloorDiv, ast.Sub],
    ast.FloorDiv: [ast.Div, ast.Mod, ast.Mult],
    ast.Mod: [ast.FloorDiv],
    ast.MatMult: [ast.Mult],
    ast.Pow: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.Lt: [ast.LtE, ast.Gt, ast.GtE, ast.NotEq],
    ast.LtE: [ast.Lt, ast.GtE, ast.Gt, ast.Eq],
    ast.Gt: [ast.GtE, ast.Lt, ast.LtE, ast.NotEq],
    ast.GtE: [ast.Gt, ast.LtE, ast.Lt, ast.Eq],
    ast.Eq: [ast.NotEq, ast.Is, ast.LtE, ast.GtE],
    ast.NotEq: [ast.Eq, ast.IsNot, ast.Lt, ast.Gt],
    ast.Is: [ast.IsNot, ast.Eq],
    ast.IsNot: [ast.Is, ast.NotEq],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}


class Edit(NamedTuple):
    """Nodes of a tree, each with its replacement, and what to tell a student of which lines."""

    replacements: dict[ast.AST, ast.AST]
    advice: str
    lines: Sequence[int]


def changed(node: Any, **fields: Any) -> Any:
    """Return a copy of a node with other values in some fields."""
    new = copy.copy(node)
    vars(new).update(fields)
    return new


def fill(form: str, node: ast.expr | None = None) -> ast.expr:
    """Parse an expression, with `node` in the place of `_`."""
    filled: ast.expr = Filler(node).visit(ast.parse(form, mode="eval").body)
    return filled


class Filler(ast.NodeTransformer):
    """Puts a node in the place of `_`."""

    def __init__(self, node: ast.expr | None) -> None:
        self.node = node

    def visit_Name(self, name: ast.Name) -> ast.expr:
        return self.node if self.node is not None and name.id == "_" else name


def renamed(node: ast.expr, names: dict[str, str]) -> ast.expr:
    """Return a copy of an expression in which some variables have other names."""
    new = copy.deepcopy(node)
    for each in ast.walk(new):
        if isinstance(each, ast.Name):
            each.id = names.get(each.id, each.id)
    return new


def with_keyword(call: ast.Call, name: str, value: str) -> Any:
    """Return a copy of a call with a keyword argument set."""
    others = [keyword for keyword in call.keywords if keyword.arg != name]
    return changed(call, keywords=[*others, ast.keyword(name, fill(value))])


def replaced(items: list[Any], at: int, item: Any) -> list[Any]:
    """Return a copy of a list with another item in one place."""
    return [*items[:at], item, *items[at + 1 :]]


def swaps(items: list[Any]) -> Iterator[list[Any]]:
    """Yield a list with each pair of its items swapped. In a long one, only neighbours are."""
    for i, j in itertools.combinations(range(len(items)), 2):
        if len(items) <= 6 or j == i + 1:
            yield replaced(replaced(items, i, items[j]), j, items[i])


def omissions(items: list[Any]) -> Iterator[list[Any]]:
    """Yield a list without each of its items."""
    return (items[:at] + items[at + 1 :] for at in range(len(items)))


def name_of(node: ast.expr) -> str:
    """Return `max` for both `max` and `np.max`."""
    return getattr(node, "attr", getattr(node, "id", ""))


def is_number(node: ast.expr) -> bool:
    """Tell whether an expression is a number, written out."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        node = node.operand
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def skeleton(node: ast.expr) -> tuple[object, ...]:
    """Return what two expressions share if they differ only in their names and numbers."""
    return tuple(type(each) for each in ast.walk(node))
