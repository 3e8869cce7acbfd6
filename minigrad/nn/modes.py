"""Running a model in a mode that nobody else sees: not another thread, nor a later cell."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from minigrad.context import R, isolated

# The modes that hold in this call only, by the id of their module.
private_modes: ContextVar[dict[int, Any]] = ContextVar("private_modes")


class Mode:
    """A module's `training` attribute: its private mode if it has one, and otherwise its own."""

    def __get__(self, module: Any, kind: type | None = None) -> Any:
        return private_modes.get({}).get(id(module), getattr(module, "_training", True))

    def __set__(self, module: Any, training: bool) -> None:
        if id(module) in private_modes.get({}):
            private_modes.get()[id(module)] = training
        else:
            module._training = training


def make_modes_private(model: Any) -> None:
    """Keep every change to a model's modes within the `isolated` function that calls this."""
    modes = {id(module): module.training for module in model.modules()}
    private_modes.set(private_modes.get({}) | modes)


@isolated
def in_mode(model: Any, training: bool, function: Callable[..., R], *args: Any) -> R:
    """Return `function(*args)`, for which the model is in training or in evaluation."""
    make_modes_private(model)
    model.train(training)
    return function(*args)
