"""The exercises on folding a flat graph into classes, and writing them as source."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from minigrad import nn, ops
from minigrad.codegen import grouping, layout, tables, to_source
from minigrad.codegen import steps as stepping
from minigrad.codegen.canonical import node_in
from minigrad.codegen.layout import REQUIRED, Setting, literal
from minigrad.codegen.steps import Step
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.random_graphs import compare_selection, random_graph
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


def spell_out(text: str) -> str:
    """Write one of `sketch`'s lines as a function in Python."""
    first, *lines, last = (part.split() for part in text.split("; "))
    body = []
    for words in lines:
        at = words.index("=")
        body.append(f"{', '.join(words[:at])} = {words[at + 1]}({', '.join(words[at + 2 :])})")
    return f"def group({', '.join(first)}): {'; '.join(body)}; return {', '.join(last)}"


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
    layer, top = nn.ReLU(), Call("model", nn.Sequential(), None)
    first, second = Call("first", layer, top), Call("second", layer, top)
    inner = Call("inner", nn.Tanh(), first)
    scopes = [first, second, inner, Call("innermost", nn.Tanh(), inner), top, None]

    def check(outer: Scope | None, *places: Any) -> None:
        leaves = map(Variable, "abcdefghijkl")
        nodes = [node_in(scope, Negate(), [next(leaves)]) for scope in places]
        result = trial.call(nodes, outer)
        trial.given["their scopes"] = list(places)
        trial.compare(result, grouping.split_by_call(nodes, outer))

    check(top, second, second)
    check(top, first, second, first)
    with trial.diagnosing(
        "it works for nodes of the direct calls, but not for those built further in. Climb from a "
        "node's scope, however many levels it takes."
    ):
        check(top, first, inner)
        check(top, *scopes[:4])
    with trial.diagnosing(
        "it works until a node lies in no direct call of `outer`. Climbing from it ends at None, "
        "and it is left out."
    ):
        check(top, *scopes)
        check(first, *scopes)
    with trial.diagnosing(
        "it works until `outer` is None. The direct calls are then the scopes with no parent."
    ):
        check(None, *scopes)
    for outer in (top, None, first):
        check(outer, *[scopes[n] for n in trial.rng.integers(6, size=12)])


def ancestors(node: Node) -> Iterator[Scope]:
    scope = node.scope
    while scope is not None:
        yield scope
        scope = scope.parent


@calls.mistake("nodes built in deeper calls were lost. Climb from a node's scope towards `outer`.")
def stays_shallow(nodes: Nodes, outer: Scope) -> dict[Scope, Nodes]:
    direct = [n.scope for n in nodes if n.scope is not None and n.scope.parent is outer]
    return {scope: [n for n in nodes if n.scope is scope] for scope in direct}


@calls.mistake("each node replaced the one before it in its call's list. Append to the list.")
def overwrites(nodes: Nodes, outer: Scope) -> dict[Scope, Nodes]:
    return {call: [node] for node in nodes for call in ancestors(node) if call.parent is outer}


@calls.mistake(
    "each node went under its own scope. It belongs to the direct call of `outer` that its scope "
    "lies in."
)
def by_own_scope(nodes: Nodes, outer: Scope) -> dict[Scope, Nodes]:
    return {node.scope: [n for n in nodes if n.scope is node.scope] for node in nodes}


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

    def check(nodes: Nodes) -> None:
        extra = "it isn't a value from outside that a node of the group reads."
        missing = "it lies outside the group, and a node of the group reads it."
        compare_selection(trial, nodes, extra=extra, missing=missing)

    x, y = Variable("x"), Variable("y")
    wave = ops.sin(x)
    for group in [[y - x], [wave, x + wave], [wave * y], [x * x]]:
        check(group)
    # A set may put a few nodes in order by luck, but not twelve shuffled ones.
    leaves = [Variable(letter) for letter in "abcdefghijkl"]
    check([-leaves[position] for position in trial.rng.permutation(len(leaves))])
    for _, group in random_groups(trial):
        check(group)


