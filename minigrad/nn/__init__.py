"""Modules and layers. Arguments, weight shapes and `state_dict` keys follow `torch.nn`."""

from minigrad.nn import init
from minigrad.nn.activations import (
    GELU,
    Hardsigmoid,
    Hardswish,
    LeakyReLU,
    LogSoftmax,
    ReLU,
    ReLU6,
    Sigmoid,
    SiLU,
    Softmax,
    Tanh,
)
from minigrad.nn.attention import SelfAttention, TransformerBlock
from minigrad.nn.containers import ModuleList, Sequential
from minigrad.nn.conv import Conv2d
from minigrad.nn.dropout import Dropout, Dropout2d
from minigrad.nn.embedding import Embedding
from minigrad.nn.group_norm import GroupNorm
from minigrad.nn.inputs import Input2d, Standardize
from minigrad.nn.linear import Linear
from minigrad.nn.module import Module
from minigrad.nn.module_dict import ModuleDict
from minigrad.nn.normalization import BatchNorm1d, BatchNorm2d, LayerNorm
from minigrad.nn.padding import ReflectionPad2d, ReplicationPad2d, ZeroPad2d
from minigrad.nn.parameter import Buffer, Parameter
from minigrad.nn.pooling import AdaptiveAvgPool2d, AvgPool2d, MaxPool2d
from minigrad.nn.reshaping import Flatten, Identity
from minigrad.nn.rms_norm import RMSNorm
from minigrad.nn.upsampling import ConvTranspose2d, Upsample
