"""Seeded inputs for the projects' checks, and minigrad's results on them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import minigrad as mg
from minigrad.course.stages.cases import Case, Satisfies
from minigrad.graph import Array, Node

Generator = np.random.Generator
Cases = Iterator[Case]
Formula = Callable[..., Any]

MOST_WRITTEN_OUT = 18
# No 0 or 1, which hide a missing factor, and no two alike, which hide a mixed-up pair.
TENTHS = [n / 10 for n in range(2, 26) if n not in (10, 20)]

OVERWRITTEN = (
    "a value that is used twice keeps only one of its contributions. Is its gradient overwritten, "
    "where it should be added to?"
)
IGNORES_GRAD = (
    "the rule gives only the local slope. The chain rule multiplies that by the gradient of the "
    "result."
)
NOT_UNDONE = (
    "a broadcast is not undone. A gradient has the shape of its tensor, so sum it over the axes "
    "that were added or stretched."
)
KEPT_ALIVE = (
    "something keeps the graphs of earlier steps alive. Look for a tensor with a history in "
    "whatever outlasts a step: a list, a running total, an average or a parameter."
)


@dataclass
class Sample:
    """An array, and the source code that makes it. In an f-string it is a tensor."""

    value: Array
    source: str

    def __str__(self) -> str:
        return f"torch.tensor({self.source})"

    @property
    def leaf(self) -> str:
        """The source code of a tensor that needs a gradient."""
        return f"torch.tensor({self.source}, requires_grad=True)"


def given(values: Any) -> Sample:
    """Return a sample with these very numbers."""
    return Sample(np.array(values), repr(np.array(values).tolist()))


def sample(rng: Generator, *shape: int, positive: bool = False) -> Sample:
    """Draw an array. A small one has round numbers of both signs, for working by hand."""
    size = math.prod(shape)
    if size > MOST_WRITTEN_OUT:
        seed = int(rng.integers(1000))
        source = f"np.random.default_rng({seed}).standard_normal({shape}, np.float32)"
        value = np.random.default_rng(seed).standard_normal(shape, np.float32)
        return Sample(value.astype(float), source)
    signs = 1 if positive else rng.permutation(np.resize([1, -1], size))
    return given((signs * rng.choice(TENTHS, size, replace=False)).reshape(shape))


def value_of(formula: Formula, *inputs: Any) -> Array:
    """Return what a function of nodes gives for some arrays."""
    return np.asarray(mg.Executor(formula(*map(mg.constant, inputs))).run())


def gradients_of(formula: Formula, seed: Any, *inputs: Any) -> list[Array]:
    """Return the gradient of `(formula(*inputs) * seed).sum()` by each input."""
    nodes: list[Node] = [mg.Variable(f"x{n}") for n in range(len(inputs))]
    grads = mg.gradients(mg.sum(formula(*nodes) * seed), nodes)
    return list(mg.Executor(grads).run(dict(zip(nodes, inputs, strict=True))))


def operation(
    rng: Generator,
    expression: str,
    formula: Formula,
    inputs: Mapping[str, Sample | tuple[int, ...]],
    *,
    setup: str = "",
    about: str = "",
    mistakes: Mapping[str, Formula] = {},
) -> list[Case]:
    """Return two cases: one for the value of an expression, and one for its gradients.

    `inputs` gives each name a sample or a shape. A dotted name is a parameter of a layer that
    `setup` makes. `formula` does the same in minigrad, and so does each of `mistakes`, wrongly.
    """
    samples = {n: x if isinstance(x, Sample) else sample(rng, *x) for n, x in inputs.items()}
    arrays, about = [each.value for each in samples.values()], about or f"`{expression}`"
    result = value_of(formula, *arrays)
    seed = sample(rng, *result.shape)

    def code(as_leaves: bool) -> str:
        lines = [
            f"{name} = nn.Parameter({x})"
            if "." in name
            else f"{name} = {x.leaf if as_leaves else x}"
            for name, x in samples.items()
        ]
        return "\n".join([setup, *lines, f"y = {expression}"])

    def gradients(formula: Formula, seed: Array) -> dict[str, Array]:
        grads = gradients_of(formula, seed, *arrays)
        return {f"{name}.grad": grad for name, grad in zip(samples, grads, strict=True)}

    wrong = {text: value_of(each, *arrays) for text, each in mistakes.items()}
    forward = Case(about, code(False), {"y": result}, {t: {"y": y} for t, y in wrong.items()})
    expected = gradients(formula, seed.value)
    # A wrong formula that has the right value stands for a wrong rule.
    signs: dict[str, Mapping[str, Any]] = {
        text: gradients(mistakes[text], seed.value)
        for text, y in wrong.items()
        if y.shape == result.shape and np.allclose(y, result)
    }
    signs[IGNORES_GRAD] = gradients(formula, np.ones_like(result))
    backward = f"{code(True)}\n(y * {seed}).sum().backward()"
    return [forward, Case(f"the gradient of {about}", backward, expected, signs)]


def keeps_float32(expression: str, setup: str) -> Case:
    """Return a case in which an expression on float32 tensors must give float32."""
    diagnosis = (
        "a float64 has crept in, and NumPy has widened the result. `np.zeros`, `np.sqrt(2)`, an "
        "array of integers and an array made from a plain number can each do that."
    )
    dtype = "y.numpy().dtype.name"
    code = f"{setup}\ny = {expression}"
    return Case("the type of a result", code, {dtype: "float32"}, {diagnosis: {dtype: "float64"}})


def frees_memory(about: str, setup: str, step: str, diagnosis: str = KEPT_ALIVE) -> Case:
    """Return a case in which repeating a step on arrays of 40 kB must not pile them up."""
    body = "\n".join(f"    {line}" for line in step.splitlines())
    code = (
        f"import gc, tracemalloc\n{setup}\ntracemalloc.start()\nheld = []\n"
        f"for step in range(12):\n{body}\n    if step in (1, 11):\n        gc.collect()\n"
        "        held.append(tracemalloc.get_traced_memory()[0])\ntracemalloc.stop()\n"
        "bytes_gained_in_a_step = (held[1] - held[0]) // 10"
    )
    gain = "bytes_gained_in_a_step"
    signs = {gain: between(20_000, math.inf)}
    return Case(
        about, code, {gain: Satisfies("close to 0", lambda n: n < 20_000)}, {diagnosis: signs}
    )


def between(low: float, high: float) -> Satisfies:
    """Expect a number in a range."""
    return Satisfies(f"from {low:.3g} to {high:.3g}", lambda x: (low <= x) & (x <= high))


def has_shape(*shape: int) -> Satisfies:
    """Expect an array of a shape, whatever it holds."""
    return Satisfies(f"an array of shape {shape}", lambda x: x.shape == shape)
