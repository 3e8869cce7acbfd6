"""The exercises on modules: layers, finding their parameters, saving, loading and hooks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array, Node, Variable
from minigrad.nn import Buffer, Module, Parameter, Sequential, state
from minigrad.nn import module as modules
from minigrad.nn.linear import linear as reference_linear
from minigrad.nn.module import own_members
from minigrad.nn.parameter import State

chapter = Chapter(
    "07_modules",
    "Modules",
    imports="""import numpy as np
import minigrad as mg
from minigrad import nn
from minigrad.nn import Module, Parameter
from minigrad.nn.module import own_members
from minigrad.nn.parameter import State
from minigrad.ops import matmul""",
)

Pairs = list[tuple[str, Any]]
Shapes = Mapping[str, tuple[int, ...]]
Misfits = tuple[list[str], list[str], list[str]]


def record_outputs(model: Module, x: Array) -> dict[str, Array]:
    """Run `model(x)` once, and return a dict from each child's name to the array that it gave.

    `model.named_children()` gives the (name, child) pairs. Each child runs once, but not always
    on the output of the one before. Leave no hook of yours behind.
    """
    names = {child: name for name, child in model.named_children()}
    outputs = {}

    def record(module: Module, inputs: tuple, output: np.ndarray) -> None:
        outputs[names[module]] = output

    handles = [child.register_forward_hook(record) for child in names]
    model(x)
    for handle in handles:
        handle.remove()
    return outputs


class Branches(Module):
    """Two layers side by side, with a parameter and a buffer of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.gain, self.offset = Parameter(2.0), Buffer(1.0)
        self.left, self.right = nn.Linear(2, 2), Sequential(nn.Linear(2, 2), nn.Tanh())

    def forward(self, x: Node) -> Node:
        return self.gain * self.left(x) + self.right(x) + self.offset


def sample_models() -> list[Module]:
    """Return models that are flat, nested, empty, deep, and that use one layer twice."""
    layer = nn.Linear(2, 2)
    nested = [Sequential(layer), Branches(), nn.ReLU(), Sequential(Sequential(Branches()))]
    return [layer, *nested, Sequential(layer, nn.ReLU(), layer)]


def use_a_model() -> object:
    model = Sequential(nn.Linear(2, 1))
    model.load_state_dict(model.state_dict())
    return model(np.ones((1, 2)))


@chapter.exercise(
    "linear",
    reference_linear,
    kind="builder",
    minutes=6,
    hints=[
        "In a matrix product the inner sizes must agree. Which axis of `weight` holds the inputs?",
        "`weight.T` is (inputs, outputs). A node can't be tested with `if`: compare it with None.",
        "Multiply `x` by the transposed weights. If `bias is None`, that is all; otherwise add it.",
    ],
    use=use_a_model,
)
def linear(trial: Trial) -> None:
    """The output is right with and without a bias, for one example, a batch or a stack of them."""
    x, weight, bias = Variable("x"), Variable("weight"), Variable("bias")
    feeds: dict[Node, Any] = {x: [[1.0, 2.0]], weight: [[1.0, 0.0], [3.0, -1.0]], bias: [10, 20]}
    cases: list[tuple[Node | None, dict[Node, Any]]] = [(bias, feeds), (None, feeds)]
    for shape in [(4, 3), (3,), (2, 4, 3)]:
        sizes = {x: shape, weight: (5, 3), bias: (5,)}
        cases.append((bias, {node: trial.rng.normal(size=size) for node, size in sizes.items()}))
    for offset, fed in cases:
        expected = reference_linear(x, weight, offset)
        trial.compare_graphs(trial.call(x, weight, offset), expected, fed)


@linear.mistake("`weight` has a row for each output, so it needs transposing.")
def untransposed(x: Node, weight: Node, bias: Node | None) -> Node:
    return x @ weight if bias is None else x @ weight + bias


@linear.mistake("`bias` may be None, and then there is nothing to add.")
def always_adds(x: Node, weight: Node, bias: Node | None) -> Node:
    return x @ weight.T + bias


@linear.mistake("`if bias` asks for a node's value, which it doesn't have yet. Use `is None`.")
def tests_the_node(x: Node, weight: Node, bias: Node | None) -> Node:
    return x @ weight.T + bias if bias else x @ weight.T


