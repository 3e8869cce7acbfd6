"""The exercises on ordering a graph and giving it values."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad import executor, graph, ops
from minigrad.course.checks.random_graphs import random_graph, shuffled_order
from minigrad.course.checks.trial import Failure, Trial
from minigrad.course.exercises import Chapter
from minigrad.executor import Executor
from minigrad.graph import Array, Constant, Node, Stored, Variable
from minigrad.nn import Parameter
from minigrad.ops.arithmetic import Add

chapter = Chapter(
    "02_executor",
    "The executor",
    imports="""import numpy as np
import minigrad as mg
from minigrad.graph import Constant, Stored, Variable""",
)

Values = Mapping[Node, Array]
Compute = Callable[[Node, list[Array]], Array]


def value_of(node: Node, known: Values) -> Array:
    """Return the value of `node`, by recursion.

    `known` is a dict with the value of every leaf. Leave it as it is. `node.op.forward(...)`
    computes any other node, given the value of each input as a separate argument.
    """
    if node in known:
        return known[node]
    return node.op.forward(*[value_of(source, known) for source in node.inputs])


def is_in_order(nodes: Sequence[Node]) -> bool:
    """Return True if every input of every node in the list stands earlier in the list.

    An input that is missing from the list doesn't stand earlier. No node is listed twice.
    """
    earlier = set()
    for node in nodes:
        if not all(source in earlier for source in node.inputs):
            return False
        earlier.add(node)
    return True


def run_something() -> object:
    x = Variable("x")
    return Executor(x * x + 1).run({x: 2.0})


@chapter.exercise(
    "value_of",
    value_of,
    kind="study",
    minutes=10,
    hints=[
        "A recursion needs a case in which it stops. Which nodes need no computing?",
        "For any other node, you need the values of its inputs, and you have a function for that.",
        "Look a leaf up in `known`. Otherwise collect `value_of` each input in a list, and call "
        "`node.op.forward` with a star before that list.",
    ],
)
def recursion(trial: Trial) -> None:
    """Leaves, small formulas and random graphs all get the right value."""
    x, y = Variable("x"), Variable("y")
    known = {x: np.array(5.0), y: np.array(2.0)}
    outputs = [x - y, x, (x - y) * x, ops.exp(-y), ops.where(x > y, x, y)]
    outputs += [random_graph(trial.rng, [x, y], 8)[-1] for _ in range(5)]
    for output in outputs:
        trial.compare(trial.call(output, known), Executor(output).run(known))


@recursion.mistake("`forward` got nodes, so it built a new node. It needs the inputs' values.")
def forwards_nodes(node: Node, known: Values) -> Array:
    return known[node] if node in known else node.op.forward(*node.inputs)


@recursion.mistake("`forward` got one list. A star passes its items separately: `forward(*items)`.")
def forgets_the_star(node: Node, known: Values) -> Array:
    if node in known:
        return known[node]
    return node.op.forward([forgets_the_star(source, known) for source in node.inputs])


@recursion.mistake("an input may be a computed node, which `known` lacks. Ask `value_of` for it.")
def goes_one_level(node: Node, known: Values) -> Array:
    return known[node] if node in known else node.op.forward(*[known[n] for n in node.inputs])


@recursion.mistake("the recursion never stops at a leaf, whose `op` is None. Look leaves up first.")
def has_no_base_case(node: Node, known: Values) -> Array:
    return node.op.forward(*[has_no_base_case(source, known) for source in node.inputs])


@chapter.exercise(
    "is_in_order",
    is_in_order,
    kind="study",
    minutes=8,
    hints=[
        "Read the list from the left, as if you were computing it. When would you be stuck?",
        "Keep a set of the nodes that you have passed.",
        "At each node, return False if any of its inputs is not in the set. Otherwise add the "
        "node to the set. If you reach the end, return True.",
    ],
)
def ordering(trial: Trial) -> None:
    """Every arrangement of a small graph is judged rightly, as are lists that lack a node."""
    x, y = Variable("x"), Variable("y")
    total = x + y
    square = total * total
    lists = [[x, y, total], [total, x, y], [x, total, y], [x, y, square], []]
    lists += map(list, itertools.permutations([x, y, total, square]))
    for _ in range(5):
        order = shuffled_order(trial.rng, random_graph(trial.rng, [x, y], 8))
        lists += [order, order[1:], [order[-1], *order[:-1]]]
    for nodes in lists:
        trial.compare(trial.call(nodes), is_in_order(nodes))


@ordering.mistake("being somewhere in the list is not enough. An input must stand before its user.")
def anywhere(nodes: Sequence[Node]) -> bool:
    return all(source in nodes for node in nodes for source in node.inputs)


@ordering.mistake("one input that stands earlier is not enough. All of them must.")
def any_input(nodes: Sequence[Node]) -> bool:
    return all(
        not node.inputs or any(source in nodes[:position] for source in node.inputs)
        for position, node in enumerate(nodes)
    )


@ordering.mistake("an input that is missing from the list was let through.")
def only_looks_ahead(nodes: Sequence[Node]) -> bool:
    return not any(source in nodes[i:] for i, node in enumerate(nodes) for source in node.inputs)


def doubling_chain(length: int) -> Node:
    """Return x doubled again and again, in nodes that object to being visited over and over."""
    visits = itertools.count()

    class Watched(Node):
        __slots__ = ()

        def __getattribute__(self, name: str) -> Any:
            if name == "inputs" and next(visits) == 50_000:
                raise Failure(f"Your function made 50,000 visits to {length + 1} nodes.")
            return super().__getattribute__(name)

    node: Node = Variable("x")
    for _ in range(length):
        node = Watched(Add(), [node, node])
    return node


@chapter.exercise(
    "toposort",
    graph.toposort,
    kind="builder",
    minutes=25,
    hints=[
        "Keep your own stack: a list of nodes that are waiting, starting with the outputs. The "
        "node on top can join the order only when all of its inputs have.",
        "Look at the top node without removing it. If some of its inputs are not done, push "
        "those. You will come back to it when they are.",
        "While the stack isn't empty: if the top node is done already, pop it. If it has inputs "
        "that aren't done, push them. Otherwise pop it, append it to the order, and put it in a "
        "set of nodes that are done.",
    ],
    use=run_something,
)
def toposort(trial: Trial) -> None:
    """The order is valid for shared nodes, several outputs, and a graph 3,000 nodes deep."""
    x, y = Variable("x"), Variable("y")
    inner = ops.exp(x)
    cases: list[list[Node]] = [[x + y], [x * x], [inner + ops.sin(inner)], [ops.sin(inner) + inner]]
    cases += [[x], [inner, y], [inner, inner + 1, inner], []]
    for _ in range(8):
        nodes = random_graph(trial.rng, [x, y], 10)
        cases.append([nodes[position] for position in trial.rng.integers(5, len(nodes), 3)])
    deep: Node = x
    for _ in range(3000):
        deep = -deep
    cases += [[doubling_chain(40)], [deep]]
    for outputs in cases:
        order, expected = trial.call(outputs), graph.toposort(outputs)
        is_list = isinstance(order, list) and all(isinstance(node, Node) for node in order)
        trial.require(is_list, "The result should be a list of nodes.", actual=order)
        for holds, problem in [
            (len(set(order)) == len(order), "A node is listed more than once."),
            (set(order) >= set(expected), "A node that is needed is missing."),
            (set(order) <= set(expected), "A node is listed that the outputs don't need."),
            (is_in_order(order), "A node stands before one of its inputs."),
        ]:
            trial.require(holds, f"{problem} Any valid order will do.", expected, order)


def discovered(outputs: list[Node]) -> list[Node]:
    found = list(dict.fromkeys(outputs))
    for node in found:
        found += [source for source in dict.fromkeys(node.inputs) if source not in found]
    return found


def every_visit(outputs: Sequence[Node]) -> list[Node]:
    return [each for node in outputs for each in [*every_visit(node.inputs), node]]


@toposort.mistake("the nodes are listed as they are found, outputs first. Inputs must come first.")
def outputs_first(outputs: list[Node]) -> list[Node]:
    return discovered(outputs)


@toposort.mistake(
    "reversing the order in which nodes are found fails when a node is reached by a short path "
    "and by a long one. List a node only once all of its inputs are listed."
)
def reverses_discovery(outputs: list[Node]) -> list[Node]:
    return discovered(outputs)[::-1]


@toposort.mistake(
    "`stack = outputs` gives the caller's list a second name, so popping the stack empties that "
    "list. Work on a copy: `list(outputs)`."
)
def empties_outputs(outputs: list[Node]) -> list[Node]:
    stack, found = outputs, []
    while stack:
        found += discovered([stack.pop()])
    return found


@toposort.mistake("a shared node is listed each time it is reached. Keep a set of those done.")
def repeats(outputs: list[Node]) -> list[Node]:
    return every_visit(outputs)


@toposort.mistake(
    "repeats are dropped from the result, but every path is still walked. Don't go into a node "
    "that is done already."
)
def walks_every_path(outputs: list[Node]) -> list[Node]:
    return list(dict.fromkeys(every_visit(outputs)))


@toposort.mistake(
    "the order is right, but Python stops a recursion about 1,000 calls deep, and real graphs "
    "are deeper. Keep the waiting nodes in a list of your own."
)
def recurses(outputs: list[Node]) -> list[Node]:
    order: dict[Node, None] = {}

    def visit(nodes: Sequence[Node]) -> None:
        for node in nodes:
            if node not in order:
                visit(node.inputs)
                order[node] = None

    visit(outputs)
    return list(order)


@chapter.exercise(
    "evaluate",
    executor.evaluate,
    kind="builder",
    minutes=12,
    hints=[
        "The order has done the hard part: when you reach a node, its inputs have values already.",
        "Start from a copy of `given`, and add one entry for each node that lacks one.",
        "For each node in `order` that has no value: look up its inputs' values, in order, pass "
        "that list to `compute`, and store what comes back.",
    ],
    use=run_something,
)
def evaluate(trial: Trial) -> None:
    """Every value is right, each node is computed once, and a given value is never replaced."""
    computed: list[Node] = []

    def compute(node: Node, inputs: list[Array]) -> Array:
        trial.require(node.op is not None, "`compute` was called on a leaf, which has no op.")
        is_arrays = not any(isinstance(value, Node) for value in inputs)
        trial.require(is_arrays, "`compute` was given nodes where it needs values.")
        computed.append(node)
        return np.asarray(node.op.forward(*inputs))

    x, y = Variable("x"), Variable("y")
    leaves: dict[Node, Array] = {x: np.array(5.0), y: np.array(2.0)}
    gap = x - y
    cases = [([x, y, gap], leaves), ([y, x, gap, gap * gap], leaves)]
    cases.append(([gap, x, gap * x], {x: leaves[x], gap: np.array(0.0)}))
    cases.append(([x, y, gap, gap + x], leaves | {gap: np.array(10.0)}))
    cases += [
        (shuffled_order(trial.rng, random_graph(trial.rng, [x, y], 10)), leaves) for _ in range(5)
    ]
    for order, given in cases:
        expected = executor.evaluate(order, given, compute)
        computed.clear()
        trial.compare(trial.call(order, dict(given), compute), expected)
        problem = "Each node without a value should go through `compute` exactly once."
        trial.require(len(computed) == len(order) - len(given), problem, actual=computed)


@evaluate.mistake("the values were added to `given` itself. Work on a copy: `dict(given)`.")
def fills_given(order: list[Node], given: dict[Node, Array], compute: Compute) -> Values:
    for node in order:
        if node not in given:
            given[node] = compute(node, [given[source] for source in node.inputs])
    return given


@evaluate.mistake("not only leaves may be given. Skip any node that has a value.")
def skips_only_leaves(order: list[Node], given: Values, compute: Compute) -> Values:
    values = dict(given)
    for node in (node for node in order if node.inputs):
        values[node] = compute(node, [values[source] for source in node.inputs])
    return values


@evaluate.mistake("`node.inputs` holds nodes. Look each one up in your dict of values.")
def passes_nodes(order: list[Node], given: Values, compute: Callable[..., Array]) -> Values:
    return {node: given[node] if node in given else compute(node, node.inputs) for node in order}


@chapter.exercise(
    "leaf_values",
    executor.leaf_values,
    kind="builder",
    minutes=8,
    hints=[
        "Go through `order`, not through `fed`: the caller may feed more than this graph uses.",
        "Each node falls into one of three cases, which the docstring gives in order.",
        "If the node is in `fed`, take that value. If not, and `isinstance(node, Stored)`, take "
        "its `.data`. Otherwise do nothing.",
    ],
    use=run_something,
)
def leaf_values(trial: Trial) -> None:
    """Feeds come first, stored leaves of every kind follow, and nothing else gets a value."""
    x, unused, two, weight = Variable("x"), Variable("unused"), Constant(2.0), Parameter(3.0)
    value, product = trial.rng.normal(size=2), x * two
    cases: list[tuple[list[Node], Values]] = [
        ([x, two, product], {x: value}),
        ([x, two, product], {x: value, two: np.array(0.0)}),
        ([x, weight, x * weight], {x: value}),
        ([x], {x: value, unused: -value}),
        ([product, -product], {product: value}),
        ([x, two, product], {}),
    ]
    for order, fed in cases:
        trial.compare(trial.call(order, dict(fed)), executor.leaf_values(order, fed))


@leaf_values.mistake("a stored value overrode one that was fed. A feed comes first.")
def stored_wins(order: list[Node], fed: Values) -> Values:
    stored = {node: node.data for node in order if isinstance(node, Stored)}
    return {node: fed[node] for node in order if node in fed} | stored


@leaf_values.mistake("constants are not the only leaves that carry data. Test for `Stored`.")
def only_constants(order: list[Node], fed: Values) -> Values:
    constants = {node: node.data for node in order if isinstance(node, Constant)}
    return constants | {node: fed[node] for node in order if node in fed}


@leaf_values.mistake("all of `fed` was copied, but only nodes in `order` belong in the result.")
def keeps_strays(order: list[Node], fed: Values) -> Values:
    return {**{node: node.data for node in order if isinstance(node, Stored)}, **fed}


@chapter.exercise(
    "needed",
    executor.needed,
    kind="builder",
    minutes=15,
    hints=[
        "Values flow forwards through the order. Which way does need flow?",
        "Go through `order` backwards with a set of wanted nodes, which starts as the outputs. By "
        "the time you reach a node, all of its users have had their say.",
        "A node that is wanted and not fed adds its inputs to the set. At the end, keep the nodes "
        "of `order` that are in the set.",
    ],
    use=run_something,
)
def needed(trial: Trial) -> None:
    """A fed node cuts off what only it used, on small, random and deep graphs."""
    x, y, one = Variable("x"), Variable("y"), np.array(1.0)
    inner = ops.exp(x)
    middle = ops.sin(inner)
    cases: list[tuple[list[Node], Values]] = [
        ([middle], {x: one}),
        ([middle], {inner: one}),
        ([middle * y], {middle: one, y: one}),
        ([middle * x], {middle: one, x: one}),
        ([middle * y], {middle * 2: one, y: one}),
    ]
    for _ in range(8):
        nodes = random_graph(trial.rng, [x, y], 10)
        cases.append((nodes[-2:], {nodes[n]: one for n in trial.rng.integers(len(nodes), size=4)}))
    deep: Node = x
    for _ in range(3000):
        deep = -deep
    cases += [([doubling_chain(40)], {}), ([deep], {x: one})]
    for outputs, fed in cases:
        order = shuffled_order(trial.rng, graph.toposort(outputs))
        trial.compare(trial.call(order, outputs, fed), executor.needed(order, outputs, fed))


@needed.mistake("need spreads from the outputs to the leaves. Go through `order` backwards.")
def goes_forwards(order: list[Node], outputs: list[Node], fed: Values) -> list[Node]:
    wanted = set(outputs)
    for node in order:
        wanted.update(node.inputs if node in wanted and node not in fed else [])
    return [node for node in order if node in wanted]


@needed.mistake("a fed node's inputs were kept. It has its value, so it needs none of them.")
def keeps_everything(order: list[Node], outputs: list[Node], fed: Values) -> list[Node]:
    return list(order)


@needed.mistake("a node that nobody wants still asked for its inputs. Only wanted nodes may ask.")
def everyone_asks(order: list[Node], outputs: list[Node], fed: Values) -> list[Node]:
    wanted = {source for node in order if node not in fed for source in node.inputs}
    return [node for node in order if node in wanted or node in outputs]
