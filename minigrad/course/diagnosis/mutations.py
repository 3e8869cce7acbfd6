"""Small edits to a program's expressions, each of which undoes a common kind of slip."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from minigrad.course.diagnosis.statement_edits import statement_edits
from minigrad.course.diagnosis.syntax import (
    OPERATORS,
    Edit,
    changed,
    fill,
    is_number,
    name_of,
    omissions,
    renamed,
    replaced,
    skeleton,
    swaps,
    with_keyword,
)

Expressions = Iterator[ast.expr]
Mutation = Callable[[Any], Expressions]

# Functions that are easily taken for one another.
FAMILIES = [
    "max min argmax argmin maximum minimum",
    "sum mean max prod",
    "nansum sum", "nanmax max", "nanmean mean", "nanargmax argmax",
    "std var", "any all", "sort argsort", "triu tril", "dot outer multiply",
    "append extend", "add update", "zeros ones", "empty zeros", "zeros_like ones_like",
    "empty_like zeros_like", "exp log", "log2 log10 log", "sin cos", "sqrt square",
    "floor ceil", "isnan isinf isfinite", "reshape transpose", "stack concatenate",
    "keys values items", "list tuple set sorted", "repeat tile", "rand randn", "pop popleft",
    "normal uniform", "ndim size", "np mg", "math np", "math mg",
]  # fmt: skip
REDUCTIONS = {"sum", "mean", "max", "min", "var", "std", "argmax", "argmin", "softmax", "norm"}
AXES = ["0", "1", "-1", "2", "-2", "None", "(2, 3)", "(1, 2)", "(0, 1)", "(0, 2, 3)", "(-2, -1)"]

# Edited programs start with this. A shape that is repeated a few times asks for all the memory.
PRELUDE = """
import numpy as np

def _times(a, b):
    assert not isinstance(a, list | tuple) and not isinstance(b, list | tuple)
    return a * b
