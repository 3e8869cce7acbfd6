"""The walk over a graph, shared by values and tensors."""


def users_first(root):
    """Return the nodes that `root` was made from, each after all of its users."""
    order, seen, stack = [], set(), [(root, False)]
    while stack:
        node, finished = stack.pop()
        if finished:
            order.append(node)
        elif id(node) not in seen:
            seen.add(id(node))
            stack.append((node, True))
            if node.op is not None:
                stack.extend((source, False) for source in node.op.inputs)
    return order[::-1]
