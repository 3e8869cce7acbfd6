"""The exercises on nodes, ops and operators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minigrad import graph, ops
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import OPERATORS, Constant, Node, Op, Operand, Variable, toposort
from minigrad.nn import Parameter
from minigrad.ops.arithmetic import Add, Divide, Multiply, Negate, Subtract, Where

chapter = Chapter(
    "01_graphs",
    "Graphs",
    imports="""import numpy as np
import minigrad as mg
from minigrad.graph import OPERATORS, Constant, Node, Op, Variable, as_node
from minigrad.ops.arithmetic import Add, Divide, Multiply, Subtract""",
)


def squared_difference(a: Node, b: Node) -> Node:
    """Return a graph for (a - b) * (a - b), in which the subtraction is done only once.

    `a` and `b` are nodes. Build each new node with `Node(op, inputs)`.
    """
    difference = Node(Subtract(), [a, b])
    return Node(Multiply(), [difference, difference])


def polynomial(x: Node, coefficients: Sequence[float]) -> Node:
    """Return a node for the polynomial in `x` with these coefficients, highest power first.

    `coefficients` is a list of two or more numbers: [2, 0, 5] stands for 2x² + 0x + 5. Use no
    `**`, and at most one multiplication for each coefficient.
    """
    total = coefficients[0] * x + coefficients[1]
    for coefficient in coefficients[2:]:
        total = total * x + coefficient
    return total


def count_ops(output: Node, kind: type[Op]) -> int:
    return sum(isinstance(node.op, kind) for node in toposort([output]))


@chapter.exercise(
    "squared_difference",
    squared_difference,
    kind="study",
    minutes=8,
    hints=[
        "Draw it first. There are two leaves and two computed nodes. Which arrows do you need?",
        "Keep the subtraction's node in a Python variable, so that you can mention it twice.",
        "One `Node` has the op `Subtract()`. The other has `Multiply()`, and both places in its "
        "list of inputs hold the first one.",
    ],
)
def by_hand(trial: Trial) -> None:
    """The graph has the right value, and one subtraction that is used twice."""
    a, b = Variable("a"), Variable("b")
    result, expected = trial.call(a, b), squared_difference(a, b)
    for values in [np.array([5.0, 2.0]), trial.rng.normal(size=(2, 3))]:
        trial.compare_graphs(result, expected, {a: values[0], b: values[1]})
    trial.given, count = {"a": a, "b": b}, count_ops(result, Subtract)
    problem = f"The value is right, but the graph has {count} subtractions, where one would do."
    trial.require(count <= 1, problem, actual=result)


@by_hand.mistake("each call of `Node(...)` makes a new node. Build a - b once, and name it.")
def subtracts_twice(a: Node, b: Node) -> Node:
    return Node(Multiply(), [Node(Subtract(), [a, b]), Node(Subtract(), [a, b])])


@by_hand.mistake("this is only a - b. Return the node for the product: it leads to the rest.")
def returns_the_difference(a: Node, b: Node) -> Node:
    return Node(Subtract(), [a, b])


@by_hand.mistake("`Node` takes its inputs as one list: `Node(op, [a, b])`, not `Node(op, a, b)`.")
def forgets_the_list(a: Node, b: Node) -> Node:
    return Node(Subtract(), a, b)  # type: ignore[arg-type, call-arg]


@by_hand.mistake("an op is an object, not a class: write `Subtract()` with the brackets.")
def passes_the_class(a: Node, b: Node) -> Node:
    difference = Node(Subtract, [a, b])  # type: ignore[arg-type]
    return Node(Multiply, [difference, difference])  # type: ignore[arg-type]


@by_hand.mistake("this is a * b. Both inputs of the product should be the difference.")
def multiplies_the_leaves(a: Node, b: Node) -> Node:
    return Node(Multiply(), [a, b])


@by_hand.mistake("the difference was added to itself. A square is a product.")
def doubles(a: Node, b: Node) -> Node:
    difference = Node(Subtract(), [a, b])
    return Node(Add(), [difference, difference])


@by_hand.mistake("this is a² - b². Subtract first, and then multiply.")
def subtracts_squares(a: Node, b: Node) -> Node:
    return Node(Subtract(), [Node(Multiply(), [a, a]), Node(Multiply(), [b, b])])


@by_hand.mistake("a product needs two inputs, even when both are the same node.")
def one_factor(a: Node, b: Node) -> Node:
    return Node(Multiply(), [Node(Subtract(), [a, b])])


@chapter.exercise(
    "as_node",
    graph.as_node,
    kind="builder",
    minutes=5,
    hints=[
        "There are two cases. Which of them is easier to recognise?",
        "Numbers come in many types (int, float, NumPy's own, arrays, lists), so test for a node.",
        "`isinstance(value, Node)` is also true for subclasses such as `Variable` and `Constant`.",
    ],
    use=lambda: Variable("x") + 1,
)
def as_node(trial: Trial) -> None:
    """Nodes of every kind come back as they are. Numbers, lists and arrays become constants."""
    x = Variable("x")

    def check_wrapped(*values: Operand) -> None:
        for value in values:
            result = trial.call(value)
            problem = f"A value of type {type(value).__name__} should become a Constant."
            trial.require(isinstance(result, Constant), problem, actual=result)
            trial.compare(result.data, np.asarray(value), "The constant's data")

    def check_kept(*nodes: Node) -> None:
        for node in nodes:
            problem = "A node should come back as the very same object."
            trial.require(trial.call(node) is node, problem)

    check_wrapped(2.5)
    check_kept(x + 1)
    with trial.diagnosing(
        "it works for a computed node, but not for every kind of leaf. Variables, constants and "
        "parameters are all subclasses of `Node`."
    ):
        check_kept(x, Constant(1), Parameter(1))
    with trial.diagnosing(
        "it works for 2.5, but not for every value. Whatever isn't a node needs wrapping as it is: "
        "integers, NumPy's numbers, arrays and lists too."
    ):
        check_wrapped(0, np.float32(3), trial.rng.normal(size=3), [1.0, 2.0])


@as_node.mistake("a node was wrapped too. Only values that aren't nodes yet need a `Constant`.")
def always_wraps(value: Operand) -> Node:
    return Constant(value)


@as_node.mistake(
    "a `Variable` was wrapped, but it is a node too. `isinstance` sees subclasses, which "
    "`type(...)` misses."
)
def exact_type(value: Operand) -> Node:
    return value if type(value) is Node else Constant(value)


@as_node.mistake("only Python's own numbers were wrapped. Wrap everything that isn't a node.")
def lists_the_numbers(value: Operand) -> Node:
    return Constant(value) if isinstance(value, int | float) else value


@as_node.mistake("a plain number came back as it was. It needs a `Constant` to hold it.")
def never_wraps(value: Operand) -> Node:
    return value


@as_node.mistake("a computed node was wrapped. Test for `Node`, which covers every kind.")
def only_leaves(value: Operand) -> Node:
    return value if isinstance(value, Variable | Constant) else Constant(value)


@chapter.exercise(
    "call_op",
    Op.__call__,
    kind="builder",
    minutes=8,
    hints=[
        "You built a node by hand with `Node(op, inputs)`. Here the op is `self`.",
        "`inputs` is a tuple of any length, and any of its items may be a plain number.",
        "Make a list in which `as_node` has been applied to each input, and hand it to `Node`.",
    ],
    use=lambda: ops.exp(Variable("x")),
)
def call_op(trial: Trial) -> None:
    """Ops with one, two and three inputs build a node, with the inputs wrapped and in order."""
    x, y, number = Variable("x"), Variable("y"), trial.rng.normal()

    def check(op: Op, *inputs: Operand) -> None:
        result = trial.call(op, *inputs)
        trial.require(isinstance(result, Node), "The result should be a node.", actual=result)
        trial.require(result.op is op, "The node's op should be `self`.", op, result.op)
        for node in result.inputs:
            trial.require(isinstance(node, Node), "Each input should be a node.", actual=node)
        held = [node.data if isinstance(node, Constant) else node for node in result.inputs]
        trial.compare(held, inputs, "The node's list of inputs")

    check(Subtract(), x, y)
    check(Multiply(), x, x)
    with trial.diagnosing(
        "it works for two nodes, but not when an input is a plain number. Each input has to become "
        "a node, in its own place."
    ):
        check(Subtract(), 2.0, x)
        check(Subtract(), x, 0)
        check(Subtract(), 5, 2)
    with trial.diagnosing("it works for two inputs, but an op may have one, or three."):
        check(Negate(), x)
        check(Where(), x > y, y, x)
    with trial.diagnosing("it works for numbers, but an array has to become a node too."):
        check(Where(), x > y, number, np.arange(3.0))
        check(Subtract(), x, np.float32(2))


@call_op.mistake("a plain number reached `Node`. Pass each input through `as_node` first.")
def leaves_numbers(self: Op, *inputs: Operand) -> Node:
    return Node(self, inputs)


@call_op.mistake("not every op has two inputs. Loop over `inputs`, however many there are.")
def assumes_two(self: Op, *inputs: Operand) -> Node:
    return Node(self, [graph.as_node(inputs[0]), graph.as_node(inputs[1])])


@call_op.mistake(
    "the whole tuple of inputs was treated as one value. Convert each input by itself."
)
def wraps_the_tuple(self: Op, *inputs: Operand) -> Node:
    return Node(self, [graph.as_node(inputs)])


@call_op.mistake(
    "an input that is a node already was put in a `Constant`. `as_node` tells the two kinds apart."
)
def wraps_nodes_too(self: Op, *inputs: Operand) -> Node:
    return Node(self, [Constant(value) for value in inputs])


@call_op.mistake("`Node` takes its inputs as one list, not as separate arguments.")
def unpacks_inputs(self: Op, *inputs: Operand) -> Node:
    return Node(self, *map(graph.as_node, inputs))


@chapter.exercise(
    "node_sub",
    Node.__sub__,
    kind="builder",
    minutes=5,
    hints=[
        "Python turns `x - y` into `x.__sub__(y)`, so `self` is the left side.",
        '`OPERATORS["-"]` is an op, and calling an op builds a node. It wraps numbers for you.',
        "Call that op with the left side, then the right side, and return what it gives.",
    ],
    use=lambda: Variable("x") - 1,
)
def node_sub(trial: Trial) -> None:
    """Subtracting a node, a number or an array builds a graph with the right value."""
    x, y = Variable("x"), Variable("y")

    def check(*others: Operand) -> None:
        for other in others:
            trial.compare_graphs(trial.call(x, other), x - other, {x: 7.0, y: 2.0})

    check(y)
    with trial.diagnosing(
        "it works when `other` is a node, but not for every number or array. Hand `other` to the "
        "op as it is: calling an op wraps it."
    ):
        check(3, True, trial.rng.normal(size=3), np.array([1, 200], np.uint8))


@node_sub.mistake("the sides are swapped. In `__sub__`, `self` is on the left of the minus sign.")
def swaps_sides(self: Node, other: Operand) -> Node:
    return Subtract()(other, self)


@node_sub.mistake("`self - other` calls the very method that you are writing. Call the op instead.")
def calls_itself(self: Node, other: Operand) -> Node:
    return self - other


@node_sub.mistake("`other` may be a plain number. Calling the op wraps it; `Node(...)` does not.")
def skips_wrapping(self: Node, other: Operand) -> Node:
    return Node(Subtract(), [self, other])


@node_sub.mistake('this is the op for another operator. Look up the one for "-".')
def adds(self: Node, other: Operand) -> Node:
    return OPERATORS["+"](self, other)


@node_sub.mistake("this is the op itself. Call it on the two sides to build a node.")
def returns_the_op(self: Node, other: Operand) -> Any:
    return OPERATORS["-"]


@node_sub.mistake(
    '`-other` wraps round for an array of unsigned integers, such as an image. Use the op for "-".'
)
def negates_first(self: Node, other: Operand) -> Node:
    return self + -other


@chapter.exercise(
    "node_rtruediv",
    Node.__rtruediv__,
    kind="builder",
    minutes=5,
    hints=[
        "Write out `1 / x` as Python sees it. Which of `1` and `x` arrives as `self`?",
        "`self` is always the node, even though here it stands on the right of the `/`.",
        "It is `node_sub` with another op, and with `other` as the op's first input.",
    ],
    use=lambda: 1 / Variable("x"),
)
def node_rtruediv(trial: Trial) -> None:
    """A number or an array divided by a node builds a graph with the right value."""
    x = Variable("x")
    for other in [8, 1.0, trial.rng.normal(size=3)]:
        trial.compare_graphs(trial.call(x, other), other / x, {x: 2.0})


@node_rtruediv.mistake("this is `self / other`. In a reflected method, `self` is on the right.")
def does_not_reflect(self: Node, other: Operand) -> Node:
    return OPERATORS["/"](self, other)


@node_rtruediv.mistake("`other / self` calls the very method that you are writing. Call the op.")
def reflects_for_ever(self: Node, other: Operand) -> Node:
    return other / self


@node_rtruediv.mistake("the numerator is not always 1: it is `other`.")
def only_reciprocals(self: Node, other: Operand) -> Node:
    return Divide()(1, self)


@node_rtruediv.mistake("`other` is a plain number. Calling the op wraps it; `Node(...)` does not.")
def passes_a_bare_number(self: Node, other: Operand) -> Node:
    return Node(Divide(), [other, self])


@chapter.exercise(
    "statement",
    graph.statement,
    kind="builder",
    minutes=10,
    hints=[
        'The line has three parts: the name of `node`, " = ", and what the op spells.',
        "Look up the name of each of `node.inputs` in `names`. A node's own `.name` is only the "
        "name of its op.",
        "With a list of names, `spell(*the_list)` passes each as a separate argument.",
    ],
    use=lambda: str(Variable("x") + 1),
)
def statement(trial: Trial) -> None:
    """Operators and named functions, with any number of inputs, are written as in Python."""
    x, y = Variable("x"), Variable("y")
    total = x + y
    nodes = [total, y - x, total * total, ops.exp(x), ops.where(total, x, y), ops.sum(y, axis=1)]
    first = int(trial.rng.integers(1, 5))
    names = {x: "x", y: "y"} | {node: f"v{n}" for n, node in enumerate(nodes, first)}

    def check(nodes: list[Node]) -> None:
        for node in nodes:
            trial.compare(trial.call(node, names), graph.statement(node, names), "The line")

    check(nodes[:3])
    with trial.diagnosing(
        "it works for operators such as `+`, but not for every op. An op may have any number of "
        "inputs, and `spell` knows how each one is written."
    ):
        check(nodes[3:])


@statement.mistake("an input's `.name` is its op's name, which many nodes share. Use `names`.")
def uses_op_names(node: Node, names: Mapping[Node, str]) -> str:
    return f"{names[node]} = {node.op.spell(*[source.name for source in node.inputs])}"


@statement.mistake("`spell` got one list. Put a star before the list to pass its items one by one.")
def passes_a_list(node: Node, names: Mapping[Node, str]) -> str:
    return f"{names[node]} = {node.op.spell([names[source] for source in node.inputs])}"


@statement.mistake('this is only the right-hand side. Begin with the name of `node` and " = ".')
def has_no_left_side(node: Node, names: Mapping[Node, str]) -> str:
    return node.op.spell(*[names[source] for source in node.inputs])


@statement.mistake("the left side is the op's name. The node's own name is in `names`.")
def names_the_op(node: Node, names: Mapping[Node, str]) -> str:
    return f"{node.name} = {has_no_left_side(node, names)}"


@statement.mistake("the line needs one space on each side of the `=`.")
def has_no_spaces(node: Node, names: Mapping[Node, str]) -> str:
    return f"{names[node]}={has_no_left_side(node, names)}"


@statement.mistake("`spell` was given the input nodes themselves. It needs their names.")
def spells_nodes(node: Node, names: Mapping[Node, str]) -> str:
    return f"{names[node]} = {node.op.spell(*node.inputs)}"


TERM_BY_TERM = "powers of x were built for the terms. Nest the terms instead: (2x + 3)x + 5."


@chapter.exercise(
    "polynomial",
    polynomial,
    kind="study",
    minutes=15,
    hints=[
        "Work 2x² + 3x + 5 = (2x + 3)x + 5 from the inside out. What do you do at each step?",
        "Keep a running total. Each further coefficient costs one multiplication and one addition.",
        "Start from the first coefficient. For each of the others, multiply the total by `x`, "
        "then add that coefficient.",
    ],
)
def horner(trial: Trial) -> None:
    """Polynomials up to degree 11 have the right values, with one multiplication a coefficient."""
    x = Variable("x")
    cases = [[2, 3], [2, 3, 5], [4, 0, 0, -1], trial.rng.normal(size=12).tolist()]
    for coefficients in cases:
        result, expected = trial.call(x, coefficients), polynomial(x, coefficients)
        for value in [10.0, trial.rng.normal(size=3)]:
            trial.compare_graphs(result, expected, {x: value})
    with trial.diagnosing(TERM_BY_TERM):
        for coefficients in cases:
            result = trial.call(x, coefficients)
            powers = [node for node in toposort([result]) if node.op and node.op.symbol == "**"]
            trial.require(not powers, "The value is right, but the graph uses `**`.", actual=result)
            problem = "The value is right, but there are more multiplications than coefficients."
            trial.require(count_ops(result, Multiply) <= len(coefficients), problem, actual=result)


@horner.mistake("the coefficients were read from the wrong end. The first has the highest power.")
def lowest_first(x: Node, coefficients: Sequence[float]) -> Node:
    total = graph.constant(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


@horner.mistake("everything has one factor of x too many. Multiply first, then add.")
def adds_first(x: Node, coefficients: Sequence[float]) -> Node:
    total = graph.constant(0)
    for coefficient in coefficients:
        total = Add()(total, coefficient) * x
    return total


@horner.mistake(TERM_BY_TERM)
def term_by_term(x: Node, coefficients: Sequence[float]) -> Node:
    total = graph.constant(0)
    for power, coefficient in enumerate(reversed(coefficients)):
        total = total + coefficient * x**power
    return total


@horner.mistake("the first coefficient was used twice: as the start, and again in the loop.")
def first_twice(x: Node, coefficients: Sequence[float]) -> Node:
    total = graph.constant(coefficients[0])
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@horner.mistake(
    "a coefficient of 0 was skipped, but the terms before it still need their factor of x."
)
def skips_zeros(x: Node, coefficients: Sequence[float]) -> Node:
    return lowest_first(x, [coefficient for coefficient in coefficients[::-1] if coefficient])
