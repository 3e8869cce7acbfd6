"""Project 1: a scalar with `backward()`, and a small network made of such scalars."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

import minigrad as mg
from minigrad.course.stages.cases import CODE, Case, Mistakes, Raises, Satisfies
from minigrad.course.stages.oracle import (
    IGNORES_GRAD,
    OVERWRITTEN,
    Cases,
    Formula,
    Generator,
    between,
    gradients_of,
    sample,
    value_of,
)
from minigrad.course.stages.stage import Project
from minigrad.graph import Array, Node

project = Project("p1_scalars", "Scalars", after=4)

# `a` is positive and `b` is negative.
EXPRESSIONS: dict[str, Formula] = {
    "a + b": lambda a, b: a + b,
    "a * b": lambda a, b: a * b,
    "a + 3": lambda a: a + 3,
    "3 + a": lambda a: 3 + a,
    "a * 1.5": lambda a: a * 1.5,
    "1.5 * a": lambda a: 1.5 * a,
    "-a": lambda a: -a,
    "a - b": lambda a, b: a - b,
    "a - 3": lambda a: a - 3,
    "3 - a": lambda a: 3 - a,
    "a ** 3": lambda a: a**3,
    "b ** 2": lambda b: b**2,
    "a ** 1": lambda a: a**1,
    "a ** 0": lambda a: a**0,
    "a ** -0.5": lambda a: a**-0.5,
    "a / b": lambda a, b: a / b,
    "a / 4": lambda a: a / 4,
    "4 / a": lambda a: 4 / a,
    "b.exp()": lambda b: mg.exp(b),
    "a.log()": lambda a: mg.log(a),
    "b.tanh()": lambda b: mg.tanh(b),
    "a.relu()": lambda a: mg.relu(a),
    "b.relu()": lambda b: mg.relu(b),
}
SWAPPED = "the sides are swapped. In a reflected method such as `__rsub__`, `self` is on the right."
REFLECTED: dict[str, Formula] = {"3 - a": lambda a: a - 3, "4 / a": lambda a: a / 4}

TOO_EARLY = (
    "a node takes its turn too early, before all of its users have sent their contributions. "
    "Go through the graph in reverse topological order."
)
TWICE = (
    "a node is visited more than once, and passes on again what it has passed on before. Each node "
    "should get one turn, after all of its users."
)
EVERY_PATH = "a node is visited once for each path to it, and here there are 2 ** 40 paths."
RECURSIVE = (
    "your walk through the graph is recursive, and this graph is deeper than Python allows. Keep "
    "a stack of your own in a list, or order the nodes by when they were made."
)
RESET = (
    "`backward()` replaces what was in `grad`. It should add to it, and leave it to the caller "
    "to start afresh."
)
NO_BEND = "the sum is returned as it is, without the `tanh`."


def names_in(formula: Formula) -> tuple[str, ...]:
    """Return the names of a formula's arguments."""
    return formula.__code__.co_varnames[: formula.__code__.co_argcount]


def leaves(rng: Generator, formula: Formula) -> tuple[str, list[float]]:
    """Return code that makes the inputs of a formula, and their values."""
    a, b = sample(rng, 2, positive=True).value.tolist()
    values = {name: {"a": a, "b": -b}[name] for name in names_in(formula)}
    return "\n".join(f"{name} = Value({x})" for name, x in values.items()), list(values.values())


