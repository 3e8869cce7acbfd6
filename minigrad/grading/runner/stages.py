"""Marking a student's package, stage by stage.

The checks run here, in a worker. The package runs in another process, which has only NumPy.
"""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from minigrad.course.stages import Stage, judge_stage, read_package
from minigrad.course.stages.stage import Check
from minigrad.course.stages.worker import PACKAGE
from minigrad.grading.marks import Mark, credit_for
from minigrad.grading.runner.rules import Rules
from minigrad.grading.sandbox.launcher import Launcher


def mark_package(
    package: Mapping[str, bytes], rules: Rules
) -> tuple[dict[str, Mark], dict[str, str]]:
    """Mark every stage that is set. Also return the text of each module, if they can be read."""
    with tempfile.TemporaryDirectory(prefix="minigrad-") as home:
        folder = Path(home, PACKAGE)
        for name, content in package.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        marks = {stage.id: mark_stage(stage, folder, rules) for stage in rules.assignment.stages}
        try:
            return marks, read_package(folder)
        except ValueError:  # the marks say why
            return marks, {}


def mark_stage(stage: Stage, folder: Path, rules: Rules) -> Mark:
    """Mark one stage. A weighted check earns its share only if the stage's own cases pass."""
    hidden, weights = rules.assignment.hidden_checks.get(stage.id, []), rules.assignment.weights
    together = [check for check in hidden if check not in weights]
    parts = [together, *([check] for check in hidden if check in weights)]
    marks = [judged(stage, folder, part, rules) for part in parts]
    failures = [mark for mark in marks if mark.outcome != "passed"]
    if not failures:
        return Mark("passed")
    shares = [None, *(weights[check] for check in hidden if check in weights)]
    return replace(failures[0], credit=credit_for(shares, [m.outcome == "passed" for m in marks]))


def judged(stage: Stage, folder: Path, hidden: Sequence[Check], rules: Rules) -> Mark:
    """Judge a stage in a process of its own."""
    seed, patience = rules.seed_for(stage.id), rules.limits.wall_seconds
    with Launcher(rules.limits, rules.confined, numpy_only=True) as launch:
        verdict = judge_stage(
            stage, folder, seed=seed, hidden=hidden, launch=launch, patience=patience
        )
    if verdict.status in ("passed", "open"):
        return Mark("passed") if verdict.status == "passed" else Mark("open", verdict.problem)
    return (
        launch.stopped
        or Mark("wrong", verdict.problem, verdict.diagnosis, verdict.details).shortened()
    )