@edges_in.mistake("a value that is used twice was listed twice. It is still one argument.")
def repeats(nodes: Nodes) -> Nodes:
    return [source for node in nodes for source in node.inputs if source not in nodes]


@edges_in.mistake(
    "a value that the group computes itself was listed. Its inputs come from outside."
)
def lists_inner_values(nodes: Nodes) -> Nodes:
    return list(dict.fromkeys(source for node in nodes for source in node.inputs))


@edges_in.mistake("only leaves were kept. A value computed outside the group is an input too.")
def only_leaves(nodes: Nodes) -> Nodes:
    return list(dict.fromkeys(s for node in nodes for s in node.inputs if s.op is None))


@edges_in.mistake(
    "these are the group's nodes that use outside values. List the values themselves."
)
def lists_the_users(nodes: Nodes) -> Nodes:
    return [node for node in nodes if any(source not in nodes for source in node.inputs)]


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
        extra = "it isn't a node of the group that is a result or has a user outside."
        missing = "it is a result, or at least one of its users is outside the group."
        compare_selection(trial, *given, extra=extra, missing=missing)


@edges_out.mistake("a result of the whole graph may have no users, but it is wanted all the same.")
def forgets_results(nodes: Nodes, users: Users, results: set[Node]) -> Nodes:
    return [node for node in nodes if any(user not in nodes for user in users[node])]


@edges_out.mistake("a value that is used inside the group may be needed outside it as well.")
def only_loose_ends(nodes: Nodes, users: Users, results: set[Node]) -> Nodes:
    return [n for n in nodes if n in results or not any(user in nodes for user in users[n])]


@edges_out.mistake(
    "only the results of the whole graph were kept. A node with a user outside the group is wanted "
    "too."
)
def only_results(nodes: Nodes, users: Users, results: set[Node]) -> Nodes:
    return [node for node in nodes if node in results]


@edges_out.mistake("a node was kept for having any user. Only a user outside the group counts.")
def any_user(nodes: Nodes, users: Users, results: set[Node]) -> Nodes:
    return [node for node in nodes if node in results or users[node]]


@edges_out.mistake("a node had to be a result and also have a user outside. Either is enough.")
def wants_both(nodes: Nodes, users: Users, results: set[Node]) -> Nodes:
    return only_results(forgets_results(nodes, users, results), users, results)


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

    def check(diagnosis: str, *texts: str) -> None:
        for text in texts:
            group = sketch(text)
            expected, answer = stepping.is_chain(*group), trial.call(*group)
            trial.given = {"the group": spell_out(text)}
            trial.require(
                isinstance(answer, bool | np.bool_), "Return True or False.", actual=answer
            )
            with trial.diagnosing(diagnosis):
                trial.require(answer == expected, "This group was misjudged.", expected, answer)

    check(
        "a plain chain was refused. Compare each step's list of inputs with the list of outputs "
        "just before it.",
        "x; a = f x; a",
        "x; a = f x; b = g a; c = h b; c",
    )
    check(
        "a step was let through that takes more than the latest value, or an earlier one.",
        "x; a = f x; b = g x; b",
        "x; a = f x; b = g a x; b",
        "x; a = f x; b = g a a; b",
        "x; a = f x; b = g a; c = h a; c",
    )
    check(
        "the steps are judged rightly, but not the group's outputs. `Sequential` returns just its "
        "last value.",
        "x; a = f x; b = g a; a b",
        "x; a = f x; b = g a; b a",
        "x; a = f x; b = g a; a",
    )
    check(
        "it works for single values, but here two go in, or come out of a step. `Sequential` "
        "holds exactly one at a time.",
        "x y; a = f x y; a",
        "x y; a = f x; a",
        "x; a b = f x; c = g a b; c",
        "x; a b = f x; c = g a; c",
        "x; a b = f x; a b",
    )


@chains.mistake("one input for each step is not enough: it must be the latest value.")
def counts_only(steps: list[Step], inputs: Nodes, outputs: Nodes) -> bool:
    return all(len(step.inputs) == len(step.outputs) == 1 for step in steps)


