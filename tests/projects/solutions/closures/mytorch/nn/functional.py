"""The arithmetic of layers. Most of it is made of tensor ops, and gets its gradient from them."""

import math

import numpy as np

from ..autograd import Tensor, record
from ..creation import rand


def log_softmax(x, dim):
    # A shift changes nothing but the risk of overflow, so no gradient has to pass through it.
    shifted = x - x.detach().amax(dim, keepdim=True)
    return shifted - shifted.exp().sum(dim, keepdim=True).log()


def softmax(x, dim):
    return log_softmax(x, dim).exp()


def cross_entropy(scores, labels):
    return -log_softmax(scores, 1)[np.arange(len(labels)), labels].mean()


def gelu(x, approximate):
    """GPT-2's smooth ReLU, in the form that PyTorch calls "tanh"."""
    if approximate != "tanh":
        raise ValueError('Only approximate="tanh" is supported.')
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)
    return 0.5 * x * (1 + inner.tanh())


def dropout(x, p, training):
    if not training:
        return x
    kept = (rand(*x.shape).data >= p).astype(x.data.dtype)
    return x * Tensor(kept / (1 - p))


def windows(images, size, stride, padding=0):
    """Lay out each window of (N, C, H, W) images, as (N, C, rows, columns, size, size).

    This is the only new op that images need. Convolution multiplies the windows by filters, and
    pooling reduces them.
    """
    height, width = images.shape[2:]
    padded = np.pad(images.data, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    every = np.lib.stride_tricks.sliding_window_view(padded, (size, size), axis=(2, 3))

    def rule(grad):
        rows, columns = grad.shape[2:4]
        spread = np.zeros(padded.shape, grad.dtype)
        for i, j in np.ndindex(size, size):  # where windows overlap, their gradients add
            spread[:, :, i::stride, j::stride][:, :, :rows, :columns] += grad[..., i, j]
        return spread[:, :, padding : padding + height, padding : padding + width]

    return record(every[:, :, ::stride, ::stride], (images, rule))


def conv2d(images, weight, bias=None, stride=1, padding=0):
    patches = windows(images, weight.shape[-1], stride, padding)
    count, _, rows, columns = patches.shape[:4]
    patches = patches.permute(0, 1, 4, 5, 2, 3).reshape(count, -1, rows * columns)
    maps = (weight.flatten(1) @ patches).reshape(count, -1, rows, columns)
    return maps if bias is None else maps + bias.reshape(-1, 1, 1)


def max_pool2d(images, kernel_size, stride=None):
    return stacked_windows(images, kernel_size, stride).amax(0)


def avg_pool2d(images, kernel_size, stride=None):
    return stacked_windows(images, kernel_size, stride).mean(0)


def stacked_windows(images, size, stride):
    """Put the pixels of a window along the first axis, where NumPy reduces them fastest."""
    patches = windows(images, size, stride or size)
    return patches.permute(4, 5, 0, 1, 2, 3).reshape(size * size, *patches.shape[:4])


def standardize(x, dims, eps):
    """Give `x` a mean of 0 and a variance of 1 over `dims`: the heart of batch and layer norm.

    Each element reaches the result directly, through the mean, and through the variance. Those
    are the three terms of the rule.
    """
    centred = x.data - x.data.mean(dims, keepdims=True)
    deviation = np.sqrt((centred**2).mean(dims, keepdims=True) + eps)
    result = centred / deviation

    def rule(grad):
        through_mean = grad.mean(dims, keepdims=True)
        through_variance = result * (grad * result).mean(dims, keepdims=True)
        return (grad - through_mean - through_variance) / deviation

    return record(result, (x, rule))


def scaled_dot_product_attention(query, key, value, is_causal=False):
    scores = query @ key.transpose(-2, -1) / math.sqrt(query.shape[-1])
    if is_causal:
        future = np.triu(np.full(scores.shape[-2:], -np.inf, np.float32), k=1)
        scores = scores + Tensor(future)
    return softmax(scores, -1) @ value
