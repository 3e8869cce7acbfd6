"""What every optimiser shares: its parameters, the arrays it keeps for each, and saving them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar

import numpy as np

from minigrad.graph import Array, is_library
from minigrad.nn import Parameter
from minigrad.optim.pieces import SMALL, Bundle, in_pieces
from minigrad.precision import DType
from minigrad.shapes import ShapeError, fits


class Optimizer:
    """Moves parameters against their gradients. Settings such as `lr` may change at any time."""

    # The names of the settings, and of the arrays kept for each parameter.
    settings: ClassVar[tuple[str, ...]] = ("lr",)
    memories: ClassVar[tuple[str, ...]] = ()
    temporaries: ClassVar[int] = 4  # about how many arrays `update` makes at once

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
        self.bundles: dict[Hashable, Bundle] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"bundles": {}}  # copies of views would no longer share their memory

    def update(self, *step_weight_grad_and_memories: Any, **_: Any) -> None:
        """Change a weight, and each of its memories, in place. Steps count from 1."""
        raise NotImplementedError

    def step(self) -> None:
        """Update every parameter that has a gradient and is not frozen."""
        # The library's rules treat each element alone. A user's own may need a whole weight.
        is_elementwise = is_library(self.__module__)
        small: dict[tuple[int, DType], list[Parameter]] = {}
        for parameter in self.parameters:
            grad = parameter.latest_grad
            if grad is None or not parameter.requires_grad:
                continue
            if grad.shape != parameter.shape:
                raise ShapeError(f"{parameter!r} was given a gradient of shape {grad.shape}.")
            memory = self.memory.get(parameter)
            if memory is None or (memory and memory[0].shape != grad.shape):
                memory = [np.zeros_like(parameter.data) for _ in self.memories]
                self.memory[parameter], self.bundles = memory, {}
            step = self.steps[parameter] = self.steps[parameter] + 1
            if not is_elementwise:
                self.update(step, parameter.data, grad, *memory)
            elif grad.size > SMALL:
                in_pieces(self.update, step, [parameter.data, grad, *memory], self.temporaries)
            else:
                small.setdefault((step, parameter.dtype), []).append(parameter)
        # Only the latest bundles hold the memories, so the others are let go.
        earlier, self.bundles = self.bundles, {}
        for (step, dtype), group in small.items():
            key = dtype, *group
            self.bundles[key] = earlier.get(key) or Bundle(group, self.memory)
            self.bundles[key].update(self.update, step)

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
        self.bundles = {}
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
