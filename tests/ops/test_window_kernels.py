"""A plan decides from an op's `kernels` whether it must call the op as it is."""

import numpy as np
import pytest

import minigrad as mg
from minigrad.graph import toposort
from minigrad.ops.convolution import Convolution
from minigrad.ops.pooling import Pooling
from minigrad.replaceable import SLOTS, replacing


def replaceables_reached(op, inputs):
    reached = set()

    def watched(function):
        def call(*args):
            reached.add(function)
            return SLOTS[function].original(*args)

        return call

    with replacing({slot: watched(function) for function, slot in SLOTS.items()}):
        op.forward(*inputs)
    return reached - {type(op).forward}


@pytest.mark.parametrize("kind", [*Convolution.__subclasses__(), *Pooling.__subclasses__()])
def test_an_op_lists_just_the_replaceable_functions_that_it_reaches(kind):
    rng = np.random.default_rng(0)
    leaves = [mg.constant(rng.normal(size=shape)) for shape in [(1, 2, 6, 6), (2, 2, 3, 3)]]
    maps = mg.conv2d(*leaves, padding=1)
    first = mg.gradients(
        mg.avg_pool2d(mg.max_pool2d(maps, 2, padding=1), 2, padding=1) ** 2, leaves
    )
    outputs = [*first, *mg.gradients(first[0] ** 2, leaves)]
    node = next(node for node in toposort(outputs) if type(node.op) is kind)
    inputs = mg.Executor(list(node.inputs)).run()
    assert replaceables_reached(node.op, inputs) == set(kind.kernels)
