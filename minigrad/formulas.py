"""A graph written as a formula, with only the brackets that it needs."""

from __future__ import annotations

from minigrad.graph import Node, short_names, toposort

# Python's precedence, from the loosest to the tightest. Names and calls are atoms.
COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(1, 7)
PRECEDENCE = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "@": PRODUCT, "-x": SIGN, "**": POWER}
PRECEDENCE |= dict.fromkeys(["<", "<=", ">", ">="], COMPARISON)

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
            parts[node] = names[node], SIGN if names[node][:1] == "-" else ATOM
            continue
        operands = [
            f"({text})" if level < least_precedence(node.op.symbol, position) else text
            for position, (text, level) in enumerate(parts[source] for source in node.inputs)
        ]
        text = node.op.spell(*operands)
        parts[node] = text, PRECEDENCE.get(node.op.symbol, ATOM)
        if len(text) > LONGEST_PART and node is not output:
            definitions.append(f"  where {names[node]} = {text}")
            parts[node] = names[node], ATOM
    return "\n".join([parts[output][0], *reversed(definitions)])


def least_precedence(symbol: str, position: int) -> int:
    """Return the precedence that an operator's operand must have to go without brackets."""
    if symbol not in PRECEDENCE:
        return ATOM if (symbol, position) == ("[]", 0) else 0
    level = PRECEDENCE[symbol]
    if level == POWER and position == 1:
        return SIGN
    groups_from_the_left = level in (SUM, PRODUCT)
    return level if groups_from_the_left and position == 0 else level + 1
