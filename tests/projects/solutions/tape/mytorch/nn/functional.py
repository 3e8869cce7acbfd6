"""Layers and losses, as functions."""

import math

import numpy as np

from ..autograd import Tensor, op


def log_softmax(x, dim):
    shifted = x - x.detach().amax(dim, keepdim=True)
    return shifted - shifted.exp().sum(dim, keepdim=True).log()


def softmax(x, dim):
    return log_softmax(x, dim).exp()


def cross_entropy(scores, labels):
    return -log_softmax(scores, 1)[np.arange(len(labels)), labels].mean()


def windows(x, size, stride, padding=0):
    """Cut images into windows, of shape (N, channels, rows, columns, size, size)."""
    padded = np.pad(x.data, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    view = np.lib.stride_tricks.sliding_window_view(padded, (size, size), (2, 3))
    view = view[:, :, ::stride, ::stride]
    rows, columns = view.shape[2:4]

    def rule(g):
        grad = np.zeros_like(padded)
        for i, j in np.ndindex(size, size):
            grad[:, :, i : i + rows * stride : stride, j : j + columns * stride : stride] += g[
                ..., i, j
            ]
        return grad[:, :, padding : padding + x.shape[2], padding : padding + x.shape[3]]

    return op(view, (x, rule))


def conv2d(x, weight, bias=None, stride=1, padding=0):
    patches = windows(x, weight.shape[-1], stride, padding).permute(0, 2, 3, 1, 4, 5)
    n, rows, columns = patches.shape[:3]
    y = patches.reshape(n * rows * columns, -1) @ weight.flatten(1).T
    if bias is not None:
        y = y + bias
    return y.reshape(n, rows, columns, -1).permute(0, 3, 1, 2)


def max_pool2d(x, kernel_size, stride=None):
    return windows(x, kernel_size, stride or kernel_size).amax((4, 5))


def avg_pool2d(x, kernel_size, stride=None):
    return windows(x, kernel_size, stride or kernel_size).mean((4, 5))


def standardise(x, dim, eps):
    """Give `x` a mean of 0 and a variance of 1 over `dim`."""
    s = np.sqrt(x.data.var(dim, keepdims=True) + float(eps))
    z = (x.data - x.data.mean(dim, keepdims=True)) / s

    def rule(g):
        return (g - g.mean(dim, keepdims=True) - z * (g * z).mean(dim, keepdims=True)) / s

    return op(z, (x, rule))


def gelu(x, approximate="tanh"):
    return x / 2 * (1 + (math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)).tanh())


def scaled_dot_product_attention(query, key, value, is_causal=False):
    scores = query @ key.transpose(-1, -2) / math.sqrt(query.shape[-1])
    if is_causal:
        scores = scores + Tensor(np.triu(np.full(scores.shape[-2:], -np.inf, scores.data.dtype), 1))
    return softmax(scores, -1) @ value
