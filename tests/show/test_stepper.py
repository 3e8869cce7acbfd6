import re

import numpy as np
import pytest

import minigrad as mg
from minigrad import rng
from minigrad.ops.arithmetic import Multiply
from minigrad.replaceable import SLOTS
from minigrad.show.widgets.stepper import Stepper

x = mg.Variable("x")
h = 3 * x


def last_frame(output, feeds, **options):
    stepper = Stepper(output, feeds, step=-1, **options)
    return stepper.frames[stepper.position]


@pytest.mark.parametrize("output", [h * h + h, h + h * h])
def test_a_shared_node_needs_the_right_order(output):
    right, wrong = (last_frame(output, {x: 2}, wrong_order=flag) for flag in (False, True))
    assert (right.grads[x], right.marks) == (39, {})
    assert (wrong.grads[x], wrong.marks) == (3, {x: "wrong"})
    assert wrong.caption == "Wrong: the gradient of x is 3, not 39."


@pytest.mark.parametrize("output", [x, mg.sin(h), x * x + x, mg.stop_gradient(h) * x])
def test_any_order_will_do_if_no_gradient_meets_another_at_a_computed_node(output):
    frame = last_frame(output, {x: [1.0, 2.0]}, wrong_order=True)
    expected = mg.Executor(mg.gradients(output, x)).run({x: [1.0, 2.0]})
    np.testing.assert_allclose(frame.grads[x], expected)
    assert not frame.marks


def test_the_controls_choose_the_frame_and_stop_at_the_ends():
    stepper = Stepper(h * h + h, {x: 2})
    stepper.back.click()
    stepper.next.click()
    assert stepper.caption.value == "Forward: v1 = 3 * x = 6"
    assert "value 6" in stepper.picture.value and "value 36" not in stepper.picture.value
    for _ in range(20):
        stepper.next.click()
    assert stepper.next.disabled and "grad 39" in stepper.still()
    stepper.wrong_order.value = True
    stepper.back.click()
    assert "Too late: v1" in stepper.caption.value


def test_the_picture_keeps_one_size_and_is_left_as_a_still():
    stepper = Stepper(h * h + h, {x: 2})
    assert len({re.search('viewBox="[^"]+"', p.svg)[0] for p in stepper.pictures}) == 1
    assert stepper.still() == stepper.picture.value


def test_it_runs_the_installed_rule():
    SLOTS[Multiply.backward].fill(lambda self, grad, a, b: (7 * grad, 7 * grad))
    assert last_frame(h, {x: 2}).grads[x] == 7


def test_both_orders_see_one_dropout_mask_and_use_up_no_randomness():
    state = rng.generator().bit_generator.state
    output = mg.nn.Dropout(0.5)(x)
    right, wrong = (
        last_frame(output, {x: np.ones(40)}, wrong_order=flag) for flag in (False, True)
    )
    np.testing.assert_array_equal(right.grads[x], right.values[output])
    np.testing.assert_array_equal(wrong.grads[x], right.grads[x])
    assert rng.generator().bit_generator.state == state


def test_names_stay_text():
    odd = mg.Variable("<b>")
    stepper = Stepper(-odd, {odd: 1}, step=1)
    assert "&lt;b&gt;" in stepper.caption.value
    assert "<b>" not in stepper.caption.value + stepper.picture.value


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (([x], {x: 1}), TypeError, "one node"),
        ((h, {}), ValueError, "No value was fed"),
        ((h, {x: 1}, False, 50), ValueError, "no step 50"),
        ((sum([x] * 100), {x: 1}), ValueError, "holds 60"),
    ],
)
def test_bad_arguments_are_explained(arguments, error, words):
    with pytest.raises(error, match=words):
        Stepper(*arguments)
