"""The exercises on folding a flat graph into classes, and writing them as source."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from minigrad import nn, ops
from minigrad.codegen import grouping, layout, tables, to_source
from minigrad.codegen import steps as stepping
from minigrad.codegen.canonical import node_in
from minigrad.codegen.layout import REQUIRED, Setting, literal
from minigrad.codegen.steps import Step
from minigrad.course.checks.random_graphs import random_graph
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Node, Variable, toposort
from minigrad.nn.tracing import Scope
from minigrad.ops.arithmetic import Negate

chapter = Chapter(
    "14_graph_to_source",
    "From graph to source",
    imports="""import numpy as np
import minigrad as mg
from minigrad import nn
from minigrad.codegen.grouping import users_of
from minigrad.codegen.layout import REQUIRED, Setting, literal
from minigrad.codegen.steps import Step
from minigrad.graph import toposort""",
)

Nodes = list[Node]
Users = Mapping[Node, Nodes]
Rows = list[Mapping[str, Any]]


class Call(Scope):
    """A scope that a card can show by its path, such as model/first/inner."""

    def __init__(self, name: str, module: nn.Module, parent: Scope | None) -> None:
        super().__init__(module, parent)
        self.name = name if parent is None else f"{parent!r}/{name}"

    def __repr__(self) -> str:
        return self.name


def fold_something() -> object:
    model = nn.Sequential(nn.Sequential({"first": nn.Linear(2, 2), "second": nn.ReLU()}))
    return to_source(model, np.ones((1, 2)))


def random_groups(trial: Trial) -> list[tuple[Nodes, Nodes]]:
    """Return some random graphs, each with a run of its nodes as a group."""
    graphs = [random_graph(trial.rng, [Variable("x"), Variable("y")], 9) for _ in range(6)]
    return [(nodes, nodes[4:8]) for nodes in graphs]


def sketch(text: str) -> tuple[list[Step], Nodes, Nodes]:
    """Build a group from a line like "x; a = sin x; a": its inputs, its steps, its outputs."""
    nodes = {letter: Variable(letter) for letter in "abcdxy"}

    def named(letters: str) -> Nodes:
        return [nodes[letter] for letter in letters.split()]

    first, *lines, last = text.split("; ")
    steps = []
    for line in lines:
        outputs, call = line.split(" = ")
        label, _, inputs = call.partition(" ")
        steps.append(Step(label, named(inputs), named(outputs)))
    return steps, named(first), named(last)


@chapter.exercise(
    "split_by_call",
    grouping.split_by_call,
    kind="builder",
    minutes=12,
    hints=[
        "A node's own scope may be several calls below `outer`. How do you get up from it?",
        "Follow `.parent` from the node's scope until the next step would reach `outer`.",
        "For each node, loop while the scope is not None and its parent is not `outer`. If you "
        "end on a scope, append the node to that scope's list.",
    ],
    use=fold_something,
)
def calls(trial: Trial) -> None:
    """Nested calls, a module called twice, and nodes outside any call are all sorted rightly."""
    x, layer, top = Variable("x"), nn.ReLU(), Call("model", nn.Sequential(), None)
    first, second = Call("first", layer, top), Call("second", layer, top)
    inner = Call("inner", nn.Tanh(), first)
    scopes = [first, second, inner, Call("innermost", nn.Tanh(), inner), top, None]
    cases: list[list[Any]] = [[second, second], [first, second], [first, inner], scopes]
    cases.append([scopes[n] for n in trial.rng.integers(6, size=12)])
    for outer in (top, None, first):
        for case in cases:
            nodes = [node_in(scope, Negate(), [x]) for scope in case]
            result = trial.call(nodes, outer)
            trial.given["their scopes"] = case
            trial.compare(result, grouping.split_by_call(nodes, outer))


@calls.mistake("nodes built in deeper calls were lost. Climb from a node's scope towards `outer`.")
def stays_shallow(nodes: Nodes, outer: Scope) -> dict[Scope, Nodes]:
    direct = [n.scope for n in nodes if n.scope is not None and n.scope.parent is outer]
    return {scope: [n for n in nodes if n.scope is scope] for scope in direct}


@calls.mistake("each node replaced the one before it in its call's list. Append to the list.")
def overwrites(nodes: Nodes, outer: Scope) -> dict[Scope, Nodes]:
    return {node.scope: [node] for node in nodes}


THROUGH_A_SET = (
    "did the inputs pass through a set? A set forgets their order. Append each to a list, unless "
    "it is there already."
)


@chapter.exercise(
    "group_inputs",
    grouping.group_inputs,
    kind="builder",
    minutes=8,
    hints=[
        "Look at every arrow that ends inside the group. Which of them start outside?",
        "A set of the group's nodes tells inside from outside. The result must keep its order.",
        "Loop over the nodes and over each one's `.inputs`. Keep a source that is not in the "
        "group, unless you have kept it already.",
    ],
    use=fold_something,
)
def edges_in(trial: Trial) -> None:
    """Every value from outside is found once, in order of first use, whether a leaf or not."""
    x, y = Variable("x"), Variable("y")
    wave = ops.sin(x)
    groups = [[y - x], [wave, x + wave], [wave * y]]
    groups += [group for _, group in random_groups(trial)]
    for nodes in groups:
        result, expected = trial.call(nodes), grouping.group_inputs(nodes)
        if not isinstance(result, list) or sorted(map(id, result)) != sorted(map(id, expected)):
            trial.compare(result, expected)
    # A set may put a few nodes in order by luck, so order is first tried on twelve shuffled ones.
    leaves = [Variable(letter) for letter in "abcdefghijkl"]
    shuffled = [-leaves[position] for position in trial.rng.permutation(len(leaves))]
    for nodes in [shuffled, *groups]:
        result, expected = trial.call(nodes), grouping.group_inputs(nodes)
        problem = "The inputs are not in order of first use."
        with trial.diagnosing(THROUGH_A_SET):
            trial.require(list(result) == expected, problem, expected, result)


@edges_in.mistake("a value that is used twice was listed twice. It is still one argument.")
def repeats(nodes: Nodes) -> Nodes:
    return [source for node in nodes for source in node.inputs if source not in nodes]


@edges_in.mistake(THROUGH_A_SET)
def loses_the_order(nodes: Nodes) -> Nodes:
    return list(set(repeats(nodes)))


@edges_in.mistake("only leaves were kept. A value computed outside the group is an input too.")
def only_leaves(nodes: Nodes) -> Nodes:
    return list(dict.fromkeys(s for node in nodes for s in node.inputs if s.op is None))


@chapter.exercise(
    "group_outputs",
    grouping.group_outputs,
    kind="builder",
    minutes=8,
    hints=[
        "There are two ways in which a value can be wanted outside the group.",
        "One user outside is enough, however many there are inside.",
        "Keep a node if it is in `results`, or if `any` of `users[node]` is not in the group.",
    ],
    use=fold_something,
)
def edges_out(trial: Trial) -> None:
    """Results of the graph are found, and so are values that are used both inside and outside."""
    wave = ops.sin(Variable("x"))
    square = wave * wave
    order = toposort([square + wave])
    cases = [(order, order[1:]), (order, [wave, square]), *random_groups(trial)]
    for graph, nodes in cases:
        given = nodes, grouping.users_of(graph), {graph[-1], graph[-4]}
        trial.compare(trial.call(*given), grouping.group_outputs(*given))


@edges_out.mistake("a result of the whole graph may have no users, but it is wanted all the same.")
def forgets_results(nodes: Nodes, users: Users, results: set[Node]) -> Nodes:
    return [node for node in nodes if any(user not in nodes for user in users[node])]


@edges_out.mistake("a value that is used inside the group may be needed outside it as well.")
def only_loose_ends(nodes: Nodes, users: Users, results: set[Node]) -> Nodes:
    return [node for node in nodes if not any(user in nodes for user in users[node])]


@chapter.exercise(
    "is_chain",
    stepping.is_chain,
    kind="builder",
    minutes=8,
    hints=[
        "Think of `Sequential.forward`. How many values does it hold at any moment?",
        "Keep the list of latest values, starting with `inputs`. Each step must take exactly that.",
        "At each step, refuse unless the latest list has one node and equals `step.inputs`, then "
        "move on to `step.outputs`. At the end, ask the same of `outputs`.",
    ],
    use=fold_something,
)
def chains(trial: Trial) -> None:
    """Chains are recognised, and skips, forks, pairs and extra outputs are not."""
    texts = [
        "x; a = f x; a",
        "x; a = f x; b = g a; c = h b; c",
        "x; a = f x; b = g x; b",
        "x; a = f x; b = g a; a b",
        "x; a = f x; b = g a x; b",
        "x; a b = f x; c = g a b; c",
        "x y; a = f x y; a",
        "x y; a = f x; a",
        "x; a b = f x; a b",
        "x; a = f x; b = g a; a",
    ]
    for text in texts + [
        f"x; a = f x; b = g a; c = h {n}; c" for n in trial.rng.choice([*"abx"], 3)
    ]:
        group = sketch(text)
        answer, expected = trial.call(*group), stepping.is_chain(*group)
        trial.require(isinstance(answer, bool | np.bool_), "Return True or False.", actual=answer)
        trial.require(answer == expected, f"The group `{text}` was misjudged.", expected, answer)


@chains.mistake("one input for each step is not enough: it must be the latest value.")
def counts_only(steps: list[Step], inputs: Nodes, outputs: Nodes) -> bool:
    return all(len(step.inputs) == len(step.outputs) == 1 for step in steps)


@chains.mistake("the group's outputs were not looked at. `Sequential` returns only its last value.")
def ignores_outputs(steps: list[Step], inputs: Nodes, outputs: Nodes) -> bool:
    return [step.inputs for step in steps] == [inputs, *(step.outputs for step in steps[:-1])]


UNLIKE = [
    ("a label", "x; a = sin x; a", "x; a = cos x; a"),
    ("their wiring", "x; a = sin x; b = sub x a; b", "x; a = sin x; b = sub a x; b"),
    ("what they return", "x; a = f x; b = g a; b", "x; a = f x; b = g a; a b"),
    ("the order of their outputs", "x; a b = f x; a b", "x; a b = f x; b a"),
    ("the order of their inputs", "x y; a = sub x y; a", "y x; a = sub x y; a"),
    ("which output of a step is read", "x; a b = f x; c = g a; c", "x; a b = f x; c = g b; c"),
    ("their numbers of inputs", "x; a = f x; x", "x y; a = f x; x"),
    ("how many values a step gives", "x; a = f x; a", "x; a b = f x; a"),
]


@chapter.exercise(
    "group_signature",
    stepping.group_signature,
    kind="builder",
    minutes=20,
    hints=[
        "Two alike groups have different nodes. What could stand for a node in both?",
        "Number the values: the inputs first, then each step's outputs. Keep them in a dict.",
        "Return a tuple of the number of inputs, a tuple for each step (its label and the numbers "
        "of its inputs and outputs), and the numbers of the outputs. Lists can't be hashed.",
    ],
    use=fold_something,
)
def signatures(trial: Trial) -> None:
    """Renamed groups agree, and a change of label, wiring, inputs or outputs is always seen."""

    def signature(text: str) -> Hashable:
        result: Hashable = trial.call(*sketch(text))
        try:
            hash(result)
        except TypeError:
            trial.fail("The signature can't be hashed. Use tuples, not lists.", actual=result)
        return result

    for what, one, other in UNLIKE:
        letters = dict(zip("abcdxy", trial.rng.permutation([*"abcdxy"]), strict=True))
        words = other.replace(";", " ;").split()
        renamed = " ".join(letters.get(word, word) for word in words).replace(" ;", ";")
        alike = signature(other) == signature(renamed)
        trial.require(alike, "Two groups that differ only in their nodes got different signatures.")
        problem = f"`{one}` and `{other}` differ in {what}, but got one signature."
        trial.require(signature(one) != signature(other), problem)


@signatures.mistake("it holds the nodes themselves, which no two groups share. Number them.")
def holds_nodes(steps: list[Step], inputs: Nodes, outputs: Nodes) -> Hashable:
    return tuple((step.label, tuple(step.inputs)) for step in steps)


@signatures.mistake("the labels are left out, so a block with `sin` passes for one with `cos`.")
def wiring_only(steps: list[Step], inputs: Nodes, outputs: Nodes) -> Hashable:
    return tuple(len(step.inputs) for step in steps)


@signatures.mistake("the same ops can be wired in different ways. Record what each step reads.")
def labels_only(steps: list[Step], inputs: Nodes, outputs: Nodes) -> Hashable:
    return tuple(step.label for step in steps)


@chapter.exercise(
    "varying_columns",
    tables.varying_columns,
    kind="builder",
    minutes=12,
    hints=[
        "Turn each column into one thing that can be compared with another column.",
        "A tuple of `literal(value)`, one for each row, can be the key of a dict.",
        "Skip a column whose tuple holds just one distinct text. Append each other column's name "
        "to the list kept under its tuple, and return those lists.",
    ],
    use=fold_something,
)
def columns(trial: Trial) -> None:
    """Fixed columns are dropped, equal ones merge, and integers, floats and booleans stay apart."""
    cases: list[dict[str, Any]] = [
        {"in": [4, 8], "kernel": [3, 3], "out": [4, 8]},
        {"in": [4, 8], "out": [8, 4]},
        {"padding": [1, 0], "bias": [True, False], "scale": [1.0, 0.0]},
        {"size": [4, 8, 4], "kernel": [(1, 3), (1, 3), 3], "momentum": [None, 0.1, None]},
        {"factor": [2, 2.0]},
        {"size": [4]},
        {name: trial.rng.integers(1, 3, size=3).tolist() for name in "hgfedcba"},
    ]
    for table in cases:
        rows: Rows = [
            dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)
        ]
        trial.compare(trial.call(rows), tables.varying_columns(rows))


def merged_by(key: Any, rows: Rows) -> list[list[str]]:
    """Merge the varying columns whose lists of values have the same `key`."""
    keys = {name: key([row[name] for row in rows]) for name in rows[0]}
    varying = [name for name in keys if len({row[name] for row in rows}) > 1]
    distinct = dict.fromkeys(keys[name] for name in varying)
    return [[name for name in varying if keys[name] == each] for each in distinct]


@columns.mistake("in Python 1 == 1.0 == True, so unlike columns merged. Compare their `literal`.")
def compares_values(rows: Rows) -> list[list[str]]:
    return merged_by(tuple, rows)


@columns.mistake("columns with the same values in different rows merged. The order matters.")
def compares_sets(rows: Rows) -> list[list[str]]:
    return merged_by(frozenset, rows)


@chapter.exercise(
    "write_call",
    layout.write_call,
    kind="builder",
    minutes=10,
    hints=[
        "Find each setting's text first, and only then decide how to write it, if at all.",
        "There are three cases: required, optional and at its default, optional and not.",
        'Collect the arguments in a list, and put `", ".join(...)` between the brackets.',
    ],
    use=fold_something,
)
def writing(trial: Trial) -> None:
    """Required, default and varying arguments are each written in their own way."""
    size, stride = Setting("size", int(trial.rng.integers(2, 99))), Setting("stride", 1, 1)
    cases: list[tuple[list[Setting], dict[str, str]]] = [
        ([Setting("size", 4), Setting("bias", False, True)], {}),
        ([Setting("size", 4), stride], {}),
        ([Setting("size", 4), stride], {"size": "width", "stride": "step"}),
        ([size, Setting("kernel", (1, 3)), Setting("momentum", None, 0.1)], {}),
        ([Setting("fill", -np.inf), Setting("axis", 0, None), Setting("scale", 1.0, 1)], {}),
        ([Setting("reduction", "none", "mean")], {}),
        ([], {}),
    ]
    for settings, variables in cases:
        text = trial.call("nn.Layer", settings, variables)
        expected = layout.write_call("nn.Layer", settings, variables)
        trial.require(isinstance(text, str), "The result should be a string.", expected, text)
        try:
            same = ast.dump(ast.parse(text)) == ast.dump(ast.parse(expected))
        except SyntaxError:
            trial.fail("The result is not valid Python.", expected, text)
        if not same:
            trial.compare(text, expected, "The call")


def call_of(callee: str, settings: list[Setting], variables: Mapping[str, str]) -> str:
    """Write every one of the settings, even those at their defaults."""
    texts = [(s, variables.get(s.name, literal(s.value))) for s in settings]
    arguments = [text if s.default is REQUIRED else f"{s.name}={text}" for s, text in texts]
    return f"{callee}({', '.join(arguments)})"


@writing.mistake("an argument at its default was written out. Leave it out.")
def keeps_defaults(callee: str, settings: list[Setting], variables: Mapping[str, str]) -> str:
    return call_of(callee, settings, variables)


@writing.mistake("a variable was dropped because this instance has the default. Others don't.")
def drops_variables(callee: str, settings: list[Setting], variables: Mapping[str, str]) -> str:
    return call_of(callee, [s for s in settings if s.value != s.default], variables)
