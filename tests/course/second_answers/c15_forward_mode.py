"""Answers written from the notebook alone."""


# %%
@course.exercise("dual_quotient")
def dual_quotient(a, b):
    value = a[0] / b[0]
    return value, (a[1] - value * b[1]) / b[0]


# %%
@course.exercise("node_tangent")
def node_tangent(node, tangents):
    grad = zeros_like(node)
    pairs = []
    for source, share in contributions(node, grad):
        if source in tangents:
            pairs.append((share, tangents[source]))
    if not pairs:
        return None
    return pull_back(pairs, grad)


# %%
@course.exercise("forward_sweep")
def forward_sweep(order, seeds):
    tangents = seeds.copy()
    for node in order:
        if node.op is None:
            continue
        rate = node_tangent(node, tangents)
        if rate is None:
            continue
        if node in seeds:
            rate = rate + seeds[node]
        tangents[node] = rate
    return tangents


# %%
@course.exercise("jacobian_columns")
def jacobian_columns(output, x):
    columns = []
    for unit in unit_arrays(x.shape):
        columns.append(jvp([output], [x], [unit])[0])
    return columns


# %%
@course.exercise("jacobian_rows")
def jacobian_rows(output, x):
    rows = []
    for unit in unit_arrays(output.shape):
        rows.append(gradients(output, x, unit))
    return rows


# %%
@course.exercise("hessian_product")
def hessian_product(output, inputs, vectors):
    grads = [gradients(output, each) for each in inputs]
    return list(jvp(grads, inputs, vectors))


# %%
@course.exercise("newton_step")
def newton_step(loss, x, point):
    grad = gradients(loss, x)
    g = Executor(grad).run({x: point})
    hessian = Executor(jacobian(grad, x)).run({x: point})
    return np.array(point) - np.linalg.solve(hessian, g)
