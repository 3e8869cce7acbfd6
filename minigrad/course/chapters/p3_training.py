"""Project 3: modules, optimisers, the training loop and checkpoints."""

from __future__ import annotations

import textwrap
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course.chapters import p2_tensors
from minigrad.course.stages.cases import Case, Mistakes, Raises, Results, Satisfies
from minigrad.course.stages.oracle import (
    Cases,
    Generator,
    Sample,
    between,
    frees_memory,
    gradients_of,
    keeps_float32,
    operation,
    sample,
    value_of,
)
from minigrad.course.stages.stage import Project
from minigrad.graph import Array, Node

project = Project("p3_training", "Training", after=8, base=p2_tensors.project)

SCALE = """class Scale(nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = nn.Parameter(torch.tensor(factor))
    def forward(self, x, shift=0):
        return x * self.factor + shift
"""
PAIR = """class Pair(nn.Module):
    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = first, second
"""
NAMES = "sorted(name for name, _ in model.named_parameters())"
ANY_MIXED = Satisfies("some True and some False", lambda flags: 0 < flags.sum() < flags.size)

UNWEIGHTED = "the smaller batch counts as much as the others."
UNCHANGED = "the parameter itself is never changed. Does `step` make a new tensor, and drop it?"
RECORDED = (
    "the update is itself recorded, so each step's graph hangs on to the one before. Do it inside "
    "`no_grad`, or on plain arrays."
)


@project.stage(
    "p3_modules",
    "Modules",
    minutes=30,
    names=["nn.Module", "nn.Parameter"],
    hints=[
        "`Parameter` can be a subclass of `Tensor` with almost nothing in it. Its purpose is to be "
        "recognised by `isinstance`.",
        "`vars(self)` is a dict of an object's attributes, in the order in which they were set. "
        "Look through it whenever you are asked, and nothing needs registering.",
        "Write one recursive walk, which takes the path so far as an argument. `parameters` and "
        "`zero_grad` can use it. Keep a set of the `id`s that you have given out, for the whole "
        "walk and not for each module.",
    ],
)
def modules(rng: Generator) -> Cases:
    """parameters, calling a module, and the walk through nested and shared modules."""
    x, w = sample(rng, 2), sample(rng, 2)
    expected = {"p": w.value, "p.requires_grad": True, "isinstance(p, torch.Tensor)": True}
    yield Case("a new `Parameter`", f"p = nn.Parameter({w})", expected | {"p.grad": None})
    code = f"p = nn.Parameter({w})\ny = p * {x}\ny.sum().backward()"
    expected = {"p.grad": x.value, "isinstance(y, nn.Parameter)": False}
    yield Case("computing with a `Parameter`", code, expected)
    code = f"a = {w.leaf}\np = nn.Parameter(a * 2)\np.sum().backward()"
    yield Case("a `Parameter`, which is a leaf", code, {"p.grad": np.ones(2), "a.grad": None})
    one = f"{SCALE}model = Scale({w.source})\n"
    calls = {f"model({x})": x.value * w.value, f"model({x}, 1)": x.value * w.value + 1}
    yield Case("calling a module", one, calls | {f"model({x}, shift=2)": x.value * w.value + 2})
    listed = {"list(model.parameters())": [w.value], NAMES: ["factor"]}
    same = {"list(model.parameters())[0] is model.factor": True}
    yield Case("a module's parameters", one, listed | same)
    code = f"{one}model.table, model.size = {x.leaf}, 3"
    plain = "a plain tensor is counted as a parameter. Only a `Parameter` is one."
    yield Case("other attributes", code, listed, {plain: {NAMES: ["factor", "table"]}})
    code = f"{one}model.factor = nn.Parameter({x})"
    yield Case("a parameter that is replaced", code, {"list(model.parameters())": [x.value]})
    tree = f"{SCALE}{PAIR}model = Pair(Scale(2.0), Pair(Scale(3.0), Scale(4.0)))\n"
    names = ["first.factor", "second.first.factor", "second.second.factor"]
    values = {"[p.item() for p in model.parameters()]": [2.0, 3.0, 4.0]}
    yield Case("modules inside modules", tree, {NAMES: names} | values)
    count, twice = (
        "len(list(model.parameters()))",
        "a shared parameter is listed once for each use.",
    )
    for code, distinct in {
        "one = Scale(2.0)\nmodel = Pair(one, Pair(one, None))": 1,
        "model = Pair(Scale(2.0), Scale(3.0))\nmodel.second.factor = model.first.factor": 1,
        "model = Pair(Scale(2.0), Scale(2.0))": 2,
    }.items():
        about = "a shared parameter" if distinct == 1 else "two parameters that are equal"
        yield Case(about, SCALE + PAIR + code, {count: distinct}, {twice: {count: 2}})
    code = f"{tree}sum(model.parameters()).backward()\nmodel.zero_grad()"
    yield Case("`zero_grad`", code, {"[p.grad for p in model.parameters()]": [None] * 3})
    modes = "[m.training for m in (model, model.first, model.second.second)]"
    shallow = {
        "the mode is set for this module, but not for all those inside it.": {modes: ANY_MIXED}
    }
    yield Case("the mode of a new module", tree, {modes: [True] * 3})
    for calls_made, mode in {
        "eval()": False,
        "train(False)": False,
        "eval().train()": True,
    }.items():
        code, expected = f"{tree}result = model.{calls_made}", {"result is model": True}
        yield Case("`train` and `eval`", code, expected | {modes: [mode] * 3}, shallow)


