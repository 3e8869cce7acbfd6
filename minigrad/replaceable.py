"""Functions of the library that can be swapped for another while it runs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar, cast

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)


class Slot:
    """Holds the function that runs under one name: the original, or a replacement."""

    # Plans are cached under this count, so none outlives the functions it was built from.
    changes: ClassVar[int] = 0

    def __init__(self, original: Function) -> None:
        self.original = self.current = original

    def fill(self, function: Function) -> None:
        """Run `function` in this slot from now on."""
        if function is not self.current:
            self.current = function
            Slot.changes += 1


SLOTS: dict[Function, Slot] = {}


def replaceable(function: F) -> F:
    """Send every call of `function` through a slot, which `SLOTS` holds."""
    slot = Slot(function)

    @functools.wraps(function)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        return slot.current(*args, **kwargs)

    SLOTS[dispatch] = slot
    return cast(F, dispatch)


def is_replaced(function: Function) -> bool:
    """Tell whether something other than the original runs when `function` is called."""
    slot = SLOTS.get(function)
    return slot is not None and slot.current is not slot.original


@contextmanager
def replacing(replacements: Mapping[Slot, Function]) -> Iterator[None]:
    """Fill some slots for the length of a `with` block."""
    before = {slot: slot.current for slot in replacements}
    try:
        for slot, function in replacements.items():
            slot.fill(function)
        yield
    finally:
        for slot, function in before.items():
            slot.fill(function)
