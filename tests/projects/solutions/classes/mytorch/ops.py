"""The ops, on plain arrays. `Tensor` does the recording, and undoes broadcasting."""

import numpy as np


class Op:
    """One use of an op. `backward` gives a gradient for each input of `forward`."""

    inputs = ()

    def forward(self, *arrays):
        raise NotImplementedError

    def backward(self, grad):
        raise NotImplementedError


class Add(Op):
    def forward(self, a, b):
        return a + b

    def backward(self, grad):
        return grad, grad


class Subtract(Op):
    def forward(self, a, b):
        return a - b

    def backward(self, grad):
        return grad, -grad


class Multiply(Op):
    def forward(self, a, b):
        self.a, self.b = a, b
        return a * b

    def backward(self, grad):
        return grad * self.b, grad * self.a


class Divide(Op):
    def forward(self, a, b):
        self.b, self.result = b, a / b
        return self.result

    def backward(self, grad):
        return grad / self.b, -grad * self.result / self.b


class Power(Op):
    def __init__(self, power):
        self.power = float(power)

    def forward(self, a):
        self.a = a
        return a**self.power

    def backward(self, grad):
        if self.power == 0:
            return (np.zeros_like(grad),)
        return (grad * self.power * self.a ** (self.power - 1),)


class Exp(Op):
    def forward(self, a):
        self.result = np.exp(a)
        return self.result

    def backward(self, grad):
        return (grad * self.result,)


class Log(Op):
    def forward(self, a):
        self.a = a
        return np.log(a)

    def backward(self, grad):
        return (grad / self.a,)


class Tanh(Op):
    def forward(self, a):
        self.result = np.tanh(a)
        return self.result

    def backward(self, grad):
        return (grad * (1 - self.result**2),)


class Relu(Op):
    def forward(self, a):
        self.positive = a > 0
        return np.maximum(a, 0)

    def backward(self, grad):
        return (grad * self.positive,)


class Reduction(Op):
    def __init__(self, dim, keepdim):
        self.dim, self.keepdim = dim, keepdim

    def restore_axes(self, reduced):
        if self.keepdim or self.dim is None:
            return reduced
        return np.expand_dims(reduced, self.dim)


class Sum(Reduction):
    def forward(self, a):
        self.shape = a.shape
        return a.sum(self.dim, keepdims=self.keepdim)

    def backward(self, grad):
        return (np.broadcast_to(self.restore_axes(grad), self.shape),)


class Max(Reduction):
    def forward(self, a):
        self.a, self.result = a, a.max(self.dim, keepdims=self.keepdim)
        return self.result

    def backward(self, grad):
        winners = (self.a == self.restore_axes(self.result)).astype(grad.dtype)
        return (self.restore_axes(grad) * winners / winners.sum(self.dim, keepdims=True),)


class MatMul(Op):
    def forward(self, a, b):
        self.a, self.b = a, b
        return a @ b

    def backward(self, grad):
        return grad @ self.b.swapaxes(-1, -2), self.a.swapaxes(-1, -2) @ grad


class Reshape(Op):
    def __init__(self, shape):
        self.shape = shape

    def forward(self, a):
        self.old_shape = a.shape
        return a.reshape(self.shape)

    def backward(self, grad):
        return (grad.reshape(self.old_shape),)


class Permute(Op):
    def __init__(self, axes):
        self.axes = axes

    def forward(self, a):
        return a.transpose(self.axes)

    def backward(self, grad):
        return (grad.transpose(np.argsort([axis % grad.ndim for axis in self.axes])),)


class Index(Op):
    def __init__(self, index):
        self.index = index

    def forward(self, a):
        self.shape = a.shape
        return a[self.index]

    def backward(self, grad):
        total = np.zeros(self.shape, grad.dtype)
        np.add.at(total, self.index, grad)
        return (total,)


class Windows(Op):
    """Cut images into square windows, of shape (N, channels, k, k, rows, columns)."""

    def __init__(self, size, stride, padding=0):
        self.size, self.stride, self.padding = size, stride, padding

    def forward(self, x):
        p, k, s = self.padding, self.size, self.stride
        x = np.pad(x, ((0, 0), (0, 0), (p, p), (p, p)))
        self.padded_shape = x.shape
        windows = np.lib.stride_tricks.sliding_window_view(x, (k, k), axis=(2, 3))
        return windows[:, :, ::s, ::s].transpose(0, 1, 4, 5, 2, 3).copy()

    def backward(self, grad):
        p, k, s = self.padding, self.size, self.stride
        rows, columns = grad.shape[-2:]
        total = np.zeros(self.padded_shape, grad.dtype)
        for i, j in np.ndindex(k, k):
            total[:, :, i : i + s * rows : s, j : j + s * columns : s] += grad[:, :, i, j]
        height, width = total.shape[-2:]
        return (total[:, :, p : height - p, p : width - p],)


class Standardize(Op):
    """Subtract the mean over `dim`, and divide by the standard deviation."""

    def __init__(self, dim, eps):
        self.dim, self.eps = dim, float(eps)

    def forward(self, x):
        self.mean, self.var = x.mean(self.dim, keepdims=True), x.var(self.dim, keepdims=True)
        self.std = np.sqrt(self.var + self.eps)
        self.z = (x - self.mean) / self.std
        return self.z

    def backward(self, grad):
        shift = grad.mean(self.dim, keepdims=True)
        stretch = (grad * self.z).mean(self.dim, keepdims=True)
        return ((grad - shift - self.z * stretch) / self.std,)