def first_values(layer: str, fan_in: int, shape: tuple[int, ...]) -> Cases:
    """Yield the cases for a layer whose weight and bias start out uniform, scaled by `fan_in`."""
    bound, code = fan_in**-0.5, f"torch.manual_seed(0)\nmodel = nn.{layer}"
    shapes = {"model.weight.shape": shape, "model.bias.shape": shape[:1], NAMES: ["bias", "weight"]}
    types = {f"model.{name}.numpy().dtype.name": "float32" for name in ("weight", "bias")}
    yield Case(f"the parameters of `{layer}`", code, shapes | types)
    ranges = {}
    for name in ("weight", "bias"):
        ranges[f"model.{name}.numpy().max()"] = between(0.7 * bound, 1.001 * bound)
        ranges[f"model.{name}.numpy().min()"] = between(-1.001 * bound, -0.7 * bound)
    yield Case(f"the first values in `{layer}`", code, ranges)
    draw = f"nn.{layer}.weight.numpy()"
    yield repeatable(f"the first values in `{layer}`", draw)
    code = f"model = nn.{layer[:-1]}, bias=False)"
    yield Case("`bias=False`", code, {"model.bias": None, NAMES: ["weight"]})


def repeatable(about: str, draw: str, setup: str = "") -> Case:
    """Return a case in which an expression must give a new array each time, unless reseeded."""
    code = f"{setup}\ntorch.manual_seed(1)\nfirst, second = {draw}, {draw}\n"
    code += f"torch.manual_seed(1)\nagain = {draw}\ntorch.manual_seed(2)\nother = {draw}"
    pairs = {"again": True, "second": False, "other": False}
    expected = {f"np.array_equal(first, {name})": is_equal for name, is_equal in pairs.items()}
    unseeded = (
        "it draws from a generator that `manual_seed` doesn't reset. If `manual_seed` makes a new "
        "one, is another file still holding the old one?"
    )
    signs = {unseeded: {"np.array_equal(first, again)": False}}
    return Case(f"`manual_seed` and {about}", code, expected, signs)


