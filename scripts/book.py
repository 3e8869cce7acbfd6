"""Render the course, with its figures, as static HTML that needs no network."""

import argparse
import os
import re
import shutil
import tempfile
from html import escape
from pathlib import Path
from typing import Any

from jupyter_server_mathjax.app import STATIC_ASSETS_PATH
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from minigrad.course import editions
from minigrad.course.store import FOLDER_VARIABLE
from minigrad.course.workbook import PACKAGE
from minigrad.grading.assignment import select

MODEL_SOLUTION = Path(__file__).parents[1] / "tests/projects/solutions/closures" / PACKAGE
HEAD = """<style>
main { max-width: 72em; margin: auto }
.jp-RenderedSVG img { max-width: 100% }
.highlight pre { white-space: pre-wrap }
</style>
<script type="text/x-mathjax-config">
MathJax.Hub.Config({"HTML-CSS": {availableFonts: [], preferredFont: null, webFont: "STIX-Web"}})
</script>"""
MATHJAX = "mathjax/MathJax.js?config=TeX-AMS-MML_HTMLorMML-full"  # the book's own copy
CONTENTS = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>minigrad</title>
<body style="font:17px/1.6 system-ui,sans-serif;max-width:44em;margin:3em auto;padding:0 1em">
<h1>minigrad</h1>
<p>Build a deep-learning framework, chapter by chapter. This edition {}.</p>
{}
</body></html>
"""


def page_of(notebook: Any, title: str, workbook: str) -> str:
    """Run a notebook, and return it as a page with still pictures for its widgets."""
    client = NotebookClient(notebook, coalesce_streams=True, store_widget_state=False)
    client.execute(cwd=workbook, env=os.environ | {FOLDER_VARIABLE: workbook})
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = re.sub(r"(\]\(p?\d+_\w+)\.ipynb\b", r"\1.html", cell.source)
        for output in cell.get("outputs", []):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    notebook.cells[-1].source += "\n\n[Contents](index.html)"
    exporter = HTMLExporter(
        exclude_input_prompt=True, exclude_output_prompt=True, mathjax_url=MATHJAX
    )
    page, _ = exporter.from_notebook_node(notebook, {"metadata": {"name": title}})
    head, _, body = page.partition("</head>")
    head = re.sub(r"(?s)<script.*?</script>", lambda m: "" if "https:" in m[0] else m[0], head)
    return f"{head}{HEAD}</head>{body}"


def entry(name: str, title: str, page: str) -> str:
    """Write a page's part of the table of contents, with a link to each of its sections."""
    sections = re.findall(r'<h2 id="([^"]+)">(.*?)<a class="anchor-link"', page)
    links = " · ".join(f'<a href="{name}.html#{id}">{heading}</a>' for id, heading in sections)
    heading = f'<a href="{name}.html">{escape(title)}</a>'
    return f'<h3 style="margin-bottom:0">{heading}</h3><div style="font-size:85%">{links}</div>'


def notebooks(numbers: str | None, solutions: bool) -> list[tuple[str, Any]]:
    """Return the chosen notebooks with their names, and each project after its chapter."""
    chapters, projects = select(numbers or editions.numbers(editions.names()))
    places = {c.name: c.number for c in chapters} | {p.name: p.after + 0.5 for p in projects}
    found = {c.name: editions.edition(c, solved=solutions, solutions=solutions) for c in chapters}
    found |= {project.name: editions.blank(project.name) for project in projects}
    return sorted(found.items(), key=lambda pair: places[pair[0]])


def main(book: Path, numbers: str | None, solutions: bool) -> None:
    """Write a page for each notebook, and the table of contents."""
    shutil.copytree(STATIC_ASSETS_PATH, book / "mathjax", dirs_exist_ok=True)
    entries = []
    with tempfile.TemporaryDirectory() as workbook:
        if solutions:  # the projects' pages show what it can do, and none of its code
            shutil.copytree(MODEL_SOLUTION, Path(workbook, PACKAGE))
        for name, notebook in notebooks(numbers, solutions):
            print(name, flush=True)
            title = notebook.cells[0].source.partition("\n")[0].removeprefix("# ")
            page = page_of(notebook, title, workbook)
            (book / f"{name}.html").write_text(page, encoding="utf-8")
            entries.append(entry(name, title, page))
    kind = "has the solutions" if solutions else "leaves the exercises to you"
    (book / "index.html").write_text(CONTENTS.format(kind, "\n".join(entries)), encoding="utf-8")
    print(f"Open {book / 'index.html'}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("chapters", nargs="?", help="such as 1-4,p1 (default: all)")
    parser.add_argument("--no-solutions", action="store_true", help="leave the exercises blank")
    args = parser.parse_args()
    main(args.folder, args.chapters, not args.no_solutions)
