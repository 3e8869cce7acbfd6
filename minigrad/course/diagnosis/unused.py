"""Finding what an answer needs but never uses: an argument, a layer, or a value of its own."""

from __future__ import annotations

import ast
import inspect
import textwrap

from minigrad.course.attempt import Verdict


def unused(verdict: Verdict, program: str) -> str:
    """Name something that the answer never reads, although it can't be right without it."""
    exercise, tree = verdict.exercise, ast.parse(program)
    name = ast.unparse(tree.body[-1]).removeprefix("ANSWER = ")
    own = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == name]
    if not own:
        return ""
    read, parameters = names_read(own[-1]), [each.arg for each in own[-1].args.args]
    if not exercise.is_instructors:
        reference = ast.parse(textwrap.dedent(inspect.getsource(exercise.reference)))
        needed, theirs = names_read(reference), inspect.signature(exercise.reference).parameters
        parameters = [mine for mine, its in zip(parameters, theirs, strict=False) if its in needed]
        owner = verdict.given.get("self")
        attributes = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
        for each in sorted(needed) if "self" not in read else []:
            attribute = each.removeprefix("self.")
            is_data = not inspect.ismethod(getattr(owner, attribute, None))
            if each != attribute and attribute not in attributes and is_data:
                return f"your answer never uses `{each}`."
    for parameter in parameters:
        if parameter != "self" and parameter not in read:
            return f"your answer never uses its argument `{parameter}`."
    for node in ast.walk(own[-1]):
        target = node.targets[0] if isinstance(node, ast.Assign) else None
        if isinstance(target, ast.Name) and target.id not in read and target.id != "_":
            return f"your answer works out `{target.id}`, but never uses it."
    return ""


def names_read(tree: ast.AST) -> set[str]:
    """Return the variables that some code reads, with `self.x` in place of the `self` in it."""
    nodes = list(ast.walk(tree))
    attributes = [
        n for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) == "self"
    ]
    owners = {node.value for node in attributes}
    names = [n for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    updated = [node.target for node in nodes if isinstance(node, ast.AugAssign)]
    return {ast.unparse(node) for node in [*names, *attributes, *updated] if node not in owners}
