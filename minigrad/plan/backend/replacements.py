"""Finding out whether an op's `forward` would run a replacement, which a plan must not bypass."""

from __future__ import annotations

import dis
import functools
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

from minigrad.graph import Op
from minigrad.replaceable import SLOTS, Function, is_replaced


def has_replaced_kernel(op: Op) -> bool:
    """Tell whether running an op would call a replacement for some function of the library."""
    kinds: list[Any] = [type(each) for each in (op, *vars(op).values())]
    return any(map(is_replaced, kernels_of(*kinds)))


@functools.cache
def kernels_of(kind: Any, *setting_types: type) -> set[Function]:
    """Return the replaceable functions that an op's `forward` names, however indirectly."""
    classes, found, waiting = {kind, *setting_types}, set(), [kind.forward]
    while waiting:
        found.add(waiting[-1])
        function = inspect.unwrap(waiting.pop())
        for step in instructions(function.__code__):
            if step.opname == "LOAD_GLOBAL":
                named = [function.__globals__.get(step.argval)]
                classes.update(filter(inspect.isclass, named))
            elif step.opname in ("LOAD_ATTR", "LOAD_METHOD") and step.argval != "shape":
                named = [getattr(each, step.argval, None) for each in classes]
            else:
                continue
            waiting += [each for each in named if inspect.isfunction(each) and each not in found]
    return found & SLOTS.keys()


def instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of some code, and of the comprehensions and lambdas inside it."""
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from instructions(inner)
