"""Making tensors: from data, from a constant, or at random."""

import numpy as np

from .autograd import Tensor

generator = np.random.default_rng()


def manual_seed(seed):
    """Make all that is random from here on repeatable."""
    global generator
    generator = np.random.default_rng(seed)


def tensor(data, requires_grad=False):
    """Copy data into a new leaf. Python's floats become float32, and an array keeps its type."""
    array = np.array(data)
    if array.dtype == np.float64 and not isinstance(data, np.ndarray):
        array = array.astype(np.float32)
    return Tensor(array, requires_grad)


def zeros(*shape, requires_grad=False):
    return Tensor(np.zeros(shape, np.float32), requires_grad)


def ones(*shape, requires_grad=False):
    return Tensor(np.ones(shape, np.float32), requires_grad)


def rand(*shape):
    return Tensor(generator.random(shape, np.float32))


def randn(*shape):
    return Tensor(generator.standard_normal(shape, np.float32))
