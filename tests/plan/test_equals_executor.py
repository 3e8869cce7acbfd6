"""The plain executor is the definition. A plan must agree with it, whatever the graph."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad import nn, optim
from minigrad.plan.cache import Programs
from minigrad.plan.training import loss_and_gradients
from tests.ops.cases import CASES, random_windows


def assert_plan_agrees(outputs, *feeds, tolerance=1e-9):
    plan = mg.prepare(outputs, feeds[0])
    for feed in [*feeds, feeds[0]]:
        mg.manual_seed(1)
        expected = mg.Executor(outputs).run(feed)
        mg.manual_seed(1)
        for got, wanted in zip(plan.run(feed), expected, strict=True):
            assert_allclose(got, wanted, rtol=tolerance, atol=tolerance, strict=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_every_op_to_second_order(case, tuning):
    for dtype, tolerance in [(np.float64, 1e-9), (np.float32, 2e-3)]:
        output, feeds = case.graph(dtype=dtype)
        first = mg.gradients(mg.sin(output * 0.3), feeds)
        second = mg.gradients(sum(mg.sum(mg.sin(grad)) for grad in first), feeds)
        again = dict(zip(feeds, case.arrays(1, dtype), strict=True))
        assert_plan_agrees([output, *first, *second], feeds, again, tolerance=tolerance)


@pytest.mark.parametrize("seed", range(10, 40))
def test_random_windows_with_ties(seed, tuning):
    for case in random_windows(seed):
        output, feeds = case.graph()
        feeds = {node: np.round(value) for node, value in feeds.items()}
        assert_plan_agrees([output, *mg.gradients(mg.sin(output), feeds)], feeds)


@pytest.mark.parametrize("seed", range(12))
def test_three_by_three_filters_on_any_size_of_image(seed, tuning):
    rng = np.random.default_rng(seed)
    x, w, bias = mg.Variable("x"), mg.Variable("w"), mg.constant(np.zeros((2, 1, 1)))
    maps = mg.conv2d(mg.sin(x + bias), w, padding=rng.integers(0, 4, 2).tolist())
    feeds = {x: rng.normal(size=(5, 2, *rng.integers(3, 14, 2))), w: rng.normal(size=(3, 2, 3, 3))}
    assert_plan_agrees([maps, *mg.gradients(mg.sin(maps), [bias, w])], feeds)


def test_wide_layers_take_the_shortcuts_and_agree_in_float32():
    rng = np.random.default_rng(0)
    x, conv = mg.Variable("x"), nn.Conv2d(48, 64, 3, padding=1)
    pooled = mg.max_pool2d(mg.relu(conv(x)), 2)
    outputs = [pooled, *mg.gradients(mg.mean(pooled**2) * 1000, [x, *conv.parameters()])]
    feeds = {x: rng.normal(size=(32, 48, 12, 12)).astype(np.float32)}
    assert "to_points" in str(mg.prepare(outputs, feeds))
    assert_plan_agrees(outputs, feeds, tolerance=2e-5)


@pytest.mark.parametrize("seed", range(12))
def test_pooling_after_a_convolution_breaks_ties_in_reading_order(seed, tuning):
    rng = np.random.default_rng(seed)
    kernel, padding = rng.integers(1, 4, 2).tolist(), rng.integers(0, 3, 2).tolist()
    conv = nn.Conv2d(2, 3, kernel, (int(rng.integers(1, 3)), 1), padding, dtype=np.float64)
    conv.weight.data = rng.integers(-1, 2, conv.weight.shape)
    model = nn.Sequential(conv, nn.ReLU(), nn.MaxPool2d((int(rng.integers(1, 4)), 2)))
    images = nn.Parameter(rng.integers(0, 2, (4, 2, *rng.integers(9, 13, 2))), np.float64)
    leaves, loss = [images, *model.parameters()], mg.sum(mg.sin(model(images)))
    outcome = loss_and_gradients(Programs(), loss, {})
    expected = mg.Executor([model(images), loss, *mg.gradients(loss, leaves)]).run()
    found = [model(images.data), outcome.loss, *map(outcome.grads.get, leaves)]
    for got, wanted in zip(found, expected, strict=True):
        assert_allclose(got, wanted, atol=1e-9)


def random_tensor_graph(rng, leaves):
    """Nodes of shape (N, 4) and (4,), with every chance to share, alias and overwrite."""
    nodes = list(leaves)
    matrix, row = rng.normal(size=(4, 4)), rng.normal(size=4).astype(np.float32)
    for _ in range(14):
        a, b = nodes[-1], nodes[rng.integers(len(nodes))]
        moves = [
            lambda a, b: a + b,
            lambda a, b: a * b * 0.5,
            lambda a, b: b - a * 1,
            lambda a, b: mg.tanh(a) + mg.tanh(a),
            lambda a, b: mg.relu(a) * row * 2,
            lambda a, b: mg.sigmoid(a @ matrix),
            lambda a, b: a[..., ::-1] + a,
            lambda a, b: mg.softmax(a) * b,
            lambda a, b: a - mg.mean(b, 0, keepdims=True),
            lambda a, b: a * mg.sum(b * b) * 0.01,
            lambda a, b: mg.where(a > b, 1.0, 0.25) * a,
            lambda a, b: (a > 0) * (b < 1) * 1,
            lambda a, b: a * mg.random_mask(a, 0.5) + mg.random_mask(a, 0.5),
            lambda a, b: mg.reshape(mg.reshape(a, (-1, 2)).T.T, (-1, 4)),
            lambda a, b: mg.stop_gradient(a) + mg.ones_like(b),
            lambda a, b: mg.concatenate([a[..., 1:], mg.max(a, -1, keepdims=True)], -1),
        ]
        nodes.append(moves[rng.integers(len(moves))](a, b))
    return nodes


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs_over_changing_batch_sizes(seed, tuning):
    rng = np.random.default_rng(seed)
    x, y, w = mg.Variable("x"), mg.Variable("y"), nn.Parameter(rng.normal(size=4))
    nodes = random_tensor_graph(rng, [w, y, x])
    outputs = [
        nodes[-1],
        nodes[rng.integers(3, 17)],
        x,
        nodes[-1],
        *mg.gradients(nodes[-1], [x, w]),
    ]
    feeds = [
        {x: rng.normal(size=(n, 4)).astype(dtype), y: rng.integers(-2, 3, (4, n)).T}
        for n, dtype in [(6, np.float32), (1, np.float64), (5, np.float32), (4, np.float64)]
    ]
    assert_plan_agrees(outputs, *feeds, tolerance=2e-4)


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(channels, channels, 3, padding=1), nn.BatchNorm2d(channels)

    def forward(self, x):
        return mg.relu(x + self.norm(self.conv(x)))


def random_model(rng):
    layers = []
    for _ in range(2):
        channels = int(rng.integers(1, 5))
        kernel, stride, padding = rng.integers(1, [4, 3, 3]).tolist()
        layers.append(
            nn.Conv2d(None, channels, kernel, stride, padding, bias=bool(rng.integers(2)))
        )
        extras = [
            nn.BatchNorm2d(channels),
            Residual(channels),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Tanh(),
        ]
        layers += [layer for layer in extras if rng.random() < 0.45]
        pools = [nn.MaxPool2d(2), nn.MaxPool2d(3, 2, 1), nn.AvgPool2d(2, 1, 1), nn.Identity()]
        layers.append(pools[rng.integers(4)])
    return nn.Sequential(
        *layers, nn.Flatten(), nn.Linear(None, 6), nn.LayerNorm(6), nn.Linear(6, 3)
    )


@pytest.mark.parametrize("seed", range(20))
def test_random_models_train_and_predict_as_on_the_executor(seed, tuning):
    rng = np.random.default_rng(seed)
    model = random_model(rng).astype(np.float64)
    model(rng.normal(size=(2, 2, 13, 12)))
    twin = copy.deepcopy(model)
    step = mg.TrainStep(model, mg.cross_entropy, optim.SGD(model.parameters(), 0.05))
    for batch in [6, 6, 3, 6]:
        images, labels = rng.normal(size=(batch, 2, 13, 12)), rng.integers(3, size=batch)
        mg.manual_seed(batch)
        loss = step(images, labels)
        mg.manual_seed(batch)
        node = mg.cross_entropy(twin(mg.constant(images)), labels)
        expected, *grads = mg.Executor([node, *mg.gradients(node, twin.parameters())]).run()
        assert_allclose(loss, expected)
        for ours, theirs, grad in zip(model.parameters(), twin.parameters(), grads, strict=True):
            assert_allclose(ours.grad, grad, atol=1e-8)
            theirs.data -= 0.05 * grad
    assert_allclose(
        model.eval()(images), mg.Executor(twin.eval()(mg.constant(images))).run(), atol=1e-8
    )


@pytest.mark.parametrize("shape", [(200, 3), (40, 5, 7)])
def test_the_maximum_of_many_short_rows(shape):
    x, value = mg.Variable("x"), np.random.default_rng(0).normal(size=shape)
    found = mg.prepare(mg.max(x, -1), {x: value}).run({x: value})
    np.testing.assert_array_equal(found, value.max(-1))


@pytest.mark.parametrize("channels", [1, 64])
def test_an_empty_batch(channels):
    model = mg.nn.Sequential(mg.nn.Conv2d(channels, 64, 3, padding=1), mg.nn.MaxPool2d(2))
    x, images = mg.Variable("x"), np.zeros((0, channels, 16, 16), np.float32)
    assert model(images).shape == (0, 64, 8, 8)
    grads = mg.gradients(model(x), [x, *model.parameters()])
    found, expected = mg.prepare(grads, {x: images}), mg.Executor(grads)
    for a, b in zip(found.run({x: images}), expected.run({x: images}), strict=True):
        np.testing.assert_array_equal(a, b, strict=True)
