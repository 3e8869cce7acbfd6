"""How each op is written in PyTorch, which is stricter than NumPy about types and slices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.codegen.batch import BatchSize, Positions
from minigrad.codegen.capture import Graph
from minigrad.codegen.layers import SHARED_LAYERS
from minigrad.codegen.layout import Setting, literal
from minigrad.codegen.steps import COMPARISON, PRODUCT, Spelling
from minigrad.codegen.targets.minigrad import Speller, call, gaps, is_number, subscript
from minigrad.graph import DType, Node, Stored
from minigrad.ops.arithmetic import Comparison, Where
from minigrad.ops.convolution import Conv2d
from minigrad.ops.effects import RandomMask
from minigrad.ops.indexing import INDICES, MASK
from minigrad.ops.joining import Concatenate
from minigrad.ops.products import Matmul
from minigrad.ops.reductions import Count
from minigrad.shapes import axes_of

CASTS = {2: "half", 4: "float", 8: "double"}
TEMPLATES = {
    "broadcast_like": "{0:6}.expand_as({1})",
    "equal": "torch.eq({0}, {1})",
    "reshape_like": "{0:6}.reshape_as({1})",
    "softplus": "F.softplus({0})",
    "stop_gradient": "{0:6}.detach()",
    "sum_like": "{0:6}.sum_to_size({1:6}.shape)",
}


def value_types(graph: Graph) -> dict[Node, DType]:
    """Return the type of each node's value. Arithmetic gives floats, as it does in minigrad."""
    types = dict(zip(graph.inputs, graph.input_types, strict=True))
    for node in graph.order:
        if isinstance(node, Stored):
            types[node] = node.data.dtype
        elif isinstance(node.op, Comparison | RandomMask):
            types[node] = np.dtype(bool)
        elif isinstance(node.op, Count | BatchSize | Positions):
            types[node] = np.dtype(np.int64)
        elif node.op is not None:
            data = node.inputs if isinstance(node.op, Concatenate) else node.inputs[:1]
            kept = {types[source] for source in data} if node.op.keeps_integers else {graph.dtype}
            types[node] = np.result_type(*kept)
    return types


