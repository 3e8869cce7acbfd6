"""Answers written from the notebook alone."""


# %%
@course.exercise("central_difference")
def central_difference(f, x, h):
    right, left = f(x + h), f(x - h)
    return 0.5 * (right - left) / h


# %%
@course.exercise("numerical_gradient")
def numerical_gradient(f, point, h):
    slopes = []
    for i in range(len(point)):
        up, down = np.array(point, dtype=float), np.array(point, dtype=float)
        up[i] += h
        down[i] -= h
        slopes.append((f(up) - f(down)) / (2 * h))
    return np.array(slopes)


# %%
@course.exercise("add_backward")
def add_backward(self, grad, a, b):
    return (grad * 1, grad * 1)


# %%
@course.exercise("multiply_backward")
def multiply_backward(self, grad, a, b):
    return (b * grad, a * grad)


# %%
@course.exercise("divide_backward")
def divide_backward(self, grad, a, b):
    return (grad * b**-1, grad * (-a / b**2))


# %%
@course.exercise("tanh_backward")
def tanh_backward(self, grad, x):
    return (grad - grad * tanh(x) * tanh(x),)


# %%
@course.exercise("power_backward")
def power_backward(self, grad, x):
    n = self.exponent
    if n == 0:
        return (grad * 0,)
    return (n * x ** (n - 1) * grad,)


# %%
@course.exercise("chain_gradient")
def chain_gradient(output):
    node, grad = output, mg.constant(1)
    while not isinstance(node, Variable):
        grads = node.op.backward(grad, *node.inputs)
        position = 1 if isinstance(node.inputs[0], Constant) else 0
        node, grad = node.inputs[position], grads[position]
    return grad
