"""What every optimiser shares: its parameters, the arrays it keeps for each, and saving them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from minigrad.graph import Array
from minigrad.nn import Parameter
from minigrad.shapes import ShapeError, fits

# An update treats each element alone, so it can go a piece at a time. At this size a piece and
# its temporary arrays stay in the processor's cache.
PIECE = 32 * 1024


class Optimizer:
    """Moves parameters against their gradients. Settings such as `lr` may change at any time."""

    # The names of the settings, and of the arrays kept for each parameter.
    settings: ClassVar[tuple[str, ...]] = ("lr",)
    memories: ClassVar[tuple[str, ...]] = ()

    def __init__(self, params: Iterable[Parameter], lr: float) -> None:
        self.parameters = distinct_parameters(params)
        if not self.parameters:
            raise ValueError(
                "The optimiser got no parameters. A generator can be read only once: "
                "call model.parameters() again."
            )
        require(lr >= 0, f"The learning rate can't be negative, but it is {lr}.")
        self.lr = float(lr)
        self.steps = dict.fromkeys(self.parameters, 0)
        self.memory: dict[Parameter, list[Array]] = {}

    def update(self, *step_weight_grad_and_memories: Any, **_: Any) -> None:
        """Change a piece of a weight, and of each of its memories, in place. Steps count from 1."""
        raise NotImplementedError

    def step(self) -> None:
        """Update every parameter that has a gradient and is not frozen."""
        for parameter in self.parameters:
            grad = parameter.latest_grad
            if grad is None or not parameter.requires_grad:
                continue
            weight = parameter.data
            if grad.shape != weight.shape:
                raise ShapeError(f"{parameter!r} was given a gradient of shape {grad.shape}.")
            if parameter not in self.memory:
                self.memory[parameter] = [np.zeros_like(weight) for _ in self.memories]
            step = self.steps[parameter] = self.steps[parameter] + 1
            arrays = [weight, grad, *self.memory[parameter]]
            if weight.ndim and weight.size <= PIECE:
                self.update(step, *arrays)
                continue
            flat = [array.reshape(-1) for array in arrays]
            for start in range(0, weight.size, PIECE):
                self.update(step, *[array[start : start + PIECE] for array in flat])

    def zero_grad(self) -> None:
        """Forget the gradients."""
        for parameter in self.parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Array]:
        """Return a copy of the settings and of all that is remembered, keyed by position."""
        state = {name: np.array(getattr(self, name)) for name in self.settings}
        state["steps"] = np.array(list(self.steps.values()))
        for position, parameter in enumerate(self.parameters):
            for name, array in zip(self.memories, self.memory.get(parameter, ()), strict=False):
                state[f"{position}.{name}"] = array.copy()
        return state

    def check_state(self, state: Mapping[str, Array]) -> None:
        """Raise an error unless `state` came from an optimiser like this one."""
        count = len(self.parameters)
        if np.shape(state.get("steps", 0)) != (count,):
            raise ValueError(f"The optimiser's state is not for {count} parameters.")
        shapes: dict[str, Any] = {name: np.shape(getattr(self, name)) for name in self.settings}
        shapes["steps"] = (count,)
        for position in np.flatnonzero(state["steps"]):
            shapes |= {
                f"{position}.{name}": self.parameters[position].shape for name in self.memories
            }
        wrong = sorted(set(shapes) ^ set(state))
        wrong += [key for key in shapes if key in state and not fits(shapes[key], state[key].shape)]
        if wrong:
            raise ValueError(
                f"The state doesn't fit this {type(self).__name__}: {', '.join(wrong)}."
            )

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        """Carry on from a `state_dict()`, or change nothing and say what doesn't fit."""
        self.check_state(state)
        for name in self.settings:
            value = state[name].tolist()
            setattr(self, name, tuple(value) if isinstance(value, list) else value)
        self.steps = dict(zip(self.parameters, state["steps"].tolist(), strict=True))
        self.memory = {
            parameter: [
                state[f"{position}.{name}"].astype(parameter.dtype, "C") for name in self.memories
            ]
            for position, parameter in enumerate(self.parameters)
            if self.steps[parameter]
        }

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={getattr(self, name)}" for name in self.settings)
        return f"{type(self).__name__}({settings})"


def distinct_parameters(params: Iterable[Parameter]) -> list[Parameter]:
    """Return the parameters in order, with a shared one only once."""
    found = (
        [params]
        if isinstance(params, Parameter) or not isinstance(params, Iterable)
        else list(params)
    )
    for item in found:
        if not isinstance(item, Parameter):
            raise TypeError(
                f"Expected parameters, but got a {type(item).__name__}: pass model.parameters()."
            )
    return list(dict.fromkeys(found))


def require(condition: bool, problem: str) -> None:
    """Refuse a setting that makes no sense."""
    if not condition:
        raise ValueError(problem)
