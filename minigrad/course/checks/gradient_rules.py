"""The check that every gradient rule shares: its graphs must agree with finite differences."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad.autodiff import gradients
from minigrad.course.checks.trial import Trial
from minigrad.executor import Executor
from minigrad.graph import Array, Node, Op, Variable
from minigrad.ops import sum_like, zeros_like


def check_rule(trial: Trial, op: Op, **inputs: Any) -> None:
    """Check an answer for `op.backward` at the given values, named as its parameters are.

    The nodes that the answer gets have no shapes, as in a graph whose feeds aren't known yet.
    None counts as a gradient of zeros.
    """
    arrays = [np.array(value, dtype=np.float64) for value in inputs.values()]
    nodes, grad = [Variable(name) for name in inputs], Variable("grad")
    weights = trial.rng.integers(2, 6, np.shape(op.forward(*arrays))).astype(np.float64)
    feeds: dict[Node, Array] = {grad: weights, **dict(zip(nodes, arrays, strict=True))}
    shares = trial.call(op, grad, *nodes)
    trial.given = {"self": op} | {node.name: value for node, value in feeds.items()}
    shares = [shares] if isinstance(shares, Node) else shares
    problem = f"The rule should return a tuple with one node for each input: {len(nodes)} in all."
    trial.require(
        isinstance(shares, tuple | list) and len(shares) == len(nodes), problem, actual=shares
    )
    for position, (node, share) in enumerate(zip(nodes, shares, strict=True)):
        what = f"The gradient of `{node.name}`"
        share = zeros_like(node) if share is None else share
        trial.value(share, feeds, what)
        if op.broadcasts and len(nodes) > 1:
            share = sum_like(share, node)
        expected = slopes(op, arrays, position, weights)
        trial.compare(trial.value(share, feeds), expected, what, tolerance=1e-5)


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
