import numpy as np
import pytest

from minigrad import nn


def test_every_misfit_is_listed_and_nothing_is_loaded():
    model = nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 1))
    before = model.state_dict()
    saved = {"0.weight": np.ones((3, 2)), "0.bias": "text", "1.weight": np.ones((3, 1)), "x": 1}
    with pytest.raises(ValueError) as caught:
        model.load_state_dict(saved)
    problems = [line.split()[:5] for line in str(caught.value).splitlines()[1:]]
    assert problems == [
        ["not", "an", "array", "of", "numbers:"],
        ["missing:", "1.bias"],
        ["unexpected:", "x"],
        ["wrong", "shape:", "1.weight", "is", "(3,"],
    ]
    np.testing.assert_equal(model.state_dict(), before)


def test_a_lax_load_passes_over_names_but_not_over_shapes():
    layer = nn.Linear(2, 1)
    layer.load_state_dict({"bias": [7], "x": 1}, strict=False)
    assert layer.bias.data == [7]
    with pytest.raises(ValueError, match="wrong shape: bias"):
        layer.load_state_dict({"bias": [7, 8]}, strict=False)


def test_lazy_layers_take_only_their_unknown_sizes_from_a_checkpoint():
    images = np.random.default_rng(0).normal(5, 3, (6, 2, 3, 4))
    source = nn.Sequential(nn.Standardize(images), nn.Linear(4, 2))
    lazy = nn.Sequential(nn.Standardize(), nn.Linear(None, 2))
    with pytest.raises(ValueError, match=r"the model needs \(2, None\)"):
        lazy.load_state_dict(source.state_dict() | {"1.weight": np.ones((3, 4))})
    lazy.load_state_dict(source.state_dict())
    np.testing.assert_array_equal(lazy(images), source(images))
    np.testing.assert_allclose(lazy[0](images).std(axis=(0, 2, 3)), 1, rtol=1e-5)


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    "saved, advice",
    [
        ({"module.weight": [[1, 2]], "module.bias": [3]}, "removeprefix('module.')"),
        ({"epoch": 3, "optimizer": {"lr": 1}, "model": {"weight": [[1, 2]]}}, "weights['model']"),
        ({"net/data.pkl": b"", "net/data/0": b""}, "torch.load"),
        ({"kernel": [[1, 2]]}, "['weight', 'bias'], and the weights with ['kernel']"),
    ],
)
def test_weights_with_no_name_in_common_are_refused_with_advice(saved, advice, strict):
    with pytest.raises(ValueError, match="nothing was loaded") as caught:
        nn.Linear(2, 1).load_state_dict(saved, strict)
    assert advice in str(caught.value)


def test_a_path_is_not_taken_for_weights():
    with pytest.raises(TypeError, match="open a file with"):
        nn.Linear(2, 1).load_state_dict("weights.pt", strict=False)


def test_tied_weights_need_one_name_and_must_agree_under_two():
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False))
    model[1].weight = model[0].weight
    model.load_state_dict({"1.weight": [[3]]})
    with pytest.raises(ValueError, match=r"tied.*0\.weight and 1\.weight"):
        model.load_state_dict({"0.weight": [[1]], "1.weight": [[2]]})
    assert model([[1.0]]) == 9


def test_batch_norm_loads_without_its_counter_but_not_without_its_statistics():
    layer = nn.BatchNorm1d(1)
    saved = {"weight": [2], "bias": [1], "running_mean": [3]}
    with pytest.raises(ValueError, match=r"loaded:\s+missing: running_var$"):
        layer.load_state_dict(saved)
    layer.load_state_dict(saved | {"running_var": [4]})
    assert layer.eval()([[7.0]]) == pytest.approx(5, abs=1e-4)
