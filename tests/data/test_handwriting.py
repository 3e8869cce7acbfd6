import numpy as np
import pytest

import minigrad as mg
from minigrad.data import as_digit


def test_a_real_digit_comes_back_from_any_place_and_size():
    _, (digits, _) = mg.data.digits()
    errors = []
    for digit in digits[:100]:
        paper = np.zeros((300, 400))
        paper[150:290, 10:150] = np.kron(digit[0], np.ones((5, 5)))
        errors.append(np.abs(as_digit(paper) - digit).mean())
    assert np.median(errors) < 0.01


@pytest.mark.parametrize(
    ("shape", "box"), [((90, 45), (20, 10)), ((1, 500), (1, 20)), ((1, 1), (20, 20))]
)
def test_the_longer_side_becomes_twenty_pixels(shape, box):
    digit = as_digit(np.pad(np.ones(shape), 7))
    assert (digit.shape, digit.dtype, digit.max()) == ((1, 28, 28), np.float32, 1)
    assert (digit[0].any(axis=1).sum(), digit[0].any(axis=0).sum()) == box


def test_a_lopsided_drawing_loses_no_ink_over_the_edge():
    ink = np.zeros((20, 20))
    ink[:4], ink[:, 0] = 1, 1
    assert as_digit(ink).sum() == pytest.approx(ink.sum())


def test_blank_paper_stays_blank():
    assert not as_digit(np.zeros((50, 50))).any()


@pytest.mark.parametrize("ink", [np.ones((3, 5, 5)), [[255]], [[np.nan]], [[-1]]])
def test_other_arrays_are_refused(ink):
    with pytest.raises(ValueError, match="A drawing"):
        as_digit(ink)
