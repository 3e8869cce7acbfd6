"""A plan has the executor's effects and ties, and computes each output from its own inputs."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad import nn, optim


def forks_and_joins(nn, cat, seed):
    """A seeded network in which any value may feed several layers, for minigrad or PyTorch."""
    rng = np.random.default_rng(seed)
    width = 32 if seed % 4 == 0 else 3

    def conv(channels=width):
        return nn.Conv2d(channels, width, 3, padding=1)

    kinds = [
        conv,
        nn.ReLU,
        lambda: nn.BatchNorm2d(width),
        lambda: nn.MaxPool2d(3, 1, 1),
        lambda: nn.Sequential(nn.BatchNorm2d(width), nn.ReLU()),
    ]
    wiring = [rng.integers(max(n - 2, 0), n + 1, rng.integers(1, 3)) for n in range(6)]

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem, self.pool = conv(1), nn.MaxPool2d(2)
            self.layers = nn.ModuleList([kinds[rng.integers(len(kinds))]() for _ in wiring])
            self.head = nn.Sequential(nn.Flatten(), nn.Linear(7 * width * 4 * 4, 3))

        def forward(self, x):
            values = [self.stem(x)]
            for layer, (first, *others) in zip(self.layers, wiring, strict=True):
                values.append(layer(sum((values[n] for n in others), values[first])))
            return self.head(cat([self.pool(value) for value in values], 1))

    return Network()


def flat_images(seed):
    """Images with flat regions and straight edges, where neighbouring windows are equal."""
    rng = np.random.default_rng(seed)
    down, across = np.indices((8, 8))
    slopes, offsets = rng.integers(-1, 2, (2, 8, 1, 1, 1)), rng.integers(1, 6, (8, 1, 1, 1))
    return 1.0 * (slopes[0] * down + slopes[1] * across > offsets), rng.integers(3, size=8)


def with_hooks(model, seed):
    calls = []
    for n in np.random.default_rng(seed).choice(6, seed % 3, replace=False):
        layer = model.layers[int(n)]
        layer.register_forward_hook(lambda _, x, y, n=n: calls.append((f"{n} forward", y)))
        layer.register_backward_hook(lambda _, x, y, n=n: calls.append((f"{n} backward", x[0])))
    return calls


def assert_all_close(found, expected):
    for got, wanted in zip(found, expected, strict=True):
        assert_allclose(got, wanted, rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("tuning", ["as usual", "by Winograd"], indirect=True)
@pytest.mark.parametrize("seed", range(12))
def test_forks_and_joins_give_the_executors_gradients_statistics_and_hook_calls(seed, tuning):
    images, labels = flat_images(seed)
    plain = forks_and_joins(nn, mg.concatenate, seed).astype(np.float64)
    planned, stepped, x = copy.deepcopy(plain), copy.deepcopy(plain), mg.Variable("x")
    calls, planned_calls, stepped_calls = (with_hooks(m, seed) for m in (plain, planned, stepped))

    def training(model):
        loss = mg.cross_entropy(model(x), labels)
        return [loss, *mg.gradients(loss, [*model.parameters(), x])]

    expected = mg.Executor(training(plain)).run({x: images})
    assert_all_close(mg.prepare(training(planned), {x: images}).run({x: images}), expected)
    loss = mg.TrainStep(stepped, mg.cross_entropy, optim.SGD(stepped.parameters(), 0))(
        images, labels
    )
    assert_all_close([loss, *(p.grad for p in stepped.parameters())], expected[:-1])
    assert [name for name, _ in planned_calls] == [name for name, _ in calls]
    for model, seen in [(planned, planned_calls), (stepped, stepped_calls)]:
        assert_all_close(model.state_dict().values(), plain.state_dict().values())
        assert sorted(dict(seen)) == sorted(dict(calls)) and len(seen) == len(calls)
        assert_all_close([dict(seen)[name] for name, _ in calls], [value for _, value in calls])


@pytest.mark.peer
@pytest.mark.parametrize("seed", range(12))
def test_forks_and_joins_give_pytorchs_gradients_and_statistics(seed):
    import torch

    images, labels = flat_images(seed)
    ours = forks_and_joins(nn, mg.concatenate, seed).astype(np.float64)
    theirs = forks_and_joins(torch.nn, torch.cat, seed).double()
    theirs.load_state_dict({name: torch.tensor(a) for name, a in ours.state_dict().items()})
    for layer in theirs.modules():  # PyTorch's own products may round equal windows differently
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(
                lambda _, x, y: setattr(y, "data", y.data.round(decimals=11))
            )
    tensor, x = torch.tensor(images, requires_grad=True), mg.Variable("x")
    torch.nn.functional.cross_entropy(theirs(tensor), torch.tensor(labels)).backward()
    slope = mg.gradients(mg.cross_entropy(copy.deepcopy(ours)(x), labels), x)
    assert_all_close([mg.prepare(slope, {x: images}).run({x: images})], [tensor.grad])
    mg.TrainStep(ours, mg.cross_entropy, optim.SGD(ours.parameters(), 0))(images, labels)
    assert_all_close([p.grad for p in ours.parameters()], [p.grad for p in theirs.parameters()])
    assert_all_close(ours.state_dict().values(), theirs.state_dict().values())


def test_wide_convolutions_keep_the_ties_of_real_digits():
    (images, labels), _ = mg.data.digits()
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.Conv2d(32, 32, 3, padding=1), nn.ReLU(),
        nn.MaxPool2d(2), nn.Flatten(), nn.Linear(None, 10),
    )  # fmt: skip
    x = mg.Variable("x", (32, 1, 28, 28))
    slope, feeds = mg.gradients(mg.cross_entropy(model(x), labels[:32]), x), {x: images[:32]}
    found, expected = mg.prepare(slope, feeds).run(feeds), mg.Executor(slope).run(feeds)
    assert np.linalg.norm(found - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("tuning", ["as usual", "by Winograd"], indirect=True)
@pytest.mark.parametrize("stray", [np.nan, 1e30])
def test_a_stray_value_reaches_only_the_outputs_that_read_it(stray, tuning):
    x, seed, conv = mg.Variable("x"), mg.Variable("seed"), nn.Conv2d(48, 48, 3, padding=1)
    table, rows = nn.Embedding(5, 2), np.array([0, 3, 3, 4])
    outputs = [conv(x), mg.gradients(conv(x), x, seed)]
    outputs.append(mg.gradients(table(mg.constant(rows)), table.weight, x[0, :4, 5, 5:7]))
    spike = np.zeros((16, 48, 12, 12), np.float32)
    spike[0, 0, 5, 5] = stray
    feeds = {x: spike, seed: spike}
    found, expected = mg.prepare(outputs, feeds).run(feeds), mg.Executor(outputs).run(feeds)
    for got, wanted in zip(found, expected, strict=True):
        assert_allclose(got, wanted, rtol=1e-5)


HALVES = np.random.default_rng(0).random((1000, 1, 28, 28)).astype(np.float16)
RANGES = {
    "mean": (mg.mean, HALVES, 0.5),
    "variance": (lambda x: mg.var(x * 0.25, ddof=1) * 16, HALVES[:900], 1 / 12),
    "mean's gradient": (lambda x: mg.sum(mg.gradients(mg.mean(x) * 64, x)), HALVES, 64),
    "average pool": (lambda x: mg.avg_pool2d(x * 0 + 6e4, 2), HALVES[:2], 6e4),
    "softmax": (lambda x: mg.sum(mg.softmax(mg.reshape(x, -1) * 0)), HALVES[:100], 1),
    "join's gradient": (
        lambda x: mg.gradients(mg.concatenate([x * 0, x])[2049], x)[0],
        np.ones(2049, np.float16),
        1,
    ),
    "two scales": (lambda x: x * 1e20 * 1e20, np.full(64, 1e-30, np.float32), 1e10),
    "long mean": (lambda x: mg.mean(mg.broadcast_to(x, 2**24) * 1.1), np.float32([1]), 1.1),
    "integers joined to floats": (lambda x: mg.concatenate([x, [1]]), np.float32([1]), 1),
    "count": (mg.count, HALVES, HALVES.size),
}


@pytest.mark.parametrize(("build", "value", "right"), RANGES.values(), ids=RANGES)
def test_a_result_that_fits_its_type_is_right_both_ways(build, value, right):
    x = mg.Variable("x")
    found = mg.prepare(build(x), {x: value}).run({x: value})
    expected = mg.Executor(build(x)).run({x: value})
    assert_array_equal(found.dtype, expected.dtype)
    for result in (found, expected):
        assert_allclose(result, right, rtol=5e-3 if value.itemsize == 2 else 1e-5)
