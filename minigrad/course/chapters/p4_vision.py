"""Project 4: convolution, pooling, dropout, batch norm and hooks."""

from __future__ import annotations

from typing import Any

import numpy as np

import minigrad as mg
from minigrad.course.chapters import p3_training
from minigrad.course.chapters.p3_training import NAMES, first_values, repeatable
from minigrad.course.stages.cases import Case, Satisfies
from minigrad.course.stages.oracle import (
    Cases,
    Formula,
    Generator,
    between,
    frees_memory,
    given,
    keeps_float32,
    operation,
    sample,
    value_of,
)
from minigrad.course.stages.stage import Project
from minigrad.graph import Node

project = Project("p4_vision", "Vision", after=12, base=p3_training.project)

OVERLAP = (
    "where windows overlap, a pixel keeps the gradient from only one of them. They should add up."
)
CONSTANT_STATISTICS = (
    "the mean and the variance are treated as constants. Each depends on every element, so the "
    "gradient flows through them too."
)
RUNNING_IN_TRAINING = "in training it uses the running averages. Use the batch's own statistics."
ONES = "x = torch.ones(1, 1, 3, 3, requires_grad=True)\n"
COVERED = np.array([[[[1.0, 2, 1], [2, 4, 2], [1, 2, 1]]]])  # by how many windows of 2 x 2


@project.stage(
    "p4_convolution",
    "Convolution",
    minutes=40,
    names=["nn.functional.conv2d", "nn.Conv2d"],
    hints=[
        "Chapter 9 turned convolution into a matrix product, by laying the windows out side by "
        "side. Your `@` and `reshape` have rules already, so only the laying out needs a new one.",
        "Loop over the places within the kernel, of which there are few, and not over the windows. "
        "For the place (i, j), one slice with a step of `stride` takes that pixel of every window.",
        "The rule starts from zeros in the padded shape, adds each place's gradient into the same "
        "slice, and then cuts the padding off. Mind that `x[0:-0]` is empty.",
    ],
)
def convolution(rng: Generator) -> Cases:
    """values and all three gradients, with channels, batches, stride and padding, and the layer."""
    flipped: dict[str, Formula] = {
        "the kernel is flipped. Deep learning's convolution doesn't flip it.": lambda x, w: (
            mg.conv2d(x, w[:, :, ::-1, ::-1])
        ),
        "the kernel's rows and columns are swapped.": lambda x, w: mg.conv2d(
            x, mg.transpose(w, (0, 1, 3, 2))
        ),
    }
    shapes: dict[str, tuple[int, ...]] = {"x": (1, 1, 2, 2), "w": (1, 1, 2, 2)}
    yield from operation(rng, "F.conv2d(x, w)", mg.conv2d, shapes, mistakes=flipped)
    code = f"{ONES}F.conv2d(x, torch.ones(1, 1, 2, 2)).sum().backward()"
    signs = {OVERLAP: {"x.grad": np.ones((1, 1, 3, 3))}}
    yield Case("the gradient where windows overlap", code, {"x.grad": COVERED}, signs)
    settings: dict[str, int]
    for x, w, settings in [
        ((1, 1, 3, 4), (1, 1, 2, 2), {}),
        ((1, 2, 2, 3), (1, 2, 2, 2), {}),
        ((1, 1, 2, 3), (3, 1, 2, 2), {}),
        ((2, 3, 1, 2), (2, 3, 1, 1), {}),
        ((1, 1, 2, 3), (1, 1, 3, 3), {"padding": 1}),
        ((1, 1, 4, 4), (1, 1, 2, 2), {"stride": 2}),
        ((1, 1, 3, 5), (1, 1, 2, 2), {"stride": 2}),
        ((1, 1, 2, 2), (1, 1, 2, 2), {"stride": 3, "padding": 2}),
        ((2, 2, 5, 4), (3, 2, 3, 3), {"stride": 2, "padding": 1}),
    ]:
        expression = f"F.conv2d(x, w{''.join(f', {k}={v}' for k, v in settings.items())})"
        about = f"`{expression}` for the shapes {x} and {w}"
        formula = lambda x, w, settings=settings: mg.conv2d(x, w, **settings)  # noqa: E731
        yield from operation(rng, expression, formula, {"x": x, "w": w}, about=about)
    shapes = {"x": (2, 1, 2, 3), "w": (2, 1, 2, 2), "b": (2,)}
    yield from operation(rng, "F.conv2d(x, w, b)", mg.conv2d, shapes)
    yield keeps_float32("F.conv2d(x, torch.ones(1, 1, 2, 2), padding=1)", ONES.strip())
    yield from first_values("Conv2d(4, 200, 3)", 36, (200, 4, 3, 3))
    for arguments, stride, padding in [("", 1, 0), (", stride=2, padding=1", 2, 1)]:
        yield from operation(
            rng,
            "layer(x)",
            lambda w, b, x, stride=stride, padding=padding: mg.conv2d(x, w, b, stride, padding),
            {"layer.weight": (2, 1, 2, 2), "layer.bias": (2,), "x": (1, 1, 3, 3)},
            setup=f"layer = nn.Conv2d(1, 2, 2{arguments})",
            about="`Conv2d`",
        )
    code = "y = nn.Conv2d(1, 2, 3, bias=False)(torch.zeros(1, 1, 3, 3))"
    yield Case("`Conv2d` with no bias", code, {"y": np.zeros((1, 2, 1, 1))})


