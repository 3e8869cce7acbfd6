"""How each op is written in minigrad. `pytorch.py` says where PyTorch differs."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.codegen.batch import BatchMultiple, BatchSize, PerExample, Positions
from minigrad.codegen.canonical import AdaptivePool, Losses
from minigrad.codegen.capture import Graph
from minigrad.codegen.layers import LAYERS, shortest
from minigrad.codegen.layout import REQUIRED, Setting, literal, write_call
from minigrad.codegen.steps import Operand, Spelling
from minigrad.formulas import POWER, PRECEDENCE, least_precedence
from minigrad.graph import Constant, Node, Op, Variable
from minigrad.ops.arithmetic import Comparison
from minigrad.ops.effects import RandLike, RandnLike, RandomMask
from minigrad.ops.indexing import INDICES, MASK, subscript
from minigrad.ops.losses import class_axis
from minigrad.ops.windows import Sliding

ROLES = {"+": "offset", "-": "offset", "*": "factor", "/": "divisor", "**": "exponent"}
# How source can reach each op that `mg.ops` holds.
PATHS = {
    kind: f"mg.ops.{file}.{name}"
    for file, module in inspect.getmembers(ops, inspect.ismodule)
    for name, kind in inspect.getmembers(module, inspect.isclass)
    if issubclass(kind, Op) and kind.pure and inspect.getmodule(kind) is module
}
WRITABLE = {*PATHS, AdaptivePool, BatchMultiple, BatchSize, Losses, Positions}
WRITABLE |= {RandLike, RandnLike, RandomMask}


def is_number(node: Node) -> bool:
    """Tell whether a node is written as a literal."""
    return isinstance(node, Constant) and node.shape == ()


def gaps(count: int) -> str:
    """Return the template for some operands in a row."""
    return ", ".join(f"{{{position}}}" for position in range(count))


def call(function: str, count: int, *settings: Setting) -> str:
    """Return the template for a function of `count` operands and some settings."""
    operands = [Setting(str(position), None) for position in range(count)]
    return write_call(function, [*operands, *settings], {s.name: f"{{{s.name}}}" for s in operands})


def around(template: str, position: int, wrapper: str) -> str:
    """Put one gap of a template inside `wrapper`, where it is marked by the letter N."""
    if not wrapper:
        return template
    return re.sub(rf"\{{{position}(:\d)?\}}", wrapper.replace("N", str(position)), template)


def settings_of(op: Op) -> list[Setting]:
    """Return an op's settings, with their defaults."""
    return [Setting(n, value, getattr(type(op), n, REQUIRED)) for n, value in vars(op).items()]


def has_function(op: Op, count: int) -> bool:
    """Tell whether the public function of an op's name builds just that op from its settings."""
    inputs = tuple(Variable("x") for _ in range(count))
    try:
        node = getattr(ops, op.name)(*inputs, **vars(op))
    except (AttributeError, TypeError, ValueError):
        return False
    return type(node.op) is type(op) and (vars(node.op), node.inputs) == (vars(op), inputs)