@chains.mistake("the group's outputs were not looked at. `Sequential` returns only its last value.")
def ignores_outputs(steps: list[Step], inputs: Nodes, outputs: Nodes) -> bool:
    given = [inputs, *(step.outputs for step in steps)]
    return [step.inputs for step in steps] == given[:-1] and all(len(each) == 1 for each in given)


UNLIKE = [
    ("the steps' labels", "x; a = sin x; a", "x; a = cos x; a"),
    ("which value a step reads where", "x; a = f x; b = g x a; b", "x; a = f x; b = g a x; b"),
    ("what the group returns", "x; a = f x; b = g a; b", "x; a = f x; b = g a; a b"),
    ("which value the group returns", "x; a = f x; b = g a; b", "x; a = f x; b = g a; a"),
    ("the order of the group's outputs", "x; a b = f x; a b", "x; a b = f x; b a"),
    ("the order of the group's inputs", "x y; a = sub x y; a", "y x; a = sub x y; a"),
    ("which output of a step is read", "x; a b = f x; c = g a; c", "x; a b = f x; c = g b; c"),
    ("how many inputs the group has", "x; a = f x; x", "x y; a = f x; x"),
    ("how many values a step gives", "x; a = f x; a", "x; a b = f x; a"),
]


HOLDS_NODES = (
    "the signature depends on the nodes themselves, or on their names. Number them by their place "
    "in the group."
)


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
        with trial.diagnosing(
            "the signature holds a list or a dict, which can't be hashed. Use tuples at every "
            "level."
        ):
            hash(result)
        return result

    for what, one, other in UNLIKE:
        letters = dict(zip("abcdxy", trial.rng.permutation([*"abcdxy"]), strict=True))
        words = other.replace(";", " ;").split()
        renamed = " ".join(letters.get(word, word) for word in words).replace(" ;", ";")
        first, second, third = signature(one), signature(other), signature(renamed)
        trial.given = {"one group": spell_out(other), "the other": spell_out(renamed)}
        with trial.diagnosing(HOLDS_NODES):
            trial.require(second == third, "Two groups that are alike got different signatures.")
        trial.given = {"one group": spell_out(one), "the other": spell_out(other)}
        with trial.diagnosing(f"the signature doesn't record {what}."):
            trial.require(first != second, "Two unlike groups got one signature.", actual=first)


@signatures.mistake(HOLDS_NODES)
def holds_nodes(steps: list[Step], inputs: Nodes, outputs: Nodes) -> Hashable:
    return tuple((step.label, tuple(step.inputs)) for step in steps)


@signatures.mistake("the labels are left out, so a block with `sin` passes for one with `cos`.")
def wiring_only(steps: list[Step], inputs: Nodes, outputs: Nodes) -> Hashable:
    return tuple(len(step.inputs) for step in steps)


@signatures.mistake("the same ops can be wired in different ways. Record what each step reads.")
def labels_only(steps: list[Step], inputs: Nodes, outputs: Nodes) -> Hashable:
    return tuple(step.label for step in steps)


COMPARES_VALUES = (
    "it works until values are equal but of different types. In Python 1 == 1.0 == True, so always "
    "compare their `literal`."
)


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

    def check(**table: Any) -> None:
        rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
        compare_cases(trial, [[rows]])

    check(inputs=[4, 8], kernel=[3, 3], outputs=[4, 8])
    with trial.diagnosing(
        "it works until two varying columns differ. Columns share a list only if they agree in "
        "every row."
    ):
        check(inputs=[4, 8], outputs=[8, 4])
    check(size=[4, 8, 4], kernel=[(1, 3), (1, 3), 3], momentum=[None, 0.1, None])
    check(size=[4])
    check(**{name: trial.rng.integers(1, 3, size=3).tolist() for name in "hgfedcba"})
    with trial.diagnosing(COMPARES_VALUES):
        check(padding=[1, 0], bias=[True, False], scale=[1.0, 0.0])
        check(factor=[2, 2.0])


def merged_by(key: Any, rows: Rows) -> list[list[str]]:
    """Merge the varying columns whose lists of values have the same `key`."""
    keys = {name: key([row[name] for row in rows]) for name in rows[0]}
    varying = [name for name in keys if len({row[name] for row in rows}) > 1]
    distinct = dict.fromkeys(keys[name] for name in varying)
    return [[name for name in varying if keys[name] == each] for each in distinct]


