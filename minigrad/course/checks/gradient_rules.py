"""The check that every gradient rule shares: its graphs must agree with finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.autodiff import gradients
from minigrad.course.checks.comparison import difference
from minigrad.course.checks.numerics import float32
from minigrad.course.checks.trial import Trial
from minigrad.executor import Executor
from minigrad.graph import Array, Node, Op, Variable
from minigrad.ops import sum_like, zeros_like

TOLERANCE = 1e-5  # what finite differences can be trusted to
FORGOT_GRAD = "that is only the local slope. The chain rule multiplies it by `grad`."


def check_rule(trial: Trial, op: Op, **inputs: Any) -> None:
    """Check an answer for `op.backward` at the given values, named as its parameters are."""
    arrays = {name: np.array(value, dtype=np.float64) for name, value in inputs.items()}
    values = list(arrays.values())
    grad = incoming_gradient(np.shape(op.forward(*values)))
    expected = [slopes(op, values, position, grad) for position in range(len(values))]
    compare_rule(trial, op, expected, grad=grad, **arrays)


def check_rule_in_float32(trial: Trial, op: Op, x: Any, grad: Any = None) -> None:
    """Compare a rule with the reference's where finite differences fail: at kinks and extremes."""
    x, nodes = float32(x), [Variable("grad"), Variable("x")]
    grad = float32(incoming_gradient(np.shape(op.forward(x))) if grad is None else grad)
    expected = Executor(trial.reference(op, *nodes)).run({"grad": grad, "x": x})
    compare_rule(trial, op, expected, grad=grad, x=x)


def incoming_gradient(shape: tuple[int, ...]) -> Array:
    """Return 5, -6, 7, ...: easy to multiply by, of both signs, and never 1."""
    places = np.arange(np.prod(shape, dtype=int))
    return ((5 + places % 5) * (-1.0) ** places).reshape(shape)


def compare_rule(trial: Trial, op: Op, expected: Sequence[Array], **values: Array) -> None:
    """Stop the check unless the answer's gradients have the values that are expected.

    `values` are those of `grad` and then of the inputs. The nodes that the answer gets have no
    shapes, as in a graph whose feeds aren't known yet. None counts as a gradient of zeros.
    """
    grad, *nodes = map(Variable, values)
    found = trial.call(op, grad, *nodes)
    trial.given = {"self": op, **values}
    problem = f"The rule should return a tuple with one node for each input: {len(nodes)} in all."
    trial.require(isinstance(found, tuple) and len(found) == len(nodes), problem, actual=found)
    computed = {}
    for node, gradient, wanted in zip(nodes, found, expected, strict=True):
        what = f"The gradient of `{node.name}`"
        if gradient is None:
            problem = f"{what} is None, which stands for zero. Is a `return` missing?"
            trial.require(not wanted.any(), problem, wanted, None)
            gradient = zeros_like(node)
        if isinstance(gradient, Node) and op.broadcasts and len(nodes) > 1:
            gradient = sum_like(gradient, node)
        computed[node.name] = trial.value(gradient, values, what)
    compare_gradients(trial, computed, expected)


def compare_gradients(trial: Trial, found: dict[str, Array], expected: Sequence[Array]) -> None:
    """Compare the inputs' gradients. If several are wrong, they are one fault, shown together."""
    wanted = dict(zip(found, expected, strict=True))
    wrong = [name for name in found if difference(found[name], wanted[name], TOLERANCE)]
    if len(wrong) > 1:
        trial.compare(tuple(found.values()), tuple(expected), "The pair of gradients", TOLERANCE)
    for name in wrong:
        trial.compare(found[name], wanted[name], f"The gradient of `{name}`", TOLERANCE)


def compare_backward(trial: Trial, actual: Node, expected: Node, feeds: dict[Any, Any]) -> None:
    """Stop the check unless two graphs send the same gradient back to each variable."""
    weights = incoming_gradient(trial.value(expected, feeds).shape)
    got, wanted = (Executor(gradients(y * weights, feeds)).run(feeds) for y in (actual, expected))
    for variable, grad, reference in zip(feeds, got, wanted, strict=True):
        trial.compare(grad, reference, f"The gradient that flows back to `{variable.name}`", 1e-4)


def slopes(op: Op, arrays: list[Array], position: int, weights: Array) -> Array:
    """Measure how the weighted sum of an op's result moves with each element of one input."""

    def total(moved: Array) -> float:
        return float(
            np.sum(weights * op.forward(*arrays[:position], moved, *arrays[position + 1 :]))
        )

    x = arrays[position]
    nudges = 1e-6 * np.eye(x.size).reshape(x.size, *x.shape)
    return np.array([(total(x + nudge) - total(x - nudge)) / 2e-6 for nudge in nudges]).reshape(
        x.shape
    )


def differentiate(function: Callable[[Node], Node]) -> Array:
    """Build and run the gradient of a function of a small matrix, so that its rules are used."""
    x = Variable("x")
    return Executor(gradients(function(x), x)).run({x: [[1.0, 2.0], [3.0, 4.0]]})
