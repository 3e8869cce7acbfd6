"""Gradient clipping."""

import math

import numpy as np

from ..autograd import tensor


def clip_grad_norm_(parameters, max_norm):
    grads = [p.grad for p in parameters if p.grad is not None]
    norm = math.sqrt(sum(np.square(g.data, dtype=np.float64).sum() for g in grads))
    if norm > max_norm:
        for g in grads:
            g.data *= max_norm / norm
    return tensor(norm)
