"""Faults that libraries of this kind have shipped. Each must be right on both ways of running."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg

pytestmark = pytest.mark.filterwarnings("error")
f32 = np.float32


@pytest.fixture(params=["executor", "plan"])
def run(request):
    def run(build, *values):
        feeds = {mg.Variable(f"x{n}"): value for n, value in enumerate(values)}
        outputs = build(*feeds)
        runner = mg.Executor(outputs) if request.param == "executor" else mg.prepare(outputs, feeds)
        return runner.run(feeds)

    return run


def grads(build):
    return lambda *inputs: mg.gradients(build(*inputs), inputs)


def derivatives(y, x, orders):
    return [y := mg.gradients(y, x) for _ in range(orders)]


def window(x):
    return mg.max_pool2d(mg.reshape(x, (1, 1, 2, 2)), 2)


def add_ones(x):
    for _ in range(5000):
        x = x + 1
    return x


VALUES = {
    "shared node": (grads(lambda x: (h := 3 * x) * h + h), [2], [39]),
    "broadcasting": (
        grads(lambda a, b: a * b),
        [[[1], [2]], [[3, 4, 5]]],
        [[[12], [12]], [[3, 3, 3]]],
    ),
    "repeated index": (grads(lambda x: x[[2, 0, 2, 2]]), [[5, 6, 7]], [[1, 0, 3]]),
    "negative index": (grads(lambda x: x[[-1, 2, -3]]), [[5, 6, 7]], [[1, 0, 2]]),
    "ties in max": (grads(mg.max), [[5, 5, 1, 5]], [[1 / 3, 1 / 3, 0, 1 / 3]]),
    "ties in a window": (grads(window), [[5, 5, 1, 5]], [[1, 0, 0, 0]]),
    "ties across a window": (grads(window), [[1, 5, 5, 1]], [[0, 1, 0, 0]]),
    "powers at 0": (lambda x: derivatives(x**2, x, 3), [0], [0, 2, 0]),
    "fed powers at 0": (lambda x, p: derivatives(x**p, x, 3), [0, 2], [0, 2, 0]),
    "matrix times vector": (
        grads(mg.matmul),
        [[[1, 2], [3, 4]], [5, 6]],
        [[[5, 6], [5, 6]], [4, 6]],
    ),
    "unused input": (grads(lambda x, z: 3 * x), [[1, 2], [[7, 8, 9]]], [[3, 3], [[0, 0, 0]]]),
    "flat second derivative": (lambda x: derivatives(3 * x, x, 2), [[1, 2]], [[3, 3], [0, 0]]),
    "stopped gradient": (grads(lambda x: x * mg.stop_gradient(x)), [3], [3]),
    "saturation": (grads(mg.sigmoid), [f32([-200, 0, 200])], [[0, 0.25, 0]]),
    "softmax": (lambda x: [mg.softmax(x)], [[[-900, -900], [900, 900]]], [[[0.5] * 2] * 2]),
    "cross-entropy": (lambda x, y: [mg.cross_entropy(x, y)], [[[0, -800]], [1]], [800]),
    "masked logit": (lambda x, y: [mg.cross_entropy(x, y)], [[[0, -np.inf]], [0]], [0]),
    "relu of -inf": (lambda x: [mg.relu(x)], [-np.inf], [0]),
    "NaN in a window": (lambda x: [window(x)], [[1, np.nan, 3, 2]], [[[[[np.nan]]]]]),
    "unsigned integers": (lambda a, b: [a - b], [np.uint8([10]), np.uint8([20])], [[-10]]),
    "integer division": (grads(lambda x: x / 2), [[1, 2]], [[0.5, 0.5]]),
    "depth": (grads(add_ones), [0], [1]),
    "padding": (
        lambda x: [mg.max_pool2d(x, 3, 1, 1)],
        [np.full((1, 1, 2, 2), -7)],
        [[[[[-7] * 2] * 2]]],
    ),
    "no rows": (lambda x: [mg.sum(x @ np.ones((2, 3)), 0)], [np.ones((0, 2))], [[0, 0, 0]]),
}


@pytest.mark.parametrize(("build", "inputs", "expected"), VALUES.values(), ids=VALUES)
def test_value(run, build, inputs, expected):
    for got, wanted in zip(run(build, *inputs), expected, strict=True):
        assert got.shape == np.shape(wanted)
        assert_allclose(got, wanted)


@pytest.mark.parametrize(
    ("build", "value", "dtype"),
    [
        (lambda x: x * np.sqrt(2), f32([1]), f32),
        (lambda x: x * np.sqrt(2), f32(1), f32),
        (lambda x: x * mg.sqrt(2), f32([1]), f32),
        (lambda x: mg.where(x > 0, 1.0, 0.1) * x, f32([1]), f32),
        (lambda x: x * np.arange(1), f32([1]), f32),
        (lambda x: mg.gradients(mg.max(x), x), f32([1, 2]), f32),
        (lambda x: x * f32(2), np.ones(1), np.float64),
        (lambda x: x * np.ones(1), f32([1]), np.float64),
        (lambda x: x + 1, np.arange(2), np.float64),
        (lambda x: mg.reshape(x, (1, -1)).T[:1], np.arange(2), np.int64),
        (lambda x: x > 0, f32([1]), bool),
    ],
)
def test_type(run, build, value, dtype):
    assert run(build, value).dtype == dtype


@pytest.mark.parametrize("label", [3, -1])
def test_a_label_out_of_range_is_named(run, label):
    with pytest.raises(ValueError, match=f"label {label},"):
        run(mg.cross_entropy, np.zeros((2, 3)), [0, label])


@pytest.mark.parametrize("loss", [mg.mse_loss, mg.binary_cross_entropy_with_logits])
def test_a_loss_never_broadcasts(run, loss):
    with pytest.raises(mg.ShapeError, match="one shape"):
        run(loss, np.ones((3, 1)), np.ones(3))


def test_dropout_has_one_mask_in_a_run_and_another_in_the_next(run):
    def build(x):
        dropped = mg.nn.Dropout()(x)
        return [dropped, mg.gradients(dropped, x)]

    (value, grad), (later, _) = run(build, np.ones(200)), run(build, np.ones(200))
    assert set(value) == {0, 2} and (value == grad).all() and (value != later).any()


class Cube(mg.Op):
    def forward(self, x):
        return x**3

    def backward(self, grad, x):
        return grad * 3 * x**2


def test_a_users_op_needs_only_forward_and_backward(run):
    assert_allclose(
        run(lambda x: derivatives(mg.sin(Cube()(x) * 0) + Cube()(x), x, 2), [2.0]), [[12], [12]]
    )


def test_an_op_cannot_change_a_fed_array(run):
    class Vandal(mg.Op):
        def forward(self, x):
            x += 1
            return x

    with pytest.raises(ValueError, match="read-only"):
        run(Vandal(), np.zeros(2))


def test_a_rule_with_too_few_gradients_is_named():
    with pytest.raises(
        TypeError, match=r"Short\.backward must return one gradient for each of its 2"
    ):
        x = mg.Variable("x")
        mg.gradients(type("Short", (mg.Op,), {"backward": lambda self, g, a, b: g})()(x, x), x)
