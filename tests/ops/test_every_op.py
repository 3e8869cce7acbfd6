import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad.graph import toposort
from minigrad.shapes import fits
from tests.ops.cases import CASES

pytestmark = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def assert_gradient_matches_differences(scalar, feeds, rng):
    """Compare the slope along a random direction, for each input in turn."""
    grads, value = mg.Executor(mg.gradients(scalar, feeds)).run(feeds), mg.Executor(scalar)
    for (node, x), grad in zip(feeds.items(), grads, strict=True):
        assert grad.shape == x.shape
        direction = rng.normal(size=x.shape)
        up, down = (value.run(feeds | {node: x + h * direction}) for h in (1e-6, -1e-6))
        assert_allclose(np.sum(grad * direction), (up - down) / 2e-6, rtol=1e-5, atol=1e-5)


def weighted_total(nodes, feeds, rng):
    """Reduce to one number in a way that has curvature, so that linear ops are tested too."""
    values = mg.Executor(nodes).run(feeds)
    parts = [
        mg.sum(mg.sin(n * 0.3) * rng.normal(size=v.shape))
        for n, v in zip(nodes, values, strict=True)
    ]
    return sum(parts)


@pytest.mark.parametrize("known", [False, True])
def test_gradients_match_finite_differences_to_third_order(case, known):
    output, feeds = case.graph(known=known)
    nodes, rng = [output], np.random.default_rng(1)
    for _ in range(3):
        scalar = weighted_total(nodes, feeds, rng)
        assert_gradient_matches_differences(scalar, feeds, rng)
        nodes = mg.gradients(scalar, feeds)


def test_shape_rules_hold_with_each_size_known_or_not(case):
    arrays = case.arrays()
    for hidden in [None, 0, 1, -1]:
        shapes = [
            tuple(
                None if hidden is not None and i == hidden % a.ndim else n
                for i, n in enumerate(a.shape)
            )
            for a in arrays
        ]
        feeds = {mg.Variable("x", shape): a for shape, a in zip(shapes, arrays, strict=True)}
        output = case.build(*feeds)
        outputs = [output, *mg.gradients(output, feeds)]
        values = mg.Executor(outputs).values(feeds)
        assert all(n.shape is None or fits(n.shape, values[n].shape) for n in toposort(outputs))
        if hidden is None and "mask" not in case.name:
            assert output.shape == values[output].shape


def test_float32_stays_float32(case):
    output, feeds = case.graph(dtype=np.float32)
    results = mg.Executor([output, *mg.gradients(output, feeds)]).run(feeds)
    assert {result.dtype for result in results} == {np.dtype(np.float32)}


@pytest.mark.peer
@pytest.mark.parametrize("seed", range(3))
def test_values_and_gradients_agree_with_pytorch(case, seed):
    import torch

    output, feeds = case.graph(seed)
    tensors = [torch.tensor(array, requires_grad=True) for array in feeds.values()]
    expected = case.torch(torch, *tensors) if case.torch else case.build(*tensors)
    weights = np.random.default_rng(seed).normal(size=tuple(expected.shape))
    wanted = [expected, *torch.autograd.grad(expected, tensors, torch.tensor(weights))]
    results = mg.Executor([output, *mg.gradients(output, feeds, seed=weights)]).run(feeds)
    for result, tensor in zip(results, wanted, strict=True):
        assert_allclose(result, tensor.detach().numpy(), atol=1e-10, strict=True)
