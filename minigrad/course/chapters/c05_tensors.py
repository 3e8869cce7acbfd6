"""The exercises on the gradients of ops that work on whole arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

import minigrad as mg
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.gradient_rules import (
    FORGOT_GRAD,
    check_rule,
    check_rule_in_float32,
    compare_gradients,
    differentiate,
    slopes,
)
from minigrad.course.checks.numerics import require_nan
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array, Node, Op, Variable
from minigrad.ops import (
    broadcast_like,
    broadcasting,
    count,
    equal,
    expand_dims,
    indexing,
    matmul,
    products,
    reductions,
    reshaping,
)
from minigrad.ops.products import Matmul
from minigrad.ops.reductions import Max, Mean, Reduction, Sum, spread
from minigrad.ops.reshaping import ExpandDims, Flatten, Reshape, Reshaping
from minigrad.shapes import Axis

chapter = Chapter(
    "05_tensors",
    "Tensors",
    imports="""import numpy as np
import minigrad as mg
from minigrad.graph import Variable
from minigrad.ops import broadcast_like, count, equal, expand_dims, matmul, reshape_like
from minigrad.ops.reductions import Max, Sum, spread""",
)

Sizes = tuple[int, ...]
Gradients = tuple[Any, ...]

# On a square array a wrong axis gives wrong numbers, which say more than an error would.
SQUARE = np.array([[1.0, 7.0], [4.0, 2.0]])
# The ways to reduce an array with three axes, each with what to say if it is the first to fail.
REDUCTIONS: list[tuple[list[Axis], list[bool], str]] = [
    ([1, 2], [False], ""),
    (
        [0],
        [False],
        "it works for other axes, but not for axis 0.",
    ),
    ([0, 1], [True], "it works until `keepdims` is true. Then `grad` still has the reduced axis."),
    (
        [None],
        [False, True],
        "it works along one axis, but not when `axis` is None, for all of them.",
    ),
    ([-1], [False, True], "it works until the axis is negative, and counts from the end."),
    ([(0, 2), (-1, 0)], [False, True], "it works along one axis, but not along a tuple of them."),
]


@chapter.exercise(
    "unbroadcast",
    broadcasting.unbroadcast,
    kind="kernel",
    minutes=20,
    hints=[
        "Broadcasting does two things: it adds axes on the left, and it stretches axes of size 1. "
        "Undo them one after the other.",
        "`array.ndim - len(shape)` axes were added. Once they are summed away, the remaining axes "
        "line up with `shape`.",
        "Sum over axis 0 while there are too many axes. Then, for each axis at which `shape` has "
        "a 1, sum over it with `keepdims=True`.",
    ],
    use=lambda: differentiate(lambda x: x + np.ones((3, 2, 2))),
)
def summing_back(trial: Trial) -> None:
    """Added axes, stretched axes and both at once are summed, down to a single number."""
    grid, block = (
        np.array([[1.0, 2.0, 4.0], [10.0, 20.0, 40.0]]),
        trial.rng.normal(size=(2, 3, 3, 3)),
    )
    compare_cases(trial, [(grid, (3,))])
    with trial.diagnosing(
        "it works for an axis that was added, but not for one that was stretched from size 1. That "
        "one is summed too, but stays in the shape."
    ):
        compare_cases(trial, [(grid, (2, 1)), (grid, (1, 3))])
    with trial.diagnosing(
        "it works until nothing was broadcast. The array then comes back as it is."
    ):
        compare_cases(trial, [(grid, (2, 3))])
    with trial.diagnosing(
        "it works when one axis was added or stretched, but not when several were."
    ):
        compare_cases(trial, [(block, (3,)), (block, (2, 1, 3, 1)), (grid, ())])
    with trial.diagnosing(
        "it works for added axes and for stretched ones, but not for both at once. Shapes line up "
        "from the right, so an axis has one number in `array` and another in `shape`."
    ):
        compare_cases(
            trial, [(grid, (1,)), (block, (3, 1)), (block, (1, 3, 1)), (block, (3, 1, 1))]
        )
    with trial.diagnosing(
        "it works until an axis of `array` has size 1 or 0. The result must have exactly `shape` "
        "then too."
    ):
        compare_cases(trial, [(grid[:1], (3,)), (grid[:0], (1, 3))])
    require_nan(trial, np.array([[1.0], [np.nan]]), (1,))


def without_added_axes(array: Array, shape: Sizes) -> Array:
    return array.sum(axis=tuple(range(array.ndim - len(shape))))


def axes_of_size_one(shape: Sizes) -> Sizes:
    return tuple(axis for axis, size in enumerate(shape) if size == 1)


@summing_back.mistake("an axis that was stretched from size 1 must be summed too.")
def only_added(array: Array, shape: Sizes) -> Array:
    return without_added_axes(array, shape)


@summing_back.mistake(
    "an axis that was added on the left is still there, like a batch axis in a bias's gradient."
)
def only_stretched(array: Array, shape: Sizes) -> Array:
    padded = (0,) * (array.ndim - len(shape)) + shape
    return array.sum(axis=axes_of_size_one(padded), keepdims=True)


@summing_back.mistake("a stretched axis must stay, with size 1. Sum it with `keepdims=True`.")
def drops_axes(array: Array, shape: Sizes) -> Array:
    return without_added_axes(array, shape).sum(axis=axes_of_size_one(shape))


@summing_back.mistake("the copies were averaged. Each has its own effect, so their gradients add.")
def averages(array: Array, shape: Sizes) -> Array:
    total = only_stretched(without_added_axes(array, shape), shape)
    return total * total.size / array.size


@summing_back.mistake(
    "the added axes were summed, but they are still there, with size 1. The result must have "
    "exactly `shape`."
)
def keeps_added_axes(array: Array, shape: Sizes) -> Array:
    padded = (1,) * (array.ndim - len(shape)) + shape
    return array.sum(axis=axes_of_size_one(padded), keepdims=True)


@summing_back.mistake("the last axes were summed away. Broadcasting adds its axes on the left.")
def sums_from_the_right(array: Array, shape: Sizes) -> Array:
    return only_stretched(array.sum(axis=tuple(range(len(shape), array.ndim))), shape)


def try_reductions(trial: Trial, check: Callable[[Array, Axis, bool], None]) -> None:
    """Call `check(array, axis, keepdims)` for each way to reduce an array with no ties."""
    check(SQUARE, 1, False)
    for axes, kept, diagnosis in REDUCTIONS:
        with trial.diagnosing(diagnosis):
            for axis, keepdims in itertools.product(axes, kept):
                check(trial.rng.permutation(24).reshape(2, 3, 4) - 20.5, axis, keepdims)


@chapter.exercise(
    "spread",
    reductions.spread,
    kind="builder",
    minutes=12,
    hints=[
        "Broadcasting makes the copies, but it lines axes up from the right. When does `grad` "
        "line up with `x` already?",
        "It does if the summed axes were kept, or if it is a single number. Otherwise they must "
        "be put back first, with size 1.",
        "If `axis` is not None and `keepdims` is false, apply `expand_dims` to `grad`. In every "
        "case, finish with `broadcast_like`.",
    ],
    use=lambda: differentiate(mg.sum),
)
def spreading(trial: Trial) -> None:
    """The gradient of a sum is right for any axes, kept or not, with shapes unknown."""
    x, grad = Variable("x"), Variable("grad")

    def check(array: Array, axis: Axis, keepdims: bool) -> None:
        shape = np.shape(Sum(axis, keepdims).forward(array))
        feeds = {x: array, grad: 1.0 + np.arange(np.prod(shape)).reshape(shape)}
        result = trial.call(grad, x, axis, keepdims)
        trial.compare_graphs(result, spread(grad, x, axis, keepdims), feeds)

    try_reductions(trial, check)
    with trial.diagnosing("it works until `x` is a single number. With `axis=None`, add no axis."):
        check(np.array(3.0), None, False)


@spreading.mistake(
    "broadcasting lined `grad` up with the last axis, so the rows' gradients went to the columns. "
    "Put the summed axis back first."
)
def only_broadcasts(grad: Node, x: Node, axis: Axis, keepdims: bool) -> Node:
    return broadcast_like(grad, x)


@spreading.mistake("the axis is back, but with size 1. Stretch the result to the shape of `x`.")
def only_expands(grad: Node, x: Node, axis: Any, keepdims: bool) -> Node:
    return grad if axis is None or keepdims else expand_dims(grad, axis)


@spreading.mistake(
    "with `keepdims`, the summed axis is still in `grad`, so it must not be put back again."
)
def always_expands(grad: Node, x: Node, axis: Axis, keepdims: bool) -> Node:
    return broadcast_like(grad if axis is None else expand_dims(grad, axis), x)


@spreading.mistake("the axis was put back when `keepdims` is true. That is when it was never lost.")
def expands_when_kept(grad: Node, x: Node, axis: Axis, keepdims: bool) -> Node:
    return broadcast_like(expand_dims(grad, axis) if keepdims and axis is not None else grad, x)


@spreading.mistake(
    "`x.shape` is None until the graph runs. Use a function that takes the node `x` itself."
)
def reads_x_shape(grad: Node, x: Any, axis: Axis, keepdims: bool) -> Node:
    return mg.broadcast_to(only_expands(grad, x, axis, keepdims), x.shape)


@spreading.mistake("the gradient was multiplied by `x`. A sum's slope is 1, whatever `x` holds.")
def scales_by_x(grad: Node, x: Node, axis: Axis, keepdims: bool) -> Node:
    return only_expands(grad, x, axis, keepdims) * x


def check_reduction(trial: Trial, kind: type[Reduction]) -> None:
    try_reductions(trial, lambda x, axis, keepdims: check_rule(trial, kind(axis, keepdims), x=x))


@chapter.exercise(
    "mean_backward",
    Mean.backward,
    kind="builder",
    minutes=6,
    hints=[
        "A mean is a sum, divided by the number of elements that went into it.",
        "`spread` is the rule for the sum. `count(x, self.axis)` is a node for that number.",
        "Divide `grad` by the count, spread it with the op's own `axis` and `keepdims`, and return "
        "it in a tuple.",
    ],
    use=lambda: differentiate(mg.mean),
)
def averaging(trial: Trial) -> None:
    """The gradient agrees with finite differences for any axes, kept or not."""
    check_reduction(trial, Mean)


@averaging.mistake(
    "that is the rule for a sum. A mean also divides by the number of elements that went into it."
)
def like_a_sum(self: Mean, grad: Node, x: Node) -> Gradients:
    return (spread(grad, x, self.axis, self.keepdims),)


@averaging.mistake("all the elements of `x` were counted. Count only along `self.axis`.")
def counts_everything(self: Mean, grad: Node, x: Node) -> Gradients:
    return like_a_sum(self, grad / count(x), x)


@averaging.mistake("`x.shape` is None until the graph runs. `count` builds a node that finds out.")
def reads_the_shape(self: Any, grad: Node, x: Any) -> Gradients:
    return like_a_sum(self, grad / x.shape[self.axis], x)


@averaging.mistake(
    "the gradient was multiplied by the count. The more elements there are, the less each one "
    "matters."
)
def multiplies_by_count(self: Mean, grad: Node, x: Node) -> Gradients:
    return like_a_sum(self, grad * count(x, self.axis), x)


@averaging.mistake("the gradient still has the shape of the mean. Spread it to the shape of `x`.")
def never_spreads(self: Mean, grad: Node, x: Node) -> Gradients:
    return (grad / count(x, self.axis),)


@averaging.mistake(
    "`grad` was lined up with the last axis of `x`. `spread` puts the averaged axis back first."
)
def lines_up_wrongly(self: Mean, grad: Node, x: Node) -> Gradients:
    return (broadcast_like(grad / count(x, self.axis), x),)


@chapter.exercise(
    "max_backward",
    Max.backward,
    kind="builder",
    minutes=15,
    hints=[
        "Spread `grad` as for a sum. Then weight each element: 1 for a lone winner, 0 for a loser.",
        "Take the maximum again, with `keepdims=True`, so that it lines up with `x`. `equal` then "
        "marks the winners.",
        "Divide the marks by their sum along `self.axis`, again with `keepdims=True`. Multiply "
        "that by the spread gradient.",
    ],
    use=lambda: differentiate(mg.max),
)
def winning(trial: Trial) -> None:
    """The gradient goes to the largest elements along any axes, and ties share it."""
    check_rule_in_float32(trial, Max(), [2, 5, 1], 10)
    check_rule_in_float32(trial, Max(1), [[1, 3], [4, 2]], [10, 20])
    check_reduction(trial, Max)
    with trial.diagnosing(
        "it works while each maximum has one winner, but not in a tie. The elements that tie for "
        "one maximum divide its gradient equally."
    ):
        check_rule_in_float32(trial, Max(), [5, 5, 1, 5], 6)
        check_rule_in_float32(trial, Max(1), [[5, 5], [1, 2]], [10, 20])
        check_rule_in_float32(trial, Max(0), [[5, 1], [5, 2]], [10, 20])
    with trial.diagnosing(
        "it works for ordinary numbers, but not for 0 or for tiny ones. A winner is exactly equal "
        "to the maximum, whatever its size."
    ):
        check_rule_in_float32(trial, Max(1), [[0, -1], [1e-20, 2e-20]], [10, 20])


def to_winners(op: Max, grad: Node, x: Node, keepdims: bool = True) -> tuple[Node, Node]:
    """Return the whole gradient at each winner, and the marks of the winners."""
    winners = equal(x, mg.max(x, op.axis, keepdims))
    return spread(grad, x, op.axis, op.keepdims) * winners, winners


@winning.mistake("each element of a tie got the whole gradient. Divide it among them.")
def pays_every_winner(self: Max, grad: Node, x: Node) -> Gradients:
    return to_winners(self, grad, x)[:1]


NO_WINNERS = (
    "no element was marked as a winner. `a == b` only asks whether `a` and `b` are the same node, "
    "and gives a plain False. To compare their values, use `equal(a, b)`."
)


@winning.mistake(NO_WINNERS)
def compares_nodes(self: Max, grad: Node, x: Node) -> Gradients:
    winners = x == mg.max(x, self.axis, keepdims=True)
    return (spread(grad, x, self.axis, self.keepdims) * winners,)


@winning.mistake(NO_WINNERS)
def divides_among_nobody(self: Max, grad: Node, x: Node) -> Gradients:
    winners = x == mg.max(x, self.axis, keepdims=True)
    whole = spread(grad, x, self.axis, self.keepdims) * winners
    return (whole / mg.sum(winners, self.axis, keepdims=True),)


@winning.mistake("the winners of all rows were counted together. Count along `self.axis`.")
def counts_all_winners(self: Max, grad: Node, x: Node) -> Gradients:
    whole, winners = to_winners(self, grad, x)
    return (whole / mg.sum(winners),)


@winning.mistake(
    "the maxima were lined up with the wrong axis of `x`. They need to keep the axis that they "
    "were taken along."
)
def misaligned(self: Max, grad: Node, x: Node) -> Gradients:
    whole, winners = to_winners(self, grad, x, keepdims=False)
    return (whole / mg.sum(winners, self.axis, keepdims=True),)


@winning.mistake(
    "every element got the gradient, as in a sum. Only the largest can move the maximum."
)
def pays_everyone(self: Max, grad: Node, x: Node) -> Gradients:
    return (spread(grad, x, self.axis, self.keepdims),)


@winning.mistake(
    "the winners were found with the maximum of the whole array. Take it along `self.axis`."
)
def one_maximum(self: Max, grad: Node, x: Node) -> Gradients:
    winners = equal(x, mg.max(x))
    return (spread(grad, x, self.axis, self.keepdims) * winners / mg.sum(winners),)


@winning.mistake(FORGOT_GRAD)
def winners_alone(self: Max, grad: Node, x: Node) -> Gradients:
    _, winners = to_winners(self, grad, x)
    return (winners / mg.sum(winners, self.axis, keepdims=True),)


@winning.mistake("`grad` was lined up with the last axis of `x`. Spread it, as for a sum.")
def grad_not_spread(self: Max, grad: Node, x: Node) -> Gradients:
    return (grad * winners_alone(self, grad, x)[0],)


@winning.mistake(
    "the gradient was divided among all the elements along the axis. Divide it among the winners."
)
def divides_by_length(self: Max, grad: Node, x: Node) -> Gradients:
    return (to_winners(self, grad, x)[0] / count(x, self.axis),)


@chapter.exercise(
    "reshape_backward",
    Reshaping.backward,
    kind="builder",
    minutes=4,
    hints=[
        "No element changed, so no element's gradient changes. They are only in the wrong shape.",
        "You can't read the shape of `x` yet, but you can point at `x`.",
        "Give `reshape_like` the node to rearrange, then the node whose shape it should take.",
    ],
    use=lambda: differentiate(lambda x: mg.reshape(x, -1)),
)
def rearranging(trial: Trial) -> None:
    """The gradient takes the input's shape after a reshape, a flatten or a new axis."""
    check_rule(trial, Reshape((4,)), x=SQUARE)
    for op in [Reshape((4, -1)), Flatten(), ExpandDims(1)]:
        check_rule(trial, op, x=trial.rng.normal(size=(2, 3, 2)))


