"""A small deep-learning framework in NumPy, and the course in which you build it."""

import importlib
import sys
from typing import Any

import numpy  # first, because it loads more slowly from deep inside other imports

from minigrad import nn, optim
from minigrad.autodiff import gradients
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
    "data": "minigrad.data",
    "draw": "minigrad.show.drawing",
    "explore": "minigrad.show.explorer",
    "from_torch": "minigrad.convert",
    "gradcheck": "minigrad.show.gradcheck_report",
    "hvp": "minigrad.forward_mode",
    "jacobian": "minigrad.forward_mode",
    "jvp": "minigrad.forward_mode",
    "load": "minigrad.checkpoint",
    "models": "minigrad.models",
    "save": "minigrad.checkpoint",
    "to_source": "minigrad.codegen",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'minigrad' has no attribute {name!r}")
    module = importlib.import_module(_LAZY[name])
    return module if module.__name__ == f"minigrad.{name}" else getattr(module, name)


def __dir__() -> list[str]:
    return [name for name in globals() | _LAZY if f"minigrad.ops.{name}" not in sys.modules]
