"""The exercises on the gradients of ops that work on whole arrays."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

import minigrad as mg
from minigrad.course.checks.gradient_rules import check_rule, differentiate, slopes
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
Shares = tuple[Any, ...]

# On a square array a wrong axis gives wrong numbers, which say more than an error would.
SQUARE = np.array([[1.0, 7.0], [4.0, 2.0]])
AXES: list[Axis] = [None, 0, 1, -1, (0, 2), (-1, 0)]
REDUCTIONS = list(itertools.product(AXES, [False, True]))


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
    grid = np.array([[3.0, 4.0, 5.0], [3.0, 4.0, 5.0]])
    cases: list[tuple[Array, Sizes]] = [(grid, (3,)), (grid, (2, 1)), (grid, (1, 3)), (grid, ())]
    cases += [(grid, (2, 3)), (grid, (1,)), (grid[:1], (3,)), (grid[:0], (1, 3))]
    for shape in [(3, 1), (1, 3, 1), (3, 1, 1), (2, 1, 3, 1), (3,)]:
        cases.append((trial.rng.normal(size=(2, 3, 3, 3)), shape))
    for array, shape in cases:
        trial.compare(trial.call(array, shape), broadcasting.unbroadcast(array, shape))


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
    return array.sum(axis=axes_of_size_one(shape), keepdims=True)


@summing_back.mistake("a stretched axis must stay, with size 1. Sum it with `keepdims=True`.")
def drops_axes(array: Array, shape: Sizes) -> Array:
    return without_added_axes(array, shape).sum(axis=axes_of_size_one(shape))


@summing_back.mistake("the copies were averaged. Each has its own effect, so their gradients add.")
def averages(array: Array, shape: Sizes) -> Array:
    return array.mean(axis=0)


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
    cases: list[tuple[Array, Axis, bool]] = [(SQUARE, 1, False), (SQUARE, 1, True)]
    cases += [(trial.rng.normal(size=(2, 3, 4)), *how) for how in REDUCTIONS]
    for array, axis, keepdims in cases:
        shape = np.shape(Sum(axis, keepdims).forward(array))
        feeds = {x: array, grad: 1.0 + np.arange(np.prod(shape)).reshape(shape)}
        result = trial.call(grad, x, axis, keepdims)
        trial.compare_graphs(result, spread(grad, x, axis, keepdims), feeds)


@spreading.mistake(
    "broadcasting lined `grad` up with the last axis, so the rows' gradients went to the columns. "
    "Put the summed axis back first."
)
def only_broadcasts(grad: Node, x: Node, axis: Axis, keepdims: bool) -> Node:
    return broadcast_like(grad, x)


@spreading.mistake("the axis is back, but with size 1. Stretch the result to the shape of `x`.")
def only_expands(grad: Node, x: Node, axis: Any, keepdims: bool) -> Node:
    return expand_dims(grad, axis)


def check_reduction(trial: Trial, kind: type[Reduction]) -> None:
    check_rule(trial, kind(1), x=SQUARE)
    for how in REDUCTIONS:
        check_rule(trial, kind(*how), x=trial.rng.permutation(24).reshape(2, 3, 4))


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


@averaging.mistake("that is the rule for a sum. Each element moves a mean only by its share.")
def like_a_sum(self: Mean, grad: Node, x: Node) -> Shares:
    return (spread(grad, x, self.axis, self.keepdims),)


@averaging.mistake("all the elements of `x` were counted. Count only along `self.axis`.")
def counts_everything(self: Mean, grad: Node, x: Node) -> Shares:
    return like_a_sum(self, grad / count(x), x)


@averaging.mistake("`x.shape` is None until the graph runs. `count` builds a node that finds out.")
def reads_the_shape(self: Any, grad: Node, x: Any) -> Shares:
    return like_a_sum(self, grad / x.shape[self.axis], x)


@chapter.exercise(
    "max_backward",
    Max.backward,
    kind="builder",
    minutes=15,
    hints=[
        "Spread `grad` as for a sum. Then multiply each element by its share: 1 for a lone winner, "
        "0 for a loser.",
        "Take the maximum again, with `keepdims=True`, so that it lines up with `x`. `equal` then "
        "marks the winners.",
        "Divide the marks by their sum along `self.axis`, again with `keepdims=True`. Multiply "
        "that by the spread gradient.",
    ],
    use=lambda: differentiate(mg.max),
)
def winning(trial: Trial) -> None:
    """The gradient goes to the largest elements along any axes, and ties share it."""
    x, grad = Variable("x"), Variable("grad")
    for op, array, weights in [
        (Max(), [5, 5, 1, 5], 1),
        (Max(1), [[1, 3], [4, 2]], [10, 20]),
        (Max(1), [[5, 5], [1, 2]], [10, 20]),
    ]:
        shares = trial.call(op, grad, x)
        share = shares[0] if isinstance(shares, tuple | list) and len(shares) == 1 else shares
        trial.compare_graphs(share, op.backward(grad, x)[0], {x: array, grad: weights})
    check_reduction(trial, Max)


def to_winners(op: Max, grad: Node, x: Node, keepdims: bool = True) -> tuple[Node, Node]:
    """Return the whole gradient at each winner, and the marks of the winners."""
    winners = equal(x, mg.max(x, op.axis, keepdims))
    return spread(grad, x, op.axis, op.keepdims) * winners, winners


@winning.mistake("each element of a tie got the whole gradient. Divide it among them.")
def pays_every_winner(self: Max, grad: Node, x: Node) -> Shares:
    return to_winners(self, grad, x)[:1]


NO_WINNERS = (
    "no element was marked as a winner. `a == b` only asks whether `a` and `b` are the same node, "
    "and gives a plain False. To compare their values, use `equal(a, b)`."
)


@winning.mistake(NO_WINNERS)
def compares_nodes(self: Max, grad: Node, x: Node) -> Shares:
    winners = x == mg.max(x, self.axis, keepdims=True)
    return (spread(grad, x, self.axis, self.keepdims) * winners,)


@winning.mistake(NO_WINNERS)
def shares_among_nobody(self: Max, grad: Node, x: Node) -> Shares:
    winners = x == mg.max(x, self.axis, keepdims=True)
    whole = spread(grad, x, self.axis, self.keepdims) * winners
    return (whole / mg.sum(winners, self.axis, keepdims=True),)


@winning.mistake("the winners of all rows were counted together. Count along `self.axis`.")
def counts_all_winners(self: Max, grad: Node, x: Node) -> Shares:
    whole, winners = to_winners(self, grad, x)
    return (whole / mg.sum(winners),)


@winning.mistake("the maxima were lined up with the wrong axis. Take them with `keepdims=True`.")
def misaligned(self: Max, grad: Node, x: Node) -> Shares:
    whole, winners = to_winners(self, grad, x, keepdims=False)
    return (whole / mg.sum(winners, self.axis, keepdims=True),)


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
def leaves_it(self: Op, grad: Node, x: Node) -> Shares:
    return (grad,)


@rearranging.mistake("`x.shape` is None until the graph runs. Use `reshape_like`.")
def static_shape(self: Op, grad: Node, x: Any) -> Shares:
    return (mg.reshape(grad, x.shape),)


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
    cases: list[Sizes] = [(1, 0), (2, 0, 1), (-1, 0, 1), (0,), *itertools.permutations(range(3))]
    cases += [tuple((trial.rng.permutation(5) - 5 * trial.rng.integers(2, size=5)).tolist())]
    for axes in cases:
        result = trial.call(axes)
        trial.require(isinstance(result, tuple), "The result should be a tuple.", actual=result)
        whole = all(isinstance(axis, int | np.integer) for axis in result)
        trial.require(whole, "Each axis should be an integer.", actual=result)
        positive = tuple(int(axis + len(axes) * (axis < 0)) for axis in result)
        trial.compare(positive, reshaping.inverse_permutation(axes))


@undoing.mistake("doing it again undoes a swap of two axes, but not a rotation of three.")
def repeats_it(axes: Sizes) -> Sizes:
    return axes


@undoing.mistake("reading `axes` backwards doesn't undo them. Find where each axis went.")
def reverses_it(axes: Sizes) -> Sizes:
    return axes[::-1]


@undoing.mistake("-1 was sorted before 0, but it means the last axis. Make axes positive first.")
def sorts_negatives(axes: Sizes) -> Sizes:
    return tuple(np.argsort(axes).tolist())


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
    cube = np.array([SQUARE, SQUARE**2])
    cases = [[SQUARE, SQUARE + 2, SQUARE[::-1]], [cube, cube + 2, cube[:, ::-1]]]
    cases.append([trial.rng.normal(size=size) for size in [(2, 3), (3, 4), (2, 4)]])
    every_pair = list(itertools.product([False, True], repeat=2))
    for (left, right, weights), flags in itertools.product(cases, every_pair):
        arrays = [products.swapped(left, flags[0]), products.swapped(right, flags[1])]
        feeds: dict[Node, Array] = {grad: weights, a: arrays[0], b: arrays[1]}
        shares = trial.call(grad, a, b, *flags)
        trial.given |= {node.name: value for node, value in feeds.items()}
        is_pair = isinstance(shares, tuple | list) and len(shares) == 2
        trial.require(is_pair, "The result should be a tuple of two nodes.", actual=shares)
        for position, share in enumerate(shares):
            what = f"The gradient of `{'ab'[position]}`"
            expected = slopes(Matmul(*flags), arrays, position, weights)
            trial.compare(trial.value(share, feeds, what), expected, what, tolerance=1e-5)


@product.mistake("the other side must be transposed. Square matrices hide this from a shape check.")
def untransposed(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Shares:
    return grad @ b, a @ grad


@product.mistake("the factors are in the wrong order. `a` stood on the left, and it stays there.")
def wrong_side(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Shares:
    return matmul(grad, b, False, True), matmul(grad, a, False, True)


@product.mistake("the plain product is right. Now take the two flags into account.")
def ignores_flags(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Shares:
    return matmul(grad, b, False, True), matmul(a, grad, True, False)


@product.mistake("that is the gradient of the swapped matrix. It must be swapped back.")
def stays_swapped(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Shares:
    return matmul(grad, b, False, not transpose_b), matmul(a, grad, not transpose_a, False)


@product.mistake("`.T` reverses all the axes of a stack. `matmul`'s flags swap only the last two.")
def reverses_axes(grad: Node, a: Node, b: Node, transpose_a: bool, transpose_b: bool) -> Shares:
    d_a, d_b = grad @ (b if transpose_b else b.T), (a if transpose_a else a.T) @ grad
    return d_a.T if transpose_a else d_a, d_b.T if transpose_b else d_b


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
    cases: list[tuple[Array, Any, Sizes]] = [(np.ones(4), np.array([2, 0, 2, 2]), (3,))]
    cases.append((np.array([0.5, 1.5]), slice(1, 3), (4,)))
    rows, grid = trial.rng.integers(-3, 3, 5), np.zeros((3, 4))
    keys: list[Any] = [(rows,), (rows, rows), (slice(None), rows), (1, 2), (..., None)]
    for key in [*keys, np.eye(3, 4) > 0]:
        cases.append((trial.rng.normal(size=grid[key].shape), key, grid.shape))
    for case in cases:
        trial.compare(trial.call(*case), indexing.scatter_add(*case))


@scattering.mistake("with `=` or `+=`, a repeated index counts only once. Use `np.add.at`.")
def counts_once(values: Array, key: Any, shape: Sizes) -> Array:
    total = np.zeros(shape)
    total[key] += values
    return total


@scattering.mistake("`np.add.at` changes its array and returns None. Return the array.")
def returns_nothing(values: Array, key: Any, shape: Sizes) -> Any:
    return np.add.at(np.zeros(shape), key, values)  # type: ignore[func-returns-value]
