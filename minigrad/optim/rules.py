"""The optimisers. Each matches its namesake in `torch.optim`, step for step."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from minigrad.graph import Array
from minigrad.nn import Parameter
from minigrad.optim.optimizer import Optimizer, require
from minigrad.replaceable import replaceable


@replaceable
def descend(weight: Array, direction: Array, lr: float) -> None:
    """Move the array `weight`, in place, by `lr` times `direction`, downhill.

    `direction` is an array of the same shape that points uphill, as a gradient does. Leave it as
    it is, and return nothing.
    """
    weight -= lr * direction


@replaceable
def gather_momentum(velocity: Array, grad: Array, momentum: float) -> None:
    """Let the array `velocity`, in place, keep the fraction `momentum` of itself and gain `grad`.

    Leave `grad` as it is, and return nothing.
    """
    velocity *= momentum
    velocity += grad


def blend(average: Array, latest: Array, keep: float) -> None:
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


class SGD(Optimizer):
    """Gradient descent, with momentum and weight decay if asked."""

    settings = ("lr", "momentum", "dampening", "weight_decay", "nesterov")
    memories = ("velocity",)
    temporaries = 1

    def __init__(
        self,
        params: Iterable[Parameter],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(params, lr)
        require(min(momentum, weight_decay) >= 0, "momentum and weight_decay can't be negative.")
        require(
            not nesterov or (momentum > 0 and not dampening),
            "nesterov=True needs momentum, and no dampening.",
        )
        self.momentum, self.dampening = momentum, dampening
        self.weight_decay, self.nesterov = weight_decay, nesterov

    def update(self, step: int, weight: Array, grad: Array, velocity: Array) -> None:
        if self.weight_decay:
            grad = grad + self.weight_decay * weight
        if self.momentum:
            damped = (1 - self.dampening) * grad if self.dampening and step > 1 else grad
            gather_momentum(velocity, damped, self.momentum)
            grad = grad + self.momentum * velocity if self.nesterov else velocity
        descend(weight, grad, self.lr)


class Adam(Optimizer):
    """Descent in which each weight's step is scaled by the usual size of its own gradient."""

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
        blend(mean, grad, self.betas[0])
        blend(square, grad * grad, self.betas[1])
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
        blend(square, grad * grad, self.alpha)
        gather_momentum(velocity, grad / (np.sqrt(square) + self.eps), self.momentum)
        descend(weight, velocity, self.lr)
