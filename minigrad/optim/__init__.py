"""Optimisers, learning-rate schedules and gradient clipping, as in `torch.optim`."""

from minigrad.optim.clipping import clip_grad_norm_, clip_grad_value_
from minigrad.optim.optimizer import Optimizer
from minigrad.optim.rules import SGD, Adam, AdamW, RMSprop
from minigrad.optim.schedules import CosineAnnealingLR, OneCycleLR, Schedule, StepLR

__all__ = [
    "SGD", "Adam", "AdamW", "CosineAnnealingLR", "OneCycleLR", "Optimizer", "RMSprop", "Schedule",
    "StepLR", "clip_grad_norm_", "clip_grad_value_",
]  # fmt: skip