@project.stage(
    "p3_layers",
    "Layers",
    minutes=30,
    names=["nn.Linear", "nn.Sequential", "nn.ModuleList", "manual_seed"],
    hints=[
        "Keep one NumPy generator for the whole package, and draw everything through `rand` and "
        "`randn`. `manual_seed` then has just one thing to replace.",
        "The weight of `Linear` has a row for each output, so the product needs its transpose.",
        'Your walk finds attributes, and can\'t see into a list. `setattr(self, "0", module)` '
        "makes an attribute whose name is a number.",
    ],
)
def layers(rng: Generator) -> Cases:
    """random numbers and their seed, `Linear`, the three plain layers and both containers."""
    for name, (mean, deviation) in {"rand": (0.5, 12**-0.5), "randn": (0, 1)}.items():
        code = f"torch.manual_seed(0)\nx = torch.{name}(100, 100).numpy()"
        expected: Results = {"x.shape": (100, 100), "x.dtype.name": "float32"}
        expected[f"torch.{name}(2).requires_grad"] = False
        spread = {"x.mean()": between(mean - 0.06, mean + 0.06)}
        spread["x.std()"] = between(deviation - 0.05, deviation + 0.05)
        yield Case(f"`{name}`", code, expected | spread)
        yield repeatable(f"`{name}`", f"torch.{name}(5).numpy()")
    yield from first_values("Linear(25, 200)", 25, (200, 25))
    for x, (outputs, inputs) in [((2, 3), (2, 3)), ((2, 2), (2, 2)), ((2, 2, 3), (1, 3))]:
        yield from operation(
            rng,
            "layer(x)",
            lambda w, b, x: x @ w.T + b,
            {"layer.weight": (outputs, inputs), "layer.bias": (outputs,), "x": x},
            setup=f"layer = nn.Linear({inputs}, {outputs})",
            about="`Linear`",
        )
    setup, shapes = "layer = nn.Linear(3, 2, bias=False)", {"layer.weight": (2, 3), "x": (1, 3)}
    yield from operation(
        rng, "layer(x)", lambda w, x: x @ w.T, shapes, setup=setup, about="`Linear`"
    )
    yield from operation(rng, "nn.ReLU()(x)", mg.relu, {"x": (4,)})
    yield from operation(rng, "nn.Tanh()(x)", mg.tanh, {"x": (4,)})
    yield from operation(rng, "nn.Flatten()(x)", mg.flatten, {"x": (2, 2, 3)})
    yield from operation(
        rng,
        "model(x)",
        lambda w, x: mg.tanh(x @ w.T),
        {"model[0].weight": (3, 2), "x": (2, 2)},
        setup="model = nn.Sequential(nn.Linear(2, 3, bias=False), nn.Tanh())",
        about="`Sequential`",
    )
    parts = "nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 1, bias=False)"
    hidden = "the modules are in a plain list or tuple, where the walk doesn't look."
    for name, arguments in {"Sequential": parts, "ModuleList": f"[{parts}]"}.items():
        code = f"model = nn.{name}({arguments})"
        names = {NAMES: ["0.bias", "0.weight", "2.weight"]}
        yield Case(f"the parameters of a `{name}`", code, names, {hidden: {NAMES: []}})
        expected = {"len(model)": 3, "model[-1].weight.shape": (1, 3)}
        kinds = {"[isinstance(m, nn.Linear) for m in model]": [True, False, True]}
        yield Case(f"the items of a `{name}`", code, expected | kinds)
        yield Case(f"`eval` on a `{name}`", f"{code}.eval()", {"model[1].training": False})
    code = "bend = nn.Tanh()\ny = nn.Sequential(bend, bend)(torch.ones(1))"
    yield Case("one module, used twice", code, {"y": np.tanh(np.tanh([1.0]))})
    code = "model = nn.ModuleList([nn.Linear(1, n) for n in range(1, 13)])"
    yield Case("a long list", code, {"[len(m.bias) for m in model]": list(range(1, 13))})


def descended(start: Array, name: str, steps: int, **settings: Any) -> Array:
    """Return where minigrad's optimiser of this name takes `w` on the loss `(w * w).sum()`."""
    w = nn.Parameter(start.copy())
    optimizer = getattr(optim, name)([w], **settings)
    for _ in range(steps):
        w.grad = 2 * w.data
        optimizer.step()
    return np.array(w.data)


def making(name: str, parameters: str, settings: dict[str, Any]) -> str:
    """Return the line that makes an optimiser."""
    arguments = "".join(f", {key}={value}" for key, value in settings.items())
    return f"optimizer = torch.optim.{name}({parameters}{arguments})\n"


def stepping(steps: int, loss: str = "(w * w).sum()") -> str:
    """Return a training loop."""
    body = f"optimizer.zero_grad()\n{loss}.backward()\noptimizer.step()\n"
    return body if steps == 1 else f"for _ in range({steps}):\n{textwrap.indent(body, '    ')}"


def steps_case(w: Sample, name: str, steps: int, mistakes: Any = (), **settings: Any) -> Case:
    """Return a case of some steps. `mistakes` maps a diagnosis to where it would take `w`."""
    code = f"w = nn.Parameter({w})\n{making(name, '[w]', settings)}{stepping(steps)}"
    signs = {text: {"w": wrong} for text, wrong in {UNCHANGED: w.value, **dict(mistakes)}.items()}
    about = f"{'one step' if steps == 1 else f'{steps} steps'} of `{name}`"
    return Case(about, code, {"w": descended(w.value, name, steps, **settings)}, signs)


