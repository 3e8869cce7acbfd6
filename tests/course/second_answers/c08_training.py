"""Answers written from the notebook alone."""


# %%
@course.exercise("split_into_batches")
def split_into_batches(order, batch_size):
    batches = []
    while len(order) > 0:
        batches.append(order[:batch_size])
        order = order[batch_size:]
    return batches


# %%
@course.exercise("descend")
def descend(weight, direction, lr):
    weight[:] = weight - lr * direction


# %%
@course.exercise("channel_statistics")
def channel_statistics(data):
    means, deviations = [], []
    for channel in range(data.shape[1]):
        values = data[:, channel]
        deviation = np.std(values)
        means.append(np.mean(values))
        deviations.append(deviation if deviation != 0 else 1)
    return np.array(means), np.array(deviations)


# %%
@course.exercise("kaiming_normal")
def kaiming_normal(shape):
    variance = 2 / fan_in(shape)
    return normal(shape, 1) * np.sqrt(variance)


# %%
@course.exercise("gather_momentum")
def gather_momentum(velocity, grad, momentum):
    velocity[:] = momentum * velocity + grad


# %%
@course.exercise("adam_direction")
def adam_direction(mean, square, step, betas, eps):
    beta1, beta2 = betas
    m_hat = mean / (1 - beta1**step)
    q_hat = square / (1 - beta2**step)
    return m_hat / (q_hat**0.5 + eps)


# %%
@course.exercise("one_step")
def one_step(model, optimizer, images, labels):
    x, y = mg.Variable("x"), mg.Variable("y")
    loss = mg.cross_entropy(model(x), y)
    parameters = list(model.parameters())
    results = mg.Executor([loss, *mg.gradients(loss, parameters)]).run({x: images, y: labels})
    for i, parameter in enumerate(parameters):
        parameter.grad = results[i + 1]
    optimizer.step()
    return results[0]
