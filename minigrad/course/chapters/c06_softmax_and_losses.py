"""The exercises on activations, softmax and cross-entropy."""

from __future__ import annotations

import numpy as np

from minigrad import ops
from minigrad.autodiff import gradients
from minigrad.course.checks.gradient_rules import check_rule, slopes
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.executor import Executor
from minigrad.graph import Array, Node, Variable, constant
from minigrad.ops import activations, losses
from minigrad.ops.activations import LogSoftmax, Relu, Sigmoid, Softmax
from minigrad.ops.losses import CrossEntropy

chapter = Chapter(
    "06_softmax_and_losses",
    "Softmax and losses",
    imports="""import numpy as np
import minigrad as mg
from minigrad.ops import reductions, softmax
from minigrad.ops.activations import LogSoftmax, log_sum_exp""",
)


def softmax_jacobian(p: Array) -> Array:
    """Return the matrix whose entry [i, j] is the derivative of probability i by score j.

    `p` is a 1-D array: the probabilities that the softmax gave for one example.
    """
    return np.diag(p) - np.outer(p, p)


def classify_something() -> object:
    x = constant([[1.0, -2.0]])
    loss = ops.cross_entropy(ops.softmax(ops.sigmoid(ops.relu(x))), [0])
    return Executor([loss, gradients(loss, x)]).run()


def score_cases(rng: np.random.Generator) -> list[tuple[Array, int]]:
    """Return scores with their axis: first plain ones, then those that strain the arithmetic."""
    return [
        (np.array([0.0, 1.0, 2.0]), -1),
        (np.array([[0.0, 1.0], [2.0, 4.0]]), 1),
        (np.array([[0.0, 1.0, 2.0], [2.0, 4.0, 3.0]]), 0),
        (np.array([1000.0, 1001.0]), -1),
        (np.array([[-900.0, -900.0], [900.0, 900.0]]), -1),
        (np.array([[-900.0, 0.0, 900.0], [-np.inf, 0.0, 1.0]]), 1),
        *[(rng.normal(0, 3, (2, 3, 4)), axis) for axis in (0, 1, -1)],
    ]


def target_cases(rng: np.random.Generator) -> list[tuple[Array, Array, int]]:
    """Return logits with their targets and their axis."""
    logits = np.array([[0.0, 1.0, 2.0], [2.0, 4.0, 3.0]])
    return [
        (logits, np.array([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]), 1),
        (logits, np.array([[0.25, 0.25, 0.5], [0.0, 0.5, 0.5]]), 1),
        (np.array([[0.0, -800.0]]), np.array([[0.0, 1.0]]), 1),
        (logits, np.array([[0.0, 0.0, 2.0], [0.0, 0.0, 0.0]]), 1),
        (np.array([[0.0, -np.inf, 1.0]]), np.array([[1.0, 0.0, 0.0]]), 1),
        (logits[0], np.array([0.0, 1.0, 0.0]), 0),
        (rng.normal(size=(2, 3, 4)), rng.random((2, 3, 4)), 1),
    ]


@chapter.exercise(
    "relu_backward",
    Relu.backward,
    kind="builder",
    minutes=5,
    hints=[
        "What is the slope of ReLU to the left of 0, and to the right?",
        "A comparison of nodes, such as `x > 0`, is a node that counts as 1 or 0 in arithmetic.",
        "Multiply `grad` by the node that says where `x` is positive. Return that in a tuple.",
    ],
    use=classify_something,
)
def relu_backward(trial: Trial) -> None:
    """The gradient, of either sign, passes where x is positive, and stops at 0 and below."""
    x, grad = Variable("x"), Variable("grad")
    check_rule(trial, Relu(), x=[-2.0, 3.0])
    check_rule(trial, Relu(), x=trial.rng.normal(size=(2, 3)))
    for values, grads in [([-2.0, 3.0], [-5.0, -7.0]), ([0.0, 1.0], [5.0, 7.0])]:
        shares = trial.call(Relu(), grad, x)
        share = shares if isinstance(shares, Node) else shares[0]
        trial.compare_graphs(share, grad * (x > 0), {x: values, grad: grads}, "The gradient")


