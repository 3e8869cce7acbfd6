"""The exercises on activations, softmax and cross-entropy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from minigrad import ops
from minigrad.autodiff import gradients
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.gradient_rules import (
    FORGOT_GRAD,
    check_rule,
    check_rule_in_float32,
    slopes,
)
from minigrad.course.checks.numerics import HIDES_NAN, float32, refusing_overflow, require_nan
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


OTHER_AXES = "it works along the last axis, but the classes may lie along any. Use the given one."
LARGE_SCORES = (
    "it works for ordinary scores, but not for very large or very small ones, which training does "
    "reach. No number above 0 should get to `exp`, and each example needs one that is exactly 0."
)


EXTREME_LOGITS = (
    "it works for ordinary logits, but not for extreme ones, which training does reach. There an "
    "exponential overflows, or a probability rounds to 0. The function that the docstring names is "
    "safe from both."
)


def try_scores(trial: Trial, check: Callable[[Array, int], None]) -> None:
    """Call `check(scores, axis)` on plain scores, and then on those that strain the arithmetic."""
    check(np.array([0.0, 1.0, 2.0]), -1)
    with trial.diagnosing(
        "it works for one example, but not for a batch. Reduce each example by itself, and keep "
        "the axis so that the result lines up with that example's scores."
    ):
        check(np.array([[0.0, 1.0], [2.0, 4.0]]), 1)
        check(trial.rng.normal(0, 3, (2, 3, 4)), -1)
    with trial.diagnosing(OTHER_AXES):
        check(np.array([[0.0, 1.0, 2.0], [2.0, 4.0, 3.0]]), 0)
        check(trial.rng.normal(0, 3, (2, 3, 4)), 1)
    with trial.diagnosing(LARGE_SCORES):
        check(np.array([1000.0, 1001.0]), -1)
        check(np.array([[-900.0, -900.0], [900.0, 900.0]]), -1)
        check(np.array([[-900.0, 900.0], [-900.0, 900.0]]), 0)
        check(np.array([[-900.0, 0.0, 900.0], [-np.inf, 0.0, 1.0]]), 1)
        check(float32([[100, 101], [-120, -121]]), 1)


def try_targets(trial: Trial, check: Callable[[Array, Array, int], None]) -> None:
    """Call `check(logits, target, axis)` on plain cases, and then on awkward ones."""
    logits = np.array([[0.0, 1.0, 2.0], [2.0, 4.0, 3.0]])
    check(logits, np.array([[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]]), 1)
    with trial.diagnosing(
        "it works when one class has all of the target, but a target may be spread over several."
    ):
        check(logits, np.array([[0.25, 0.25, 0.5], [0.0, 0.5, 0.5]]), 1)
    with trial.diagnosing("it works while an example's targets sum to 1, but they need not."):
        check(logits, np.array([[0.0, 0.0, 2.0], [0.0, 0.0, 0.0]]), 1)
    with trial.diagnosing(
        "it works when the classes are on axis 1 of 2, but not for other shapes. Use the given "
        "axis throughout."
    ):
        check(logits[0], np.array([0.0, 1.0, 0.0]), 0)
        check(logits.T, np.eye(3, 2), 0)
        check(trial.rng.normal(size=(2, 3, 4)), trial.rng.random((2, 3, 4)), 1)
    with trial.diagnosing(EXTREME_LOGITS):
        check(np.array([[0.0, -800.0]]), np.array([[0.0, 1.0]]), 1)
        check(np.array([[1000.0, 1001.0], [-900.0, -900.0]]), np.eye(2), 1)
        check(float32([[100, -100]]), float32([[0, 1]]), 1)
    with trial.diagnosing(
        "it works until a class is ruled out by a logit of -inf. Its target is 0, but 0 times "
        "infinity is NaN."
    ):
        check(np.array([[0.0, -np.inf, 1.0]]), np.array([[1.0, 0.0, 0.0]]), 1)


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
    check_rule(trial, Relu(), x=[-2.0, 3.0, 4.0])
    check_rule(trial, Relu(), x=trial.rng.normal(size=(2, 3)))
    with trial.diagnosing(
        "it works on both sides of 0, but not at exactly 0, where the slope is taken to be 0."
    ):
        check_rule_in_float32(trial, Relu(), [0, 1])
    with trial.diagnosing(
        "it works for ordinary numbers, but not for tiny or huge ones. Only the sign of `x` should "
        "matter."
    ):
        check_rule_in_float32(trial, Relu(), [1e-30, -1e-30, 1e30, -np.inf])


@relu_backward.mistake(FORGOT_GRAD)
def slope_alone(self: Relu, grad: Node, x: Node) -> tuple[Node]:
    return (1.0 * (x > 0),)


@relu_backward.mistake("the sign of `x` decides whether the gradient passes, not that of `grad`.")
def rectifies_grad(self: Relu, grad: Node, x: Node) -> tuple[Node]:
    return (ops.relu(grad),)


@relu_backward.mistake("the gradient passes at exactly 0, where the slope is taken to be 0.")
def passes_at_zero(self: Relu, grad: Node, x: Node) -> tuple[Node]:
    return (grad * (x >= 0),)


@relu_backward.mistake(
    "the gradient was multiplied by the ReLU's value. It needs the slope, which is 0 or 1."
)
def scales_by_output(self: Relu, grad: Node, x: Node) -> tuple[Node]:
    return (grad * ops.relu(x),)


@relu_backward.mistake(
    "the gate looks at the wrong node. It is the sign of `x` that decides, and `grad` that passes."
)
def gates_on_grad(self: Relu, grad: Node, x: Node) -> tuple[Node]:
    return (x * (grad > 0),)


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
    """The values are right from -1,000 to 1,000, nothing overflows in float32, and NaN shows."""
    op = Sigmoid()
    compare_cases(trial, [(op, np.array([0.0, 2.0])), (op, trial.rng.uniform(0, 5, (2, 3)))])
    with trial.diagnosing(
        "it works for x of 0 or more, but not below 0. Look again at the formula for that side."
    ):
        compare_cases(trial, [(op, np.array([-1.0, 2.0])), (op, trial.rng.normal(0, 5, (2, 3)))])
    with trial.diagnosing(
        "it works for arrays with axes, but a single number has none, and can't be looped over."
    ):
        compare_cases(trial, [(op, np.array(0.5))])
    with trial.diagnosing(
        "it works for ordinary numbers, but overflows far from 0. Give `np.exp` only numbers that "
        "are 0 or less, even in a formula that `np.where` doesn't choose."
    ):
        for x in [
            float32([200]),
            float32([-200]),
            np.array([-1e3, 1e3]),
            float32([-np.inf, np.inf]),
        ]:
            with refusing_overflow(trial):
                compare_cases(trial, [(op, x)])
    require_nan(trial, op, np.array([1.0, np.nan]))


@sigmoid_forward.mistake("exp(-x) overflows when x is far below 0. Use the other formula there.")
def textbook(self: Sigmoid, x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


@sigmoid_forward.mistake("exp(x) overflows when x is far above 0, and inf / inf is NaN.")
def other_textbook(self: Sigmoid, x: Array) -> Array:
    return np.exp(x) / (1 + np.exp(x))


@sigmoid_forward.mistake(
    "an exponential overflows on both sides of 0. `np.where` computes both formulas in full before "
    "it chooses, so give `np.exp` only numbers that are 0 or less."
)
def computes_both(self: Sigmoid, x: Array) -> Array:
    return np.where(x >= 0, textbook(self, x), other_textbook(self, x))


@sigmoid_forward.mistake("this falls from 1 to 0, so it is the sigmoid of -x. Look at the signs.")
def mirrored(self: Sigmoid, x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.where(x >= 0, small, 1) / (1 + small)


@sigmoid_forward.mistake("x and -x got the same value. Below 0 the numerator is different.")
def ignores_the_sign(self: Sigmoid, x: Array) -> Array:
    return 1 / (1 + np.exp(-np.abs(x)))


@sigmoid_forward.mistake(
    "a NaN is neither `>= 0` nor `< 0`, so it got neither formula and came out as a number. That "
    "would hide a broken model. Let the second case take all that the first doesn't."
)
def skips_nan(self: Sigmoid, x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.select([x >= 0, x < 0], [1 / (1 + small), small / (1 + small)])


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
    """The probabilities are right along any axis, for scores of any size, and NaN shows."""
    try_scores(trial, lambda x, axis: compare_cases(trial, [(Softmax(axis), x)]))
    require_nan(trial, Softmax(-1), np.array([1.0, np.nan]))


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


@softmax_forward.mistake("without `keepdims=True`, the rows' maxima line up with the columns.")
def maximum_drops_axis(self: Softmax, x: Array) -> Array:
    return normalised(np.exp(x - x.max(self.axis)), self.axis)


@softmax_forward.mistake(
    "without `keepdims=True`, each row's maximum and total line up with the columns."
)
def drops_both_axes(self: Softmax, x: Array) -> Array:
    weights = np.exp(x - x.max(self.axis))
    return weights / weights.sum(self.axis)


@softmax_forward.mistake(
    "the exponentials were never divided by their total, so they don't sum to 1."
)
def never_divides(self: Softmax, x: Array) -> Array:
    return np.exp(x - x.max(self.axis, keepdims=True))


@softmax_forward.mistake(
    "the numerator was shifted, but the total wasn't. Both must use the same exponentials."
)
def shifts_the_top_only(self: Softmax, x: Array) -> Array:
    return never_divides(self, x) / np.exp(x).sum(self.axis, keepdims=True)


@softmax_forward.mistake("the scores were divided by their total without `np.exp`.")
def no_exponential(self: Softmax, x: Array) -> Array:
    return normalised(x, self.axis)


@softmax_forward.mistake(HIDES_NAN)
def cleans_up(self: Softmax, x: Array) -> Array:
    return np.nan_to_num(normalised(never_divides(self, x), self.axis))


@softmax_forward.mistake(
    "the classes are not always on axis 1, and there may be no such axis. Use `self.axis`."
)
def second_axis(self: Softmax, x: Array) -> Array:
    return normalised(np.exp(x - x.max(1, keepdims=True)), 1)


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


@jacobian.mistake("the diagonal lacks its extra term: raising a score raises its own probability.")
def no_diagonal(p: Array) -> Array:
    return -np.outer(p, p)


@jacobian.mistake("the diagonal's extra term is 1 here. It should depend on the probability.")
def identity_diagonal(p: Array) -> Array:
    return np.eye(len(p)) - np.outer(p, p)


@jacobian.mistake(
    "`p * p` holds only the products p[i] * p[i]. You need one for every pair of i and j."
)
def elementwise_square(p: Array) -> Array:
    return np.diag(p) - p * p


@jacobian.mistake(
    "the entries off the diagonal have the wrong sign. Raising one score lowers every other "
    "probability."
)
def positive_off_diagonal(p: Array) -> Array:
    return np.diag(p - 2 * p * p) + np.outer(p, p)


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
    """The rule agrees with finite differences along any axis, and is safe for extreme scores."""

    def check(x: Array, axis: int) -> None:
        rule_check = check_rule if np.abs(x).max() < 50 else check_rule_in_float32
        rule_check(trial, Softmax(axis), x=x)

    try_scores(trial, check)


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


@softmax_backward.mistake(
    "the sum is of `grad` alone. Each of its terms is weighted by a probability."
)
def sums_grad_alone(self: Softmax, grad: Node, x: Node) -> tuple[Node]:
    p = ops.softmax(x, self.axis)
    return (p * (grad - ops.sum(grad, self.axis, keepdims=True)),)


@softmax_backward.mistake("the formula was given the scores `x`. It needs the probabilities.")
def uses_the_scores(self: Softmax, grad: Node, x: Node) -> tuple[Node]:
    return (x * (grad - ops.sum(grad * x, self.axis, keepdims=True)),)


@softmax_backward.mistake("the difference was never multiplied by the probabilities.")
def no_outer_factor(self: Softmax, grad: Node, x: Node) -> tuple[Node]:
    return (grad - ops.sum(grad * ops.softmax(x, self.axis), self.axis, keepdims=True),)


@softmax_backward.mistake(
    "the probabilities were built from a bare `exp`, which overflows for large scores. Use "
    "`softmax`."
)
def bare_exponential(self: Softmax, grad: Node, x: Node) -> tuple[Node]:
    p = ops.exp(x) / ops.sum(ops.exp(x), self.axis, keepdims=True)
    return (p * (grad - ops.sum(grad * p, self.axis, keepdims=True)),)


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
    """The result is right along any axis, where exp would overflow or vanish, and NaN shows."""
    try_scores(trial, lambda x, axis: compare_cases(trial, [(x, axis)]))
    require_nan(trial, np.array([1.0, np.nan]), 0)


@log_sum_exp.mistake("the exponential overflowed. Take the largest score out first.")
def as_written(x: Array, axis: int) -> Array:
    return np.log(np.exp(x).sum(axis, keepdims=True))


@log_sum_exp.mistake("the maximum was taken out, and never added back.")
def forgets_shift(x: Array, axis: int) -> Array:
    return as_written(x - x.max(axis, keepdims=True), axis)


@log_sum_exp.mistake("with one maximum for the whole array, a low row becomes log(0). Use `axis`.")
def one_shift(x: Array, axis: int) -> Array:
    return x.max() + as_written(x - x.max(), axis)


@log_sum_exp.mistake("the summed axis is gone. It should stay, with size 1.")
def loses_the_axis(x: Array, axis: int) -> Array:
    return np.logaddexp.reduce(x, axis)


@log_sum_exp.mistake(
    "the maximum kept its axis but the sum didn't, so adding them broadcasts to a larger shape."
)
def adds_across(x: Array, axis: int) -> Array:
    top = x.max(axis, keepdims=True)
    return top + np.log(np.exp(x - top).sum(axis))


@log_sum_exp.mistake("the maximum was added at the end, but never taken out of the scores.")
def never_shifts(x: Array, axis: int) -> Array:
    return x.max(axis, keepdims=True) + as_written(x, axis)


@log_sum_exp.mistake("the logarithm of the sum was never taken.")
def no_logarithm(x: Array, axis: int) -> Array:
    top = x.max(axis, keepdims=True)
    return top + np.exp(x - top).sum(axis, keepdims=True)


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
    """Each loss is right for hard and soft targets and impossible classes, and NaN shows."""
    try_targets(trial, lambda *case: compare_cases(trial, [(CrossEntropy(case[2]), *case[:2])]))
    op, second = CrossEntropy(1), np.array([[0.0, 1.0]])
    require_nan(trial, op, np.array([[1.0, np.nan]]), second)
    with trial.diagnosing(
        "it works until the right class has a probability of 0. The loss is then infinite: only a "
        "class whose target is 0 may be left out."
    ):
        loss = trial.call(op, np.array([[0.0, -np.inf]]), second)
        problem = "The right class has a probability of 0, so the loss should be huge."
        trial.require(np.all(loss > 1000), problem, np.array([np.inf]), loss)


def terms(op: CrossEntropy, logits: Array, target: Array) -> Array:
    return target * np.where(target == 0, 0, LogSoftmax(op.axis).forward(logits))


@cross_entropy_forward.mistake("the sign is wrong. Log-probabilities are negative; losses aren't.")
def wrong_sign(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return terms(self, logits, target).sum(self.axis)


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
    return -(target * LogSoftmax(self.axis).forward(logits)).sum(self.axis)


@cross_entropy_forward.mistake("the examples' losses were added up. Sum over the classes only.")
def takes_sum(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return -terms(self, logits, target).sum()


@cross_entropy_forward.mistake("the classes' terms were averaged. The cross-entropy is their sum.")
def averages_classes(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return -terms(self, logits, target).mean(self.axis)


@cross_entropy_forward.mistake(
    "the class axis is still there, with size 1. This result should lose it."
)
def keeps_the_axis(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return -terms(self, logits, target).sum(self.axis, keepdims=True)


@cross_entropy_forward.mistake(
    "the logits were used as if they were log-probabilities. Take their log-softmax first."
)
def uses_the_logits(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return -(target * np.where(target == 0, 0, logits)).sum(self.axis)


@cross_entropy_forward.mistake(
    "the loss stops growing once a guess is bad enough, as it does if the probability is clipped "
    "or has a small number added. `LogSoftmax` needs neither."
)
def adds_a_little(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return -(target * np.log(Softmax(self.axis).forward(logits) + 1e-12)).sum(self.axis)


@cross_entropy_forward.mistake(
    "every NaN was dropped, as `np.nansum` does, even one from the logits. A broken model would "
    "then report a loss of 0. Leave out only the classes whose target is 0."
)
def sums_around_nan(self: CrossEntropy, logits: Array, target: Array) -> Array:
    return -np.nansum(target * LogSoftmax(self.axis).forward(logits), self.axis)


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
    """The slope is right for hard, soft and weighted targets, and for logits of any size."""
    logits, target = Variable("logits"), Variable("target")

    def check(scores: Array, wanted: Array, axis: int) -> None:
        expected = losses.cross_entropy_slope(logits, target, axis)
        feeds = {logits: scores, target: wanted}
        trial.compare_graphs(trial.call(logits, target, axis), expected, feeds)

    try_targets(trial, check)


@cross_entropy_slope.mistake("the sign is wrong. Raising the right class's logit lowers the loss.")
def points_downhill(logits: Node, target: Node, axis: int) -> Node:
    return target - ops.softmax(logits, axis) * ops.sum(target, axis, keepdims=True)


@cross_entropy_slope.mistake("p - t holds only if the targets sum to 1. Scale p by their total.")
def assumes_total_of_one(logits: Node, target: Node, axis: int) -> Node:
    return ops.softmax(logits, axis) - target


@cross_entropy_slope.mistake("the targets were totalled over the whole batch. Sum along `axis`.")
def totals_the_batch(logits: Node, target: Node, axis: int) -> Node:
    return ops.softmax(logits, axis) * ops.sum(target) - target


@cross_entropy_slope.mistake(
    "the targets' totals lost their axis, so they line up with the classes. Keep it."
)
def total_loses_axis(logits: Node, target: Node, axis: int) -> Node:
    return ops.softmax(logits, axis) * ops.sum(target, axis) - target


@cross_entropy_slope.mistake(
    "the total of the targets scaled both terms. It belongs only with the probabilities."
)
def scales_both_terms(logits: Node, target: Node, axis: int) -> Node:
    return (ops.softmax(logits, axis) - target) * ops.sum(target, axis, keepdims=True)


@cross_entropy_slope.mistake("the logits were used where the probabilities belong.")
def skips_the_softmax(logits: Node, target: Node, axis: int) -> Node:
    return logits * ops.sum(target, axis, keepdims=True) - target


@cross_entropy_slope.mistake(
    "the probabilities were built from a bare `exp`, which overflows for the large logits that "
    "training reaches. Use `softmax`."
)
def exponentiates(logits: Node, target: Node, axis: int) -> Node:
    p = ops.exp(logits) / ops.sum(ops.exp(logits), axis, keepdims=True)
    return p * ops.sum(target, axis, keepdims=True) - target
