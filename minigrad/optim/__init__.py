"""Optimisers, learning-rate schedules and gradient clipping, as in `torch.optim`."""

from minigrad.optim.adam import Adam, AdamW
from minigrad.optim.clipping import clip_grad_norm_, clip_grad_value_
from minigrad.optim.optimizer import Optimizer
from minigrad.optim.rmsprop import RMSprop
from minigrad.optim.schedules import CosineAnnealingLR, OneCycleLR, Schedule, StepLR
from minigrad.optim.sgd import SGD
