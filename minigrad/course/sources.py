"""An exercise's cell, blank or solved, written from the source of its function in the library."""

from __future__ import annotations

import ast
import inspect
import re
import textwrap

from minigrad.course.exercises import Exercise


def stub(exercise: Exercise) -> str:
    """Return the cell that a student starts from: the signature and the docstring."""
    head, _ = split(exercise)
    return f'@course.exercise("{exercise.id}")\n{head}\n    raise NotImplementedError'


def solved(exercise: Exercise) -> str:
    """Return the cell with the reference's own body in it."""
    return f'@course.exercise("{exercise.id}")\n' + "\n".join(split(exercise))


def split(exercise: Exercise) -> tuple[str, str]:
    """Return the reference's heading and its body, named after the exercise and without types."""
    source = textwrap.dedent(inspect.getsource(exercise.reference))
    function, lines = ast.parse(source).body[0], source.splitlines()
    if not isinstance(function, ast.FunctionDef) or not ast.get_docstring(function):
        raise TypeError(f"The reference for {exercise.id!r} must be a function with a docstring.")
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.AnnAssign) and node.value is not None:
            annotation = ast.get_source_segment(source, node.annotation)
            lines[node.lineno - 1] = lines[node.lineno - 1].replace(f": {annotation}", "", 1)
    docstring = function.body[0]
    head = [
        f"def {exercise.id}({ast.unparse(function.args)}):",
        *lines[docstring.lineno - 1 : docstring.end_lineno],
    ]
    body = [re.sub(r"\s*# (type|noqa|fmt):.*", "", line) for line in lines[docstring.end_lineno :]]
    return "\n".join(head), "\n".join(body)
