"""How long a notebook cell or a command keeps its user waiting, on a usual job and a large one."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from jupyter_client.manager import start_new_kernel

from benchmarks.reporting import median_seconds, print_table
from minigrad.course import catalog, cells, sources
from minigrad.course.store import FOLDER_VARIABLE, Store

SET_UP = """
(images, labels), _ = mg.data.digits()
model, x = mg.models.lenet(), mg.Variable("x")
y = sum(mg.sin(x) * n for n in range(5 * scale))
"""


def workbook_with(count: int, folder: Path) -> None:
    """Save the solved answers to the course's first `count` exercises."""
    store = Store(folder)
    for exercise in list(catalog.exercises())[:count]:
        store.save(exercise, cells.standalone(sources.solved(exercise), exercise))


def cell_seconds(scale: int, folder: Path) -> Iterator[tuple[str, float]]:
    """Run cells in a new kernel, and time each from its request to its last output."""
    manager, client = start_new_kernel(cwd=str(folder), stderr=subprocess.DEVNULL)

    def run(code: str) -> float:
        start = time.perf_counter()
        reply = client.execute_interactive(code, output_hook=lambda message: None)["content"]
        assert reply["status"] == "ok", reply
        return time.perf_counter() - start

    try:
        first = f"import minigrad as mg; from minigrad import course; scale = {scale}"
        yield "a first cell, on 12 saved answers", run(f"{first}; course.start('17_capstone')")
        yield "`course.progress()`", run("course.progress()")
        run(SET_UP)
        yield (
            "a first `fit` on 1,000 digits",
            run("n = 1000 * scale; mg.fit(model, images[:n], labels[:n]);"),
        )
        yield "`draw` 20 nodes", run("mg.draw(y, {x: 1.0})")
        for which in ("a first", "a second"):
            yield (
                f"{which} `Show` of 3 samples",
                run("mg.Show(samples=30)(model[:1](images[: 3 * scale]));"),
            )
        yield "`explore` on 50 digits", run("mg.explore(model, images[: 50 * scale])")
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def start_and_stop(folder: Path) -> float:
    """Return the time from `minigrad start` until JupyterLab gives its address."""
    command = [sys.executable, "-m", "minigrad", "start", str(folder), "--no-browser"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as lab:
        next(line for line in lab.stderr if b"is running at" in line)
        seconds = time.perf_counter() - start
        lab.terminate()
        lab.stderr.read()
    return seconds


def command_seconds(scale: int, folder: Path) -> Iterator[tuple[str, float]]:
    """Time each command but `minigrad grade`, which has a benchmark of its own."""
    yield "`minigrad start`, on 12 answers", median(start_and_stop(folder) for _ in range(3))

    def run(*arguments: str) -> None:
        with tempfile.TemporaryDirectory() as empty:
            command = [sys.executable, "-m", "minigrad", *arguments]
            subprocess.run(command, cwd=empty, check=True, capture_output=True)

    chapters = "1-2" if scale == 1 else "0-17"
    for what, arguments in {
        "`minigrad progress` on 12 answers": ["progress", str(folder)],
        "`minigrad release` of 2 chapters": ["release", "out", "--chapters", chapters],
        "the same, solved": ["release", "out", "--chapters", chapters, "--solved"],
    }.items():
        yield what, median_seconds(partial(run, *arguments), 0)


def measure(scale: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        workbook_with(12 * scale, folder := Path(name))
        rounds = [dict(cell_seconds(scale, folder)) for _ in range(3)]
        in_cells = {what: median(each[what] for each in rounds) for what in rounds[0]}
        return in_cells | dict(command_seconds(scale, folder))


def main() -> None:
    os.environ.pop(FOLDER_VARIABLE, None)  # so that nobody's own answers are written over
    usual, large = measure(1), measure(10)
    rows = [(what, 1000 * s, 1000 * large[what], large[what] / s) for what, s in usual.items()]
    print_table("Cells and commands", ["job", "ms", "at ten times the size", "ratio"], rows)
