import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad import nn
from minigrad.graph import Node, toposort
from tests.ops.cases import CASES

every_op = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
either_way = pytest.mark.parametrize("known", [False, True])
MODES = ["forward", "reverse", None]


def run(outputs, feeds=None):
    return mg.Executor(outputs).run(feeds)


def directions(feeds, seed=1):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=x.shape).astype(x.dtype) for x in feeds.values()]


def dot(these, those):
    return sum(np.sum(a * b) for a, b in zip(these, those, strict=True))


@every_op
@either_way
def test_forward_and_reverse_mode_agree_for_each_input(case, known):
    output, feeds = case.graph(known=known)
    weights = np.random.default_rng(2).normal(size=run(output, feeds).shape)
    grads = run(mg.gradients(output, feeds, weights), feeds)
    for x, direction, grad in zip(feeds, directions(feeds), grads, strict=True):
        tangent = run(mg.jvp(output, x, direction), feeds)
        assert tangent.shape == weights.shape
        assert_allclose(np.sum(weights * tangent), np.sum(grad * direction), atol=1e-10)


@every_op
def test_a_tangent_is_the_measured_slope(case):
    output, feeds = case.graph()
    moves = dict(zip(feeds, directions(feeds), strict=True))
    up, down = (run(output, {x: feeds[x] + h * moves[x] for x in feeds}) for h in (1e-6, -1e-6))
    tangent = run(mg.jvp(output, feeds, list(moves.values())), feeds)
    assert_allclose(tangent, (up - down) / 2e-6, rtol=1e-5, atol=1e-6)


@every_op
@either_way
def test_second_derivatives_agree_in_any_order_of_modes(case, known):
    output, feeds = case.graph(known=known)
    loss, u, v = mg.sum(mg.sin(0.3 * output)), directions(feeds), directions(feeds, 2)
    along_v = sum(mg.sum(g * part) for g, part in zip(mg.gradients(loss, feeds), v, strict=True))
    expected = dot(run(mg.gradients(along_v, feeds), feeds), u)
    slope = mg.jvp(loss, feeds, v)
    found = [dot(run(p, feeds), u) for p in [mg.hvp(loss, feeds, v), mg.gradients(slope, feeds)]]
    assert_allclose([*found, run(mg.jvp(slope, feeds, u), feeds)], expected, atol=1e-9)


@every_op
def test_float32_stays_float32(case):
    output, feeds = case.graph(dtype=np.float32)
    assert run(mg.jvp(output, feeds, directions(feeds)), feeds).dtype == np.float32


class Hypotenuse(mg.Op):
    def forward(self, a, b):
        return np.hypot(a, b)

    def backward(self, grad, a, b):
        return grad * a / self(a, b), grad * b / self(a, b)


def test_an_op_of_ones_own_needs_no_second_rule():
    a, b = mg.Variable("a"), mg.Variable("b")
    assert_allclose(run(mg.jvp(Hypotenuse()(a, b), [a, b], [1, 10]), {a: 3, b: 4}), 8.6)


def test_a_rule_that_cannot_be_differentiated_is_named():
    class Opaque(mg.Op):
        pass

    class Outer(mg.Op):
        def backward(self, grad, x):
            return (Opaque()(grad),)

    x = mg.Variable("x")
    with pytest.raises(NotImplementedError, match=r"Outer\.backward.*Opaque needs"):
        mg.jvp(Outer()(x), x, 1)


def test_shared_flat_and_unrelated_nodes():
    x, z = mg.Variable("x"), mg.Variable("z")
    h = 3 * x
    outputs = [h * h + h, x, mg.stop_gradient(h), h > 0, z]
    results = run(mg.jvp(outputs, x, 1), {x: 2, z: [1.0, 2.0]})
    assert [result.tolist() for result in results] == [39, 1, 0, 0, [0, 0]]


def test_a_computed_node_can_be_moved_too():
    x = mg.Variable("x")
    h = 3 * x
    assert run(mg.jvp(h * h, h, 1), {x: 2}) == 12
    assert run(mg.jvp(h * h, [x, h], [1, 1]), {x: 2}) == sum(
        run(mg.gradients(h * h, [x, h]), {x: 2})
    )


@pytest.mark.filterwarnings("error")
def test_an_input_that_stands_still_cannot_spoil_the_tangent():
    x = mg.Variable("x")
    assert run(mg.jvp(x ** (2 * (x < 0)), x, 1), {x: -3}) == -6


def test_a_long_chain_is_swept_in_linear_work(monkeypatch):
    slot, visits = Node.inputs, []

    def read(node):
        visits[-1] += 1
        return slot.__get__(node)

    for length in [300, 3000]:
        y = x = mg.Variable("x")
        for _ in range(length):
            y = (y + y) / 2
        visits.append(0)
        with monkeypatch.context() as patch:
            patch.setattr(Node, "inputs", property(read, slot.__set__))
            tangent = mg.jvp(y, x, 1)
    assert visits[1] < 10.1 * visits[0]
    assert run(tangent, {x: 5}) == 1


def test_dropout_keeps_its_mask():
    x, ones = mg.Variable("x"), np.ones(100)
    y = nn.Dropout(0.5)(x)
    value, tangent = run([y, mg.jvp(y, x, ones)], {x: ones})
    assert set(value) == {0, 2}
    assert_array_equal(tangent, value)


