"""Answers written from the notebook alone."""


# %%
@course.exercise("unbroadcast")
def unbroadcast(array, shape):
    while array.ndim > len(shape):
        array = array.sum(axis=0)
    for axis, size in enumerate(shape):
        if size == 1:
            array = array.sum(axis=axis, keepdims=True)
    return array


# %%
@course.exercise("spread")
def spread(grad, x, axis, keepdims):
    if keepdims or axis is None:
        return broadcast_like(grad, x)
    return broadcast_like(expand_dims(grad, axis), x)


# %%
@course.exercise("mean_backward")
def mean_backward(self, grad, x):
    copies = spread(grad, x, self.axis, self.keepdims)
    return (copies * (1 / count(x, self.axis)),)


# %%
@course.exercise("max_backward")
def max_backward(self, grad, x):
    winners = equal(x, mg.max(x, axis=self.axis, keepdims=True))
    how_many = mg.sum(winners, axis=self.axis, keepdims=self.keepdims)
    return (winners * spread(grad / how_many, x, self.axis, self.keepdims),)


# %%
@course.exercise("reshape_backward")
def reshape_backward(self, grad, x):
    back = reshape_like(grad, x)
    return (back,)


# %%
@course.exercise("inverse_permutation")
def inverse_permutation(axes):
    back = [0] * len(axes)
    for position, axis in enumerate(axes):
        back[axis] = position
    return tuple(back)


# %%
@course.exercise("matrix_gradients")
def matrix_gradients(grad, a, b, transpose_a, transpose_b):
    if transpose_a and transpose_b:
        return matmul(b, grad, True, True), matmul(grad, a, True, True)
    if transpose_a:
        return matmul(b, grad, False, True), a @ grad
    if transpose_b:
        return grad @ b, matmul(grad, a, True, False)
    return matmul(grad, b, False, True), matmul(a, grad, True, False)


# %%
@course.exercise("scatter_add")
def scatter_add(values, key, shape):
    total = np.zeros(shape)
    np.add.at(total, key, values)
    return total
