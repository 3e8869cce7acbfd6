"""Written source computes what the graph did, and reads as a person's would."""

import subprocess
import sys

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.course.checks.random_graphs import random_graph
from minigrad.graph import toposort
from tests.codegen.helpers import Net, assert_matches, assert_round_trip, graph_results


def batches(*shapes):
    return lambda n: tuple(np.random.default_rng(n).normal(size=(n, *shape)) for shape in shapes)


def residual(width, function=mg.relu, hidden=None):
    a, b = nn.Linear(width, hidden or width), nn.Linear(hidden or width, width)
    return Net(lambda m, x: x + m.b(function(m.a(x))), a=a, b=b)


FILTERS = np.linspace(-1, 1, 24).reshape(4, 1, 2, 3)
FORMULAS = [
    lambda x: 2 - (x - (x - 1)) / (3 * (x * x + 1)) - -x,
    lambda x: (-x) ** 2 + (x**2) ** 1.5 + 2**x + (mg.abs(x) + 1) ** x + mg.constant(-2) ** 2,
    lambda x: mg.exp(x) + mg.log(mg.abs(x)) + mg.sqrt(x * x) + mg.cos(x) * mg.tanh(x) + mg.exp(1),
    lambda x: mg.maximum(x, 0.1) + mg.minimum(0, x) + mg.softplus(x) * mg.sigmoid(x),
    lambda x: (x > 0) - (x <= -1) + (x >= 1) * (x < 2) + mg.equal(mg.relu(x), 0),
    lambda x: mg.where(x > 0, 1, 0) + mg.where(mg.relu(x), x, -3) + mg.stop_gradient(x) * x,
    lambda x: mg.softmax(mg.where(np.eye(6, dtype=bool), x, -np.inf)) + mg.log_softmax(x, 1),
    lambda x: mg.sum(x) + mg.mean(x, (1, 2), True) + mg.max(x, None, True) + mg.max(x, -1, True),
    lambda x: mg.var(x, 0) + mg.var(x, (0, 1), ddof=1) + mg.count(x) + mg.sum(x, ()),
    lambda x: mg.zeros_like(x) + mg.ones_like(x) + mg.sum_like(x, x[0]),
    lambda x: mg.reshape_like(mg.flatten(x), x) + mg.broadcast_like(x[0], x),
    lambda x: mg.matmul(x, x, True) + mg.matmul(x, x, False, True) + x @ x @ np.eye(6),
    lambda x: mg.expand_dims(mg.flatten(x.T, 1, 2), (0, -1)),
    lambda x: mg.stack([x, mg.transpose(x, (0, 1, -1, 2))], -1),
    lambda x: mg.concatenate([x[..., ::-2], x[:, :, ::-1, 4:1:-1], x[:, None, 0] * x], 3),
    lambda x: x[:, 0, :, [1, 1, 4]],
    lambda x: mg.sum(x[x > 0]) + x[:, np.array([True, False])],
    lambda x: mg.conv2d(x, FILTERS, np.ones(4), (2, 1), 1, (1, 2), groups=2),
    lambda x: mg.max_pool2d(x, 3, 2, 1) + mg.avg_pool2d(x, 2) + mg.adaptive_avg_pool2d(x, 1),
    lambda x: mg.adaptive_avg_pool2d(x, (4, 5)),
    lambda x: mg.mse_loss(x, x * x) + mg.binary_cross_entropy_with_logits(x, mg.sigmoid(-x)),
    lambda x: mg.cross_entropy(x, mg.softmax(-x, 1)) + x * mg.random_mask(x, 1.0),
    lambda x: mg.cross_entropy(mg.flatten(x), np.ones(x.shape[0], np.int32)),
    lambda x: mg.reshape(x, (x.shape[0], -1)) / x.shape[0] + x.shape[0],
    lambda x: mg.reshape(x, (x.shape[0] * 2, 6, 6)) + np.ones((2 * x.shape[0], 1, 6)),
    lambda x: mg.reshape(x[:, 0, 0, :1] * x[:, 0, 0, 1], (x.shape[0], 1, x.shape[0])),
    lambda x: mg.broadcast_to(x[0], x.shape) + x[np.arange(x.shape[0]), :1][: x.shape[0]],
]  # fmt: skip


