"""The conventions that the course's figures share."""

from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest

from minigrad.course.figures import capstone, classifiers, common, depth, images, inside, slopes

pytestmark = pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")

DIGIT = np.eye(4)[None]
SIGNED = np.array([[1.0, -1.0], [0.0, 0.0]])


@pytest.fixture(autouse=True)
def no_open_figures():
    plt.close("all")
    yield
    plt.close("all")


def colour_of(value):
    return plt.gcf().axes[0].images[0].to_rgba(value)[:3]


@pytest.mark.parametrize(
    "draw",
    [
        lambda: common.show_digits(DIGIT[None], [1]),
        lambda: capstone.show_pictures(DIGIT[None], ["1"]),
        lambda: classifiers.show_reading(DIGIT, np.zeros(2), np.full(2, 0.5)),
        lambda: images.show_images({"digit": DIGIT[0]}, ink=True),
        lambda: inside.show_maps({"map": SIGNED}, DIGIT),
    ],
)
def test_digits_are_black_ink_on_white_paper(draw):
    draw()
    assert (colour_of(0.0), colour_of(1.0)) == ((1, 1, 1), (0, 0, 0))


@pytest.mark.parametrize(
    "draw", [slopes.show_arrays, common.show_numbers, images.show_images, inside.show_maps]
)
def test_positive_is_red_and_negative_is_blue(draw):
    draw({"signed": SIGNED})
    assert (np.argmax(colour_of(1.0)), np.argmax(colour_of(-1.0))) == (0, 2)


def test_digits_have_their_title_and_only_wrong_guesses_are_coloured():
    common.show_digits(np.stack([DIGIT, DIGIT]), [1, 7], guesses=[1, 2], title="Two digits")
    right, wrong = (axes.title for axes in plt.gcf().axes)
    assert plt.gcf().get_suptitle() == "Two digits"
    assert wrong.get_text() == "is 7\nread 2"
    assert right.get_color() == "black" != wrong.get_color()


def test_a_run_has_one_colour_and_a_kind_of_loss_has_one_style():
    history = SimpleNamespace(loss=[2, 1], validation_loss=[3, 2])
    depth.plot_losses({"a": history, "b": history})
    lines = {line.get_label(): line for line in plt.gca().lines}
    colour = {label: line.get_color() for label, line in lines.items()}
    style = {label: line.get_linestyle() for label, line in lines.items()}
    assert colour["a, training"] == colour["a, validation"] != colour["b, validation"]
    assert style["a, training"] == style["b, training"] != style["b, validation"]
