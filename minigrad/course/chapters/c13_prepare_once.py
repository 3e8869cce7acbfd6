"""The exercises on planning: shapes, passes over a graph, lifetimes and buffers."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.random_graphs import TOO_DEEP, long_chain, random_graph, shuffled_order
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array, Constant, Node, Stored, Variable, toposort
from minigrad.nn import Parameter, init
from minigrad.ops.arithmetic import Negate
from minigrad.ops.elementary import Sin
from minigrad.plan import buffers, prepare, rewriting, simplify, specialise
from minigrad.plan.rewriting import Rule, twin_key, with_inputs

chapter = Chapter(
    "13_prepare_once",
    "Prepare once",
    imports="""import numpy as np
import minigrad as mg
from minigrad import nn, optim
from minigrad.graph import Constant, Node, toposort
from minigrad.nn import init
from minigrad.plan.rewriting import rewrite, twin_key, with_inputs""",
)

Shapes = Mapping[Node, tuple[int, ...]]
Run = Callable[[Node, list[Array]], Array]
Steps = Sequence[Sequence[Hashable]]
Spans = dict[Hashable, tuple[int, int]]


def lazy_linear(x: Node, weight: Parameter) -> Node:
    """Return `x @ weight.T`, first giving `weight` its values if it has none yet.

    Until `weight.is_filled`, its shape is (outputs, None). Fill it by assigning to its `.data`
    an array from `init.kaiming_normal(shape)`. The features of `x` are on its last axis, whose
    size in `x.shape` is known.
    """
    if not weight.is_filled:
        weight.data = init.kaiming_normal((weight.shape[0], x.shape[-1]))  # type: ignore[index, arg-type]
    return x @ weight.T


def prepare_something() -> object:
    x = Variable("x")
    return prepare(x @ x @ x @ x + ops.sqrt(2), {x: np.eye(2)})


@chapter.exercise(
    "infer_shapes",
    specialise.infer_shapes,
    kind="builder",
    minutes=8,
    hints=[
        "You have written this loop before, in chapter 2, with arrays in place of shapes.",
        "Look the inputs' shapes up in your own dict. A node's `.shape` is only what was known "
        "when it was built, which may be nothing.",
        "Copy `known`. For each node of `order` that is not in the copy, store "
        "`node.op.shape(...)`, with a star before the list of its inputs' shapes.",
    ],
    use=prepare_something,
)
def infer_shapes(trial: Trial) -> None:
    """Shapes are right through products, reductions and a small CNN, and known ones are kept."""

    def check(output: Node, known: Shapes) -> None:
        compare_cases(trial, [(shuffled_order(trial.rng, toposort([output])), known)])

    x, w = Variable("x"), Variable("w")
    picked, product = x[x > 0], x @ w
    n, channels, filters = trial.rng.integers(1, 9, 3).tolist()
    cnn = ops.flatten(ops.max_pool2d(ops.relu(ops.conv2d(x, w)), 2))
    check(product, {x: (4, 3), w: (3, 2)})
    check(ops.sum(ops.tanh(product), axis=0), {x: (4, 3), w: (3, 2)})
    check(cnn, {x: (n, channels, 12, 10), w: (filters, channels, 3, 3)})
    with trial.diagnosing(
        "it works until a shape is (), which Python counts as false. Test the dict with `in`."
    ):
        check(x * w, {x: (), w: (2,)})
    with trial.diagnosing(
        "it works when only leaves are known. But a computed node may be known too, and then keeps "
        "that shape."
    ):
        check(picked, {x: (5,), picked.inputs[1].inputs[1]: (), picked: (2,)})


@infer_shapes.mistake("an input's own `.shape` may be unknown. Use the shapes that you have found.")
def reads_built_shapes(order: list[Node], known: Shapes) -> Shapes:
    return {n: known[n] if n in known else n.op.shape(*[s.shape for s in n.inputs]) for n in order}


@infer_shapes.mistake(
    "a shape in `known` was worked out again. Some ops have no rule, and the planner has found "
    "their shapes by running them: skip any node that is known."
)
def skips_only_leaves(order: list[Node], known: Shapes) -> Shapes:
    shapes = dict(known)
    for node in (node for node in order if node.inputs):
        shapes[node] = node.op.shape(*[shapes[s] for s in node.inputs])
    return shapes


@infer_shapes.mistake("the shapes were added to `known` itself. Work on a copy.")
def fills_known(order: list[Node], known: dict[Node, tuple[int, ...]]) -> Shapes:
    for node in (node for node in order if node not in known):
        known[node] = node.op.shape(*[known[source] for source in node.inputs])
    return known


@infer_shapes.mistake(
    "the shape rule got one list. It takes each input's shape as a separate argument."
)
def passes_one_list(order: list[Node], known: Shapes) -> Shapes:
    return {n: known[n] if n in known else n.op.shape([known[s] for s in n.inputs]) for n in order}


@infer_shapes.mistake("a leaf has no op to ask. Its shape is in `known`.")
def asks_the_leaves(order: list[Node], known: Shapes) -> Shapes:
    return {node: node.op.shape(*[known[source] for source in node.inputs]) for node in order}


@infer_shapes.mistake(
    "the known shapes are missing from the result. It should have every node of `order`."
)
def drops_the_known(order: list[Node], known: Shapes) -> Shapes:
    return {n: shape for n, shape in fills_known(order, dict(known)).items() if n not in known}


@chapter.exercise(
    "lazy_linear",
    lazy_linear,
    kind="study",
    minutes=8,
    hints=[
        "The weight needs one row for each output, and one column for each feature of `x`.",
        "The number of rows is in `weight.shape` already. The number of columns is in `x.shape`.",
        "If the weight isn't filled, assign to `weight.data`. Then, in either case, return the "
        "product.",
    ],
)
def lazy(trial: Trial) -> None:
    """The parameter is filled in place, once, to fit inputs with two or three axes."""

    def check(shape: tuple[int | None, ...], outputs: int) -> None:
        x, weight = Variable("x", shape), Parameter.unfilled((outputs, None))
        result = trial.call(x, weight)
        trial.given = {"shape of x": shape, "shape of weight": (outputs, None)}
        trial.require(weight.is_filled, "The parameter that was passed in still has no values.")
        first = weight.data.copy()
        trial.compare(first.shape, (outputs, shape[-1]), "The weight's shape")
        trial.require(first.std() > 0, "The starting weights should be random.", actual=first)
        value = trial.rng.normal(size=[2 if size is None else size for size in shape])
        trial.compare_graphs(result, x @ weight.T, {x: value})
        with trial.diagnosing(
            "it works the first time, but not once the weight is filled. Then it must be used as "
            "it is."
        ):
            trial.compare_graphs(trial.call(x, weight), x @ weight.T, {x: value})
            trial.require(np.array_equal(weight.data, first), "A second call changed the weights.")

    check((None, 3), 2)
    check((3, int(trial.rng.integers(2, 9))), 5)
    with trial.diagnosing(
        "it works when `x` has two axes. With more, the features are still on the last."
    ):
        check((None, 5, 4), 2)


def starting_weights(x: Any, weight: Any) -> Array:
    return init.kaiming_normal((weight.shape[0], x.shape[-1]))


@lazy.mistake("the weights are drawn again at each call, which would undo all training.")
def fills_every_time(x: Node, weight: Parameter) -> Node:
    weight.data = starting_weights(x, weight)
    return x @ weight.T


@lazy.mistake(
    "the parameter that was passed in is still empty. The model and the optimiser hold that one, "
    "so assign to its `.data`."
)
def makes_another(x: Node, weight: Parameter) -> Node:
    return x @ Parameter(starting_weights(x, weight)).T


@lazy.mistake("`weight` has a row for each output, so it needs transposing.")
def forgets_the_transpose(x: Node, weight: Parameter) -> Node:
    weight.data = weight.data if weight.is_filled else starting_weights(x, weight)
    return x @ weight


@chapter.exercise(
    "rewrite",
    rewriting.rewrite,
    kind="builder",
    minutes=15,
    hints=[
        "It is the executor's loop once more. This time the 'value' of an old node is a new node.",
        "Keep a dict from each old node to the node that takes its place, and fill it in "
        "topological order.",
        "For each node of `toposort(outputs)`: look up the replacements of its inputs, pass them "
        "to `with_inputs`, pass that to `rule`, and store the result under the old node. Return "
        "the replacements of the outputs.",
    ],
    use=prepare_something,
)
def rewrite(trial: Trial) -> None:
    """A rule sees each node once, with its new inputs, in small, random and deep graphs."""
    x, y = Variable("x"), Variable("y")
    seen: list[Node] = []

    def sine_to_cosine(node: Node) -> Node:
        """A rule that turns sin(a) into cos(a), -(-a) into a, and y into x."""
        seen.append(node)
        if isinstance(node.op, Negate) and isinstance(node.inputs[0].op, Negate):
            return node.inputs[0].inputs[0]
        return ops.cos(node.inputs[0]) if isinstance(node.op, Sin) else x if node is y else node

    def check(*nodes: Node) -> None:
        outputs = list(nodes)
        expected = rewriting.rewrite(outputs, sine_to_cosine)
        seen.clear()
        result = trial.call(outputs, sine_to_cosine)
        is_list = isinstance(result, list) and len(result) == len(outputs)
        trial.require(is_list, "The result should list one node for each output.", expected, result)
        for got, wanted in zip(result, expected, strict=True):
            trial.compare_graphs(got, wanted, {x: 1.0, y: 2.0})
        problem = "`rule` should be called exactly once for each node, leaves included."
        trial.require(len(seen) == len(toposort(outputs)), problem, actual=seen)

    shared = ops.sin(x)
    check(shared)
    with trial.diagnosing(
        "it works when only the output changes, but not when a node below it does. Each node needs "
        "the replacements of its inputs, so store each replacement under the old node."
    ):
        check(shared + 1)
        check(ops.sin(shared))
    check(shared * shared, shared, y)
    for _ in range(4):
        check(*random_graph(trial.rng, [x, y], 10)[-2:])
    with trial.diagnosing(TOO_DEEP):
        check(long_chain(x))


@rewrite.mistake("a node kept its old inputs, so a change below the output was lost.")
def keeps_old_inputs(outputs: list[Node], rule: Rule) -> list[Node]:
    new = {node: rule(node) for node in toposort(outputs)}
    return [new[node] for node in outputs]


@rewrite.mistake(
    "the graph came back unchanged. What `rule` returns takes a node's place, and the result lists "
    "what took the outputs' places."
)
def returns_old_outputs(outputs: list[Node], rule: Rule) -> list[Node]:
    for node in toposort(outputs):
        rule(node)
    return outputs


def rebuilt(outputs: list[Node], step: Callable[[Node, list[Node]], Node]) -> list[Node]:
    """Replace each node by `step(node, its new inputs)`."""
    new: dict[Node, Node] = {}
    for node in toposort(outputs):
        new[node] = step(node, [new[source] for source in node.inputs])
    return [new[node] for node in outputs]


@rewrite.mistake("a shared node is rebuilt for each of its users. Remember its replacement.")
def forgets(outputs: Sequence[Node], rule: Rule) -> list[Node]:
    return [rule(with_inputs(node, forgets(node.inputs, rule))) for node in outputs]


@rewrite.mistake("`rule` never saw the leaves. They get their turn too.")
def skips_leaves(outputs: list[Node], rule: Rule) -> list[Node]:
    return rebuilt(outputs, lambda node, new: rule(with_inputs(node, new)) if new else node)


@rewrite.mistake("the result lists every node. It should have one for each output.")
def returns_every_node(outputs: list[Node], rule: Rule) -> list[Node]:
    return rebuilt(toposort(outputs), lambda node, new: rule(with_inputs(node, new)))


def run_op(node: Node, inputs: list[Array]) -> Array:
    """run(node, inputs) = node.op.forward(*inputs), in floats"""
    return np.asarray(node.op.forward(*[value.astype(float) for value in inputs]))


FOLDS_LEAVES = (
    "it works until the node is a leaf. A leaf has no inputs, so `all` of them are constants. Rule "
    "leaves out."
)


FREEZES_WEIGHTS = "a parameter has `.data` too, but training changes it. It can't be folded."


@chapter.exercise(
    "fold_constants",
    simplify.fold_constants,
    kind="builder",
    minutes=8,
    hints=[
        "You only look at one node and its inputs: `rewrite` has folded those already.",
        "`all(...)` of an empty list is True, so think about what happens at a leaf.",
        "If the node has inputs and each is an instance of `Constant`, collect their `.data`, "
        "call `run`, and wrap what it gives in a `Constant`.",
    ],
    use=prepare_something,
)
def fold_constants(trial: Trial) -> None:
    """Nodes of constants are folded. Leaves, and nodes that use data or weights, are left alone."""
    x, two, row = Variable("x"), Constant(2.0), Constant(trial.rng.normal(size=3))

    def check_folded(*nodes: Node) -> None:
        for node in nodes:
            result = trial.call(node, run_op)
            trial.require(isinstance(result, Constant), "It should be a Constant.", actual=result)
            trial.compare_graphs(result, node, {})

    def check_kept(*nodes: Node) -> None:
        for node in nodes:
            result = trial.call(node, run_op)
            trial.require(result is node, "This node should come back as it is.", node, result)

    check_folded(two - 5, ops.exp(row), ops.where(Constant(True), row, two))
    with trial.diagnosing(
        "it folds a node of constants, but one with any other input can't be known yet. All of its "
        "inputs must be constants."
    ):
        check_kept(two * x, x * two, -x, two * (x + x))
    with trial.diagnosing(FOLDS_LEAVES):
        check_kept(x, two)
    with trial.diagnosing(FREEZES_WEIGHTS):
        check_kept(two * Parameter(3.0))
    with trial.diagnosing(
        "it works for floats, but not for booleans. Let `run` compute the value: it converts the "
        "inputs first, as the executor does."
    ):
        check_folded(Constant(True) + Constant(True))


@fold_constants.mistake(FOLDS_LEAVES)
def folds_leaves(node: Node, run: Run) -> Node:
    inputs = [source.data for source in node.inputs if isinstance(source, Constant)]
    return Constant(run(node, inputs)) if len(inputs) == len(node.inputs) else node


@fold_constants.mistake(FREEZES_WEIGHTS)
def freezes_weights(node: Node, run: Run) -> Node:
    inputs = [source.data for source in node.inputs if isinstance(source, Stored)]
    return Constant(run(node, inputs)) if 0 < len(inputs) == len(node.inputs) else node


@fold_constants.mistake("this is the bare array. A graph needs a node: wrap it in a `Constant`.")
def returns_the_array(node: Node, run: Run) -> Any:
    inputs = [source.data for source in node.inputs if isinstance(source, Constant)]
    return run(node, inputs) if 0 < len(inputs) == len(node.inputs) else node


@fold_constants.mistake("`run` was given the input nodes. It needs their `.data`.")
def runs_on_nodes(node: Node, run: Run) -> Node:
    is_known = node.inputs and all(isinstance(source, Constant) for source in node.inputs)
    return Constant(run(node, list(node.inputs))) if is_known else node  # type: ignore[arg-type]


@chapter.exercise(
    "merge_twins",
    rewriting.merge_twins,
    kind="builder",
    minutes=12,
    hints=[
        "Write a rule that remembers the nodes that it has seen, and hand it to `rewrite`.",
        "`node.inputs` is a tuple, so the pair `(twin_key(node), node.inputs)` can key a dict.",
        "Make an empty dict. The rule stores a node under its pair if that is new, and returns "
        "whichever node is stored under it.",
    ],
    use=prepare_something,
)
def merge_twins(trial: Trial) -> None:
    """Common subexpressions merge at any depth. Other settings, orders and draws stay apart."""
    x, y = Variable("x"), Variable("y")
    feeds = {x: np.array([[1.0, 2], [3, 5]]), y: np.array([[7.0, 1], [0, 2]])}
    seed = trial.rng.integers(2**32)
    copies = [random_graph(np.random.default_rng(seed), [x, y], 8)[-1] for _ in range(2)]
    for outputs in [
        [ops.exp(x) + ops.exp(x)],
        [ops.exp(x) + ops.exp(y)],
        [(x - y) * (y - x)],
        [ops.sum(x, axis=0) - ops.sum(x, axis=1)],
        [ops.sin(x * y), ops.sin(x * y)],
        copies,
    ]:
        result, expected = trial.call(outputs), rewriting.merge_twins(outputs)
        is_list = isinstance(result, list) and len(result) == len(outputs)
        trial.require(is_list, "The result should list one node for each output.", actual=result)
        for got, wanted in zip(result, expected, strict=True):
            trial.compare_graphs(got, wanted, feeds)
        problem = "The values are right, but a common subexpression remains. Count the nodes."
        fewest, count = len(toposort(expected)), len(toposort(result))
        trial.require(count <= fewest, problem, fewest, count)
    draws = trial.call([ops.random_mask(x, 0.5), ops.random_mask(x, 0.5)])
    trial.require(draws[0] is not draws[1], "Two random draws became one.")


def merged_by(key: Callable[[Node], Any], outputs: list[Node]) -> list[Node]:
    first: dict[Hashable, Node] = {}
    return rewriting.rewrite(outputs, lambda node: first.setdefault(key(node), node))


@merge_twins.mistake("exp(x) is not exp(y). `twin_key` leaves out the inputs: add them to the key.")
def ignores_inputs(outputs: list[Node]) -> list[Node]:
    return merged_by(twin_key, outputs)


@merge_twins.mistake("a - b is not b - a. The order of the inputs is part of what a node is.")
def ignores_order(outputs: list[Node]) -> list[Node]:
    return merged_by(lambda node: (twin_key(node), frozenset(node.inputs)), outputs)


@merge_twins.mistake(
    "an op's name or type leaves out its settings, such as the axis. Use `twin_key`."
)
def goes_by_name(outputs: list[Node]) -> list[Node]:
    return merged_by(lambda node: (node.name, node.inputs), outputs)


@merge_twins.mistake(
    "nothing was merged. Does the dict outlive each call of the rule, and does the rule return the "
    "node that it finds there?"
)
def remembers_nothing(outputs: list[Node]) -> list[Node]:
    return merged_by(lambda node: node, outputs)


@merge_twins.mistake("a list can't be part of a dict's key. `node.inputs` is a tuple, which can.")
def keys_on_a_list(outputs: list[Node]) -> list[Node]:
    return merged_by(lambda node: (twin_key(node), list(node.inputs)), outputs)


@chapter.exercise(
    "lifetimes",
    buffers.lifetimes,
    kind="builder",
    minutes=8,
    hints=[
        "One pass through the steps is enough. `enumerate` gives each step its number.",
        "The first time that you meet a value fixes its start. Every meeting moves its end.",
        "For each value of each step: if it is new, store (time, time). Otherwise keep the start "
        "that it has, and store this time as its end.",
    ],
    use=prepare_something,
)
def lifetimes(trial: Trial) -> None:
    """Spans are right for values that are used once, twice in a step, or after a long wait."""
    compare_cases(trial, [[[["a"], ["a", "b"], ["b", "c"], ["c"]]]])
    with trial.diagnosing(
        "it works while each value is touched twice, but not when one is touched again. Its start "
        "never changes, and its end is the latest step."
    ):
        compare_cases(trial, [[[["a"], ["a", "b"], ["b"], ["a", "b"]]]])
    with trial.diagnosing(
        "it works until a value is touched in only one step, or a step is empty. A span may begin "
        "and end in the same step."
    ):
        compare_cases(trial, [[[["a", "a"], [], ["b"]]], [[]]])
    compare_cases(trial, [[trial.rng.integers(25, size=(30, 3)).tolist()]])


def meetings(steps: Steps) -> dict[Hashable, list[int]]:
    values = dict.fromkeys(value for step in steps for value in step)
    return {value: [n for n, step in enumerate(steps) if value in step] for value in values}


@lifetimes.mistake("a value was let go after its first use, but a later step needs it too.")
def ends_at_first_use(steps: Steps) -> Spans:
    return {value: (times[0], times[:2][-1]) for value, times in meetings(steps).items()}


@lifetimes.mistake("each meeting overwrote the start as well as the end. Keep the first start.")
def forgets_the_start(steps: Steps) -> Spans:
    return {value: (times[-1], times[-1]) for value, times in meetings(steps).items()}


@lifetimes.mistake("each span ends where it starts. Every later meeting should move its end.")
def never_extends(steps: Steps) -> Spans:
    return {value: (times[0], times[0]) for value, times in meetings(steps).items()}


@lifetimes.mistake("the steps were numbered from 1. The first is step 0.")
def counts_from_one(steps: Steps) -> Spans:
    return {value: (times[0] + 1, times[-1] + 1) for value, times in meetings(steps).items()}


@lifetimes.mistake("each span ends one step late. Its end is the last step that touches the value.")
def ends_after(steps: Steps) -> Spans:
    return {value: (times[0], times[-1] + 1) for value, times in meetings(steps).items()}


@lifetimes.mistake(
    "a start of 0 was taken for no start, since Python counts 0 as false. Test the dict with `in`."
)
def loses_step_zero(steps: Steps) -> Spans:
    return {value: (next(filter(None, ts), 0), ts[-1]) for value, ts in meetings(steps).items()}


@chapter.exercise(
    "choose_buffer",
    buffers.choose_buffer,
    kind="builder",
    minutes=6,
    hints=[
        "First find the buffers that would do at all.",
        "A buffer of exactly `size` bytes is large enough, and `free` is in no particular order.",
        "If any are large enough, return the `min` of those. Otherwise return the `max` of all.",
    ],
    use=prepare_something,
)
def choose_buffer(trial: Trial) -> None:
    """The tightest fit wins, an exact one included, and the largest grows when none fits."""
    compare_cases(trial, [([900, 100, 400], 300), ([400, 100, 900], 300), ([64], 8)])
    with trial.diagnosing(
        "it works until a buffer has exactly the right size. That one is large enough."
    ):
        compare_cases(trial, [([900, 100, 400], 400)])
    with trial.diagnosing("it works when a buffer fits. When none does, the largest is chosen."):
        compare_cases(trial, [([100, 400, 200], 500)])
    for _ in range(20):
        free = trial.rng.permutation(50)[:6].tolist()
        compare_cases(trial, [(free, int(trial.rng.integers(60)))])


@choose_buffer.mistake("this is the first buffer that fits. A tighter one leaves it free for more.")
def first_fit(free: Sequence[int], size: int) -> int:
    return next((capacity for capacity in free if capacity >= size), max(free))


@choose_buffer.mistake("a buffer of exactly the right size was passed over. Compare with `>=`.")
def needs_slack(free: Sequence[int], size: int) -> int:
    return min((capacity for capacity in free if capacity > size), default=max(free))


@choose_buffer.mistake("no buffer is large enough here, and `min` of nothing is an error.")
def assumes_a_fit(free: Sequence[int], size: int) -> int:
    return min(capacity for capacity in free if capacity >= size)


@choose_buffer.mistake(
    "this is the buffer of the nearest size, which may be too small when another would fit."
)
def nearest_size(free: Sequence[int], size: int) -> int:
    return min(free, key=lambda capacity: abs(capacity - size))


@choose_buffer.mistake("this is the largest buffer. Choose it only when none is large enough.")
def always_largest(free: Sequence[int], size: int) -> int:
    return max(free)


@choose_buffer.mistake("this is the buffer's position in `free`. Return its size.")
def gives_the_position(free: Sequence[int], size: int) -> int:
    return free.index(first_fit(sorted(free), size))


@choose_buffer.mistake("`free.sort()` reorders the caller's list. `sorted` makes a new one.")
def sorts_in_place(free: list[int], size: int) -> int:
    free.sort()
    return first_fit(free, size)
