"""Parameter groups: an optimiser for each group of parameters, all used as one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from minigrad.graph import Array
from minigrad.interrupts import uninterrupted


class ParameterGroups:
    """What an optimiser's class returns when it is given a list of dicts, as in PyTorch.

    Each dict has its "params", and any settings of its own. `param_groups` holds the optimisers.

    >>> from minigrad import nn, optim
    >>> body, head = nn.Linear(4, 4), nn.Linear(4, 2)
    >>> groups = [{"params": body.parameters(), "lr": 0.001}, {"params": head.parameters()}]
    >>> [group["lr"] for group in optim.SGD(groups, lr=0.1).param_groups]
    [0.001, 0.1]
    """

    def __init__(self, param_groups: Sequence[Any]) -> None:
        self.param_groups = param_groups
        self.parameters = [parameter for group in param_groups for parameter in group.parameters]
        if len(set(self.parameters)) < len(self.parameters):
            raise ValueError("A parameter is in two groups, and would be updated twice.")

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in ("param_groups", "parameters"):
            raise AttributeError(f"Each group has its own: set param_groups[n][{name!r}].")
        super().__setattr__(name, value)

    @uninterrupted()
    def step(self) -> None:
        """Update every group."""
        for group in self.param_groups:
            group.step()

    def zero_grad(self) -> None:
        """Forget the gradients."""
        for group in self.param_groups:
            group.zero_grad()

    def state_dict(self) -> dict[str, Array]:
        """Return each group's state, with the group's number before each name."""
        states = enumerate(group.state_dict() for group in self.param_groups)
        return {f"{n}/{name}": array for n, state in states for name, array in state.items()}

    def check_state(self, state: Mapping[str, Array]) -> None:
        """Raise an error unless `state` came from groups like these."""
        if len({name.partition("/")[0] for name in state}) != len(self.param_groups):
            raise ValueError(f"The optimiser's state is not for {len(self.param_groups)} groups.")
        for n, group in enumerate(self.param_groups):
            group.check_state(state_of(n, state))

    @uninterrupted()
    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        """Carry on from a `state_dict()`, or change nothing and say what doesn't fit."""
        self.check_state(state)
        for n, group in enumerate(self.param_groups):
            group.load_state_dict(state_of(n, state))

    def __repr__(self) -> str:
        return f"ParameterGroups({', '.join(map(repr, self.param_groups))})"


def state_of(group: int, state: Mapping[str, Array]) -> dict[str, Array]:
    """Return one group's part of the state."""
    prefix = f"{group}/"
    return {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
