"""Optimisers. Each gives an `update` for one parameter's array."""

from copy import deepcopy

import numpy as np


class Optimizer:
    def __init__(self, params, **settings):
        self.params = list(params)
        self.param_groups = [{"params": self.params, **settings}]
        self.state = [{} for _ in self.params]

    def zero_grad(self):
        for p in self.params:
            p.grad = None

    def step(self):
        for p, state in zip(self.params, self.state, strict=False):
            if p.grad is not None:
                self.update(p.data, p.grad.data, state, self.param_groups[0])

    def state_dict(self):
        settings = {k: v for k, v in self.param_groups[0].items() if k != "params"}
        return deepcopy({"settings": settings, "state": self.state})

    def load_state_dict(self, state):
        self.param_groups[0].update(state["settings"])
        self.state = deepcopy(state["state"])


class SGD(Optimizer):
    def __init__(self, params, lr, momentum=0, weight_decay=0):
        super().__init__(params, lr=lr, momentum=momentum, weight_decay=weight_decay)

    def update(self, data, grad, state, settings):
        grad = grad + settings["weight_decay"] * data
        state["velocity"] = settings["momentum"] * state.get("velocity", 0) + grad
        data -= settings["lr"] * state["velocity"]


class Adam(Optimizer):
    def __init__(self, params, lr=0.001, betas=(0.9, 0.999), eps=1e-8):
        super().__init__(params, lr=lr, betas=betas, eps=eps)

    def update(self, data, grad, state, settings):
        beta1, beta2 = settings["betas"]
        t = state["t"] = state.get("t", 0) + 1
        state["mean"] = beta1 * state.get("mean", 0) + (1 - beta1) * grad
        state["square"] = beta2 * state.get("square", 0) + (1 - beta2) * grad**2
        mean, square = state["mean"] / (1 - beta1**t), state["square"] / (1 - beta2**t)
        data -= settings["lr"] * mean / (np.sqrt(square) + settings["eps"])


class AdamW(Adam):
    def __init__(self, params, lr=0.001, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.01):
        super().__init__(params, lr, betas, eps)
        self.param_groups[0]["weight_decay"] = weight_decay

    def update(self, data, grad, state, settings):
        data *= 1 - settings["lr"] * settings["weight_decay"]
        super().update(data, grad, state, settings)
