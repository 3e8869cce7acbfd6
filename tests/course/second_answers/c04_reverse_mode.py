"""Answers written from the notebook alone."""


# %%
@course.exercise("path_shares")
def path_shares(node, leaf, grad):
    found, waiting = [], [(node, grad)]
    while waiting:
        here, share = waiting.pop()
        if here is leaf:
            found.append(share)
        else:
            waiting.extend(contributions(here, share))
    return found


# %%
@course.exercise("add_up")
def add_up(parts):
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return add_up(parts[:half]) + add_up(parts[half:])


# %%
@course.exercise("backpropagate")
def backpropagate(order, seed):
    grads = {order[-1]: seed}
    for node in order[::-1]:
        if node not in grads:
            continue
        for source, part in contributions(node, grads[node]):
            grads[source] = grads[source] + part if source in grads else part
    return grads


# %%
@course.exercise("depending_on")
def depending_on(order, sources):
    kept = set(sources)
    for node in order:
        for source in node.inputs:
            if source in kept:
                kept.add(node)
    return [node for node in order if node in kept]


# %%
@course.exercise("reached_gradients")
def reached_gradients(output, sources, seed):
    order = depending_on(toposort([output]), sources)
    if len(order) == 0:
        return {}
    return backpropagate(order, seed)


# %%
@course.exercise("gradient_list")
def gradient_list(output, sources, seed):
    grads = reached_gradients(output, sources, seed)
    return [grads.get(source, zeros_like(source)) for source in sources]


# %%
@course.exercise("nth_derivative")
def nth_derivative(output, x, n):
    if n == 0:
        return output
    return mg.gradients(nth_derivative(output, x, n - 1), [x])[0]


# %%
@course.exercise("gradient_descent")
def gradient_descent(loss, x, start, rate, steps):
    moved = mg.Executor(x - rate * mg.gradients(loss, x))
    values = [start]
    while len(values) <= steps:
        values.append(float(moved.run({x: values[-1]})))
    return values