class Speller:
    """Writes ops for minigrad. A method `write_name` gives the template of the op `name`."""

    target, prefix, functional, value_type = "minigrad", "mg", "mg", "mg.Node"
    layers = LAYERS
    lone_number = "mg.constant({N})"  # the wrapper that turns a number into a value of the graph
    imports = (
        ("mg", "import minigrad as mg"),
        ("np", "import numpy as np"),
        ("nn", "from minigrad import nn"),
    )

    def __init__(self, graph: Graph) -> None:
        self.graph, self.dtype = graph, graph.dtype

    def input_shapes(self) -> Sequence[Any]:
        """Return the shapes that the inputs must have, for all that has been spelt to be right."""
        return self.graph.shapes

    def input_conversions(self, names: list[str]) -> list[str]:
        """Write the statements that give the inputs the types that the source counts on."""
        return []

    def spell(self, node: Node, operand: Callable[[Node], Operand]) -> Spelling:
        """Write one computed node. `operand` says how to refer to each of its inputs."""
        operands = [operand(source) for source in node.inputs]
        role = ROLES.get(node.op.symbol, "value")
        operands = [o._replace(name=role) if isinstance(o, Setting) else o for o in operands]
        if type(node.op) not in WRITABLE:
            raise self.refusal(node)
        template, extra, precedence = self.outline(node)
        for position in range(len(operands)):
            template = around(template, position, self.wrapper(node, position))
        return Spelling(template, [*operands, *extra], precedence)

    def outline(self, node: Node) -> Spelling:
        """Return an op's template, with any operands that are not among its inputs."""
        op, name = node.op, node.op.name
        if name == "fixed_power":
            exponent = int(op.exponent) if float(op.exponent).is_integer() else op.exponent
            return Spelling("{0:6} ** {1:4}", [Setting("exponent", exponent)], POWER)
        if name in ("reshape", "broadcast_to"):
            if any(isinstance(size, PerExample) for size in op.target):
                return Spelling(f"{self.prefix}.{name}({{0}}, {literal(op.target)})", [])
            return Spelling(f"{self.prefix}.{name}({{0}}, {{1}})", [Setting("shape", op.target)])
        if method := getattr(self, f"write_{name}", None):
            written = method(node)
            return written if isinstance(written, Spelling) else Spelling(written, [])
        if op.symbol and not op.settings():
            operands = [f"{{{n}:{least_precedence(op.symbol, n)}}}" for n in range(2)]
            return Spelling(op.spell(*operands), [], PRECEDENCE[op.symbol])
        return Spelling(self.function_call(node), [])

    def function_call(self, node: Node) -> str:
        """Write an op by its function or, for one that only gradients use, by its class."""
        op, count = node.op, len(node.inputs)
        if has_function(op, count):
            return call(f"mg.{op.name}", count, *settings_of(op))
        sliding = f"mg.ops.windows.Sliding{literal(getattr(op, 'sliding', ()))}"
        made = write_call(PATHS[type(op)], settings_of(op), {"sliding": sliding})
        return f"{made}({gaps(count)})"

    def refusal(self, node: Node) -> Exception:
        """Explain that an op has no spelling."""
        place = "" if node.scope is None else f", used in {node.scope},"
        return NotImplementedError(
            f"The op {type(node.op).__name__}{place} can't be written as {self.target} source. "
            "Build it from minigrad's public functions, or leave it out of the graph."
        )

    def wrapper(self, node: Node, position: int) -> str:
        """Return what must be written around an input, if anything."""
        # Python would work out `2 ** 3` by itself, and it can't index a number.
        values = [source for n, source in enumerate(node.inputs) if n not in node.op.discrete]
        is_plain = node.op.symbol and all(map(is_number, values))
        return self.lone_number if position == 0 and is_plain else ""

    def layer_wrapper(self, layer: Any, source: Node) -> str:
        """Return what must be written around the input of a layer, if anything."""
        return self.lone_number if is_number(source) else ""

    def zeros(self, shape: str, dtype: np.dtype[Any]) -> str:
        """Write an array for a parameter or a buffer, which loading will fill."""
        return f"np.zeros({shape})" if dtype.kind == "f" else f'np.zeros({shape}, "{dtype}")'

    def conversion(self) -> str:
        """Write the statement that gives a model's weights their type."""
        return f'self.astype("{self.dtype}")'

    def write_batch_size(self, node: Node) -> str:
        return "{0:6}.shape[0]"

    def write_positions(self, node: Node) -> str:
        return "mg.constant(np.arange({0}))"

    def write_batch_multiple(self, node: Node) -> str:
        number = f"{literal(node.op.factor)} {'/' if node.op.inverse else '*'} {{0}}"
        return self.lone_number.replace("{N}", number)

    def write_concatenate(self, node: Node) -> str:
        return f"mg.concatenate([{gaps(len(node.inputs))}], axis={literal(node.op.axis)})"

    def write_losses(self, node: Node) -> str:
        axis = Setting("axis", node.op.axis, class_axis(node.inputs[0]))
        return call("mg.cross_entropy", 2, Setting("reduction", "none", "mean"), axis)

    def write_adaptive_pool(self, node: Node) -> str:
        size = Setting("output_size", shortest("output_size", node.op.size))
        return call(f"{self.functional}.adaptive_avg_pool2d", 1, size)

    def write_conv2d(self, node: Node) -> str:
        groups = Setting("groups", node.op.groups, 1)
        return call(f"{self.functional}.conv2d", 2, *moves(node.op.sliding, 1), groups)

    def write_conv_transpose2d(self, node: Node) -> str:
        extra = Setting("output_padding", shortest("output_padding", node.op.output_padding), 0)
        settings = *moves(node.op.sliding, 1), extra, Setting("groups", node.op.groups, 1)
        return call(f"{self.functional}.conv_transpose2d", 2, *settings)

    def write_max_pool2d(self, node: Node) -> str:
        kernel = shortest("kernel_size", node.op.kernel)
        settings = [Setting("kernel_size", kernel), *moves(node.op.sliding, kernel)]
        return call(f"{self.functional}.{node.op.name}", 1, *settings)

    def write_avg_pool2d(self, node: Node) -> str:
        return self.write_max_pool2d(node)

    def write_index(self, node: Node) -> str:
        return "{0:6}" + square_brackets(node, node.op.pattern)


def moves(sliding: Sliding, usual_stride: Any) -> list[Setting]:
    """Return the settings that say how a window moves."""
    defaults = {"stride": usual_stride, "padding": 0, "dilation": 1}
    return [Setting(n, shortest(n, getattr(sliding, n)), usual) for n, usual in defaults.items()]


def square_brackets(node: Node, pattern: Any) -> str:
    """Return the template for the key of an indexing node."""
    indices = []
    for n, kind in enumerate([part for part in pattern if part in (INDICES, MASK)], start=1):
        # minigrad knows a mask by the comparison that made it.
        is_hidden = kind == MASK and not isinstance(node.inputs[n].op, Comparison)
        indices.append(f"{{{n}:2}} > 0" if is_hidden else f"{{{n}}}")
    return subscript(pattern, indices)
