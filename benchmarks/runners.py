"""One model's training step and prediction, in each library, through its public interface.

`python -m benchmarks.runners LIBRARY MODEL...` times them, and prints one line of JSON.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.models import COURSE_SIZED, Stack, Workload, starting_weights
from benchmarks.reporting import median_seconds
from benchmarks.unseen import UNSEEN

LR, MOMENTUM = 1e-3, 0.9

# A step, which returns the loss, and a function that returns a predictor in evaluation mode.
Runner = tuple[Callable[[], float], Callable[[], Callable[[], Any]] | None]


def in_minigrad(work: Workload) -> Runner:
    import minigrad as mg

    model, (x, y) = work.build(mg.nn), work.batch()
    parameters = list(model.parameters())
    for parameter, start in zip(
        parameters, starting_weights([p.shape for p in parameters]), strict=True
    ):
        parameter.data = start
    optimizer = (
        mg.optim.Adam(parameters, LR) if work.adam else mg.optim.SGD(parameters, LR, MOMENTUM)
    )
    step = mg.TrainStep(model, mg.cross_entropy, optimizer)

    def predictor() -> Callable[[], Any]:
        model.eval()
        return lambda: model(x)

    return lambda: step(x, y), predictor


def with_textbook_kernels(work: Workload) -> Runner:
    """minigrad with the solved edition's answers installed, as at the end of the course."""
    from minigrad.course import catalog, cells, installed, sources

    for exercise in catalog.exercises():
        program = cells.standalone(sources.solved(exercise), exercise)
        installed.install(exercise, cells.load(program, exercise.id))
    step, _ = in_minigrad(work)

    def checked_step() -> float:
        installed.has_run.clear()
        loss = step()
        assert {"im2col", "col2im", "max_pool", "descend"} <= installed.has_run
        return loss

    return checked_step, None


def in_pytorch(work: Workload, channels_last: bool = False) -> Runner:
    import torch

    model, (x, y) = work.build(torch.nn), map(torch.tensor, work.batch())
    parameters = list(model.parameters())
    for parameter, start in zip(
        parameters, starting_weights([p.shape for p in parameters]), strict=True
    ):
        parameter.data = torch.tensor(start)
    if channels_last and x.ndim == 4:
        model, x = (each.to(memory_format=torch.channels_last) for each in (model, x))
    optimizer = (
        torch.optim.Adam(parameters, LR) if work.adam else torch.optim.SGD(parameters, LR, MOMENTUM)
    )

    def step() -> float:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss.item()

    def predictor() -> Callable[[], Any]:
        model.eval()
        return torch.inference_mode()(lambda: model(x))

    return step, predictor


def stack_weights(stack: Stack) -> list[Any]:
    """Return the starting weights and biases of a stack, in order."""
    shapes: list[tuple[int, ...]] = []
    for sizes, kernel in [(stack.channels, (stack.kernel,) * 2), (stack.widths, ())]:
        for before, after in pairwise(sizes):
            shapes += [(after, before, *kernel), (after,)]
    return starting_weights(shapes)


def through_stack(weights: list[Any], x: Any, conv_and_pool: Any, dense: Any, relu: Any) -> Any:
    """Compute a stack's scores with another library's functions."""
    for weight, bias in zip(weights[::2], weights[1::2], strict=True):
        x = (
            conv_and_pool(x, weight, bias)
            if weight.ndim == 4
            else dense(x.reshape(len(x), -1), weight, bias)
        )
        x = relu(x) if weight.ndim == 2 and bias is not weights[-1] else x
    return x


def in_jax(work: Workload) -> Runner:
    import jax
    from jax import lax
    from jax import numpy as jnp

    stack: Any = work.build
    x, y = map(jnp.asarray, work.batch())

    def conv_and_pool(x: Any, weight: Any, bias: Any) -> Any:
        maps = lax.conv_general_dilated(x, weight, (1, 1), [(stack.padding,) * 2] * 2)
        window = (1, 1, 2, 2)
        return lax.reduce_window(
            jax.nn.relu(maps + bias[:, None, None]), -jnp.inf, lax.max, window, window, "VALID"
        )

    def loss_of(weights: list[Any], x: Any, y: Any) -> Any:
        scores = through_stack(weights, x, conv_and_pool, lambda x, w, b: x @ w.T + b, jax.nn.relu)
        return -jnp.take_along_axis(jax.nn.log_softmax(scores), y[:, None], 1).mean()

    @jax.jit
    def update(weights: list[Any], velocities: list[Any], x: Any, y: Any) -> Any:
        loss, grads = jax.value_and_grad(loss_of)(weights, x, y)
        velocities = jax.tree.map(lambda v, g: MOMENTUM * v + g, velocities, grads)
        return loss, jax.tree.map(lambda w, v: w - LR * v, weights, velocities), velocities

    state = [stack_weights(stack), [0 * weight for weight in stack_weights(stack)]]

    def step() -> float:
        loss, *state[:] = update(*state, x, y)
        return float(loss)

    return step, None


def in_dezero(work: Workload) -> Runner:
    vars(np).setdefault("int", int)  # DeZero uses this name, which NumPy has dropped
    import dezero
    from dezero import functions

    stack: Any = work.build
    (x, y), model = work.batch(), dezero.Layer()
    weights = [dezero.Parameter(w.T.copy() if w.ndim == 2 else w) for w in stack_weights(stack)]
    for number, weight in enumerate(weights):
        setattr(model, f"weight{number}", weight)
    optimizer = dezero.optimizers.MomentumSGD(LR, MOMENTUM).setup(model)

    def conv_and_pool(x: Any, weight: Any, bias: Any) -> Any:
        return functions.pooling(
            functions.relu(functions.conv2d(x, weight, bias, 1, stack.padding)), 2, 2
        )

    def step() -> float:
        scores = through_stack(
            weights, dezero.Variable(x), conv_and_pool, functions.linear, functions.relu
        )
        loss = functions.softmax_cross_entropy(scores, y)
        model.cleargrads()
        loss.backward()
        optimizer.update()
        return float(loss.data)

    return step, None


LIBRARIES: dict[str, Callable[[Workload], Runner]] = {
    "minigrad": in_minigrad,
    "textbook": with_textbook_kernels,
    "PyTorch": in_pytorch,
    "channels-last": lambda work: in_pytorch(work, channels_last=True),
    "JAX": in_jax,
    "DeZero": in_dezero,
}


def steady_seconds(run: Callable[[], object]) -> float:
    """Time a call once the threads that the job before it woke have stopped spinning."""
    median_seconds(run, budget=0.2, least=1)
    return median_seconds(run)


def measure(library: str, name: str) -> dict[str, Any]:
    """Return the first losses, and the seconds for the first step, a later one and a prediction."""
    step, predictor = LIBRARIES[library]((COURSE_SIZED | UNSEEN)[name])
    start = time.perf_counter()
    losses = [step()]
    first = time.perf_counter() - start
    losses += [step(), step()]
    result = {"losses": losses, "first": first, "step": steady_seconds(step)}
    if predictor is not None:
        result["predict"] = steady_seconds(predictor())
    return result


if __name__ == "__main__":
    print(json.dumps({name: measure(sys.argv[1], name) for name in sys.argv[2:]}))
