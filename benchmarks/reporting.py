"""Timing a call, and printing results as Markdown."""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def median_seconds(run: Callable[[], object], budget: float = 0.5, least: int = 3) -> float:
    """Call `run` for about `budget` seconds, and at least `least` times. Return its median time."""
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while len(times) < least or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes(run: Callable[[], object]) -> float:
    """Return the most that a call holds at once, beyond what was held before it."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def in_own_process(module: str, *args: str) -> Any:
    """Run a module, away from other libraries' threads, and return the JSON that it prints last."""
    printed = subprocess.check_output([sys.executable, "-m", module, *args], encoding="utf-8")
    return json.loads(printed.splitlines()[-1])


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a titled table, with floats to three significant digits."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = [f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in row]
        print(f"| {' | '.join(cells)} |", flush=True)
