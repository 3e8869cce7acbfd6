"""What every optimiser shares: its parameters, the arrays it keeps for each, and saving them."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from minigrad.graph import Array
from minigrad.interrupts import uninterrupted
from minigrad.nn import Parameter
from minigrad.optim.groups import ParameterGroups
from minigrad.shapes import ShapeError, fits

SCHEDULE = "schedule."  # in a `state_dict`, this begins the name of a schedule's position


class Optimizer:
    """Moves parameters against their gradients. Settings such as `lr` may change at any time."""

    # The names of the settings, and of the arrays kept for each parameter: PyTorch's "state".
    settings: ClassVar[tuple[str, ...]] = ("lr",)
    memories: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, params: Any = None, *args: Any, **settings: Any) -> Any:
        # Given a dict for each group of parameters, as in PyTorch, make an optimiser for each.
        if isinstance(params, list | tuple) and params and isinstance(params[0], dict):
            names = list(inspect.signature(cls.__init__).parameters)[2:]
            settings |= dict(zip(names, args, strict=False))
            return ParameterGroups([cls(**settings | group) for group in params])
        return super().__new__(cls)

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
        # How far each kind of schedule has come. It is kept here, to be saved with the rest.
        self.positions: dict[str, Position] = {}

    @property
    def param_groups(self) -> list[Optimizer]:
        """The optimiser of each group of parameters. Its settings can be reached as items too."""
        return [self]

    def __getitem__(self, name: str) -> Any:
        return vars(self)["parameters" if name == "params" else name]

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def update(self, *step_weight_grad_and_memories: Any, **_: Any) -> None:
        """Change a weight, and each of its memories, in place. Steps count from 1."""
        raise NotImplementedError

    @uninterrupted()
    def step(self) -> None:
        """Update every parameter that has a gradient and is not frozen."""
        learning = [(p, p.grad) for p in self.parameters if p.requires_grad and p.grad is not None]
        for parameter, grad in learning:
            if grad.shape != parameter.shape:
                raise ShapeError(f"{parameter!r} was given a gradient of shape {grad.shape}.")
        for parameter, grad in learning:
            self.steps[parameter] += 1
            arrays = [parameter.data, grad, *self.memory_of(parameter)]
            if grad.ndim == 0:  # as views with one axis, so that an update may index them
                arrays = [array[None] for array in arrays]
            self.update(self.steps[parameter], *arrays)

    def memory_of(self, parameter: Parameter) -> list[Array]:
        """Return the arrays that are kept for a parameter. They start as zeros of its shape."""
        memory = self.memory.get(parameter)
        if not memory or memory[0].shape != parameter.shape:
            memory = self.memory[parameter] = [np.zeros_like(parameter.data) for _ in self.memories]
        return memory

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
        for kind, at in self.positions.items():
            state[SCHEDULE + kind] = np.array([at.count, at.length, at.base_lr])
        return state

    def check_state(self, state: Mapping[str, Array]) -> None:
        """Raise an error unless `state` came from an optimiser like this one."""
        count = len(self.parameters)
        if np.shape(state.get("steps", 0)) != (count,):
            raise ValueError(f"The optimiser's state is not for {count} parameters.")
        shapes: dict[str, Any] = {name: np.shape(getattr(self, name)) for name in self.settings}
        shapes["steps"] = (count,)
        shapes |= {key: (3,) for key in state if key.startswith(SCHEDULE)}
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

    @uninterrupted()
    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        """Carry on from a `state_dict()`, or change nothing and say what doesn't fit."""
        self.check_state(state)
        for name in self.settings:
            value = state[name].tolist()
            setattr(self, name, tuple(value) if isinstance(value, list) else value)
        self.steps = dict(zip(self.parameters, state["steps"].tolist(), strict=True))
        for key in [key for key in state if key.startswith(SCHEDULE)]:
            count, length, base_lr = state[key].tolist()
            waiting = Position(0, length, base_lr, self.lr)
            at = self.positions.setdefault(key.removeprefix(SCHEDULE), waiting)
            at.count, at.base_lr = int(count), base_lr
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


@dataclass
class Position:
    """How far a schedule has come. `loaded_lr` is set if it was loaded before there was one."""

    count: int
    length: float
    base_lr: float
    loaded_lr: float | None = None
