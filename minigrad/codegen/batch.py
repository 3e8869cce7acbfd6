"""Freeing a graph from its example's batch size, by comparing it with a trace at another size."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad.codegen.canonical import node_in
from minigrad.codegen.capture import Graph, refill
from minigrad.codegen.equality import numbers, wiring
from minigrad.graph import Array, Constant, DType, Node, Op
from minigrad.ops.broadcasting import BroadcastTo
from minigrad.ops.indexing import Index
from minigrad.ops.reductions import Count
from minigrad.ops.reshaping import Reshape
from minigrad.shapes import is_known


class UnexplainedError(Exception):
    """Two traces differ in a way that no simple function of the batch size explains."""


class BatchSize(Count):
    """The length of the first axis, as a Python integer."""


class Positions(Op):
    """The numbers 0, 1, ... up to the batch size."""

    def result_type(self, *types: DType) -> DType:
        return np.dtype(int)


@dataclass
class BatchMultiple(Op):
    """The number `factor * batch`, or with `inverse` the number `factor / batch`."""

    factor: float
    inverse: bool


@dataclass(frozen=True)
class PerExample:
    """A size that is `count` times the batch size, which is the op's input number `operand`."""

    count: int
    operand: int

    def __repr__(self) -> str:
        return f"{{{self.operand}}}" + (f" * {self.count}" if self.count != 1 else "")


class Comparison:
    """Rewrites a graph, given the twin that its model builds for another batch size."""

    def __init__(self, graph: Graph, twin: Graph) -> None:
        self.graph, self.twin = graph, twin
        self.batch = node_in(None, BatchSize(), graph.inputs[:1])
        shapes: list[Any] = [graph.inputs[0].shape, twin.inputs[0].shape]
        self.size, self.other = shapes[0][0], shapes[1][0]

    def generalise(self) -> Graph:
        """Make whatever followed the batch size read it. This changes the graph's own nodes."""
        graph = self.graph
        if wiring(graph) != wiring(self.twin):
            raise UnexplainedError("it builds other ops")
        replaced: dict[Node, Node] = {}
        for node, twin in zip(graph.order, self.twin.order, strict=True):
            node.inputs = tuple(replaced.get(source, source) for source in node.inputs)
            if numbers(node) == numbers(twin):
                continue
            if isinstance(node, Constant) and isinstance(twin, Constant):
                replaced[node] = self.explain_constant(node, twin.data)
            elif isinstance(node.op, Reshape | BroadcastTo | Index):
                self.explain_sizes(node, twin)
            else:
                raise UnexplainedError(f"{node.name} has other settings")
        outputs = [replaced.get(node, node) for node in graph.outputs]
        return Graph(graph.inputs, refill(graph.result, outputs), graph.model)

    def explain_sizes(self, node: Node, twin: Node) -> None:
        """Write a size that varies as -1 where that will do, or else in terms of the batch."""
        if isinstance(node.op, Reshape) and is_known(node.shape) and is_known(twin.shape):
            sizes = [a if a == b else -1 for a, b in zip(node.shape, twin.shape, strict=False)]
            if sizes.count(-1) == 1 and len(node.shape) == len(twin.shape):
                node.op = Reshape(tuple(sizes))
                return
        name = "pattern" if isinstance(node.op, Index) else "target"
        varied = self.vary(getattr(node.op, name), getattr(twin.op, name), len(node.inputs))
        node.op, node.inputs = copy.copy(node.op), (*node.inputs, self.batch)
        setattr(node.op, name, varied)

    def vary(self, a: Any, b: Any, operand: int) -> Any:
        """Return `a`, a size or nested tuples of sizes, with `PerExample` where `b` differs."""
        if a == b:
            return a
        if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
            return tuple(self.vary(*pair, operand) for pair in zip(a, b, strict=True))
        if isinstance(a, int) and a % self.size == 0 and a // self.size * self.other == b:
            return PerExample(a // self.size, operand)
        raise UnexplainedError(f"a size of {a} becomes {b}")

    def explain_constant(self, node: Constant, twin: Array) -> Node:
        """Return a node that makes a constant's value for any batch size."""
        op, inputs = self.recipe(node.data, twin)
        # No shape rule can read a `PerExample`, so the op is put in after the node is built.
        made = node_in(node.scope, Positions(), [])
        made.op, made.inputs, made.shape = op, (*inputs, self.batch), node.shape
        return made

    def recipe(self, a: Array, b: Array) -> tuple[Op, list[Node]]:
        """Return the op that gives `a` for one batch size and `b` for the other, and its data."""
        if a.ndim == b.ndim == 0:
            if math.isclose(a / self.size, b / self.other):
                return BatchMultiple(float(a / self.size), False), []
            if math.isclose(a * self.size, b * self.other):
                return BatchMultiple(float(a * self.size), True), []
        elif all(np.array_equal(x, np.arange(n)) for x, n in [(a, self.size), (b, self.other)]):
            return Positions(), []
        elif a.ndim == b.ndim and a.size:
            target = self.vary(a.shape, b.shape, 1)
            piece = a[tuple(slice(1 if isinstance(n, PerExample) else None) for n in target)]
            if (a == piece).all() and (b == piece).all():
                return BroadcastTo(target), [Constant(piece)]
        raise UnexplainedError(f"a constant of shape {a.shape} takes other values")
