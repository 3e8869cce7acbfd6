"""The optimisers. They work on plain arrays, so no update is ever recorded."""

from copy import deepcopy

import numpy as np


class Optimizer:
    """Holds the parameters, the settings, and for each parameter a dict of what it remembers."""

    def __init__(self, params, **settings):
        self.params = list(params)
        self.param_groups = [settings]
        self.state = [{} for _ in self.params]

    def zero_grad(self):
        for p in self.params:
            p.grad = None

    def step(self):
        for p, state in zip(self.params, self.state, strict=True):
            if p.grad is not None:
                p.data -= self.change(p.data, p.grad.data, state, **self.param_groups[0])

    def state_dict(self):
        return deepcopy({"state": self.state, "param_groups": self.param_groups})

    def load_state_dict(self, saved):
        self.state, self.param_groups = deepcopy((saved["state"], saved["param_groups"]))


class SGD(Optimizer):
    def __init__(self, params, lr, momentum=0, weight_decay=0):
        super().__init__(params, lr=lr, momentum=momentum, weight_decay=weight_decay)

    def change(self, weights, grad, state, lr, momentum, weight_decay):
        grad = grad + weight_decay * weights
        state["velocity"] = momentum * state.get("velocity", 0) + grad
        return lr * state["velocity"]


class Adam(Optimizer):
    def __init__(self, params, lr=1e-3, betas=(0.9, 0.999), eps=1e-8):
        super().__init__(params, lr=lr, betas=betas, eps=eps)

    def change(self, weights, grad, state, lr, betas, eps):
        first, second = betas
        steps = state["steps"] = state.get("steps", 0) + 1
        state["mean"] = first * state.get("mean", 0) + (1 - first) * grad
        state["square"] = second * state.get("square", 0) + (1 - second) * grad**2
        # Both averages began at zero, and would be too small for a while without this.
        mean = state["mean"] / (1 - first**steps)
        square = state["square"] / (1 - second**steps)
        return lr * mean / (np.sqrt(square) + eps)


class AdamW(Adam):
    """Adam, with a decay of the weights that doesn't pass through its averages."""

    def __init__(self, params, lr=1e-3, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.01):
        super().__init__(params, lr, betas, eps)
        self.param_groups[0]["weight_decay"] = weight_decay

    def change(self, weights, grad, state, lr, betas, eps, weight_decay):
        return lr * weight_decay * weights + super().change(weights, grad, state, lr, betas, eps)
