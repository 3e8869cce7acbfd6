import base64
import re

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, rng
from minigrad.ops.arithmetic import Add, Elementwise
from minigrad.show.diagram import STYLES

x, z = mg.Variable("x"), mg.Variable("z")


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def own_op(forward, backward, base=mg.Op):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Own", (base,), methods)()


def median_rule(grad, a):
    winners = mg.equal(a, MEDIAN(a))
    return grad * winners / mg.sum(winners)


def guarded_square(a):
    if (a < 0).any():
        raise ValueError("negative")
    return a * a


MEDIAN = own_op(np.median, median_rule)
PICK = own_op(lambda a, n: a * n, lambda grad, a, n: (grad * n, None))

RIGHT = {
    "shared": (mg.tanh(x * x) / (x + 3), 0.7),
    "integers": (x**3 / 2, [1, 2]),
    "float32": (mg.exp(x) @ x.T, normal(3, 4).astype(np.float32)),
    "relu at 0": (mg.relu(x) + mg.abs(x), [0.0, 1e-7, -1.0]),
    "many kinks": (mg.relu(mg.relu(x)), normal(200, 200)),
    "ties": (mg.max(x) + mg.maximum(x, 5), [5.0, 5.0, 1.0, 5.0]),
    "a tie with equal slopes on both sides": (MEDIAN(x), [2.0, 2.0, 2.0]),
    "pooled ties": (mg.max_pool2d(mg.relu(x), 2), normal(2, 3, 8, 8) - 1),
    "edge of a domain": (mg.sqrt(x), 0.0),
    "a guarded domain": (own_op(guarded_square, lambda grad, a: 2 * grad * a)(x), [0.0, 1.0]),
    "partly outside a domain": (mg.where(x > 0, mg.log(x), 0), [-1.0, 0.0, 2.0]),
    "stop_gradient": (x * mg.stop_gradient(own_op(np.sin, lambda grad, a: grad)(x)), 2.0),
    "masked softmax": (mg.softmax(x + np.array([0, -np.inf, -1e9])), normal(20, 3)),
    "large values": (x * x + mg.log(x), [1e12, 3e12]),
    "small values": (1 / x, 1e-7),
    "broadcast": (mg.var(x + mg.mean(x, 0), 1), normal(3, 2)),
    "empty": (mg.sum(x * 2), np.zeros((0, 3))),
}


@pytest.mark.parametrize("case", RIGHT)
def test_right_rules_are_not_blamed(case):
    output, value = RIGHT[case]
    report = mg.gradcheck(output, {x: value})
    assert report, report
    assert report.checked
    assert report.culprit is None


def one_element_off(grad, a):
    return grad * (1 + 0.5 * mg.equal(a, mg.max(a)))


WRONG = {
    "factor": (lambda a: a**3, lambda grad, a: grad * a**2, 2.0, "ratio is 0.3333"),
    "slightly": (np.sin, lambda grad, a: grad * mg.cos(a) * 1.002, [1, 2], "element [0]"),
    "forgets grad": (np.exp, lambda grad, a: mg.exp(a), 1.0, "finite differences"),
    "large": (np.sin, lambda grad, a: grad * mg.sin(a), normal(100, 100), "random direction"),
    "one element": (lambda a: a, one_element_off, normal(30, 30), "random direction"),
    "at a kink": (np.abs, lambda grad, a: 3 * grad, 0.0, "ratio is 3"),
    "nan": (np.square, lambda grad, a: grad * 2 * a * a / a, 0.0, "nan"),
    "none": (np.sin, lambda grad, a: (None,), 1.0, "gives None"),
    "shape": (np.sum, lambda grad, a: grad, [1.0, 2.0], "its gradient has shape ()"),
    "count": (np.sin, lambda grad, a: (grad, grad), 1.0, "one gradient for each"),
    "numpy": (np.sin, lambda grad, a: grad * np.cos(a), 1.0, "NumPy can't compute"),
}


@pytest.mark.parametrize("case", WRONG)
def test_the_wrong_rule_is_named_and_no_other(case):
    forward, backward, value, words = WRONG[case]
    culprit = own_op(forward, backward)(x * 1.0)
    report = mg.gradcheck(mg.sum(mg.tanh(culprit) * 2), {x: value})
    assert not report
    assert list(report.faults) == [culprit]
    assert "The rule of Own is wrong at v2 = own(v1)" in str(report)
    assert words in str(report)


