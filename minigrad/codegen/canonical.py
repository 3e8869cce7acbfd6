"""Copying a graph without the nodes that only watch or check, and with whole calls restored."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from minigrad.graph import Node, Op, toposort
from minigrad.nn.inputs import ChannelsFirst
from minigrad.ops.effects import Identity, StopGradient, Tap
from minigrad.ops.losses import CrossEntropy, Probabilities
from minigrad.ops.pooling import Averager
from minigrad.ops.products import Matmul
from minigrad.ops.reshaping import Transpose
from minigrad.shapes import Shape

# A replacement may return any valid order, and the same graph must always give the same text.
fixed_order = inspect.unwrap(toposort)


class Losses(CrossEntropy):
    """A whole call of `cross_entropy`, before the examples' losses are combined."""

    discrete = (1,)


@dataclass
class AdaptivePool(Op):
    """A whole call of `adaptive_avg_pool2d`."""

    size: tuple[int | None, int | None]

    def shape(self, images: Shape) -> Shape:
        return *images[:-2], self.size[0] or images[-2], self.size[1] or images[-1]


def node_in(scope: Any, op: Op, inputs: Sequence[Node]) -> Node:
    """Build a node as if the call `scope` had."""
    node = Node(op, inputs)
    node.scope = scope
    return node


def only_watches(op: Op) -> bool:
    """Tell whether an op hands on its first input and its gradient, and only watches or checks."""
    is_harmless = isinstance(op, Identity) and op.pure and not isinstance(op, StopGradient)
    return is_harmless or isinstance(op, Tap)


def whole_call(op: Op, inputs: list[Node]) -> tuple[Op, list[Node]]:
    """Recognise the last of several nodes that one public function builds."""
    if type(op) is ChannelsFirst:
        return Transpose(op.axes), inputs
    if type(op) is CrossEntropy and type(inputs[1].op) is Probabilities:
        return Losses(op.axis), [inputs[0], inputs[1].inputs[0]]
    if type(op) is Matmul and isinstance(inputs[1].op, Averager) and inputs[0].inputs:
        rows = inputs[0].inputs[0].op
        if isinstance(rows, Averager):
            return AdaptivePool((rows.parts, inputs[1].op.parts)), [inputs[1].inputs[0]]
    return op, inputs


def tidy(outputs: list[Node], fed: Mapping[Node, Node]) -> list[Node]:
    """Return the outputs of a tidy copy of a graph, in which `fed` replaces some nodes."""
    copies = dict(fed)
    for node in fixed_order(outputs):
        if node in copies:
            continue
        inputs = [copies[source] for source in node.inputs]
        if node.op is None:
            copies[node] = node
        elif only_watches(node.op):
            copies[node] = inputs[0]
        else:
            copies[node] = node_in(node.scope, *whole_call(node.op, inputs))
    return [copies[node] for node in outputs]