def graph_cases(rng: Generator, leaf: str) -> Cases:
    """Yield the cases that test the backward sweep itself, for scalars or for tensors.

    `leaf` is a template for the code that makes a leaf from a number.
    """
    x = float(sample(rng, positive=True).value)
    start = f"a = {leaf.format(x)}\n"

    def case(about: str, code: str, slope: float, mistakes: dict[str, list[float]]) -> Case:
        signs = {text: {"a.grad": any_of(wrong)} for text, wrong in mistakes.items()}
        return Case(about, start + code, {"a.grad": slope}, signs)

    used = "a value that is used twice"
    yield case(used, "y = a + a\ny.backward()", 2.0, {OVERWRITTEN: [1]})
    yield case(used, "y = a * a\ny.backward()", 2 * x, {OVERWRITTEN: [x]})
    slopes = {"a * 4": 4, "a ** 2": 2 * x, "a / 4": 0.25, "4 / a": -4 / x**2, "a - 4": 1}
    slopes |= {"4 - a": -1, "-a": -1, "a.exp()": np.exp(x), "a.log()": 1 / x}
    slopes |= {"a.tanh()": 1 - np.tanh(x) ** 2, "a.relu()": 1, "4 * a": 4, "a + 4": 1}
    for use, slope in slopes.items():
        code = f"y = ({use}) * 2 + ({use}) * 5\ny.backward()"
        yield case(used, code, 7.0 * slope, {OVERWRITTEN: [2 * slope, 5 * slope]})
    shared = "a result that is used twice"
    yield case(
        shared, "h = a * 3\ny = h + h\ny.backward()", 6.0, {OVERWRITTEN: [3], TWICE: [9, 12]}
    )
    for total in ["h * 2 + h * 5", "h + h * 6", "h * 6 + h", "h + h * 2 * 3", "h * 2 * 3 + h"]:
        early, twice = [3.0, 6, 15, 18], [24.0, 27, 36, 39, 42]
        code = f"h = a * 3\ny = {total}\ny.backward()"
        yield case(shared, code, 21.0, {TOO_EARLY: early, TWICE: twice})
    twice_over = "(a * 2).backward()\n(a * 5).backward()"
    yield case("two backward passes to one leaf", twice_over, 7.0, {RESET: [5]})
    side_by_side = "y, z = a * 2, a * 5\ny.backward()"
    yield case("two graphs side by side", side_by_side, 2.0, {})
    yield case("two graphs side by side", f"{side_by_side}\nz.backward()", 7.0, {})
    yield case(
        "a graph with a dead end", "h = a * 3\nunused = h.exp()\n(h * 2).backward()", 6.0, {}
    )
    yield Case(
        "a graph with many paths",
        f"{start}y = a\nfor _ in range(40):\n    y = (y + y) * 0.5\ny.backward()",
        {"a.grad": 1.0},
        {EVERY_PATH: {CODE: Raises("TooLong")}},
        budget=500_000,
    )
    yield Case(
        "a deep graph",
        f"{start}y = a\nfor _ in range(1200):\n    y = y + a\ny.backward()",
        {"a.grad": 1201.0},
        {RECURSIVE: {CODE: Raises("RecursionError")}},
        budget=20_000_000,
    )


def any_of(numbers: list[float]) -> Satisfies:
    """Expect one of some numbers."""
    return Satisfies(f"one of {numbers}", lambda x: np.isclose(x, numbers).any())


@project.stage(
    "p1_value",
    "A number that computes",
    minutes=20,
    names=["Value"],
    hints=[
        "Python turns `a + b` into `a.__add__(b)`. For `3 + a` it asks the 3 first, which can't "
        "help, and then calls `a.__radd__(3)`.",
        "Begin each method by wrapping a plain number in a `Value`. The rest of the method then "
        "has only one case to deal with.",
        "Write `+`, `*`, `**` and the four functions directly. Then `-a` is `a * -1`, `a - b` is "
        "`a + -b`, and `a / b` is `a * b ** -1`. The fewer ops, the fewer rules in the next stage.",
    ],
)
def value(rng: Generator) -> Cases:
    """every operator, with plain numbers on either side, and the four functions."""
    x = float(sample(rng).value)
    yield Case("a new `Value`", f"a = Value({x})", {"a.data": x, "a.grad": 0.0})
    for expression, formula in EXPRESSIONS.items():
        code, inputs = leaves(rng, formula)
        expected = {"y.data": float(value_of(formula, *inputs)), "isinstance(y, Value)": True}
        expected |= {f"{name}.data": x for name, x in zip(names_in(formula), inputs, strict=True)}
        wrong = REFLECTED.get(expression)
        signs: Mistakes = {SWAPPED: {"y.data": value_of(wrong, *inputs)}} if wrong else {}
        yield Case(f"`{expression}`", f"{code}\ny = {expression}", expected, signs)
    yield Case("`relu` near 0", "y = Value(0.01).relu()", {"y.data": 0.01})
    overflow = "your `tanh` is made of exponentials, which overflow. `math.tanh` doesn't."
    signs = {overflow: {CODE: Raises("OverflowError")}}
    for x in (1000.0, -1000.0):
        code = f"y = Value({x}).tanh()"
        yield Case("`tanh` far from 0", code, {"y.data": x / 1000}, signs)