def bookkeeping(rng: Generator, name: str, **settings: Any) -> Cases:
    """Yield the cases that every optimiser must pass, whatever its rule."""
    w, v = sample(rng, 2), sample(rng, 2)
    start = f"w, v = nn.Parameter({w}), nn.Parameter({v})\n"
    both = start + making(name, "[w, v]", settings)

    def after(x: Sample, steps: int) -> Array:
        return descended(x.value, name, steps, **settings)

    code = f"{both}(w * v).sum().backward()\noptimizer.zero_grad()"
    yield Case("`zero_grad`", code, {"w.grad": None, "v.grad": None})
    expected = {"w.grad": 2 * w.value, "w.requires_grad": True}
    yield Case("a step, which should leave `grad` as it was", both + stepping(1), expected)
    total = "(w * w + v * v).sum()"
    yield Case("two parameters", both + stepping(3, total), {"w": after(w, 3), "v": after(v, 3)})
    code = start + making(name, "[v, w]", settings) + stepping(2)
    yield Case("a parameter with no gradient", code, {"v": v.value, "w": after(w, 2)})
    code = both + stepping(2) + stepping(2, total)
    yield Case("a parameter that joins late", code, {"v": after(v, 2), "w": after(w, 4)})
    used_up = "`params` can be a generator, which is empty after one loop. Make a list of it."
    code = start + making(name, "iter([w])", settings) + stepping(2)
    signs = {used_up: {"w": w.value}}
    yield Case("parameters from a generator", code, {"w": after(w, 2)}, signs)
    code = f"{both}(w * w).sum().backward()\noptimizer.step()\noptimizer.step()"
    yield Case("two steps, which should leave `grad` as it was", code, {"w.grad": 2 * w.value})
    rate = 'optimizer.param_groups[0]["lr"]'
    yield Case("`param_groups`", both, {rate: settings["lr"]})
    stale = "`step` uses a copy of the rate. Read it from `param_groups` at every step."
    changed = {"w": descended(w.value, name, 1, **settings | {"lr": 0.3})}
    code = f"{both}{rate} = 0.3\n{stepping(1)}"
    yield Case("a change of rate", code, changed, {stale: {"w": after(w, 1)}})
    yield keeps_float32("w", f"{both}{rate} = np.float64(0.1)\n{stepping(2)}".strip())
    large = "w = nn.Parameter(torch.ones(10_000))\n" + making(name, "[w]", settings).strip()
    yield frees_memory(f"the memory that `{name}` uses", large, stepping(1), RECORDED)


@project.stage(
    "p3_sgd",
    "The first optimiser",
    minutes=20,
    names=["optim.SGD"],
    hints=[
        "`step` is the update that you wrote by hand at the end of project 2, in a loop over the "
        "parameters.",
        "The next stage has two more optimisers. Put the list of parameters, `param_groups`, "
        "`zero_grad` and the loop in a base class, and leave it one method to call for the rule.",
        "Keep a dict for each parameter, in a list beside the parameters. The velocity goes "
        "there. Make sure that it is never the very array that is in `grad`.",
    ],
)
def sgd(rng: Generator) -> Cases:
    """plain steps, momentum and weight decay, idle parameters, a change of rate, and memory."""
    w = sample(rng, 2)
    uphill = {"the step goes uphill. Move against the gradient.": 1.2 * w.value}
    yield steps_case(w, "SGD", 1, uphill, lr=0.1)
    yield steps_case(w, "SGD", 3, lr=0.1)
    averaged = {"the gradient is scaled by `1 - momentum`. In PyTorch it isn't.": 0.98 * w.value}
    yield steps_case(w, "SGD", 1, averaged, lr=0.1, momentum=0.9)
    forgets = {"the velocity is not kept from step to step.": 0.8**3 * w.value}
    yield steps_case(w, "SGD", 3, forgets, lr=0.1, momentum=0.9)
    yield steps_case(w, "SGD", 1, lr=0.1, weight_decay=0.5)
    yield steps_case(w, "SGD", 3, lr=0.1, momentum=0.5, weight_decay=0.5)
    yield from bookkeeping(rng, "SGD", lr=0.1, momentum=0.9, weight_decay=0.5)
    yield from bookkeeping(rng, "SGD", lr=0.1, momentum=0.9)
    code = f"w = nn.Parameter({w})\n{making('SGD', '[w]', {'lr': 0.1, 'momentum': 0.5})}"
    code += (
        f'{stepping(1, "w.sum()")}optimizer.param_groups[0]["lr"] = 0.2\n{stepping(1, "w.sum()")}'
    )
    inside = "the rate is inside the velocity. In PyTorch it multiplies the velocity afterwards."
    signs = {inside: {"w": w.value - 0.35}}
    yield Case("momentum when the rate changes", code, {"w": w.value - 0.4}, signs)


