"""The tensor: an array that remembers how it was made, so that it can be differentiated.

Every op computes its result at once, and hands `record` an edge for each input: the input, and a
rule that turns the result's gradient into that input's. Rules are closures, so they keep whatever
they need from the forward pass. A result points to its inputs and nothing points back, so a graph
is freed as soon as its loss is.
"""

from contextlib import contextmanager

import numpy as np

from .graph import topological_order

recording = True


@contextmanager
def no_grad():
    """Inside this block, ops compute their results and remember nothing."""
    global recording
    before, recording = recording, False
    try:
        yield
    finally:
        recording = before


def record(data, *edges):
    """Return an op's result, linked to those of its inputs that need a gradient."""
    result = Tensor(data)
    if recording:
        result.edges = [(source, rule) for source, rule in edges if source.requires_grad]
        result.requires_grad = bool(result.edges)
    return result


def unbroadcast(grad, shape):
    """Sum a gradient down to `shape`. An element that was used many times gets every share."""
    if grad.shape == shape:
        return grad
    grad = grad.sum(axis=tuple(range(grad.ndim - len(shape))))
    stretched = tuple(axis for axis, size in enumerate(shape) if size == 1)
    return grad.sum(axis=stretched, keepdims=True)


class Tensor:
    """An array, `data`, with the edges that lead to what it was computed from. A leaf has none."""

    __array_ufunc__ = None  # so that NumPy leaves `np.float64(2) * tensor` to our __rmul__

    def __init__(self, data, requires_grad=False):
        self.data = np.asarray(data)
        self.requires_grad = requires_grad
        self.grad = None
        self.edges = []

    def backward(self):
        """Add, to the `grad` of every leaf behind this number, the gradient of this number."""
        if self.data.size != 1:
            raise RuntimeError(f"backward() starts from one number, not the shape {self.shape}.")
        grads = {self: np.ones_like(self.data)}
        for node in reversed(topological_order(self)):
            grad = grads.pop(node)
            for source, rule in node.edges:
                contribution = unbroadcast(rule(grad), source.shape)
                grads[source] = grads[source] + contribution if source in grads else contribution
            if not node.edges:
                earlier = 0 if node.grad is None else node.grad.data
                node.grad = Tensor(earlier + grad)  # a new array, which no other leaf shares

    # Looking at a tensor.

    @property
    def shape(self):
        return self.data.shape

    @property
    def ndim(self):
        return self.data.ndim

    def numpy(self):
        return self.data

    def item(self):
        return self.data.item()

    def __len__(self):
        return len(self.data)

    def __repr__(self):
        return f"tensor({np.array2string(self.data, precision=4, separator=', ', prefix=' ' * 7)})"

    # Stepping outside the graph.

    def detach(self):
        return Tensor(self.data)

    def copy_(self, other):
        self.data[...] = other.data
        return self

    def __isub__(self, other):
        if recording:
            return self - other
        self.data -= self.operand(other).data
        return self

    # Elementwise ops. Their rules ignore broadcasting, which `backward` undoes for all of them.

    def operand(self, other):
        """Make a tensor of a plain number, in a type that leaves float32 as it is."""
        if isinstance(other, Tensor):
            return other
        return Tensor(np.asarray(other, np.result_type(self.data, np.float32)))

    def __add__(self, other):
        other = self.operand(other)
        return record(
            self.data + other.data,
            (self, lambda grad: grad),
            (other, lambda grad: grad),
        )

    def __mul__(self, other):
        other = self.operand(other)
        return record(
            self.data * other.data,
            (self, lambda grad: grad * other.data),
            (other, lambda grad: grad * self.data),
        )

    def __truediv__(self, other):
        other = self.operand(other)
        result = self.data / other.data
        return record(
            result,
            (self, lambda grad: grad / other.data),
            (other, lambda grad: -grad * result / other.data),
        )

    def __pow__(self, power):
        return record(
            self.data**power,
            (self, lambda grad: grad * power * self.data ** (power - 1)),
        )

    def exp(self):
        result = np.exp(self.data)
        return record(result, (self, lambda grad: grad * result))

    def log(self):
        return record(np.log(self.data), (self, lambda grad: grad / self.data))

    def tanh(self):
        result = np.tanh(self.data)
        return record(result, (self, lambda grad: grad * (1 - result**2)))

    def relu(self):
        return record(np.maximum(self.data, 0), (self, lambda grad: grad * (self.data > 0)))

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __rtruediv__(self, other):
        return self.operand(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    # Reductions.

    def sum(self, dim=None, keepdim=False):
        kept = self.data.sum(axis=dim, keepdims=True)
        return record(
            kept if keepdim else kept.squeeze(dim),
            (self, lambda grad: np.broadcast_to(grad.reshape(kept.shape), self.shape)),
        )

    def mean(self, dim=None, keepdim=False):
        total = self.sum(dim, keepdim)
        return total / (self.data.size // total.data.size)

    def amax(self, dim=None, keepdim=False):
        kept = self.data.max(axis=dim, keepdims=True)

        def rule(grad):
            winners = (self.data == kept).astype(grad.dtype)
            return grad.reshape(kept.shape) * winners / winners.sum(axis=dim, keepdims=True)

        return record(kept if keepdim else kept.squeeze(dim), (self, rule))

    def argmax(self, dim=None):
        return Tensor(self.data.argmax(axis=dim))

    # Products, and ops that only move elements about. The rule of a move is to move them back.

    def __matmul__(self, other):
        return record(
            self.data @ other.data,
            (self, lambda grad: grad @ other.data.swapaxes(-1, -2)),
            (other, lambda grad: self.data.swapaxes(-1, -2) @ grad),
        )

    def reshape(self, *shape):
        return record(self.data.reshape(*shape), (self, lambda grad: grad.reshape(self.shape)))

    def flatten(self, start_dim=0):
        return self.reshape(*self.shape[:start_dim], -1)

    def permute(self, *dims):
        back = np.argsort([dim % self.ndim for dim in dims])
        return record(self.data.transpose(dims), (self, lambda grad: grad.transpose(back)))

    def transpose(self, first, second):
        return record(
            self.data.swapaxes(first, second),
            (self, lambda grad: grad.swapaxes(first, second)),
        )

    @property
    def T(self):
        return self.transpose(0, 1)

    def __getitem__(self, index):
        parts = index if isinstance(index, tuple) else (index,)
        index = tuple(part.data if isinstance(part, Tensor) else part for part in parts)

        def rule(grad):
            spread = np.zeros(self.shape, grad.dtype)
            np.add.at(spread, index, grad)  # `+=` would count a repeated index only once
            return spread

        return record(self.data[index], (self, rule))
