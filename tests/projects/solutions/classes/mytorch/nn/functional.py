"""Layers and losses that have no state."""

import math

import numpy as np

from .. import ops
from ..autograd import apply


def softmax(x, dim):
    powers = (x - x.detach().amax(dim, keepdim=True)).exp()
    return powers / powers.sum(dim, keepdim=True)


def log_softmax(x, dim):
    shifted = x - x.detach().amax(dim, keepdim=True)
    return shifted - shifted.exp().sum(dim, keepdim=True).log()


def cross_entropy(scores, labels):
    return -log_softmax(scores, 1)[np.arange(len(labels)), labels].mean()


def conv2d(x, weight, bias=None, stride=1, padding=0):
    windows = apply(ops.Windows(weight.shape[-1], stride, padding), x)
    rows, columns = windows.shape[-2:]
    y = weight.flatten(1) @ windows.reshape(len(x), -1, rows * columns)
    y = y.reshape(len(x), -1, rows, columns)
    return y if bias is None else y + bias.reshape(-1, 1, 1)


def max_pool2d(x, kernel_size, stride=None):
    return apply(ops.Windows(kernel_size, stride or kernel_size), x).amax((2, 3))


def avg_pool2d(x, kernel_size, stride=None):
    return apply(ops.Windows(kernel_size, stride or kernel_size), x).mean((2, 3))


def gelu(x, approximate="tanh"):
    if approximate != "tanh":
        raise ValueError("only the tanh form of gelu is available")
    return x / 2 * (1 + (math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)).tanh())


def scaled_dot_product_attention(query, key, value, is_causal=False):
    scores = query @ key.transpose(-1, -2) / math.sqrt(query.shape[-1])
    if is_causal:
        scores = scores + np.triu(np.full(scores.shape[-2:], -np.inf), 1)
    return softmax(scores, -1) @ value
