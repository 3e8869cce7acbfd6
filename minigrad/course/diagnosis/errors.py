"""Explaining an error that an answer raised: where it was, what it means, and what was at hand."""

from __future__ import annotations

import ast
import inspect
import itertools
import linecache
import re
from collections.abc import Iterator
from types import FrameType, TracebackType
from typing import Any

import numpy as np

from minigrad import replaceable
from minigrad.course.attempt import Verdict
from minigrad.course.checks.reprs import describe
from minigrad.graph import Node

UNKNOWN = object()
CIRCULAR = (
    "your answer asks minigrad to do this very job, which is to call the library's own solution. "
    "But your answer is now the part of minigrad that does it, so the call comes straight back to "
    "you, without end. Write the steps out."
)
# What it means if one of a node's own methods objects.
NODE_OBJECTIONS = {
    "__bool__": "asks whether a node is true, but a node has no value until its graph runs. To see "
    "if there is a node at all, compare with None. To choose by its value, use `mg.where`.",
    "__array__": "hands a node to NumPy, which computes only with numbers. To build a graph, use "
    "operators and minigrad's functions. For a node's numbers, run it or read its `.data`.",
    "__float__": "needs a number, but gets a node, which has no value until its graph runs.",
    "__iter__": "treats one node as if it were a list of things.",
}
# What other errors mean, by a pattern for their type and message. The first that fits is taken.
MEANINGS = {
    r"NoneType": "meets a None, which it doesn't allow for.",
    r"^KeyError": "asks for a key that isn't there. Should it have been stored by now, or does "
    "this case need a branch of its own?",
    r"^IndexError.*(empty|list index|tuple index)": "asks for an item that isn't there.",
    r"^(IndexError|AxisError)": "asks for a position or an axis that the array doesn't have.",
    r"values to unpack": "expects another number of items than it gets.",
    r"zero-size array|empty sequence|iterable argument is empty": "gets nothing to choose from. "
    "An empty case needs an answer too.",
    r"truth value of an array": "asks whether a whole array is true. Deal with each element, as "
    "`np.where` does, or say `any` or `all`.",
    r"^ShapeError|broadcast|reshape|mismatch|aligned|same shape": "meets shapes that don't fit.",
    r"positional argument|keyword argument": "doesn't pass the arguments that the function takes.",
    r"unhashable": "needs something that can be hashed, as a tuple can and a list or array can't.",
    r"Cannot cast": "works in place on an array whose dtype can't hold the result.",
    r"interpreted as an integer|must be integers|only integers": "needs a whole number there.",
    r"^UnboundLocalError": "reads a variable that has not been given a value in this case.",
    r"^ZeroDivisionError": "divides by zero in this case.",
    r"changed size during": "goes through something that the loop itself changes.",
    r"^(AttributeError|TypeError)": "gets another kind of thing than it is written for.",
}


def explain_error(verdict: Verdict, file: str) -> str:
    """Say which part of the answer's `file` raised an error, and what the error means there."""
    error = verdict.error
    entries = list(entries_of(error.__traceback__)) if error else []
    own = [entry for entry in entries if entry.tb_frame.f_code.co_filename == file]
    if not own:
        return ""
    frames = [entry.tb_frame for entry in entries]
    if isinstance(error, RecursionError):
        return explain_recursion(verdict, frames, own[-1])
    innermost = frames[-1]
    text = f"{type(error).__name__}: {error}"
    meaning = next((say for pattern, say in MEANINGS.items() if re.search(pattern, text)), "")
    if isinstance(innermost.f_locals.get("self"), Node):
        meaning = NODE_OBJECTIONS.get(innermost.f_code.co_name, meaning)
    code = code_at(own[-1])
    if innermost.f_code.co_name == "__array__" and not re.match(r"(np|numpy)\.", code):
        meaning = "passes a node, or a list that holds one, to something that takes numbers."
    values = values_in(code, own[-1].tb_frame)
    if ".shape` is None" in values:
        meaning = "reads a shape that is not known yet while the graph is being built."
    return f"`{code}` {meaning} {values}".strip() if code and meaning else ""


