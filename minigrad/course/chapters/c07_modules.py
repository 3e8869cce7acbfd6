"""The exercises on modules: layers, finding their parameters, saving, loading and hooks."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array, Node, Variable
from minigrad.nn import Buffer, Module, Parameter, Sequential
from minigrad.nn import module as modules
from minigrad.nn.linear import linear as reference_linear
from minigrad.nn.module import own_members
from minigrad.nn.parameter import State
from minigrad.nn.state_dict import misfits as reference_misfits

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

    def check(offset: Node | None, feeds: dict[Node, Any]) -> None:
        expected = trial.reference(x, weight, offset)
        trial.compare_graphs(trial.call(x, weight, offset), expected, feeds)

    def drawn(*shape: int) -> dict[Node, Any]:
        sizes = {x: shape, weight: (5, 3), bias: (5,)}
        return {node: trial.rng.normal(size=size) for node, size in sizes.items()}

    small: dict[Node, Any] = {x: [[1.0, 2.0]], weight: [[1.0, 0.0], [3.0, -1.0]]}
    check(bias, small | {bias: [10, 20]})
    check(bias, drawn(4, 3))
    with trial.diagnosing(
        "it works with a bias, but not when `bias` is None. Then there is nothing to add."
    ):
        check(None, small)
    with trial.diagnosing(
        "it works when `x` is a table, but `x` may have any number of axes before its features. "
        "Transpose only the weights."
    ):
        check(bias, drawn(3))
        check(bias, drawn(2, 4, 3))


@linear.mistake("`weight` has a row for each output, so it needs transposing.")
def untransposed(x: Node, weight: Node, bias: Node | None) -> Node:
    return x @ weight if bias is None else x @ weight + bias


@linear.mistake("`bias` may be None, and then there is nothing to add.")
def always_adds(x: Node, weight: Node, bias: Node | None) -> Node:
    return x @ weight.T + bias


@linear.mistake("`if bias` asks for a node's value, which it doesn't have yet. Use `is None`.")
def tests_the_node(x: Node, weight: Node, bias: Node | None) -> Node:
    return x @ weight.T + bias if bias else x @ weight.T


@linear.mistake("the bias was never added.")
def ignores_the_bias(x: Node, weight: Node, bias: Node | None) -> Node:
    return x @ weight.T


@linear.mistake(
    "the weights are on the left of the product. Each example is a row of `x`, so `x` goes there."
)
def weights_first(x: Node, weight: Node, bias: Node | None) -> Node:
    return weight @ x if bias is None else weight @ x + bias


@linear.mistake("`*` multiplies element by element. A linear layer takes a matrix product.")
def multiplies_elements(x: Node, weight: Node, bias: Node | None) -> Node:
    return x * weight if bias is None else x * weight + bias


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

    def check(*layers: Module) -> None:
        model, feeds = Sequential(*layers), {x: np.array([[-1.0, 2.0]])}
        trial.compare_graphs(trial.call(model, x), model.forward(x), feeds)

    check(nn.ReLU(), nn.Sigmoid())
    check(nn.Sigmoid(), nn.Tanh(), nn.Sigmoid())
    check(layer)
    check(layer, nn.Tanh(), layer)
    with trial.diagnosing("it works until there are no modules. Then `x` comes back as it is."):
        check()
    calls: list[object] = []
    with layer.register_forward_hook(lambda *seen: calls.append(seen)):
        trial.value(trial.call(Sequential(layer), x), {x: np.ones((1, 2))})
    trial.require(calls, "The values are right, but a module's hooks didn't run.")


@sequential_forward.mistake(
    "only the last module had an effect. Does each one get the original input? Pass each one's "
    "output on."
)
def feeds_all_the_input(self: Sequential, x: Node) -> Node:
    for module in self:
        y = module(x)
    return y


@sequential_forward.mistake("only the first module ran. Is the `return` inside the loop?")
def returns_early(self: Sequential, x: Node) -> Node:
    return self[0](x)


@sequential_forward.mistake("`module.forward(x)` skips the module's hooks. Write `module(x)`.")
def calls_forward(self: Sequential, x: Node) -> Node:
    for module in self:
        x = module.forward(x)
    return x


@sequential_forward.mistake("`x` came back unchanged. A module returns a new node: keep it.")
def drops_the_outputs(self: Sequential, x: Node) -> Node:
    return x


@sequential_forward.mistake("the modules ran from last to first.")
def runs_backwards(self: Sequential, x: Node) -> Node:
    for module in list(self)[::-1]:
        x = module(x)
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
    steps: list[tuple[str, Any, str]] = [
        ("weight", Parameter(1.0), ""),
        ("act", nn.ReLU(), "a parameter is noted, but a module isn't. Both belong in `members`."),
        ("size", 3, "it works until a plain value gets a new name. Nothing should change then."),
        ("mean", Buffer(0.0), "a buffer was left out. `State` covers both parameters and buffers."),
        ("weight", Parameter(2.0), "a member that replaces another should take over its place."),
        ("act", None, "a name that now holds a plain value should leave `members`."),
        (
            "mean",
            0.5,
            "a name that now holds any plain value, not only None, should leave `members`.",
        ),
        ("input", Variable("x"), "a node was stored that is neither a `Module` nor a `State`."),
        ("table", np.ones(2), "it works until the value is an array, which is no member."),
        ("layers", Sequential(), "an empty `Sequential` counts as false, but is still a module."),
    ]
    for name, value, diagnosis in steps:
        modules.register(expected, name, value)
        with trial.diagnosing(diagnosis):
            trial.call(members, name, value, mutates=True)
            trial.compare(members, expected, "Afterwards, `members`")
            trial.compare(list(members), list(expected), "The order of the names")


@register.mistake("a plain value was stored. Only a `Module` or a `State` belongs in `members`.")
def keeps_anything(members: dict[str, Any], name: str, value: Any) -> None:
    members[name] = value


@register.mistake("a buffer was left out. `State` covers both parameters and buffers.")
def no_buffers(members: dict[str, Any], name: str, value: Any) -> None:
    if isinstance(value, Module | Parameter):
        members[name] = value
    else:
        members.pop(name, None)


@register.mistake("a member was overwritten with a plain value, but stayed listed. Remove it.")
def never_forgets(members: dict[str, Any], name: str, value: Any) -> None:
    if isinstance(value, Module | State):
        members[name] = value


@register.mistake("removing a name and storing it again moves it to the end. Just store it.")
def moves_to_the_end(members: dict[str, Any], name: str, value: Any) -> None:
    members.pop(name, None)
    never_forgets(members, name, value)


@register.mistake(
    "`members` was never changed. Update that very dict: a new one never reaches the caller."
)
def changes_nothing(members: dict[str, Any], name: str, value: Any) -> None:
    members = {**members, name: value}


@register.mistake(
    "a name was removed that was never in `members`. A plain value may have a new name."
)
def deletes_blindly(members: dict[str, Any], name: str, value: Any) -> None:
    if isinstance(value, Module | State):
        members[name] = value
    else:
        del members[name]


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

    def check(model: Module) -> None:
        found, expected = trial.call(model), modules.named_members(model)
        is_pairs = isinstance(found, list) and all(
            isinstance(pair, tuple) and len(pair) == 2 for pair in found
        )
        trial.require(is_pairs, "The result should be a list of pairs.", actual=found)
        trial.compare([n for n, _ in found], [n for n, _ in expected], "The list of names")
        trial.compare(found, expected)

    *models, shares_a_layer = sample_models()
    for model in models:
        check(model)
    with trial.diagnosing(
        "it works until one layer is used twice. It is then listed under both of its names."
    ):
        check(shares_a_layer)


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


@named_members.mistake(
    "only the direct members are listed. Each one that is a module has members of its own."
)
def never_descends(module: object) -> Pairs:
    return inside(module)


@named_members.mistake("a module is listed after what it holds. It should come just before.")
def contents_first(module: object) -> Pairs:
    found: Pairs = []
    for name, member in inside(module):
        found += [*[(f"{name}.{n}", inner) for n, inner in contents_first(member)], (name, member)]
    return found


@named_members.mistake(
    "the members' contents come after all the direct members. Each module is followed at once by "
    "what it holds."
)
def contents_last(module: object) -> Pairs:
    pairs = inside(module)
    return pairs + [(f"{name}.{n}", inner) for name, m in pairs for n, inner in contents_last(m)]


@named_members.mistake("the parts of a name need a dot between them.")
def has_no_dots(module: object) -> Pairs:
    found: Pairs = []
    for name, member in inside(module):
        found += [(name, member), *[(name + n, inner) for n, inner in has_no_dots(member)]]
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
    one, alike, other = Parameter(1.0), Parameter(1.0), Parameter(2.0)
    pool = [one, alike, other, nn.ReLU(), nn.ReLU(), Sequential()]
    cases: list[list[Any]] = [[one, other], [one, one], [one, alike], [other, one, other], []]
    cases += [[pool[n] for n in trial.rng.integers(len(pool), size=10)] for _ in range(4)]
    for members in cases:
        pairs = list(zip("abcdefghij", members, strict=False))
        kinds = list(dict.fromkeys(map(id, members)))
        expected, found = modules.once_each(pairs), trial.call(pairs)
        trial.given["which object each is"] = [kinds.index(id(each)) + 1 for each in members]
        trial.compare(found, expected)


@once_each.mistake(
    "no pair was dropped. The names all differ: it is the members that may come twice, so remember "
    "those."
)
def by_name(pairs: Pairs) -> Pairs:
    return list(dict(pairs).items())


@once_each.mistake("a shared member kept its last name. It should keep its first.")
def keeps_last(pairs: Pairs) -> Pairs:
    return list({id(member): (name, member) for name, member in pairs}.values())


@once_each.mistake("two parameters with equal values are still two. Compare the objects.")
def by_value(pairs: Pairs) -> Pairs:
    values = [member.data.tolist() for _, member in pairs]
    return [pair for n, pair in enumerate(pairs) if values[n] not in values[:n]]


@once_each.mistake("a shared member vanished altogether. Its first pair should stay.")
def drops_both(pairs: Pairs) -> Pairs:
    return [(n, member) for n, member in pairs if sum(m is member for _, m in pairs) == 1]


@once_each.mistake("the names are missing. The result is a list of pairs, like the argument.")
def members_alone(pairs: Pairs) -> list[Any]:
    return list({id(member): member for _, member in pairs}.values())


SHARES_ARRAYS = (
    "the snapshot shares its arrays with the model, so training changes it. Copy each array: "
    "copying the dict, or slicing, is not enough."
)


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

    def check(model: Module) -> None:
        snapshot, expected = trial.call(model), model.state_dict()
        trial.compare(snapshot, expected)
        for node in model.named_state().values():
            node.data += 1
        with trial.diagnosing(SHARES_ARRAYS):
            trial.compare(snapshot, expected, "After the weights change in place, the snapshot")
        for name, array in expected.items():
            problem = f"`{name}` should be an array of {array.dtype}, as its `.data` is."
            with trial.diagnosing(
                "the values are right, but their type has changed. A plain copy keeps it."
            ):
                trial.require(getattr(snapshot[name], "dtype", None) == array.dtype, problem)

    for model in [*sample_models(), Branches().astype(np.float64)]:
        check(model)


@state_dict.mistake(SHARES_ARRAYS)
def shares_arrays(self: Module) -> dict[str, Array]:
    return {name: node.data for name, node in self.named_state().items()}


@state_dict.mistake("the buffers are missing. `named_state()` has them as well as the parameters.")
def parameters_only(self: Module) -> dict[str, Array]:
    return {name: node.data.copy() for name, node in self.named_parameters()}


@state_dict.mistake("the values are nodes. Each one's array is in its `.data`.")
def keeps_nodes(self: Module) -> dict[str, State]:
    return self.named_state()


@state_dict.mistake(
    "the state inside the child modules is missing. `named_state()` goes to every depth."
)
def own_members_only(self: Module) -> dict[str, Array]:
    return {name: m.data.copy() for name, m in own_members(self) if isinstance(m, State)}


@chapter.exercise(
    "misfits",
    reference_misfits,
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
    cases += [(wanted, {"weight": (2, 4), "bias": (2, 1)})]
    cases += [({"gain": ()}, {"gain": ()}), ({"gain": ()}, {"gain": (1,)}), (wanted, {})]

    def draw() -> Shapes:
        return {f"{n}.bias": (int(trial.rng.integers(1, 3)),) for n in trial.rng.choice(9, 7)}

    for model, saved in cases + [(draw(), draw()) for _ in range(4)]:
        lists = trial.call(model, saved)
        is_three = isinstance(lists, tuple) and len(lists) == 3
        trial.require(is_three, "The result should be three lists.", actual=lists)
        kinds = ["missing", "unexpected", "misshapen"]
        for kind, names, expected in zip(
            kinds, lists, reference_misfits(model, saved), strict=True
        ):
            trial.compare(sorted(names), sorted(expected), f"The list of {kind} names")


def only_in(these: Shapes, those: Shapes) -> list[str]:
    return list(these.keys() - those.keys())


def unlike(these: Shapes, those: Shapes) -> list[str]:
    return [name for name in these if name in those and these[name] != those[name]]


@misfits.mistake("the first two lists are swapped. First come the names that only the model has.")
def swapped(wanted: Shapes, found: Shapes) -> Misfits:
    return only_in(found, wanted), only_in(wanted, found), unlike(wanted, found)


@misfits.mistake("a missing name has no shape in `found`. Compare only names that both have.")
def looks_up_missing(wanted: Shapes, found: Shapes) -> Misfits:
    misshapen = [name for name in wanted if wanted[name] != found[name]]
    return only_in(wanted, found), only_in(found, wanted), misshapen


@misfits.mistake("a missing name was called misshapen too. Compare only names that both have.")
def counts_twice(wanted: Shapes, found: Shapes) -> Misfits:
    misshapen = [name for name in wanted if wanted[name] != found.get(name)]
    return only_in(wanted, found), only_in(found, wanted), misshapen


@misfits.mistake(
    "no name is ever reported as misshapen. Compare the two shapes of each name that both have."
)
def ignores_shapes(wanted: Shapes, found: Shapes) -> Misfits:
    return only_in(wanted, found), only_in(found, wanted), []


@misfits.mistake("a name that both have was called misshapen even when its shapes agree.")
def lists_all_common(wanted: Shapes, found: Shapes) -> Misfits:
    return only_in(wanted, found), only_in(found, wanted), list(wanted.keys() & found.keys())


@misfits.mistake(
    "the third list holds the names whose shapes agree. It should hold those whose shapes differ."
)
def lists_the_fitting(wanted: Shapes, found: Shapes) -> Misfits:
    fitting = [name for name in wanted if wanted[name] == found.get(name)]
    return only_in(wanted, found), only_in(found, wanted), fitting


@misfits.mistake("shapes were compared by their number of elements. (2, 3) is not (3, 2).")
def compares_sizes(wanted: Shapes, found: Shapes) -> Misfits:
    sizes = [
        {name: (math.prod(shape),) for name, shape in each.items()} for each in (wanted, found)
    ]
    return only_in(wanted, found), only_in(found, wanted), unlike(*sizes)


LEAVES_HOOKS = "a hook would go on firing. Keep the handle of each one, and `remove()` them all."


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

    def check(model: Module) -> None:
        compare_cases(trial, [(model, np.array([[1.0, -2.0], [0.5, 3.0]]))])
        left = [child for child in model.children() if child._hooks and child._hooks.forward]
        with trial.diagnosing(LEAVES_HOOKS):
            trial.require(not left, "The outputs are right, but a hook is still registered.")

    check(Sequential(nn.ReLU(), nn.Tanh()))
    check(Sequential(nn.Linear(2, 3), nn.Tanh()))
    check(Branches())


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


@recording.mistake(LEAVES_HOOKS)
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


@recording.mistake(
    "nothing was recorded. Does the model run after the hooks are registered, and before they are "
    "removed?"
)
def records_nothing(model: Module, x: Array) -> dict[str, Array]:
    return {}


@recording.mistake(
    "each child was given `x` itself. Let the model call its children, and use hooks."
)
def feeds_every_child(model: Module, x: Array) -> dict[str, Array]:
    return {name: child(x) for name, child in model.named_children()}
