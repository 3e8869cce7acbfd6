"""Loops are judged by counting: a few are fine, and one for each image or pixel is not."""

import sys

import numpy as np
import pytest

from minigrad.course.chapters.c09_convolution import unfolding, windows_of
from minigrad.course.chapters.c10_pooling_and_cnns import maxima
from minigrad.course.verdict import judge


def by_channel(images, kernel, stride):
    channels = [images[:, [c]] for c in range(images.shape[1])]
    return np.concatenate([windows_of(each, kernel, stride) for each in channels], axis=1)


def hidden_in_numpy(self, images):
    windows = self.windows(images, -np.inf)
    return np.apply_along_axis(np.max, 2, windows.max(axis=2))


def in_one_comprehension(self, images):
    windows = self.windows(images, -np.inf)
    return np.array([each.max(axis=(1, 2)) for each in windows])


@pytest.mark.parametrize("answer", [windows_of, by_channel])
def test_views_and_short_loops_pass(answer):
    assert judge(unfolding, answer).status == "passed"


@pytest.mark.parametrize("answer", [hidden_in_numpy, in_one_comprehension])
def test_a_long_loop_is_named_however_it_is_written(answer):
    tracer = sys.gettrace()
    assert "too slow for training" in judge(maxima, answer).diagnosis
    assert sys.gettrace() is tracer
