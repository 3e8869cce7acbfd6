"""Adam and AdamW, as `torch.optim` does them."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from minigrad.graph import Array
from minigrad.nn import Parameter
from minigrad.optim.optimizer import Optimizer, require
from minigrad.optim.sgd import descend
from minigrad.replaceable import replaceable


def update_average(average: Array, latest: Array, keep: float) -> None:
    """Let `average`, in place, keep the fraction `keep` of itself, and the rest of `latest`."""
    average *= keep
    average += (1 - keep) * latest


@replaceable
def adam_direction(
    mean: Array, square: Array, step: int, betas: tuple[float, float], eps: float
) -> Array:
    """Return a new array with Adam's direction, which points uphill as a gradient does.

    The arrays `mean` and `square` are running averages of the gradient and of its square, kept
    with `betas[0]` and `betas[1]`. Both began at 0, have been updated `step` times, and are not
    yet corrected for that start. Leave them as they are. `eps` is added after the square root.
    """
    mean = mean / (1 - betas[0] ** step)
    square = square / (1 - betas[1] ** step)
    return mean / (np.sqrt(square) + eps)


class Adam(Optimizer):
    """Descent in which each weight's step is scaled by the usual size of its own gradient.

    Papers call `mean` and `square` the first and second moments, and their mending for the start
    at 0 the bias correction.
    """

    settings = ("lr", "betas", "eps", "weight_decay")
    memories = ("mean", "square")

    def __init__(
        self,
        params: Iterable[Parameter],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        super().__init__(params, lr)
        require(all(0 <= beta < 1 for beta in betas), f"betas must be from 0 to below 1: {betas}.")
        require(min(eps, weight_decay) >= 0, "eps and weight_decay can't be negative.")
        self.betas, self.eps, self.weight_decay = betas, eps, weight_decay

    def decay(self, weight: Array, grad: Array) -> Array:
        """Apply weight decay, and return the gradient to go on with."""
        return grad + self.weight_decay * weight

    def update(self, step: int, weight: Array, grad: Array, mean: Array, square: Array) -> None:
        if self.weight_decay:
            grad = self.decay(weight, grad)
        update_average(mean, grad, self.betas[0])
        update_average(square, grad * grad, self.betas[1])
        descend(weight, adam_direction(mean, square, step, self.betas, self.eps), self.lr)


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights directly, and stays out of the averages."""

    def __init__(
        self,
        params: Iterable[Parameter],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)

    def decay(self, weight: Array, grad: Array) -> Array:
        weight *= 1 - self.lr * self.weight_decay
        return grad
