"""The exercises on carrying gradients backwards through any graph."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import autodiff
from minigrad.autodiff import backpropagate, contributions, depending_on
from minigrad.course.checks.gradient_rules import differentiate
from minigrad.course.checks.random_graphs import (
    TOO_DEEP,
    compare_selection,
    long_chain,
    random_graph,
    shuffled_order,
)
from minigrad.course.checks.reprs import describe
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


def compare_dicts(trial: Trial, found: Any, expected: Grads, nodes: list[Node]) -> None:
    """Stop the check unless two dicts agree on which of `nodes` have gradients, and on those."""
    trial.require(isinstance(found, Mapping), "The result should be a dict.", actual=found)
    missing = [node for node in nodes if node in expected and node not in found]
    extra = [node for node in nodes if node in found and node not in expected]
    trial.require(
        not missing, f"These nodes should have gradients, but don't: {describe(missing)}."
    )
    trial.require(
        not extra, f"No gradient reaches these nodes, so leave them out: {describe(extra)}."
    )
    for node in nodes:
        if node in expected and node in found:
            what = f"The gradient of `{describe(node)}`"
            trial.compare_graphs(found[node], expected[node], FEEDS, what)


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
    """There is one contribution for each path, with the right value, and none for other leaves."""
    outputs = [3 * x, x * x, shared_node(), x, mg.sin(y), x * y + y]
    outputs += [random_graph(trial.rng, [x, y], 5)[-1] for _ in range(3)]
    for output in outputs:
        shares = trial.call(output, x, seed)
        trial.require(isinstance(shares, list), "The result should be a list.", actual=shares)
        trial.given |= {f"value of {node.name}": value for node, value in FEEDS.items()}
        found, expected = (
            sorted(float(trial.value(share, FEEDS, "Each item")) for share in each)
            for each in (shares, path_shares(output, x, seed))
        )
        trial.compare(found, expected, "The sorted list of their values")


@paths.mistake("paths that end at another leaf were counted. Only `leaf` itself ends a path.")
def any_leaf(node: Node, leaf: Node, grad: Node) -> list[Node]:
    shares = [share for n, part in contributions(node, grad) for share in any_leaf(n, leaf, part)]
    return shares if node.inputs else [grad]


@paths.mistake("each input's list went in as one item. Join lists with `+=`, not `append`.")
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


@paths.mistake("only one input of each node was followed. Is the `return` inside the loop?")
def first_input_only(node: Node, leaf: Node, grad: Node) -> list[Node]:
    pairs = contributions(node, grad)[:1]
    return [grad] if node is leaf else [s for n, g in pairs for s in first_input_only(n, leaf, g)]


@paths.mistake(
    "the list is always empty. Does the recursion return `grad` at `leaf`, and is what it returns "
    "kept?"
)
def loses_the_paths(node: Node, leaf: Node, grad: Node) -> list[Node]:
    return []


@paths.mistake(
    "a bare node was used where a list is needed. Does your function return a list in every case, "
    "at `leaf` too?"
)
def ends_in_a_node(node: Node, leaf: Node, grad: Node) -> Any:
    found: list[Node] = []
    for source, part in contributions(node, grad):
        found += ends_in_a_node(source, leaf, part)
    return grad if node is leaf else found


NEEDLESS_NODE = (
    "the value is right, but the sum has a needless node. Starting from 0, as Python's `sum` does, "
    "adds a constant. What else could it start from?"
)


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
    """The sum is right for one part or over a thousand, and builds no needless node."""

    def check(parts: list[Node]) -> None:
        result = trial.call(parts)
        trial.given |= {f"value of {node.name}": FEEDS[node] for node in parts}
        trial.compare(trial.value(result, FEEDS), sum(FEEDS[part] for part in parts))
        built = len(toposort([result])) - len(set(parts))
        problem = f"Your sum has {built} new nodes, where {len(parts) - 1} would do."
        with trial.diagnosing(NEEDLESS_NODE):
            trial.require(built < len(parts), problem, actual=result)

    check([x, y])
    with trial.diagnosing("it works for two parts, but there may be one, or more than two."):
        check([x])
        check([x, y, seed])
    with trial.diagnosing("it works until a node is in the list twice. Each appearance counts."):
        check([x, x, y])
    with trial.diagnosing(
        "it works for a few parts, but not for 1,100. Python stops a recursion after about 1,000 "
        "calls, so use a loop."
    ):
        check([[x, y][choice] for choice in trial.rng.integers(2, size=1100)])


@total.mistake(NEEDLESS_NODE)
def from_zero(parts: list[Node]) -> Any:
    return sum(parts)


@total.mistake("the first part was counted twice: as the start, and again in the loop.")
def first_twice(parts: list[Node]) -> Node:
    return sum(parts, parts[0])


@total.mistake("the last part was left out. Look at where your loop ends.")
def skips_the_last(parts: list[Node]) -> Any:
    return sum(parts[1:-1], parts[0])


@total.mistake("the caller's list lost an item. Read from `parts` without removing anything.")
def pops_parts(parts: list[Node]) -> Any:
    first = parts.pop(0)
    return sum(parts, first)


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

    def check(order: list[Node]) -> None:
        compare_dicts(trial, trial.call(order, seed), backpropagate(order, seed), order)

    for output in [x - y, mg.sin(3 * x), x]:
        check(toposort([output]))
    with trial.diagnosing(
        "it works while each node is used once, but not when one is used several times. Its "
        "gradient is the sum of all its contributions, and must be complete before it is passed "
        "on."
    ):
        check(toposort([x * x]))
        check(toposort([shared_node()]))
    for _ in range(4):
        check(shuffled_order(trial.rng, toposort(random_graph(trial.rng, [x, y], 7)[-1:])))
    with trial.diagnosing(
        "it works until a node receives no contribution, as behind `stop_gradient`. Skip such a "
        "node, and leave it out of the dict."
    ):
        check(toposort([mg.stop_gradient(mg.sin(y)) * x]))
    with trial.diagnosing(
        "it works on a whole graph, but not when nodes are left out of `order`. Such a node may "
        "receive a contribution, but its rule must not be applied."
    ):
        check([x, Rationed(forbidden=True)(y, y) * x])
    with trial.diagnosing(
        "the gradients are right, but a node's rule is applied more than once. Wait until a node "
        "has all its contributions, and pass on their sum once."
    ):
        found = trial.call(toposort([doubled(x, 10)]), seed)
        compare_dicts(trial, found, {x: seed * 2.0**10}, [x])
    with trial.diagnosing(TOO_DEEP):
        compare_dicts(trial, trial.call(toposort([long_chain(x)]), seed), {x: seed}, [x])


def swept(nodes: Iterable[Node], grads: Grads, join: Callable[..., Node] = Node.__add__) -> Grads:
    """Sweep through `nodes` as they come, and `join` each contribution to what came before it."""
    for node in nodes:
        for source, part in contributions(node, grads[node]) if node in grads else []:
            grads[source] = join(grads[source], part) if source in grads else part
    return grads


@sweep.mistake("a later contribution replaced an earlier one. A node's gradient is their sum.")
def overwrites(order: list[Node], seed: Node) -> Grads:
    return swept(reversed(order), {order[-1]: seed}, lambda earlier, later: later)


@sweep.mistake(
    "the gradient got no further than the last node's own inputs. It flows from the output to the "
    "leaves: which way through `order` is that?"
)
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


@sweep.mistake("a later contribution was ignored. A node's gradient is the sum of them all.")
def keeps_the_first(order: list[Node], seed: Node) -> Grads:
    return swept(reversed(order), {order[-1]: seed}, lambda earlier, later: earlier)


@sweep.mistake("`seed` was given to the first node of `order`. The output is the last.")
def seeds_the_first(order: list[Node], seed: Node) -> Grads:
    return swept(reversed(order), {order[0]: seed})


@sweep.mistake(
    "the leaves have no gradients. They have no rule to apply, but they belong in the dict."
)
def omits_leaves(order: list[Node], seed: Node) -> Grads:
    return {n: grad for n, grad in swept(order[::-1], {order[-1]: seed}).items() if n.inputs}


@sweep.mistake("the dict holds lists of contributions. A gradient is one node: their sum.")
def returns_lists(order: list[Node], seed: Node) -> Any:
    return {node: [grad] for node, grad in swept(order[::-1], {order[-1]: seed}).items()}


@sweep.mistake("every rule was given `seed`. Each needs the gradient of its own node.")
def seeds_every_rule(order: list[Node], seed: Node) -> Grads:
    grads = {order[-1]: seed}
    for node in reversed(order):
        for source, part in contributions(node, seed) if node in grads else []:
            grads[source] = grads[source] + part if source in grads else part
    return grads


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

    def check(output: Node, sources: list[Node]) -> None:
        order = shuffled_order(trial.rng, toposort([output]))
        extra = "it is not a source in `order`, and none of its inputs depends on a source."
        missing = "it is a source, or at least one of its inputs depends on a source."
        compare_selection(trial, order, sources, extra=extra, missing=missing)

    inner = mg.exp(x)
    cases: list[tuple[Node, list[Node]]] = [(inner, [x]), (mg.sin(inner), [x]), (x * y, [y])]
    cases += [(inner * inner, [x]), (x - y, [y, x]), (inner, [])]
    for case in cases:
        check(*case)
    with trial.diagnosing(
        "it works when the sources are leaves, but a source may be a computed node."
    ):
        check(inner * mg.sin(y), [inner])
    with trial.diagnosing(
        "it works until a source isn't in `order`. The result may hold only nodes of `order`."
    ):
        check(inner, [y])
    with trial.diagnosing(
        "it works until a source is left out of `order`. The nodes computed from it still depend "
        "on it."
    ):
        order = [inner, mg.sin(inner)]
        trial.compare(trial.call(list(order), [x]), order)
    for _ in range(6):
        nodes = random_graph(trial.rng, [x, y], 10)
        check(nodes[-1], [nodes[n] for n in trial.rng.integers(len(nodes), size=2)])
    with trial.diagnosing(TOO_DEEP):
        trial.compare(trial.call(order := toposort([long_chain(x)]), [x]), order)


@pruning.mistake(
    "only the direct users of a source were found. A node also depends on it through other nodes, "
    "so go from the leaves onwards and remember each find."
)
def direct_users(order: list[Node], sources: list[Node]) -> list[Node]:
    return [node for node in order if not {node, *node.inputs}.isdisjoint(sources)]


@pruning.mistake("the sources themselves belong in the result: theirs are the gradients we want.")
def drops_sources(order: list[Node], sources: list[Node]) -> list[Node]:
    reached = set(sources)
    for node in order:
        reached.update([] if reached.isdisjoint(node.inputs) else [node])
    return [node for node in order if node in reached and node not in sources]


@pruning.mistake("one dependent input is enough. The others may be anything.")
def wants_all_inputs(order: list[Node], sources: list[Node]) -> list[Node]:
    kept = set(sources)
    for node in order:
        kept.update([node] if node.inputs and kept.issuperset(node.inputs) else [])
    return [node for node in order if node in kept]


@pruning.mistake(
    "these are the nodes that the sources depend on. The question is the other way round."
)
def finds_ancestors(order: list[Node], sources: list[Node]) -> list[Node]:
    earlier = set(toposort(sources))
    return [node for node in order if node in earlier]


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

    def check(output: Node, sources: list[Node]) -> None:
        expected = autodiff.reached_gradients(output, sources, seed)
        compare_dicts(trial, trial.call(output, sources, seed), expected, sources)

    inner = mg.exp(x)
    cases: list[tuple[Node, list[Node]]] = [(x * y, [x, y]), (shared_node(), [x])]
    cases += [(inner * x, [inner, x, y]), (x, [x])]
    for case in cases:
        check(*case)
    with trial.diagnosing(
        "it works until the output depends on no source. Nothing is left to sweep then, and the "
        "dict is empty."
    ):
        check(inner, [y])
    with trial.diagnosing(
        "the gradients are right, but a rule was applied that no source needs. Prune the order "
        "before the sweep."
    ):
        check(Rationed(forbidden=True)(y, y) * x, [x])
    for _ in range(3):
        check(random_graph(trial.rng, [x, y], 8)[-1], [y])


@reaching.mistake("the whole graph was swept. Prune the order first, with `depending_on`.")
def unpruned(output: Node, sources: list[Node], seed: Node) -> Grads:
    return backpropagate(toposort([output]), seed)


@reaching.mistake("pruning left nothing, and `backpropagate` needs a last node. Return `{}` then.")
def sweeps_nothing(output: Node, sources: list[Node], seed: Node) -> Grads:
    return backpropagate(depending_on(toposort([output]), sources), seed)


@reaching.mistake("`toposort` takes a list of outputs, even when there is only one.")
def sorts_a_node(output: Node, sources: list[Node], seed: Node) -> Grads:
    return backpropagate(depending_on(toposort(output), sources), seed)  # type: ignore[arg-type]


@reaching.mistake("the sweep began from 1. The output's gradient is `seed`.")
def ignores_the_seed(output: Node, sources: list[Node], seed: Node) -> Grads:
    order = depending_on(toposort([output]), sources)
    return backpropagate(order, mg.constant(1)) if order else {}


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

    def check(output: Node, sources: list[Node]) -> None:
        grads, expected = trial.call(output, sources, seed), mg.gradients(output, sources, seed)
        problem = "The result should be a list with a node for each source."
        trial.require(isinstance(grads, list) and len(grads) == len(sources), problem, actual=grads)
        for source, grad, right in zip(sources, grads, expected, strict=True):
            trial.compare_graphs(grad, right, feeds, f"The gradient of `{source.name}`")

    check(x * y, [x, y])
    with trial.diagnosing(
        "it works for `[x, y]`, but the list must follow `sources`, in whatever order and however "
        "often they come."
    ):
        check(x * y, [y, x, y])
    with trial.diagnosing(
        "it works until no gradient reaches a source. That source still gets a node: zeros in its "
        "own shape."
    ):
        check(3 * x, [row, x])
        check(mg.stop_gradient(x), [x])
    check(random_graph(trial.rng, [x, y], 8)[-1], [x, y])
    with trial.diagnosing(
        "the gradients are right, but the graph was swept more than once. One sweep finds them all."
    ):
        trial.call(Rationed()(x, y), [x, y], seed)


@listing.mistake("a source that no gradient reaches was dropped. It gets zeros.")
def drops_unused(output: Node, sources: list[Node], seed: Node) -> list[Node]:
    found = autodiff.reached_gradients(output, sources, seed)
    return [found[node] for node in sources if node in found]


@listing.mistake(
    "the zeros have the wrong shape for a source that is an array. They must be shaped like that "
    "source."
)
def single_zero(output: Node, sources: list[Node], seed: Node) -> list[Node]:
    found = autodiff.reached_gradients(output, sources, seed)
    return [found.get(node, mg.constant(0)) for node in sources]


@listing.mistake("there was a sweep for each source. One sweep finds all the gradients.")
def sweeps_for_each(output: Node, sources: list[Node], seed: Node) -> list[Node]:
    return [autodiff.reached_gradients(output, [n], seed).get(n, mg.zeros_like(n)) for n in sources]


@listing.mistake("this is a dict. Pick the sources' gradients out of it, in order.")
def returns_the_dict(output: Node, sources: list[Node], seed: Node) -> Grads:
    return autodiff.reached_gradients(output, sources, seed)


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
    cases = [(x**5, 2), (x**5, 1), (x**5, 0), (3 * x, 2), (x**2, 4), (mg.sin(x * y), 3)]
    cases.append((random_graph(trial.rng, [x, y], 4)[-1], 2))
    for output, n in cases:
        trial.compare_graphs(trial.call(output, x, n), nth_derivative(output, x, n), FEEDS)


@higher.mistake(
    "this is the first derivative, whatever `n` is. Each round must differentiate the latest "
    "result."
)
def stays_first(output: Node, x: Node, n: int) -> Node:
    return mg.gradients(output, x) if n else output


@higher.mistake("with `n` = 0 there is nothing to differentiate. Return `output` as it is.")
def at_least_once(output: Node, x: Node, n: int) -> Node:
    first = mg.gradients(output, x)
    return first if n <= 1 else at_least_once(first, x, n - 1)


@higher.mistake("the result was differentiated one time too few.")
def once_too_few(output: Node, x: Node, n: int) -> Node:
    return at_least_once(output, x, n - 1) if n > 1 else output


@higher.mistake("the result was differentiated one time too many.")
def once_too_many(output: Node, x: Node, n: int) -> Node:
    return at_least_once(output, x, n + 1)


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
        has_nodes = isinstance(path, list) and any(isinstance(at, Node) for at in path)
        trial.require(not has_nodes, "The list should hold numbers, but it holds nodes.")
        trial.compare(path, gradient_descent(loss, x, start, rate, steps))


def slope_at(loss: Node, x: Node, value: float) -> float:
    return float(mg.Executor(mg.gradients(loss, x)).run({x: value}))


@descent.mistake("the steps go uphill. The slope points up, so subtract it.")
def ascends(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    following = start + rate * slope_at(loss, x, start)
    return [start, *ascends(loss, x, following, rate, steps - 1)] if steps else [start]


@descent.mistake(
    "the list holds nodes. `mg.gradients` gives a graph, not a number: run it with an `Executor` "
    "at each step."
)
def never_runs(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[Node]:
    return [start - step * rate * mg.gradients(loss, x) for step in range(steps + 1)]


def walk(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    return ascends(loss, x, start, -rate, steps)


@descent.mistake("the slope at the start was used throughout. Feed the latest value each time.")
def stale_slope(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    return list(start - rate * slope_at(loss, x, start) * np.arange(steps + 1))


@descent.mistake("the list should begin with `start`, before any step is taken.")
def omits_the_start(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    return walk(loss, x, start, rate, steps)[1:]


@descent.mistake(
    "the last value is missing. With `start`, the list has one value more than there are steps."
)
def omits_the_end(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    return walk(loss, x, start, rate, steps)[:-1]


@descent.mistake("this is only the last value. Return the list of them all.")
def returns_the_end(loss: Node, x: Node, start: float, rate: float, steps: int) -> float:
    return walk(loss, x, start, rate, steps)[-1]


@descent.mistake("each step was the whole slope. Scale it by the learning rate.")
def ignores_the_rate(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    return walk(loss, x, start, 1, steps)


@descent.mistake("each step used the value of the loss. It needs the gradient.")
def follows_the_loss(loss: Node, x: Node, start: float, rate: float, steps: int) -> list[float]:
    path = [start]
    for _ in range(steps):
        path.append(path[-1] - rate * mg.Executor(loss).run({x: path[-1]}))
    return path