@project.stage(
    "p4_pooling",
    "Pooling",
    minutes=20,
    names=["nn.functional.max_pool2d", "nn.functional.avg_pool2d", "nn.MaxPool2d", "nn.AvgPool2d"],
    hints=[
        "Pooling looks at the same windows as convolution, but at each channel by itself.",
        "If laying out the windows is an op of its own, pooling is that op followed by `amax` or "
        "`mean`, and needs no rule.",
        "Have that op return six axes: sample, channel, the window's row and column, and the row "
        "and column within it. Convolution reshapes that, and pooling reduces two of the axes.",
    ],
)
def pooling(rng: Generator) -> Cases:
    """both kinds, with windows that overlap or leave pixels over, ties, and the layers."""
    for name, layer, pool in [
        ("max_pool2d", "MaxPool2d", mg.max_pool2d),
        ("avg_pool2d", "AvgPool2d", mg.avg_pool2d),
    ]:
        for expression, shape, size, stride in [
            (f"F.{name}(x, 2)", (1, 1, 2, 4), 2, 2),
            (f"F.{name}(x, 2)", (1, 1, 3, 5), 2, 2),
            (f"F.{name}(x, 2)", (2, 2, 2, 2), 2, 2),
            (f"F.{name}(x, 2, stride=1)", (1, 1, 3, 4), 2, 1),
            (f"F.{name}(x, 3, stride=2)", (2, 3, 5, 6), 3, 2),
            (f"nn.{layer}(3)(x)", (1, 1, 3, 6), 3, 3),
            (f"nn.{layer}(2, stride=1)(x)", (1, 1, 3, 3), 2, 1),
        ]:
            formula = lambda x, f=pool, size=size, stride=stride: f(x, size, stride)  # noqa: E731
            yield from operation(rng, expression, formula, {"x": shape})
        yield keeps_float32(f"F.{name}(x, 2)", ONES.strip())
    negative = given(-sample(rng, 1, 1, 2, 2, positive=True).value)
    peak = given([[[[1.0, 2, 3], [4, 9, 5], [6, 7, 8]]]])
    for x in (negative, peak):
        expression = "F.max_pool2d(x, 2, stride=1)"
        yield from operation(rng, expression, lambda x: mg.max_pool2d(x, 2, 1), {"x": x})
    code = "x = torch.tensor([[[[3.0, 3], [1, 3]]]], requires_grad=True)\n"
    code += "F.max_pool2d(x, 2).sum().backward()"
    shared = Satisfies(
        "a total of 1, on the largest pixels only",
        lambda g: abs(g.sum() - 1) < 1e-4 and g.min() >= 0 and g[0, 0, 1, 0] == 0,
    )
    whole = "each of several equal winners gets the whole gradient, which multiplies it."
    signs = {whole: {"x.grad": np.array([[[[1.0, 1], [0, 1]]]])}}
    yield Case("the gradient of `max_pool2d` at a tie", code, {"x.grad": shared}, signs)


