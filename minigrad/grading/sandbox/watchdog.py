"""A process for each answer when there is no sandbox, on any system.

The process is a new Python. Nothing holds it back, so it is watched, and ended when it oversteps.
"""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

import psutil

from minigrad.grading import marks
from minigrad.grading.marks import MOST_THREADS, Limits, Mark
from minigrad.grading.sandbox import processes


def run_watched(work: Callable[[], Mark], limits: Limits) -> Mark:
    """Do `work` in a process of its own, and return its mark or the reason that there is none."""
    context = multiprocessing.get_context("spawn")
    reader, writer = context.Pipe(duplex=False)
    process = context.Process(target=reply, args=(work, writer, os.getpid()))
    process.start()
    writer.close()
    assert process.pid is not None
    try:
        return await_mark(reader, psutil.Process(process.pid), limits)
    except (EOFError, BrokenPipeError, psutil.NoSuchProcess):
        return marks.crashed()
    finally:
        processes.end(process.pid)
        process.join()
        reader.close()


def reply(work: Callable[[], Mark], writer: Connection, parent: int) -> None:
    """Be the watched process. Say what starting up has used, which isn't counted, and then work."""
    processes.serve(parent)
    processes.silence()
    writer.send(usage(psutil.Process()))
    writer.send(work().shortened())


def usage(process: psutil.Process) -> tuple[float, float]:
    """Return the seconds of computing that a process has done, and the megabytes that it holds."""
    times = process.cpu_times()
    return times.user + times.system, process.memory_info().rss / 2**20


def await_mark(reader: Connection, process: psutil.Process, limits: Limits) -> Mark:
    """Return the mark that a process sends, or another as soon as it oversteps a limit."""
    at_start = reader.recv()
    deadline = time.monotonic() + limits.wall_seconds
    while not reader.poll(0.05):
        if time.monotonic() > deadline:
            return marks.still_waiting(limits)
        with contextlib.suppress(psutil.NoSuchProcess):  # it may have sent its mark just now
            for child in process.children():  # no fault in itself: Matplotlib starts one
                processes.end(child.pid)
            if stopped := overstep(process, at_start, limits):
                return stopped
    return reader.recv()


def overstep(process: psutil.Process, at_start: tuple[float, float], limits: Limits) -> Mark | None:
    """Return the mark for a process that is past a limit, and None for any other."""
    seconds, megabytes = usage(process)
    if seconds - at_start[0] > limits.seconds:
        return marks.out_of_time(limits)
    if megabytes - at_start[1] > limits.megabytes:
        return Mark("stopped", f"It was stopped at the limit of {limits.megabytes} MB.")
    if process.num_threads() > MOST_THREADS:
        return marks.too_many_threads()
    return None
