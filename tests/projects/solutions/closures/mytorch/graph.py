"""The one thing that scalars and tensors share: the order in which to visit a graph."""


def topological_order(output):
    """List all that `output` was computed from, once each, with every node after its inputs.

    The search keeps its own stack, because a graph can be deeper than Python's.
    """
    order, seen, stack = [], set(), [(output, False)]
    while stack:
        node, inputs_are_done = stack.pop()
        if inputs_are_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack.extend((source, False) for source, _ in node.edges)
    return order