@project.stage(
    "p4_dropout",
    "Dropout",
    minutes=15,
    names=["nn.Dropout"],
    hints=[
        "Dropout is a product with a mask, which needs no gradient. So it needs no rule either.",
        "`rand` gives numbers from 0 to 1. What fraction of them are at least `p`?",
        "If a fraction `1 - p` of the elements survive, what must each be multiplied by, for the "
        "mean to stay as it was?",
    ],
)
def dropout(rng: Generator) -> Cases:
    """how many are dropped, the scale of the rest, the gradient, the seed, and both modes."""
    x, p = sample(rng, 2, 3), int(rng.integers(15, 36)) / 100
    start = "torch.manual_seed(0)\nx = torch.ones(100, 100, requires_grad=True)\n"
    dropped, kept = "(y.numpy() == 0).mean()", "np.unique(y.numpy())[1:]"
    for arguments, chance in [(f"{p}", p), ("", 0.5)]:
        code = f"{start}y = nn.Dropout({arguments})(x)"
        swapped = {"`p` is used as the chance of being kept.": {dropped: between(0.6, 0.9)}}
        expected: dict[str, Any] = {dropped: between(chance - 0.035, chance + 0.035)}
        yield Case("how many elements are dropped", code, expected, swapped if arguments else {})
        mistakes = {"the survivors are not scaled up.": {kept: np.ones(1)}}
        mistakes["the survivors are divided by `p`."] = {kept: np.array([1 / chance])}
        yield Case(
            "the elements that are kept", code, {kept: np.array([1 / (1 - chance)])}, mistakes
        )
    distinct = {
        f"len(np.unique(y.numpy(), axis={axis}).swapaxes(0, {axis}))": 100 for axis in (0, 1)
    }
    yield Case("the mask, which should differ in every row and column", code, distinct)
    code = f"{start}y = nn.Dropout({p})(x)\n(y * 3).sum().backward()"
    expected = {"np.allclose(x.grad.numpy(), 3 * y.numpy())": True, "x.numpy().min()": 1.0}
    yield Case("the gradient of dropout", code, expected)
    ratios = f"np.unique((nn.Dropout()({x} * torch.ones(20, 2, 3)) / {x}).numpy().round(3))"
    yield Case(
        "dropout of other numbers than 1", "torch.manual_seed(0)", {ratios: np.array([0.0, 2])}
    )
    yield repeatable("dropout", "layer(torch.ones(99)).numpy()", "layer = nn.Dropout()")
    yield keeps_float32("nn.Dropout(0.3)(x)", "x = torch.ones(4)")
    yield from operation(rng, "nn.Dropout(0.0)(x)", lambda x: x, {"x": x})
    setup = "model = nn.Sequential(nn.Dropout()).eval()"
    yield from operation(
        rng, "model(x)", lambda x: x, {"x": x}, setup=setup, about="dropout in `eval`"
    )


def normalized(
    x: Node, axes: Any, eps: float = 1e-5, constant: bool = False, correction: float = 1
) -> Node:
    """Standardise over some axes. `constant` and `correction` make the two classic mistakes."""
    source = mg.stop_gradient(x) if constant else x
    mean, variance = mg.mean(source, axes, True), mg.var(source, axes, True)
    return (x - mean) / mg.sqrt(variance * correction + eps)


def by_channel(values: Any) -> Any:
    """Give a number for each channel the axes that it needs beside images."""
    return values[:, None, None]


