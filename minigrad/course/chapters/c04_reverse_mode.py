"""The exercises on carrying gradients backwards through any graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import autodiff
from minigrad.autodiff import backpropagate, contributions, depending_on
from minigrad.course.checks.gradient_rules import differentiate
from minigrad.course.checks.random_graphs import random_graph, shuffled_order
from minigrad.course.checks.trial import Failure, Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Node, Op, Variable, toposort

chapter = Chapter(
    "04_reverse_mode",
    "Reverse mode",
    imports="""import numpy as np
import minigrad as mg
from minigrad.autodiff import add_up, backpropagate, contributions, depending_on, reached_gradients
from minigrad.graph import Variable, toposort
from minigrad.ops import zeros_like
from minigrad.show.widgets.stepper import Stepper""",
)

Grads = dict[Node, Node]

x, y, seed = Variable("x", ()), Variable("y", ()), Variable("seed", ())
FEEDS: dict[Node, float] = {x: 2.0, y: 0.5, seed: 1.5}


def path_shares(node: Node, leaf: Node, grad: Node) -> list[Node]:
    """Return a list with one node for each path from `node` back to `leaf`, in any order.

    Each is what `grad`, the gradient of `node`, has become by the end of that path. From `leaf`
    to itself there is one path, with no steps. The graph is small, so you may use recursion.
    """
    if node is leaf:
        return [grad]
    shares = []
    for source, contribution in contributions(node, grad):
        shares += path_shares(source, leaf, contribution)
    return shares


def nth_derivative(output: Node, x: Node, n: int) -> Node:
    """Return a node for `output` differentiated `n` times with respect to `x`. `n` may be 0."""
    for _ in range(n):
        output = mg.gradients(output, x)
    return output


def gradient_descent(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    """Return a list of the values that `x` takes in gradient descent: `start`, then one a step.

    `x` is the only variable of `loss`. `rate` is the learning rate.
    """
    slope = mg.Executor(mg.gradients(loss, x))
    path = [start]
    for _ in range(steps):
        path.append(path[-1] - rate * slope.run({x: path[-1]}))
    return path


def square_something() -> object:
    return differentiate(lambda x: x * x)


def shared_node() -> Node:
    """Return a graph in which a computed node is used three times, at two depths."""
    h = 3 * x
    return h * h + h


class Rationed(Op):
    """An addition that objects to having its rule applied twice, or if `forbidden` at all."""

    symbol = "+"

    def __init__(self, forbidden: bool = False) -> None:
        self.forbidden, self.applied = forbidden, False

    def forward(self, a: Any, b: Any) -> Any:
        return a + b

    def backward(self, grad: Node, a: Node, b: Node) -> tuple[Node, Node]:
        if self.forbidden:
            raise Failure("A rule was applied at a node whose gradient nobody needs.")
        if self.applied:
            raise Failure("The rule of one node was applied more than once.")
        self.applied = True
        return grad, grad


def doubled(node: Node, times: int) -> Node:
    for _ in range(times):
        node = Rationed()(node, node)
    return node


def compare_gradients(trial: Trial, found: Any, expected: Grads, nodes: Iterable[Node]) -> None:
    """Stop the check unless two dicts agree on which of `nodes` have gradients, and on those."""
    trial.require(isinstance(found, Mapping), "The result should be a dict.", actual=found)
    for node in nodes:
        what = f"The gradient of `{mg.formula(node)}`"
        if node in expected:
            trial.require(node in found, f"{what} is missing.")
            trial.compare_graphs(found[node], expected[node], FEEDS, what)
        else:
            trial.require(node not in found, f"{what} should be left out: none reaches it.")


@chapter.exercise(
    "path_shares",
    path_shares,
    kind="study",
    minutes=12,
    hints=[
        "Every path from a node begins with a step to one of its inputs. What is left is a path "
        "from that input.",
        "The recursion stops at `leaf`. At any other leaf there are no contributions, and so no "
        "paths.",
        "If `node is leaf`, return a list of `grad` alone. Otherwise, for each pair from "
        "`contributions`, recurse with that input and its contribution, and join the lists.",
    ],
)
def paths(trial: Trial) -> None:
    """There is one share for each path, with the right value, and none for other leaves."""
    outputs = [3 * x, x * x, shared_node(), x, mg.sin(y), x * y + y]
    outputs += [random_graph(trial.rng, [x, y], 5)[-1] for _ in range(3)]
    for output in outputs:
        shares = trial.call(output, x, seed)
        trial.require(
            isinstance(shares, list | tuple), "The result should be a list.", actual=shares
        )
        trial.given |= {f"value of {node.name}": value for node, value in FEEDS.items()}
        found, expected = (
            sorted(float(trial.value(share, FEEDS, "Each share")) for share in each)
            for each in (shares, path_shares(output, x, seed))
        )
        trial.compare(found, expected, "The list of the shares' values")


@paths.mistake("paths that end at another leaf were counted. Only `leaf` itself ends a path.")
def any_leaf(node: Node, leaf: Node, grad: Node) -> list[Node]:
    shares = [share for n, part in contributions(node, grad) for share in any_leaf(n, leaf, part)]
    return shares if node.inputs else [grad]


@paths.mistake("each input's shares went in as one item. Join lists with `+=`, not `append`.")
def nests_lists(node: Node, leaf: Node, grad: Node) -> list[Any]:
    shares = [nests_lists(source, leaf, part) for source, part in contributions(node, grad)]
    return [grad] if node is leaf else shares


@paths.mistake("`grad` was handed down unchanged. Each input gets its own contribution.")
def ignores_rules(node: Node, leaf: Node, grad: Node) -> list[Node]:
    shares = [share for source in node.inputs for share in ignores_rules(source, leaf, grad)]
    return [grad] if node is leaf else shares


@paths.mistake("a node that is used twice by one op lies on two paths. Follow each use.")
def merges_uses(node: Node, leaf: Node, grad: Node) -> list[Node]:
    parts = dict(contributions(node, grad)).items()
    return [grad] if node is leaf else [s for n, part in parts for s in merges_uses(n, leaf, part)]


@chapter.exercise(
    "add_up",
    autodiff.add_up,
    kind="builder",
    minutes=4,
    hints=[
        "`+` on two nodes builds their sum. You need a running total.",
        "A total that starts at 0 costs a constant and an addition. What else could it start at?",
        "Start with the first part, and add each of the others to it in a loop.",
    ],
    use=square_something,
)
def total(trial: Trial) -> None:
    """The sum is right for one part or thousands, and builds no needless node."""
    many: list[Node] = [[x, y][choice] for choice in trial.rng.integers(2, size=1500)]
    cases: list[list[Node]] = [[x, y], [x], [x, y, seed], [x, x, y], many]
    for parts in cases:
        result = trial.call(parts)
        trial.compare(trial.value(result, FEEDS), sum(FEEDS[part] for part in parts))
        built = len(toposort([result])) - len(set(parts))
        problem = f"Your sum has {built} new nodes, where {len(parts) - 1} would do."
        trial.require(built < len(parts), problem, actual=result)


@total.mistake("starting from 0, as Python's `sum` does, adds a constant. Start from `parts[0]`.")
def from_zero(parts: list[Node]) -> Any:
    return sum(parts)


@total.mistake("the first part was counted twice: as the start, and again in the loop.")
def first_twice(parts: list[Node]) -> Node:
    return sum(parts, parts[0])


@chapter.exercise(
    "backpropagate",
    autodiff.backpropagate,
    kind="builder",
    minutes=25,
    hints=[
        "Go through `order` backwards. When you reach a node, all of its users have had their "
        "turn, so whatever it has received is all that it will get.",
        "Keep a dict from each node to the list of contributions that it has received. At the "
        "start, only the last node of `order` has one: `seed`.",
        "Skip a node that has received nothing. For any other, `add_up` its list, store that as "
        "its gradient, and append each of its `contributions` to the list of the input it is for.",
    ],
    use=square_something,
)
def sweep(trial: Trial) -> None:
    """Shared nodes, stopped gradients and pruned orders are right, and each rule is used once."""
    outputs = [x - y, x * x, shared_node(), x, mg.stop_gradient(mg.sin(y)) * x]
    orders = [toposort([output]) for output in outputs]
    for _ in range(4):
        order = toposort(random_graph(trial.rng, [x, y], 7)[-1:])
        orders.append(shuffled_order(trial.rng, order))
    orders.append([x, Rationed(forbidden=True)(y, y) * x])
    for order in orders:
        compare_gradients(trial, trial.call(order, seed), backpropagate(order, seed), order)
    found = trial.call(toposort([doubled(x, 40)]), seed)
    compare_gradients(trial, found, {x: seed * 2.0**40}, [x])
    deep: Node = x
    for _ in range(3000):
        deep = -deep
    compare_gradients(trial, trial.call(toposort([deep]), seed), {x: seed}, [x])


def swept(nodes: Iterable[Node], grads: Grads, join: Callable[..., Node] = Node.__add__) -> Grads:
    """Sweep through `nodes` as they come, and `join` each contribution to what came before it."""
    for node in nodes:
        for source, part in contributions(node, grads[node]) if node in grads else []:
            grads[source] = join(grads[source], part) if source in grads else part
    return grads


@sweep.mistake("a later contribution replaced an earlier one. A node's gradient is their sum.")
def overwrites(order: list[Node], seed: Node) -> Grads:
    return swept(reversed(order), {order[-1]: seed}, lambda earlier, later: later)


@sweep.mistake("gradients flow from the output to the leaves. Go through `order` backwards.")
def goes_forwards(order: list[Node], seed: Node) -> Grads:
    return swept(order, {order[-1]: seed})


@sweep.mistake("the last node's gradient is `seed`, which need not be 1.")
def starts_from_one(order: list[Node], seed: Node) -> Grads:
    return swept(reversed(order), {order[-1]: mg.constant(1)})


@sweep.mistake("a node that no gradient reaches was given zeros. Leave it out, and skip its rule.")
def starts_from_zeros(order: list[Node], seed: Node) -> Grads:
    return swept(reversed(order), {node: mg.zeros_like(node) for node in order} | {order[-1]: seed})


@sweep.mistake(
    "each contribution is passed on by itself, so every path is walked. Wait until a node has "
    "them all, and pass on their sum once."
)
def follows_paths(order: list[Node], seed: Node) -> Grads:
    grads: Grads = {}
    waiting = [(order[-1], seed)]
    while waiting:
        node, part = waiting.pop()
        grads[node] = grads[node] + part if node in grads else part
        waiting += contributions(node, part) if node in order else []
    return grads


@sweep.mistake("a node may receive nothing, as behind `stop_gradient`. Skip such a node.")
def expects_something(order: list[Node], seed: Node) -> Grads:
    grads = swept(reversed(order), {order[-1]: seed})
    return {node: grads[node] for node in reversed(order)}


@chapter.exercise(
    "depending_on",
    autodiff.depending_on,
    kind="builder",
    minutes=10,
    hints=[
        "In chapter 2, need spread from the outputs to the leaves. Which way does dependence go?",
        "Go forwards through `order` with a set of dependent nodes, which starts as the sources.",
        "A node joins the set if any of its inputs is in it. At the end, keep the nodes of `order` "
        "that are in the set.",
    ],
    use=square_something,
)
def pruning(trial: Trial) -> None:
    """Just the dependent nodes are kept, in order, for any sources and in a deep graph."""
    inner = mg.exp(x)
    cases: list[tuple[Node, list[Node]]] = [(inner, [x]), (mg.sin(inner), [x]), (x * y, [y])]
    cases += [(inner * mg.sin(y), [inner]), (inner, [y]), (x - y, [y, x]), (inner, [])]
    for _ in range(6):
        nodes = random_graph(trial.rng, [x, y], 10)
        cases.append((nodes[-1], [nodes[n] for n in trial.rng.integers(len(nodes), size=2)]))
    deep = inner
    for _ in range(3000):
        deep = -deep
    cases.append((deep, [x]))
    for output, sources in cases:
        order = shuffled_order(trial.rng, toposort([output]))
        trial.compare(trial.call(order, sources), depending_on(order, sources))


@pruning.mistake("a node also depends on a source through other nodes. Add each find to your set.")
def direct_users(order: list[Node], sources: list[Node]) -> list[Node]:
    return [node for node in order if not {node, *node.inputs}.isdisjoint(sources)]


@pruning.mistake("the sources themselves belong in the result: theirs are the gradients we want.")
def drops_sources(order: list[Node], sources: list[Node]) -> list[Node]:
    return [node for node in order if not set(toposort([node])[:-1]).isdisjoint(sources)]


@pruning.mistake("one dependent input is enough. The others may be anything.")
def wants_all_inputs(order: list[Node], sources: list[Node]) -> list[Node]:
    kept: list[Node] = []
    for node in order:
        kept += [node] * (node in sources or set() < set(node.inputs) <= set(kept))
    return kept


@chapter.exercise(
    "reached_gradients",
    autodiff.reached_gradients,
    kind="builder",
    minutes=6,
    hints=[
        "You have written all the parts: sort, prune, sweep.",
        "`toposort` takes a list of outputs. What does pruning leave if the output depends on no "
        "source, and can `backpropagate` take that?",
        "Pass the sorted nodes through `depending_on`. If any are left, `backpropagate` over them. "
        "Otherwise return an empty dict.",
    ],
    use=square_something,
)
def reaching(trial: Trial) -> None:
    """The sources' gradients are right, and no rule is applied that they don't need."""
    inner = mg.exp(x)
    cases: list[tuple[Node, list[Node]]] = [(x * y, [x, y]), (shared_node(), [x]), (inner, [y])]
    cases += [(Rationed(forbidden=True)(y, y) * x, [x]), (inner * x, [inner, x, y]), (x, [x])]
    cases += [(random_graph(trial.rng, [x, y], 8)[-1], [y]) for _ in range(3)]
    for output, sources in cases:
        found = trial.call(output, sources, seed)
        compare_gradients(trial, found, autodiff.reached_gradients(output, sources, seed), sources)


@reaching.mistake("the whole graph was swept. Prune the order first, with `depending_on`.")
def unpruned(output: Node, sources: list[Node], seed: Node) -> Grads:
    return backpropagate(toposort([output]), seed)


@reaching.mistake("pruning left nothing, and `backpropagate` needs a last node. Return `{}` then.")
def sweeps_nothing(output: Node, sources: list[Node], seed: Node) -> Grads:
    return backpropagate(depending_on(toposort([output]), sources), seed)


@chapter.exercise(
    "gradient_list",
    autodiff.gradient_list,
    kind="builder",
    minutes=6,
    hints=[
        "One call of `reached_gradients` serves all the sources.",
        "A source may be missing from that dict. Its gradient must still be a node, of its shape.",
        "For each source in turn, take its entry if it has one, and otherwise `zeros_like` it.",
    ],
    use=square_something,
)
def listing(trial: Trial) -> None:
    """Gradients come in the order asked for, from one sweep, with zeros for unused sources."""
    row = Variable("row")
    feeds = {**FEEDS, row: [1.0, 2.0, 3.0]}
    cases: list[tuple[Node, list[Node]]] = [(x * y, [x, y]), (x * y, [y, x, y]), (3 * x, [row, x])]
    cases += [(mg.stop_gradient(x), [x]), (random_graph(trial.rng, [x, y], 8)[-1], [x, y])]
    for output, sources in cases:
        grads, expected = trial.call(output, sources, seed), mg.gradients(output, sources, seed)
        fits = isinstance(grads, list) and len(grads) == len(sources)
        trial.require(
            fits, "The result should be a list with a node for each source.", actual=grads
        )
        for source, grad, right in zip(sources, grads, expected, strict=True):
            trial.compare_graphs(grad, right, feeds, f"The gradient of `{source.name}`")
    trial.call(Rationed()(x, y), [x, y], seed)


@listing.mistake("a source that no gradient reaches was dropped. It gets zeros.")
def drops_unused(output: Node, sources: list[Node], seed: Node) -> list[Node]:
    found = autodiff.reached_gradients(output, sources, seed)
    return [found[node] for node in sources if node in found]


@listing.mistake("a single 0 has the wrong shape for a source that is an array. Use `zeros_like`.")
def single_zero(output: Node, sources: list[Node], seed: Node) -> list[Node]:
    found = autodiff.reached_gradients(output, sources, seed)
    return [found.get(node, mg.constant(0)) for node in sources]


@listing.mistake("there was a sweep for each source. One sweep finds all the gradients.")
def sweeps_for_each(output: Node, sources: list[Node], seed: Node) -> list[Node]:
    return [autodiff.reached_gradients(output, [n], seed).get(n, mg.zeros_like(n)) for n in sources]


@chapter.exercise(
    "nth_derivative",
    nth_derivative,
    kind="study",
    minutes=5,
    hints=[
        "What `mg.gradients` returns is a node like any other.",
        "The second derivative is the derivative of the first. What is the zeroth?",
        "Replace `output` by `mg.gradients(output, x)`, `n` times over, and return it.",
    ],
)
def higher(trial: Trial) -> None:
    """Orders 0 to 4 are right, also once the derivatives have become zero."""
    cases = [(x**5, 2), (x**5, 0), (3 * x, 2), (x**2, 4), (mg.sin(x * y), 3)]
    cases.append((random_graph(trial.rng, [x, y], 4)[-1], 2))
    for output, n in cases:
        trial.compare_graphs(trial.call(output, x, n), nth_derivative(output, x, n), FEEDS)


@higher.mistake("each round differentiated `output` itself. Differentiate the latest derivative.")
def stays_first(output: Node, x: Node, n: int) -> Node:
    return mg.gradients(output, x)


@higher.mistake("with `n` = 0 there is nothing to differentiate. Return `output` as it is.")
def at_least_once(output: Node, x: Node, n: int) -> Node:
    first = mg.gradients(output, x)
    return first if n <= 1 else at_least_once(first, x, n - 1)


@chapter.exercise(
    "gradient_descent",
    gradient_descent,
    kind="study",
    minutes=10,
    hints=[
        "The graph of the slope is the same at every step. Only the value fed for `x` changes.",
        "Before the loop, make an `mg.Executor` for `mg.gradients(loss, x)`.",
        "Start a list with `start`. In each step, run the executor at the last value, subtract "
        "`rate` times the result from that value, and append the new one.",
    ],
)
def descent(trial: Trial) -> None:
    """Every step goes downhill by the rate times the slope where it starts."""
    cases = [(x * x, 4.0, 0.25, 2), (x * x, 4.0, 0.25, 0)]
    cases.append((mg.sin(x) + 0.1 * x**2, float(trial.rng.normal()), 0.3, 6))
    for loss, start, rate, steps in cases:
        path = trial.call(loss, x, start, rate, steps)
        has_nodes = isinstance(path, list | tuple) and any(isinstance(at, Node) for at in path)
        trial.require(not has_nodes, "The list should hold numbers, but it holds nodes.")
        trial.compare(path, gradient_descent(loss, x, start, rate, steps))


def slope_at(loss: Node, x: Node, value: float) -> float:
    return float(mg.Executor(mg.gradients(loss, x)).run({x: value}))


@descent.mistake("the steps go uphill. The slope points up, so subtract it.")
def ascends(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    following = start + rate * slope_at(loss, x, start)
    return [start, *ascends(loss, x, following, rate, steps - 1)] if steps else [start]


@descent.mistake(
    "`mg.gradients` gives a graph, not a number. Run it with an `Executor` at each step, feeding "
    "`x` its latest value."
)
def never_runs(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[Node]:
    return [start - step * rate * mg.gradients(loss, x) for step in range(steps + 1)]


@descent.mistake("the slope at the start was used throughout. Feed the latest value each time.")
def stale_slope(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    return list(start - rate * slope_at(loss, x, start) * np.arange(steps + 1))
