"""The exercises on measuring slopes, and on the gradient rules of single ops."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import minigrad as mg
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.gradient_rules import (
    FORGOT_GRAD,
    check_rule,
    check_rule_in_float32,
    differentiate,
)
from minigrad.course.checks.numerics import refusing_overflow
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
Gradients = tuple[Any, ...]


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
        grads = node.op.backward(grad, *node.inputs)
        position = [isinstance(source, Constant) for source in node.inputs].index(False)
        node, grad = node.inputs[position], grads[position]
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
        """f(x) = x ** 3"""
        return x**3

    cases: list[tuple[Curve, float, float]] = [(cube, 2.0, 0.25), (np.exp, 0.0, 0.1)]
    cases += [(np.sin, float(trial.rng.normal()), h) for h in (1.0, 1e-2, 1e-5)]
    compare_cases(trial, cases)


@slope.mistake("that looks to the right only. Use a point on each side of `x`.")
def one_sided(f: Curve, x: float, h: float) -> float:
    return (f(x + h) - f(x)) / h


@slope.mistake("the estimate is twice too large. How far apart are the two points?")
def half_the_run(f: Curve, x: float, h: float) -> float:
    return (f(x + h) - f(x - h)) / h


@slope.mistake(
    "the rise was multiplied by `h`. `/ 2 * h` divides by 2 and then multiplies, so the divisor "
    "needs brackets."
)
def no_brackets(f: Curve, x: float, h: float) -> float:
    return (f(x + h) - f(x - h)) / 2 * h


@slope.mistake("the points are only `h / 2` to either side of `x`. Each should be `h` away.")
def half_steps(f: Curve, x: float, h: float) -> float:
    return (f(x + h / 2) - f(x - h / 2)) / h


@slope.mistake("the two points are `x` and `x + h`. Use a point on each side of `x`.")
def one_sided_halved(f: Curve, x: float, h: float) -> float:
    return (f(x + h) - f(x)) / (2 * h)


@slope.mistake("this is the rise alone. A slope is the rise divided by the run.")
def rise_alone(f: Curve, x: float, h: float) -> float:
    return f(x + h) - f(x - h)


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

    def product(p: Array) -> Any:
        """f(p) = p[0] * p[1]"""
        return p[0] * p[1]

    def quarter(p: Array) -> Any:
        """f(p) = p[0] * p[1] / 4"""
        return product(p) / 4

    def wavy(p: Array) -> Any:
        """f(p) = p[0] * sum(sin(p))"""
        return p[0] * np.sin(p).sum()

    cases: list[tuple[Curve, Array, float]] = [(product, np.array([3.0, 5.0]), 0.25)]
    cases += [(wavy, trial.rng.normal(size=n), h) for n, h in [(1, 0.5), (3, 0.1), (5, 1e-5)]]
    compare_cases(trial, cases)
    with trial.diagnosing(
        "it works for a point of floats, but not for one of integers. An array made from such a "
        "point holds integers too, and drops the fraction of whatever you store in it."
    ):
        compare_cases(trial, [(quarter, np.array([1, 3]), 0.25)])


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


@slopes.mistake(
    "each slope looks to one side only. A central difference uses a point on each side."
)
def looks_right(f: Curve, point: Array, h: float) -> Array:
    return np.array([(f(point + n) - f(point)) / h for n in h * np.eye(len(point))])


@slopes.mistake("every slope is twice too large. How far apart are the two points?")
def divides_by_h(f: Curve, point: Array, h: float) -> Array:
    return np.array([(f(point + n) - f(point - n)) / h for n in h * np.eye(len(point))])


@slopes.mistake(
    "every slope is 0. Does `f` see the same point twice? `a = b` doesn't copy an array, so both "
    "names change together."
)
def shares_one_array(f: Curve, point: Array, h: float) -> Array:
    return np.zeros(len(point))


@slopes.mistake(
    "the two points are only `h` apart: one of them is `point` itself. After adding `h`, taking "
    "`h` away only gets you back to the start."
)
def steps_back_once(f: Curve, point: Array, h: float) -> Array:
    return looks_right(f, point, h) / 2


def check_binary_rule(trial: Trial, op: Op) -> None:
    check_rule(trial, op, a=6, b=2)
    check_rule(trial, op, a=trial.rng.normal(size=3), b=trial.rng.uniform(0.5, 2, 3))
    with trial.diagnosing(
        "it works until `a` is 0 and `b` is negative. Does your rule divide by `a`, or lose a sign?"
    ):
        check_rule(trial, op, a=0, b=-2)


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
def ones(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return mg.constant(1), mg.constant(1)


@addition.mistake("those are the local slopes as plain numbers. Each must multiply `grad`.")
def plain_ones(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return 1, 1


@addition.mistake("the gradient is not divided between the inputs. Each has its full effect.")
def halves(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad / 2, grad / 2


@addition.mistake(
    "the gradients were multiplied by the inputs. The slope of `a + b` doesn't depend on them."
)
def scales_by_inputs(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad * a, grad * b


@addition.mistake("that is the rule for a product. How far does `a + b` move when `a` does?")
def like_a_product(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad * b, grad * a


@addition.mistake("this is one node. The rule returns a gradient for each of the two inputs.")
def one_gradient(self: Op, grad: Node, a: Node, b: Node) -> Node:
    return grad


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
def swapped(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad * a, grad * b


@multiplication.mistake(FORGOT_GRAD)
def factors(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return b, a


@multiplication.mistake(
    "that is the rule for a sum. How far `a * b` moves with `a` depends on `b`."
)
def like_a_sum(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad, grad


@multiplication.mistake(
    "this is one node. Return the two gradients separately, one for each input, and don't add them "
    "up."
)
def adds_both(self: Op, grad: Node, a: Node, b: Node) -> Node:
    return grad * b + grad * a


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
def no_minus(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad / b, grad * a / (b * b)


@division.mistake("the slope of 1 / b is -1 / b², so `b` must divide twice.")
def no_square(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad / b, -grad * a / b


@division.mistake(FORGOT_GRAD)
def quotients(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return 1 / b, -a / (b * b)


@division.mistake("the two gradients are in the wrong order. That of `a` comes first.")
def swaps_gradients(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return -grad * a / (b * b), grad / b


@division.mistake("the slope for `b` has lost its factor `a`: that is the slope of 1 / b.")
def no_numerator(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad / b, -grad / (b * b)


@division.mistake(
    "the slope for `a` is that of a product. Dividing by `b` is multiplying by 1 / b."
)
def multiplies_by_b(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad * b, -grad * a / (b * b)


@division.mistake(
    "the gradient of `b` isn't divided by `b` at all. Note that `/ b * b` divides, and then "
    "multiplies again."
)
def cancels_b(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad / b, -grad * a


@division.mistake("the gradient of `b` is only its local slope. It needs `grad` too.")
def half_chained(self: Op, grad: Node, a: Node, b: Node) -> Gradients:
    return grad / b, -a / (b * b)


OVERFLOWS = (
    "it works near 0, but not far from it, where an exponential overflows. Training does go there. "
    "Write the slope with `tanh`, which stays between -1 and 1."
)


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
    """The gradient agrees with finite differences, and nothing overflows far from 0."""
    for x in [0.5, [-2, 0, 2], trial.rng.normal(size=4)]:
        check_rule(trial, Tanh(), x=x)
    with trial.diagnosing(OVERFLOWS), refusing_overflow(trial):
        check_rule_in_float32(trial, Tanh(), [-1000, -50, 50, 1000])


@squashing.mistake("`x` is the op's input, but the formula squares its result, `tanh(x)`.")
def squares_input(self: Op, grad: Node, x: Node) -> Gradients:
    return (grad * (1 - x**2),)


@squashing.mistake("`x` is a node, with no value yet. Use `tanh`, which builds a node.")
def uses_numpy(self: Op, grad: Node, x: Node) -> Gradients:
    return (grad * (1 - np.tanh(x) ** 2),)


@squashing.mistake(FORGOT_GRAD)
def only_slope(self: Op, grad: Node, x: Node) -> Gradients:
    return (1 - mg.tanh(x) ** 2,)


@squashing.mistake(OVERFLOWS)
def by_exponentials(self: Op, grad: Node, x: Node) -> Gradients:
    e = mg.exp(2 * x)
    return (grad * 4 * e / (e + 1) ** 2,)


@squashing.mistake("the slope has `tanh(x)` where it needs the square of that.")
def never_squares(self: Op, grad: Node, x: Node) -> Gradients:
    return (grad * (1 - mg.tanh(x)),)


@squashing.mistake("that is the form of the sigmoid's slope. The slope of tanh is 1 at 0.")
def like_a_sigmoid(self: Op, grad: Node, x: Node) -> Gradients:
    return (grad * mg.tanh(x) * (1 - mg.tanh(x)),)


@squashing.mistake("the slope was taken at `grad`. It depends on the op's input, `x`.")
def tanh_of_grad(self: Op, grad: Node, x: Node) -> Gradients:
    return (grad * (1 - mg.tanh(grad) ** 2),)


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
    check_rule(trial, FixedPower(2), x=trial.rng.uniform(0.5, 2, 3))
    with trial.diagnosing(
        "it works for the exponents 2 and 3, but the same rule holds for negative and fractional "
        "ones."
    ):
        for exponent in (-1, 0.5, float(trial.rng.uniform(-2, 3))):
            check_rule(trial, FixedPower(exponent), x=trial.rng.uniform(0.5, 2, 3))
    with trial.diagnosing(
        "it works for positive `x`, but not at 0 or below. Does your rule divide by `x`, or take "
        "its logarithm?"
    ):
        for exponent in (3, 2):
            check_rule(trial, FixedPower(exponent), x=[0, -1.5])
    with trial.diagnosing(
        "it works for other exponents, but not for 1. What is the slope of `x ** 1`, at 0 too?"
    ):
        check_rule(trial, FixedPower(1), x=[0, -1.5])
    with trial.diagnosing(
        "it works for every exponent but 0. `x ** 0` is constant, even at x = 0, where the usual "
        "rule gives 0 times infinity."
    ):
        check_rule(trial, FixedPower(0), x=[0, -1.5])


@powers.mistake(
    "for the exponent 0 at x = 0, the usual rule is 0 times infinity, which is NaN. "
    "Treat that exponent separately."
)
def usual_rule(self: FixedPower, grad: Node, x: Node) -> Gradients:
    return (grad * self.exponent * x ** (self.exponent - 1),)


@powers.mistake("dividing by `x` gives 0 / 0 at x = 0. Lower the exponent instead.")
def divides_by_x(self: FixedPower, grad: Node, x: Node) -> Gradients:
    return (grad * self.exponent * x**self.exponent / x if self.exponent else None,)


@powers.mistake("the exponent comes down as a factor, and the power must also fall by one.")
def keeps_power(self: FixedPower, grad: Node, x: Node) -> Gradients:
    return (grad * self.exponent * x**self.exponent,)


@powers.mistake("the power falls by one, but the exponent must also come down as a factor.")
def no_factor(self: FixedPower, grad: Node, x: Node) -> Gradients:
    return (grad * x ** (self.exponent - 1) if self.exponent else None,)


@powers.mistake(FORGOT_GRAD)
def local_slope(self: FixedPower, grad: Node, x: Node) -> Gradients:
    return (self.exponent * x ** (self.exponent - 1) if self.exponent else None,)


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

    def check(*outputs: Node) -> None:
        for output in outputs:
            trial.compare_graphs(trial.call(output), mg.gradients(output, x), {x: 0.5})

    check(x * 3, (x * 3) ** 3, mg.sin(x**2 / 4) * 5)
    with trial.diagnosing(
        "it works while the chain runs through each op's first input, but not when a constant "
        "comes first. Follow the input that isn't a constant, and take the gradient in the same "
        "position."
    ):
        check(5 / x, mg.tanh(1 - 2 * x) ** 2, long)
    with trial.diagnosing(
        "it works for longer chains, but not when `output` is the variable itself. Its derivative "
        "must be a node too."
    ):
        check(x)


def step_back(node: Node, grad: Node) -> tuple[Node, Node]:
    """Return the next node of a chain, and its gradient."""
    pairs = zip(node.inputs, node.op.backward(grad, *node.inputs), strict=True)
    return next(pair for pair in pairs if not isinstance(pair[0], Constant))


@chain.mistake("the walk stopped after one op. Go on until you reach a node that has none.")
def one_step(output: Node) -> Node:
    return step_back(output, mg.constant(1))[1] if output.inputs else mg.constant(1)


@chain.mistake(
    "only the last rule's slope is left. Give each rule, as its `grad`, what the rule before it "
    "returned."
)
def starts_afresh(output: Node) -> Node:
    grad = mg.constant(1)
    while output.op is not None:
        output, grad = step_back(output, mg.constant(1))
    return grad


@chain.mistake("the chain doesn't always run through the first input. In `5 / x` it is the second.")
def always_first(output: Node) -> Node:
    grad = mg.constant(1)
    while output.op is not None:
        output, grad = output.inputs[0], output.op.backward(grad, *output.inputs)[0]
    return grad


@chain.mistake(
    "the gradient so far counted twice. A rule has already multiplied by the `grad` that you gave "
    "it."
)
def multiplies_twice(output: Node) -> Node:
    grad = mg.constant(1)
    while output.op is not None:
        output, following = step_back(output, grad)
        grad = grad * following
    return grad


@chain.mistake(
    "the walk began with `output` as its gradient. What is the derivative of `output` by itself?"
)
def starts_at_output(output: Node) -> Node:
    grad = output
    while output.op is not None:
        output, grad = step_back(output, grad)
    return grad