@project.stage(
    "p3_adam",
    "Adam",
    minutes=20,
    names=["optim.Adam", "optim.AdamW"],
    hints=[
        "Each parameter needs three things kept: the two averages, and the number of steps that "
        "it has taken.",
        "Test it by hand. With the correction, the first step moves every element by almost "
        "exactly `lr`, whatever the size of its gradient.",
        "Keep the averages as they are, and correct copies of them. For `AdamW`, shrink the "
        "weights first, and then take Adam's step with the gradient unchanged.",
    ],
)
def adam(rng: Generator) -> Cases:
    """`Adam` and `AdamW` with default and other settings, idle parameters, and memory."""
    w = sample(rng, 3)
    sign = np.sign(w.value)
    first_steps = {
        "neither average is corrected for having started at zero.": 0.1 / 0.001**0.5,
        "the average of the squares is not corrected for having started at zero.": 0.001**-0.5,
        "the average of the gradients is not corrected for having started at zero.": 0.1,
    }
    mistakes = {text: w.value - 0.1 * size * sign for text, size in first_steps.items()}
    yield steps_case(w, "Adam", 1, mistakes, lr=0.1)
    yield steps_case(w, "Adam", 3, lr=0.35)
    yield steps_case(w, "Adam", 4, lr=0.45, betas=(0.5, 0.7))
    inside = w.value - 0.1 * 2 * w.value / np.sqrt(4 * w.value**2 + 0.5)
    yield steps_case(w, "Adam", 1, {"`eps` is inside the square root.": inside}, lr=0.1, eps=0.5)
    yield from bookkeeping(rng, "Adam", lr=0.2)
    coupled = "the decay is missing, or is added to the gradient, where Adam scales it away."
    yield steps_case(w, "AdamW", 1, {coupled: w.value - 0.1 * sign}, lr=0.1, weight_decay=0.5)
    yield steps_case(w, "AdamW", 4, lr=0.5)
    yield steps_case(w, "AdamW", 3, lr=0.2, betas=(0.5, 0.7), eps=0.5, weight_decay=0.3)
    yield from bookkeeping(rng, "AdamW", lr=0.2, weight_decay=0.5)
    for name in ("Adam", "AdamW"):
        code = f"w = nn.Parameter(torch.zeros(2))\n{making(name, '[w]', {})}"
        code += stepping(1, "(w * torch.tensor([0.0, 1e-8])).sum()")
        yield Case(
            f"the default `lr` and `eps` of `{name}`", code, {"w * 1000": np.array([0, -0.5])}
        )


