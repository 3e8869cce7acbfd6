"""A graph written as a formula, with only the brackets that it needs."""

from __future__ import annotations

from minigrad.graph import Node, short_names, toposort

# How tightly each operator holds its operands. Names and calls hold tightest.
BINDING = {
    "<": 0,
    "<=": 0,
    ">": 0,
    ">=": 0,
    "+": 1,
    "-": 1,
    "*": 2,
    "/": 2,
    "@": 2,
    "-x": 3,
    "**": 4,
}
TIGHTEST = 5

# Written out in full, a graph that reuses its nodes can double in length at every step.
LONGEST_PART = 60


def formula(output: Node) -> str:
    """Write `output` as one expression. Long parts are named, and spelled out below it.

    >>> import minigrad as mg
    >>> x = mg.Variable("x")
    >>> mg.formula(mg.tanh(2 * (x + 1)) ** 2)
    'tanh(2 * (x + 1)) ** 2'
    """
    order = toposort([output])
    names = short_names(order)
    parts: dict[Node, tuple[str, int]] = {}
    definitions = []
    for node in order:
        if node.op is None:
            parts[node] = names[node], BINDING["-x"] if names[node][:1] == "-" else TIGHTEST
            continue
        operands = [
            f"({text})" if binding < least_binding(node, position) else text
            for position, (text, binding) in enumerate(parts[source] for source in node.inputs)
        ]
        text = node.op.spell(*operands)
        parts[node] = text, BINDING.get(node.op.symbol, TIGHTEST)
        if len(text) > LONGEST_PART and node is not output:
            definitions.append(f"  where {names[node]} = {text}")
            parts[node] = names[node], TIGHTEST
    return "\n".join([parts[output][0], *reversed(definitions)])


def least_binding(node: Node, position: int) -> int:
    """Return how tightly an input of `node` must hold together to go without brackets."""
    if node.op.name == "index" and position == 0:
        return TIGHTEST
    if node.op.symbol not in BINDING:
        return 0
    binding = BINDING[node.op.symbol]
    groups_from_the_left = binding in (BINDING["+"], BINDING["*"])
    return binding if groups_from_the_left and position == 0 else binding + 1