@pytest.mark.parametrize("shape", [None, (4, 3, 1, 1)])
@pytest.mark.parametrize(("build", "backward_calls"), [(mg.jvp, 0), (mg.hvp, 1)])
def test_effects_happen_once(build, backward_calls, shape, monkeypatch):
    calls, show, norm = [], mg.Show(), nn.BatchNorm2d(3)
    monkeypatch.setattr(show, "draw", lambda maps: calls.append("show"))
    model = nn.Sequential(norm, show, nn.Tanh())
    norm.register_forward_hook(lambda *seen: calls.append("forward"))
    norm.register_backward_hook(lambda *seen: calls.append("backward"))
    x = mg.Variable("x", shape)
    y, feeds = model(x), {x: np.random.default_rng(0).normal(size=(4, 3, 1, 1))}
    run([y, build(y, x, feeds[x])], feeds)
    assert sorted(calls) == ["backward"] * backward_calls + ["forward", "show"]
    assert norm.num_batches_tracked.data == 1


@pytest.mark.parametrize("mode", MODES)
def test_a_jacobian_has_the_outputs_axes_then_the_inputs(mode):
    a, b, s = mg.Variable("a", (2, 3)), mg.Variable("b", (3, 4)), mg.Variable("s", ())
    rng = np.random.default_rng(0)
    feeds = {x: rng.normal(size=x.shape).astype(np.float32) for x in (a, b, s)}
    by_a, by_s = run(mg.jacobian(s * (a @ b), [a, s], mode), feeds)
    expected = feeds[s] * np.einsum("ik,lj->ijkl", np.eye(2, dtype=np.float32), feeds[b])
    assert_allclose(by_a, expected, rtol=1e-5, strict=True)
    assert_allclose(by_s, feeds[a] @ feeds[b], rtol=1e-5, strict=True)


def test_a_jacobian_needs_only_the_shape_that_it_sweeps():
    x, w = mg.Variable("x", (None, 2)), mg.Variable("w", (2,))
    feeds = {x: np.arange(6.0).reshape(3, 2), w: np.array([1.0, 10.0])}
    assert_array_equal(run(mg.jacobian(x @ w, w), feeds), feeds[x])
    assert_array_equal(run(mg.jacobian(mg.sum(x @ w), x), feeds), [[1, 10]] * 3)
    with pytest.raises(mg.ShapeError, match="each element of the output"):
        mg.jacobian(x @ w, w, "reverse")


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 20), (20, 1)])
def test_the_mode_with_fewer_sweeps_is_chosen(inputs, outputs):
    x = mg.Variable("x", (inputs,))
    y = mg.tanh(np.ones((outputs, inputs)) @ x)
    forward, reverse, chosen = (len(toposort([mg.jacobian(y, x, mode)])) for mode in MODES)
    assert chosen == min(forward, reverse) < max(forward, reverse) / 5


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: mg.jvp(x, x, 1.0), mg.ShapeError, "shape of its input"),
        (lambda x: mg.jvp(x, [x], np.ones(3)), ValueError, "one tangent for each"),
        (lambda x: mg.hvp(x, [x], []), ValueError, "one tangent for each"),
        (lambda x: mg.jvp(x, [x, x], [x, x]), ValueError, "twice"),
        (lambda x: mg.jvp(np.ones(3), x, x), TypeError, "Expected a node"),
        (lambda x: mg.jacobian([x], x), TypeError, "one node"),
        (lambda x: mg.jacobian(x, x, "backward"), ValueError, "mode must be"),
        (lambda x: mg.jacobian(x[:0], x), mg.ShapeError, "no elements"),
        (lambda x: mg.jacobian(mg.broadcast_to(x, (999, 3)), x, "reverse"), ValueError, "limit"),
    ],
)
def test_bad_arguments_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call(mg.Variable("x", (3,)))


@pytest.mark.parametrize("shape", [None, (None,)])
def test_a_fed_tangent_of_the_wrong_shape_is_refused(shape):
    x, v = mg.Variable("x", (3,)), mg.Variable("v", shape)
    with pytest.raises(mg.ShapeError, match="shape of its input"):
        run(mg.jvp(2 * x, x, v), {x: np.ones(3), v: np.ones(1)})


@pytest.mark.peer
def test_a_networks_hessian_vector_product_agrees_with_pytorch():
    import torch

    def network(nn):
        features = [nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.Tanh(), nn.MaxPool2d(2)]
        return nn.Sequential(*features, nn.Flatten(), nn.Linear(12, 5), nn.ReLU(), nn.Linear(5, 4))

    model, peer = network(nn).astype(np.float64), network(torch.nn).double()
    peer.load_state_dict({key: torch.tensor(a) for key, a in model.state_dict().items()})
    images, labels = np.random.default_rng(0).normal(size=(4, 1, 6, 6)), np.array([3, 0, 1, 1])
    vectors = directions({p: p.data for p in model.parameters()})

    weights = list(peer.parameters())
    loss = torch.nn.functional.cross_entropy(peer(torch.tensor(images)), torch.tensor(labels))
    grads = torch.autograd.grad(loss, weights, create_graph=True)
    expected = torch.autograd.grad(grads, weights, [torch.tensor(v) for v in vectors])

    x = mg.Variable("x", (None, 1, 6, 6))
    products = mg.hvp(mg.cross_entropy(model(x), labels), model.parameters(), vectors)
    for product, tensor in zip(run(products, {x: images}), expected, strict=True):
        assert_allclose(product, tensor.numpy(), atol=1e-10, strict=True)