"""


class Mutator:
    """Proposes edits to the functions of a program. `words` are other names that it might use."""

    def __init__(self, tree: ast.Module, words: Sequence[str] = ()) -> None:
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        self.nodes = [node for function in functions for node in ast.walk(function)]
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.expressions = [n for n in self.nodes if isinstance(n, ast.expr) and self.is_value(n)]
        names = [node for node in self.nodes if isinstance(node, ast.Name)]
        variables = [node.arg for node in self.nodes if isinstance(node, ast.arg)]
        variables += [node.id for node in names if isinstance(node.ctx, ast.Store)]
        variables += [word for word in words if word.startswith("self.")]
        text = [ast.unparse(node) for node in self.expressions]
        # A variable that is seldom read is the likeliest to have been forgotten.
        self.variables = sorted(dict.fromkeys(variables), key=text.count)
        self.classes = [word for word in words if word[0].isupper()]

    def is_value(self, node: ast.expr) -> bool:
        """Tell whether a node is an expression for which any other could stand."""
        parent = self.parents.get(node)
        return (
            isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            and not isinstance(node, ast.Starred | ast.Slice | ast.FormattedValue)
            and not isinstance(parent, ast.Expr | ast.JoinedStr | ast.arg)
        )

    def edits(self) -> Iterator[Iterator[Edit]]:
        """Yield the edits of each kind, with the likeliest and most telling kinds first."""
        slips: list[tuple[Mutation, str]] = [
            (self.signs, "Look at its signs."),
            (self.brackets, "Look at its brackets: what is worked out first?"),
            (self.operators, "Look at its operators."),
            (self.comparisons, "Look at what it tests, and at the cases on the boundary."),
            (self.axes, "Look at the axes that it works along, and at those that it leaves."),
            (self.orders, "Look at the order of the things in it."),
            (self.functions, "Look at the functions that it calls: is each the one you mean?"),
            (self.flags, "Look at each `True` and `False` in it."),
            (self.packing, "Look at how its values are handed on: one by one, or as a list?"),
            (self.copies, "Look at whether it makes something new, or shares what was there."),
        ]
        yield from itertools.starmap(self.single, slips)
        yield statement_edits(self.nodes)
        yield self.single(self.names, "Look at the names in it: is each the one you mean?")
        counting = (self.numbers, "Look at its numbers, and any counting that it does.")
        yield self.single(*counting)
        yield self.single(self.removals, "It does something that it shouldn't.")
        yield from itertools.starmap(self.double, [*slips, counting])
        yield self.single(self.additions, "Something is missing from it.")
        yield self.single(self.terms, "Something is missing from it.")

    def single(self, mutate: Mutation, advice: str) -> Iterator[Edit]:
        """Yield the edits of one kind, to each expression in turn."""
        for node in self.expressions:
            yield from (Edit({node: new}, advice, [node.lineno]) for new in mutate(node))

    def double(self, mutate: Mutation, advice: str) -> Iterator[Edit]:
        """Yield the same edit to two like expressions, since a slip is often made twice."""
        shapes = {node: skeleton(node) for node in self.expressions if any(mutate(node))}
        for a, b in itertools.combinations(shapes, 2):
            if shapes[a] == shapes[b] and not isinstance(a, ast.Name) and not is_number(a):
                for new_a, new_b in zip(mutate(a), mutate(b), strict=False):
                    yield Edit({a: new_a, b: new_b}, advice, [a.lineno, b.lineno])

    def is_operand(self, node: ast.expr) -> bool:
        """Tell whether an expression is a result, or takes part in arithmetic."""
        parent = self.parents[node]
        if isinstance(parent, ast.Tuple | ast.List):
            return not isinstance(self.parents[parent], ast.Call | ast.Subscript)
        places = ast.BinOp | ast.Return | ast.Assign | ast.AugAssign | ast.IfExp | ast.ListComp
        return isinstance(parent, places) and not isinstance(node, ast.Tuple | ast.List | ast.Dict)

    def is_argument(self, node: ast.expr) -> bool:
        """Tell whether an expression is passed to a function."""
        parent = self.parents[node]
        return isinstance(parent, ast.keyword) or (
            isinstance(parent, ast.Call) and node in parent.args
        )

    def is_test(self, node: ast.expr) -> bool:
        """Tell whether an expression is used as a condition."""
        parent = self.parents[node]
        is_negated = isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not)
        tests = [getattr(parent, "test", None), *getattr(parent, "ifs", [])]
        return is_negated or isinstance(parent, ast.BoolOp) or node in tests

    def signs(self, node: ast.expr) -> Expressions:
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            yield node.operand
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            yield changed(node, op=OPERATORS[type(node.op)][0]())
        if self.is_operand(node) or (self.is_argument(node) and isinstance(node, ast.Name)):
            yield fill("-_", node)

    def brackets(self, node: ast.expr) -> Expressions:
        if (
            isinstance(node, ast.Call)
            and node.args
            and isinstance(inner := node.args[0], ast.BinOp)
        ):
            yield changed(inner, left=changed(node, args=[inner.left, *node.args[1:]]))
        if not isinstance(node, ast.BinOp):
            return
        left, right = node.left, node.right
        if isinstance(left, ast.BinOp):
            yield changed(left, right=changed(node, left=left.right))
            yield changed(left, left=changed(node, left=left.left))
        if isinstance(right, ast.BinOp):
            yield changed(right, left=changed(node, right=right.left))
        for side in ("left", "right"):  # f(a) + b for f(a + b)
            call = getattr(node, side)
            if isinstance(call, ast.Call) and call.args:
                yield changed(call, args=[changed(node, **{side: call.args[0]}), *call.args[1:]])

    def operators(self, node: ast.expr) -> Expressions:
        if isinstance(node, ast.BinOp):
            yield from (changed(node, op=op()) for op in OPERATORS.get(type(node.op), []))
            # A power of anything but a small number could take for ever in a single step.
            if isinstance(node.right, ast.Constant) and node.right.value in (0.5, 2, 3):
                yield changed(node, op=ast.Pow())

    def comparisons(self, node: ast.expr) -> Expressions:
        if isinstance(node, ast.Compare):
            for at, op in enumerate(node.ops):
                for other in OPERATORS[type(op)]:
                    yield changed(node, ops=replaced(node.ops, at, other()))
        elif isinstance(node, ast.BoolOp):
            yield changed(node, op=ast.Or() if isinstance(node.op, ast.And) else ast.And())
            yield from node.values
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            yield node.operand
        if self.is_test(node):
            yield from (fill(form, node) for form in ("not _", "_ is not None", "True", "False"))
            for name in self.variables if not isinstance(self.parents[node], ast.BoolOp) else []:
                yield from (
                    fill(f"_ and {test}", node) for test in (f"not {name}", f"{name} is not None")
                )

    def axes(self, node: ast.expr) -> Expressions:
        if not isinstance(node, ast.Call):
            return
        named = {keyword.arg: at for at, keyword in enumerate(node.keywords)}
        if "axis" not in named and name_of(node.func) not in REDUCTIONS:
            return
        axes = [name for name in self.variables if "axis" in name or "axes" in name] + AXES
        yield with_keyword(node, "keepdims", "True")
        yield with_keyword(node, "keepdims", "False")
        for axis in axes:
            yield with_keyword(node, "axis", axis)
            if "keepdims" not in named:
                yield with_keyword(with_keyword(node, "axis", axis), "keepdims", "True")
            if node.args and is_number(node.args[-1]):
                yield changed(node, args=[*node.args[:-1], fill(axis)])

    def orders(self, node: ast.expr) -> Expressions:
        if isinstance(node, ast.BinOp):
            yield changed(node, left=node.right, right=node.left)
        elif isinstance(node, ast.IfExp):
            yield changed(node, body=node.orelse, orelse=node.body)
        elif isinstance(node, ast.Call):
            yield from (changed(node, args=args) for args in swaps(node.args))
            if node.args and isinstance(inner := node.args[0], ast.Call) and inner.args:
                outer = changed(node, args=[inner.args[0], *node.args[1:]])
                yield changed(inner, args=[outer, *inner.args[1:]])
        elif isinstance(node, ast.Tuple | ast.List):
            yield from (changed(node, elts=items) for items in swaps(node.elts))
        if getattr(self.parents[node], "iter", None) is node or isinstance(
            self.parents[node], ast.Return
        ):
            yield fill("[*_][::-1]", node)

    def functions(self, node: ast.expr) -> Expressions:
        name = name_of(node)
        for family in (each.split() for each in FAMILIES if name in each.split()):
            for other in family:
                if other != name:
                    yield changed(node, **{"id" if isinstance(node, ast.Name) else "attr": other})

    def flags(self, node: ast.expr) -> Expressions:
        if isinstance(node, ast.Constant) and isinstance(node.value, bool):
            yield fill(str(not node.value))

    def packing(self, node: ast.expr) -> Expressions:
        if isinstance(node, ast.Call):
            for at, item in enumerate(node.args):
                is_starred = isinstance(item, ast.Starred)
                other = (
                    item.value if isinstance(item, ast.Starred) else ast.Starred(item, ast.Load())
                )
                for each in [other] if is_starred else [other, fill("[_]", item)]:
                    yield changed(node, args=replaced(node.args, at, each))
        elif isinstance(node, ast.List | ast.Tuple) and len(node.elts) == 1:
            yield node.elts[0]
        if isinstance(self.parents[node], ast.Return | ast.AugAssign):
            yield fill("[_]", node)

    def names(self, node: ast.expr) -> Expressions:
        text = ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else ""
        if text in self.variables or text in self.classes:
            others = self.variables if text in self.variables else self.classes
            yield from (fill(other) for other in others if other != text)
        elif isinstance(self.parents[node], ast.stmt):
            used = dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name))
            for a, b in itertools.combinations(
                [each for each in used if each in self.variables], 2
            ):
                yield renamed(node, {a: b, b: a})

    def numbers(self, node: ast.expr) -> Expressions:
        parent = self.parents[node]
        if is_number(node) and not isinstance(parent, ast.UnaryOp):
            value = ast.literal_eval(node)
            others = [value + 1, value - 1, -value, 0, 1, 2, -1, 0.5, "-np.inf", "None"]
            yield from (fill(str(other)) for other in dict.fromkeys(others) if other != value)
            yield from map(fill, self.variables)
        elif (
            self.is_argument(node)
            or self.is_operand(node)
            or isinstance(parent, ast.Slice | ast.Subscript | ast.Compare)
        ):
            yield from (fill(form, node) for form in ("_ + 1", "_ - 1"))
        if getattr(parent, "iter", None) is node:
            yield from (fill(form, node) for form in ("[*_][1:]", "[*_][:-1]"))

    def copies(self, node: ast.expr) -> Expressions:
        is_stored = isinstance(self.parents[node], ast.Assign | ast.Return | ast.DictComp)
        if is_stored and isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            yield fill("_.copy()", node)

    def removals(self, node: ast.expr) -> Expressions:
        if isinstance(node, ast.BinOp):
            yield from (node.left, node.right)
        elif isinstance(node, ast.Attribute | ast.Subscript):
            yield node.value
        elif isinstance(node, ast.Call):
            yield from node.args[:1]
            if isinstance(node.func, ast.Attribute):
                yield node.func.value
            yield from (changed(node, args=args) for args in omissions(node.args))
            yield from (changed(node, keywords=rest) for rest in omissions(node.keywords))
        elif isinstance(node, ast.Tuple | ast.List):
            yield from (changed(node, elts=items) for items in omissions(node.elts))

    def additions(self, node: ast.expr) -> Expressions:
        if isinstance(node, ast.Call):
            for name in self.variables:
                yield changed(node, args=[*node.args, fill(name)])
                yield with_keyword(node, name.removeprefix("self."), name)
            yield from (with_keyword(node, "dtype", kind) for kind in ("float", "bool", "int"))
        if self.is_operand(node) or self.is_argument(node):
            forms = [
                "_.T",
                "_times(_, 2)",
                "_ / 2",
                "_ ** 2",
                "_ ** 0.5",
                "1 - _",
                "1 / _",
                "abs(_)",
            ]
            forms += ["_()", "_.data", "tuple(_)", "_[0]", "_[:, None]"]
            yield from (fill(form, node) for form in forms)

    def terms(self, node: ast.expr) -> Expressions:
        if self.is_operand(node):
            for name in self.variables:
                forms = [f"_times(_, {name})", *(f"_ {op} {name}" for op in "/+-")]
                forms += [f"_ / len({name})", f"{name}(_)"]
                yield from (fill(form, node) for form in forms)
