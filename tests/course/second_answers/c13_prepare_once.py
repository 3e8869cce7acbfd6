"""Answers written from the notebook alone."""


# %%
@course.exercise("infer_shapes")
def infer_shapes(order, known):
    shapes = {}
    for node in order:
        if node in known:
            shapes[node] = known[node]
        else:
            shapes[node] = node.op.shape(*[shapes[source] for source in node.inputs])
    return shapes


# %%
@course.exercise("lazy_linear")
def lazy_linear(x, weight):
    if not weight.is_filled:
        outputs, _ = weight.shape
        weight.data = init.kaiming_normal((outputs, x.shape[-1]))
    return x @ weight.T


# %%
@course.exercise("rewrite")
def rewrite(outputs, rule):
    new = {}
    for node in toposort(outputs):
        if node.inputs:
            new[node] = rule(with_inputs(node, [new[source] for source in node.inputs]))
        else:
            new[node] = rule(node)
    return [new[output] for output in outputs]


# %%
@course.exercise("fold_constants")
def fold_constants(node, run):
    values = [source.data for source in node.inputs if isinstance(source, Constant)]
    if len(values) == 0 or len(values) < len(node.inputs):
        return node
    return Constant(run(node, values))


# %%
@course.exercise("merge_twins")
def merge_twins(outputs):
    seen = {}

    def rule(node):
        key = (tuple(node.inputs), twin_key(node))
        if key not in seen:
            seen[key] = node
        return seen[key]

    return rewrite(outputs, rule)


# %%
@course.exercise("lifetimes")
def lifetimes(steps):
    touched = {}
    for number, values in enumerate(steps):
        for value in values:
            touched.setdefault(value, []).append(number)
    return {value: (min(numbers), max(numbers)) for value, numbers in touched.items()}


# %%
@course.exercise("choose_buffer")
def choose_buffer(free, size):
    for buffer in sorted(free):
        if buffer >= size:
            return buffer
    return max(free)
