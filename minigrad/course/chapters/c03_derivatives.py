"""The exercises on measuring slopes, and on the gradient rules of single ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import minigrad as mg
from minigrad.course.checks.gradient_rules import check_rule, differentiate
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array, Constant, Node, Op, Variable
from minigrad.ops.arithmetic import Add, Divide, FixedPower, Multiply
from minigrad.ops.elementary import Tanh

chapter = Chapter(
    "03_derivatives",
    "Derivatives",
    imports="""import numpy as np
import minigrad as mg
from minigrad.graph import Constant, Variable
from minigrad.ops import tanh
from minigrad.ops.arithmetic import Add, Divide, Multiply""",
)

Curve = Callable[[Any], Any]
Shares = tuple[Any, ...]

FORGOT_GRAD = "that is only the local slope. The chain rule multiplies it by `grad`."


def central_difference(f: Curve, x: float, h: float) -> float:
    """Estimate the slope of the function `f` at `x`, from its values `h` to either side of `x`."""
    return (f(x + h) - f(x - h)) / (2 * h)


def numerical_gradient(f: Curve, point: Array, h: float) -> Array:
    """Return an array with the slope of `f` along each coordinate, by central differences.

    `f` takes a one-dimensional array and returns a number. `point` is such an array, of floats
    or of integers. Leave it as it is.
    """
    slopes = np.zeros(len(point))
    for i in range(len(point)):
        nudge = np.zeros(len(point))
        nudge[i] = h
        slopes[i] = (f(point + nudge) - f(point - nudge)) / (2 * h)
    return slopes


def chain_gradient(output: Node) -> Node:
    """Return a node for the derivative of `output` with respect to the variable at its start.

    The graph is a chain: each computed node has exactly one input that is not a `Constant`.
    `node.op.backward(grad, *node.inputs)` returns a gradient for each input. The chain may
    be so short that `output` is the variable itself. No rule along it returns None.
    """
    node, grad = output, mg.constant(1)
    while node.op is not None:
        shares = node.op.backward(grad, *node.inputs)
        position = [isinstance(source, Constant) for source in node.inputs].index(False)
        node, grad = node.inputs[position], shares[position]
    return grad


@chapter.exercise(
    "central_difference",
    central_difference,
    kind="study",
    minutes=5,
    hints=[
        "A slope is a rise divided by a run. Which two points of the curve does the line join?",
        "The points are at `x - h` and `x + h`. How far apart are they?",
        "Subtract the value on the left from the value on the right, and divide by twice `h`.",
    ],
)
def slope(trial: Trial) -> None:
    """The estimate is right for several functions, at large steps and small ones."""

    def cube(x: float) -> float:
        return x**3

    cases: list[tuple[Curve, float, float]] = [(cube, 2.0, 0.25), (np.exp, 0.0, 0.1)]
    cases += [(np.sin, float(trial.rng.normal()), h) for h in (1.0, 1e-2, 1e-5)]
    for case in cases:
        trial.compare(trial.call(*case), central_difference(*case))


@slope.mistake("that looks to the right only. Use a point on each side of `x`.")
def one_sided(f: Curve, x: float, h: float) -> float:
    return (f(x + h) - f(x)) / h


@slope.mistake("the two points are `2 * h` apart, but the rise was divided by `h`.")
def half_the_run(f: Curve, x: float, h: float) -> float:
    return (f(x + h) - f(x - h)) / h


@slope.mistake("`/ 2 * h` divides by 2 and then multiplies by `h`. Put `2 * h` in brackets.")
def no_brackets(f: Curve, x: float, h: float) -> float:
    return (f(x + h) - f(x - h)) / 2 * h


@chapter.exercise(
    "numerical_gradient",
    numerical_gradient,
    kind="study",
    minutes=10,
    hints=[
        "Each coordinate needs a central difference of its own, while the others keep still.",
        "Instead of changing `point`, add to it an array that is `h` in one place and 0 elsewhere.",
        "Start with `np.zeros(len(point))` for the result. For each position, make that nudge, "
        "call `f` at the point plus it and at the point minus it, and store the slope.",
    ],
)
def slopes(trial: Trial) -> None:
    """Each coordinate is nudged by itself, at points of floats and of integers."""

    def product(point: Array) -> Any:
        return np.prod(point) / 2

    def wavy(point: Array) -> Any:
        return np.sin(point).sum() * point[0]

    cases: list[tuple[Curve, Array, float]] = [(product, np.array([3.0, 5.0]), 0.25)]
    cases.append((product, np.array([1, 3]), 0.25))
    cases += [(wavy, trial.rng.normal(size=size), h) for size, h in [(1, 0.5), (5, 1e-5)]]
    for case in cases:
        trial.compare(trial.call(*case), numerical_gradient(*case))


@slopes.mistake("every coordinate was nudged at once. Move one at a time.")
def nudges_all(f: Curve, point: Array, h: float) -> Array:
    return np.array([(f(point + h) - f(point - h)) / (2 * h) for _ in point])


@slopes.mistake("earlier nudges were still in place. Start each coordinate from the point itself.")
def nudges_pile_up(f: Curve, point: Array, h: float) -> Array:
    return np.array([(f(point + n) - f(point - n)) / (2 * h) for n in h * np.tri(len(point))])


@slopes.mistake(
    "an array made like a point of integers holds integers, and drops the fractions of the "
    "slopes. `np.zeros(n)` holds floats."
)
def integer_result(f: Curve, point: Array, h: float) -> Array:
    found = [(f(point + n) - f(point - n)) / (2 * h) for n in h * np.eye(len(point))]
    return np.array(found).astype(point.dtype)


@slopes.mistake(
    "a copy of a point of integers holds integers, so the nudge was rounded. Make it of floats."
)
def integer_nudge(f: Curve, point: Array, h: float) -> Array:
    nudges, dtype = h * np.eye(len(point)), point.dtype
    rises = [f((point + n).astype(dtype)) - f((point - n).astype(dtype)) for n in nudges]
    return np.array(rises) / (2 * h)


def check_binary_rule(trial: Trial, op: Op) -> None:
    check_rule(trial, op, a=3, b=7)
    check_rule(trial, op, a=0, b=-2)
    check_rule(trial, op, a=trial.rng.normal(size=3), b=trial.rng.uniform(0.5, 2, 3))


@chapter.exercise(
    "add_backward",
    Add.backward,
    kind="builder",
    minutes=4,
    hints=[
        "If `a` grows by a little, by how much does `a + b` grow?",
        "Both local slopes are 1. Each input's gradient is `grad` times its local slope.",
        "Multiplying by 1 changes nothing, so both items of the tuple are a node that you have.",
    ],
    use=lambda: differentiate(lambda x: x + 1),
)
def addition(trial: Trial) -> None:
    """Both gradients agree with finite differences."""
    check_binary_rule(trial, Add())


@addition.mistake(FORGOT_GRAD)
def ones(self: Op, grad: Node, a: Node, b: Node) -> Shares:
    return mg.constant(1), mg.constant(1)


@addition.mistake("those are the local slopes as plain numbers. Each must multiply `grad`.")
def plain_ones(self: Op, grad: Node, a: Node, b: Node) -> Shares:
    return 1, 1


@addition.mistake("the gradient is not divided between the inputs. Each has its full effect.")
def halves(self: Op, grad: Node, a: Node, b: Node) -> Shares:
    return grad / 2, grad / 2


@chapter.exercise(
    "multiply_backward",
    Multiply.backward,
    kind="builder",
    minutes=5,
    hints=[
        "Picture a rectangle with the sides `a` and `b`. Lengthen `a` a bit: what area is added?",
        "The local slope for each input is the other input.",
        "Return a pair: `grad` times the slope for `a`, then `grad` times the slope for `b`.",
    ],
    use=lambda: differentiate(lambda x: x * x),
)
def multiplication(trial: Trial) -> None:
    """Both gradients agree with finite differences, also where an input is 0."""
    check_binary_rule(trial, Multiply())


@multiplication.mistake("the two are swapped. The slope for each input is the other input.")
def swapped(self: Op, grad: Node, a: Node, b: Node) -> Shares:
    return grad * a, grad * b


@multiplication.mistake(FORGOT_GRAD)
def factors(self: Op, grad: Node, a: Node, b: Node) -> Shares:
    return b, a


@chapter.exercise(
    "divide_backward",
    Divide.backward,
    kind="builder",
    minutes=8,
    hints=[
        "Differentiate twice: once with `b` held still, and once with `a` held still.",
        "With `b` still, `a / b` is `a` times a constant. With `a` still, it is a constant times "
        "`b ** -1`.",
        "The local slopes are 1 / b and -a / b². Multiply each by `grad`.",
    ],
    use=lambda: differentiate(lambda x: 1 / x),
)
def division(trial: Trial) -> None:
    """Both gradients agree with finite differences, for either sign of the divisor."""
    check_binary_rule(trial, Divide())


@division.mistake("a minus sign is missing. A larger divisor gives a smaller quotient.")
def no_minus(self: Op, grad: Node, a: Node, b: Node) -> Shares:
    return grad / b, grad * a / (b * b)


@division.mistake("the slope of 1 / b is -1 / b², so `b` must divide twice.")
def no_square(self: Op, grad: Node, a: Node, b: Node) -> Shares:
    return grad / b, -grad * a / b


@division.mistake(FORGOT_GRAD)
def quotients(self: Op, grad: Node, a: Node, b: Node) -> Shares:
    return 1 / b, -a / (b * b)


@chapter.exercise(
    "tanh_backward",
    Tanh.backward,
    kind="builder",
    minutes=5,
    hints=[
        "The slope is given in terms of the op's result, but the rule receives only its input.",
        "`tanh(x)` builds a node for the result again. NumPy's version can't take a node.",
        "Multiply `grad` by one minus the square of that node, and return it as `(node,)`.",
    ],
    use=lambda: differentiate(mg.tanh),
)
def squashing(trial: Trial) -> None:
    """The gradient agrees with finite differences, near 0 and far from it."""
    for x in [0.5, [-20, 0, 20], trial.rng.normal(size=4)]:
        check_rule(trial, Tanh(), x=x)


@squashing.mistake("`x` is the op's input, but the formula squares its result, `tanh(x)`.")
def squares_input(self: Op, grad: Node, x: Node) -> Shares:
    return (grad * (1 - x**2),)


@squashing.mistake("`x` is a node, with no value yet. Use `tanh`, which builds a node.")
def uses_numpy(self: Op, grad: Node, x: Node) -> Shares:
    return (grad * (1 - np.tanh(x) ** 2),)


@squashing.mistake(FORGOT_GRAD)
def only_slope(self: Op, grad: Node, x: Node) -> Shares:
    return (1 - mg.tanh(x) ** 2,)


@chapter.exercise(
    "power_backward",
    FixedPower.backward,
    kind="builder",
    minutes=8,
    hints=[
        "Write the usual rule first. Then work out what it computes for the exponent 0 at x = 0.",
        "`self.exponent` is a number, not a node, so an ordinary `if` can test it.",
        "For the exponent 0, return `(None,)`. Otherwise multiply `grad` by the exponent, and by "
        "`x` to a power that is one lower.",
    ],
    use=lambda: differentiate(lambda x: x**3),
)
def powers(trial: Trial) -> None:
    """Whole, negative and fractional powers are right, and the powers 0 to 3 are right at 0."""
    check_rule(trial, FixedPower(3), x=2)
    for exponent in (3, 2, 1, 0):
        check_rule(trial, FixedPower(exponent), x=[0, -1.5])
    for fraction in (-1, 0.5, float(trial.rng.uniform(-2, 3))):
        check_rule(trial, FixedPower(fraction), x=trial.rng.uniform(0.5, 2, 3))


@powers.mistake(
    "for the exponent 0 at x = 0, the usual rule is 0 times infinity, which is NaN. "
    "Treat that exponent separately."
)
def usual_rule(self: FixedPower, grad: Node, x: Node) -> Shares:
    return (grad * self.exponent * x ** (self.exponent - 1),)


@powers.mistake("dividing by `x` gives 0 / 0 at x = 0. Lower the exponent instead.")
def divides_by_x(self: FixedPower, grad: Node, x: Node) -> Shares:
    return (grad * self.exponent * x**self.exponent / x,)


@powers.mistake("the exponent comes down as a factor, and the power must also fall by one.")
def keeps_power(self: FixedPower, grad: Node, x: Node) -> Shares:
    return (grad * self.exponent * x**self.exponent,)


@chapter.exercise(
    "chain_gradient",
    chain_gradient,
    kind="study",
    minutes=15,
    hints=[
        "Do what the table did. Keep hold of two things: the node you are at, and its gradient.",
        "Start at `output` with `mg.constant(1)`. A node's rule gives one gradient for each input, "
        "in the order of `node.inputs`, and you need only one of them.",
        "While the node has an op: apply its rule, find the input that is not a `Constant`, and "
        "move to that input with the gradient in the same position. Return the last gradient.",
    ],
)
def chain(trial: Trial) -> None:
    """Chains of many ops are differentiated rightly, whichever side their constants are on."""
    x = Variable("x")
    steps: list[Curve] = [mg.sin, mg.tanh, lambda n: 2 - n, lambda n: n * 1.5, lambda n: n**2]
    long: Node = x
    for choice in trial.rng.integers(len(steps), size=8):
        long = steps[choice](long)
    for output in [x * 3, (x * 3) ** 3, 5 / x, x, mg.tanh(1 - 2 * x) ** 2, long]:
        trial.compare_graphs(trial.call(output), mg.gradients(output, x), {x: 0.5})


@chain.mistake("the walk stopped after one op. Go on until you reach a node that has none.")
def one_step(output: Node) -> Node:
    return output.op.backward(mg.constant(1), *output.inputs)[0]


@chain.mistake("each rule was given 1 as its `grad`. Give it what the rule before it returned.")
def starts_afresh(output: Node) -> Node:
    while output.inputs[0].op is not None:
        output = output.inputs[0]
    return one_step(output)


@chain.mistake("the chain doesn't always run through the first input. In `5 / x` it is the second.")
def always_first(output: Node) -> Node:
    grad = mg.constant(1)
    while output.op is not None:
        output, grad = output.inputs[0], output.op.backward(grad, *output.inputs)[0]
    return grad
