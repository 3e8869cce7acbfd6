"""Turning gradients into steps."""

from . import lr_scheduler
from .optimizers import SGD, Adam, AdamW
