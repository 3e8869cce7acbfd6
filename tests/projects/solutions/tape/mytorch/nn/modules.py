"""Modules, which know their own parameters, and the standard layers."""

import math

from ..autograd import Tensor, ones, rand, randn, zeros
from . import functional as F


class Parameter(Tensor):
    def __init__(self, t):
        super().__init__(t.data.copy(), requires_grad=True)


class Handle:
    def __init__(self, hooks):
        self.hooks = hooks

    def remove(self):
        self.hooks.pop(self, None)


class Module:
    def __init__(self):
        self.training = True
        self._buffers = set()
        self._hooks = {}

    def __call__(self, *args, **kwargs):
        output = self.forward(*args, **kwargs)
        for hook in list(self._hooks.values()):
            hook(self, args, output)
        return output

    def register_forward_hook(self, hook):
        handle = Handle(self._hooks)
        self._hooks[handle] = hook
        return handle

    def register_buffer(self, name, tensor):
        self._buffers.add(name)
        setattr(self, name, tensor)

    def _tensors(self, prefix=""):
        """Yield every parameter and buffer, once for each path that leads to it."""
        for name, value in vars(self).items():
            if isinstance(value, Module):
                yield from value._tensors(f"{prefix}{name}.")
            elif isinstance(value, Parameter) or name in self._buffers:
                yield prefix + name, value

    def named_parameters(self):
        seen = set()
        for name, value in self._tensors():
            if isinstance(value, Parameter) and value not in seen:
                seen.add(value)
                yield name, value

    def parameters(self):
        return [p for _, p in self.named_parameters()]

    def zero_grad(self):
        for p in self.parameters():
            p.grad = None

    def train(self, mode=True):
        self.training = mode
        for value in vars(self).values():
            if isinstance(value, Module):
                value.train(mode)
        return self

    def eval(self):
        return self.train(False)

    def state_dict(self):
        return {name: Tensor(t.data.copy()) for name, t in self._tensors()}

    def load_state_dict(self, state):
        own = dict(self._tensors())
        if own.keys() != state.keys():
            raise RuntimeError(f"Missing or unexpected names: {sorted(own.keys() ^ state.keys())}")
        for name, t in own.items():
            if t.shape != state[name].shape:
                raise RuntimeError(f"{name} has the shape {t.shape}, not {state[name].shape}")
        for name, t in own.items():
            t.copy_(state[name])


def uniform(fan_in, *shape):
    return Parameter((2 * rand(*shape) - 1) / math.sqrt(fan_in))


class Linear(Module):
    def __init__(self, in_features, out_features, bias=True):
        super().__init__()
        self.weight = uniform(in_features, out_features, in_features)
        self.bias = uniform(in_features, out_features) if bias else None

    def forward(self, x):
        y = x @ self.weight.T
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
        return (value for name, value in vars(self).items() if name.isdigit())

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
        self.weight = uniform(fan_in, out_channels, in_channels, kernel_size, kernel_size)
        self.bias = uniform(fan_in, out_channels) if bias else None
        self.stride, self.padding = stride, padding

    def forward(self, x):
        return F.conv2d(x, self.weight, self.bias, self.stride, self.padding)


class Pool(Module):
    def __init__(self, kernel_size, stride=None):
        super().__init__()
        self.kernel_size, self.stride = kernel_size, stride


class MaxPool2d(Pool):
    def forward(self, x):
        return F.max_pool2d(x, self.kernel_size, self.stride)


class AvgPool2d(Pool):
    def forward(self, x):
        return F.avg_pool2d(x, self.kernel_size, self.stride)


class Dropout(Module):
    def __init__(self, p=0.5):
        super().__init__()
        self.p = p

    def forward(self, x):
        if not self.training:
            return x
        return x * (rand(*x.shape).data >= self.p) / (1 - self.p)


class BatchNorm2d(Module):
    def __init__(self, num_features, eps=1e-5, momentum=0.1):
        super().__init__()
        self.eps, self.momentum = eps, momentum
        self.weight, self.bias = Parameter(ones(num_features)), Parameter(zeros(num_features))
        self.register_buffer("running_mean", zeros(num_features))
        self.register_buffer("running_var", ones(num_features))

    def forward(self, x):
        axes, column = (0, 2, 3), (-1, 1, 1)
        mean, var = self.running_mean, self.running_var
        if self.training:
            z = F.standardise(x, axes, self.eps)
            mean.data += self.momentum * (x.data.mean(axes) - mean.data)
            var.data += self.momentum * (x.data.var(axes, ddof=1) - var.data)
        else:
            z = (x - mean.reshape(column)) / (var.reshape(column) + self.eps) ** 0.5
        return z * self.weight.reshape(column) + self.bias.reshape(column)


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
        return F.standardise(x, -1, self.eps) * self.weight + self.bias