@relu_backward.mistake("that is the slope alone. The chain rule multiplies it by `grad`.")
def slope_alone(self: Relu, grad: Node, x: Node) -> tuple[Node]:
    return (1.0 * (x > 0),)


@relu_backward.mistake("the sign of `x` decides whether the gradient passes, not that of `grad`.")
def rectifies_grad(self: Relu, grad: Node, x: Node) -> tuple[Node]:
    return (ops.relu(grad),)


@relu_backward.mistake("the gradient passes at exactly 0, where the slope is taken to be 0.")
def passes_at_zero(self: Relu, grad: Node, x: Node) -> tuple[Node]:
    return (grad * (x >= 0),)


@chapter.exercise(
    "sigmoid_forward",
    Sigmoid.forward,
    kind="kernel",
    minutes=10,
    hints=[
        "`np.exp` is safe when its argument is 0 or less. Which formula suits which sign of x?",
        "In each formula, on the side where it is safe, the exponential equals exp(-|x|).",
        "Compute exp(-|x|) once. Both formulas divide by 1 plus that, and `np.where` can choose "
        "the numerator.",
    ],
    use=classify_something,
)
def sigmoid_forward(trial: Trial) -> None:
    """The values are right from -1,000 to 1,000, and nothing overflows, in float32 either."""
    cases = [np.array([-1.0, 0.0, 2.0]), np.array(0.5), trial.rng.normal(0, 5, (2, 3))]
    cases += [np.array([200], np.float32), np.array([-200], np.float32), np.array([-1e3, 1e3])]
    overflows: list[str] = []
    for x in cases:
        with np.errstate(over="call", call=lambda kind, flag: overflows.append(kind)):
            result = trial.call(Sigmoid(), x)
        trial.compare(result, Sigmoid().forward(x))
        trial.require(not overflows, "The result is right, but something overflowed on the way.")


