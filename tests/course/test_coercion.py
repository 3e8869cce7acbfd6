"""A result is converted to the containers that the reference returns, and otherwise left alone."""

from collections import deque

import numpy as np
import pytest

from minigrad.course import catalog
from minigrad.course.coercion import coerce
from minigrad.graph import Variable

x, y = Variable("x"), Variable("y")


@pytest.mark.parametrize(
    ("id", "result", "converted"),
    [
        ("inverse_permutation", [1, 0], (1, 0)),
        ("inverse_permutation", np.array([1, 0]), (np.int64(1), np.int64(0))),
        ("toposort", (x, y), [x, y]),
        ("toposort", deque([x, y]), [x, y]),
        ("toposort", dict.fromkeys([x, y]).keys(), [x, y]),
        ("toposort", {x}, {x}),
        ("pixels_read", range(2), [0, 1]),
        ("named_members", [["bias", x]], [("bias", x)]),
        ("lifetimes", {"a": [0, 2]}, {"a": (0, 2)}),
        ("tanh_backward", x, (x,)),
        ("tanh_backward", None, None),
        ("tanh_backward", [x, y], (x, y)),
        ("power_backward", None, (None,)),
        ("add_backward", x, x),
        ("precision_and_recall", [[0.5], [1.0]], (np.array([0.5]), np.array([1.0]))),
        ("worst_mistakes", [], np.array([], int)),
        ("slide_filter", [[1.0], [2.0, 3.0]], [[1.0], [2.0, 3.0]]),
        ("numerical_gradient", [x], [x]),
    ],
)
def test_a_result_takes_the_form_of_the_reference(id, result, converted):
    assert repr(coerce(result, catalog.find(id).reference)) == repr(converted)