@chapter.exercise(
    "sequential_forward",
    Sequential.forward,
    kind="builder",
    minutes=5,
    hints=[
        "What one module returns is what the next one is given.",
        "Call a module as you would a function. Don't call its `forward` yourself.",
        "Loop over `self`, replacing `x` with `module(x)` each time. Return `x` after the loop.",
    ],
    use=use_a_model,
)
def sequential_forward(trial: Trial) -> None:
    """The modules run in order, each through its own call, however many there are."""
    x, layer = Variable("x"), nn.Linear(2, 2)
    rows: list[list[Module]] = [[nn.Tanh(), nn.Sigmoid()], [layer], [], [layer, nn.Tanh(), layer]]
    for layers in rows:
        model, feeds = Sequential(*layers), {x: trial.rng.normal(size=(1, 2))}
        trial.compare_graphs(trial.call(model, x), model.forward(x), feeds)
    calls: list[object] = []
    with layer.register_forward_hook(lambda *seen: calls.append(seen)):
        trial.value(trial.call(Sequential(layer), x), {x: np.ones((1, 2))})
    trial.require(calls, "The values are right, but a module wasn't told that it was being called.")


@sequential_forward.mistake("every module got the original input. Pass each one's output on.")
def feeds_all_the_input(self: Sequential, x: Node) -> Node:
    return [module(x) for module in self][-1]


@sequential_forward.mistake("only the first module ran. Is the `return` inside the loop?")
def returns_early(self: Sequential, x: Node) -> Node:
    return self[0](x)


@sequential_forward.mistake("`module.forward(x)` skips the module's hooks. Write `module(x)`.")
def calls_forward(self: Sequential, x: Node) -> Node:
    for module in self:
        x = module.forward(x)
    return x


@chapter.exercise(
    "register",
    modules.register,
    kind="builder",
    minutes=8,
    hints=[
        "There are two cases: the new value is something to keep track of, or it isn't.",
        "In the second case the name may be in `members` from an earlier assignment, or may not.",
        "If `isinstance(value, (Module, State))`, store it under `name`. Otherwise remove `name` "
        "if it is there: `members.pop(name, None)` doesn't mind if it isn't.",
    ],
    use=use_a_model,
)
def register(trial: Trial) -> None:
    """Modules, parameters and buffers are noted, in order, and forgotten when overwritten."""
    members: dict[str, Any] = {}
    expected: dict[str, Any] = {}
    steps: Pairs = [("weight", Parameter(1.0)), ("act", nn.ReLU()), ("size", 3)]
    steps += [("mean", Buffer(0.0)), ("weight", Parameter(2.0)), ("act", None)]
    steps += [("input", Variable("x")), ("table", np.ones(2)), ("layers", Sequential())]
    for name, value in steps:
        trial.call(members, name, value, mutates=True)
        modules.register(expected, name, value)
        trial.compare(members, expected, "Afterwards, `members`")
        trial.compare(list(members), list(expected), "The order of the names")


@register.mistake("a plain value was stored. Only a `Module` or a `State` belongs in `members`.")
def keeps_anything(members: dict[str, Any], name: str, value: Any) -> None:
    members[name] = value


@register.mistake("a buffer was left out. `State` covers both parameters and buffers.")
def no_buffers(members: dict[str, Any], name: str, value: Any) -> None:
    if isinstance(value, Module | Parameter):
        members[name] = value


@register.mistake("a member was overwritten with a plain value, but stayed listed. Remove it.")
def never_forgets(members: dict[str, Any], name: str, value: Any) -> None:
    if isinstance(value, Module | State):
        members[name] = value


@register.mistake("removing a name and storing it again moves it to the end. Just store it.")
def moves_to_the_end(members: dict[str, Any], name: str, value: Any) -> None:
    members.pop(name, None)
    never_forgets(members, name, value)


@chapter.exercise(
    "named_members",
    modules.named_members,
    kind="builder",
    minutes=15,
    hints=[
        "Suppose that the function works already for each child. How do the names that it gives "
        "for a child differ from those that you need?",
        "Call `named_members` on each member that is a `Module`, and put that member's name and a "
        "dot before each name that comes back.",
        "Start an empty list. For each pair of `own_members(module)`, append the pair. If the "
        "member is a module, then append its own members too, with their longer names.",
    ],
    use=use_a_model,
)
def named_members(trial: Trial) -> None:
    """Every member is found under its full name, at the top level and four levels down."""
    for model in sample_models():
        found, expected = trial.call(model), modules.named_members(model)
        is_pairs = isinstance(found, list) and all(
            isinstance(pair, tuple | list) and len(pair) == 2 for pair in found
        )
        trial.require(is_pairs, "The result should be a list of pairs.", actual=found)
        trial.compare([n for n, _ in found], [n for n, _ in expected], "The list of names")
        trial.compare(found, expected)


