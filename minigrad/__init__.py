"""A small deep-learning framework in NumPy, and the course in which you build it."""

import importlib
from typing import Any

from minigrad import data, models, nn, optim
from minigrad.autodiff import gradients
from minigrad.checkpoint import load, save
from minigrad.executor import Executor
from minigrad.formulas import formula
from minigrad.graph import Node, Op, Variable, constant, program
from minigrad.ops import *  # noqa: F403
from minigrad.plan import prepare
from minigrad.rng import manual_seed
from minigrad.shapes import ShapeError
from minigrad.train import TrainStep, accuracy, evaluate, fit, predict, review

__version__ = "0.1.0"

# These load when they are first used, so that importing minigrad costs little more than NumPy.
_LAZY = {
    "Show": "minigrad.show.layer",
    "draw": "minigrad.show.drawing",
    "explore": "minigrad.show.explorer",
    "gradcheck": "minigrad.show.culprits",
    "hvp": "minigrad.forward_mode",
    "jacobian": "minigrad.forward_mode",
    "jvp": "minigrad.forward_mode",
    "to_source": "minigrad.codegen",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'minigrad' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_LAZY]
