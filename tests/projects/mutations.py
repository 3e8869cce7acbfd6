"""Small mechanical changes to source code, each within one line."""

import ast
import copy

OPERATORS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.Pow: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Lt,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
    ast.And: ast.Or,
    ast.Or: ast.And,
}


def changed(node, **fields):
    node = copy.copy(node)
    vars(node).update(fields)
    return node


def variants(node):
    """Yield what a node might be, had a finger slipped."""
    match node:
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign() if type(node.op) in OPERATORS:
            yield changed(node, op=OPERATORS[type(node.op)]())
        case ast.Compare(ops=[op]):
            yield changed(node, ops=[OPERATORS[type(op)]()])
    match node:
        case ast.BinOp():
            yield from (node.left, node.right)
        case ast.UnaryOp():
            yield node.operand
        case ast.AugAssign():
            yield ast.Assign([node.target], node.value, lineno=0)
        case ast.Constant(value=bool()):
            yield ast.Constant(not node.value)
        case ast.Constant(value=int()):
            yield ast.Constant(node.value + 1)
        case ast.Constant(value=float()):
            yield ast.Constant(node.value * 2 or 1.0)
        case ast.Expr(value=ast.Call()):
            yield ast.Pass()
        case ast.Call(keywords=[*kept, _]):
            yield changed(node, keywords=kept)
        case ast.Call(func=ast.Attribute(), args=[first, second]):
            yield changed(node, args=[second, first])


def inside(tree, kind):
    return {node for each in ast.walk(tree) if isinstance(each, kind) for node in ast.walk(each)}


def mutations(source):
    """Yield a line's number, whether the change is in a lambda, and the line's changed text."""
    lines = source.split("\n")
    tree = ast.parse(source)
    in_lambdas = inside(tree, ast.Lambda)
    for node in inside(tree, ast.FunctionDef):
        if hasattr(node, "lineno") and node.lineno == node.end_lineno:
            line = lines[node.lineno - 1].encode()
            before, after = line[: node.col_offset].decode(), line[node.end_col_offset :].decode()
            for variant in variants(node):
                text = ast.unparse(variant)
                is_loose = isinstance(variant, ast.BinOp | ast.BoolOp | ast.Compare | ast.IfExp)
                text = f"({text})" if is_loose else text
                yield node.lineno, node in in_lambdas, before + text + after
