import itertools

import numpy as np
import pytest

from minigrad.ops.convolution import apply_filters
from minigrad.replaceable import SLOTS, replacing
from minigrad.show.widgets.convolution import HEIGHT, KERNELS, WIDTH, ConvolutionWindow


def point_at(board, x, y):
    box = board.surface.regions[0][0]
    board.point("move", (box.left + x * box.width) / WIDTH, (box.top + y * box.height) / HEIGHT)


def test_the_written_sum_is_true_for_every_kernel():
    board = ConvolutionWindow(np.random.default_rng(0).integers(-4, 5, (4, 9)))
    settings = itertools.cycle([(1, 0), (2, 1), (3, 2)])
    for kernel, (stride, padding) in zip(KERNELS, settings, strict=False):
        board.kernel.value, board.stride.value, board.padding.value = kernel, stride, padding
        _, terms, total = board.arithmetic().split("=")
        assert terms.count("×") == np.size(KERNELS[kernel])
        assert eval(f"({terms.replace('×', '*')})") == float(total) == board.output[board.chosen]


def test_pointing_chooses_a_pixel_which_stays_inside_a_shrinking_output():
    board = ConvolutionWindow()
    before = board.still()
    point_at(board, -0.5, 0.5)
    assert board.still() == before
    point_at(board, 0.1, 0.9)
    assert (board.chosen, board.still() != before) == ((4, 0), True)
    board.stride.value = 3
    assert (board.output.shape, board.chosen) == ((2, 2), (1, 0))


def test_it_runs_the_installed_code():
    slot = SLOTS[apply_filters]
    with replacing({slot: lambda *args: slot.original(*args) + 100}):
        assert ConvolutionWindow().arithmetic().endswith("= 107")


@pytest.mark.parametrize("shape", [(28, 28), (3, 8), (1, 8, 8)])
def test_an_image_that_would_be_illegible_is_refused(shape):
    with pytest.raises(ValueError, match="two axes of 4 to 12"):
        ConvolutionWindow(np.zeros(shape))
