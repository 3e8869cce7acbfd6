"""Having nbval run one submission.

The notebook that nbval sees is written here, with one cell for each exercise. The student's
code is in it only as a quoted string, so none of its markers, outputs or metadata can act.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import tempfile
from collections.abc import Generator
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import nbval.plugin
import pytest

from minigrad.grading.marks import MARK_TYPE, Mark
from minigrad.grading.runner.connection import GradingKernel
from minigrad.grading.runner.rules import Rules
from minigrad.grading.submissions.answers import MOST_COPIES

OUR_PYTEST_ALONE = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_ADDOPTS": "",
    "PYTEST_PLUGINS": "",
}
UNWANTED_PLUGINS = ["cacheprovider", "faulthandler", "logging", "unraisableexception"]


class Task(NamedTuple):
    """Copies of an answer to mark by the visible checks, or by the one `check` at that place."""

    id: str
    copies: tuple[str, ...]
    check: int | None = None


class Submission(nbval.plugin.IPyNbFile):  # type: ignore[misc]
    """A notebook whose kernel is started by `MarkCollector`, and only when a cell needs one."""

    kernel: GradingKernel | None = None

    def setup(self) -> None:
        self.compare_outputs = False

    def teardown(self) -> None:
        if self.kernel is not None:
            self.kernel.stop()
        self.kernel, self.timed_out = None, False


class MarkCollector:
    """The pytest plugin that gives nbval its kernels, and collects a mark from each cell."""

    def __init__(self, setup: str, confined: bool) -> None:
        self.setup, self.confined = setup, confined
        self.marks: list[Mark] = []
        self.fault: OSError | None = None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        if file_path.suffix == ".ipynb":
            return Submission.from_parent(parent, path=file_path)
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, None, None]:
        notebook = item.parent
        try:
            notebook.kernel = notebook.kernel or GradingKernel(self.setup, self.confined)
        except OSError as error:
            self.fault = error
            pytest.exit("no kernel")
        item.output_timeout = 60
        try:
            yield
            (fields,) = [out["data"][MARK_TYPE] for out in item.test_outputs if "data" in out]
            self.marks.append(Mark(**fields))
        except Exception:
            self.marks.append(Mark("stopped", "It crashed the kernel, or froze it."))
            notebook.teardown()


def run(answers: dict[str, list[str]], rules: Rules) -> dict[str, Mark]:
    """Mark one student's answers: for each exercise id, the cells that may hold the attempt."""
    tasks = [Task(id, tuple(copies)) for id, copies in answers.items()]
    return {task.id: mark for task, mark in run_tasks(tasks, rules, rules.public_source).items()}


def run_tasks(tasks: list[Task], rules: Rules, source: str) -> dict[Task, Mark]:
    """Do some tasks in a new kernel, which is given `source` as the instructor's file."""
    if not tasks:
        return {}
    arguments = (source, rules.assignment.numbers, asdict(rules.limits), rules.confined)
    setup = f"from minigrad.grading.runner.kernel import Examiner\nexaminer = Examiner{arguments!a}"
    collector, said = MarkCollector(setup, rules.confined), io.StringIO()
    with tempfile.TemporaryDirectory(prefix="minigrad-") as folder:
        path, settings = Path(folder, "submission.ipynb"), Path(folder, "pytest.ini")
        path.write_text(json.dumps(notebook_for(tasks, rules)), encoding="utf-8")
        settings.touch()
        options = [str(path), "-c", str(settings), "--noconftest", "--assert=plain", "-s"]
        options += [f"--nbval-cell-timeout={MOST_COPIES * rules.limits.wall_seconds + 30}"]
        options += [f"-pno:{name}" for name in UNWANTED_PLUGINS]
        with mock.patch.dict(os.environ, OUR_PYTEST_ALONE), contextlib.redirect_stdout(said):
            pytest.main(options, plugins=[nbval.plugin, collector])
    if len(collector.marks) != len(tasks):
        raise collector.fault or OSError(f"nbval didn't finish.\n{said.getvalue()[-1000:]}")
    return dict(zip(tasks, collector.marks, strict=True))


def notebook_for(tasks: list[Task], rules: Rules) -> dict[str, Any]:
    """Write the notebook that does these tasks."""
    cells: list[dict[str, Any]] = [
        {
            "cell_type": "code",
            "source": f"examiner.mark{(*task, rules.seed_for(task.id))!a}",
            "metadata": {},
            "execution_count": None,
            "outputs": [],
        }
        for task in tasks
    ]
    return {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
