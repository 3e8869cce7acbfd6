# %%
@course.exercise("leaked_examples")
def leaked_examples(train, test):
    seen = {tuple(x.ravel().tolist()) for x in train}
    return [i for i, x in enumerate(test) if tuple(x.ravel().tolist()) in seen]


# %%
@course.exercise("baseline_accuracy")
def baseline_accuracy(inputs, labels):
    x = inputs.reshape(len(inputs), -1).astype(float)
    classes = np.unique(labels[::2])
    means = [x[::2][labels[::2] == c].mean(axis=0) for c in classes]
    distances = np.array([((x[1::2] - m) ** 2).sum(axis=1) for m in means])
    return np.mean(classes[distances.argmin(axis=0)] == labels[1::2])


# %%
@course.exercise("call_faults")
def call_faults(model, inputs):
    model = copy.deepcopy(model)
    before = model.state_dict()
    one, two = model(inputs), model(inputs)
    after = model.state_dict()
    faults = []
    if not np.allclose(one, two, atol=1e-4):
        faults.append("random")
    elif not np.allclose(one[:2], model(inputs[:2]), atol=1e-4):
        faults.append("mixing")
    if any(not np.array_equal(before[k], after[k]) for k in before):
        faults.append("changing")
    return faults


# %%
def walk(module, prefix=""):
    for name, child in module.named_children():
        yield prefix + name, child
        yield from walk(child, prefix + name + ".")


@course.exercise("dead_fractions")
def dead_fractions(model, inputs):
    model = copy.deepcopy(model)
    model.eval()
    result = {}

    def make(name):
        def hook(module, ins, out):
            axes = tuple(a for a in range(out.ndim) if a != 1)
            result[name] = np.mean((out == 0).all(axis=axes))

        return hook

    for name, m in walk(model):
        if isinstance(m, nn.ReLU):
            m.register_forward_hook(make(name))
    model(inputs)
    return result


# %%
@course.exercise("stretched_nodes")
def stretched_nodes(loss):
    found = []
    for node in toposort([loss]):
        if node.inputs and node.op.broadcasts:
            if all(math.prod(node.shape) > math.prod(i.shape) for i in node.inputs):
                found.append(node)
    return found


# %%
@course.exercise("rate_sweep")
def rate_sweep(model, inputs, labels, rates):
    losses = []
    for rate in rates:
        trial = copy.deepcopy(model)
        step = mg.TrainStep(trial, mg.cross_entropy, optim.SGD(trial.parameters(), lr=rate))
        try:
            for _ in range(10):
                loss = step(inputs, labels)
        except FloatingPointError:
            loss = math.inf
        losses.append(loss)
    return losses


# %%
@course.exercise("mended_script")
def mended_script(model, inputs, labels):
    order = np.random.default_rng(0).permutation(len(inputs))
    inputs, labels = inputs[order], labels[order]
    held = len(inputs) // 5
    step = mg.TrainStep(model, mg.cross_entropy, optim.Adam(model.parameters(), lr=0.01))
    for epoch in range(5):
        for x, y in mg.data.batches(inputs[held:], labels[held:], 20):
            step(x, y)
    model.eval()
    return mg.accuracy(model(inputs[:held]), labels[:held])
