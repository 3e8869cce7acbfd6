"""RMSprop, as `torch.optim.RMSprop` does it."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from minigrad.graph import Array
from minigrad.nn import Parameter
from minigrad.optim.adam import update_average
from minigrad.optim.optimizer import Optimizer, require
from minigrad.optim.sgd import descend, gather_momentum


class RMSprop(Optimizer):
    """Descent on the gradient divided by its running root mean square."""

    settings = ("lr", "alpha", "eps", "weight_decay", "momentum")
    memories = ("square", "velocity")

    def __init__(
        self,
        params: Iterable[Parameter],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
    ) -> None:
        super().__init__(params, lr)
        require(min(alpha, eps, weight_decay, momentum) >= 0, "No setting can be negative.")
        self.alpha, self.eps, self.weight_decay, self.momentum = alpha, eps, weight_decay, momentum

    def update(self, step: int, weight: Array, grad: Array, square: Array, velocity: Array) -> None:
        if self.weight_decay:
            grad = grad + self.weight_decay * weight
        update_average(square, grad * grad, self.alpha)
        gather_momentum(velocity, grad / (np.sqrt(square) + self.eps), self.momentum)
        descend(weight, velocity, self.lr)
