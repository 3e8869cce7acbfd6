"""Networks made of single numbers."""

import random

from .scalar import Value


class Neuron:
    def __init__(self, inputs, linear=False):
        self.weights = [Value(random.uniform(-1, 1)) for _ in range(inputs)]
        self.bias, self.linear = Value(0), linear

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
        last = len(sizes) - 2
        self.layers = [Layer(sizes[i], sizes[i + 1], linear=i == last) for i in range(last + 1)]

    def __call__(self, xs):
        for layer in self.layers:
            xs = layer(xs)
        return xs

    def parameters(self):
        return [p for layer in self.layers for p in layer.parameters()]


def descend(model, points, targets, rate):
    """Take one step of gradient descent, and return the loss from before it."""
    for p in model.parameters():
        p.grad = 0.0
    loss = sum((model(x)[0] - y) ** 2 for x, y in zip(points, targets, strict=False)) / len(points)
    loss.backward()
    for p in model.parameters():
        p.data -= rate * p.grad
    return loss.data
