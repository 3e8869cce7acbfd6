"""Single numbers that remember how they were made."""

import math

from .graph import users_first


class ScalarOp:
    """One use of an op. `backward` gives a gradient for each input of `forward`."""

    def __call__(self, *inputs):
        self.inputs = [x if isinstance(x, Value) else Value(x) for x in inputs]
        return Value(self.forward(*(x.data for x in self.inputs)), self)


class Add(ScalarOp):
    def forward(self, a, b):
        return a + b

    def backward(self, grad):
        return grad, grad


class Multiply(ScalarOp):
    def forward(self, a, b):
        self.a, self.b = a, b
        return a * b

    def backward(self, grad):
        return grad * self.b, grad * self.a


class Power(ScalarOp):
    def __init__(self, power):
        self.power = power

    def forward(self, a):
        self.a = a
        return a**self.power

    def backward(self, grad):
        return (grad * self.power * self.a ** (self.power - 1) if self.power else 0.0,)


class Exp(ScalarOp):
    def forward(self, a):
        self.result = math.exp(a)
        return self.result

    def backward(self, grad):
        return (grad * self.result,)


class Log(ScalarOp):
    def forward(self, a):
        self.a = a
        return math.log(a)

    def backward(self, grad):
        return (grad / self.a,)


class Tanh(ScalarOp):
    def forward(self, a):
        self.result = math.tanh(a)
        return self.result

    def backward(self, grad):
        return (grad * (1 - self.result**2),)


class Relu(ScalarOp):
    def forward(self, a):
        self.positive = a > 0
        return max(a, 0.0)

    def backward(self, grad):
        return (grad if self.positive else 0.0,)


class Value:
    def __init__(self, data, op=None):
        self.data, self.grad, self.op = float(data), 0.0, op

    def __repr__(self):
        return f"Value({self.data}, grad={self.grad})"

    def __add__(self, other):
        return Add()(self, other)

    def __mul__(self, other):
        return Multiply()(self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __truediv__(self, other):
        return self * other**-1

    def __rtruediv__(self, other):
        return self**-1 * other

    def __pow__(self, power):
        return Power(power)(self)

    def exp(self):
        return Exp()(self)

    def log(self):
        return Log()(self)

    def tanh(self):
        return Tanh()(self)

    def relu(self):
        return Relu()(self)

    def backward(self):
        grads = {self: 1.0}
        for node in users_first(self):
            grad = grads.pop(node)
            if node.op is None:
                node.grad += grad
                continue
            for source, part in zip(node.op.inputs, node.op.backward(grad), strict=False):
                grads[source] = grads.get(source, 0.0) + part
