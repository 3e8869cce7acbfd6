"""Training and measuring models."""

from minigrad.train.history import History
from minigrad.train.loop import fit
from minigrad.train.metrics import accuracy, evaluate, predict
from minigrad.train.mistakes import review
from minigrad.train.step import TrainStep

__all__ = ["History", "TrainStep", "accuracy", "evaluate", "fit", "predict", "review"]
