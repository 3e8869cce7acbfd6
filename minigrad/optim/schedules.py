"""Learning rates that change as training goes on. Each `step()` sets the optimiser's `lr`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from minigrad.interrupts import uninterrupted
from minigrad.optim.optimizer import Optimizer, Position, require


class Schedule:
    """A learning rate for each count of steps. `fit` steps it after each epoch or batch.

    Its position is saved and loaded with its optimiser. A schedule that is built just after
    loading carries on too, if one of its kind and length was saved unfinished.
    """

    every_batch = False
    length = math.inf

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.positions = {group: self.position_in(group) for group in optimizer.param_groups}
        self.move(0)

    def position_in(self, group: Optimizer) -> Position:
        """Return where this schedule starts for one group of parameters, and note that there."""
        at = group.positions.get(type(self).__name__)
        if not (at and at.loaded_lr == group.lr and at.count < at.length == self.length):
            at = group.positions[type(self).__name__] = Position(0, self.length, group.lr)
        at.loaded_lr = None
        return at

    def rate(self, count: int) -> float:
        """Return the learning rate of `self.group` after `count` steps, from `self.base_lr`."""
        raise NotImplementedError

    def apply(self, count: int) -> None:
        """Give `self.group` its settings for this count of steps."""
        self.group.lr = self.rate(count)

    @uninterrupted()
    def move(self, steps: int) -> None:
        """Move every group on. One that was loaded has its settings already."""
        for group, at in reversed(self.positions.items()):
            self.group, self.base_lr = group, at.base_lr
            at.count += steps
            if steps or not at.count:
                self.apply(at.count)

    def step(self) -> None:
        """Move on by one step."""
        self.move(1)

    def get_last_lr(self) -> list[float]:
        """Return each group's present rate."""
        return [group.lr for group in self.positions]


def cosine_between(start: float, end: float, progress: float) -> float:
    """Go from `start` to `end` along half a cosine wave, as `progress` goes from 0 to 1."""
    return end + (start - end) * (1 + math.cos(math.pi * progress)) / 2


class StepLR(Schedule):
    """Multiplies the learning rate by `gamma` every `step_size` epochs."""

    def __init__(self, optimizer: Optimizer, step_size: int, gamma: float = 0.1) -> None:
        require(step_size > 0, "step_size must be 1 or more.")
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer)

    def rate(self, count: int) -> float:
        # Scaling the current rate respects one that was set by hand in between.
        return self.group.lr * (self.gamma if count and count % self.step_size == 0 else 1)


class CosineAnnealingLR(Schedule):
    """Lowers the learning rate to `eta_min` over `T_max` epochs, along half a cosine wave."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        require(T_max > 0, "T_max must be 1 or more.")
        self.length, self.eta_min = T_max, eta_min
        super().__init__(optimizer)

    def rate(self, count: int) -> float:
        return cosine_between(self.base_lr, self.eta_min, count / self.length)


class OneCycleLR(Schedule):
    """Raises the learning rate to `max_lr`, then lowers it to almost 0, over `total_steps` batches.

    With `cycle_momentum`, which PyTorch turns on by default, the momentum falls as the rate rises.
    """

    every_batch = True

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        pct_start: float = 0.3,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        *,
        epochs: int = 0,
        steps_per_epoch: int = 0,
        cycle_momentum: bool = False,
        base_momentum: float = 0.85,
        max_momentum: float = 0.95,
    ) -> None:
        self.length = epochs * steps_per_epoch if total_steps is None else total_steps
        require(self.length > 0, "Give total_steps, or both epochs and steps_per_epoch.")
        require(self.length > 1 and 0 < pct_start < 1, "A cycle needs room to rise and to fall.")
        self.peak, self.end = pct_start * self.length - 1, self.length - 1
        groups = optimizer.param_groups
        peaks = max_lr if isinstance(max_lr, Sequence) else [max_lr] * len(groups)
        require(len(peaks) == len(groups), "Give one max_lr, or one for each group of parameters.")
        self.rates = {
            group: (peak / div_factor, peak, peak / div_factor / final_div_factor)
            for group, peak in zip(groups, peaks, strict=True)
        }
        self.momenta = (max_momentum, base_momentum, max_momentum) if cycle_momentum else None
        super().__init__(optimizer)

    def along(self, count: int, first: float, middle: float, last: float) -> float:
        """Return a value that goes from `first` to `middle` at the peak, and then to `last`."""
        if count < self.peak:
            return cosine_between(first, middle, count / self.peak)
        return cosine_between(middle, last, min((count - self.peak) / (self.end - self.peak), 1))

    def rate(self, count: int) -> float:
        return self.along(count, *self.rates[self.group])

    def apply(self, count: int) -> None:
        super().apply(count)
        if self.momenta:
            settings, momentum = vars(self.group), self.along(count, *self.momenta)
            if "betas" in settings:
                settings["betas"] = momentum, settings["betas"][1]
            else:
                settings["momentum"] = momentum
