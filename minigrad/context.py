"""Settings that hold for the length of one call, and only on the thread that makes it."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# While this is true, `Show` draws nothing.
is_quiet: ContextVar[bool] = ContextVar("is_quiet", default=False)
# While this is true, running a graph updates no statistics, and uses up none of the random
# numbers that training would have had.
is_looking: ContextVar[bool] = ContextVar("is_looking", default=False)


def isolated(function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` on a copy of the context variables. However it ends, what it set is gone."""

    @functools.wraps(function)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        return copy_context().run(function, *args, **kwargs)

    return run


def looking(function: Callable[P, R]) -> Callable[P, R]:
    """Let `function` run graphs and leave no trace: no statistics, no draws and no `Show`."""

    @functools.wraps(function, updated=())
    def look(*args: P.args, **kwargs: P.kwargs) -> R:
        is_quiet.set(True)
        is_looking.set(True)
        return function(*args, **kwargs)

    return isolated(look)
