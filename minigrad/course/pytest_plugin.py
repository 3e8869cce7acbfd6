"""Makes nbval report each exercise's cell as its card says: passed, failed or skipped."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from minigrad.course import catalog, editions, markers, stages, workbook
from minigrad.course.store import FOLDER_VARIABLE

CALLS_MINIGRAD = re.compile(r"\b(course|project|mg|nn)\.")
IDS = pytest.StashKey[list[str]]()  # the exercises that a test's cell answers
PASSED = pytest.StashKey[set[str]]()  # those that a notebook has passed so far
LAST_ATTEMPT = pytest.StashKey[dict[str, int]]()  # and the number of its last cell for each


class MissingCell(pytest.Item):
    """The test of an exercise that has no cell to run."""

    def runtest(self) -> None:
        unanswered(self, f"{self.name}: its code cell is missing")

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
    opened = workbook.name_in(cell.source for cell in notebook.nb.cells if cell.cell_type == "code")
    return next((name for name in (opened, notebook.path.stem) if name in editions.names()), None)


def course_tests(notebook: Any, name: str, items: list[Any]) -> Iterator[pytest.Item]:
    """Name each exercise's test after it, and add a test for each exercise that has no cell."""
    from nbval.plugin import find_comment_markers, find_metadata_tags

    shipped = {cell.id for cell in editions.blank(name).cells}
    last_attempt = notebook.stash.setdefault(LAST_ATTEMPT, {})
    wanted, seen = ids_set(notebook.path.parent, name), Counter[str]()
    for item in items:
        cell = item.cell
        unmarked = [id for id in markers.answered_in(cell.source) if id in wanted]
        ids = marked_in(cell.source) or unmarked
        # Our output has timings, random weights and counts of saved answers in it. So it is
        # compared with what is stored only where the cell is marked for that.
        if ids or cell.get("id") in shipped or CALLS_MINIGRAD.search(cell.source):
            marks = dict([*find_metadata_tags(cell.metadata), *find_comment_markers(cell.source)])
            item.options["check"] = marks.get("check", False)
        seen.update(ids)
        title = ", ".join(id if seen[id] == 1 else f"{id} (copy {seen[id]})" for id in ids)
        test = type(item).from_parent(
            notebook,
            name=title or item.name,
            cell_num=item.cell_num,
            cell=cell,
            options=item.options,
        )
        test.stash[IDS] = ids
        if not (item.options["skip"] or cell.source.rstrip().endswith("NotImplementedError")):
            last_attempt |= dict.fromkeys(ids, item.cell_num)
        yield test
    yield from (MissingCell.from_parent(notebook, name=id) for id in wanted if not seen[id])


def marked_in(source: str) -> list[str]:
    """Return the ids of the exercises, or of the project's stage, that a cell asks to check."""
    stage = stages.stage_of(source)
    return [stage] if stage else markers.marked_in(source)


def ids_set(folder: Path, name: str) -> list[str]:
    """Return a notebook's exercises or stages, with any that its hand-out adds."""
    terms = workbook.Terms.of(folder)
    if terms and name in terms.points:
        return list(terms.points[name])
    if name not in catalog.chapter_names():
        return [stage.id for stage in stages.find_project(name).stages]
    return [exercise.id for exercise in catalog.chapter(name).exercises]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, None, None]:
    """After nbval has run a cell, hold it to the verdicts on its cards."""
    if not hasattr(item, "cell"):
        return (yield)
    ids = item.stash.get(IDS, marked_in(item.cell.source))
    for id in ids:
        if item.options["skip"] and not is_answered_elsewhere(item, id):
            unanswered(item, f"{id}: its cell is marked to be skipped")
    yield
    cards = [
        (output["metadata"]["minigrad"], output["data"]["text/plain"])
        for output in item.test_outputs or []
        if "minigrad" in output.get("metadata", {})
    ]
    statuses = {card["exercise"]: card["status"] for card, _ in cards}
    item.user_properties += statuses.items()
    passed = item.parent.stash.setdefault(PASSED, set())
    passed.update(id for id, status in statuses.items() if status == "passed")
    for id in set(ids) - statuses.keys():
        pytest.fail(f"{id}: the cell ran, but the answer was never checked", pytrace=False)
    for card, text in sorted(cards, key=lambda pair: pair[0]["status"] == "open"):
        id, status = card["exercise"], card["status"]
        if status == "passed" or is_answered_elsewhere(item, id):
            continue
        if status == "open":
            unanswered(item, f"{id}: not attempted")
        pytest.fail(text, pytrace=False)
    if set(statuses.values()) - {"passed"}:
        pytest.skip("another cell answers it")


def is_answered_elsewhere(item: Any, id: str) -> bool:
    """Tell whether another cell decides an exercise. As in grading, any one that passes will do."""
    stash = item.parent.stash
    return id in stash.get(PASSED, ()) or stash.get(LAST_ATTEMPT, {}).get(id, -1) > item.cell_num


def unanswered(item: pytest.Item, reason: str) -> None:
    """Skip the test of an exercise that has no answer, or fail it if answers are required."""
    if item.config.getoption("require_answers"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
