"""Functions that make tensors."""

import random

import numpy as np

from .autograd import Tensor, as_shape


def tensor(data, requires_grad=False):
    array = np.array(data)
    if array.dtype == np.float64 and not isinstance(data, (np.ndarray, np.generic)):
        array = array.astype(np.float32)
    return Tensor(array, requires_grad)


def zeros(*shape, requires_grad=False):
    return Tensor(np.zeros(as_shape(shape), np.float32), requires_grad)


def ones(*shape, requires_grad=False):
    return Tensor(np.ones(as_shape(shape), np.float32), requires_grad)


_generator = np.random.default_rng()


def manual_seed(seed):
    global _generator
    _generator = np.random.default_rng(seed)
    random.seed(seed)  # for Neuron


def generator():
    return _generator


def rand(*shape, requires_grad=False):
    return Tensor(_generator.random(as_shape(shape), np.float32), requires_grad)


def randn(*shape, requires_grad=False):
    return Tensor(_generator.standard_normal(as_shape(shape), np.float32), requires_grad)
