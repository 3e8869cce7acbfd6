"""Training and measuring models."""

from minigrad.train.evaluation import accuracy, evaluate, predict, review
from minigrad.train.history import History
from minigrad.train.loop import fit
from minigrad.train.step import TrainStep
