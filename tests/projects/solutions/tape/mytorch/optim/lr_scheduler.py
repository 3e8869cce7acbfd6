"""Schedules for the learning rate."""

import math


class CosineAnnealingLR:
    def __init__(self, optimizer, T_max, eta_min=0):
        self.optimizer, self.T_max, self.eta_min = optimizer, T_max, eta_min
        self.first, self.calls = optimizer.param_groups[0]["lr"], 0

    def step(self):
        self.calls += 1
        left = (1 + math.cos(math.pi * self.calls / self.T_max)) / 2
        self.optimizer.param_groups[0]["lr"] = self.eta_min + (self.first - self.eta_min) * left

    def state_dict(self):
        return {"first": self.first, "calls": self.calls}

    def load_state_dict(self, state):
        self.first, self.calls = state["first"], state["calls"]
