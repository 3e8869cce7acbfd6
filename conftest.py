"""Tests that need a peer, a browser or a long time run only with --all. None is ever skipped."""

import os
from pathlib import Path

import pytest

EXTRAS = ["peer", "browser", "slow", "conda"]
# These can't even be imported without PyTorch.
NEED_TORCH = ["tests/convert", "minigrad/convert"]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--all", action="store_true", help="add the tests that need more")


def pytest_configure(config: pytest.Config) -> None:
    # With a worker on every core, more threads would only get in each other's way.
    if config.getoption("numprocesses", None):
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    needs_torch = any(collection_path.match(folder) for folder in NEED_TORCH)
    return True if needs_torch and not config.getoption("all") else None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("all"):
        extras = [item for item in items if any(map(item.get_closest_marker, EXTRAS))]
        config.hook.pytest_deselected(items=extras)
        left_out = set(extras)
        items[:] = [item for item in items if item not in left_out]