def inside(member: object) -> Pairs:
    return own_members(member) if isinstance(member, Module) else []


@named_members.mistake("the names lack their path. Put the child's name and a dot before each.")
def short_names(module: object) -> Pairs:
    return [pair for n, member in inside(module) for pair in [(n, member), *short_names(member)]]


@named_members.mistake("it looks only one level down. Call `named_members` itself on each child.")
def one_level(module: Module) -> Pairs:
    found: Pairs = []
    for name, member in own_members(module):
        found += [(name, member), *[(f"{name}.{n}", inner) for n, inner in inside(member)]]
    return found


@named_members.mistake("the modules themselves are missing. List each before what it holds.")
def leaves_only(module: object) -> Pairs:
    found: Pairs = []
    for name, member in inside(module):
        found += [(name, member)] if isinstance(member, State) else []
        found += [(f"{name}.{rest}", inner) for rest, inner in leaves_only(member)]
    return found


@chapter.exercise(
    "once_each",
    modules.once_each,
    kind="builder",
    minutes=6,
    hints=[
        "The names are all different. It is the members that repeat.",
        "Keep a set of what you have met. `id(member)` is a number that no other object shares.",
        "Go through the pairs. If the member is new, note it in the set and keep the pair.",
    ],
    use=use_a_model,
)
def once_each(trial: Trial) -> None:
    """A shared member keeps its first name, and members that are merely alike all stay."""
    one, twin, other = Parameter(1.0), Parameter(1.0), Parameter(2.0)
    pool = [one, twin, other, nn.ReLU(), nn.ReLU(), Sequential()]
    cases: list[list[Any]] = [[one, other], [one, one], [one, twin], [other, one, other], []]
    cases += [[pool[n] for n in trial.rng.integers(len(pool), size=10)] for _ in range(4)]
    for members in cases:
        pairs = list(zip("abcdefghij", members, strict=False))
        found, expected = trial.call(pairs), modules.once_each(pairs)
        trial.compare(found, expected)


@once_each.mistake("repeats were sought among the names. It is the member that may come twice.")
def by_name(pairs: Pairs) -> Pairs:
    return list(dict(pairs).items())


@once_each.mistake("a shared member kept its last name. It should keep its first.")
def keeps_last(pairs: Pairs) -> Pairs:
    return list({id(member): (name, member) for name, member in pairs}.values())


@once_each.mistake("two parameters with equal values are still two. Compare the objects.")
def by_value(pairs: Pairs) -> Pairs:
    values = [member.data.tolist() for _, member in pairs]
    return [pair for n, pair in enumerate(pairs) if values[n] not in values[:n]]


@chapter.exercise(
    "state_dict",
    Module.state_dict,
    kind="builder",
    minutes=6,
    hints=[
        "The keys are those of `self.named_state()`. What should the values be?",
        "`.data` is the very array that training changes in place.",
        "Build a dict that gives, for each name, a `.copy()` of that node's `.data`.",
    ],
    use=use_a_model,
)
def state_dict(trial: Trial) -> None:
    """Parameters and buffers at every depth are saved, and outlast a change to the model."""
    for model in sample_models():
        snapshot, expected = trial.call(model), model.state_dict()
        trial.compare(snapshot, expected)
        for node in model.named_state().values():
            node.data += 1
        trial.compare(snapshot, expected, "After the weights change in place, the snapshot")
        is_arrays = all(getattr(array, "dtype", None) == np.float32 for array in snapshot.values())
        trial.require(is_arrays, "Each value should be an array of the same dtype as `.data`.")


@state_dict.mistake("the snapshot shares its arrays with the model. Copy each one.")
def shares_arrays(self: Module) -> dict[str, Array]:
    return {name: node.data for name, node in self.named_state().items()}


@state_dict.mistake("the buffers are missing. `named_state()` has them as well as the parameters.")
def parameters_only(self: Module) -> dict[str, Array]:
    return {name: node.data.copy() for name, node in self.named_parameters()}


@state_dict.mistake("the values are nodes. Each one's array is in its `.data`.")
def keeps_nodes(self: Module) -> dict[str, State]:
    return self.named_state()


