"""Comparing a converted model with its original."""

import numpy as np
import torch

import minigrad as mg
from minigrad.convert.trace import leaves


def batch_of(size, shape, dtype=np.float32):
    return np.random.default_rng(size).normal(size=(size, *shape)).astype(dtype)


def assert_close(found, expected, tolerance=1e-4):
    """Compare arrays, or tuples and dicts of them, to a fraction of the largest value."""
    found, expected = (leaves(tree, np.ndarray | torch.Tensor) for tree in (found, expected))
    assert len(found) == len(expected) > 0
    for pair in zip(found, expected, strict=True):
        a, b = (x.numpy(force=True) if isinstance(x, torch.Tensor) else x for x in pair)
        assert a.shape == b.shape
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * np.abs(b[np.isfinite(b)]).max())


def assert_same_tree(ours, theirs):
    for walk in ("named_modules", "named_parameters"):
        assert [name for name, _ in getattr(ours, walk)()] == list(dict(getattr(theirs, walk)()))
    assert [type(m).__name__ for m in ours.children()] == [
        type(m).__name__ for m in theirs.children()
    ]
    assert list(ours.state_dict()) == list(theirs.state_dict())


def assert_same_function(ours, theirs, x, tolerance=1e-4):
    """Compare the outputs, and the input's gradient for a random weighting of the first."""
    tensor, variable = torch.tensor(x, requires_grad=True), mg.Variable("x", x.shape)
    expected, outputs = leaves(theirs(tensor), torch.Tensor), leaves(ours(variable), mg.Node)
    weights = np.random.default_rng(0).normal(size=expected[0].shape).astype(x.dtype)
    expected += torch.autograd.grad(expected[0], tensor, torch.tensor(weights))
    outputs.append(mg.gradients(mg.sum(outputs[0] * weights), variable))
    assert_close(mg.prepare(outputs, {variable: x}).run({variable: x}), expected, tolerance)


def with_statistics(model, shape):
    """Give flat weights, and batch norms, values in which a fault would show."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.min() == parameter.max():
                parameter.add_(0.1 * torch.randn_like(parameter))
        norms = {m: m.momentum for m in model.modules() if hasattr(m, "momentum")}
        for norm in norms:
            norm.momentum = 0.9
        if norms:
            model.train()(torch.randn(4, *shape))
        for norm, momentum in norms.items():
            norm.momentum = momentum
    return model.eval()
