"""A small eager deep-learning framework on NumPy."""

from . import nn, optim, utils
from .autograd import Tensor, no_grad
from .creation import manual_seed, ones, rand, randn, tensor, zeros
from .gpt import GPT, generate, load_gpt2
from .neurons import MLP, Layer, Neuron, descend
from .scalar import Value
from .training import evaluate, load, save, train_epoch