@project.stage(
    "p3_schedule",
    "A schedule, and clipping",
    minutes=20,
    names=["optim.lr_scheduler.CosineAnnealingLR", "nn.utils.clip_grad_norm_"],
    hints=[
        "The schedule remembers the rate that the optimiser began with, and counts its own steps. "
        "It works out each new rate from those two, and never from the current rate.",
        "As the step goes from 0 to `T_max`, the cosine's angle goes from 0 to π, and the cosine "
        "from 1 to -1. Shift and scale that to run from the first rate to `eta_min`.",
        "Clipping takes two loops: one to add up the squares of all the gradients, and one to "
        "scale them all by the same factor. So make a list of the parameters first.",
    ],
)
def schedule(rng: Generator) -> Cases:
    """the rate at every step, and clipping of short, long, zero and missing gradients."""
    first = float(sample(rng, positive=True).value)
    for arguments, last, steps in [("T_max=4", 0.0, 4), ("5, eta_min=0.1", 0.1, 5)]:
        optimizer = optim.SGD([nn.Parameter(np.ones(1))], lr=first)
        ours, rates = optim.CosineAnnealingLR(optimizer, steps, last), [first]
        for _ in range(steps):
            ours.step()
            rates.append(optimizer.lr)
        code = f"""
            optimizer = torch.optim.SGD([nn.Parameter(torch.ones(1))], lr={first})
            schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, {arguments})
            rates = [optimizer.param_groups[0]["lr"]]
            for _ in range({steps}):
                schedule.step()
                rates.append(optimizer.param_groups[0]["lr"])"""
        mistakes = {
            "the schedule is one step late.": {"rates": [first, *rates[:-1]]},
            "the optimiser's rate never changes.": {"rates": [first] * len(rates)},
        }
        yield Case("the schedule's rates", code, {"rates": rates}, mistakes)
    g, h = sample(rng, 2), sample(rng, 1, 2)
    norm = float(np.sqrt((g.value**2).sum() + (h.value**2).sum()))
    start = (
        "w, v, idle = (nn.Parameter(torch.ones(*shape)) for shape in [(2,), (1, 2), (1,)])\n"
        f"((w * {g}).sum() + (v * {h}).sum()).backward()\n"
    )

    def scaled(factor: float) -> dict[str, Any]:
        return {"w.grad": g.value * factor, "v.grad": h.value * factor}

    each = "each gradient is clipped by its own length. Use one length for them all together."
    apart = {"w.grad": 0.25 * g.value / np.linalg.norm(g.value)}
    code = f"{start}norm = nn.utils.clip_grad_norm_([w, v], 0.25)"
    yield Case("clipping", code, scaled(0.25 / norm), {each: apart})
    afterwards = {"it is the length after clipping. Return the one before.": {"norm.item()": 0.25}}
    yield Case("what clipping returns", code, {"norm.item()": norm}, afterwards)
    grown = {"a short gradient is made longer. Leave it alone.": scaled(10 / norm)}
    code = f"{start}norm = nn.utils.clip_grad_norm_([w, v], max_norm=10)"
    yield Case("clipping a short gradient", code, scaled(1) | {"norm.item()": norm}, grown)
    code = f"{start}nn.utils.clip_grad_norm_([idle, w, v], 0.25)"
    yield Case("a parameter with no gradient", code, scaled(0.25 / norm) | {"idle.grad": None})
    used_up = "`parameters` can be a generator, which is empty after one loop. Make a list of it."
    code = f"{start}nn.utils.clip_grad_norm_(iter([w, v]), 0.25)"
    yield Case("parameters from a generator", code, scaled(0.25 / norm), {used_up: scaled(1)})
    two = "w, v = nn.Parameter(torch.ones(2)), nn.Parameter(torch.ones(2))\n"
    code = f"{two}((w + v) * 0).sum().backward()\nnn.utils.clip_grad_norm_([w, v], 1)"
    yield Case("clipping a gradient of zero", code, {"w.grad": np.zeros(2)})
    code = f"{two}((w + v) * 3).sum().backward()\nnn.utils.clip_grad_norm_([w, v], 3)"
    signs = {p2_tensors.ALIASED: {"w.grad": np.full(2, 0.75)}}
    yield Case("clipping two equal gradients", code, {"w.grad": np.full(2, 1.5)}, signs)


def loader_cases() -> Cases:
    """Yield the cases for `TensorDataset` and `DataLoader`."""
    start = (
        "data = torch.utils.data\n"
        "counts = np.arange({0})\n"
        "pairs = data.TensorDataset(torch.tensor(counts / 2), torch.tensor(counts))\n"
    )
    yield Case("`TensorDataset`", start.format(5), {"len(pairs)": 5, "pairs[3]": [1.5, 3]})
    labels = "[labels for _, labels in loader]"
    for count, batches in [(4, [[0, 1], [2, 3]]), (5, [[0, 1], [2, 3], [4]])]:
        code = f"{start.format(count)}loader = data.DataLoader(pairs, batch_size=2)"
        expected = {labels: list(map(np.array, batches)), "len(loader)": len(batches)}
        dropped = {
            "the last, smaller batch is left out.": {labels: list(map(np.array, batches[:2]))}
        }
        yield Case("the batches of a `DataLoader`", code, expected, dropped if count == 5 else {})
    types = "[(isinstance(t, torch.Tensor), t.numpy().dtype.name) for t in next(iter(loader))]"
    yield Case("the types in a batch", code, {types: [(True, "float64"), (True, "int64")]})
    yield Case("the default size of a batch", start.format(5), {"len(data.DataLoader(pairs))": 5})
    twice = {"[len(list(loader)) for epoch in range(2)]": [3, 3]}
    yield Case("a second epoch", code, twice)
    setup = f"{start.format(30)}loader = data.DataLoader(pairs, batch_size=8, shuffle=True)"
    draw = "np.concatenate([labels.numpy() for _, labels in loader])"
    expected = {"np.sort(order)": np.arange(30), "len(loader)": 4}
    together = {"all((x.numpy() * 2 == y.numpy()).all() for x, y in loader)": True}
    yield Case("a shuffled epoch", f"{setup}\norder = {draw}", expected | together)
    yield repeatable("the order of an epoch", draw, setup)