@pytest.mark.parametrize("formula", FORMULAS)
def test_every_op_is_written_for_any_batch(formula, target):
    assert_round_trip(Net(lambda _, x: formula(x)), batches((2, 6, 6)), target)


def random_model(seed):
    """Return a network with two inputs and outputs, nested blocks, and weights used twice."""
    rng = np.random.default_rng(seed)
    makers = [
        lambda: residual(4, [mg.sin, mg.relu][rng.integers(2)], int(rng.integers(2, 6))),
        lambda: nn.Sequential(nn.Linear(4, 4, bias=bool(rng.integers(2))), nn.BatchNorm1d(4)),
        lambda: Net(lambda m, x: m.inner(x) * m.scale, inner=residual(4), scale=rng.random()),
        lambda: Net(lambda m, x: x @ m.w, w=nn.Parameter(rng.normal(size=(4, 4)))),
        lambda: nn.LayerNorm(4),
    ]
    layers = nn.ModuleList(makers[n]() for n in rng.integers(len(makers), size=6))
    cross = Net(lambda m, x, y: (m.a(x) + y, m.a(y) * x), a=nn.Linear(4, 4))
    tied = nn.Linear(4, 4)
    tied.weight = cross.a.weight

    def forward(m, x, y):
        for layer in m.layers:
            x, y = m.cross(mg.tanh(layer(x)), mg.tanh(y))
        return {"first": m.tied(x), "second": m.layers[0](y) @ m.tied.weight}

    return Net(forward, layers=layers, cross=cross, tied=tied)


@pytest.mark.parametrize("seed", range(6))
def test_random_models_match_in_both_modes(seed, target):
    model = random_model(seed).train(bool(seed % 2))
    for training in (None, True, False):
        assert_round_trip(model, batches((4,), (4,)), target, training)


@pytest.mark.parametrize("seed", range(6))
def test_random_bare_graphs_match(seed, target):
    x, y, layer = mg.Variable("x"), mg.Variable("y"), nn.Linear(4, 4, dtype=np.float64)
    nodes = random_graph(np.random.default_rng(seed), [x, y, layer(x)], 25)
    # The layer's product is picked out from before its bias is added.
    outputs = [nodes[-1] + layer(y), nodes[-2], layer(x).inputs[0], x]
    code = mg.to_source(outputs, dict(zip([x, "y"], batches((4,), (4,))(3), strict=True)), target)
    arrays, parameters = batches((4,), (4,))(5), list(layer.parameters())
    expected = graph_results(outputs, dict(zip([x, y], arrays, strict=True)), parameters)
    assert_matches(code, arrays, expected, parameters)


def test_numbers_and_weights_can_be_returned_as_they_are(target):
    inner = Net(lambda m, x: (m.norm(x), mg.constant(2.0)), norm=nn.LayerNorm(4, 0.1, False))

    def forward(m, x):
        y, two = m.inner(x)
        return (
            mg.where(1, y, x) * two + m.table(mg.constant(1)) + m.tanh(two),
            m.w,
            mg.constant(3.0),
        )

    table, w = nn.Embedding(3, 4), nn.Parameter(np.ones(2))
    model = Net(forward, inner=inner, table=table, tanh=nn.Tanh(), w=w)
    assert_round_trip(model, batches((4,)), target)


def test_a_gradient_is_a_graph_like_any_other():
    x, (images,) = mg.Variable("x"), batches((2, 6, 6))(3)
    slope = mg.gradients(mg.max_pool2d(mg.conv2d(x[..., 1:], FILTERS, groups=2), 2) ** 2, x)
    rebuilt = mg.to_source(slope, {x: images}).build()
    np.testing.assert_allclose(rebuilt(images), mg.Executor(slope).run({x: images}))


