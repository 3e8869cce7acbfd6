"""The text of source: literals, harmless names, calls, and lines that fit the page."""

from __future__ import annotations

import itertools
import keyword
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from minigrad.replaceable import replaceable

WIDTH, LONGEST_NAME, INDENT = 88, 24, "    "
REQUIRED = "required"


class Setting(NamedTuple):
    """One argument of a constructor. Its `default` is `REQUIRED` if it has none."""

    name: str
    value: Any
    default: Any = REQUIRED


def is_literal(value: Any) -> bool:
    """Tell whether `literal` can write a value. It can't write an array or a node."""
    if isinstance(value, tuple | list):
        return all(map(is_literal, value))
    return value is None or isinstance(value, int | float | str | np.number | np.bool_)


def literal(value: Any) -> str:
    """Write a number, string, None or tuple as Python source. 1, 1.0 and True all differ."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple | list):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, str):
        # With no bracket, comma or quote left in it, a string can't be mistaken for code.
        return '"' + re.sub(r"(?a)[^\w ./:-]", escaped, value) + '"'
    return "..." if value is ... else repr(value).replace("e+", "e")


def escaped(character: re.Match[str]) -> str:
    """Write one character of a string by its number."""
    number = ord(character[0])
    return f"\\x{number:02x}" if number < 256 else f"\\U{number:08x}"


@replaceable
def write_call(callee: str, settings: list[Setting], variables: Mapping[str, str]) -> str:
    """Return the text of a call, such as "nn.Conv2d(channels, 8, 3, stride=2)".

    Each setting has a `.name`, a `.value` and a `.default`. Its text is `variables[name]` if that
    dict has its name, and otherwise `literal(value)`. If its default is `REQUIRED`, write the text
    alone. If not, write name=text, unless the text is just `literal(default)`: then write nothing.
    """
    arguments = []
    for name, value, default in settings:
        text = variables.get(name, literal(value))
        if default is REQUIRED:
            arguments.append(text)
        elif text != literal(default):
            arguments.append(f"{name}={text}")
    return f"{callee}({', '.join(arguments)})"


class Names:
    """Hands out identifiers that are all different, whatever text they are made from."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = set(taken)
        self.counts: dict[str, int] = {}

    def fresh(self, wish: str, fallback: str = "x") -> str:
        """Return `wish`, or the nearest thing to it that is an unused identifier."""
        stem = re.sub(r"(?a)\W+", "_", wish).strip("_")[:LONGEST_NAME]
        name = stem = stem if stem[:1].isalpha() else fallback + stem
        while name in self.taken or keyword.iskeyword(name):
            self.counts[stem] = self.counts.get(stem, 1) + 1
            name = f"{stem}{'_' * stem[-1].isdigit()}{self.counts[stem]}"
        self.taken.add(name)
        return name


def brackets(text: str) -> list[list[int]]:
    """Return the positions of each outermost bracket, its own commas and its partner."""
    found: list[list[int]] = []
    depth = 0
    for mark in re.finditer(r"[][(){},]", text):
        if mark[0] in "([{":
            depth += 1
            if depth == 1:
                found.append([mark.start()])
        else:
            if depth == 1:
                found[-1].append(mark.start())
            depth = max(depth - (mark[0] != ","), 0)
    return found


def is_list(text: str, marks: list[int]) -> bool:
    """Tell whether a comma may follow the last item between two brackets."""
    is_call = re.fullmatch(r"[\w)\]]\(", text[max(marks[0] - 1, 0) : marks[0] + 1])
    return len(marks) > 2 or (marks[1] - marks[0] > 1 and bool(is_call or text[marks[0]] == "{"))


def wrapped(text: str, depth: int) -> list[str]:
    """Indent a line. If it is too long, give each item of its longest list a line of its own."""
    indent = INDENT * depth
    fits = len(indent + text) <= WIDTH
    lists = [] if fits else [marks for marks in brackets(text) if is_list(text, marks)]
    if not lists:
        return [indent + text if text else ""]
    marks = lists[0] if text.startswith("def ") else max(lists, key=lambda m: m[-1] - m[0])
    items = [text[start + 1 : end].strip() for start, end in itertools.pairwise(marks)]
    inner = [line for item in items if item for line in wrapped(item + ",", depth + 1)]
    return [indent + text[: marks[0] + 1], *inner, *wrapped(text[marks[-1] :], depth)]
