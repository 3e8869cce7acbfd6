"""Filling in the templates. Whatever a student wrote stays text."""

from __future__ import annotations

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from minigrad.course.cards import paragraph
from minigrad.course.stages.worker import PACKAGE
from minigrad.grading.tables import as_text, number

WORDS = {
    "passed": "passed",
    "wrong": "not right",
    "stopped": "stopped",
    "open": "not attempted",
    "missing": "no answer found",
    "written": "marked by hand",
}
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("minigrad.grading.reports"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "number": lambda points: number(round(points, 2)),
    "as_text": as_text,
    "paragraph": paragraph,  # it does its own escaping
}
# The one script that a page may run is known to the browser by its hash.
SCRIPT = Path(__file__).with_name("templates").joinpath("answers.js").read_text(encoding="utf-8")
SCRIPT_HASH = base64.b64encode(hashlib.sha256(SCRIPT.encode()).digest()).decode()
TEMPLATES.globals |= {
    "words": WORDS,
    "package": PACKAGE,
    "script": SCRIPT,
    "script_hash": SCRIPT_HASH,
}


def render(template: str, **values: Any) -> str:
    """Return a page."""
    return TEMPLATES.get_template(f"{template}.html").render(**values)
