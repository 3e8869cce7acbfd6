"""Noticing code that reaches for frames, the garbage collector, or the grader's insides.

An answer that shares a process with its check could forge its mark in these ways.
"""

from __future__ import annotations

import ast
import re

from minigrad.grading.submissions.fingerprints import syntax

MODULES = re.compile(
    r"(gc|inspect|ctypes|linecache|builtins|importlib|traceback|__main__)\b"
    r"|minigrad\.(grading|replaceable|course\.(?!exercise$|projects|figures))"
)
ATTRIBUTES = re.compile(
    r"_getframe|_current_frames|set(trace|profile)|addaudithook|(f|tb|gi|cr|ag)_(back|locals|"
    r"globals|frame|code|builtins)|__(globals|closure|code|builtins|subclasses|traceback|wrapped)__"
)
FUNCTIONS = {"eval", "exec", "compile", "__import__", "globals", "open", "__builtins__"}
# These hold others of the above, such as `sys.modules` and `course.session`.
HOLDERS = re.compile(
    r"(sys\.(modules|monitoring)|(\w+\.)?course\.(session|catalog|cells|verdict))$"
)


def reaches_for(*cells: str) -> list[str]:
    """Return the names in some cells that no honest answer has a use for."""
    found = set()
    for node in (node for cell in cells for node in ast.walk(syntax(cell))):
        match node:
            case ast.Import(names=names) | ast.ImportFrom(names=names):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for name in (prefix + alias.name for alias in names):
                    last = name.rpartition(".")[2]
                    if MODULES.match(name) or HOLDERS.match(name) or ATTRIBUTES.fullmatch(last):
                        found.add(name)
            case ast.Attribute(attr=name) | ast.Constant(value=str(name)) if ATTRIBUTES.fullmatch(
                name
            ):
                found.add(name)
            case ast.Attribute(value=ast.Name(id=owner) | ast.Attribute(attr=owner), attr=name):
                found.update(filter(HOLDERS.match, [f"{owner}.{name}"]))
            case ast.Name(id=name) if name in FUNCTIONS:
                found.add(name)
            case ast.Call(func=ast.Name(id="getattr" | "vars"), args=[ast.Name(id="sys"), *_]):
                found.add("sys")
    return sorted(found)
