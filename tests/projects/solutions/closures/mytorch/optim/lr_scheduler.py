"""Changing the learning rate as training goes on."""

import math


class CosineAnnealingLR:
    """Lowers the rate to `eta_min` in `T_max` steps, along half a wave of a cosine."""

    def __init__(self, optimizer, T_max, eta_min=0.0):
        self.optimizer, self.T_max, self.eta_min = optimizer, T_max, eta_min
        self.first_rate, self.steps = optimizer.param_groups[0]["lr"], 0

    def step(self):
        self.steps += 1
        left = (1 + math.cos(math.pi * self.steps / self.T_max)) / 2
        rate = self.eta_min + left * (self.first_rate - self.eta_min)
        self.optimizer.param_groups[0]["lr"] = rate

    def state_dict(self):
        return {"first_rate": self.first_rate, "steps": self.steps}

    def load_state_dict(self, saved):
        self.first_rate, self.steps = saved["first_rate"], saved["steps"]