def test_dropout_survives_being_written_in_evaluation(target):
    model = nn.Sequential(nn.Linear(4, 200), nn.Dropout(0.25)).eval()
    code = assert_round_trip(model, batches((4,)), target)
    assert not model[1].training
    if target == "minigrad":
        assert_round_trip(model, batches((4,)), target, training=True)
    assert "nn.Dropout(p=0.25)" in code.text


@pytest.mark.peer
def test_pytorch_drops_the_same_share_and_masks_its_gradient_alike():
    import torch

    torch.manual_seed(0)
    ones = torch.ones(5, 2000, requires_grad=True)
    output = mg.to_source(nn.Dropout(0.25), np.ones((1, 2000)), "torch").build()(ones)
    output.sum().backward()
    np.testing.assert_allclose(output.detach().unique(), [0, 1 / 0.75])
    assert abs((output == 0).float().mean() - 0.25) < 0.02
    assert torch.equal(ones.grad, output)


def test_frozen_weights_and_mixed_modes_are_kept(target):
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4).eval(), nn.BatchNorm1d(4))
    model[0].weight.requires_grad = False
    rebuilt = mg.to_source(model, np.ones((1, 4)), target).build()
    assert [layer.training for layer in rebuilt] == [True, False, True]
    assert [p.requires_grad for p in rebuilt[0].parameters()] == [False, True]


def test_input_layers_are_written_and_onlookers_vanish(target):
    def pixels(n):
        return (np.random.default_rng(n).integers(256, size=(n, 5, 6, 3), dtype=np.uint8),)

    scaler, conv = nn.Standardize(pixels(9)[0].transpose(0, 3, 1, 2)), nn.Conv2d(None, 2, 3)
    model = nn.Sequential(nn.Input2d(5, 6, 3), scaler, conv, nn.BatchNorm2d(2), nn.Softmax(1))
    plain = mg.to_source(model, pixels(3), target).text
    conv.register_forward_hook(lambda *args: None)
    conv.register_backward_hook(lambda *args: None)
    watched = nn.Sequential(*list(model)[:3], mg.Show(), *list(model)[3:])
    assert mg.to_source(watched, pixels(3), target).text == plain
    assert_round_trip(model, pixels, target)


def test_a_transformer_folds(target):
    def tokens(n):
        return (np.random.default_rng(n).integers(7, size=(n, 3)),)

    code = assert_round_trip(mg.models.Transformer(7, 4, width=8), tokens, target)
    assert list(code.tables) == ["SelfAttention", "TransformerBlock", "Model"]


def test_resnet_folds_small_and_gives_the_same_logits(target):
    model, images = mg.models.resnet18().eval(), np.float32(batches((3, 32, 32))(2)[0])
    code = mg.to_source(model, images[:1], target)
    assert code.text.count("class ") <= 6 and len(code.text.splitlines()) <= 100
    assert set(model.state_dict()) <= set(code.state_dict)
    if target == "torch":
        import torch

        logits = code.build()(torch.tensor(images)).detach()
    else:
        logits = code.build()(images)
    np.testing.assert_allclose(logits, model(images), atol=1e-5)


def classes(*blocks):
    code = assert_round_trip(nn.Sequential(*blocks), batches((4,)), "minigrad")
    return [list(table.rows) for table in code.tables.values()][:-1], code


def test_blocks_that_differ_in_an_op_or_in_wiring_get_two_classes():
    assert classes(residual(4, mg.sin), residual(4, mg.cos))[0] == [["0"], ["1"]]
    wired = Net(lambda _, x: x - mg.sin(x)), Net(lambda _, x: mg.sin(x) - x)
    assert classes(*wired)[0] == [["0"], ["1"]]


def test_identical_blocks_share_a_class_around_a_different_one():
    assert classes(residual(4), residual(4, mg.sin), residual(4))[0] == [["0", "2"], ["1"]]


