"""Neural networks: modules hold the parameters, and `functional` does the arithmetic."""

from . import functional, utils
from .layers import (
    AvgPool2d,
    BatchNorm2d,
    Conv2d,
    Dropout,
    Embedding,
    Flatten,
    LayerNorm,
    Linear,
    MaxPool2d,
    ReLU,
    Tanh,
)
from .module import Module, ModuleList, Parameter, Sequential
