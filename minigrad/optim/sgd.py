"""Stochastic gradient descent, as `torch.optim.SGD` does it."""

from __future__ import annotations

from collections.abc import Iterable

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


class SGD(Optimizer):
    """Gradient descent, with momentum and weight decay if asked."""

    settings = ("lr", "momentum", "dampening", "weight_decay", "nesterov")
    memories = ("velocity",)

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