@project.stage(
    "p4_batch_norm",
    "Batch norm",
    minutes=40,
    names=["nn.BatchNorm2d", "nn.Module.register_buffer"],
    hints=[
        "First write the training mode from `mean`, `-`, `*` and `**`, over the axes (0, 2, 3) "
        "with `keepdim=True`. Its gradient is then right by construction, and you can test the "
        "rule that you derive against it.",
        "The running averages are no part of the graph. Update them from plain arrays, or inside "
        "`no_grad`. For buffers, keep a set of their names, and have `state_dict` look for those.",
        "Let z be the standardised values and g their gradient. The rule has three terms: g "
        "itself, less the mean of g, less z times the mean of g·z. All that is divided by the "
        "same square root as on the way forward.",
    ],
)
def batch_norm(rng: Generator) -> Cases:
    """buffers, values and gradients in both modes, the running averages, and memory."""
    b, axes, shape = sample(rng, 2), (0, 2, 3), (2, 2, 1, 3)
    code = (
        f'part = nn.Linear(1, 1)\npart.register_buffer("total", {b})\nmodel = nn.Sequential(part)\n'
    )
    expected: dict[str, Any] = {"part.total": b.value, NAMES: ["0.bias", "0.weight"]}
    expected["sorted(model.state_dict())"] = ["0.bias", "0.total", "0.weight"]
    yield Case("`register_buffer`", code, expected)
    loading = 'model.load_state_dict({**model.state_dict(), "0.total": torch.ones(2)})'
    yield Case("loading a buffer", code + loading, {"part.total": np.ones(2)})
    expected = {'model.state_dict()["0.total"]': np.ones(2)}
    yield Case("a buffer that is replaced", f"{code}part.total = torch.ones(2)", expected)
    expected = {"model.weight": np.ones(2), "model.bias": np.zeros(2), NAMES: ["bias", "weight"]}
    expected |= {"model.running_mean": np.zeros(2), "model.running_var": np.ones(2)}
    expected['{"running_mean", "running_var"} <= set(model.state_dict())'] = True
    yield Case("a new `BatchNorm2d`", "model = nn.BatchNorm2d(2)", expected)
    mistakes: dict[str, Formula] = {
        RUNNING_IN_TRAINING: lambda x: x * 1,
        f"{RUNNING_IN_TRAINING} It is only `eval` that wants the averages.": lambda x: (
            (x - 0.1 * mg.mean(x, axes, True)) / mg.sqrt(0.9 + 0.12 * mg.var(x, axes, True))
        ),
        "the variance is divided by n - 1. Only `running_var` wants that.": lambda x: normalized(
            x, axes, correction=6 / 5
        ),
        "the mean is over the batch alone, and not its rows and columns.": lambda x: normalized(
            x, 0
        ),
        "the channels are mixed together.": lambda x: normalized(x, None),
        CONSTANT_STATISTICS: lambda x: normalized(x, axes, constant=True),
    }
    call, inputs = "nn.BatchNorm2d(2)(x)", {"x": shape}
    yield from operation(rng, call, lambda x: normalized(x, axes), inputs, mistakes=mistakes)
    yield from operation(
        rng,
        "layer(x)",
        lambda w, b, x: normalized(x, axes, 0.5) * by_channel(w) + by_channel(b),
        {"layer.weight": (2,), "layer.bias": (2,), "x": (2, 2, 2, 2)},
        setup="layer = nn.BatchNorm2d(2, eps=0.5)",
        about="`BatchNorm2d` with a weight, a bias and an `eps`",
    )
    tiny = given(sample(rng, *shape).value.round(1) / 500)
    yield operation(
        rng, call, lambda x: normalized(x, axes), {"x": tiny}, about="the default `eps`"
    )[0]
    yield keeps_float32(call, f"x = {sample(rng, *shape)}")
    x = sample(rng, *shape)
    mean, variance = x.value.mean(axes), x.value.var(axes, ddof=1)
    for arguments, momentum, steps in [("", 0.1, 1), (", momentum=0.25", 0.25, 2)]:
        code = f"layer = nn.BatchNorm2d(2{arguments})\nx = {x.leaf}\n" + "layer(x)\n" * steps
        old, swapped = (1 - momentum) ** steps, momentum**steps
        averages = {"layer.running_mean": (1 - old) * mean}
        averages["layer.running_var"] = old + (1 - old) * variance
        signs = {
            "`momentum` weights the old average. In PyTorch it weights the new batch.": {
                "layer.running_mean": (1 - swapped) * mean
            },
            "`running_var` follows the variance over n. It should follow that over n - 1.": {
                "layer.running_var": old + (1 - old) * variance * 5 / 6
            },
        }
        flags = {
            "layer.running_mean.requires_grad": False,
            "layer.running_var.requires_grad": False,
        }
        yield Case("the running averages", code, averages | flags, signs)
    code = code.replace("layer(x)\n" * 2, "with torch.no_grad():\n    layer(x)\n    layer(x)")
    yield Case("the running averages inside `no_grad`", code, averages)
    m, v = sample(rng, 2), sample(rng, 2, positive=True)
    setup = f"layer = nn.BatchNorm2d(2, eps=0.5).eval()\nlayer.running_mean.copy_({m})\n"
    setup += f"layer.running_var.copy_({v})"
    scale = by_channel(value_of(lambda v: 1 / mg.sqrt(v + 0.5), v.value))
    yield from operation(
        rng,
        "layer(x)",
        lambda w, b, x: (x - by_channel(m.value)) * scale * by_channel(w) + by_channel(b),
        {"layer.weight": (2,), "layer.bias": (2,), "x": shape},
        setup=setup,
        about="`BatchNorm2d` in `eval`",
        mistakes={
            "in `eval` it uses the batch's own statistics.": lambda w, b, x: (
                normalized(x, axes, 0.5) * by_channel(w) + by_channel(b)
            )
        },
    )
    unchanged = {"layer.running_mean": m.value, "layer.running_var": v.value}
    yield Case("the running averages, which `eval` should leave", f"{setup}\nlayer({x})", unchanged)
    setup = "layer = nn.BatchNorm2d(2)\nx = nn.Parameter(torch.randn(2, 2, 50, 50))"
    yield frees_memory("the memory that batch norm uses", setup, "layer(x * 2).sum().backward()")


