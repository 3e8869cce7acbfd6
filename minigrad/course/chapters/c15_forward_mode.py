"""The exercises on tangents, Jacobians and Hessians."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from minigrad import forward_mode, ops
from minigrad.autodiff import contributions, gradients
from minigrad.course.checks.random_graphs import random_graph, shuffled_order
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.executor import Executor
from minigrad.forward_mode import hvp, jacobian, jvp, node_tangent, pull_back, unit_arrays
from minigrad.graph import Array, Node, Variable, constant, toposort
from minigrad.ops import zeros_like

chapter = Chapter(
    "15_forward_mode",
    "Forward mode",
    imports="""import numpy as np
import minigrad as mg
from minigrad import Executor, gradients, nn, zeros_like
from minigrad.autodiff import contributions
from minigrad.forward_mode import hvp, jacobian, jvp, node_tangent, pull_back, unit_arrays
from minigrad.graph import toposort""",
)

Dual = tuple[Any, Any]
Tangents = dict[Node, Node]


def dual_quotient(a: Dual, b: Dual) -> Dual:
    """Return the pair (value, tangent) for `a` divided by `b`, each of which is such a pair.

    All four entries are plain numbers, and the value of `b` is not 0.
    """
    (top, top_rate), (bottom, bottom_rate) = a, b
    value = top / bottom
    return value, (top_rate - value * bottom_rate) / bottom


def newton_step(loss: Node, x: Node, point: Array) -> Array:
    """Return, as a new array, the point that one step of Newton's method reaches from `point`.

    `loss` is a node for one number. It depends on just the variable `x`, whose shape is known
    and has one axis, and `point` is a value for `x`. The Hessian there can be inverted.
    """
    grad = gradients(loss, x)
    slope, hessian = Executor([grad, jacobian(grad, x)]).run({x: point})
    return point - np.linalg.solve(hessian, slope)


def differentiate_every_way() -> object:
    x = Variable("x", (2,))
    return jacobian(x * x, x, "forward"), jacobian(x * x, x, "reverse"), hvp(x * x, x, x)


def compare_nodes(trial: Trial, actual: Any, expected: Sequence[Node], feeds: Any) -> None:
    """Stop the check unless `actual` is a list of graphs with the values of those expected."""
    problem = f"The result should be a list of {len(expected)} nodes."
    is_list = isinstance(actual, list | tuple) and len(actual) == len(expected)
    trial.require(is_list, problem, actual=actual)
    for position, wanted in enumerate(expected):
        trial.compare_graphs(actual[position], wanted, feeds, f"Item {position} of the result")


@chapter.exercise(
    "dual_quotient",
    dual_quotient,
    kind="study",
    minutes=6,
    hints=[
        "The value is just the quotient. For the tangent, let the top and the bottom move in turn.",
        "The slope of a / b is 1 / b along a, and -a / b**2 along b.",
        "Unpack both pairs. Multiply each slope by the tangent of the input that it belongs to, "
        "add the two, and return that after the quotient.",
    ],
)
def quotient(trial: Trial) -> None:
    """The value and the tangent are right when the top moves, the bottom moves, or both do."""
    cases: list[Any] = [((6.0, 1.0), (2.0, 0.0)), ((6.0, 0.0), (2.0, 1.0))]
    cases += [((0.0, 3.0), (-4.0, 5.0)), *trial.rng.uniform(1, 5, (5, 2, 2)).tolist()]
    for a, b in cases:
        trial.compare(trial.call(tuple(a), tuple(b)), dual_quotient(a, b))


@quotient.mistake("the tangents were divided like the values. A tangent follows the quotient rule.")
def divides_tangents(a: Dual, b: Dual) -> Dual:
    return a[0] / b[0], a[1] / b[1]


@quotient.mistake("a growing bottom makes the quotient shrink, so its term needs a minus sign.")
def adds_both_terms(a: Dual, b: Dual) -> Dual:
    return a[0] / b[0], (a[1] * b[0] + a[0] * b[1]) / b[0] ** 2


@quotient.mistake("the quotient rule divides by the square of the bottom.")
def forgets_the_square(a: Dual, b: Dual) -> Dual:
    return a[0] / b[0], (a[1] * b[0] - a[0] * b[1]) / b[0]


@chapter.exercise(
    "node_tangent",
    node_tangent,
    kind="builder",
    minutes=12,
    hints=[
        "The docstring names three steps. Your part is to get from the pairs that `contributions` "
        "lists to the pairs that `pull_back` takes.",
        "An input that isn't in `tangents` stands still, so its share plays no part. An input that "
        "the node uses twice has two shares, and both count.",
        "Make `grad`. For each (input, share) whose input is in `tangents`, list the share with "
        "that input's tangent. Return `pull_back` of the list and the same `grad`.",
    ],
    use=differentiate_every_way,
)
def one_node(trial: Trial) -> None:
    """The tangent is right with still inputs, repeated inputs, broadcasts and matrix products."""
    a, b, da, db = (Variable(name) for name in ["a", "b", "da", "db"])
    small = {a: 3.0, b: 4.0, da: 1.0, db: 10.0}
    drawn = {x: trial.rng.normal(size=(3, 2) if x in (a, da) else 2) for x in small}
    both = {a: da, b: db}
    cases: list[tuple[Node, Any, Any]] = [
        (a * b, both, small),
        (a * b, {b: db}, small),
        (a * a, both, small),
        (a - b, {b: db}, drawn),
        (a @ b, both, drawn),
        (ops.softmax(a), both, drawn),
    ]
    for node, tangents, feeds in cases:
        expected = jvp(node, list(tangents), list(tangents.values()))
        trial.compare_graphs(trial.call(node, dict(tangents)), expected, feeds)
    flat = trial.run(jvp, a * (a > 0), a, da)
    trial.compare_graphs(flat, da, small, "The tangent of a * (a > 0), in which a test is flat,")


@one_node.mistake("not every input has a tangent. Leave out the shares of those that stand still.")
def expects_every_input(node: Node, tangents: Tangents) -> Node | None:
    grad = zeros_like(node)
    return pull_back([(share, tangents[x]) for x, share in contributions(node, grad)], grad)


@one_node.mistake("a dict keeps one share for each input, but `a * a` gives `a` two. Use a list.")
def loses_repeats(node: Node, tangents: Tangents) -> Node | None:
    grad = zeros_like(node)
    shares = dict(contributions(node, grad))
    return pull_back([(shares[x], tangents[x]) for x in shares if x in tangents], grad)


@one_node.mistake(
    "nothing led back to `grad`. Put the share first in each pair, and pass `pull_back` the very "
    "node that `contributions` was given."
)
def makes_two_grads(node: Node, tangents: Tangents) -> Node | None:
    shares = contributions(node, zeros_like(node))
    return pull_back([(s, tangents[x]) for x, s in shares if x in tangents], zeros_like(node))


@chapter.exercise(
    "forward_sweep",
    forward_mode.forward_sweep,
    kind="builder",
    minutes=12,
    hints=[
        "This is the executor's loop of chapter 2, with tangents in place of values.",
        "Start from a copy of `seeds`. A node that gets None stays out of the dict, unless it has "
        "a seed, which it keeps.",
        "For each node in `order`, ask `node_tangent`, passing the dict so far. If the answer "
        "`is not None`, store it, after adding the node's seed if it has one.",
    ],
    use=differentiate_every_way,
)
def sweep(trial: Trial) -> None:
    """Tangents are right for shared, still and flat nodes, and for a seed on a computed node."""
    x, y, one, ten = Variable("x"), Variable("y"), constant(1.0), constant(10.0)
    h = x * y
    cases: list[tuple[Node, Tangents]]
    cases = [(h, {x: one, y: ten}), (h * h + h, {x: one, y: ten}), (ops.sin(y) * x, {x: one})]
    cases += [(x * (x > 0), {x: one}), (h * h, {h: ten}), (h * h, {x: one, h: ten})]
    cases += [(random_graph(trial.rng, [x, y], 8)[-1], {x: one, y: ten}) for _ in range(3)]
    for output, seeds in cases:
        order = shuffled_order(trial.rng, toposort([output]))
        found, expected = trial.call(order, dict(seeds)), forward_mode.forward_sweep(order, seeds)
        trial.require(isinstance(found, dict), "The result should be a dict.", actual=found)
        trial.require(set(found) >= set(expected), "A node that moves has no tangent.")
        trial.require(set(found) <= set(expected), "A node that has no tangent is in the dict.")
        for node, tangent in expected.items():
            trial.compare_graphs(found[node], tangent, {x: 2.0, y: 3.0}, "A node's tangent")


def swept(order: Sequence[Node], tangents: Tangents) -> Tangents:
    for node in order:
        if (tangent := node_tangent(node, tangents)) is not None:
            tangents[node] = tangent
    return tangents


@sweep.mistake("tangents flow the same way as values. Go through `order` from the front.")
def goes_backwards(order: list[Node], seeds: Tangents) -> Tangents:
    return swept(order[::-1], dict(seeds))


@sweep.mistake("the tangents were added to `seeds` itself. Work on a copy: `dict(seeds)`.")
def fills_seeds(order: list[Node], seeds: Tangents) -> Tangents:
    return swept(order, seeds)


@sweep.mistake("a computed node's seed was overwritten. Add it to what the node's inputs give.")
def overwrites_seeds(order: list[Node], seeds: Tangents) -> Tangents:
    return swept(order, dict(seeds))


@sweep.mistake("None was stored as if it were a tangent. Leave such a node out of the dict.")
def stores_none(order: list[Node], seeds: Tangents) -> Any:
    return dict.fromkeys(order) | swept(order, dict(seeds))


def functions(trial: Trial, shapes_known: bool) -> Iterator[tuple[Node, Node, dict[Node, Array]]]:
    """Yield outputs, each with its input and a feed for it."""
    x, grid = Variable("x", (2,)), Variable("grid", (2, 3))
    yield np.array([[1.0, 2.0], [3.0, 4.0]]) @ x, x, {x: np.array([1.0, 1.0])}
    yield x[[0, 1, 1]] * x[0], x, {x: np.array([2.0, 5.0])}
    yield ops.sum(x * x), x, {x: trial.rng.normal(size=2)}
    yield ops.softmax(grid).T, grid, {grid: trial.rng.normal(size=(2, 3))}
    if not shapes_known:
        batch = Variable("batch", (None, 2))
        yield batch @ x, x, {x: np.ones(2), batch: trial.rng.normal(size=(3, 2))}


@chapter.exercise(
    "jacobian_columns",
    forward_mode.jacobian_columns,
    kind="builder",
    minutes=6,
    hints=[
        "Which tangent moves one element of `x` at the rate 1, and holds the others still?",
        "A tangent has the shape of the input. Each unit array of that shape gives one column.",
        "List `jvp(output, x, unit)` for each unit array of the shape of `x`.",
    ],
    use=differentiate_every_way,
)
def columns(trial: Trial) -> None:
    """The columns are right for vectors, matrices, and an output whose shape is unknown."""
    for output, x, feeds in functions(trial, shapes_known=False):
        expected = forward_mode.jacobian_columns(output, x)
        compare_nodes(trial, trial.call(output, x), expected, feeds)


@columns.mistake("these are the rows, which reverse mode gives. A column comes from `jvp`.")
def gives_rows(output: Node, x: Node) -> list[Node]:
    return forward_mode.jacobian_rows(output, x)


@columns.mistake("a tangent moves the input, so the unit arrays need the shape of `x`.")
def units_like_the_output(output: Node, x: Node) -> list[Node]:
    return [jvp(output, x, unit) for unit in unit_arrays(output.shape)]


@chapter.exercise(
    "jacobian_rows",
    forward_mode.jacobian_rows,
    kind="builder",
    minutes=6,
    hints=[
        "Which weights pick one element of the output, and ignore the others?",
        "A seed has the shape of the output. Each unit array of that shape gives one row.",
        "List `gradients(output, x, unit)` for each unit array of the shape of `output`.",
    ],
    use=differentiate_every_way,
)
def rows(trial: Trial) -> None:
    """The rows are right for an output that is a number, a vector or a matrix."""
    for output, x, feeds in functions(trial, shapes_known=True):
        compare_nodes(trial, trial.call(output, x), forward_mode.jacobian_rows(output, x), feeds)


@rows.mistake("with no seed, `gradients` sums the output, and every row is the sum of all rows.")
def omits_the_seed(output: Node, x: Node) -> list[Node]:
    return [gradients(output, x) for _ in unit_arrays(output.shape)]


@rows.mistake("a seed weights the output, so the unit arrays need the shape of `output`.")
def units_like_the_input(output: Node, x: Node) -> list[Node]:
    return [gradients(output, x, unit) for unit in unit_arrays(x.shape)]


@chapter.exercise(
    "hessian_product",
    forward_mode.hessian_product,
    kind="builder",
    minutes=10,
    hints=[
        "The Hessian is the Jacobian of something. Of what?",
        "You want the rate at which the gradients change as all of the inputs move at once.",
        "Build the list of gradients. `jvp` takes a list of outputs, a list of inputs and a list "
        "of tangents, and returns a list.",
    ],
    use=differentiate_every_way,
)
def curvature(trial: Trial) -> None:
    """The product is right for one input, for inputs that interact, and for a small network."""
    x, y, u, v = (Variable(name) for name in "xyuv")
    small = {x: 2.0, y: 3.0, u: 1.0, v: 10.0}
    drawn = {node: trial.rng.normal(size=(3, 2) if node in (x, u) else 2) for node in small}
    cases: list[tuple[Node, list[Node], list[Node], Any]] = [
        (x**4, [x], [v], small),
        (x * x * y, [x, y], [u, v], small),
        (3 * x + y * y, [x, y], [u, v], small),
        (ops.sum(ops.tanh(x @ y) ** 2), [x, y], [u, v], drawn),
    ]
    for output, inputs, vectors, feeds in cases:
        expected = hvp(output, inputs, vectors)
        compare_nodes(trial, trial.call(output, inputs, vectors), expected, feeds)


@curvature.mistake("this is a first derivative. Take the tangent of the gradient, not the output.")
def differentiates_once(output: Node, inputs: list[Node], vectors: list[Node]) -> list[Node]:
    return [jvp(output, x, vector) for x, vector in zip(inputs, vectors, strict=True)]


@curvature.mistake("each gradient changes with every input, not just its own. Move all at once.")
def drops_cross_terms(output: Node, inputs: list[Node], vectors: list[Node]) -> list[Node]:
    return [jvp(gradients(output, x), x, v) for x, v in zip(inputs, vectors, strict=True)]


@chapter.exercise(
    "newton_step",
    newton_step,
    kind="study",
    minutes=12,
    hints=[
        "You need two arrays at `point`: the gradient, and the Jacobian of that gradient.",
        "Build both as nodes, with `gradients` and `jacobian`, and run them with `x` fed.",
        "`np.linalg.solve(hessian, slope)` is the inverse of the Hessian times the gradient. "
        "Subtract it from `point`.",
    ],
)
def newton(trial: Trial) -> None:
    """One step reaches the bottom of any quadratic bowl, and is right on other surfaces too."""
    x, z = Variable("x", (2,)), Variable("z", (3,))
    bowl = ops.sum((x - 1) ** 2 * np.array([1.0, 5.0]))
    cases = [(bowl, x, np.array([3.0, 2.0])), (bowl + x[0] * x[1], x, np.array([3.0, 2.0]))]
    cases += [(ops.sum(ops.exp(z)) + ops.sum(z) ** 2, z, p) for p in trial.rng.normal(size=(3, 3))]
    for loss, variable, point in cases:
        expected = newton_step(loss, variable, point)
        trial.compare(trial.call(loss, variable, point), expected, tolerance=1e-5)


def hessian_and_slope(loss: Node, x: Node, point: Array) -> list[Array]:
    return Executor([jacobian(gradients(loss, x), x), gradients(loss, x)]).run({x: point})


@newton.mistake("the step was added, which goes uphill. Subtract it.")
def climbs(loss: Node, x: Node, point: Array) -> Array:
    return point + np.linalg.solve(*hessian_and_slope(loss, x, point))


@newton.mistake("this is the step itself. Return the point that it leads to.")
def returns_the_step(loss: Node, x: Node, point: Array) -> Array:
    return -np.linalg.solve(*hessian_and_slope(loss, x, point))


@newton.mistake("dividing by the diagonal ignores how the elements interact. Solve the system.")
def uses_the_diagonal(loss: Node, x: Node, point: Array) -> Array:
    hessian, slope = hessian_and_slope(loss, x, point)
    return point - slope / np.diag(hessian)