def explain_recursion(verdict: Verdict, frames: list[FrameType], last: TracebackType) -> str:
    """Tell a circle through the library from a recursion that is endless, or only too deep."""
    slots = [f.f_locals.get("slot") for f in frames if f.f_code.co_filename == replaceable.__file__]
    if verdict.exercise.slot is not None and slots.count(verdict.exercise.slot) > 2:
        return CIRCULAR
    calls = [frame for frame in frames if frame.f_code is last.tb_frame.f_code]
    names = last.tb_frame.f_code.co_varnames[: last.tb_frame.f_code.co_argcount]
    arguments = {tuple(id(frame.f_locals.get(name)) for name in names) for frame in calls}
    if len(arguments) < len(calls) / 2:
        return (
            "your function calls itself with the same arguments again and again, so it never ends."
        )
    return (
        "your function goes one call deeper at each step, and Python allows about 1,000. Either it "
        "misses the case in which it should stop, or this input is too deep for recursion."
        if len(calls) > 100
        else ""
    )


def failing_call(error: BaseException, file: str) -> str:
    """Return the name of the function or method whose call from `file` raised an error, if any."""
    own = [e for e in entries_of(error.__traceback__) if e.tb_frame.f_code.co_filename == file]
    tree = parsed(code_at(own[-1])) if own else None
    match tree.body if tree else []:
        case [ast.Expr(ast.Call(ast.Attribute(attr=name)))]:
            return name
        case [ast.Expr(ast.Call(ast.Name(name)))] if name not in own[-1].tb_frame.f_locals:
            return name
    return ""


def entries_of(entry: TracebackType | None) -> Iterator[TracebackType]:
    """Yield the entries of a traceback, the innermost last."""
    while entry is not None:
        yield entry
        entry = entry.tb_next


def code_at(entry: TracebackType) -> str:
    """Return the expression that a traceback's entry was working out, or else its whole line."""
    code = entry.tb_frame.f_code
    first, last, start, end = next(itertools.islice(code.co_positions(), entry.tb_lasti // 2, None))
    line = linecache.getline(code.co_filename, entry.tb_lineno)
    part = line.encode()[start:end].decode() if first == last else ""
    return part if re.search(r"[(\[. ]", part) and parsed(part) else line.strip()


def parsed(code: str) -> ast.Module | None:
    """Parse an expression or a line, even one that opens a block."""
    try:
        return ast.parse(f"{code.removeprefix('el')} pass" if code.endswith(":") else code)
    except SyntaxError:
        return None


def values_in(code: str, frame: FrameType) -> str:
    """Say briefly what the variables in some code hold."""
    tree, facts = parsed(code), {}
    for node in ast.walk(tree) if tree else []:
        value = look_up(node, frame)
        is_attribute = isinstance(node, ast.Attribute)
        if (
            value is not UNKNOWN
            and not inspect.isroutine(value)
            and (value is None or not is_attribute or isinstance(value, tuple | int))
        ):
            facts[ast.unparse(node)] = summary(value)
    # Of `x` and `x.shape`, the second says more.
    kept = [name for name in facts if not any(other.startswith(f"{name}.") for other in facts)]
    said = [f"`{name}` {facts[name]}" for name in kept if name != "self"][:4]
    return (
        f"Here {', and '.join(filter(None, [', '.join(said[:-1]), *said[-1:]]))}." if said else ""
    )


def look_up(node: ast.AST, frame: FrameType) -> Any:
    """Return the value of a local variable, or of a chain of attributes from one."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        return frame.f_locals.get(node.id, UNKNOWN)
    if isinstance(node, ast.Attribute) and (owner := look_up(node.value, frame)) is not UNKNOWN:
        return getattr(owner, node.attr, UNKNOWN)
    return UNKNOWN


def summary(value: Any) -> str:
    """Say in a few words what a value is."""
    if isinstance(value, np.ndarray):
        return f"is an array of {value.dtype} with shape {value.shape}"
    if isinstance(value, Node):
        return "is a node" if value.shape is None else f"is a node of shape {value.shape}"
    text, kind = f"{value:g}" if isinstance(value, float) else describe(value), type(value).__name__
    if isinstance(value, list | dict | set):
        return f"is a {kind} of length {len(value)}"
    return f"is {text}" if len(text) < 25 and "\n" not in text else f"is a {kind}"
