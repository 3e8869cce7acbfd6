"""Arrays that remember how they were made."""

from contextlib import contextmanager

import numpy as np

from .tape import Tape

tape = Tape()


@contextmanager
def no_grad():
    before, tape.recording = tape.recording, False
    try:
        yield
    finally:
        tape.recording = before


def op(data, *links):
    """Make an op's result from its numbers, and a pair (input, rule) for each input."""
    result = Tensor(data)
    links = [link for link in links if link[0].requires_grad]
    if links and tape.recording:
        result.requires_grad = True
        result.entry = tape.record(links)
    return result


def unwrap(x):
    return x.data if isinstance(x, Tensor) else x


def unpack(sizes):
    return tuple(sizes[0]) if len(sizes) == 1 and isinstance(sizes[0], (tuple, list)) else sizes


class Tensor:
    __array_ufunc__ = None

    def __init__(self, data, requires_grad=False):
        self.data = np.asarray(data)
        self.requires_grad = requires_grad
        self.grad = None
        self.entry = None

    def __repr__(self):
        return f"tensor({np.array2string(self.data, separator=', ')})"

    @property
    def shape(self):
        return self.data.shape

    @property
    def ndim(self):
        return self.data.ndim

    def __len__(self):
        return len(self.data)

    def numpy(self):
        return self.data

    def item(self):
        return self.data.item()

    def lift(self, other):
        """Make a plain number into a tensor that won't widen this one."""
        if isinstance(other, Tensor):
            return other
        return Tensor(np.asarray(other, self.data.dtype if self.data.dtype.kind == "f" else None))

    def fit(self, grad):
        """Undo broadcasting, and give a gradient this tensor's type."""
        if grad.shape != self.shape:
            grad = grad.sum(tuple(range(grad.ndim - self.ndim)))
            grad = grad.sum(tuple(i for i, n in enumerate(self.shape) if n == 1), keepdims=True)
        return np.asarray(grad, self.data.dtype)

    def collect(self, grad):
        self.grad = Tensor(np.array(grad) if self.grad is None else self.grad.data + grad)

    def backward(self):
        if self.data.size != 1:
            raise RuntimeError(f"backward() needs one element, but the shape is {self.shape}")
        if self.requires_grad:
            tape.replay(self, np.ones_like(self.data))

    def detach(self):
        return Tensor(self.data)

    def copy_(self, other):
        self.data[...] = other.data
        return self

    def __isub__(self, other):
        if tape.recording:
            return self - other
        self.data -= unwrap(other)
        return self

    def __add__(self, other):
        other = self.lift(other)
        return op(self.data + other.data, (self, lambda g: g), (other, lambda g: g))

    def __sub__(self, other):
        other = self.lift(other)
        return op(self.data - other.data, (self, lambda g: g), (other, lambda g: -g))

    def __mul__(self, other):
        other = self.lift(other)
        a, b = self.data, other.data
        return op(a * b, (self, lambda g: g * b), (other, lambda g: g * a))

    def __truediv__(self, other):
        other = self.lift(other)
        b = other.data
        y = self.data / b
        return op(y, (self, lambda g: g / b), (other, lambda g: -g * y / b))

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other):
        return self.lift(other) - self

    def __rtruediv__(self, other):
        return self.lift(other) / self

    def __neg__(self):
        return self * -1

    def __pow__(self, n):
        a, n = self.data, float(n)
        return op(a**n, (self, lambda g: g * n * a ** (n - 1) if n else g * 0))

    def exp(self):
        y = np.exp(self.data)
        return op(y, (self, lambda g: g * y))

    def log(self):
        return op(np.log(self.data), (self, lambda g: g / self.data))

    def tanh(self):
        y = np.tanh(self.data)
        return op(y, (self, lambda g: g * (1 - y * y)))

    def relu(self):
        return op(np.maximum(self.data, 0), (self, lambda g: g * (self.data > 0)))

    def sum(self, dim=None, keepdim=False):
        kept = self.data.sum(dim, keepdims=True)
        y = kept if keepdim else kept.squeeze(dim)
        return op(y, (self, lambda g: np.broadcast_to(g.reshape(kept.shape), self.shape)))

    def mean(self, dim=None, keepdim=False):
        total = self.sum(dim, keepdim)
        return total / (self.data.size // total.data.size)

    def amax(self, dim=None, keepdim=False):
        kept = self.data.max(dim, keepdims=True)

        def rule(g):
            winners = self.data == kept
            return winners * (g.reshape(kept.shape) / winners.sum(dim, g.dtype, keepdims=True))

        return op(kept if keepdim else kept.squeeze(dim), (self, rule))

    def argmax(self, dim=None):
        return Tensor(np.asarray(self.data.argmax(dim), np.int64))

    def __matmul__(self, other):
        a, b = self.data, other.data
        return op(
            a @ b,
            (self, lambda g: g @ b.swapaxes(-1, -2)),
            (other, lambda g: a.swapaxes(-1, -2) @ g),
        )

    def reshape(self, *shape):
        return op(self.data.reshape(unpack(shape)), (self, lambda g: g.reshape(self.shape)))

    def flatten(self, start_dim=0):
        return self.reshape(*self.shape[:start_dim], -1)

    def transpose(self, i, j):
        return op(self.data.swapaxes(i, j), (self, lambda g: g.swapaxes(i, j)))

    def permute(self, *dims):
        dims = [dim % self.ndim for dim in unpack(dims)]
        return op(self.data.transpose(dims), (self, lambda g: g.transpose(np.argsort(dims))))

    @property
    def T(self):
        return self.transpose(0, 1)

    def __getitem__(self, index):
        index = tuple(map(unwrap, index)) if isinstance(index, tuple) else unwrap(index)

        def rule(g):
            grad = np.zeros_like(self.data)
            np.add.at(grad, index, g)
            return grad

        return op(self.data[index], (self, rule))


def tensor(data, requires_grad=False):
    array = np.array(unwrap(data))
    if array.dtype == np.float64 and not isinstance(data, (np.ndarray, np.generic, Tensor)):
        array = array.astype(np.float32)
    return Tensor(array, requires_grad)


def zeros(*shape, requires_grad=False):
    return Tensor(np.zeros(unpack(shape), np.float32), requires_grad)


def ones(*shape, requires_grad=False):
    return Tensor(np.ones(unpack(shape), np.float32), requires_grad)


rng = np.random.default_rng()


def manual_seed(seed):
    rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state


def rand(*shape):
    return Tensor(rng.random(unpack(shape), np.float32))


def randn(*shape):
    return Tensor(rng.standard_normal(unpack(shape), np.float32))
