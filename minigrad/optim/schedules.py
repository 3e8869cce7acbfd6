"""Learning rates that change as training goes on. Each `step()` sets the optimiser's `lr`."""

from __future__ import annotations

import math

from minigrad.optim.optimizer import Optimizer, require


class Schedule:
    """A learning rate for each count of steps. `fit` steps it after each epoch or batch."""

    every_batch = False

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer, self.base_lr, self.count = optimizer, optimizer.lr, 0
        optimizer.lr = self.rate(0)

    def rate(self, count: int) -> float:
        """Return the learning rate after `count` steps."""
        raise NotImplementedError

    def step(self) -> None:
        """Move on by one step."""
        self.count += 1
        self.optimizer.lr = self.rate(self.count)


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
        return self.optimizer.lr * (self.gamma if count and count % self.step_size == 0 else 1)


class CosineAnnealingLR(Schedule):
    """Lowers the learning rate to `eta_min` over `T_max` epochs, along half a cosine wave."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0) -> None:
        require(T_max > 0, "T_max must be 1 or more.")
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer)

    def rate(self, count: int) -> float:
        return cosine_between(self.base_lr, self.eta_min, count / self.T_max)


class OneCycleLR(Schedule):
    """Raises the learning rate to `max_lr`, then lowers it to almost 0, over `total_steps` batches.

    This is PyTorch's schedule with `cycle_momentum=False`.
    """

    every_batch = True

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float,
        total_steps: int,
        pct_start: float = 0.3,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
    ) -> None:
        require(total_steps > 1 and 0 < pct_start < 1, "A cycle needs room to rise and to fall.")
        self.max_lr, self.first_lr = max_lr, max_lr / div_factor
        self.last_lr = self.first_lr / final_div_factor
        self.peak, self.end = pct_start * total_steps - 1, total_steps - 1
        super().__init__(optimizer)

    def rate(self, count: int) -> float:
        if count < self.peak:
            return cosine_between(self.first_lr, self.max_lr, count / self.peak)
        progress = min((count - self.peak) / (self.end - self.peak), 1)
        return cosine_between(self.max_lr, self.last_lr, progress)
