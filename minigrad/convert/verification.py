"""Comparing a converted model with its original."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from minigrad import nn, ops
from minigrad.autodiff import gradients
from minigrad.convert.state import to_array
from minigrad.convert.trace import leaves
from minigrad.executor import Executor
from minigrad.graph import Array, Node, Variable

TOLERANCE = 2e-3  # of the largest value: float32's rounding grows with a model's depth


def difference(found: Array, expected: Array) -> float:
    """Return the largest error, as a fraction of the largest value expected."""
    is_finite = np.isfinite(expected)
    if found.shape != expected.shape or (np.isfinite(found) != is_finite).any():
        return np.inf
    a, b = found[is_finite].astype(float), expected[is_finite].astype(float)
    return np.abs(a - b).max(initial=0) / np.abs(b).max(initial=1e-6)


def check_outputs(
    model: nn.Module,
    batch: Sequence[Array],
    expected: list[Array],
    rerun: Callable[[], list[Array]],
) -> None:
    """Refuse a model whose outputs differ from PyTorch's, unless PyTorch's own are random."""
    for n, found in enumerate(leaves(model(*batch), np.ndarray)):
        error = difference(found, expected[n])
        if error > TOLERANCE and difference(rerun()[n], expected[n]) == 0:
            raise RuntimeError(
                f"On the example, the converted model's output {n} is {error:.1%} off PyTorch's, "
                "so it can't be trusted. If rounding is the cause, model.double() will convert."
            )


def check_gradients(model: nn.Module, original: torch.nn.Module, batch: Sequence[Array]) -> None:
    """Refuse a model in which an `autograd.Function` has a gradient other than the true one."""
    variables = [Variable(f"input{n}", x.shape) for n, x in enumerate(batch)]
    total: Any = sum(ops.sum(y * y) for y in leaves(model(*variables), Node))
    tensors = [torch.tensor(x, requires_grad=x.dtype.kind == "f") for x in batch]
    with torch.enable_grad():
        theirs: Any = sum((y * y).sum() for y in leaves(original(*tensors), torch.Tensor))
    if theirs.requires_grad:
        theirs.backward()
    feeds = dict(zip(variables, batch, strict=True))
    for variable, tensor in zip(variables, tensors, strict=True):
        if tensor.grad is not None:
            found = Executor(gradients(total, variable)).run(feeds)
            if difference(found, to_array(tensor.grad)) > 10 * TOLERANCE:
                raise NotImplementedError(
                    "The model has a torch.autograd.Function whose backward is not the gradient of "
                    "its forward, and only forward can be converted. Write it with .detach()."
                )
