"""One step of training: forward, loss, backward, update."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import rng
from minigrad.autodiff import backpropagate, contributions, depending_on
from minigrad.context import is_quiet, isolated
from minigrad.diagnostics import first_non_finite, whereabouts
from minigrad.executor import Executor, commit
from minigrad.graph import Array, Node, toposort
from minigrad.interrupts import uninterrupted
from minigrad.nn import Module, Parameter
from minigrad.nn.tracing import placeholder
from minigrad.ops import ones_like
from minigrad.optim import Optimizer, Schedule, clip_grad_norm_
from minigrad.plan.cache import Programs
from minigrad.plan.training import Outcome, loss_and_gradients
from minigrad.replaceable import replaceable
from minigrad.shapes import ShapeError

Loss = Callable[..., Node]


class TrainStep:
    """Trains a model on one batch for each call, and returns the loss before the update.

    `loss` builds a single number from the model's output and the targets. With `clip_norm`,
    the gradients are scaled down to at most that length. A `schedule` moves on with each step.
    The model's mode is left as it is. An interrupted step has happened wholly or not at all.

    >>> import minigrad as mg
    >>> model = mg.nn.Linear(1, 1)
    >>> step = TrainStep(model, mg.mse_loss, mg.optim.SGD(model.parameters(), lr=0.1))
    >>> losses = [step([[1.0], [2.0]], [[3.0], [5.0]]) for _ in range(200)]
    >>> losses[-1] < 0.001
    True
    """

    def __init__(
        self,
        model: Module,
        loss: Loss,
        optimizer: Optimizer,
        clip_norm: float | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        self.model, self.loss, self.optimizer = model, loss, optimizer
        self.clip_norm, self.schedule = clip_norm, schedule
        self.programs = Programs()
        self.learners: list[Parameter] = []

    @replaceable
    @isolated
    def __call__(self, *inputs_then_targets: Any) -> float:
        is_quiet.set(True)
        loss, feeds = self.trace(*inputs_then_targets)
        bits = rng.generator().bit_generator
        randomness, is_taken = bits.state, False
        try:
            with np.errstate(all="ignore"):
                outcome = loss_and_gradients(self.programs, loss, feeds)
                if not outcome.is_finite():
                    bits.state = randomness  # to meet the same dropout again
                    raise explain_non_finite(outcome, loss, feeds)
            with uninterrupted():
                self.take(outcome)
                is_taken = True
        finally:
            if not is_taken:
                bits.state = randomness
        return float(outcome.loss)

    def trace(self, *batch: Any) -> tuple[Node, dict[Node, Array]]:
        """Build the loss and its feeds afresh, so that no change to the model is missed."""
        if len(batch) < 2:
            raise TypeError("A step needs inputs and targets, as in step(images, labels).")
        feeds: dict[Node, Array] = {}
        dtype = self.model.float_type()
        inputs = [placeholder("input", value, dtype, feeds) for value in batch[:-1]]
        output = self.model(*inputs)
        loss = checked_loss(self.loss(output, placeholder("target", batch[-1], dtype, feeds)))
        if not feeds[inputs[0]].size:
            raise ValueError("The batch is empty.")
        return loss, feeds

    def take(self, outcome: Outcome) -> None:
        """Change the statistics, the gradients and the weights. Nothing has changed until now."""
        if outcome.grads.keys().isdisjoint(self.optimizer.parameters):
            raise ValueError(
                "The loss depends on none of the optimiser's parameters, or they are all frozen. "
                "If you built the model again, build the optimiser again too."
            )
        commit(outcome.updates)
        for parameter in {*self.optimizer.parameters, *self.learners, *outcome.grads}:
            parameter.grad = outcome.grads.get(parameter)
        self.learners = list(outcome.grads)
        if self.clip_norm is not None:
            clip_grad_norm_(self.optimizer.parameters, self.clip_norm)
        self.optimizer.step()
        if self.schedule is not None:
            self.schedule.step()


def checked_loss(loss: Any) -> Node:
    """Return what a loss function built, once it is seen to be a node for one number."""
    if not isinstance(loss, Node):
        raise TypeError(f"The loss function must return a node, not {loss!r:.60}.")
    if loss.shape and loss.shape != (1,) * len(loss.shape):
        raise ShapeError(f"A loss is one number, but this has shape {loss.shape}: use mg.mean.")
    return loss


def explain_non_finite(outcome: Outcome, loss: Node, feeds: dict[Node, Array]) -> Exception:
    """Return an error that names the node at which the loss, or a gradient, went wrong."""
    if math.isfinite(outcome.loss):
        node = first_without_slope(loss, list(outcome.grads), feeds)
        return FloatingPointError(
            f"The loss is {outcome.loss:.4g}, but a gradient is not finite, so no step was taken.\n"
            f"It began at the gradient of a {node.name} node. {whereabouts(node)}\n"
            "Keep its input away from where the slope is infinite, as in mg.sqrt(x + 1e-12)."
        )
    node = first_non_finite(Executor(loss).values(feeds), loss)
    if isinstance(node, Parameter):
        cause = (
            f"The parameter {node.name!r} was spoilt by an earlier step: "
            "build the model again, and lower the learning rate."
        )
    elif node.op is None:
        cause = f"The {node.name} already holds NaN or infinity: check the data."
    else:
        cause = (
            f"It began at a {node.name} node. {whereabouts(node)}\n"
            "If the loss was growing, lower the learning rate."
        )
    return FloatingPointError(f"The loss is {outcome.loss}, so no step was taken.\n{cause}")


def first_without_slope(loss: Node, sources: list[Node], feeds: dict[Node, Array]) -> Node:
    """Return the node nearest to the loss whose gradient rule gives a NaN or an infinity."""
    order = depending_on(toposort([loss]), sources)
    grads, wanted = backpropagate(order, ones_like(loss)), set(order)
    senders = [
        (node, contribution)
        for node in reversed(order)
        if node in grads
        for source, contribution in contributions(node, grads[node])
        if source in wanted
    ]
    values = Executor([loss, *(contribution for _, contribution in senders)]).values(feeds)
    return next((node for node, sent in senders if not np.isfinite(values[sent]).all()), loss)