@sigmoid_forward.mistake("exp(-x) overflows when x is far below 0. Use the other formula there.")
def textbook(self: Sigmoid, x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


@sigmoid_forward.mistake("exp(x) overflows when x is far above 0, and inf / inf is NaN.")
def other_textbook(self: Sigmoid, x: Array) -> Array:
    return np.exp(x) / (1 + np.exp(x))


@sigmoid_forward.mistake(
    "`np.where` computes both formulas in full before it chooses, so the unsafe one still runs. "
    "Give `np.exp` only numbers that are 0 or less."
)
def computes_both(self: Sigmoid, x: Array) -> Array:
    return np.where(x >= 0, textbook(self, x), other_textbook(self, x))


@chapter.exercise(
    "softmax_forward",
    Softmax.forward,
    kind="kernel",
    minutes=10,
    hints=[
        "Shift, exponentiate, divide. Each row needs its own shift and its own total.",
        "With `keepdims=True`, a maximum or a sum broadcasts against the array that it came from.",
        "Subtract the maximum along `self.axis`, take `np.exp`, and divide by the sum along "
        "`self.axis`. Keep the axis both times.",
    ],
    use=classify_something,
)
def softmax_forward(trial: Trial) -> None:
    """The probabilities are right along any axis, for scores of ordinary and of extreme size."""
    for x, axis in score_cases(trial.rng):
        trial.compare(trial.call(Softmax(axis), x), Softmax(axis).forward(x))


def normalised(weights: Array, axis: int | None) -> Array:
    return weights / weights.sum(axis, keepdims=True)


@softmax_forward.mistake("the exponential overflowed. Subtract the largest score first.")
def unshifted(self: Softmax, x: Array) -> Array:
    return normalised(np.exp(x), self.axis)


@softmax_forward.mistake(
    "one maximum was taken for the whole array, so a row far below it became 0 / 0. Take it "
    "along `self.axis`."
)
def shifts_all_alike(self: Softmax, x: Array) -> Array:
    return normalised(np.exp(x - x.max()), self.axis)


@softmax_forward.mistake("the whole array sums to 1, where each row should. Sum along `self.axis`.")
def sums_everything(self: Softmax, x: Array) -> Array:
    return normalised(np.exp(x - x.max(self.axis, keepdims=True)), None)


@softmax_forward.mistake("without `keepdims=True`, the rows' totals line up with the columns.")
def drops_axis(self: Softmax, x: Array) -> Array:
    weights = np.exp(x - x.max(self.axis, keepdims=True))
    return weights / weights.sum(self.axis)


@softmax_forward.mistake("the classes are not always on the last axis. Use `self.axis`.")
def last_axis(self: Softmax, x: Array) -> Array:
    return normalised(np.exp(x - x.max(-1, keepdims=True)), -1)


@chapter.exercise(
    "softmax_jacobian",
    softmax_jacobian,
    kind="study",
    minutes=8,
    hints=[
        "Every entry has the term -p[i] * p[j]. Which entries have another term as well?",
        "`np.outer(a, b)` holds every product a[i] * b[j]. `np.diag(a)` puts `a` on a diagonal.",
        "Subtract the outer product of `p` with itself from the diagonal matrix of `p`.",
    ],
)
def jacobian(trial: Trial) -> None:
    """Every entry agrees with finite differences of the softmax."""
    for p in [np.array([0.2, 0.3, 0.5]), np.ones(1), normalised(trial.rng.random(5) + 0.1, 0)]:
        rows = [slopes(Softmax(), [np.log(p)], 0, pick) for pick in np.eye(len(p))]
        trial.compare(trial.call(p), np.array(rows))


@jacobian.mistake("only the diagonal is filled. Raising one score lowers every other probability.")
def diagonal_only(p: Array) -> Array:
    return np.diag(p * (1 - p))


@jacobian.mistake("for a 1-D array, `p @ p.T` is a single number. You need `np.outer`.")
def inner_product(p: Array) -> Array:
    return np.diag(p) - p @ p.T


@jacobian.mistake("the term p[i] was added to every entry. It belongs only where i equals j.")
def diagonal_everywhere(p: Array) -> Array:
    return p[:, None] * (1 - p)


@chapter.exercise(
    "softmax_backward",
    Softmax.backward,
    kind="builder",
    minutes=10,
    hints=[
        "The sum in the formula doesn't depend on j: it is one number for each example.",
        "Build it with `mg.sum` along `self.axis`, keeping the axis so that it broadcasts.",
        "Build `p`. Sum `grad * p`, subtract that from `grad`, and multiply the difference by `p`.",
    ],
    use=classify_something,
)
def softmax_backward(trial: Trial) -> None:
    """The rule agrees with finite differences, for one example or a batch, along any axis."""
    for x, axis in score_cases(trial.rng)[:3]:
        check_rule(trial, Softmax(axis), x=x)
    for axis in (0, 1, -1):
        check_rule(trial, Softmax(axis), x=trial.rng.normal(size=(2, 3, 3)))


@softmax_backward.mistake("that is the Jacobian's diagonal alone. Each score moves every output.")
def as_if_elementwise(self: Softmax, grad: Node, x: Node) -> tuple[Node]:
    p = ops.softmax(x, self.axis)
    return (grad * p * (1 - p),)


@softmax_backward.mistake("the sum ran over the whole batch. Each example needs its own.")
def mixes_examples(self: Softmax, grad: Node, x: Node) -> tuple[Node]:
    p = ops.softmax(x, self.axis)
    return (p * (grad - ops.sum(grad * p)),)


@softmax_backward.mistake("the sum lost its axis, so it broadcasts the wrong way. Use `keepdims`.")
def loses_axis(self: Softmax, grad: Node, x: Node) -> tuple[Node]:
    p = ops.softmax(x, self.axis)
    return (p * (grad - ops.sum(grad * p, self.axis)),)


@chapter.exercise(
    "log_sum_exp",
    activations.log_sum_exp,
    kind="kernel",
    minutes=8,
    hints=[
        "The shift that cured the softmax works here too, but this time it doesn't cancel.",
        "Keep the maximum along `axis` in a variable, with `keepdims=True`: you need it twice.",
        "Subtract the maximum, exponentiate, sum, take the logarithm, and add the maximum back.",
    ],
    use=classify_something,
)
def log_sum_exp(trial: Trial) -> None:
    """The result is right along any axis, where exp would overflow and where it would vanish."""
    for x, axis in score_cases(trial.rng):
        trial.compare(trial.call(x, axis), np.logaddexp.reduce(x, axis, keepdims=True))


@log_sum_exp.mistake("the exponential overflowed. Take the largest score out first.")
def as_written(x: Array, axis: int) -> Array:
    return np.log(np.exp(x).sum(axis, keepdims=True))


@log_sum_exp.mistake("the maximum was taken out, and never added back.")
def forgets_shift(x: Array, axis: int) -> Array:
    return as_written(x - x.max(axis, keepdims=True), axis)


@log_sum_exp.mistake("with one maximum for the whole array, a low row becomes log(0). Use `axis`.")
def one_shift(x: Array, axis: int) -> Array:
    return x.max() + as_written(x - x.max(), axis)


@chapter.exercise(
    "cross_entropy_forward",
    CrossEntropy.forward,
    kind="kernel",
    minutes=10,
    hints=[
        "Weight the log-probabilities by the target, sum over the classes, and mind the sign.",
        "0 times -inf is NaN, so get rid of the infinity before you multiply.",
        "With `np.where`, put 0 in place of each log-probability whose target is 0. Multiply by "
        "the target, sum along `self.axis`, and negate.",
    ],
    use=classify_something,
)
def cross_entropy_forward(trial: Trial) -> None:
    """Each loss is right for hard and soft targets, hopeless guesses and impossible classes."""
    for logits, target, axis in target_cases(trial.rng):
        op = CrossEntropy(axis)
        trial.compare(trial.call(op, logits, target), op.forward(logits, target))


@cross_entropy_forward.mistake("the sign is wrong. Log-probabilities are negative; losses aren't.")
def wrong_sign(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return (target * LogSoftmax(self.axis).forward(logits)).sum(self.axis)


@cross_entropy_forward.mistake("the examples were combined. Return one loss for each.")
def takes_mean(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return -wrong_sign(self, logits, target).mean()


@cross_entropy_forward.mistake(
    "a tiny probability was rounded to 0 before its logarithm was taken. Use `LogSoftmax`."
)
def log_of_softmax(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return -(target * np.log(Softmax(self.axis).forward(logits))).sum(self.axis)


@cross_entropy_forward.mistake("0 times -inf is NaN. Leave out the classes whose target is 0.")
def zero_times_infinity(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return -wrong_sign(self, logits, target)


@chapter.exercise(
    "cross_entropy_slope",
    losses.cross_entropy_slope,
    kind="builder",
    minutes=8,
    hints=[
        "These are nodes, so build the formula from minigrad's functions and not from NumPy's.",
        "The total of an example's targets is `mg.sum` along `axis`, with the axis kept.",
        "Multiply the softmax by that total, and subtract the target.",
    ],
    use=classify_something,
)
def cross_entropy_slope(trial: Trial) -> None:
    """The slope is right for hard, soft and weighted targets, even when a guess is hopeless."""
    logits, target = Variable("logits"), Variable("target")
    for scores, shares, axis in target_cases(trial.rng):
        expected = losses.cross_entropy_slope(logits, target, axis)
        feeds = {logits: scores, target: shares}
        trial.compare_graphs(trial.call(logits, target, axis), expected, feeds)


@cross_entropy_slope.mistake("the sign is wrong. Raising the right class's logit lowers the loss.")
def points_downhill(logits: Node, target: Node, axis: int) -> Node:
    return target - ops.softmax(logits, axis)


@cross_entropy_slope.mistake("p - t holds only if the targets sum to 1. Scale p by their total.")
def assumes_total_of_one(logits: Node, target: Node, axis: int) -> Node:
    return ops.softmax(logits, axis) - target


@cross_entropy_slope.mistake("the targets were totalled over the whole batch. Sum along `axis`.")
def totals_the_batch(logits: Node, target: Node, axis: int) -> Node:
    return ops.softmax(logits, axis) * ops.sum(target) - target
