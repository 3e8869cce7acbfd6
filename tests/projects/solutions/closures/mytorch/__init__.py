"""A small PyTorch: tensors that remember how they were made, and all that is built on them."""

from . import nn, optim, utils
from .autograd import Tensor, no_grad
from .creation import manual_seed, ones, rand, randn, tensor, zeros
from .gpt import GPT, generate, load_gpt2
from .scalar import MLP, Layer, Neuron, Value, descend
from .serialization import load, save
from .training import evaluate, train_epoch