@rearranging.mistake("`grad` has the shape of the result. A gradient needs the shape of its input.")
def leaves_it(self: Op, grad: Node, x: Node) -> Gradients:
    return (grad,)


@rearranging.mistake("`x.shape` is None until the graph runs. Use `reshape_like`.")
def static_shape(self: Op, grad: Node, x: Any) -> Gradients:
    return (mg.reshape(grad, x.shape),)


@rearranging.mistake("`x` was put in the shape of `grad`. It is the other way round.")
def reshapes_x(self: Op, grad: Node, x: Node) -> Gradients:
    return (mg.ops.reshape_like(x, grad),)


@chapter.exercise(
    "inverse_permutation",
    reshaping.inverse_permutation,
    kind="builder",
    minutes=10,
    hints=[
        "`axes[i]` says where axis `i` of the result came from. You need where each axis went.",
        "First turn negative axes into ordinary ones: `axis % len(axes)` does it.",
        "For each old axis 0, 1, 2, ... in turn, find its position among those, and make a tuple.",
    ],
    use=lambda: differentiate(lambda x: mg.transpose(x, (1, 0))),
)
def undoing(trial: Trial) -> None:
    """Every order of three axes is undone, as are longer ones and those with negative axes."""

    def check(*cases: Sizes) -> None:
        for axes in cases:
            result = trial.call(axes)
            is_axes = isinstance(result, tuple) and all(isinstance(n, Integral) for n in result)
            trial.require(is_axes, "The result should be a tuple of integers.", actual=result)
            positive = tuple(int(axis + len(axes) * (axis < 0)) for axis in result)
            trial.compare(positive, reshaping.inverse_permutation(axes))

    longer = trial.rng.permutation(5)
    check((1, 0), (2, 0, 1), (0,), *itertools.permutations(range(3)), tuple(longer.tolist()))
    with trial.diagnosing("it works until an axis is negative. Among three axes, -1 means 2."):
        check((-1, 0, 1), (1, -3, -1), tuple((longer - 5 * trial.rng.integers(2, size=5)).tolist()))


