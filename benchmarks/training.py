"""A training step and a prediction, beside PyTorch, JAX and DeZero."""

from __future__ import annotations

from collections.abc import Iterable
from statistics import geometric_mean, median
from typing import Any

import numpy as np

from benchmarks.models import COURSE_SIZED
from benchmarks.reporting import in_own_process, print_table
from benchmarks.unseen import UNSEEN

ROUNDS = 5

Times = dict[tuple[str, str, str], float]  # milliseconds, by library, model and task


def race(libraries: list[str], models: Iterable[str]) -> Times:
    """Time each library in a process of its own, in turn, once its losses are seen to be ours."""
    rounds: dict[str, list[Any]] = {library: [] for library in libraries}
    for _ in range(ROUNDS):
        for library in libraries:
            rounds[library].append(in_own_process("benchmarks.runners", library, *models))
    times = {}
    for library, results in rounds.items():
        for model in models:
            ours, theirs = rounds[libraries[0]][0][model]["losses"], results[0][model]["losses"]
            # Each library draws dropout masks of its own.
            np.testing.assert_allclose(
                theirs,
                ours,
                rtol=0.3 if "dropout" in model else 2e-3,
                err_msg=f"{library} on {model}",
            )
            for task in results[0][model].keys() - {"losses"}:
                times[library, model, task] = 1000 * median(r[model][task] for r in results)
    return times


def report(title: str, times: Times, task: str, models: Iterable[str], peers: list[str]) -> None:
    """Print minigrad's time, and each peer's with how many times faster minigrad is."""
    speed = {(p, m): times[p, m, task] / times["minigrad", m, task] for p in peers for m in models}
    rows: list[list[object]] = [
        [
            m,
            times["minigrad", m, task],
            *(f"{times[p, m, task]:.3g} ({speed[p, m]:.2f}×)" for p in peers),
        ]
        for m in models
    ]
    rows.append(
        [
            "geometric mean",
            "",
            *(f"{geometric_mean(speed[p, m] for m in models):.2f}×" for p in peers),
        ]
    )
    print_table(
        f"{title}, in ms (and minigrad's speed over the peer's)",
        ["model", "minigrad", *peers],
        rows,
    )


def main() -> None:
    torches = ["PyTorch", "channels-last"]
    times = race(["minigrad", *torches, "JAX", "DeZero"], COURSE_SIZED)
    report("A training step", times, "step", COURSE_SIZED, [*torches, "JAX", "DeZero"])
    report("A prediction", times, "predict", COURSE_SIZED, torches)
    unseen = race(["minigrad", *torches], UNSEEN)
    report("A training step of models that were not tuned for", unseen, "step", UNSEEN, torches)
    lenet = race(["minigrad", "textbook", "DeZero"], ["lenet"])
    rows = [
        (
            "first step, planning included",
            "a later step",
            lenet["minigrad", "lenet", "first"],
            lenet["minigrad", "lenet", "step"],
        ),
        (
            "step on the solved answers",
            "DeZero's",
            lenet["textbook", "lenet", "step"],
            lenet["DeZero", "lenet", "step"],
        ),
    ]
    print_table(
        "LeNet",
        ["what", "ms", "beside", "ms", "ratio"],
        [(a, x, b, y, x / y) for a, b, x, y in rows],
    )
