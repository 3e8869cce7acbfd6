"""Optimisers."""

import copy

import numpy as np

from . import lr_scheduler


class Optimizer:
    def __init__(self, params, **settings):
        self.params = list(params)
        self.param_groups = [settings]
        self.state = [{} for _ in self.params]

    def zero_grad(self):
        for p in self.params:
            p.grad = None

    def step(self):
        for p, state in zip(self.params, self.state, strict=False):
            if p.grad is not None:
                self.update(p.data, p.grad.data, state, **self.param_groups[0])

    def state_dict(self):
        return copy.deepcopy({"settings": self.param_groups[0], "state": self.state})

    def load_state_dict(self, state):
        self.param_groups[0].update(state["settings"])
        self.state = copy.deepcopy(state["state"])


class SGD(Optimizer):
    def __init__(self, params, lr, momentum=0, weight_decay=0):
        super().__init__(params, lr=lr, momentum=momentum, weight_decay=weight_decay)

    def update(self, p, grad, state, lr, momentum, weight_decay):
        state["velocity"] = momentum * state.get("velocity", 0) + grad + weight_decay * p
        p -= lr * state["velocity"]


class AdamW(Optimizer):
    def __init__(self, params, lr=0.001, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.01):
        super().__init__(params, lr=lr, betas=betas, eps=eps, weight_decay=weight_decay)

    def update(self, p, grad, state, lr, betas, eps, weight_decay):
        b1, b2 = betas
        t = state["t"] = state.get("t", 0) + 1
        mean = state["mean"] = b1 * state.get("mean", 0) + (1 - b1) * grad
        square = state["square"] = b2 * state.get("square", 0) + (1 - b2) * grad * grad
        p *= 1 - lr * weight_decay
        p -= lr * (mean / (1 - b1**t)) / (np.sqrt(square / (1 - b2**t)) + eps)


class Adam(AdamW):
    def __init__(self, params, lr=0.001, betas=(0.9, 0.999), eps=1e-8):
        super().__init__(params, lr, betas, eps, weight_decay=0)
