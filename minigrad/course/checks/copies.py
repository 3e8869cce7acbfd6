"""Writing a known mistake as a small change to the right answer."""

from __future__ import annotations

import inspect
from types import FunctionType

from minigrad.replaceable import Function


def copy_of(target: Function) -> Function:
    """Return a reference's code as a function of its own. An answer may not call the original."""
    reference = inspect.unwrap(target)
    return FunctionType(reference.__code__.replace(), reference.__globals__)
