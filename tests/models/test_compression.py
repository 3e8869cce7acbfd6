"""Shrinking and adapting whole models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import minigrad as mg
from minigrad import nn

X, Y = np.random.default_rng(0).normal(size=(32, 4)), np.arange(32) % 4


def test_lenets_costs_are_those_worked_out_by_hand():
    products = 24 * 24 * 6 * 25 + 8 * 8 * 16 * 150 + 256 * 120 + 120 * 84 + 84 * 10
    costs = mg.models.count_costs(mg.models.lenet()(mg.Variable("x", (1, 1, 28, 28))))
    assert costs == (products, 4 * 44_426)


def test_a_compressed_copy_has_few_levels_or_many_zeros_and_the_original_stays():
    model = mg.models.lenet()
    before, coarse, sparse = (
        model.state_dict(),
        mg.models.quantized(model, 3),
        mg.models.pruned(model, 0.75),
    )
    assert_equal(model.state_dict(), before)
    for channel, exact in zip(coarse[3].weight.data, before["3.weight"], strict=True):
        assert len(np.unique(channel)) <= 7
        assert abs(channel - exact).max() <= abs(exact).max() / 6 * 1.001
    weights = np.concatenate([p.data for p in sparse.parameters() if p.data.ndim > 1], axis=None)
    assert np.sum(weights == 0) == int(0.75 * len(weights))
    assert_equal(sparse[0].bias.data, before["0.bias"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lora_trains_only_its_detours_and_merges_to_the_same_function(dtype):
    shared = nn.Linear(4, 4)
    model = nn.Sequential(shared, nn.Tanh(), shared, nn.Linear(4, 4, bias=False)).astype(dtype)
    before, start = model.state_dict(), model(X)
    assert_allclose(mg.models.add_lora(model, 2)(X), start, atol=1e-6)
    mg.fit(model, X, Y, 20, progress=False)
    trained = model(X)
    assert_equal(shared.weight.data, before["0.weight"])
    assert abs(trained - start).max() > 1e-3
    assert_allclose(mg.models.merge_lora(model)(X), trained, atol=1e-6, strict=True)
    assert model[0] is model[2] and model.state_dict().keys() == before.keys()


def test_a_new_head_learns_while_the_body_and_its_statistics_stay():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Linear(4, 2))
    new = mg.models.with_new_head(model, "2", 4)
    losses = mg.fit(new, X, Y, 10, progress=False).loss
    assert losses[-1] < losses[0]
    assert_equal(new[:2].state_dict(), model[:2].state_dict())


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda model: mg.models.quantized(model, 16), "2 and 8 bits"),
        (lambda model: mg.models.pruned(model, 90), "from 0 to 1"),
        (lambda model: mg.models.add_lora(model, names=("q",)), "No layer"),
        (lambda model: mg.models.add_lora(mg.models.add_lora(model)), "already"),
        (mg.models.merge_lora, "No layer"),
    ],
)
def test_slips_are_refused(slip, message):
    with pytest.raises(ValueError, match=message):
        slip(nn.Sequential(nn.Linear(2, 2)))
