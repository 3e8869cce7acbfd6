"""The exercises on ordering a graph and giving it values."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad import executor, graph, ops
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.random_graphs import (
    TOO_DEEP,
    compare_selection,
    long_chain,
    random_graph,
    shuffled_order,
)
from minigrad.course.checks.reprs import describe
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
    compare_cases(trial, [(output, known) for output in [x - y, x, (x - y) * x, y / (x * x)]])
    with trial.diagnosing("it works for ops with two inputs, but an op may have one, or three."):
        compare_cases(trial, [(ops.exp(-y), known), (ops.where(x > y, x, y), known)])
    compare_cases(trial, [(random_graph(trial.rng, [x, y], 8)[-1], known) for _ in range(5)])


@recursion.mistake(
    "the result is a node. Did `forward` get the input nodes? It needs their values."
)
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


@recursion.mistake(
    "computed values were stored in `known`, which belongs to the caller. Only read from it."
)
def remembers_in_known(node: Node, known: dict[Node, Array]) -> Array:
    if node not in known:
        known[node] = node.op.forward(*[remembers_in_known(n, known) for n in node.inputs])
    return known[node]


MISSING_INPUT = "an input that is missing from the list was let through."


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

    def check(nodes: list[Node]) -> None:
        expected, found = is_in_order(nodes), trial.call(nodes)
        if expected:
            diagnosis = (
                "a list was refused although every input stands before the node that uses it."
            )
        elif set(graph.toposort(nodes)) == set(nodes):
            diagnosis = (
                "an input that stands after its user was let through. Look at every input of every "
                "node before you return True."
            )
        else:
            diagnosis = MISSING_INPUT
        with trial.diagnosing(diagnosis if isinstance(found, bool | np.bool_) else ""):
            trial.compare(found, expected)

    x, y = Variable("x"), Variable("y")
    total = x + y
    square = total * total
    lists = [[x, y, total], [total, x, y], [x, total, y], [x, y, square]]
    lists += map(list, itertools.permutations([x, y, total, square]))
    for _ in range(5):
        order = shuffled_order(trial.rng, random_graph(trial.rng, [x, y], 8))
        lists += [order, order[1:], [order[-1], *order[:-1]]]
    for nodes in lists:
        check(nodes)
    with trial.diagnosing(
        "it works until the list is empty. No node is out of place in an empty list."
    ):
        compare_cases(trial, [[[]]])


@ordering.mistake("being somewhere in the list is not enough. An input must stand before its user.")
def anywhere(nodes: Sequence[Node]) -> bool:
    return all(source in nodes for node in nodes for source in node.inputs)


@ordering.mistake("one input that stands earlier is not enough. All of them must.")
def any_input(nodes: Sequence[Node]) -> bool:
    return all(
        not node.inputs or any(source in nodes[:position] for source in node.inputs)
        for position, node in enumerate(nodes)
    )


@ordering.mistake(MISSING_INPUT)
def only_looks_ahead(nodes: Sequence[Node]) -> bool:
    return not any(source in nodes[i:] for i, node in enumerate(nodes) for source in node.inputs)


@ordering.mistake("only a node's first input was looked at. All of them must stand earlier.")
def first_input_only(nodes: Sequence[Node]) -> bool:
    return all(set(node.inputs[:1]) <= set(nodes[:i]) for i, node in enumerate(nodes))


@ordering.mistake("the answer was settled by the first node. Is `return True` inside the loop?")
def first_node_only(nodes: Sequence[Node]) -> bool:
    return not (nodes and nodes[0].inputs)


@ordering.mistake(
    "no node with inputs is ever accepted. Is each node noted once you have passed it?"
)
def never_remembers(nodes: Sequence[Node]) -> bool:
    return not any(node.inputs for node in nodes)


def doubling_chain(length: int) -> Node:
    """Return x doubled again and again, in nodes that object to being visited over and over."""
    visits = itertools.count()

    class Watched(Node):
        __slots__ = ()

        def __getattribute__(self, name: str) -> Any:
            if name == "inputs" and next(visits) == 5000:
                raise Failure(f"Your function made 5,000 visits to {length + 1} nodes.")
            return super().__getattribute__(name)

    node: Node = Variable("x")
    for _ in range(length):
        node = Watched(Add(), [node, node])
    return node


WALKS_EVERY_PATH = (
    "it works on small graphs, but it goes into a shared node again for every path that leads "
    "there. Skip a node that you have dealt with."
)


def check_order(trial: Trial, outputs: list[Node]) -> None:
    """Stop the check unless the answer gives one of the valid orders for these outputs."""
    expected, order = graph.toposort(outputs), trial.call(outputs)
    is_list = isinstance(order, list) and all(isinstance(node, Node) for node in order)
    trial.require(is_list, "The result should be a list of nodes.", actual=order)
    listed = set(order)
    missing = [node for node in expected if node not in listed]
    for holds, problem, diagnosis in [
        (
            len(listed) == len(order),
            "A node is listed more than once.",
            "a node that is reached twice gets listed twice. Just before you list a node, test "
            "whether it is done already.",
        ),
        (not missing, f"These nodes are needed, but missing: {describe(missing[:4])}.", ""),
        (listed <= set(expected), "A node is listed that the outputs don't need.", ""),
        (
            is_in_order(order),
            "A node stands before one of its inputs.",
            "the nodes are all there, but one is listed too soon. Having seen an input is not "
            "enough: it must be in the list before its user is.",
        ),
    ]:
        with trial.diagnosing(diagnosis):
            trial.require(holds, f"{problem} Any valid order will do.", expected, order)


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
    """The order is valid for shared nodes, several outputs, and a very deep graph."""
    x, y = Variable("x"), Variable("y")
    inner = ops.exp(x)
    for output in [x + y, x * x, inner + ops.sin(inner), ops.sin(inner) + inner, x]:
        check_order(trial, [output])
    for _ in range(4):
        check_order(trial, random_graph(trial.rng, [x, y], 10)[-1:])
    with trial.diagnosing(
        "it works for one output, but not for every list of them. There may be several or none, "
        "and one may be needed by another, or be listed twice."
    ):
        cases: list[list[Node]] = [[inner, y], [inner, inner + 1, inner], []]
        for outputs in cases:
            check_order(trial, outputs)
    for _ in range(4):
        nodes = random_graph(trial.rng, [x, y], 10)
        check_order(trial, [nodes[position] for position in trial.rng.integers(5, len(nodes), 3)])
    with trial.diagnosing(WALKS_EVERY_PATH):
        check_order(trial, [doubling_chain(20)])
    with trial.diagnosing(TOO_DEEP):
        check_order(trial, [long_chain(x)])


def discovered(outputs: list[Node]) -> list[Node]:
    found, seen = list(dict.fromkeys(outputs)), set(outputs)
    for node in found:
        found += [source for source in dict.fromkeys(node.inputs) if source not in seen]
        seen.update(node.inputs)
    return found


def every_visit(outputs: Sequence[Node]) -> list[Node]:
    return [each for node in outputs for each in [*every_visit(node.inputs), node]]


@toposort.mistake(
    "the outputs come before their inputs. A node may be listed only after all of its inputs."
)
def outputs_first(outputs: list[Node]) -> list[Node]:
    return discovered(outputs)


@toposort.mistake(
    "a node that is reached by a short path and by a long one is listed too late, as happens if "
    "you reverse the order of discovery. List a node only once all of its inputs are listed."
)
def reverses_discovery(outputs: list[Node]) -> list[Node]:
    return discovered(outputs)[::-1]


@toposort.mistake(
    "the caller's list was emptied. `stack = outputs` only gives that list a second name, so work "
    "on a copy."
)
def empties_outputs(outputs: list[Node]) -> list[Node]:
    stack, found = outputs, []
    while stack:
        found += discovered([stack.pop()])
    return found


@toposort.mistake("a shared node is listed each time it is reached. Keep a set of those done.")
def repeats(outputs: list[Node]) -> list[Node]:
    return every_visit(outputs)


@toposort.mistake(WALKS_EVERY_PATH)
def walks_every_path(outputs: list[Node]) -> list[Node]:
    return list(dict.fromkeys(every_visit(outputs)))


@toposort.mistake(TOO_DEEP)
def recurses(outputs: list[Node]) -> list[Node]:
    order: dict[Node, None] = {}

    def visit(nodes: Sequence[Node]) -> None:
        for node in nodes:
            if node not in order:
                visit(node.inputs)
                order[node] = None

    visit(outputs)
    return list(order)


@toposort.mistake("the leaves are missing. They have no inputs, but they belong in the order too.")
def omits_leaves(outputs: list[Node]) -> list[Node]:
    return [node for node in recurses(outputs) if node.inputs]


@toposort.mistake("the outputs themselves are missing. They belong in the order too.")
def omits_outputs(outputs: list[Node]) -> list[Node]:
    return [node for node in recurses(outputs) if node not in outputs]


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
        """compute(node, inputs) = node.op.forward(*inputs)"""
        trial.require(node.op is not None, "`compute` was called on a leaf, which has no op.")
        is_arrays = not any(isinstance(value, Node) for value in inputs)
        trial.require(is_arrays, "`compute` was given nodes where it needs values.")
        computed.append(node)
        return np.asarray(node.op.forward(*inputs))

    def check(order: list[Node], given: dict[Node, Array]) -> None:
        expected = executor.evaluate(order, given, compute)
        computed.clear()
        trial.compare(trial.call(order, dict(given), compute), expected)
        problem = "Each node without a value should go through `compute` exactly once."
        trial.require(len(computed) == len(order) - len(given), problem, actual=computed)

    x, y = Variable("x"), Variable("y")
    leaves: dict[Node, Array] = {x: np.array(5.0), y: np.array(2.0)}
    gap = x - y
    check([x, y, gap], leaves)
    check([y, x, gap, gap * gap], leaves)
    for _ in range(5):
        check(shuffled_order(trial.rng, random_graph(trial.rng, [x, y], 10)), leaves)
    with trial.diagnosing(
        "it works when only leaves are given. But a computed node may be given too, and then keeps "
        "that value."
    ):
        check([x, y, gap, gap + x], leaves | {gap: np.array(10.0)})
        check([gap, x, gap * x], {x: leaves[x], gap: np.array(3.0)})
    with trial.diagnosing(
        "it works until a value is 0 or an array. To learn whether a node has a value, test the "
        "dict with `in`, and not the value itself."
    ):
        check([x, y, gap], {x: np.array(0.0), y: np.array([1.0, 2.0])})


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


@evaluate.mistake(
    "a leaf has its value in `given`, and no op. Compute only the nodes that have no value yet."
)
def computes_leaves(order: list[Node], given: dict[Node, Array], compute: Compute) -> Values:
    values = dict(given)
    for node in order:
        values[node] = compute(node, [values[source] for source in node.inputs])
    return values


@evaluate.mistake(
    "the values are right, but the op was run directly. Call `compute`, which also looks after "
    "types and errors."
)
def bypasses_compute(order: list[Node], given: dict[Node, Array], compute: Compute) -> Values:
    return fills_given(order, dict(given), lambda node, inputs: node.op.forward(*inputs))


@evaluate.mistake(
    "the given values are missing from the result. It should have every node of `order`."
)
def drops_the_given(order: list[Node], given: dict[Node, Array], compute: Compute) -> Values:
    values = fills_given(order, dict(given), compute)
    return {node: values[node] for node in order if node not in given}


@evaluate.mistake("this is the last node's value alone. Return the dict of all the values.")
def returns_the_last(order: list[Node], given: dict[Node, Array], compute: Compute) -> Array:
    return fills_given(order, dict(given), compute)[order[-1]]


@evaluate.mistake(
    "an input was looked up in `given`, which lacks the values that you have computed since."
)
def reads_only_given(order: list[Node], given: dict[Node, Array], compute: Compute) -> Values:
    todo = [node for node in order if node not in given]
    return given | {node: compute(node, [given[n] for n in node.inputs]) for node in todo}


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
    value, product = np.array([1.0, 4.0]), x * two
    compare_cases(trial, [([x, two, product], {x: value})])
    cases: list[tuple[list[Node], Values, str]] = [
        ([x, two, product], {x: value, two: np.array(0.0)}, "a stored node is fed a value"),
        ([x, weight, x * weight], {x: value}, "a stored leaf isn't a `Constant`"),
        ([x], {x: value, unused: -value}, "a node is fed that isn't in `order`"),
        ([product, -product], {product: value}, "a computed node is fed"),
        ([x, two, product], {}, "a variable isn't fed"),
    ]
    for order, fed, when in cases:
        with trial.diagnosing(f"it works for a fed variable and a constant, but not when {when}."):
            compare_cases(trial, [(order, fed)])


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


@leaf_values.mistake(
    "the stored leaves are missing. A constant that isn't fed starts with its `.data`."
)
def only_feeds(order: list[Node], fed: Values) -> Values:
    return {node: fed[node] for node in order if node in fed}


@leaf_values.mistake("a stored leaf got itself as its value. The array is in its `.data`.")
def stores_the_node(order: list[Node], fed: Values) -> Any:
    return {node: node for node in order if isinstance(node, Stored)} | dict(only_feeds(order, fed))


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

    def check(outputs: list[Node], *fed: Node) -> None:
        order = shuffled_order(trial.rng, graph.toposort(outputs))
        extra = "it is neither an output nor an input of a needed node that isn't fed."
        missing = "it is an output, or an input of a needed node that isn't fed."
        compare_selection(
            trial, order, outputs, dict.fromkeys(fed, one), extra=extra, missing=missing
        )

    check([middle], x)
    check([middle], inner)
    check([middle * y], middle, y)
    check([middle * x], middle, x)
    check([middle * y], middle * 2, y)
    check([middle, inner * y], inner, y)
    for _ in range(8):
        nodes = random_graph(trial.rng, [x, y], 10)
        check(nodes[-2:], *[nodes[n] for n in trial.rng.integers(len(nodes), size=4)])
    with trial.diagnosing(WALKS_EVERY_PATH):
        compare_cases(trial, [(graph.toposort([top := doubling_chain(20)]), [top], {})])
    with trial.diagnosing(TOO_DEEP):
        compare_cases(trial, [(graph.toposort([top := long_chain(x)]), [top], {x: one})])


def spread_need(order: list[Node], outputs: list[Node], fed: Values) -> list[Node]:
    """Do the work of `needed`, since known mistakes may not call the reference."""
    wanted = set(outputs)
    for node in order[::-1]:
        wanted.update(node.inputs if node in wanted and node not in fed else [])
    return [node for node in order if node in wanted]


@needed.mistake(
    "need got no further than the outputs' own inputs. It has to spread from the outputs all the "
    "way to the leaves: which way through `order` is that?"
)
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


@needed.mistake(
    "the fed nodes are missing. A fed node needs nothing itself, but it stays if something needs "
    "it."
)
def drops_fed_nodes(order: list[Node], outputs: list[Node], fed: Values) -> list[Node]:
    return [node for node in spread_need(order, outputs, fed) if node not in fed]


@needed.mistake("a fed node was kept though nothing needs it.")
def keeps_every_fed_node(order: list[Node], outputs: list[Node], fed: Values) -> list[Node]:
    return spread_need(order, [*outputs, *fed], fed)


@needed.mistake("only one of the outputs was followed. Each of them is needed.")
def first_output_only(order: list[Node], outputs: list[Node], fed: Values) -> list[Node]:
    return spread_need(order, outputs[:1], fed)
