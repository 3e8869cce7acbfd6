"""Backpropagation on single numbers: the whole idea, with no shapes to get in the way."""

import math
import random

from .graph import topological_order


class Value:
    """A number that remembers what it was computed from.

    `edges` pairs each input with its rule: a function from this value's gradient to the
    contribution that the input receives.
    """

    def __init__(self, data, *edges):
        self.data = float(data)
        self.grad = 0.0
        self.edges = edges

    def __repr__(self):
        return f"Value({self.data:g}, grad={self.grad:g})"

    def backward(self):
        """Add, to the `grad` of every value behind this one, the slope of this one by it."""
        self.grad = 1.0
        for node in reversed(topological_order(self)):
            for source, rule in node.edges:
                source.grad += rule(node.grad)

    def __add__(self, other):
        other = as_value(other)
        return Value(
            self.data + other.data,
            (self, lambda grad: grad),
            (other, lambda grad: grad),
        )

    def __mul__(self, other):
        other = as_value(other)
        return Value(
            self.data * other.data,
            (self, lambda grad: grad * other.data),
            (other, lambda grad: grad * self.data),
        )

    def __pow__(self, power):
        return Value(
            self.data**power,
            (self, lambda grad: grad * power * self.data ** (power - 1)),
        )

    def exp(self):
        result = math.exp(self.data)
        return Value(result, (self, lambda grad: grad * result))

    def log(self):
        return Value(math.log(self.data), (self, lambda grad: grad / self.data))

    def tanh(self):
        result = math.tanh(self.data)
        return Value(result, (self, lambda grad: grad * (1 - result**2)))

    def relu(self):
        return Value(max(self.data, 0), (self, lambda grad: grad * (self.data > 0)))

    # The rest are made of the ops above, and so need no rules of their own.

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

    __radd__ = __add__
    __rmul__ = __mul__


def as_value(x):
    return x if isinstance(x, Value) else Value(x)


class Neuron:
    """A weighted sum of its inputs, plus a bias, bent by tanh unless it is `linear`."""

    def __init__(self, inputs, linear=False):
        self.weights = [Value(random.uniform(-1, 1)) for _ in range(inputs)]
        self.bias = Value(0)
        self.linear = linear

    def __call__(self, xs):
        total = sum((w * x for w, x in zip(self.weights, xs, strict=True)), self.bias)
        return total if self.linear else total.tanh()

    def parameters(self):
        return [*self.weights, self.bias]


class Layer:
    """Neurons side by side, which all see the same inputs."""

    def __init__(self, inputs, outputs, linear=False):
        self.neurons = [Neuron(inputs, linear) for _ in range(outputs)]

    def __call__(self, xs):
        return [neuron(xs) for neuron in self.neurons]

    def parameters(self):
        return [p for neuron in self.neurons for p in neuron.parameters()]


class MLP:
    """Layers one after another. The last is linear, so that an output can be any number."""

    def __init__(self, sizes):
        last = len(sizes) - 2
        self.layers = [Layer(sizes[i], sizes[i + 1], i == last) for i in range(last + 1)]

    def __call__(self, xs):
        for layer in self.layers:
            xs = layer(xs)
        return xs

    def parameters(self):
        return [p for layer in self.layers for p in layer.parameters()]


def descend(model, points, targets, rate):
    """Take one step of gradient descent on the mean squared error. Return the loss before it."""
    misses = [model(point)[0] - target for point, target in zip(points, targets, strict=True)]
    loss = sum(miss**2 for miss in misses) / len(misses)
    for p in model.parameters():
        p.grad = 0.0
    loss.backward()
    for p in model.parameters():
        p.data -= rate * p.grad
    return loss.data