@project.stage(
    "p1_backward",
    "Backward",
    minutes=40,
    names=["Value.backward"],
    hints=[
        "Start with `y = a * b` alone. What must `y` remember, so that later it can add the right "
        "amounts to `a.grad` and `b.grad`?",
        "There are two separate jobs. Each op knows its own rule. `backward` knows no rule, but "
        "sets the output's gradient to 1 and gives every node one turn, in the right order.",
        "The right order is a topological order, reversed, as in chapter 4. An easy way to get "
        "one without recursion: number each `Value` as it is made, collect the nodes behind the "
        "output with a list and a set, and sort them by that number.",
    ],
)
def backward(rng: Generator) -> Cases:
    """the rule of every op, values that are used twice, and graphs that are wide or deep."""
    yield Case("`backward()` on a leaf", "a = Value(3.0)\na.backward()", {"a.grad": 1.0})
    for expression, formula in EXPRESSIONS.items():
        code, inputs = leaves(rng, formula)
        grads = [f"{name}.grad" for name in names_in(formula)]
        slopes = dict(zip(grads, map(float, gradients_of(formula, 1, *inputs)), strict=True))
        about = f"the gradient of `{expression}`"
        yield Case(about, f"{code}\ny = {expression}\ny.backward()", slopes)
        chained = {grad: 3 * slope for grad, slope in slopes.items()}
        code += f"\ny = ({expression}) * 3\ny.backward()"
        yield Case(about, code, chained, {IGNORES_GRAD: slopes})
    code = "a = Value(0.0)\n({}).backward()"
    yield Case("the gradient of `relu` at 0", code.format("a.relu()"), {"a.grad": 0.0})
    yield Case("the gradient of a square at 0", code.format("a ** 2"), {"a.grad": 0.0})
    yield Case("the gradient of a product with 0", code.format("a * 3"), {"a.grad": 3.0})
    for x in (0.01, -0.01):
        near = f"a = Value({x})\na.relu().backward()"
        yield Case("the gradient of `relu` near 0", near, {"a.grad": float(x > 0)})
    equal = "a, b = Value(2.0), Value(2.0)\ny = (a * 3) * (b * 3)\ny.backward()"
    yield Case("two values that are equal", equal, {"a.grad": 18.0, "b.grad": 18.0})
    yield from graph_cases(rng, "Value({})")


def set_parameters(model: str, values: Array) -> str:
    """Return code that makes a model with the given parameters."""
    return (
        f"model = mytorch.{model}\n"
        f"for p, number in zip(model.parameters(), {values.tolist()}):\n    p.data = number\n"
    )


def network(sizes: list[int], weights: Node, points: Array, bend_last: bool = False) -> Node:
    """Return the outputs of an MLP whose parameters are in one vector, in the brief's order."""
    x, start = mg.constant(points), 0
    for layer, (inputs, outputs) in enumerate(pairwise(sizes), 2):
        rows = mg.reshape(weights[start : start + outputs * (inputs + 1)], (outputs, inputs + 1))
        start += outputs * (inputs + 1)
        x = x @ rows[:, :-1].T + rows[:, -1]
        x = mg.tanh(x) if layer < len(sizes) or bend_last else x
    return x


def model_cases(rng: Generator, model: str, sizes: list[int], bends: bool) -> Cases:
    """Yield the cases for one neuron, layer or MLP. `bends` is whether it ends with a tanh."""
    count = int(np.dot(np.add(sizes[:-1], 1), sizes[1:]))
    listed, distinct = "len(list(model.parameters()))", "len({id(p) for p in model.parameters()})"
    shared = "one object stands in several places, as in `[Value(...)] * n`."
    yield Case(
        f"the parameters of `{model}`",
        f"model = mytorch.{model}",
        {listed: count, distinct: count},
        {shared: {listed: count, distinct: between(1, count - 1)}},
    )
    weights, point = sample(rng, count).value / 4, sample(rng, sizes[0]).value
    outputs = "[y]" if model.startswith("Neuron") else "y"
    data = f"[each.data for each in {outputs}]"

    def formula(w: Node, bends: bool = bends) -> Node:
        return network(sizes, w, point[None], bends)[0]

    code = f"{set_parameters(model, weights)}y = model({point.tolist()})"
    last = NO_BEND if bends else "what should be linear applies `tanh`."
    signs = {last: {data: list(value_of(lambda w: formula(w, not bends), weights))}}
    yield Case(f"the output of `{model}`", code, {data: list(value_of(formula, weights))}, signs)
    grads = {"[p.grad for p in model.parameters()]": list(gradients_of(formula, 1, weights)[0])}
    yield Case(f"the gradients of `{model}`", f"{code}\nsum({outputs}).backward()", grads)


