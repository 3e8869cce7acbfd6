import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.ops.pooling import MaxPool2d
from minigrad.replaceable import SLOTS, replacing
from minigrad.show.widgets.digit_pad import DigitPad

STROKE = np.pad(np.ones((100, 12)), [(5, 119), (200, 12)])


def test_a_drawing_is_centred_and_read_and_clearing_forgets_it():
    model = mg.models.lenet()
    board = DigitPad(model)
    blank = board.still()
    board.on_draw(STROKE)
    odds = np.exp(model(mg.data.as_digit(STROKE)[None])[0])
    np.testing.assert_allclose(board.probabilities, odds / odds.sum(), rtol=1e-5)
    assert board.verdict().startswith(f"reads {odds.argmax()},")
    assert board.still() != blank
    board.on_draw(0 * STROKE)
    assert board.still() == blank


def test_it_runs_the_installed_code():
    board = DigitPad(mg.models.lenet(), example=mg.data.as_digit(STROKE))
    before, slot = board.probabilities, SLOTS[MaxPool2d.forward]
    with replacing({slot: lambda *args: 10 * slot.original(*args)}):
        board.on_draw(STROKE)
    assert not np.allclose(board.probabilities, before, atol=1e-3)


def test_looking_leaves_a_model_in_training_as_it_was():
    model = nn.Sequential(nn.BatchNorm2d(1), nn.Flatten(), nn.Linear(784, 10))
    before = model.state_dict()
    DigitPad(model).on_draw(STROKE)
    assert model.training
    np.testing.assert_equal(model.state_dict(), before)


def test_the_wrong_model_or_example_is_refused():
    with pytest.raises(ValueError, match="10 scores"):
        DigitPad(nn.Flatten())
    with pytest.raises(ValueError, match=r"\(1, 28, 28\)"):
        DigitPad(mg.models.lenet(), example=np.zeros((28, 28)))
