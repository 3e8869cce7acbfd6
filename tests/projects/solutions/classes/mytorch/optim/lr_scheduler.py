import math


class CosineAnnealingLR:
    def __init__(self, optimizer, T_max, eta_min=0):
        self.optimizer, self.T_max, self.eta_min = optimizer, T_max, eta_min
        self.first_rate, self.calls = optimizer.param_groups[0]["lr"], 0

    def step(self):
        self.calls += 1
        share = (1 + math.cos(math.pi * self.calls / self.T_max)) / 2
        rate = self.eta_min + (self.first_rate - self.eta_min) * share
        self.optimizer.param_groups[0]["lr"] = rate

    def state_dict(self):
        return {"first_rate": self.first_rate, "calls": self.calls}

    def load_state_dict(self, state):
        self.first_rate, self.calls = state["first_rate"], state["calls"]
