"""Gradient clipping."""

import math

from ..creation import tensor


def clip_grad_norm_(parameters, max_norm):
    """Shorten the gradients, seen as one long vector, to `max_norm`. Return its length before."""
    reached = [p for p in parameters if p.grad is not None]
    norm = math.sqrt(sum((p.grad**2).sum().item() for p in reached))
    if norm > max_norm:
        for p in reached:
            p.grad = p.grad * (max_norm / norm)
    return tensor(norm)
