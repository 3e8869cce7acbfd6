"""How each op is written in PyTorch, which is stricter than NumPy about types and slices."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.codegen.batch import BatchSize
from minigrad.codegen.capture import Graph
from minigrad.codegen.layers import LAYERS
from minigrad.codegen.layout import Setting, literal
from minigrad.codegen.steps import Spelling
from minigrad.codegen.targets.minigrad import Speller, call, gaps, is_number, square_brackets
from minigrad.formulas import COMPARISON, PRODUCT
from minigrad.graph import DType, Node, Stored
from minigrad.ops.arithmetic import Where
from minigrad.ops.convolution import Conv2d
from minigrad.ops.indexing import INDICES, MASK
from minigrad.ops.losses import class_axis
from minigrad.ops.products import Matmul
from minigrad.ops.reductions import Count
from minigrad.precision import input_types, rounded_type
from minigrad.shapes import axes_of

CASTS = {2: "half", 4: "float", 8: "double"}


def value_types(graph: Graph) -> dict[Node, DType]:
    """Return the type of each node's value. Arithmetic gives floats, as it does in minigrad."""
    types = dict(zip(graph.inputs, graph.input_types, strict=True))
    for node in graph.order:
        if isinstance(node, Stored):
            types[node] = node.data.dtype
        elif node.op is not None:
            data = [types[x] for x in node.inputs if not isinstance(x.op, BatchSize)]
            result = node.op.result_type(*input_types(node.op, data or [graph.dtype], graph.dtype))
            types[node] = rounded_type(result, graph.dtype)
    return types


class TorchSpeller(Speller):
    """Writes ops for PyTorch."""

    target, prefix, functional, value_type = "PyTorch", "torch", "F", "torch.Tensor"
    layers = tuple(kind for kind in LAYERS if kind.in_pytorch)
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

    def function_call(self, node: Node) -> str:
        name, count = vars(type(node.op)).get("pytorch"), len(node.inputs)
        if name is None:
            raise self.refusal(node)
        # Every setting is written, since PyTorch's default may be another.
        settings = [Setting(n.replace("axis", "dim"), v, ...) for n, v in vars(node.op).items()]
        if name.startswith("."):
            return "{0:6}" + re.sub(r"\{0\}(, )?", "", call(name, count, *settings))
        return call(name, count, *settings)

    def wrapper(self, node: Node, position: int) -> str:
        op, source = node.op, node.inputs[position]
        if isinstance(source.op, BatchSize) or isinstance(op, Count):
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

    def write_losses(self, node: Node) -> str:
        (logits, target), axis = node.inputs, node.op.axis
        usual = class_axis(logits)
        moved = "" if axis == usual else f".movedim({axis}, {usual})"
        also = moved if moved and self.rank(target) == self.rank(logits) else ""
        return f'F.cross_entropy({{0:6}}{moved}, {{1:6}}{also}, reduction="none")'

    def write_sum_like(self, node: Node) -> str:
        return "{0:6}.sum_to_size({1:6}.shape)"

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
        return "{0:6}" + flips + square_brackets(node, pattern)

    def axis_at(self, node: Node, place: int) -> int:
        """Return the axis that one part of an index is for: from the end, after an ellipsis."""
        widths, arrays = [], iter(node.inputs[1:])
        for part in node.op.pattern:
            source = next(arrays) if part in (INDICES, MASK) else node
            widths.append(self.rank(source) if part == MASK else int(part not in (None, ...)))
        return -sum(widths[place:]) if ... in node.op.pattern[:place] else sum(widths[:place])