@project.stage(
    "p1_network",
    "Neurons and layers",
    minutes=25,
    names=["Neuron", "Layer", "MLP"],
    hints=[
        "Each class needs three methods: `__init__` makes its parts, `__call__` uses them, and "
        "`parameters` lists them. A layer's parts are neurons, and an MLP's are layers.",
        "`[Value(...)] * 3` is one value three times. Use a list comprehension, so that each "
        "weight is drawn by itself.",
        "`MLP([2, 8, 1])` has a layer for each pair of neighbours in the list: `Layer(2, 8)`, and "
        "then `Layer(8, 1, linear=True)`.",
    ],
)
def networks(rng: Generator) -> Cases:
    """the parameters and their first values, and the outputs and gradients of all three classes."""
    models = {
        "Neuron(2)": ([2, 1], True),
        "Neuron(2, linear=True)": ([2, 1], False),
        "Layer(3, 2)": ([3, 2], True),
        "Layer(3, 2, linear=True)": ([3, 2], False),
        "MLP([2, 1])": ([2, 1], False),
        "MLP([2, 3, 2])": ([2, 3, 2], False),
        "MLP([1, 2, 2, 1])": ([1, 2, 2, 1], False),
    }
    for model, (sizes, bends) in models.items():
        yield from model_cases(rng, model, sizes, bends)
    code = "*weights, bias = [p.data for p in mytorch.Neuron(400).parameters()]"
    spread = {"min(weights)": between(-1, -0.8), "max(weights)": between(0.8, 1), "bias": 0.0}
    yield Case("the first values of a neuron's parameters", code, spread)
    code = "first, second = ([p.data for p in mytorch.Neuron(3).parameters()] for _ in range(2))"
    yield Case("two new neurons, which should differ", code, {"first == second": False})


@project.stage(
    "p1_descent",
    "A step downhill",
    minutes=15,
    names=["descend"],
    hints=[
        "Build the loss as one `Value`, from the model's outputs for all the points. One call of "
        "`backward()` then fills in every parameter's gradient.",
        "`backward()` adds to `grad`. What is in there when the second step begins?",
        "Change `p.data`, which is a plain number. `p = p - ...` would make a new `Value` that "
        "the model knows nothing of.",
    ],
)
def descent(rng: Generator) -> Cases:
    """the loss, and the parameters after one step and after three."""
    weights, points = sample(rng, 9).value / 4, sample(rng, 3, 2).value
    targets, rate = np.array([1.0, -1.0, 1.0]), 0.1

    def loss(w: Node) -> Node:
        return mg.mean((network([2, 2, 1], w, points)[:, 0] - targets) ** 2)

    def after(steps: int, rate: float = rate, kept: float = 0) -> list[float]:
        w, grad = weights, np.zeros(9)
        for _ in range(steps):
            grad = kept * grad + gradients_of(loss, 1, w)[0]
            w = w - rate * grad
        return list(w)

    start = f"{set_parameters('MLP([2, 2, 1])', weights)}points = {points.tolist()}\n"
    step = f"loss = mytorch.descend(model, points, {targets.tolist()}, {rate})"
    first, data = float(value_of(loss, weights)), "[p.data for p in model.parameters()]"
    signs = {"the squares are summed, and not averaged.": {"loss": 3 * first}}
    yield Case("the loss that `descend` returns", start + step, {"loss": first}, signs)
    mistakes = {
        "the step goes uphill. Move against the gradient.": {data: after(1, -rate)},
        "the model's own parameters are never changed.": {data: after(0)},
        "the step is not scaled by the rate.": {data: after(1, 1)},
    }
    yield Case("one step", start + step, {data: after(1)}, mistakes)
    stale = (
        "the gradients of earlier steps are still in `grad`, and the new ones are added to them."
    )
    code = f"{start}for _ in range(3):\n    {step}"
    yield Case("three steps in a row", code, {data: after(3)}, {stale: {data: after(3, kept=1)}})
    code = f"{start}model(points[0])[0].backward()\n{step}"
    yield Case("a step when `grad` is not 0 to begin with", code, {data: after(1)})
