"""What an answer may not do, because it would not do the same in the grader."""

from __future__ import annotations

import ast
import importlib.util
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

from minigrad.course.cells import Refused, globals_read

# Ways to reach the check from inside an answer. No honest answer has a use for them.
PRYING = {"settrace", "_getframe", "currentframe", "f_back", "f_locals", "get_referrers"}
PAUSES = {"breakpoint", "input", "set_trace"}
EVERYWHERE = {"minigrad", "numpy", "matplotlib", "IPython", *sys.stdlib_module_names}
CHANGES_LIBRARY = "Your answer changes the checker or the library that it relies on."


def enforce(program: str) -> None:
    """Raise `Refused` if a program pries into its check, or needs a file of the student's."""
    if prying := names_in(program) & PRYING:
        raise Refused(f"Your answer reaches into the checker, with `{min(prying)}`.")
    for module in sorted(other_packages(program)):
        if not is_installed(module):
            raise Refused(
                f"Your answer imports `{module}`, which is not an installed package. An answer is "
                "saved and graded without your other files, so copy what it needs into this cell."
            )


def other_packages(program: str) -> set[str]:
    """Return what a program imports that doesn't come with Python or with minigrad."""
    return packages_in(program) - EVERYWHERE


def packages_in(program: str) -> set[str]:
    """Return the top-level packages that a program imports, at any depth."""
    nodes = list(ast.walk(ast.parse(program)))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names if name}


def is_installed(package: str) -> bool:
    """Tell whether a package was put in place by an installer such as pip."""
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # a module made in memory
        return False
    places = [spec.origin or "", *(spec.submodule_search_locations or [])] if spec else []
    return any({"site-packages", "dist-packages"} & set(Path(place).parts) for place in places)


def pause_in(program: str) -> str | None:
    """Return the name of a function in the program that waits for the keyboard, if there is one."""
    code = compile(program, "<program>", "exec")
    used = (globals_read(code) & PAUSES) | (names_in(program) & {"set_trace"})
    return min(used, default=None)


def names_in(program: str) -> set[str]:
    """Return the names that a program imports, or looks up as attributes."""
    nodes = list(ast.walk(ast.parse(program)))
    imported = {node.name for node in nodes if isinstance(node, ast.alias)}
    return imported | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def watch_library() -> Callable[[], bool]:
    """Return a function that tells whether all that a check relies on is still as it is now."""
    before = [
        (space, name, value, value.__code__ if isinstance(value, FunctionType) else None)
        for space in namespaces()
        for name, value in space.items()
        if callable(value) and name != "_"  # IPython keeps a cell's result there
    ]
    return lambda: all(
        space.get(name) is value and (code is None or value.__code__ is code)
        for space, name, value, code in before
    )


def namespaces() -> Iterator[Any]:
    """Yield the attributes of NumPy, of the built-ins, and of minigrad's modules and classes."""
    for name, module in list(sys.modules.items()):
        if name in ("numpy", "builtins") or name.partition(".")[0] == "minigrad":
            yield vars(module)
            if name.startswith("minigrad"):
                classes = [value for value in vars(module).values() if isinstance(value, type)]
                yield from (vars(each) for each in classes if each.__module__ == name)
