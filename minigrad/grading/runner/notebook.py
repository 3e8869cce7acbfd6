"""Having nbval run one submission.

The notebook that nbval sees is written here, with one cell for each exercise. The student's
code is in it only as a quoted string, so none of its markers, outputs or metadata can act.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import json
import os
import tempfile
from collections.abc import Generator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import nbval.plugin
import pytest

from minigrad.grading.assignment import Assignment
from minigrad.grading.marks import MARK_TYPE, Limits, Mark
from minigrad.grading.runner.connection import GradingKernel
from minigrad.grading.submissions.answers import MOST_COPIES

OUR_PYTEST_ALONE = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTEST_ADDOPTS": "",
    "PYTEST_PLUGINS": "",
}
UNWANTED_PLUGINS = ["cacheprovider", "faulthandler", "logging", "unraisableexception"]


@dataclass(frozen=True)
class Rules:
    """All that a mark depends on, apart from the answer."""

    assignment: Assignment
    seed: str
    limits: Limits
    confined: bool = True

    def seed_for(self, id: str) -> int:
        """Return one exercise's seed, from which the instructor's own can't be worked out."""
        return int.from_bytes(hashlib.sha256(f"{self.seed} {id}".encode()).digest()[:4])

    def setup(self) -> str:
        """Return the code that readies a new kernel."""
        assignment = self.assignment
        arguments = (assignment.source, assignment.numbers, asdict(self.limits), self.confined)
        return (
            f"from minigrad.grading.runner.kernel import Examiner\nexaminer = Examiner{arguments!a}"
        )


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

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.marks: dict[str, Mark] = {}
        self.fault: OSError | None = None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> Any:
        if file_path.suffix == ".ipynb":
            return Submission.from_parent(parent, path=file_path)
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: Any) -> Generator[None, None, None]:
        notebook, id = item.parent, item.cell.metadata["exercise"]
        try:
            notebook.kernel = notebook.kernel or GradingKernel(
                self.rules.setup(), self.rules.confined
            )
        except OSError as error:
            self.fault = error
            pytest.exit("no kernel")
        item.output_timeout = 60
        try:
            yield
            (fields,) = [out["data"][MARK_TYPE] for out in item.test_outputs if "data" in out]
            self.marks[id] = Mark(**fields)
        except Exception:
            self.marks[id] = Mark("stopped", "It crashed the kernel, or froze it.")
            notebook.teardown()


def run(answers: dict[str, list[str]], rules: Rules) -> dict[str, Mark]:
    """Mark one student's answers: for each exercise id, the cells that may hold the attempt."""
    if not answers:
        return {}
    collector, said = MarkCollector(rules), io.StringIO()
    with tempfile.TemporaryDirectory(prefix="minigrad-") as folder:
        path, settings = Path(folder, "submission.ipynb"), Path(folder, "pytest.ini")
        path.write_text(json.dumps(notebook_for(answers, rules)), encoding="utf-8")
        settings.touch()
        options = [str(path), "-c", str(settings), "--noconftest", "--assert=plain", "-s"]
        options += [f"--nbval-cell-timeout={MOST_COPIES * rules.limits.wall_seconds + 30}"]
        options += [f"-pno:{name}" for name in UNWANTED_PLUGINS]
        with mock.patch.dict(os.environ, OUR_PYTEST_ALONE), contextlib.redirect_stdout(said):
            pytest.main(options, plugins=[nbval.plugin, collector])
    if collector.marks.keys() != answers.keys():
        raise collector.fault or OSError(f"nbval didn't finish.\n{said.getvalue()[-1000:]}")
    return collector.marks


def notebook_for(answers: dict[str, list[str]], rules: Rules) -> dict[str, Any]:
    """Write the notebook that marks these answers."""
    cells: list[dict[str, Any]] = [
        {
            "cell_type": "code",
            "source": f"examiner.mark{(id, copies, rules.seed_for(id))!a}",
            "metadata": {"exercise": id},
            "execution_count": None,
            "outputs": [],
        }
        for id, copies in answers.items()
    ]
    return {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}
