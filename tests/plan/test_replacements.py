"""A plan learns what it needs from each op, and lets no replacement change a type."""

import numpy as np
import pytest

import minigrad as mg
from minigrad.graph import Node
from minigrad.ops.arithmetic import Elementwise
from minigrad.plan.backend.replacements import kernels_of
from minigrad.precision import FLOAT64, input_types
from minigrad.replaceable import SLOTS, replacing
from tests.ops.cases import CASES


def replaceables_reached(op, inputs):
    reached = set()

    def watched(function):
        return lambda *args: reached.add(function) or SLOTS[function].original(*args)

    with replacing({slot: watched(function) for function, slot in SLOTS.items()}):
        op.forward(*inputs)
    return reached


def test_the_kernels_that_are_found_for_an_op_are_those_that_it_calls():
    reached, found = {}, {}
    for case in CASES:
        output, feeds = case.graph()
        first = mg.gradients(mg.sin(output), feeds)
        values = mg.Executor([output, *mg.gradients(mg.sin(first[0]), feeds)]).values(feeds)
        for node in filter(lambda node: node.op, values):
            types = input_types(node.op, [values[x].dtype for x in node.inputs], FLOAT64)
            inputs = [values[x].astype(dtype) for x, dtype in zip(node.inputs, types, strict=True)]
            reached.setdefault(node.name, set()).update(replaceables_reached(node.op, inputs))
            found[node.name] = kernels_of(type(node.op), *map(type, vars(node.op).values()))
    assert reached == found and len(found["max_unpool"]) > 3


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_no_rule_of_the_planner_uses_a_replaceable_operator(case):
    output, feeds = case.graph(dtype=np.float32)
    outputs = [output, *mg.gradients(output, feeds)]
    operators = [SLOTS[each] for each in vars(Node).values() if callable(each) and each in SLOTS]
    with replacing(dict.fromkeys(operators, pytest.fail)):
        results = mg.prepare(outputs, feeds).run(feeds)
    assert operators and {result.dtype for result in results} == {np.dtype(np.float32)}


class Hinge(Elementwise, pure=True):
    def forward(self, x):
        return np.where((x > -1) & (x < 1), np.clip(x, 0, 0.5), (x > 0) * 0.5 * x)


class Sinc(Elementwise, pure=True):
    def forward(self, x):
        return np.sinc(x)


class Noise(mg.ops.activations.Relu):
    def forward(self, x):
        return x + np.random.default_rng().random()


@pytest.mark.parametrize(("op", "is_traced"), [(Hinge(), True), (Sinc(), False)])
def test_a_pure_elementwise_op_runs_as_its_numpy_calls_if_they_can_be_followed(op, is_traced):
    x, value = mg.Variable("x"), np.linspace(-2, 2, 17, dtype=np.float32)
    plan = mg.prepare(op(x), {x: value})
    np.testing.assert_array_equal(plan.run({x: value}), op.forward(value).astype("f4"), strict=True)
    assert (op.name not in str(plan)) == is_traced


def test_purity_is_not_inherited():
    plan = mg.prepare([Noise()(mg.constant(0.0)) for _ in range(2)])
    assert len({float(value) for _ in range(2) for value in plan.run()}) == 4
