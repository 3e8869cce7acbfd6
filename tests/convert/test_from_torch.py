import copy
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_equal
from torch import nn

import minigrad as mg
from minigrad.replaceable import SLOTS, replacing
from tests.convert.helpers import (
    assert_close,
    assert_same_function,
    assert_same_tree,
    batch_of,
    with_statistics,
)

pytestmark = pytest.mark.peer
SHAPE = (3, 8, 8)
X = batch_of(5, SHAPE)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    mg.manual_seed(0)


def module(forward, **members):
    made = type("Net", (nn.Module,), {"forward": forward})()
    for name, member in members.items():
        setattr(made, name, member)
    return made


def conv():
    return nn.Conv2d(3, 3, 3, padding=1)


class NormAct(nn.BatchNorm2d):
    def forward(self, x):
        return super().forward(x).relu_()


class Classifier(nn.Module):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.body = nn.Sequential(
            conv(), nn.BatchNorm2d(3), nn.ReLU(inplace=True), conv(), NormAct(3, momentum=None)
        )
        self.drop, self.fc = nn.Dropout(dropout), nn.Linear(3, 4)

    def forward(self, x):
        out = self.body(x) * 1
        out += x
        return self.fc(self.drop(F.adaptive_avg_pool2d(out, 1).view(x.size(0), -1)))


def classifier(dropout=0.0):
    return with_statistics(Classifier(dropout), SHAPE)


def writes_to_slices(self, x):
    out = torch.zeros(len(x), 6, 8, 8)
    out[:, :3] = self.a(x)
    corner = out[:, :, :2]
    out[:, 4] += x[:, 0]
    out[..., ::2] *= 2
    left, right = out[:, :3], out[:, 3:]
    left.flatten(2).add_(1)
    out.transpose(1, 2).mul_(3)
    return out + right.mean(), corner


def leaves_a_map(self, x):
    self.kept = self.a(x)
    return self.kept.relu()


def frozen(self, x):
    with torch.no_grad():
        fixed = self.a(x) * x
    return fixed + self.a(x)


def hooked():
    model = nn.Sequential(conv(), conv())
    model[0].register_forward_hook(lambda layer, inputs, output: output * 2)
    return model


def tied():
    model = nn.Sequential(conv(), relu := nn.ReLU(), conv(), relu)
    model[2].weight = model[0].weight
    return model


def with_buffers():
    model = module(lambda self, x: (x[:, self.order] - self.mean) * self.unsaved)
    model.register_buffer("order", torch.tensor([2, 0, 1]))
    model.register_buffer("mean", torch.rand(3, 1, 1))
    model.register_buffer("unsaved", torch.rand(8), persistent=False)
    return model


class Square(torch.autograd.Function):
    @staticmethod
    def forward(context, x, slope):
        context.save_for_backward(x)
        context.slope = slope
        return x * x

    @staticmethod
    def backward(context, grad):
        return context.slope * grad * context.saved_tensors[0], None


