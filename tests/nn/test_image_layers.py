import numpy as np
import pytest

import minigrad as mg
from minigrad import nn

IMAGES = np.arange(48, dtype=np.float32).reshape(1, 4, 3, 4)
X = mg.constant(IMAGES)


def test_layers_are_written_as_themselves_and_take_any_size():
    model = nn.Sequential(
        nn.ReflectionPad2d((1, 0, 2, 0)),
        nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2),
        nn.GroupNorm(3, 6),
        nn.Hardswish(),
        nn.MaxPool2d(3, ceil_mode=True),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.AvgPool2d(3, 1, 1, count_include_pad=False),
    )
    code, larger = mg.to_source(model, IMAGES), np.tile(IMAGES, (2, 1, 2, 3))
    assert [type(layer) for layer in code.build()] == [type(layer) for layer in model]
    np.testing.assert_array_equal(code.build()(larger), model(larger))


def test_a_module_dict_is_a_dict_whose_modules_are_saved():
    heads = nn.ModuleDict({"a": nn.Linear(1, 1, bias=False), "b": nn.ReLU()})
    heads["c"] = nn.Linear(1, 1, bias=False)
    del heads["b"]
    assert list(heads) == ["a", "c"] and len(heads) == 2 and "a" in heads and "b" not in heads
    assert dict(heads.items()) == {"a": heads.a, "c": heads["c"]}
    assert list(heads.state_dict()) == ["a.weight", "c.weight"]


def test_split_into_equal_pieces():
    np.testing.assert_equal(mg.Executor(mg.split(X, 2, 1)).run(), np.split(IMAGES, 2, 1))


def test_random_nodes_are_drawn_afresh_in_a_plan():
    mg.manual_seed(0)
    like = np.zeros(4000, np.float32)
    plan = mg.prepare([mg.rand_like(like), mg.randn_like(like) - mg.randn_like(like)], {})
    (even, normal), (again, _) = plan.run({}), plan.run({})
    assert even.dtype == normal.dtype == np.float32 and (even != again).any()
    assert [even.mean(), even.var(), normal.var()] == pytest.approx([1 / 2, 1 / 12, 2], rel=0.1)


@pytest.mark.parametrize(
    "build, cause",
    [
        (lambda: mg.split(X, 2, 2), "into 2 equal pieces"),
        (lambda: mg.pad(X, 1), "pairs of widths"),
        (lambda: mg.pad(X, (1, 1), "edge"), "replicate"),
        (lambda: mg.pad(X, (-3, -2)), "more than there is"),
        (lambda: mg.interpolate(X), "either a size or"),
        (lambda: mg.interpolate(X, scale_factor=0.1), "no pixels"),
        (lambda: nn.Upsample(2, mode="cubic"), "bicubic"),
        (lambda: nn.ZeroPad2d((1, 1)), "one width, or four"),
        (lambda: nn.GroupNorm(3, 4), "don't divide"),
        (lambda: nn.GroupNorm(2, 8)(X), "8 channels on axis 1"),
        (lambda: nn.ConvTranspose2d(3, 3, 2)(X), r"weights \(C, filters"),
        (lambda: nn.ConvTranspose2d(4, 3, 2, output_padding=1)(X), "less than the stride"),
        (lambda: nn.ModuleDict({"keys": nn.ReLU()}), "is taken"),
    ],
)
def test_bad_settings_are_named(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
