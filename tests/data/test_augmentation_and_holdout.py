"""Random changes to images, and stratified splits."""

import itertools

import numpy as np
import pytest

import minigrad as mg
from minigrad.data.augmentation import mirror_images, shift_images


def test_a_shift_and_a_mirror_by_hand():
    image = np.arange(1, 10).reshape(1, 1, 3, 3)
    assert shift_images(image, np.array([[1, -1]])).tolist() == [
        [[[0, 0, 0], [2, 3, 0], [5, 6, 0]]]
    ]
    assert mirror_images(image, np.array([True]))[0, 0, 0].tolist() == [3, 2, 1]


@pytest.mark.parametrize(("mirror", "columns"), [(False, [0, 1, 2]), (True, [0, 1, 2, 5, 6, 7])])
def test_augment_makes_every_allowed_change_and_no_other(mirror, columns):
    images = np.zeros((400, 1, 5, 8), np.float32)
    images[:, 0, 2, 1] = 1
    before = images.copy()
    changed = mg.data.augment(images, shift=1, mirror=mirror)
    places = {(row, column) for _, _, row, column in np.argwhere(changed)}
    assert places == set(itertools.product([1, 2, 3], columns))
    assert changed.dtype == np.float32 and np.array_equal(images, before)


@pytest.mark.parametrize(
    ("shape", "shift"), [((3, 8, 8), 1), ((1, 1, 8, 8), 8), ((1, 1, 8, 8), -1)]
)
def test_augment_refuses_what_makes_no_sense(shape, shift):
    with pytest.raises(ValueError, match=r"batch of shape|shift must"):
        mg.data.augment(np.ones(shape), shift)


def test_a_split_shares_out_every_class_and_keeps_pairs_together():
    labels = np.repeat([0, 1], [95, 5])
    (kept, kept_labels), (held, held_labels) = mg.data.split_by_class(np.arange(100), labels)
    assert np.bincount(held_labels).tolist() == [19, 1]
    assert sorted([*kept, *held]) == list(range(100))
    assert np.array_equal(labels[kept], kept_labels) and np.array_equal(labels[held], held_labels)


@pytest.mark.parametrize(
    ("fraction", "message"), [(0.2, "class 1"), (0, "fraction"), (20, "fraction")]
)
def test_a_split_that_leaves_a_side_empty_is_refused(fraction, message):
    with pytest.raises(ValueError, match=message):
        mg.data.split_by_class(np.arange(4), [0, 0, 0, 1], fraction)