@project.stage(
    "p3_loop",
    "The training loop",
    minutes=30,
    names=["utils.data.DataLoader", "utils.data.TensorDataset", "train_epoch", "evaluate"],
    hints=[
        "Make `DataLoader.__iter__` a generator. Python calls it anew for each `for` loop, so that "
        "is the place to draw an order.",
        "Index the tensors with a whole slice of the order at once. Fetching examples one by one "
        "and stacking them is right too, but far slower.",
        "A step is: scores, loss, `zero_grad`, `backward`, `step`. Add up `loss.item()` times the "
        "size of the batch, and divide by the number of examples at the end.",
    ],
)
def loop(rng: Generator) -> Cases:
    """batches, shuffling, the loss and the weights after an epoch, accuracy, and the modes."""
    yield from loader_cases()
    w, x, labels = sample(rng, 3, 2), sample(rng, 5, 2), np.array([0, 2, 1, 1, 0])
    loader = (
        "loader = torch.utils.data.DataLoader("
        "torch.utils.data.TensorDataset(x, labels), batch_size=3)\n"
    )
    model = f"model = nn.Linear(2, 3, bias=False)\nmodel.weight = nn.Parameter({w})\n"
    start = f"{model}x = {x}\nlabels = torch.tensor({labels.tolist()})\n{loader}"
    start += making("SGD", "model.parameters()", {"lr": 0.5})

    def epoch(kept: float = 0) -> tuple[Array, list[float]]:
        weight, grad, losses = w.value, np.zeros((3, 2)), []
        for rows in (slice(0, 3), slice(3, 5)):

            def loss(weight: Node, rows: slice = rows) -> Node:
                return mg.cross_entropy(x.value[rows] @ weight.T, labels[rows])

            losses.append(float(value_of(loss, weight)))
            grad = kept * grad + gradients_of(loss, 1, weight)[0]
            weight = weight - 0.5 * grad
        return weight, losses

    (weight, losses), code = epoch(), f"{start}loss = torch.train_epoch(model, loader, optimizer)"
    mistakes = {
        "`zero_grad` is not called for each batch.": {"model.weight": epoch(kept=1)[0]},
        "no step is taken with a gradient in place.": {"model.weight": w.value},
    }
    yield Case("the weights after an epoch", code, {"model.weight": weight}, mistakes)
    unweighted: Mistakes = {UNWEIGHTED: {"loss": np.mean(losses)}}
    expected = {"loss": np.average(losses, weights=[3, 2]), "isinstance(loss, float)": True}
    yield Case("the loss of an epoch", code, expected, unweighted)
    code = code.replace("loss = ", "model(x).sum().backward()\n")
    yield Case("an epoch when `grad` is not None to begin with", code, {"model.weight": weight})
    scores = sample(rng, 5, 3)  # all different, so that rounding can't break a tie
    guesses = scores.value.argmax(1)
    marks = np.where([True, False, False, True, True], guesses, (guesses + 1) % 3)
    code = f"model = nn.Flatten()\nx = {scores}\nlabels = torch.tensor({marks.tolist()})\n{loader}"
    code += "accuracy = torch.evaluate(model, loader)"
    unweighted = {UNWEIGHTED: {"accuracy": 2 / 3}}
    yield Case("`evaluate`", code, {"accuracy": 0.6}, unweighted)
    spy = (
        "seen, forward = [], model.forward\ndef spy(x):\n    y = forward(x)\n"
        "    seen.append((model.training, y.requires_grad))\n    return y\nmodel.forward = spy\n"
    )
    code = f"{start}{spy}model.eval()\ntorch.train_epoch(model, loader, optimizer)"
    signs = {"`model.train()` is never called.": {"seen": [(False, True)] * 2}}
    yield Case("the mode in `train_epoch`", code, {"seen": [(True, True)] * 2}, signs)
    signs = {
        "`model.eval()` is never called.": {"seen": [(True, False)] * 2},
        "the model runs outside `no_grad`, and builds graphs.": {"seen": [(False, True)] * 2},
    }
    code = f"{start}{spy}torch.evaluate(model, loader)"
    yield Case("the mode in `evaluate`", code, {"seen": [(False, False)] * 2}, signs)


