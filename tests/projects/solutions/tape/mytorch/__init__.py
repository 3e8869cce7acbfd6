"""A small eager deep-learning framework, built on a tape."""

from . import nn, optim, utils
from .autograd import Tensor, manual_seed, no_grad, ones, rand, randn, tensor, zeros
from .gpt import GPT, generate, load_gpt2
from .scalar import MLP, Layer, Neuron, Value, descend
from .training import evaluate, load, save, train_epoch