def test_faults_that_cancel_are_both_found_and_the_first_is_the_culprit():
    flip = own_op(lambda a: a, lambda grad, a: -grad)
    first = flip(x)
    second = flip(first)
    report = mg.gradcheck(second, {"x": 1.0})
    assert (report.culprit, list(report.faults)) == (first, [first, second])
    assert "Also wrong: v2 (own)" in str(report)


def test_each_use_of_one_input_is_checked_by_itself():
    lopsided = own_op(np.multiply, lambda grad, a, b: (2 * grad * b, 0 * a), Elementwise)
    assert not mg.gradcheck(lopsided(x, x), {x: 3.0})


def test_an_input_needs_no_gradient_if_it_is_an_integer_stopped_or_left_out():
    assert not mg.gradcheck(PICK(x, z), {x: 1.0, z: 2.0})
    assert mg.gradcheck(PICK(x, z), {x: 1.0, z: 2})
    assert mg.gradcheck(PICK(x, z), {x: 1.0, z: 2.0}, inputs=x)
    assert mg.gradcheck(PICK(x, mg.stop_gradient(z)), {x: 1.0, z: 2.0})


def test_nothing_behind_a_fed_node_is_checked():
    inner = own_op(np.sin, lambda grad, a: grad)(x)
    assert mg.gradcheck(mg.exp(inner), {inner: 1.0})


def test_a_rule_that_cannot_be_measured_is_neither_passed_nor_blamed():
    report = mg.gradcheck(mg.log(x), {x: -1.0})
    assert not report
    assert report.culprit is None
    assert "No slope could be measured at v1 (log)" in str(report)


def test_a_model_in_training_passes_and_is_left_as_it_was():
    model = nn.Sequential(
        nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.ReLU(), nn.MaxPool2d(2), mg.Show(),
        nn.Flatten(), nn.Dropout(0.5), nn.Linear(27, 4),
    )  # fmt: skip
    calls = []
    model.register_forward_hook(lambda *args: calls.append(args))
    images, labels = mg.Variable("images", (None, 1, 8, 8)), mg.Variable("labels")
    loss = mg.cross_entropy(model(images), labels)
    before, state = model.state_dict(), rng.generator().bit_generator.state
    report = mg.gradcheck(loss, {images: normal(3, 1, 8, 8).astype("f4"), labels: [0, 3, 1]})
    assert report, report
    assert {"conv2d", "matmul"} <= {node.name for node in report.checked}
    np.testing.assert_equal(dict(model.state_dict()), dict(before))
    assert rng.generator().bit_generator.state == state
    assert len(calls) == 1
    assert all(parameter.grad is None for parameter in model.parameters())


def test_a_wrong_rule_that_only_a_parameter_needs_is_found(monkeypatch):
    monkeypatch.setattr(Add, "backward", lambda self, grad, a, b: (grad, -grad))
    assert mg.gradcheck(np.ones(2) + nn.Parameter([1.0, 2.0])).culprit.name == "add"


def test_a_notebook_gets_the_drawing_with_the_culprit_marked_and_names_as_text():
    odd = mg.Variable("<b>")
    report = mg.gradcheck(mg.exp(own_op(np.sin, lambda grad, a: grad)(odd)), {odd: 1.0})
    html = report._repr_mimebundle_()["text/html"]
    svg = base64.b64decode(re.search(r"base64,([^\"]+)", html)[1]).decode()
    assert svg.count(STYLES["wrong"][0]) == 1
    assert [box.style for box in report.diagram().boxes] == ["variable", "wrong", "op"]
    assert "<b>" not in html + svg


def test_a_graph_too_large_to_draw_gets_text_alone():
    node = own_op(np.sin, lambda grad, a: grad)(x)
    for _ in range(1100):
        node = -node
    assert list(mg.gradcheck(node, {x: 1.0})._repr_mimebundle_()) == ["text/plain"]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((np.ones(2), {}), TypeError, "needs one node"),
        ((x * 2, {}), ValueError, "No value was fed"),
        ((x * 2, {x: 1.0}, z), ValueError, "doesn't use"),
        ((x * 2, {x: 1.0}, None, 0), ValueError, "tolerance"),
    ],
)
def test_bad_arguments_are_explained(arguments, error, words):
    with pytest.raises(error, match=words):
        mg.gradcheck(*arguments)