@project.stage(
    "p4_hooks",
    "Looking inside",
    minutes=15,
    names=["nn.Module.register_forward_hook"],
    hints=[
        "This is why we call `model(x)` and never `model.forward(x)`: `__call__` has room to do "
        "something afterwards.",
        "Each module needs its own collection of hooks, made in `Module.__init__`.",
        "The handle can be a tiny class that remembers the collection and its own entry in it.",
    ],
)
def hooks(rng: Generator) -> Cases:
    """what a hook is given, several hooks, hooks on inner modules, and removing one."""
    x = sample(rng, 3)
    start = f"model = nn.Sequential(nn.Tanh(), nn.ReLU())\nx, seen = {x}, []\n"
    bent = np.tanh(x.value)
    code = f"{start}model[0].register_forward_hook(lambda *given: seen.append(given))\ny = model(x)"
    expected = {"len(seen)": 1, "seen[0][0] is model[0]": True, "seen[0][1]": [x.value]}
    expected |= {"seen[0][2]": bent, "y": np.maximum(bent, 0)}
    signs = {
        "the hook is never called. Does `Sequential` call `forward` directly?": {"len(seen)": 0},
        "all modules share one collection of hooks.": {"len(seen)": 3},
    }
    yield Case("a hook on an inner module", code, expected, signs)
    start += "".join(
        f'{name} = model.register_forward_hook(lambda *_: seen.append("{name}"))\n'
        for name in ("first", "second")
    )
    yield Case("two hooks", f"{start}model(x)\nmodel(x)", {"seen": ["first", "second"] * 2})
    for removed, left in [("first", "second"), ("second", "first")]:
        yield Case("removing a hook", f"{start}{removed}.remove()\nmodel(x)", {"seen": [left]})
    code = f'{start}first.remove()\nmodel.register_forward_hook(lambda *_: seen.append("third"))\n'
    yield Case("a hook that is added later", f"{code}model(x)", {"seen": ["second", "third"]})
