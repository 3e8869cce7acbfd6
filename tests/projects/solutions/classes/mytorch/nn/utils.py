from ..creation import tensor


def clip_grad_norm_(parameters, max_norm):
    """Scale the gradients down to a joint length of `max_norm`, and return the old length."""
    grads = [p.grad.data for p in parameters if p.grad is not None]
    norm = sum(float((grad.astype(float) ** 2).sum()) for grad in grads) ** 0.5
    if norm > max_norm:
        for grad in grads:
            grad *= max_norm / norm
    return tensor(norm)
