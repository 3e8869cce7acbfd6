"""What surrounds a step: importing, the loop of `fit`, planning, memory, and growth with size."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import minigrad as mg
from benchmarks.models import COURSE_SIZED
from benchmarks.reporting import median_seconds, print_table
from minigrad.train import loop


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
    runs = [
        lambda: (loop.LEFT_OVER.clear(), epoch()),
        epoch,
        lambda: [step(*batch) for batch in batches],
    ]
    rounds = [[median_seconds(run, 0, 1) for run in runs] for _ in range(11)]
    first, later, bare = map(median, zip(*rounds, strict=True))
    yield "an epoch of fit on LeNet", later, "its bare steps", bare
    yield "the same, with its two plans still to make", first, "its bare steps", bare


def traced(run: Callable[[], object]) -> float:
    """Return the most megabytes that a call holds at once, beyond what was held before it."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def memory(name: str) -> tuple[object, ...]:
    work = COURSE_SIZED[name]
    model, (x, y) = work.build(mg.nn), work.batch()
    loss = mg.cross_entropy(model(mg.constant(x)), y)
    plain = traced(mg.Executor([loss, *mg.gradients(loss, model.parameters())]).values)
    step = mg.TrainStep(model, mg.cross_entropy, mg.optim.SGD(model.parameters(), 1e-3))
    first = traced(lambda: step(x, y))
    (program,) = step.programs.kept.values()
    planned = program.nbytes / 1e6
    return name, plain, planned, planned / plain, first, traced(lambda: step(x, y))


def chain(nodes: int) -> tuple[list[mg.Node], dict[Any, Any]]:
    """Return a deep graph with its gradient, of about this many nodes, and its feeds."""
    x = y = mg.Variable("x")
    for _ in range(nodes // 13):
        y = mg.tanh(y * x) + y
    return [y, mg.gradients(y, x)], {x: np.full(8, 0.01)}


def jobs(scale: int, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield jobs of the usual size, times `scale`."""
    outputs, feeds = chain(2000 * scale)
    yield "build and differentiate 2,000 nodes", lambda: chain(2000 * scale)
    yield "print them", lambda: mg.program(outputs)
    yield "run them on Executor", lambda: mg.Executor(outputs).run(feeds)
    small, small_feeds = chain(40 * scale)
    yield "draw 40 nodes", lambda: mg.draw(small, small_feeds)
    yield "gradcheck 40 nodes", lambda: mg.gradcheck(small[1], small_feeds)
    yield "jvp of 2,000 nodes", lambda: mg.jvp(outputs[1], list(feeds), list(feeds.values()))
    model = mg.nn.Linear(1000 * scale, 1000)
    yield "save a million weights", lambda: mg.save(folder / "model", model)
    yield "load them", lambda: mg.load(folder / "model", model)
    lenet, images = mg.models.lenet(), np.ones((2000 * scale, 1, 28, 28), np.float32)
    yield "predict for 2,000 digits", lambda: mg.predict(lenet, images)
    yield "the same, as one batch", lambda: lenet(images)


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
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (
            {what: 1000 * median_seconds(run, 0.2) for what, run in jobs(scale, Path(folder))}
            for scale in (1, 10)
        )
    growth = [(what, usual[what], large[what], large[what] / usual[what]) for what in usual]
    print_table("Growth", ["job", "ms", "at ten times the size", "ratio"], growth)
