"""The standard layers."""

from .. import ops
from ..autograd import apply
from ..creation import ones, rand, randn, zeros
from . import functional as F
from .module import Module, Parameter


def uniform_parameter(fan_in, *shape):
    return Parameter((2 * rand(*shape) - 1) / fan_in**0.5)


class Linear(Module):
    def __init__(self, in_features, out_features, bias=True):
        super().__init__()
        self.weight = uniform_parameter(in_features, out_features, in_features)
        self.bias = uniform_parameter(in_features, out_features) if bias else None

    def forward(self, x):
        y = (x.reshape(-1, x.shape[-1]) @ self.weight.T).reshape(*x.shape[:-1], -1)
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


class ModuleList(Module):
    def __init__(self, modules):
        super().__init__()
        for position, module in enumerate(modules):
            setattr(self, str(position), module)

    def __iter__(self):
        return (module for name, module in vars(self).items() if name.isdigit())

    def __len__(self):
        return sum(1 for _ in self)

    def __getitem__(self, position):
        return list(self)[position]


class Sequential(ModuleList):
    def __init__(self, *modules):
        super().__init__(modules)

    def forward(self, x):
        for module in self:
            x = module(x)
        return x


class Conv2d(Module):
    def __init__(self, in_channels, out_channels, kernel_size, stride=1, padding=0, bias=True):
        super().__init__()
        fan_in = in_channels * kernel_size**2
        self.weight = uniform_parameter(fan_in, out_channels, in_channels, kernel_size, kernel_size)
        self.bias = uniform_parameter(fan_in, out_channels) if bias else None
        self.stride, self.padding = stride, padding

    def forward(self, x):
        return F.conv2d(x, self.weight, self.bias, self.stride, self.padding)


class Pool2d(Module):
    def __init__(self, kernel_size, stride=None):
        super().__init__()
        self.kernel_size, self.stride = kernel_size, stride


class MaxPool2d(Pool2d):
    def forward(self, x):
        return F.max_pool2d(x, self.kernel_size, self.stride)


class AvgPool2d(Pool2d):
    def forward(self, x):
        return F.avg_pool2d(x, self.kernel_size, self.stride)


class Dropout(Module):
    def __init__(self, p=0.5):
        super().__init__()
        self.p = p

    def forward(self, x):
        if not self.training:
            return x
        kept = rand(x.shape).data >= self.p
        return x * (kept / (1 - self.p))


class BatchNorm2d(Module):
    def __init__(self, num_features, eps=1e-5, momentum=0.1):
        super().__init__()
        self.eps, self.momentum = eps, momentum
        self.weight, self.bias = Parameter(ones(num_features)), Parameter(zeros(num_features))
        self.register_buffer("running_mean", zeros(num_features))
        self.register_buffer("running_var", ones(num_features))

    def forward(self, x):
        if self.training:
            op = ops.Standardize((0, 2, 3), self.eps)
            z = apply(op, x)
            n = x.data.size // x.shape[1]
            self._track(self.running_mean, op.mean)
            self._track(self.running_var, op.var * n / (n - 1))
        else:
            std = (self.running_var + self.eps) ** 0.5
            z = (x - self.running_mean.reshape(-1, 1, 1)) / std.reshape(-1, 1, 1)
        return z * self.weight.reshape(-1, 1, 1) + self.bias.reshape(-1, 1, 1)

    def _track(self, buffer, value):
        buffer.data += self.momentum * (value.ravel() - buffer.data)


class Embedding(Module):
    def __init__(self, num_embeddings, embedding_dim):
        super().__init__()
        self.weight = Parameter(randn(num_embeddings, embedding_dim))

    def forward(self, tokens):
        return self.weight[tokens]


class LayerNorm(Module):
    def __init__(self, width, eps=1e-5):
        super().__init__()
        self.weight, self.bias, self.eps = Parameter(ones(width)), Parameter(zeros(width)), eps

    def forward(self, x):
        return apply(ops.Standardize(-1, self.eps), x) * self.weight + self.bias
