"""The layers. Each makes its parameters, and leaves the arithmetic to tensors or `functional`."""

import math

from ..autograd import Tensor
from ..creation import ones, rand, randn, zeros
from . import functional as F
from .module import Module, Parameter


def uniform(fan_in, *shape):
    """Draw a parameter, smaller the more inputs are to be summed, so that the sum stays modest."""
    return Parameter((2 * rand(*shape) - 1) / math.sqrt(fan_in))


class Linear(Module):
    def __init__(self, in_features, out_features, bias=True):
        super().__init__()
        self.weight = uniform(in_features, out_features, in_features)
        self.bias = uniform(in_features, out_features) if bias else None

    def forward(self, x):
        rows = x.reshape(-1, x.shape[-1])  # one large product is quicker than many small ones
        y = (rows @ self.weight.T).reshape(*x.shape[:-1], -1)
        return y if self.bias is None else y + self.bias


class ReLU(Module):
    def forward(self, x):
        return x.relu()


class Tanh(Module):
    def forward(self, x):
        return x.tanh()


class Flatten(Module):
    def forward(self, x):
        return x.flatten(1)


class Conv2d(Module):
    def __init__(self, in_channels, out_channels, kernel_size, stride=1, padding=0, bias=True):
        super().__init__()
        fan_in = in_channels * kernel_size**2
        self.weight = uniform(fan_in, out_channels, in_channels, kernel_size, kernel_size)
        self.bias = uniform(fan_in, out_channels) if bias else None
        self.stride, self.padding = stride, padding

    def forward(self, x):
        return F.conv2d(x, self.weight, self.bias, self.stride, self.padding)


class Pooling(Module):
    def __init__(self, kernel_size, stride=None):
        super().__init__()
        self.kernel_size, self.stride = kernel_size, stride


class MaxPool2d(Pooling):
    def forward(self, x):
        return F.max_pool2d(x, self.kernel_size, self.stride)


class AvgPool2d(Pooling):
    def forward(self, x):
        return F.avg_pool2d(x, self.kernel_size, self.stride)


class Dropout(Module):
    def __init__(self, p=0.5):
        super().__init__()
        self.p = p

    def forward(self, x):
        return F.dropout(x, self.p, self.training)


class BatchNorm2d(Module):
    """Standardises each channel: by the batch in training, and by running averages afterwards."""

    def __init__(self, num_features, eps=1e-5, momentum=0.1):
        super().__init__()
        self.weight, self.bias = Parameter(ones(num_features)), Parameter(zeros(num_features))
        self.register_buffer("running_mean", zeros(num_features))
        self.register_buffer("running_var", ones(num_features))
        self.eps, self.momentum = eps, momentum

    def forward(self, x):
        if self.training:
            dims = (0, 2, 3)
            self.track(self.running_mean, x.data.mean(dims))
            self.track(self.running_var, x.data.var(dims, ddof=1))
            x = F.standardize(x, dims, self.eps)
        else:
            deviation = (self.running_var + self.eps) ** 0.5
            x = (x - by_channel(self.running_mean)) / by_channel(deviation)
        return x * by_channel(self.weight) + by_channel(self.bias)

    def track(self, average, latest):
        """Move an average towards an array, which has no graph to keep alive."""
        average.copy_(average + self.momentum * (Tensor(latest) - average))


def by_channel(values):
    return values.reshape(-1, 1, 1)


class LayerNorm(Module):
    def __init__(self, width, eps=1e-5):
        super().__init__()
        self.weight, self.bias = Parameter(ones(width)), Parameter(zeros(width))
        self.eps = eps

    def forward(self, x):
        return F.standardize(x, -1, self.eps) * self.weight + self.bias


class Embedding(Module):
    def __init__(self, num_embeddings, embedding_dim):
        super().__init__()
        self.weight = Parameter(randn(num_embeddings, embedding_dim))

    def forward(self, tokens):
        return self.weight[tokens]
