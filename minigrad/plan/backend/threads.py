"""Running a plan's lanes side by side, with BLAS held to one thread in each."""

from __future__ import annotations

import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

import numpy as np

MOST_LANES = 4  # beyond this, the threads mostly wait for Python's lock
BUFFER = 1024  # elements; NumPy copies shorter runs than this into a buffer before it works on them

Job = Callable[[], object]


@functools.cache
def blas_libraries() -> list[Any]:
    """Return a controller for each BLAS library whose number of threads can be set."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def available() -> int:
    """Return how many lanes a plan may use: as many threads as the user allows BLAS."""
    return min(MOST_LANES, min((blas.num_threads or 1 for blas in blas_libraries()), default=1))


class Crew:
    """Threads that wait for jobs. They are started when first needed, and shared by all plans."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.inboxes: list[SimpleQueue[Job]] = []

    def run(self, jobs: Sequence[Job]) -> None:
        """Do the first job on this thread and each other on a thread of its own. Wait for all."""
        while len(self.inboxes) < len(jobs) - 1:
            inbox: SimpleQueue[Job] = SimpleQueue()
            threading.Thread(target=serve, args=[inbox], name="minigrad", daemon=True).start()
            self.inboxes.append(inbox)
        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()
        for inbox, job in zip(self.inboxes, jobs[1:], strict=False):
            inbox.put(functools.partial(contextvars.copy_context().run, report, job, outcomes))
        jobs[0]()
        for _ in jobs[1:]:
            if (error := outcomes.get()) is not None:
                raise error

    def settle(self) -> None:
        """Wait until the threads have finished whatever they were given."""
        self.run([lambda: None] * (len(self.inboxes) + 1))


def serve(inbox: SimpleQueue[Job]) -> None:
    """Do jobs for ever."""
    while True:
        inbox.get()()


def report(job: Job, outcomes: SimpleQueue[BaseException | None]) -> None:
    """Do a job, and say how it went."""
    try:
        job()
    except BaseException as error:
        outcomes.put(error)
    else:
        outcomes.put(None)


@functools.cache
def crew_of(process: int) -> Crew:
    """Return a process's crew. A forked child has none of its parent's threads."""
    return Crew()


def in_turn(jobs: Sequence[Job]) -> None:
    """Do jobs one after another."""
    for job in jobs:
        job()


@contextmanager
def side_by_side() -> Iterator[Callable[[Sequence[Job]], None]]:
    """Give a function that does jobs at once. However the block ends, all is as it was after it."""
    crew = crew_of(os.getpid())
    if crew.lock.locked():  # by another of the user's threads, or by the plan whose hook this is
        yield in_turn
        return
    with crew.lock, np.errstate():  # which puts the size of NumPy's buffers back too
        np.setbufsize(BUFFER)
        before = [(blas, blas.num_threads) for blas in blas_libraries()]
        try:
            for blas, _ in before:
                blas.set_num_threads(1)
            yield crew.run
        except BaseException:
            crew.settle()
            raise
        finally:
            for blas, count in before:
                blas.set_num_threads(count)
