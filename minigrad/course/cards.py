"""The cards that the course shows, in HTML and in plain text."""

from __future__ import annotations

import ast
import base64
import contextlib
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

import jinja2
import numpy as np

from minigrad.course import restrictions
from minigrad.course.attempt import Verdict
from minigrad.course.checks.reprs import describe
from minigrad.course.checks.trial import NOTHING, Failure, Valued
from minigrad.course.installed import reference
from minigrad.graph import Node, toposort
from minigrad.show.graph_diagram import graph_diagram
from minigrad.show.layer import Show
from minigrad.show.output import notebook_shell, png_of

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("minigrad.course"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
HEADINGS = {
    "passed": "passed",
    "wrong": "not right yet",
    "interrupted": "interrupted",
    "open": "not attempted",
}


@dataclass
class Panel:
    """A labelled block of preformatted text, with a picture under it if there is one."""

    label: str
    text: str
    picture: str = ""  # a data URL


@dataclass
class Card:
    """A heading over paragraphs and rows of panels. `Backticks` in a paragraph mark code."""

    heading: str
    parts: list[str | list[Panel]] = field(default_factory=list)
    tone: str = "note"
    metadata: dict[str, str] = field(default_factory=dict)

    def text(self) -> str:
        """Write the card as plain text."""
        lines = [self.heading]
        for part in self.parts:
            if isinstance(part, str):
                lines.append(part)
            else:
                lines += [f"{p.label}:\n{textwrap.indent(p.text, '    ')}" for p in part]
        return "\n".join(lines)

    def html(self) -> str:
        """Write the card as HTML, in which all that came from the student stays text."""
        return TEMPLATES.get_template("card.html").render(card=self)

    def show(self) -> None:
        """Display the card."""
        show(self.text(), self.html(), self.metadata)


def show(text: str, html: str, metadata: dict[str, str] | None = None) -> None:
    """Display HTML in a notebook, and print the text anywhere else."""
    if notebook_shell() is None:
        print(text)
    else:
        from IPython.display import display

        bundle = {"text/plain": text, "text/html": html}
        display(bundle, raw=True, metadata={"minigrad": metadata} if metadata else None)


def paragraph(text: str) -> str:
    """Write a paragraph as HTML. `Backticks` mark code, and all else stays text."""
    pieces = re.split(r"`([^`]+)`", text)
    return TEMPLATES.get_template("paragraph.html").render(pieces=pieces)


TEMPLATES.filters["paragraph"] = paragraph


def verdict_card(verdict: Verdict, notices: list[str]) -> Card:
    """Tell a student how their answer fared, and whose code is running now."""
    exercise, id = verdict.exercise, verdict.exercise.id
    parts: list[str | list[Panel]] = []
    if verdict.failure is not None:
        with reference():
            parts += evidence(verdict, verdict.failure)
    if verdict.status == "passed":
        parts.append(f"Checked: {exercise.checked}")
        parts.append(
            "The cells below use your function."
            if exercise.slot is None
            else f"minigrad now runs your code as `{exercise.home}`."
        )
        parts += cautions(verdict)
    else:
        if verdict.status == "open" and is_begun(verdict):
            parts.append("Your function gets as far as `raise NotImplementedError`. Take that out.")
        budget = f"Allow about {exercise.minutes} minutes. " if verdict.status == "open" else ""
        parts.append(
            f'{budget}For a nudge, run `course.hint("{id}")`. '
            "Until this passes, the cells below run on the reference."
        )
    metadata = {"exercise": id, "status": verdict.status}
    return Card(f"{id}: {HEADINGS[verdict.status]}", [*parts, *notices], verdict.status, metadata)


def cautions(verdict: Verdict) -> list[str]:
    """Say what a passing answer does that may be a nuisance later."""
    found = []
    if verdict.printed and verdict.exercise.slot is not None:
        found.append("It prints, and will do so whenever minigrad calls it, in later chapters too.")
    for package in sorted(restrictions.other_packages(verdict.program or "")):
        found.append(f"It needs `{package}`, which a grader has only if your instructor added it.")
    return found


def is_begun(verdict: Verdict) -> bool:
    """Tell whether an open answer has any code besides its stub's."""
    functions = [n for n in ast.parse(verdict.program or "").body if isinstance(n, ast.FunctionDef)]
    return any(len(each.body) > 1 + bool(ast.get_docstring(each)) for each in functions)


def evidence(verdict: Verdict, failure: Failure) -> list[str | list[Panel]]:
    """Lay out what went wrong: the problem, its likely cause, the case, and both results."""
    parts: list[str | list[Panel]] = [failure.problem]
    if verdict.diagnosis:
        parts.append(f"Likely mistake: {verdict.diagnosis}")
    if verdict.lines:
        parts.append([Panel("Your lines, innermost last", "\n".join(verdict.lines))])
    if verdict.given:
        case = [f"{name} = {describe_given(value)}" for name, value in verdict.given.items()]
        parts.append([Panel("Given", "\n".join(case))])
    results = [("Expected", failure.expected), ("Yours", failure.actual)]
    if panels := [
        Panel(label, describe(value), picture_of(value, failure.pictures))
        for label, value in results
        if value is not NOTHING
    ]:
        parts.append(panels)
    return parts


def describe_given(value: Any) -> str:
    """Write an argument. The formula of a leaf is a bare name, which wouldn't show what it is."""
    return repr(value) if isinstance(value, Node) and not value.inputs else describe(value)


def picture_of(value: Any, as_image: bool) -> str:
    """Draw a small graph, or an array if asked, as a data URL. Anything else gets no picture."""
    value = value.node if isinstance(value, Valued) else value
    # A wrong answer can return any wreck of a graph or an array. The text beside it is enough then.
    with contextlib.suppress(Exception):
        if isinstance(value, Node) and value.inputs and len(order := toposort([value])) <= 16:
            return data_url("image/svg+xml", graph_diagram(order).svg.encode())
        if as_image and 2 <= np.ndim(value) <= 4:
            figure = Show(samples=2, channels=4).figure(np.array(value, ndmin=4))
            return data_url("image/png", png_of(figure, dpi=80))
    return ""


def data_url(kind: str, content: bytes) -> str:
    """Return a URL that holds its own content."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
