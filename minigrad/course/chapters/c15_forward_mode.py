"""The exercises on tangents, Jacobians and Hessians."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from minigrad import forward_mode, ops
from minigrad.autodiff import contributions, gradients
from minigrad.course.checks.random_graphs import random_graph, shuffled_order
from minigrad.course.checks.reprs import describe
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
    is_list = isinstance(actual, list) and len(actual) == len(expected)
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


@quotient.mistake("the tangent has the wrong sign. A growing top makes the quotient grow.")
def swaps_the_terms(a: Dual, b: Dual) -> Dual:
    return a[0] / b[0], (a[0] * b[1] - a[1] * b[0]) / b[0] ** 2


@quotient.mistake("the bottom's tangent was left out. It moves the quotient too.")
def holds_the_bottom(a: Dual, b: Dual) -> Dual:
    return a[0] / b[0], a[1] / b[0]


@quotient.mistake("this is the tangent alone. Return the pair, with the value first.")
def tangent_alone(a: Dual, b: Dual) -> Any:
    return (a[1] * b[0] - a[0] * b[1]) / b[0] ** 2


@chapter.exercise(
    "node_tangent",
    node_tangent,
    kind="builder",
    minutes=12,
    hints=[
        "The docstring names three steps. Your part is to get from the pairs that `contributions` "
        "lists to the pairs that `pull_back` takes.",
        "An input that isn't in `tangents` stands still, so its contribution plays no part. An "
        "input that the node uses twice has two contributions, and both count.",
        "Make `grad`. For each pair from `contributions` whose input is in `tangents`, list the "
        "contribution with that input's tangent. Return `pull_back` of the list and the same "
        "`grad`.",
    ],
    use=differentiate_every_way,
)
def one_node(trial: Trial) -> None:
    """The tangent is right with still inputs, repeated inputs, broadcasts and matrix products."""
    a, b, da, db = (Variable(name) for name in ["a", "b", "da", "db"])
    small = {a: 3.0, b: 4.0, da: 1.0, db: 10.0}
    drawn = {x: trial.rng.normal(size=(3, 2) if x in (a, da) else 2) for x in small}
    both = {a: da, b: db}

    def check(node: Node, tangents: Mapping[Any, Node], feeds: Any) -> None:
        expected = jvp(node, list(tangents), list(tangents.values()))
        trial.compare_graphs(trial.call(node, dict(tangents)), expected, feeds)

    check(a * b, both, small)
    check(a / b, both, small)
    with trial.diagnosing(
        "it works when every input moves. One that isn't in `tangents` stands still, and its "
        "contribution is left out."
    ):
        check(a * b, {b: db}, small)
    with trial.diagnosing(
        "it works until the node uses one input twice. That input has two contributions, and both "
        "count."
    ):
        check(a * a, both, small)
    with trial.diagnosing(
        "it works for single numbers, but not for arrays. Let `pull_back` do all the multiplying "
        "and adding."
    ):
        check(a - b, {b: db}, drawn)
        check(a @ b, both, drawn)
        check(ops.softmax(a), both, drawn)
    with trial.diagnosing(
        "it works until nothing flows through a node, as through a comparison. Return None then, "
        "as `pull_back` does."
    ):
        trial.given = {"node": (test := a > 0), "tangents": {a: da}}
        found = trial.run(trial.answer, test, {a: da})
        trial.require(found is None, "Nothing flows, so the result should be None.", None, found)


@one_node.mistake(
    "not every input has a tangent. Leave out the contributions of those that stand still."
)
def expects_every_input(node: Node, tangents: Tangents) -> Node | None:
    grad = zeros_like(node)
    return pull_back([(part, tangents[x]) for x, part in contributions(node, grad)], grad)


@one_node.mistake(
    "`a * a` gives `a` two contributions, and one was lost. A dict keeps only one for each input, "
    "so use a list."
)
def loses_repeats(node: Node, tangents: Tangents) -> Node | None:
    grad = zeros_like(node)
    parts = dict(contributions(node, grad))
    return pull_back([(parts[x], tangents[x]) for x in parts if x in tangents], grad)


@one_node.mistake(
    "the result is None. If a `return` isn't missing, then nothing led back to `grad`: put the "
    "contribution first in each pair, and give `pull_back` the very node that `contributions` got."
)
def makes_two_grads(node: Node, tangents: Tangents) -> Node | None:
    parts = contributions(node, zeros_like(node))
    return pull_back([(s, tangents[x]) for x, s in parts if x in tangents], zeros_like(node))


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

    def check(output: Node, seeds: Tangents) -> None:
        order = shuffled_order(trial.rng, toposort([output]))
        found, expected = trial.call(order, dict(seeds)), forward_mode.forward_sweep(order, seeds)
        trial.require(isinstance(found, dict), "The result should be a dict.", actual=found)
        for problem, nodes in [
            ("These nodes move, but have no tangent:", [n for n in expected if n not in found]),
            (
                "These nodes have no tangent, but are in the dict:",
                [n for n in found if n not in expected],
            ),
        ]:
            trial.require(not nodes, f"{problem} {describe(nodes)}.")
        for node, tangent in expected.items():
            what = f"The tangent of `{describe(node)}`"
            trial.compare_graphs(found[node], tangent, {x: 2.0, y: 3.0}, what)

    h = x * y
    check(h, {x: one, y: ten})
    check(h * h + h, {x: one, y: ten})
    for _ in range(3):
        check(random_graph(trial.rng, [x, y], 8)[-1], {x: one, y: ten})
    with trial.diagnosing(
        "it works while every node moves. One that has no seed, and gets None from `node_tangent`, "
        "stays out of the dict."
    ):
        check(ops.sin(y) * x, {x: one})
        check(x * (x > 0), {x: one})
    with trial.diagnosing(
        "it works when only leaves have seeds. A computed node may have one too: it keeps it, plus "
        "whatever it gets from its inputs."
    ):
        check(h * h, {h: ten})
        check(h * h, {x: one, h: ten})


def swept(order: Sequence[Node], tangents: Tangents, adds: bool = True) -> Tangents:
    for node in order:
        if (tangent := node_tangent(node, tangents)) is not None:
            tangents[node] = tangent + tangents[node] if adds and node in tangents else tangent
    return tangents


NEXT_TO_SEEDS = (
    "only nodes that use a seeded node directly got tangents. Go through `order` from the front, "
    "and give `node_tangent` all the tangents found so far."
)


@sweep.mistake(NEXT_TO_SEEDS)
def goes_backwards(order: list[Node], seeds: Tangents) -> Tangents:
    return swept(order[::-1], dict(seeds))


@sweep.mistake("the tangents were added to `seeds` itself. Work on a copy: `dict(seeds)`.")
def fills_seeds(order: list[Node], seeds: Tangents) -> Tangents:
    return swept(order, seeds)


@sweep.mistake("a computed node's seed was overwritten. Add it to what the node's inputs give.")
def overwrites_seeds(order: list[Node], seeds: Tangents) -> Tangents:
    return swept(order, dict(seeds), adds=False)


@sweep.mistake("None was stored as if it were a tangent. Leave such a node out of the dict.")
def stores_none(order: list[Node], seeds: Tangents) -> Any:
    return dict.fromkeys(order) | swept(order, dict(seeds))


@sweep.mistake(NEXT_TO_SEEDS)
def passes_the_seeds(order: list[Node], seeds: Tangents) -> Tangents:
    found = {node: swept([node], dict(seeds)).get(node) for node in order}
    return {node: tangent for node, tangent in found.items() if tangent is not None}


@sweep.mistake(
    "a tangent is a node, so `if` can't ask whether it is true. To learn whether there is one, "
    "compare it with None: `is not None`."
)
def tests_the_tangent(order: list[Node], seeds: Tangents) -> Tangents:
    tangents = dict(seeds)
    for node in order:
        if tangent := node_tangent(node, tangents):
            tangents[node] = tangent
    return tangents


@sweep.mistake(
    "the seeds are missing from the result. It holds them as well as the tangents that you find."
)
def drops_the_seeds(order: list[Node], seeds: Tangents) -> Tangents:
    return {n: t for n, t in swept(order, dict(seeds)).items() if t is not seeds.get(n)}


def check_jacobian(trial: Trial, shapes_known: bool) -> None:
    """Check an answer that lists the rows or the columns of a Jacobian."""

    def check(output: Node, x: Node, feeds: dict[Node, Array]) -> None:
        compare_nodes(trial, trial.call(output, x), trial.reference(output, x), feeds)

    x, w, grid = Variable("x", (2,)), Variable("w", (2, 2)), Variable("grid", (2, 3))
    check(w @ x, x, {w: np.array([[1.0, 2.0], [3.0, 4.0]]), x: np.array([1.0, 1.0])})
    with trial.diagnosing(
        "it works while `output` and `x` have the same shape. Which of the two should the unit "
        "arrays be shaped like?"
    ):
        check(ops.concatenate([x, x * x]), x, {x: np.array([2.0, 5.0])})
    with trial.diagnosing(
        "it works for vectors, but not for every number of axes. `unit_arrays` takes any shape."
    ):
        check(ops.sum(x * x), x, {x: trial.rng.normal(size=2)})
        check(ops.softmax(grid).T, grid, {grid: trial.rng.normal(size=(2, 3))})
    if not shapes_known:
        batch = Variable("batch", (None, 2))
        with trial.diagnosing(
            "it works until the shape of `output` is unknown. Forward mode needs only that of `x`."
        ):
            check(batch @ x, x, {x: np.ones(2), batch: trial.rng.normal(size=(3, 2))})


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
    check_jacobian(trial, shapes_known=False)


@columns.mistake("these are the rows, which reverse mode gives. A column comes from `jvp`.")
def gives_rows(output: Node, x: Node) -> list[Node]:
    return forward_mode.jacobian_rows(output, x)


@columns.mistake("a tangent moves the input, so the unit arrays need the shape of `x`.")
def units_like_the_output(output: Node, x: Node) -> list[Node]:
    return [jvp(output, x, unit) for unit in unit_arrays(output.shape)]


@columns.mistake("every element of `x` moved at once. Each column moves just one.")
def moves_everything(output: Node, x: Node) -> list[Node]:
    return [jvp(output, x, np.ones_like(unit)) for unit in unit_arrays(x.shape)]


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
    check_jacobian(trial, shapes_known=True)


@rows.mistake("with no seed, `gradients` sums the output, and every row is the sum of all rows.")
def omits_the_seed(output: Node, x: Node) -> list[Node]:
    return [gradients(output, x) for _ in unit_arrays(output.shape)]


@rows.mistake("a seed weights the output, so the unit arrays need the shape of `output`.")
def units_like_the_input(output: Node, x: Node) -> list[Node]:
    return [gradients(output, x, unit) for unit in unit_arrays(x.shape)]


@rows.mistake(
    "these are the columns, which forward mode gives. A row comes from `gradients`, with a seed."
)
def gives_columns(output: Node, x: Node) -> list[Node]:
    return forward_mode.jacobian_columns(output, x)


@rows.mistake(
    "each row is in a list of its own. Given one node and not a list, `gradients` returns one node."
)
def nests_the_rows(output: Node, x: Node) -> list[Any]:
    return [gradients(output, [x], unit) for unit in unit_arrays(output.shape)]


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

    def check(output: Node, inputs: list[Node], vectors: list[Node], feeds: Any) -> None:
        expected = hvp(output, inputs, vectors)
        compare_nodes(trial, trial.call(output, inputs, vectors), expected, feeds)

    check(x**4, [x], [v], small)
    with trial.diagnosing(
        "it works for one input, but not for several. Each gradient changes with every input, so "
        "move them all at once, each along its own vector."
    ):
        check(x * x * y, [x, y], [u, v], small)
    check(3 * x + y * y, [x, y], [u, v], small)
    check(ops.sum(ops.tanh(x @ y) ** 2), [x, y], [u, v], drawn)


@curvature.mistake("this is a first derivative. Take the tangent of the gradient, not the output.")
def differentiates_once(output: Node, inputs: list[Node], vectors: list[Node]) -> list[Node]:
    return [jvp(output, x, vector) for x, vector in zip(inputs, vectors, strict=True)]


@curvature.mistake("each gradient changes with every input, not just its own. Move all at once.")
def drops_cross_terms(output: Node, inputs: list[Node], vectors: list[Node]) -> list[Node]:
    return [jvp(gradients(output, x), x, v) for x, v in zip(inputs, vectors, strict=True)]


@curvature.mistake(
    "this is the gradient times the vector. You need how the gradient changes along the vector."
)
def multiplies_gradients(output: Node, inputs: list[Node], vectors: list[Node]) -> list[Node]:
    return [grad * vector for grad, vector in zip(gradients(output, inputs), vectors, strict=True)]


@curvature.mistake("this is the gradient itself. Take its tangent along `vectors`.")
def gives_the_gradient(output: Node, inputs: list[Node], vectors: list[Node]) -> list[Node]:
    return gradients(output, inputs)


@curvature.mistake(
    "this is the output's own tangent, a first derivative. Take the tangents of its gradients."
)
def returns_one_tangent(output: Node, inputs: list[Node], vectors: list[Node]) -> Any:
    return jvp(output, inputs, vectors)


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
    bowl = (x[0] - 1) ** 2 + 5 * (x[1] - 1) ** 2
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


@newton.mistake("this is the solution of the system. Return the point that the step leads to.")
def returns_the_solution(loss: Node, x: Node, point: Array) -> Array:
    return np.linalg.solve(*hessian_and_slope(loss, x, point))


@newton.mistake("the gradient was multiplied by the Hessian. Newton's method uses its inverse.")
def multiplies_by_hessian(loss: Node, x: Node, point: Array) -> Array:
    hessian, slope = hessian_and_slope(loss, x, point)
    return point - hessian @ slope


@newton.mistake("this is a step of gradient descent. Newton's method also uses the Hessian.")
def ignores_curvature(loss: Node, x: Node, point: Array) -> Array:
    return point - hessian_and_slope(loss, x, point)[1]


@newton.mistake(
    "`/` divides element by element, which is not the inverse of a matrix. Solve the system."
)
def divides_elementwise(loss: Node, x: Node, point: Array) -> Array:
    hessian, slope = hessian_and_slope(loss, x, point)
    return point - slope / hessian
