"""One step of training: forward, loss, backward, update."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NoReturn

import numpy as np

from minigrad import rng
from minigrad.executor import Executor, commit, first_non_finite, whereabouts
from minigrad.graph import Array, Node
from minigrad.nn import Module, Parameter
from minigrad.nn.tracing import placeholder
from minigrad.ops.effects import is_quiet
from minigrad.optim import Optimizer, clip_grad_norm_
from minigrad.plan.cache import Programs
from minigrad.plan.training import loss_and_gradients
from minigrad.shapes import ShapeError

Loss = Callable[..., Node]


class TrainStep:
    """Trains a model on one batch for each call, and returns the loss before the update.

    `loss` builds a single number from the model's output and the targets. With `clip_norm`,
    the gradients are scaled down to at most that length. The model's mode is left as it is.

    >>> import minigrad as mg
    >>> model = mg.nn.Linear(1, 1)
    >>> step = TrainStep(model, mg.mse_loss, mg.optim.SGD(model.parameters(), lr=0.1))
    >>> losses = [step([[1.0], [2.0]], [[3.0], [5.0]]) for _ in range(200)]
    >>> losses[-1] < 0.001
    True
    """

    # Whether any step is at work now, and whether one ever has been.
    running: ClassVar[bool] = False
    has_run: ClassVar[bool] = False

    def __init__(
        self, model: Module, loss: Loss, optimizer: Optimizer, clip_norm: float | None = None
    ) -> None:
        self.model, self.loss, self.optimizer, self.clip_norm = model, loss, optimizer, clip_norm
        self.programs = Programs()
        self.learners: list[Parameter] = []

    def __call__(self, *inputs_then_targets: Any) -> float:
        with self.at_work():
            loss, feeds = self.trace(*inputs_then_targets)
            value = self.fill_gradients(loss, feeds)
            if self.clip_norm is not None:
                clip_grad_norm_(self.optimizer.parameters, self.clip_norm)
            self.optimizer.step()
            return value

    @contextmanager
    def at_work(self) -> Iterator[None]:
        """Mark a block as part of training, and keep `Show` silent inside it."""
        was_running, was_quiet = TrainStep.running, is_quiet.set(True)
        try:
            TrainStep.running = TrainStep.has_run = True
            yield
        finally:
            TrainStep.running = was_running
            is_quiet.reset(was_quiet)

    def trace(self, *batch: Any) -> tuple[Node, dict[Node, Array]]:
        """Build the loss and its feeds afresh, so that no change to the model is missed."""
        if len(batch) < 2:
            raise TypeError("A step needs inputs and targets, as in step(images, labels).")
        feeds: dict[Node, Array] = {}
        dtype = self.model.float_type()
        inputs = [placeholder("input", value, dtype, feeds) for value in batch[:-1]]
        loss = self.loss(self.model(*inputs), placeholder("target", batch[-1], dtype, feeds))
        if not isinstance(loss, Node):
            raise TypeError(f"The loss function must return a node, not {loss!r:.60}.")
        if loss.shape and loss.shape != (1,) * len(loss.shape):
            raise ShapeError(f"A loss is one number, but this has shape {loss.shape}: use mg.mean.")
        if not feeds[inputs[0]].size:
            raise ValueError("The batch is empty.")
        return loss, feeds

    def fill_gradients(self, loss: Node, feeds: dict[Node, Array]) -> float:
        """Compute the loss, and give each parameter that it depends on its gradient."""
        for parameter in [*self.optimizer.parameters, *self.learners]:
            parameter.latest_grad = None
        randomness = rng.generator().bit_generator.state
        with np.errstate(all="ignore"):
            value, grads, updates = loss_and_gradients(self.programs, loss, feeds)
            if not math.isfinite(value):
                rng.generator().bit_generator.state = randomness  # to meet the same dropout again
                explain_non_finite(value, Executor(loss).values(feeds), loss)
        if grads.keys().isdisjoint(self.optimizer.parameters):
            raise ValueError(
                "The loss depends on none of the optimiser's parameters, or they are all frozen. "
                "If you built the model again, build the optimiser again too."
            )
        commit(updates)
        self.learners = list(grads)
        for parameter, grad in grads.items():
            parameter.lend_grad(grad)
        return float(value)


def explain_non_finite(value: float, values: dict[Node, Array], loss: Node) -> NoReturn:
    """Raise an error that names the node at which the loss went wrong."""
    node = first_non_finite(values, loss)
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
    raise FloatingPointError(f"The loss is {value}, so no step was taken.\n{cause}")
