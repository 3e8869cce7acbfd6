"""Telling from a cell's text which exercises it answers.

This never parses the text as Python, so the grader can use it outside its sandbox.
"""

from __future__ import annotations

import re

MARK = re.compile(
    r"""^[ \t]*@ *(?:\w+\.)*exercise *\(\s*(?:id\s*=\s*)?["'](\w+)["']""", re.MULTILINE
)
DEFINITION = re.compile(r"^def +(\w+) *\(", re.MULTILINE)
START = re.compile(r"""^(?:\w+\.)*course\.start\(\s*["'](\w+)["']""", re.MULTILINE)
# The cell of a hand-out that sets up an instructor's exercise.
DECLARATION = re.compile(r"""^catalog\.add\(["'](\w+)["'], (\w+),""", re.MULTILINE)
# The cell magics that run their cell as Python.
PYTHON_MAGICS = re.compile(r"\A(?:\s*%%(?:time|timeit|capture|prun)\b.*)+")
# Comments and short strings are matched only so that triple quotes inside them don't count.
QUOTED = re.compile(
    r"""
      (?P<quotes>"{3}|'{3}) (?:[^\\]|\\(?s:.)?+)*? (?:(?P=quotes)|\Z)
    | (?P<quote>["']) (?:[^\\\n]|\\.?+)*? (?:(?P=quote)|$)
    | \#.*
    """,
    re.MULTILINE | re.VERBOSE,
)


def code_in(cell: str) -> str:
    """Return the part of a cell that runs as Python, without whatever is in triple quotes."""
    cell = PYTHON_MAGICS.sub("", cell)
    if cell.lstrip().startswith("%%"):
        return ""
    return QUOTED.sub(lambda match: "" if match["quotes"] else match[0], cell)


def marked_in(cell: str) -> list[str]:
    """Return the ids in a cell's `@course.exercise` lines."""
    return list(dict.fromkeys(MARK.findall(code_in(cell))))


def answered_in(cell: str) -> list[str]:
    """Return the ids that a cell may answer: those marked, or else the names of its functions."""
    code = code_in(cell)
    unmarked = [] if DECLARATION.search(code) else DEFINITION.findall(code)
    return list(dict.fromkeys(MARK.findall(code) or unmarked))


def started_in(cell: str) -> list[str]:
    """Return the chapters that a cell starts."""
    return START.findall(code_in(cell))
