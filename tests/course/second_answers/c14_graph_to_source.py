"""Answers written from the notebook alone."""


# %%
@course.exercise("split_by_call")
def split_by_call(nodes, outer):
    groups = {}
    for node in nodes:
        path = []
        scope = node.scope
        while scope is not None:
            path.append(scope)
            scope = scope.parent
        for call in path:
            if call.parent is outer:
                if call not in groups:
                    groups[call] = []
                groups[call].append(node)
    return groups


# %%
@course.exercise("group_inputs")
def group_inputs(nodes):
    seen = set(nodes)
    found = []
    for node in nodes:
        for source in node.inputs:
            if source not in seen:
                seen.add(source)
                found.append(source)
    return found


# %%
@course.exercise("group_outputs")
def group_outputs(nodes, users, results):
    inside = set(nodes)
    wanted = []
    for node in nodes:
        if node in results or set(users[node]) - inside:
            wanted.append(node)
    return wanted


# %%
@course.exercise("is_chain")
def is_chain(steps, inputs, outputs):
    given = [inputs] + [step.outputs for step in steps]
    taken = [step.inputs for step in steps] + [outputs]
    for i in range(len(given)):
        if len(given[i]) != 1 or len(taken[i]) != 1 or given[i][0] is not taken[i][0]:
            return False
    return True


# %%
@course.exercise("group_signature")
def group_signature(steps, inputs, outputs):
    number = {node: i for i, node in enumerate(inputs)}
    lines = [f"{len(inputs)} inputs"]
    for step in steps:
        reads = [number[node] for node in step.inputs]
        for node in step.outputs:
            number[node] = len(number)
        gives = [number[node] for node in step.outputs]
        lines.append(f"{step.label!r} reads {reads} and gives {gives}")
    lines.append(f"return {[number[node] for node in outputs]}")
    return "\n".join(lines)


# %%
@course.exercise("varying_columns")
def varying_columns(rows):
    columns, names = [], []
    for key in rows[0]:
        column = [literal(row[key]) for row in rows]
        if len(set(column)) == 1:
            continue
        if column in columns:
            names[columns.index(column)].append(key)
        else:
            columns.append(column)
            names.append([key])
    return names


# %%
@course.exercise("write_call")
def write_call(callee, settings, variables):
    parts = []
    for setting in settings:
        text = variables[setting.name] if setting.name in variables else literal(setting.value)
        if setting.default is REQUIRED:
            parts.append(text)
        elif text != literal(setting.default):
            parts.append(setting.name + "=" + text)
    return callee + "(" + ", ".join(parts) + ")"