@undoing.mistake(
    "these are the same axes again. That undoes a swap of two axes, but not a rotation of three."
)
def repeats_it(axes: Sizes) -> Sizes:
    return axes


@undoing.mistake("reading `axes` backwards doesn't undo them. Find where each axis went.")
def reverses_it(axes: Sizes) -> Sizes:
    return axes[::-1]


@undoing.mistake("-1 was sorted before 0, but it means the last axis. Make axes positive first.")
def sorts_negatives(axes: Sizes) -> Sizes:
    return tuple(np.argsort(axes).tolist())


@undoing.mistake(
    "these are the axes in order, which leaves an array as it is. Find where each axis went."
)
def sorts_them(axes: Sizes) -> Sizes:
    return tuple(range(len(axes)))


REVERSES_AXES = (
    "it works for matrices, but not for stacks of them. `.T` reverses all the axes, while the "
    "flags of `matmul` swap only the last two."
)


@chapter.exercise(
    "matrix_gradients",
    products.matrix_gradients,
    kind="builder",
    minutes=25,
    hints=[
        "Begin with both flags False, which the check tries first. Write each transpose as a flag "
        "of `matmul`, and treat `a` and `b` separately.",
        "Let A and B be the sides after any swap. A's gradient is `grad` times B transposed. If "
        "`transpose_b` is set, B transposed is `b` itself: so the flag to pass is its opposite.",
        "If `transpose_a` is set, `a` needs the transpose of A's gradient, which is B times `grad` "
        "transposed. Likewise, if `transpose_b` is set, `b` needs `grad` transposed times A.",
    ],
    use=lambda: differentiate(lambda x: x @ x),
)
def product(trial: Trial) -> None:
    """Both gradients agree with finite differences for every pair of flags, and for stacks."""
    grad, a, b = Variable("grad"), Variable("a"), Variable("b")

    def check(left: Array, right: Array, weights: Array, flags: Sequence[bool]) -> None:
        arrays = [products.swapped(left, flags[0]), products.swapped(right, flags[1])]
        feeds: dict[Node, Array] = {grad: weights, a: arrays[0], b: arrays[1]}
        found = trial.call(grad, a, b, *flags)
        trial.given |= {node.name: value for node, value in feeds.items()}
        is_pair = isinstance(found, tuple) and len(found) == 2
        trial.require(is_pair, "The result should be a tuple of two nodes.", actual=found)
        values = [trial.value(gradient, feeds, "Each gradient") for gradient in found]
        expected = [slopes(Matmul(*flags), arrays, position, weights) for position in (0, 1)]
        compare_gradients(trial, dict(zip("ab", values, strict=True)), expected)

    squares = SQUARE, np.array([[2.0, 0.0], [1.0, 3.0]]), np.array([[1.0, 10.0], [0.0, 2.0]])
    diagnoses = {
        (False, False): "",
        (
            False,
            True,
        ): "it works until `transpose_b` is set. That flag changes both gradients.",
        (True, False): "it works until `transpose_a` is set. That flag changes both gradients.",
        (True, True): "it works for each flag by itself, but not for both at once.",
    }
    for flags, diagnosis in diagnoses.items():
        with trial.diagnosing(diagnosis):
            check(*squares, flags)
    left, right, weights = (trial.rng.normal(size=(2, *size)) for size in [(2, 3), (3, 4), (2, 4)])
    for flags in diagnoses:
        check(left[0], right[0], weights[0], flags)
    with trial.diagnosing(REVERSES_AXES):
        for flags in diagnoses:
            check(left, right, weights, flags)


