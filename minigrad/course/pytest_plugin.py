"""Makes nbval report each exercise's cell as its card says: passed, failed or skipped."""

from __future__ import annotations

import tempfile
from collections.abc import Generator
from typing import Any

import pytest

from minigrad.course.cells import exercise_of
from minigrad.course.store import FOLDER_VARIABLE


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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, None, None]:
    """After nbval has run a cell, hold it to the verdicts on its cards."""
    yield
    if not hasattr(item, "cell"):
        return
    cards = [
        (output["metadata"]["minigrad"], output["data"]["text/plain"])
        for output in item.test_outputs or []
        if "minigrad" in output.get("metadata", {})
    ]
    id = exercise_of(item.cell.source)
    if id is not None and not any(card["exercise"] == id for card, _ in cards):
        pytest.fail(f"{id}: the cell ran, but the answer was never checked", pytrace=False)
    for card, text in sorted(cards, key=lambda pair: pair[0]["status"] == "open"):
        item.user_properties.append((card["exercise"], card["status"]))
        if card["status"] == "open" and not item.config.getoption("require_answers"):
            pytest.skip(f"{card['exercise']}: not attempted")
        if card["status"] != "passed":
            pytest.fail(text, pytrace=False)