@columns.mistake(COMPARES_VALUES)
def compares_values(rows: Rows) -> list[list[str]]:
    return merged_by(tuple, rows)


@columns.mistake("columns with the same values in different rows merged. The order matters.")
def compares_sets(rows: Rows) -> list[list[str]]:
    return merged_by(lambda values: frozenset(map(literal, values)), rows)


@columns.mistake("each varying column is in a list of its own. Equal columns share one.")
def never_merges(rows: Rows) -> list[list[str]]:
    return [[name] for name in rows[0] if len({literal(row[name]) for row in rows}) > 1]


@columns.mistake("a column that never changes was listed. Only those that vary belong.")
def keeps_fixed_columns(rows: Rows) -> list[list[str]]:
    keys = {name: tuple(literal(row[name]) for row in rows) for name in rows[0]}
    return [[name for name in keys if keys[name] == key] for key in dict.fromkeys(keys.values())]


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

    def check(settings: list[Setting], **variables: str) -> None:
        text = trial.call("nn.Layer", settings, variables)
        expected = layout.write_call("nn.Layer", settings, variables)
        trial.require(isinstance(text, str), "The result should be a string.", expected, text)
        try:
            same = ast.dump(ast.parse(text)) == ast.dump(ast.parse(expected))
        except SyntaxError:
            trial.fail("The result is not valid Python.", expected, text)
        if not same:
            trial.compare(text, expected, "The call")

    size, stride = Setting("size", 4), Setting("stride", 1, 1)
    check([size, Setting("bias", False, True)])
    check([size, Setting("kernel", (1, 3)), Setting("momentum", None, 0.1)])
    with trial.diagnosing(
        "it works until an argument is at its default. Such an argument is left out altogether."
    ):
        check([size, stride])
        check([])
    with trial.diagnosing(
        "it works until a setting is in `variables`. Its text is then the variable's name, as it "
        "is, and is written even if the value is the default."
    ):
        check([size, stride], size="width", stride="step")
    with trial.diagnosing(
        "it works for plain numbers, but not for every value. Write each with `literal`, and "
        "compare the texts and not the values."
    ):
        check([Setting("reduction", "none", "mean")])
        check([Setting("fill", -np.inf), Setting("axis", 0, None), Setting("scale", 1.0, 1)])


def call_of(callee: str, settings: list[Setting], variables: Mapping[str, str]) -> str:
    """Write every one of the settings, even those at their defaults."""
    texts = [(s, variables.get(s.name, literal(s.value))) for s in settings]
    arguments = [text if s.default is REQUIRED else f"{s.name}={text}" for s, text in texts]
    return f"{callee}({', '.join(arguments)})"


def written(settings: list[Setting], variables: Mapping[str, str]) -> list[Setting]:
    """Return the settings that a call has to mention."""
    return [
        s
        for s in settings
        if s.default is REQUIRED or variables.get(s.name, literal(s.value)) != literal(s.default)
    ]


@writing.mistake("an argument at its default was written out. Leave it out.")
def keeps_defaults(callee: str, settings: list[Setting], variables: Mapping[str, str]) -> str:
    return call_of(callee, settings, variables)


@writing.mistake("a variable was dropped because this instance has the default. Others don't.")
def drops_variables(callee: str, settings: list[Setting], variables: Mapping[str, str]) -> str:
    return call_of(callee, written(settings, {}), variables)


@writing.mistake("a required argument was written with its name. It gets the text alone.")
def names_everything(callee: str, settings: list[Setting], variables: Mapping[str, str]) -> str:
    named = [s._replace(default=None) for s in written(settings, variables)]
    return call_of(callee, named, variables)


@writing.mistake("an optional argument was written without its name. It gets name=text.")
def names_nothing(callee: str, settings: list[Setting], variables: Mapping[str, str]) -> str:
    bare = [s._replace(default=REQUIRED) for s in written(settings, variables)]
    return call_of(callee, bare, variables)