@project.stage(
    "p3_checkpoint",
    "Saving and resuming",
    minutes=35,
    names=["nn.Module.state_dict", "nn.Module.load_state_dict", "save", "load"],
    hints=[
        "A module's `state_dict` is your walk, collected in a dict. To load one, look each tensor "
        "up by its name and use `copy_`, inside `no_grad`.",
        "A new optimiser has new parameters, so `id(p)` means nothing in a file. Save what you "
        "keep for each parameter by its position in the list.",
        "`pickle.dump` and `pickle.load` are the short way to a file. They can't save a closure, "
        "so put detached tensors or plain arrays into a state dict.",
    ],
)
def checkpoint(rng: Generator) -> Cases:
    """state dicts and their errors, files, and that a resumed run equals an unbroken one."""
    w, b = sample(rng, 1, 2), sample(rng, 1)
    start = "model = nn.Sequential(nn.ReLU(), nn.Linear(2, 1))\n"
    expected = {"sorted(state)": ["1.bias", "1.weight"], 'state["1.weight"]': w.value}
    code = f"{start}model[1].weight = nn.Parameter({w})\nstate = model.state_dict()"
    yield Case("`state_dict`", code, expected | {'state["1.bias"].requires_grad': False})
    start += f'state = {{"1.bias": {b}, "1.weight": {w}}}\n'
    code = f"{start}weight = model[1].weight\nmodel.load_state_dict(state)\n"
    yield Case("`load_state_dict`", code, {"model[1].weight": w.value, "model[1].bias": b.value})
    replaced = "the parameters are replaced, so an optimiser would go on stepping the old ones."
    expected = {"weight is model[1].weight": True, "weight.requires_grad": True}
    signs: Mistakes = {replaced: {"weight is model[1].weight": False}}
    yield Case("`load_state_dict`, which should work in place", code, expected, signs)
    code += "with torch.no_grad():\n    weight -= 1"
    yield Case("`load_state_dict`, which should copy", code, {'state["1.weight"]': w.value})
    for about, edit in {
        "a missing key": 'del state["1.bias"]',
        "an unexpected key": 'state["2.bias"] = torch.ones(1)',
        "a wrong shape": 'state["1.weight"] = torch.ones(1, 1)',
    }.items():
        refused = {"model.load_state_dict(state)": Raises("RuntimeError")}
        yield Case(f"a state dict with {about}", start + edit, refused)
    code = f'torch.save({{"epoch": 3, "more": [{w}, "text", 0.5]}}, "check.pt")\n'
    expected = {'back["epoch"]': 3, 'back["more"]': [w.value, "text", 0.5]}
    expected['back["more"][0].numpy().dtype.name'] = "float32"
    expected['isinstance(back["more"][0], torch.Tensor)'] = True
    yield Case("`save` and `load`", f'{code}back = torch.load("check.pt")', expected)
    for name, settings in {"SGD": {"lr": 0.1, "momentum": 0.9}, "Adam": {"lr": 0.3}}.items():
        fresh = making(name, "[w]", settings | {"lr": 5.0})
        code = (
            f"w = nn.Parameter({w})\n{making(name, '[w]', settings)}{stepping(2)}"
            'torch.save(optimizer.state_dict(), "check.pt")\n'
            f"old, w = w, nn.Parameter(w * 1)\n{fresh}"
            f'optimizer.load_state_dict(torch.load("check.pt"))\n{stepping(2)}'
        )
        rate = {'optimizer.param_groups[0]["lr"]': settings["lr"]}
        midway = descended(w.value, name, 2, **settings)
        lost = "what the optimiser keeps for each parameter is not restored."
        signs = {lost: {"w": descended(midway, name, 2, **settings)}}
        expected = rate | {"w": descended(w.value, name, 4, **settings)}
        yield Case(f"resuming `{name}`", code, expected, signs)
    code = """
        def begin():
            optimizer = torch.optim.SGD([nn.Parameter(torch.ones(1))], lr=0.8)
            return optimizer, torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 4)
        optimizer, schedule = begin()
        schedule.step()
        torch.save([optimizer.state_dict(), schedule.state_dict()], "check.pt")
        optimizer, schedule = begin()
        for each, state in zip([optimizer, schedule], torch.load("check.pt")):
            each.load_state_dict(state)
        schedule.step()"""
    yield Case("resuming a schedule", code, {'optimizer.param_groups[0]["lr"]': 0.4})
