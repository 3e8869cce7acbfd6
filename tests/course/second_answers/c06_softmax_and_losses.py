"""Answers written from the notebook alone."""


# %%
@course.exercise("relu_backward")
def relu_backward(self, grad, x):
    gate = x > 0
    return (gate * grad,)


# %%
@course.exercise("sigmoid_forward")
def sigmoid_forward(self, x):
    result = np.empty_like(x)
    high = x >= 0
    result[high] = 1 / (1 + np.exp(-x[high]))
    result[~high] = np.exp(x[~high]) / (1 + np.exp(x[~high]))
    return result


# %%
@course.exercise("softmax_forward")
def softmax_forward(self, x):
    largest = np.max(x, axis=self.axis, keepdims=True)
    powers = np.exp(x - largest)
    return powers / np.sum(powers, axis=self.axis, keepdims=True)


# %%
@course.exercise("softmax_jacobian")
def softmax_jacobian(p):
    table = np.zeros((len(p), len(p)))
    for i in range(len(p)):
        for j in range(len(p)):
            table[i, j] = -p[i] * p[j]
        table[i, i] += p[i]
    return table


# %%
@course.exercise("softmax_backward")
def softmax_backward(self, grad, x):
    p = softmax(x, self.axis)
    weighted = grad * p
    return (weighted - p * mg.sum(weighted, self.axis, keepdims=True),)


# %%
@course.exercise("log_sum_exp")
def log_sum_exp(x, axis):
    m = np.max(x, axis=axis, keepdims=True)
    total = np.sum(np.exp(x - m), axis=axis)
    return m + np.expand_dims(np.log(total), axis)


# %%
@course.exercise("cross_entropy_forward")
def cross_entropy_forward(self, logits, target):
    log_p = LogSoftmax(self.axis).forward(logits)
    log_p[target == 0] = 0
    return np.sum(-target * log_p, axis=self.axis)


# %%
@course.exercise("cross_entropy_slope")
def cross_entropy_slope(logits, target, axis):
    total = mg.sum(target, axis, keepdims=True)
    return -target + total * softmax(logits, axis)
