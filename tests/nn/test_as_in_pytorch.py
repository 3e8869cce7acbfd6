"""What people type out of habit from PyTorch does what it does there, or is refused."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn


def test_any_integer_picks_one_layer():
    model = nn.Sequential(*(nn.Linear(1, 1) for _ in range(12)))
    assert model[np.int64(10)] is model[np.array(-2)] is list(model)[10]
    with pytest.raises(TypeError):
        model["10"]


def test_a_slice_of_a_list_is_numbered_afresh_and_that_of_a_sequential_is_not():
    layers = [nn.Linear(1, 1, bias=False) for _ in range(3)]
    assert list(nn.ModuleList(layers)[1:].state_dict()) == ["0.weight", "1.weight"]
    assert list(nn.Sequential(*layers)[1:].state_dict()) == ["1.weight", "2.weight"]


def test_a_parameter_is_frozen_by_position_and_no_dtype_means_float32():
    frozen = nn.Parameter([1.0], False)
    assert not frozen.requires_grad
    assert frozen.dtype == nn.Linear(1, 1, dtype=None).weight.dtype == np.float32


@pytest.mark.parametrize("layer", [nn.Softmax, nn.LogSoftmax])
def test_a_softmax_of_images_must_be_told_its_axis(layer):
    with pytest.raises(mg.ShapeError, match="dim=1 for the channels"):
        layer()(np.ones((2, 3, 4, 4)))


@pytest.mark.parametrize("kernel", [3, 4, (2, 5)])
def test_same_padding_keeps_the_size(kernel):
    layer = nn.Conv2d(1, 2, kernel, padding="same")
    assert layer(np.ones((1, 1, 6, 7))).shape == (1, 2, 6, 7) and "padding='same'" in repr(layer)