@product.mistake(
    "the other side must be transposed. Square matrices hide this from a check of the shapes."
)
def untransposed(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Gradients:
    return grad @ b, a @ grad


@product.mistake(
    "in the gradient of `b`, the factors are in the wrong order. `a` stood on the left, and it "
    "stays there."
)
def wrong_side(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Gradients:
    return matmul(grad, b, False, True), matmul(grad, a, False, True)


@product.mistake("the plain product is right. Now take the two flags into account.")
def ignores_flags(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Gradients:
    return matmul(grad, b, False, True), matmul(a, grad, True, False)


@product.mistake("that is the gradient of the swapped matrix. It must be swapped back.")
def stays_swapped(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Gradients:
    return matmul(grad, b, False, not transpose_b), matmul(a, grad, not transpose_a, False)


@product.mistake(REVERSES_AXES)
def reverses_axes(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Gradients:
    d_a, d_b = grad @ (b if transpose_b else b.T), (a if transpose_a else a.T) @ grad
    return d_a.T if transpose_a else d_a, d_b.T if transpose_b else d_b


@product.mistake(
    "that is the rule for `a * b`. The gradients of a matrix product are matrix products."
)
def elementwise(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Gradients:
    return grad * b, grad * a


@chapter.exercise(
    "scatter_add",
    indexing.scatter_add,
    kind="kernel",
    minutes=6,
    hints=[
        "Start from zeros. An element that was never picked keeps its gradient of 0.",
        "`total[key] += values` reads once and writes once, so a repeated index counts only once.",
        "`np.add.at` takes the array, the key and the values. It works in place and returns None.",
    ],
    use=lambda: differentiate(lambda x: x[[0, 0]]),
)
def scattering(trial: Trial) -> None:
    """Values land where slices, masks and lists picked them, and repeated indices add up."""
    cases: list[tuple[Array, Any, Sizes]] = [(np.array([5.0, 7.0]), np.array([2, 0]), (3,))]
    compare_cases(trial, [*cases, (np.array([5.0, 7.0]), slice(1, 3), (4,))])
    with trial.diagnosing(
        "it works until an index is repeated. That element gets the sum of its values, but `=` and "
        "`+=` on an indexed array count only one of them."
    ):
        compare_cases(trial, [(np.array([1.0, 2, 10, 100]), np.array([2, 0, 2, 2]), (3,))])
    with trial.diagnosing(
        "it works for whole numbers, but loses fractions. Does your array of zeros hold integers?"
    ):
        compare_cases(trial, [(np.array([0.5, 1.5]), slice(1, 3), (4,))])
    rows, grid = trial.rng.integers(-3, 3, 5), np.zeros((3, 4))
    keys: list[Any] = [(rows,), (rows, rows), (slice(None), rows), (1, 2), (..., None)]
    with trial.diagnosing(
        "it works along one axis, but `key` may be anything that NumPy takes in square brackets. "
        "Hand it to NumPy whole."
    ):
        for key in [*keys, np.eye(3, 4) > 0]:
            compare_cases(trial, [(trial.rng.normal(size=grid[key].shape), key, grid.shape)])
    require_nan(trial, np.array([np.nan]), np.array([0]), (2,))


@scattering.mistake("with `=` or `+=`, a repeated index counts only once. Use `np.add.at`.")
def counts_once(values: Array, key: Any, shape: Sizes) -> Array:
    total = np.zeros(shape)
    total[key] += values
    return total


@scattering.mistake(
    "nothing came back. Return your array of totals: `np.add.at` changes it in place, and itself "
    "returns None."
)
def returns_nothing(values: Array, key: Any, shape: Sizes) -> Any:
    return np.add.at(np.zeros(shape), key, values)  # type: ignore[func-returns-value]
