"""Answers written from the notebook alone."""


# %%
@course.exercise("value_of")
def value_of(node, known):
    if node.op is None:
        return known[node]
    arguments = []
    for source in node.inputs:
        arguments.append(value_of(source, known))
    return node.op.forward(*arguments)


# %%
@course.exercise("is_in_order")
def is_in_order(nodes):
    for position, node in enumerate(nodes):
        for source in node.inputs:
            if source not in nodes[:position]:
                return False
    return True


# %%
@course.exercise("toposort")
def toposort(outputs):
    stack, order, done = list(outputs), [], set()
    while len(stack) > 0:
        top = stack[-1]
        if top in done:
            stack.pop()
            continue
        waiting = [source for source in top.inputs if source not in done]
        if waiting:
            stack += waiting
        else:
            order.append(stack.pop())
            done.add(top)
    return order


# %%
@course.exercise("evaluate")
def evaluate(order, given, compute):
    values = {}
    for node in order:
        if node in given:
            values[node] = given[node]
        else:
            values[node] = compute(node, [values[source] for source in node.inputs])
    return values


# %%
@course.exercise("leaf_values")
def leaf_values(order, fed):
    values = {node: node.data for node in order if isinstance(node, Stored)}
    for node in order:
        if node in fed:
            values[node] = fed[node]
    return values


# %%
@course.exercise("needed")
def needed(order, outputs, fed):
    wanted, kept = set(outputs), []
    for node in order[::-1]:
        if node not in wanted:
            continue
        kept.append(node)
        if node not in fed:
            for source in node.inputs:
                wanted.add(source)
    kept.reverse()
    return kept
