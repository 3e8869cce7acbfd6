"""Written source refuses the shapes and the mode for which it would be wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad import nn
from tests.codegen.helpers import Net, assert_round_trip


def data(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def run(rebuilt, *arrays):
    if isinstance(rebuilt, nn.Module):
        return rebuilt(*arrays)
    import torch

    return rebuilt(*map(torch.tensor, arrays)).detach().numpy()


def assert_agree(rebuilt, model, *arrays):
    assert_allclose(run(rebuilt, *arrays), model(*arrays), atol=1e-5, strict=True)


# A forward, the example's shape, a shape that the source serves, and one that it must refuse.
SHAPE_READERS = [
    (lambda x: mg.sum(x, (1, 2)) / (x.shape[1] * x.shape[2]), (2, 4, 4), (5, 4, 4), (2, 6, 4)),
    (lambda x: mg.reshape(x, (x.shape[0], -1)), (1, 4, 4), (5, 4, 4), (2, 4, 8)),
    (lambda x: sum(x[:, t] for t in range(x.shape[1])), (2, 3), (5, 3), (2, 6)),
    (lambda x: mg.sum(x, len(x.shape) - 1), (3, 4), (5, 4), (3, 4, 2)),
    (lambda x: x / (x.shape[0] - 1), (3, 4), (3, 4), (6, 4)),
    (lambda x: x * (x.shape[0] // 2), (2, 4), (2, 4), (3, 4)),
    (lambda x: x ** x.shape[0], (2, 4), (2, 4), (3, 4)),
    (lambda x: x / min(x.shape[0], 100), (3, 4), (3, 4), (200, 4)),
    (lambda x: -x if x.shape[0] == 1 else x, (3, 4), (3, 4), (1, 4)),
    (lambda x: mg.stack([x[n] * n for n in range(x.shape[0])]), (3, 4), (3, 4), (5, 4)),
]


@pytest.mark.parametrize(("forward", "example", "served", "refused"), SHAPE_READERS)
def test_a_size_that_forward_read_is_checked(forward, example, served, refused, target):
    model = Net(lambda _, x: forward(x))
    rebuilt = mg.to_source(model, data(*example), target).build()
    assert_agree(rebuilt, model, data(*served))
    with pytest.raises(ValueError, match="written for the shape"):
        run(rebuilt, data(*refused))


def test_a_model_that_reads_no_shape_takes_any_image_size(target):
    model = mg.models.resnet18().eval()
    code = mg.to_source(model, data(1, 3, 32, 32), target)
    assert "raise" not in code.text
    assert_agree(code.build(), model, data(2, 3, 20, 40))


def test_inputs_that_shared_a_batch_size_must_go_on_sharing_it(target):
    model = Net(lambda _, x, y, table: x + mg.sum(y, 0) / y.shape[0] + data(3) @ table)
    rebuilt = mg.to_source(model, (data(3, 4), data(3, 4), data(3, 4)), target).build()
    assert_agree(rebuilt, model, data(5, 4), data(5, 4), data(3, 4))
    with pytest.raises(ValueError, match=r"\(5, 4\), but got \(7, 4\)"):
        run(rebuilt, data(5, 4), data(7, 4), data(3, 4))


def test_bare_nodes_keep_the_shapes_that_were_declared(target):
    x = mg.Variable("x", (None, 4))
    rebuilt = mg.to_source(mg.sum(x, 1) / x.shape[1], {x: data(2, 4)}, target).build()
    assert_allclose(run(rebuilt, data(5, 4)), data(5, 4).mean(1), atol=1e-6)
    with pytest.raises(ValueError, match=r"\(None, 4\), but got \(2, 6\)"):
        run(rebuilt, data(2, 6))


@pytest.mark.peer
def test_pytorch_checks_the_number_of_axes_if_its_spelling_counted_them():
    model = Net(lambda _, x: mg.sum(x, keepdims=True))
    rebuilt = mg.to_source(model, data(2, 3), "torch").build()
    assert_agree(rebuilt, model, data(4, 5))
    with pytest.raises(ValueError, match=r"\(None, None\)"):
        run(rebuilt, data(2, 3, 4))


class Doubling(nn.Dropout):
    def forward(self, x):
        return x * 2 if self.training else x


def mode_reader(forward):
    return Net(forward, a=nn.Linear(4, 4), b=nn.Linear(4, 4), drop=nn.Dropout(1.0))


MODE_READERS = [
    lambda: mode_reader(lambda m, x: -x if m.training else x),
    lambda: mode_reader(lambda m, x: x * (1 + 1e-7 * m.training)),
    lambda: mode_reader(lambda m, x: m.a(x) if m.training else m.b(x)),
    lambda: mode_reader(lambda m, x: m.drop.forward(x)),
    lambda: nn.Sequential(nn.Linear(4, 4), Doubling()),
]


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("make", MODE_READERS)
def test_the_mode_that_was_not_written_is_refused(make, training, target):
    model = make().train(training)
    rebuilt = mg.to_source(model, data(2, 4), target).build()
    assert all(module.training is training for module in model.modules())
    assert_agree(rebuilt, model, data(3, 4))
    with pytest.raises(RuntimeError, match=f"for {'train' if training else 'eval'} mode only"):
        run(rebuilt.train(not training), data(3, 4))


def test_a_branch_on_the_mode_that_the_example_is_too_small_for_is_seen():
    model = Net(lambda m, x: -x if x.shape[0] > 1 and m.training else x).eval()
    with pytest.raises(ValueError, match="written for the shape"):
        mg.to_source(model, data(1, 4)).build().train()(data(3, 4))


def test_a_dropout_made_in_forward_drops_in_both_modes(target):
    model = Net(lambda _, x: nn.Dropout(1.0)(x)).eval()
    assert_agree(mg.to_source(model, data(2, 4), target).build().eval(), model, data(2, 4))


class FrozenNorm(nn.Sequential):
    def train(self, mode=True):
        super().train(mode)
        self[0].eval()
        return self


def test_a_model_with_one_mode_must_be_wholly_in_it():
    frozen = FrozenNorm(nn.BatchNorm1d(4)).train()
    for model in (frozen, nn.Sequential(Doubling().eval())):
        with pytest.raises(ValueError, match="different modes"):
            mg.to_source(model, data(2, 4))
    with pytest.raises(RuntimeError, match="eval mode only"):
        mg.to_source(frozen.eval(), data(2, 4)).build().train()(data(2, 4))


@pytest.mark.parametrize("draw", [np.random.default_rng(0).random, nn.init.normal])
def test_noise_is_not_written_as_a_constant(draw):
    model = Net(lambda m, x: x + draw(x.shape) if m.training else x)
    with pytest.raises(ValueError, match="another graph at each call"):
        mg.to_source(model, data(2, 4))
    assert_agree(mg.to_source(model.eval(), data(2, 4)).build(), model, data(3, 4))


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("forward", [lambda m, x: m.bn.eval()(x), lambda m, x: m.drop.train()(x)])
def test_a_forward_that_sets_a_mode_is_refused_and_sets_none(forward, training):
    model = Net(forward, bn=nn.BatchNorm1d(2), drop=nn.Dropout()).train(training)
    with pytest.raises(ValueError, match="calls train or eval"):
        mg.to_source(model, np.eye(2))
    assert all(module.training is training for module in model.modules())


@pytest.mark.parametrize("slope", [nn.Parameter(0.25), np.array([0.25, 0.5])])
def test_a_setting_that_is_no_literal_is_written_as_ops(slope, target):
    model = nn.Sequential(nn.Linear(2, 2), nn.LeakyReLU(slope))
    assert_round_trip(model, lambda n: (np.linspace(-3, 3, 2 * n).reshape(n, 2),), target)


def test_none_is_returned_as_it_is(target):
    rebuilt = mg.to_source(Net(lambda m, x: (x * 2, None)), np.eye(2), target).text
    assert "return x * 2, None" in rebuilt


@pytest.mark.peer
@pytest.mark.parametrize("example", [np.uint8, np.float32])
@pytest.mark.parametrize(
    "forward", [lambda m, x: x - 128, lambda m, x: m.relu(x.T) * 2, lambda m, x: x @ x]
)
def test_pytorch_makes_floats_of_integers_as_the_model_does(forward, example):
    import torch

    model, pixels = Net(forward, relu=nn.ReLU()), np.array([[0, 100], [200, 255]], np.uint8)
    rebuilt = mg.to_source(model, pixels.astype(example), "torch").build()
    np.testing.assert_array_equal(rebuilt(torch.tensor(pixels)), model(pixels))