MODELS = {
    "a classifier": classifier,
    "a single layer": conv,
    "a single layer that we lack": lambda: nn.Conv2d(3, 2, 3, padding=1, padding_mode="reflect"),
    "norms": lambda: nn.Sequential(nn.RMSNorm(8), nn.GroupNorm(1, 3), nn.InstanceNorm2d(3)),
    "tied weights and a shared layer": tied,
    "buffers": with_buffers,
    "a hook that changes a value": hooked,
    "writes to slices": lambda: module(writes_to_slices, a=conv()),
    "no_grad": lambda: module(frozen, a=conv()),
    "a Function of its own": lambda: module(lambda self, x: Square.apply(x, 2)),
    "weight norm": lambda: nn.Sequential(nn.utils.parametrizations.weight_norm(conv())),
    "a dict of outputs": lambda: module(lambda self, x: {"a": self.a(x), "b": (x * 2,)}, a=conv()),
    "a branch that changes its input": lambda: module(
        lambda self, x: self.a(y := x * 1) + y, a=nn.Sequential(nn.ReLU(inplace=True), conv())
    ),
    "a value left in an attribute": lambda: module(
        lambda self, x: self.inner(x) + self.inner.kept, inner=module(leaves_a_map, a=conv())
    ),
    "a module and a weight as arguments": lambda: module(
        lambda self, x: self.b(self.a, x) + self.c(x, bias=self.a.bias),
        a=conv(),
        b=module(lambda self, layer, x: layer(x) * 2),
        c=module(lambda self, x, bias: x + bias.view(3, 1, 1)),
    ),
    "one module with two jobs": lambda: module(
        lambda self, x: self.a(x, 2) + self.a(x, 3), a=module(lambda self, x, power: x**power)
    ),
    "the batch size as an argument": lambda: module(
        lambda self, x: torch.cat([x, self.a(len(x))], 1) / len(x),
        a=module(lambda self, n: self.w.expand(n, 1, 8, 8), w=nn.Parameter(torch.rand(8))),
    ),
    "containers": lambda: module(
        lambda self, x: self.heads["b"](self.row[:1](x)) * self.scales[0] + self.blocks[1](x),
        heads=nn.ModuleDict({"a": conv(), "b": conv()}),
        row=nn.Sequential(conv(), conv()),
        blocks=nn.ModuleList([conv(), conv()]),
        scales=nn.ParameterList([torch.rand(8)]),
    ),
    "PyTorch's own transformer": lambda: nn.Sequential(
        nn.Flatten(1, 2), nn.TransformerEncoderLayer(8, 2, 16, 0, batch_first=True)
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_tree_the_function_and_its_source_are_the_same(name):
    theirs = MODELS[name]().eval()
    ours = mg.from_torch(theirs, X[:1])
    assert_same_tree(ours, theirs)
    for x in (X[:1], X):
        assert_same_function(ours, theirs, x)
    assert_close(mg.to_source(ours, X[:2]).build()(X), ours(X))
    assert_close(ours.train()(X), theirs.train()(torch.tensor(X)))


def test_training_steps_move_weights_and_statistics_as_in_pytorch():
    theirs, labels = classifier().train(), np.arange(5) % 4
    theirs.body[0].weight.requires_grad = False
    ours = mg.from_torch(theirs, torch.tensor(X))
    step = mg.TrainStep(ours, mg.cross_entropy, mg.optim.SGD(ours.parameters(), lr=0.1))
    optimizer = torch.optim.SGD(theirs.parameters(), lr=0.1)
    for _ in range(3):
        optimizer.zero_grad()
        loss = F.cross_entropy(theirs(torch.tensor(X)), torch.tensor(labels))
        loss.backward()
        optimizer.step()
        assert step(X, labels) == pytest.approx(loss.item(), rel=1e-4)
    assert_close(ours.state_dict(), theirs.state_dict())


def test_a_subclass_of_batch_norm_is_written_as_a_layer_with_both_modes():
    theirs = with_statistics(nn.Sequential(conv(), NormAct(3)), SHAPE)
    code = mg.to_source(mg.from_torch(theirs, X), X)
    assert "nn.BatchNorm2d(3)" in code.text
    written = code.build()
    for mode in (False, True, False):
        assert_close(written.train(mode)(X), theirs.train(mode)(torch.tensor(X)))


def test_the_original_and_both_random_generators_are_left_as_they_were():
    theirs = classifier(0.5).train()
    theirs.body[1].eval()
    theirs.kept = theirs(torch.tensor(X))

    def snapshot():
        state = {name: x.numpy().copy() for name, x in theirs.state_dict().items()}
        modules = [(m.training, list(vars(m))) for m in theirs.modules()]
        generators = torch.get_rng_state().numpy(), mg.rng.generator().bit_generator.state
        return state, modules, generators, [p.requires_grad for p in theirs.parameters()]

    before = snapshot()
    ours = mg.from_torch(theirs, X)
    assert_equal(snapshot(), before)
    assert [m.training for m in ours.modules()] == [m.training for m in theirs.modules()]
    ours.fc.weight.data[...] = 0
    assert_equal(snapshot(), before)


def by_bernoulli(self, x):
    return x * x.new_empty(len(x), 1).bernoulli_(0.75).div_(0.75) if self.training else x


def by_rounding(self, x):
    return x / 0.75 * (0.75 + torch.rand(len(x), 1)).floor_() if self.training else x


@pytest.mark.parametrize(
    "forward", [lambda self, x: F.dropout(x, 0.25, self.training), by_bernoulli, by_rounding]
)
def test_a_module_follows_its_own_mode_and_draws_afresh(forward):
    theirs = module(lambda self, x: self.drop(x) + x, drop=module(forward)).eval()
    ours, ones = mg.from_torch(theirs, np.ones((1, 1))), np.ones((2000, 1), np.float32)
    assert (ours(ones) == 2).all()
    ours.drop.train()
    first, second = ours(ones), ours(ones)
    assert np.unique(first) == pytest.approx([1, 1 + 1 / 0.75])
    assert (first == 1).mean() == pytest.approx(0.25, abs=0.03) and (first != second).any()


def test_a_model_that_samples_in_eval_mode_comes_over():
    theirs = module(lambda self, x: x + 2 * torch.randn_like(x))
    ours = mg.from_torch(theirs, X).eval()
    for model in (ours, mg.to_source(ours, X).build()):
        assert (model(X) - model(X)).std() == pytest.approx(2 * 2**0.5, rel=0.1)


def test_a_train_method_that_holds_a_layer_in_eval_mode_still_does():
    class Detector(Classifier):
        def train(self, mode=True):
            super().train(mode)
            self.body[1].eval()
            return self

    ours = mg.from_torch(Detector().eval(), X).train()
    ours(X)
    assert [ours.body[n].num_batches_tracked.data for n in (1, 4)] == [0, 1]


def test_a_model_that_needs_targets_in_training_comes_over_for_eval_mode():
    def forward(self, x, targets=None):
        assert not self.training, "targets are needed"
        return x * 2

    ours = mg.from_torch(module(forward), X)
    with pytest.raises(NotImplementedError, match=r"(?s)call model.eval.*targets are needed"):
        ours(X)
    assert_equal(ours.eval()(X), X * 2)


def test_parts_can_be_called_and_replaced():
    theirs = classifier()
    ours = mg.from_torch(theirs, X)
    assert isinstance(ours.body, mg.nn.Sequential) and type(ours.body[0]) is mg.nn.Conv2d
    assert_close(ours.body[3:](X), theirs.body[3:](torch.tensor(X)))
    ours.fc = mg.nn.Linear(3, 7)
    assert ours(X).shape == (5, 7)
    ours.drop = mg.from_torch(module(lambda self, x: (x, x * 2)), X)
    with pytest.raises(TypeError, match=r"needs 1 result.*'drop', but got 2"):
        ours(X)


def test_a_students_kernel_does_the_work():
    ours, slot = mg.from_torch(classifier(), X), SLOTS[mg.ops.windows.im2col]
    with replacing({slot: lambda *args: 0 * slot.original(*args)}):
        blind = ours.body(X)
    assert_close(blind, ours.body[4](np.zeros_like(X) + ours.body[3].bias.data[:, None, None]))
    assert not np.allclose(blind, ours.body(X))


def test_another_image_size_is_taken_unless_the_code_read_it():
    theirs, larger = classifier(), batch_of(2, (3, 11, 9))
    assert_same_function(mg.from_torch(theirs, X), theirs, larger)
    for forward in [
        lambda self, x: x.sum(3) / x.shape[3],
        lambda self, x: x / x[0].numel(),
        lambda self, x: x / x.transpose(0, 2).size(0),
        lambda self, x: x / len(x.flatten(0, 2)),
        lambda self, x: x.chunk(2, 2)[0],
        lambda self, x: F.interpolate(x, scale_factor=0.5, mode="area"),
    ]:
        with pytest.raises(mg.ShapeError, match=r"Net '0' reads.*\(None, 3, 8, 8\)"):
            mg.from_torch(nn.Sequential(module(forward)), X)(larger)


def test_several_inputs_and_narrow_floats():
    theirs = module(lambda self, x, tokens: x * self.table(tokens), table=nn.Embedding(9, 3))
    example = np.ones((2, 3)), np.array([4, 8])
    ours = mg.from_torch(theirs.bfloat16(), example)
    assert_equal(ours(np.ones((1, 3)), np.array([5])), theirs.table.weight[5:6].float().tolist())


def test_one_error_lists_every_missing_op_with_its_layer():
    theirs = nn.Sequential(
        module(lambda self, x: torch.fft.fft(x).abs() + x.sort().values),
        module(lambda self, x: x if x.sum() > 0 else -x),
        module(lambda self, x: F.avg_pool2d(x, 2, divisor_override=3)),
        module(lambda self, x: (x.median(), x * 2)[1]),
    )
    with pytest.raises(NotImplementedError) as caught:
        mg.from_torch(theirs, X)
    assert sorted(str(caught.value).splitlines()[1:-1]) == [
        "  a tensor's value read in Python, by `if` or `.item()`, in Net '1'",
        "  avg_pool2d with divisor_override, in Net '2'",
        "  fft_fft, in Net '0'",
        "  sort, in Net '0'",
    ]


@pytest.mark.parametrize(
    "forward, cause",
    [
        (lambda self, x: torch.stack([row * 2 for row in x]), "loop over the batch"),
        (lambda self, x: x / (len(x) - 0.5), "the number 1.5 becomes 2.5"),
        (lambda self, x: x + torch.tensor(x.numpy().max()), "outside PyTorch"),
        (lambda self, x: x * 2 if len(x) == 1 else x * 3, "off PyTorch's"),
        (lambda self, x: Square.apply(x, -2), "autograd.Function"),
        (lambda self, x: x * self.w.mul_(1), "a change to w"),
    ],
)
def test_what_would_come_over_wrong_is_refused(forward, cause):
    theirs = module(forward, w=nn.Parameter(torch.ones(1), False))
    with pytest.raises((NotImplementedError, RuntimeError), match=cause):
        mg.from_torch(theirs, X[:1])


def test_slips_in_the_arguments_are_named():
    theirs = classifier()
    with pytest.raises(TypeError, match="load these weights"):
        mg.from_torch(theirs.state_dict(), X)
    with pytest.raises(TypeError, match="TorchScript"):
        mg.from_torch(torch.jit.script(conv()), X)
    with pytest.raises(RuntimeError, match=r"itself fails on the example.*\(5, 8, 8, 3\)"):
        mg.from_torch(theirs, X.transpose(0, 2, 3, 1))
    with pytest.raises(RuntimeError, match=r"image\[None\]"):
        mg.from_torch(conv(), X[0])


def test_the_result_holds_nothing_of_pytorchs(tmp_path):
    ours = mg.from_torch(module(writes_to_slices, a=classifier().body), X)

    class Memo(dict):
        def __setitem__(self, key, value):
            assert not type(value).__module__.startswith("torch")
            super().__setitem__(key, value)

    twin = copy.deepcopy(ours, Memo())
    mg.save(tmp_path / "m", ours)
    mg.load(tmp_path / "m", twin)
    assert_equal(twin(X), ours(X))
    assert "NormAct" in mg.draw(ours, X, depth=2).svg
    check = "import sys, minigrad.convert.program; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
