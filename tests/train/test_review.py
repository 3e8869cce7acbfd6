"""Reviewing a classifier."""

import numpy as np
import pytest

import minigrad as mg

SCORES = np.log([[0.8, 0.1, 0.1], [0.3, 0.6, 0.1], [0.1, 0.5, 0.4], [0.2, 0.7, 0.1]])


def test_a_review_by_hand_is_made_in_evaluation_mode():
    model = mg.nn.Dropout(1.0)
    review = mg.review(model, SCORES, [0, 0, 0, 1])
    assert review.guesses.tolist() == [0, 1, 1, 1]
    assert review.matrix.tolist() == [[1, 2, 0], [0, 1, 0], [0, 0, 0]]
    assert review.precision == pytest.approx([1, 1 / 3, 0])
    assert review.recall == pytest.approx([1 / 3, 1, 0])
    assert review.worst.tolist() == [2, 1]
    assert model.training


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0, 0, 0, 3], "label 3"), ([0, 0, 0, -1], "label -1"), (SCORES, "integer label")],
)
def test_labels_that_name_no_class_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        mg.review(mg.nn.Identity(), SCORES, labels)
