"""Numbers that remember how they were made, and networks of them."""

import math
import random

from .tape import Tape

tape = Tape()


def lift(x):
    return x if isinstance(x, Value) else Value(x)


def op(data, *links):
    result = Value(data)
    result.entry = tape.record(links)
    return result


class Value:
    def __init__(self, data):
        self.data = float(data)
        self.grad = 0.0
        self.entry = None

    def __repr__(self):
        return f"Value({self.data}, grad={self.grad})"

    def __add__(self, other):
        other = lift(other)
        return op(self.data + other.data, (self, lambda g: g), (other, lambda g: g))

    def __mul__(self, other):
        other = lift(other)
        a, b = self.data, other.data
        return op(a * b, (self, lambda g: g * b), (other, lambda g: g * a))

    def __pow__(self, n):
        a = self.data
        return op(a**n, (self, lambda g: g * n * a ** (n - 1) if n else 0.0))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __truediv__(self, other):
        return self * lift(other) ** -1

    def __rtruediv__(self, other):
        return lift(other) / self

    def exp(self):
        y = math.exp(self.data)
        return op(y, (self, lambda g: g * y))

    def log(self):
        a = self.data
        return op(math.log(a), (self, lambda g: g / a))

    def tanh(self):
        y = math.tanh(self.data)
        return op(y, (self, lambda g: g * (1 - y * y)))

    def relu(self):
        a = self.data
        return op(max(a, 0.0), (self, lambda g: g if a > 0 else 0.0))

    def fit(self, grad):
        return grad

    def collect(self, grad):
        self.grad += grad

    def backward(self):
        tape.replay(self, 1.0)


class Neuron:
    def __init__(self, inputs, linear=False):
        self.weights = [Value(random.uniform(-1, 1)) for _ in range(inputs)]
        self.bias = Value(0.0)
        self.linear = linear

    def __call__(self, xs):
        total = sum((w * x for w, x in zip(self.weights, xs, strict=False)), self.bias)
        return total if self.linear else total.tanh()

    def parameters(self):
        return [*self.weights, self.bias]


class Layer:
    def __init__(self, inputs, outputs, linear=False):
        self.neurons = [Neuron(inputs, linear) for _ in range(outputs)]

    def __call__(self, xs):
        return [neuron(xs) for neuron in self.neurons]

    def parameters(self):
        return [p for neuron in self.neurons for p in neuron.parameters()]


class MLP:
    def __init__(self, sizes):
        count = len(sizes) - 1
        self.layers = [Layer(sizes[i], sizes[i + 1], i == count - 1) for i in range(count)]

    def __call__(self, xs):
        for layer in self.layers:
            xs = layer(xs)
        return xs

    def parameters(self):
        return [p for layer in self.layers for p in layer.parameters()]


def descend(model, points, targets, rate):
    for p in model.parameters():
        p.grad = 0.0
    loss = sum((model(x)[0] - y) ** 2 for x, y in zip(points, targets, strict=False)) / len(points)
    loss.backward()
    for p in model.parameters():
        p.data -= rate * p.grad
    return loss.data
