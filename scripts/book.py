"""Render the solved course, with its figures, as static HTML.

Usage: python -m scripts.book FOLDER [CHAPTERS]
"""

import os
import re
import sys
import tempfile
from html import escape
from pathlib import Path
from typing import Any

from nbclient import NotebookClient
from nbconvert import HTMLExporter

from minigrad.course import catalog, editions
from minigrad.course.exercises import Chapter
from minigrad.course.store import FOLDER_VARIABLE

STYLE = """<style>
main { max-width: 72em; margin: auto }
.jp-RenderedSVG img { max-width: 100% }
.highlight pre { white-space: pre-wrap }
</style>"""
CONTENTS = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>minigrad</title>
<body style="font:17px/1.6 system-ui,sans-serif;max-width:44em;margin:3em auto;padding:0 1em">
<h1>minigrad</h1>
<p>Build a deep-learning framework, chapter by chapter. This is the solved edition.</p>
{}
</body></html>
"""


def run_solved(chapter: Chapter, workbook: str) -> Any:
    """Return a chapter's solved notebook with its outputs, and still pictures for its widgets."""
    notebook = editions.edition(chapter, solved=True)
    client = NotebookClient(notebook, coalesce_streams=True, store_widget_state=False)
    client.execute(cwd=workbook, env=os.environ | {FOLDER_VARIABLE: workbook})
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"(\]\(\d\d_\w+)\.ipynb\)", r"\1.html)", cell.source)
    notebook.cells[-1].source += " · [Contents](index.html)"
    return notebook


def entry(chapter: Chapter, page: str) -> str:
    """Write a chapter's part of the table of contents, with a link to each section of its page."""
    sections = re.findall(r'<h2 id="([^"]+)">(.*?)<a class="anchor-link"', page)
    links = " · ".join(f'<a href="{chapter.name}.html#{id}">{title}</a>' for id, title in sections)
    heading = f'<a href="{chapter.name}.html">{chapter.number}. {escape(chapter.title)}</a>'
    return f'<h3 style="margin-bottom:0">{heading}</h3><div style="font-size:85%">{links}</div>'


def main(folder: str, chapters: str | None = None) -> None:
    """Write a page for each chapter, and the table of contents."""
    book, entries = Path(folder), []
    book.mkdir(parents=True, exist_ok=True)
    exporter = HTMLExporter(exclude_input_prompt=True, exclude_output_prompt=True)
    with tempfile.TemporaryDirectory() as workbook:
        for chapter in catalog.select(chapters):
            print(chapter.name, flush=True)
            resources = {"metadata": {"name": chapter.title}}
            page, _ = exporter.from_notebook_node(run_solved(chapter, workbook), resources)
            page = page.replace("</head>", f"{STYLE}</head>", 1)
            (book / f"{chapter.name}.html").write_text(page, encoding="utf-8")
            entries.append(entry(chapter, page))
    (book / "index.html").write_text(CONTENTS.format("\n".join(entries)), encoding="utf-8")
    print(f"Open {book / 'index.html'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