@chapter.exercise(
    "misfits",
    state.misfits,
    kind="builder",
    minutes=8,
    hints=[
        "Make each list separately. Which of the two dicts do you go through for each?",
        "Shapes can be compared only for a name that is in both dicts.",
        "Three list comprehensions: names of `wanted` not in `found`; names of `found` not in "
        "`wanted`; and names in both whose shapes differ.",
    ],
    use=use_a_model,
)
def misfits(trial: Trial) -> None:
    """Every missing, unexpected and misshapen name is reported, in the right list."""
    wanted: Shapes = {"weight": (2, 3), "bias": (2,)}
    cases: list[tuple[Shapes, Shapes]] = [(wanted, dict(wanted)), (wanted, {"weight": (2, 3)})]
    cases += [(wanted, {**wanted, "gain": ()}), (wanted, {"weight": (3, 2), "bias": (2,)})]
    cases += [({"gain": ()}, {"gain": ()}), ({"gain": ()}, {"gain": (1,)}), (wanted, {})]

    def draw() -> Shapes:
        return {f"{n}.bias": (int(trial.rng.integers(1, 3)),) for n in trial.rng.choice(9, 7)}

    for model, saved in cases + [(draw(), draw()) for _ in range(4)]:
        lists = trial.call(model, saved)
        is_three = isinstance(lists, tuple | list) and len(lists) == 3
        trial.require(is_three, "The result should be three lists.", actual=lists)
        kinds = ["missing", "unexpected", "misshapen"]
        for kind, names, expected in zip(kinds, lists, state.misfits(model, saved), strict=True):
            trial.compare(sorted(names), sorted(expected), f"The list of {kind} names")


def only_in(these: Shapes, those: Shapes) -> list[str]:
    return list(these.keys() - those.keys())


@misfits.mistake("the first two lists are swapped. First come the names that only the model has.")
def swapped(wanted: Shapes, found: Shapes) -> Misfits:
    return only_in(found, wanted), only_in(wanted, found), []


@misfits.mistake("a missing name has no shape in `found`. Compare only names that both have.")
def looks_up_missing(wanted: Shapes, found: Shapes) -> Misfits:
    misshapen = [name for name in wanted if wanted[name] != found[name]]
    return only_in(wanted, found), only_in(found, wanted), misshapen


@misfits.mistake("a missing name was called misshapen too. Compare only names that both have.")
def counts_twice(wanted: Shapes, found: Shapes) -> Misfits:
    misshapen = [name for name in wanted if wanted[name] != found.get(name)]
    return only_in(wanted, found), only_in(found, wanted), misshapen


@chapter.exercise(
    "record_outputs",
    record_outputs,
    kind="study",
    minutes=15,
    hints=[
        "There are three stages: put a hook on each child, run the model, and remove the hooks.",
        "Each hook must know its own child's name. Make it inside a helper function that takes "
        "the name, or look the name up from the hook's `module` argument.",
        "Start an empty dict. For each child, register a hook that stores `output` under the "
        "child's name, and keep the handle. Call `model(x)`, then `remove()` every handle.",
    ],
)
def recording(trial: Trial) -> None:
    """Each child's output is recorded, in a chain and in a model that branches. No hook stays."""
    for model in [Sequential(nn.Linear(2, 3), nn.Tanh()), Branches()]:
        x = trial.rng.normal(size=(2, 2))
        trial.compare(trial.call(model, x), record_outputs(model, x))
        left = [child for child in model.children() if child._hooks and child._hooks.forward]
        trial.require(not left, "The outputs are right, but a hook is still registered.")


@recording.mistake(
    "every hook used the last name. A function made in a loop reads the loop's variable when it "
    "is called, and by then the loop is over. Make each hook in a helper that takes the name."
)
def binds_late(model: Module, x: Array) -> dict[str, Array]:
    outputs: dict[str, Array] = {}
    for name, child in model.named_children():
        child.register_forward_hook(lambda m, i, output: outputs.update({name: output}))  # noqa: B023
    model(x)
    return outputs


@recording.mistake("the hooks would go on firing. Keep their handles, and `remove()` each.")
def leaves_hooks(model: Module, x: Array) -> dict[str, Array]:
    outputs: dict[str, Array] = {}
    for name, child in model.named_children():
        child.register_forward_hook(lambda m, i, output, n=name: outputs.update({n: output}))
    model(x)
    return outputs


@recording.mistake("not every model is a chain. Let the model call its children, and use hooks.")
def assumes_a_chain(model: Module, x: Array) -> dict[str, Array]:
    outputs = {}
    for name, child in model.named_children():
        x = outputs[name] = child(x)
    return outputs