def test_an_attribute_that_one_instance_lacks_leaves_integers_whole():
    unbiased = residual(4, hidden=1)
    unbiased.a = nn.Linear(4, 1, bias=False)
    unbiased.b = nn.Linear(1, 4)
    rows, code = classes(residual(4, hidden=6), unbiased)
    assert rows == [["0", "1"]]
    assert "Net(6, True), Net(1, False)" in code.text
    assert code.tables["Net"].arguments == {
        "a.out_features": "out_features", "b.in_features": "out_features", "a.bias": "bias"
    }  # fmt: skip
    assert "<td" in code.tables._repr_html_() and "a.bias" in repr(code.tables)


def awkward_model():
    model = Net(lambda m, x: {'a", {b}$0\n': sum(child(x) for child in m.children())})
    for name in ["class", "a b", "a-b", "x\nimport os", "to", "9", "é", '"""', "w" * 200]:
        model.add_module(name, nn.Linear(4, 4))
    return model


def test_awkward_names_stay_harmless(target):
    assert "import os" not in assert_round_trip(awkward_model(), batches((4,)), target).text
    leaves = [mg.Variable(name) for name in ["self", "mg", "1 + 1", "h", "lambda", ""]]
    code = mg.to_source(sum(leaves), dict.fromkeys(leaves, 1.0))
    assert code.build()(*np.ones((6, 1))) == 6


@pytest.mark.parametrize("edition", ["minigrad", "torch"])
def test_the_text_is_repeatable_and_clean_under_ruff(edition, tmp_path):
    cases = [(Net(lambda _, x, f=f: f(x)), batches((2, 6, 6))(3)) for f in FORMULAS]
    cases += [(random_model(seed), batches((4,), (4,))(3)) for seed in range(4)]
    branching = Net(lambda m, x, y: x * x.shape[1] + y * m.training)
    cases += [
        (branching, batches((4,), (4,))(3)),
        (nn.Sequential(Net(lambda m, x: x * m.training)).eval(), 1.0),
    ]
    cases += [(mg.models.resnet18(), np.ones((1, 3, 32, 32))), (awkward_model(), np.ones((1, 4)))]
    for number, (model, example) in enumerate(cases):
        text = mg.to_source(model, example, edition).text
        assert text == mg.to_source(model, example, edition).text
        (tmp_path / f"model{number}.py").write_text(text, encoding="utf-8")
    for command in [["check", "--select", "E,F,W,I,B,UP,SIM,ANN"], ["format", "--diff"]]:
        ruff = [sys.executable, "-m", "ruff", *command, "--isolated", "--no-cache"]
        done = subprocess.run(ruff, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout


def test_what_cannot_be_written_is_explained():
    class Cube(mg.Op):
        pass

    x = mg.Variable("x")
    with pytest.raises(NotImplementedError, match="Cube"):
        mg.to_source(Cube()(x), {x: 1.0})
    with pytest.raises(ValueError, match="No value was fed for 'x'"):
        mg.to_source(-x, {})
    with pytest.raises(ValueError, match="target"):
        mg.to_source(-x, {x: 1.0}, "jax")


def calls_to_write(model):
    count = 0

    def tally(*event):
        nonlocal count
        count += 1

    sys.setprofile(tally)
    try:
        mg.to_source(model, np.ones((2, 2)))
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.slow
def test_work_grows_linearly_up_to_20000_nodes():
    small, large = (nn.Sequential(*(residual(2) for _ in range(n))) for n in (200, 2000))
    assert len(toposort([large(mg.Variable("x"))])) > 20_000
    assert calls_to_write(large) < 11 * calls_to_write(small)


def test_a_deep_bare_graph_needs_no_recursion():
    x = y = mg.Variable("x")
    for _ in range(5000):
        y = y + 1
    assert mg.to_source(y, {x: 0.0}).build()(np.zeros(1)) == 5000
