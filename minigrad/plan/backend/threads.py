"""Running a plan's lanes side by side, with BLAS held to one thread in each."""

from __future__ import annotations

import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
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


@functools.cache
def pool_of(process: int) -> tuple[Any, threading.Lock]:
    """Return a process's threads, and the lock on them. A forked child has none of its parent's."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(MOST_LANES - 1, "minigrad"), threading.Lock()


def in_turn(jobs: Sequence[Job]) -> None:
    """Do jobs one after another."""
    for job in jobs:
        job()


def at_once(pool: Any, jobs: Sequence[Job]) -> None:
    """Do the first job on this thread and the others on the pool's. Wait for all."""
    others = []
    with suppress(RuntimeError):  # the pool closes when the main thread ends, though others go on
        for job in jobs[1:]:
            others.append(pool.submit(contextvars.copy_context().run, job))
    try:
        in_turn([jobs[0], *jobs[1 + len(others) :]])
    finally:
        errors = [other.exception() for other in others]
    for error in filter(None, errors):
        raise error


@contextmanager
def side_by_side() -> Iterator[Callable[[Sequence[Job]], None]]:
    """Give a function that does jobs at once. Use it `uninterrupted`, and all is put back after."""
    pool, lock = pool_of(os.getpid())
    if lock.locked():  # by another of the user's threads, or by the plan whose hook this is
        yield in_turn
        return
    with lock, np.errstate():  # which puts the size of NumPy's buffers back too
        np.setbufsize(BUFFER)
        before = [(blas, blas.num_threads) for blas in blas_libraries()]
        try:
            for blas, _ in before:
                blas.set_num_threads(1)
            yield functools.partial(at_once, pool)
        finally:
            for blas, count in before:
                blas.set_num_threads(count)
