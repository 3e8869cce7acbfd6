"""Arrays that remember how they were made."""

from contextlib import contextmanager

import numpy as np

from . import ops
from .graph import users_first

_recording = True


@contextmanager
def no_grad():
    global _recording
    before, _recording = _recording, False
    try:
        yield
    finally:
        _recording = before


def apply(op, *inputs):
    """Run `op` on some tensors, and record it if a gradient may be needed."""
    result = Tensor(op.forward(*(x.data for x in inputs)))
    if _recording and any(x.requires_grad for x in inputs):
        op.inputs, result.op, result.requires_grad = inputs, op, True
    return result


def unbroadcast(grad, shape):
    if grad.shape == shape:
        return grad
    grad = grad.sum(tuple(range(grad.ndim - len(shape))))
    return grad.sum(tuple(i for i, size in enumerate(shape) if size == 1), keepdims=True)


def as_shape(sizes):
    """Accept both `f(2, 3)` and `f((2, 3))`."""
    return tuple(sizes[0]) if sizes and isinstance(sizes[0], (tuple, list)) else sizes


def unwrap(x):
    return x.data if isinstance(x, Tensor) else x


class Tensor:
    __array_ufunc__ = None

    def __init__(self, data, requires_grad=False):
        self.data, self.requires_grad = np.asarray(data), requires_grad
        self.grad = self.op = None

    def __repr__(self):
        flag = ", requires_grad=True" if self.requires_grad else ""
        return f"tensor({np.array2string(self.data, separator=', ', prefix='tensor(')}{flag})"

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

    def detach(self):
        return Tensor(self.data)

    def _operand(self, other):
        """Wrap a plain number so that it doesn't widen this tensor's type."""
        if isinstance(other, Tensor):
            return other
        return Tensor(np.asarray(other, self.data.dtype if self.data.dtype.kind == "f" else None))

    def __add__(self, other):
        return apply(ops.Add(), self, self._operand(other))

    def __sub__(self, other):
        return apply(ops.Subtract(), self, self._operand(other))

    def __mul__(self, other):
        return apply(ops.Multiply(), self, self._operand(other))

    def __truediv__(self, other):
        return apply(ops.Divide(), self, self._operand(other))

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other):
        return self._operand(other) - self

    def __rtruediv__(self, other):
        return self._operand(other) / self

    def __neg__(self):
        return self * -1

    def __pow__(self, power):
        return apply(ops.Power(power), self)

    def __matmul__(self, other):
        return apply(ops.MatMul(), self, other)

    def exp(self):
        return apply(ops.Exp(), self)

    def log(self):
        return apply(ops.Log(), self)

    def tanh(self):
        return apply(ops.Tanh(), self)

    def relu(self):
        return apply(ops.Relu(), self)

    def sum(self, dim=None, keepdim=False):
        return apply(ops.Sum(dim, keepdim), self)

    def mean(self, dim=None, keepdim=False):
        total = self.sum(dim, keepdim)
        return total / (self.data.size // total.data.size)

    def amax(self, dim=None, keepdim=False):
        return apply(ops.Max(dim, keepdim), self)

    def argmax(self, dim=None):
        return Tensor(self.data.argmax(dim).astype(np.int64))

    def reshape(self, *shape):
        return apply(ops.Reshape(as_shape(shape)), self)

    def flatten(self, start_dim=0):
        return self.reshape(*self.shape[:start_dim], -1)

    def permute(self, *axes):
        return apply(ops.Permute(as_shape(axes)), self)

    def transpose(self, i, j):
        axes = list(range(self.ndim))
        axes[i], axes[j] = axes[j], axes[i]
        return self.permute(axes)

    @property
    def T(self):
        return self.transpose(0, 1)

    def __getitem__(self, index):
        parts = index if isinstance(index, tuple) else (index,)
        return apply(ops.Index(tuple(unwrap(part) for part in parts)), self)

    def __isub__(self, other):
        if _recording:
            return self - other
        self.data -= unwrap(other)
        return self

    def copy_(self, other):
        self.data[...] = other.data
        return self

    def backward(self):
        if self.data.size != 1:
            raise RuntimeError(f"backward() needs one element, but the shape is {self.shape}")
        if not self.requires_grad:
            raise RuntimeError("backward() needs a tensor that requires a gradient")
        grads = {id(self): np.ones_like(self.data)}
        for node in users_first(self):
            if not node.requires_grad:
                continue
            grad = grads.pop(id(node))
            if node.op is None:
                total = grad if node.grad is None else node.grad.data + grad
                node.grad = Tensor(np.array(total, node.data.dtype))
                continue
            for source, part in zip(node.op.inputs, node.op.backward(grad), strict=False):
                if source.requires_grad:
                    part, key = unbroadcast(part, source.shape), id(source)
                    grads[key] = grads[key] + part if key in grads else part