class TorchSpeller(Speller):
    """Writes ops for PyTorch."""

    target, prefix, functional, value_type = "PyTorch", "torch", "F", "torch.Tensor"
    layers = SHARED_LAYERS
    imports = (
        ("torch", "import torch"),
        ("F", "import torch.nn.functional as F"),
        ("nn", "from torch import nn"),
    )

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.types = value_types(graph)
        self.lone_number = f"torch.tensor({{N}}, dtype=torch.{self.dtype})"
        self.has_counted_axes = False

    def rank(self, node: Node) -> int:
        """Return a node's number of axes, on which the source depends from now on."""
        self.has_counted_axes = True
        # It is unknown only after a mask, which mostly leaves one.
        return 1 if node.shape is None else len(node.shape)

    def input_shapes(self) -> Sequence[Any]:
        if not self.has_counted_axes:
            return self.graph.shapes
        pairs = zip(self.graph.inputs, self.graph.shapes, strict=True)
        return [shape or (None,) * self.rank(node) for node, shape in pairs]

    def input_conversions(self, names: list[str]) -> list[str]:
        # PyTorch keeps to integers, which wrap around. Only a product with weights refuses them.
        cast = CASTS[self.dtype.itemsize]
        exposed: set[Node] = set()
        for node in reversed(self.graph.order):
            refuses = isinstance(node.op, Conv2d | Matmul) and isinstance(node.inputs[1], Stored)
            if node.op and not refuses and (node in exposed or not node.op.keeps_integers):
                exposed.update(node.inputs)
        return [
            f"{name} = {name} if {name}.is_floating_point() else {name}.{cast}()"
            for name, node in zip(names, self.graph.inputs, strict=True)
            if self.types[node].kind == "f" and node in exposed
        ]

    def other_op(self, node: Node, name: str) -> str:
        if name not in TEMPLATES:
            raise self.refusal(node)
        return TEMPLATES[name]

    def wrapper(self, node: Node, position: int) -> str:
        op, source = node.op, node.inputs[position]
        if isinstance(source.op, BatchSize) or isinstance(op, BatchSize | Count):
            return ""
        if isinstance(op, Where) and position == 0:
            if is_number(source):
                return "torch.tensor(bool({N}))"
            return "" if self.types[source].kind == "b" else "{N:6}.bool()"
        if position in op.discrete:
            if is_number(source):
                return "" if op.name == "index" else "torch.tensor({N})"
            return self.as_indices(source)
        if is_number(source):
            peers = node.inputs[1:] if isinstance(op, Where) else node.inputs
            takes_numbers = op.symbol or isinstance(op, Where)
            return "" if takes_numbers and not all(map(is_number, peers)) else self.lone_number
        return "" if op.keeps_integers else self.as_floats(source)

    def as_floats(self, source: Node) -> str:
        """Return the wrapper that makes floats of a value, if it holds none."""
        return "" if self.types[source].kind == "f" else f"{{N:6}}.{CASTS[self.dtype.itemsize]}()"

    def as_indices(self, source: Node) -> str:
        """Return the wrapper that widens small integers, which PyTorch won't take as indices."""
        dtype = self.types[source]
        return "{N:6}.long()" if dtype.kind in "iu" and dtype != np.int64 else ""

    def layer_wrapper(self, layer: Any, source: Node) -> str:
        if isinstance(layer, nn.Embedding):
            return "torch.tensor({N})" if is_number(source) else self.as_indices(source)
        if is_number(source):
            return self.lone_number
        return "" if isinstance(layer, nn.Flatten) else self.as_floats(source)

    def zeros(self, shape: str, dtype: np.dtype[Any]) -> str:
        return f"torch.zeros({shape}{'' if dtype.kind == 'f' else f', dtype=torch.{dtype}'})"

    def conversion(self) -> str:
        return f"self.{CASTS[self.dtype.itemsize]}()"

    def write_positions(self, node: Node) -> str:
        return "torch.arange({0})"

    def write_concatenate(self, node: Node) -> str:
        return f"torch.cat([{gaps(len(node.inputs))}], dim={literal(node.op.axis)})"

    def write_softmax(self, node: Node) -> str:
        return call(f"torch.{node.op.name}", 1, Setting("dim", node.op.axis, None))

    def write_log_softmax(self, node: Node) -> str:
        return self.write_softmax(node)

    def write_sum(self, node: Node) -> str:
        axis, keepdims = node.op.axis, node.op.keepdims
        if axis == ():  # NumPy then reduces nothing, and PyTorch everything
            return "{0:6}.clone()"
        axis = axes_of(None, self.rank(node)) if axis is None and keepdims else axis
        function = "amax" if node.op.name == "max" else node.op.name
        settings = Setting("dim", axis, None), Setting("keepdim", bool(keepdims), False)
        return call(f"{{0:6}}.{function}", 0, *settings)

    def write_mean(self, node: Node) -> str:
        return self.write_sum(node)

    def write_max(self, node: Node) -> str:
        return self.write_sum(node)

    def write_count(self, node: Node) -> str:
        axis = node.op.axis
        if axis is None:
            return "torch.tensor({0:6}.numel())"
        sizes = [f"{{0:6}}.shape[{n}]" for n in (axis if isinstance(axis, tuple) else [axis])]
        return f"torch.tensor({' * '.join(sizes) or 1})"

    def write_flatten(self, node: Node) -> str:
        settings = (
            Setting("start_dim", node.op.start_axis),
            Setting("end_dim", node.op.end_axis, -1),
        )
        return call("torch.flatten", 1, *settings)

    def write_expand_dims(self, node: Node) -> str:
        axis = node.op.axis
        axes = sorted(axes_of(axis, self.rank(node))) if isinstance(axis, tuple) else [axis]
        return "{0:6}" + "".join(f".unsqueeze({n})" for n in axes)

    def write_lift(self, node: Node) -> str:
        return f"{{0:6}}.unsqueeze({node.op.axis})" if self.rank(node.inputs[1]) == 1 else "{0:6}"

    def write_transpose(self, node: Node) -> str:
        axes = axes_of(None, self.rank(node))[::-1] if node.op.axes is None else node.op.axes
        return f"{{0:6}}.permute{literal(axes)}" if len(axes) > 1 else "{0:6}"

    def write_matmul(self, node: Node) -> Spelling:
        a, b = node.inputs
        left = "{0:6}.mT" if node.op.transpose_a and self.rank(a) > 1 else "{0:3}"
        right = "{1:6}.mT" if node.op.transpose_b and self.rank(b) > 1 else "{1:4}"
        return Spelling(f"{left} @ {right}", [], PRODUCT)

    def write_random_mask(self, node: Node) -> Spelling:
        return Spelling(f"torch.rand_like({{0}}) < {literal(node.op.keep)}", [], COMPARISON)

    def write_index(self, node: Node) -> str:
        pattern, flips = list(node.op.pattern), ""
        for place, part in enumerate(pattern):
            if isinstance(part, tuple) and isinstance(part[2], int) and part[2] < 0:
                # PyTorch has no negative steps: reverse the axis, and count from its other end.
                flips += f".flip({self.axis_at(node, place)})"
                ends = [None if end is None else -1 - end for end in part[:2]]
                pattern[place] = (*ends, None if part[2] == -1 else -part[2])
            elif isinstance(part, int) and any(map(self.rank, node.inputs[1:])):
                pattern[place] = [part]  # NumPy counts it as an array when it orders the axes
        return "{0:6}" + flips + subscript(node, pattern)

    def axis_at(self, node: Node, place: int) -> int:
        """Return the axis that one part of an index is for: from the end, after an ellipsis."""
        widths, arrays = [], iter(node.inputs[1:])
        for part in node.op.pattern:
            source = next(arrays) if part in (INDICES, MASK) else node
            widths.append(self.rank(source) if part == MASK else int(part not in (None, ...)))
        return -sum(widths[place:]) if ... in node.op.pattern[:place] else sum(widths[:place])
