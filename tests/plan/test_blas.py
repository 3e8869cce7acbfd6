import numpy as np
import pytest

from minigrad.plan.backend import blas
from minigrad.plan.backend.recorder import Recorder


def multiplied(a, b, is_in_lane=True):
    """Make the calls that are noted for a product, check its value, and return their arguments."""
    record, expected = Recorder(), a @ b
    record.is_in_lane, out = is_in_lane, np.full_like(expected, np.nan, order="C")
    blas.product(record, a, b, out)
    for call in record.calls:
        call.function(*call.args)
    np.testing.assert_allclose(out, expected)
    return [call.args for call in record.calls]


@pytest.mark.parametrize("height", [64, 70, 150])
@pytest.mark.parametrize("stacks", [((), ()), ((3,), ()), ((), (3,)), ((2, 1), (3,))])
@pytest.mark.parametrize("by_dots", [False, True])
def test_each_band_is_a_small_product(monkeypatch, height, stacks, by_dots):
    monkeypatch.setattr(blas, "skips_copy", lambda: True)
    rng = np.random.default_rng(0)
    a, b = rng.random((*stacks[0], height, 500)), rng.random((*stacks[1], 500, 48))
    calls = multiplied(a, b.mT.copy().mT if by_dots else b)
    assert len(calls) == (1 if height == 64 else 2)
    for _, _, out in calls:
        elements = out.shape[-2] * out.shape[-1]
        assert elements <= (blas.MOST_DOTS if by_dots else blas.MOST_MULTIPLICATIONS // 500)


@pytest.mark.parametrize(("skips_copy", "is_in_lane"), [(False, True), (True, False)])
def test_a_product_stays_whole_where_bands_gain_nothing(monkeypatch, skips_copy, is_in_lane):
    monkeypatch.setattr(blas, "skips_copy", lambda: skips_copy)
    a, b = np.ones((400, 500)), np.ones((500, 48))
    ((left, _, _),) = multiplied(a, b, is_in_lane)
    assert left is a
