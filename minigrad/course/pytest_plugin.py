"""Makes nbval report each exercise's cell as its card says: passed, failed or skipped."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from minigrad.course import catalog, workbook
from minigrad.course.cells import exercise_of
from minigrad.course.store import FOLDER_VARIABLE

CALLS_MINIGRAD = re.compile(r"\b(course|project|mg|nn)\.")


class MissingCell(pytest.Item):
    """The test of an exercise that has no cell to run."""

    def runtest(self) -> None:
        unanswered(self, f'{self.name}: no code cell has @course.exercise("{self.name}")')

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the course's options."""
    group = parser.getgroup("minigrad")
    group.addoption(
        "--require-answers", action="store_true", help="fail exercises that are not attempted"
    )
    group.addoption(
        "--answers", metavar="DIR", help="save and load answers in DIR, not in a temporary folder"
    )


def pytest_configure(config: pytest.Config) -> None:
    """Keep notebooks under test away from a student's saved answers, and in this environment."""
    if config.getoption("nbval", False) or config.getoption("nbval_lax", False):
        scratch, patch = tempfile.TemporaryDirectory(prefix="minigrad-"), pytest.MonkeyPatch()
        folder = config.getoption("answers")
        patch.setenv(
            FOLDER_VARIABLE, str(config.invocation_params.dir / folder) if folder else scratch.name
        )
        config.add_cleanup(scratch.cleanup)
        config.add_cleanup(patch.undo)


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """Pass over the old notebooks that `minigrad update` has kept."""
    is_backups = collection_path.name == workbook.BACKUPS
    return True if is_backups and workbook.notebooks_in(collection_path.parent) else None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, Any]:
    """Turn the tests that nbval finds in one of the course's notebooks into the course's own."""
    report = yield
    if report.passed and hasattr(collector, "nb") and (name := name_of(collector)):
        report.result = list(course_tests(collector, name, report.result))
    return report


def name_of(notebook: Any) -> str | None:
    """Return the name of the course's notebook that this is, even if it has lost its first cell."""
    from minigrad.course import editions

    opened = workbook.name_in(cell.source for cell in notebook.nb.cells if cell.cell_type == "code")
    return next((name for name in (opened, notebook.path.stem) if name in editions.names()), None)


def course_tests(notebook: Any, name: str, items: list[Any]) -> Iterator[pytest.Item]:
    """Name each exercise's test after it, and add a test for each exercise that has no cell."""
    from nbval.plugin import find_comment_markers, find_metadata_tags

    from minigrad.course import editions

    shipped = {cell.id for cell in editions.blank(name).cells}
    seen = Counter[str]()
    for item in items:
        cell, id = item.cell, exercise_of(item.cell.source)
        # Our output has timings, random weights and counts of saved answers in it. So it is
        # compared with what is stored only where the cell is marked for that.
        if id or cell.get("id") in shipped or CALLS_MINIGRAD.search(cell.source):
            marks = dict([*find_metadata_tags(cell.metadata), *find_comment_markers(cell.source)])
            item.options["check"] = marks.get("check", False)
        if id is None:
            yield item
            continue
        seen[id] += 1
        title = id if seen[id] == 1 else f"{id} (copy {seen[id]})"
        yield type(item).from_parent(
            notebook, name=title, cell_num=item.cell_num, cell=cell, options=item.options
        )
    for id in ids_set(notebook.path.parent, name):
        if not seen[id]:
            yield MissingCell.from_parent(notebook, name=id)


def ids_set(folder: Path, name: str) -> list[str]:
    """Return the exercises that a notebook should answer, with any that its hand-out adds."""
    terms = workbook.Terms.of(folder)
    if terms and name in terms.points:
        return list(terms.points[name])
    return [exercise.id for exercise in catalog.chapter(name).exercises]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, None, None]:
    """After nbval has run a cell, hold it to the verdicts on its cards."""
    id = exercise_of(item.cell.source) if hasattr(item, "cell") else None
    if id is not None and item.options["skip"]:
        unanswered(item, f"{id}: its cell is marked to be skipped")
    yield
    cards = [
        (output["metadata"]["minigrad"], output["data"]["text/plain"])
        for output in getattr(item, "test_outputs", None) or []
        if "minigrad" in output.get("metadata", {})
    ]
    if id is not None and not any(card["exercise"] == id for card, _ in cards):
        pytest.fail(f"{id}: the cell ran, but the answer was never checked", pytrace=False)
    for card, text in sorted(cards, key=lambda pair: pair[0]["status"] == "open"):
        item.user_properties.append((card["exercise"], card["status"]))
        if card["status"] == "open":
            unanswered(item, f"{card['exercise']}: not attempted")
        if card["status"] != "passed":
            pytest.fail(text, pytrace=False)


def unanswered(item: pytest.Item, reason: str) -> None:
    """Skip the test of an exercise that has no answer, or fail it if answers are required."""
    if item.config.getoption("require_answers"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
