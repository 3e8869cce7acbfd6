"""Pictures of plans: when each value is alive, and what a run costs."""

from __future__ import annotations

import time
import tracemalloc
from collections.abc import Callable, Hashable, Mapping

import matplotlib.pyplot as plt
import numpy as np

from minigrad.plan.report import Report


def plot_spans(spans: Mapping[Hashable, tuple[int, int]]) -> None:
    """Draw a bar for each named value, from the first step that touches it to the last."""
    _, axes = plt.subplots(figsize=(6, 0.8 + 0.3 * len(spans)), layout="constrained")
    for row, (first, last) in enumerate(spans.values()):
        axes.barh(row, last - first + 0.9, 0.6, first - 0.45, color="C0")
    axes.set_yticks(range(len(spans)), [str(name) for name in spans])
    axes.set(xlabel="step", ylabel="value")
    steps = np.arange(max((last for _, last in spans.values()), default=0) + 1)
    axes.set_xticks(steps)
    axes.set_xlim(-0.5, len(steps) - 0.5)
    for border in steps[1:] - 0.5:
        axes.axvline(border, color="0.8", linewidth=0.8)
    axes.invert_yaxis()
    plt.show()


def plot_buffers(reports: Mapping[str, Report]) -> None:
    """Draw plans side by side. Each value is a box, as long as its life and as tall as its size."""
    _, panels = plt.subplots(
        ncols=len(reports),
        width_ratios=[len(report.steps) + 8 for report in reports.values()],
        figsize=(9, 3.8),
        sharey=True,
        squeeze=False,
        layout="constrained",
    )
    for axes, (title, report) in zip(panels[0], reports.items(), strict=True):
        room: dict[int, int] = {}
        for life in report.values:
            room[life.buffer] = max(room.get(life.buffer, 0), life.nbytes)
        largest_first = sorted(room, key=room.__getitem__, reverse=True)
        floors = np.cumsum([0, *(room[buffer] for buffer in largest_first)]) / 1000
        for life in report.values:
            rank = largest_first.index(life.buffer)
            box = {
                "color": f"C{rank % 10}",
                "edgecolor": "white",
                "linewidth": 0.4,
                "align": "edge",
            }
            axes.bar(
                life.first, life.nbytes / 1000, life.last - life.first + 1, floors[rank], **box
            )
        axes.set(title=f"{title}: {report.nbytes / 1000:,.0f} kB", xlabel="step")
    panels[0, 0].set_ylabel("memory (kB), one colour to a buffer")
    plt.show()


def plot_costs(makers: Mapping[str, Callable[[], Callable[[], object]]]) -> None:
    """Measure and draw the time of a run and the peak of memory, set-up included, for each name.

    Each function in `makers` sets something up, and returns the function that runs it.
    """
    costs = [measure(make) for make in makers.values()]
    _, panels = plt.subplots(
        ncols=2, figsize=(8, 0.9 + 0.45 * len(makers)), sharey=True, layout="constrained"
    )
    labels = ["time for one run (ms)", "peak memory (MB)"]
    for axes, label, values in zip(panels, labels, zip(*costs, strict=True), strict=True):
        axes.bar_label(axes.barh(list(makers), values, 0.6), fmt="{:.1f}", padding=3)
        axes.set(xlabel=label, xlim=(0, 1.15 * max(values)))
    panels[0].invert_yaxis()
    plt.show()


def measure(make: Callable[[], Callable[[], object]]) -> tuple[float, float]:
    """Return the median milliseconds of a run, and the megabytes at the peak of a first one."""
    tracemalloc.start()
    try:
        run = make()
        run()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    times = []
    for _ in range(30):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times)), peak / 1e6
