"""Every op, one family to a file. An op's value, gradient and shape rules stand together."""

from minigrad.ops.activations import log_softmax, relu, sigmoid, silu, softmax, softplus
from minigrad.ops.arithmetic import equal, exp, log, where
from minigrad.ops.broadcasting import broadcast_like, broadcast_to, ones_like, sum_like, zeros_like
from minigrad.ops.clipping import clip, hardsigmoid, hardswish, relu6
from minigrad.ops.convolution import conv2d
from minigrad.ops.effects import rand_like, randn_like, random_mask, stop_gradient
from minigrad.ops.elementary import abs, cos, floor, maximum, minimum, sin, sqrt, tanh
from minigrad.ops.gaussian import gelu
from minigrad.ops.indexing import index
from minigrad.ops.interpolation import interpolate
from minigrad.ops.joining import concatenate, split, stack
from minigrad.ops.losses import binary_cross_entropy_with_logits, cross_entropy, mse_loss
from minigrad.ops.padding import pad
from minigrad.ops.pooling import adaptive_avg_pool2d, avg_pool2d, max_pool2d
from minigrad.ops.products import matmul
from minigrad.ops.reductions import count, max, mean, sum, var
from minigrad.ops.reshaping import expand_dims, flatten, reshape, reshape_like, transpose
from minigrad.ops.transposed_convolution import conv_transpose2d
