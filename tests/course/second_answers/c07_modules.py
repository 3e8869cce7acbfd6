"""Answers written from the notebook alone."""


# %%
@course.exercise("linear")
def linear(x, weight, bias):
    y = x @ weight.T
    if bias is not None:
        y += bias
    return y


# %%
@course.exercise("sequential_forward")
def sequential_forward(self, x):
    values = [x]
    for module in self:
        values.append(module(values[-1]))
    return values[-1]


# %%
@course.exercise("register")
def register(members, name, value):
    if isinstance(value, (Module, State)):
        members[name] = value
    elif name in members:
        del members[name]


# %%
@course.exercise("named_members")
def named_members(module):
    found = []

    def visit(parent, path):
        for name, member in own_members(parent):
            found.append((".".join([*path, name]), member))
            if isinstance(member, Module):
                visit(member, [*path, name])

    visit(module, [])
    return found


# %%
@course.exercise("once_each")
def once_each(pairs):
    kept = []
    for i in range(len(pairs)):
        name, member = pairs[i]
        if not any(member is other for _, other in kept):
            kept.append((name, member))
    return kept


# %%
@course.exercise("state_dict")
def state_dict(self):
    nodes, snapshot = self.named_state(), {}
    for name in nodes:
        snapshot[name] = np.array(nodes[name].data)
    return snapshot


# %%
@course.exercise("misfits")
def misfits(wanted, found):
    missing, unexpected, misshapen = [], [], []
    for name in sorted(set(wanted) | set(found)):
        if name not in found:
            missing.append(name)
        elif name not in wanted:
            unexpected.append(name)
        elif wanted[name] != found[name]:
            misshapen.append(name)
    return [missing, unexpected, misshapen]


# %%
@course.exercise("record_outputs")
def record_outputs(model, x):
    names = {child: name for name, child in model.named_children()}
    outputs = {}

    def hook(module, inputs, output):
        outputs[names[module]] = output

    handles = [child.register_forward_hook(hook) for child in names]
    model(x)
    for handle in handles:
        handle.remove()
    return outputs
