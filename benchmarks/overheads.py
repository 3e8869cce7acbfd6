"""What surrounds a step: importing, the loop of `fit`, planning and memory."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

import numpy as np

import minigrad as mg
from benchmarks.models import COURSE_SIZED
from benchmarks.reporting import median_seconds, peak_megabytes, print_table


def import_seconds(module: str) -> float:
    code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # or every import would compile the source
    return float(subprocess.check_output([sys.executable, "-c", code], env=env))


def costs() -> Iterator[tuple[str, float, str, float]]:
    """Yield a cost, and what it should be compared with, in seconds."""
    pairs = [(import_seconds("minigrad"), import_seconds("numpy")) for _ in range(15)]
    ours, numpy = map(median, zip(*pairs, strict=True))
    yield "import minigrad", ours, "import numpy", numpy

    (images, labels), _ = mg.data.digits()
    model = mg.models.lenet()
    optimizer = mg.optim.SGD(model.parameters(), 0.01, 0.9)
    step, batches = (
        mg.TrainStep(model, mg.cross_entropy, optimizer),
        list(mg.data.batches(images, labels)),
    )
    epoch = partial(mg.fit, model, images, labels, optimizer=optimizer, progress=False)
    runs = [epoch, lambda: [step(*batch) for batch in batches]]
    rounds = [[median_seconds(run, 0, 1) for run in runs] for _ in range(11)]
    whole, bare = map(median, zip(*rounds, strict=True))
    yield "an epoch of fit on LeNet, planning included", whole, "its bare steps", bare


def memory(name: str) -> tuple[object, ...]:
    work = COURSE_SIZED[name]
    model, (x, y) = work.build(mg.nn), work.batch()
    loss = mg.cross_entropy(model(mg.constant(x)), y)
    plain = peak_megabytes(mg.Executor([loss, *mg.gradients(loss, model.parameters())]).values)
    step = mg.TrainStep(model, mg.cross_entropy, mg.optim.SGD(model.parameters(), 1e-3))
    first = peak_megabytes(lambda: step(x, y))
    (program,) = step.programs.kept.values()
    planned = program.nbytes / 1e6
    return name, plain, planned, planned / plain, first, peak_megabytes(lambda: step(x, y))


def chain(nodes: int) -> tuple[list[mg.Node], dict[Any, Any]]:
    """Return a deep graph with its gradient, of about this many nodes, and its feeds."""
    x = y = mg.Variable("x")
    for _ in range(nodes // 13):
        y = mg.tanh(y * x) + y
    return [y, mg.gradients(y, x)], {x: np.full(8, 0.01)}


def main() -> None:
    rows = [(what, 1000 * a, other, 1000 * b, a / b) for what, a, other, b in costs()]
    print_table("Overheads", ["what", "ms", "beside", "ms", "ratio"], rows)
    header = [
        "model",
        "keeping every value",
        "the plan",
        "ratio",
        "first step, with the planner's own objects",
        "new in a later step",
    ]
    print_table("Peak memory of training, in MB", header, map(memory, ["lenet", "cnn", "vgg"]))
    planning = []
    for outputs, feeds in map(chain, [1000, 5000, 20_000]):
        nodes, seconds = (
            len(mg.graph.toposort(outputs)),
            median_seconds(partial(mg.prepare, outputs, feeds)),
        )
        planning.append((nodes, 1000 * seconds, 1e6 * seconds / nodes))
    print_table("Planning time", ["nodes", "ms", "µs a node"], planning)
