"""How each op is written in minigrad. `pytorch.py` says where PyTorch differs."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad.codegen.batch import PerExample
from minigrad.codegen.capture import Graph
from minigrad.codegen.layers import LAYERS, shortest
from minigrad.codegen.layout import Setting, literal, write_call
from minigrad.codegen.steps import ATOM, COMPARISON, POWER, PRODUCT, SIGN, SUM, Operand, Spelling
from minigrad.graph import Constant, Node, Op
from minigrad.nn.inputs import ChannelsFirst
from minigrad.ops.arithmetic import Comparison
from minigrad.ops.effects import Commit
from minigrad.ops.indexing import INDICES, MASK
from minigrad.ops.windows import Sliding

BINDINGS = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "@": PRODUCT, "**": POWER}
BINDINGS |= dict.fromkeys(["<", "<=", ">", ">="], COMPARISON)
ROLES = {"+": "offset", "-": "offset", "*": "factor", "/": "divisor", "**": "exponent"}
FUNCTIONS = {
    "abs", "cos", "exp", "log", "maximum", "minimum", "ones_like", "relu", "sigmoid", "sin",
    "sqrt", "tanh", "where", "zeros_like",
}  # fmt: skip
# Ops whose function takes the op's own settings, as keywords.
CONFIGURED = {
    "broadcast_like", "count", "equal", "expand_dims", "flatten", "log_softmax", "matmul", "max",
    "mean", "random_mask", "reshape_like", "softmax", "softplus", "stop_gradient", "sum",
    "sum_like", "transpose",
}  # fmt: skip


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


def infix(symbol: str) -> Spelling:
    """Spell an operator. Most group from the left, `**` from the right, comparisons not at all."""
    level = BINDINGS[symbol]
    left, right = {POWER: (ATOM, SIGN), COMPARISON: (SUM, SUM)}.get(level, (level, level + 1))
    return Spelling(f"{{0:{left}}} {symbol} {{1:{right}}}", [], level)


def name_of(op: Op) -> str:
    """Return the name under which an op is spelt. Somebody else's op has none."""
    if type(op) is ChannelsFirst:
        return "transpose"
    is_ours = type(op).__module__.startswith(("minigrad.ops.", "minigrad.codegen."))
    return op.name if is_ours and not isinstance(op, Commit) else ""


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
        template, extra, binding = self.outline(node, name_of(node.op))
        for position in range(len(operands)):
            template = around(template, position, self.wrapper(node, position))
        return Spelling(template, [*operands, *extra], binding)

    def outline(self, node: Node, name: str) -> Spelling:
        """Return an op's template, with any operands that are not among its inputs."""
        op = node.op
        if name == "fixed_power":
            exponent = int(op.exponent) if float(op.exponent).is_integer() else op.exponent
            return Spelling("{0:6} ** {1:4}", [Setting("exponent", exponent)], POWER)
        if name in ("reshape", "broadcast_to"):
            if any(isinstance(size, PerExample) for size in op.target):
                return Spelling(f"{self.prefix}.{name}({{0}}, {literal(op.target)})", [])
            return Spelling(f"{self.prefix}.{name}({{0}}, {{1}})", [Setting("shape", op.target)])
        if name == "negate":
            return Spelling("-{0:5}", [], SIGN)
        if method := getattr(self, f"write_{name}", None):
            written = method(node)
            return written if isinstance(written, Spelling) else Spelling(written, [])
        if name in FUNCTIONS:
            return Spelling(call(f"{self.prefix}.{name}", len(node.inputs)), [])
        if name and op.symbol and not op.settings():
            return infix(op.symbol)
        return Spelling(self.other_op(node, name), [])

    def other_op(self, node: Node, name: str) -> str:
        """Write an op by its function or, for one that only gradients use, by its class."""
        op, count = node.op, len(node.inputs)
        if not name:
            raise self.refusal(node)
        fields = dataclasses.fields(op) if dataclasses.is_dataclass(op) else ()
        settings = [Setting(f.name, getattr(op, f.name), f.default) for f in fields]
        if name in CONFIGURED:
            return call(f"mg.{name}", count, *settings)
        sliding = f"mg.ops.windows.Sliding{literal(getattr(op, 'sliding', ()))}"
        path = f"{type(op).__module__.replace('minigrad', 'mg', 1)}.{type(op).__name__}"
        return f"{write_call(path, settings, {'sliding': sliding})}({gaps(count)})"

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
        is_plain_arithmetic = node.op.symbol and all(map(is_number, node.inputs))
        is_indexed = node.op.name == "index" and is_number(node.inputs[0])
        return self.lone_number if position == 0 and (is_plain_arithmetic or is_indexed) else ""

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
        return f'{self.functional}.cross_entropy({{0}}, {{1}}, reduction="none")'

    def write_adaptive_pool(self, node: Node) -> str:
        size = Setting("output_size", shortest("output_size", node.op.size))
        return call(f"{self.functional}.adaptive_avg_pool2d", 1, size)

    def write_conv2d(self, node: Node) -> str:
        groups = Setting("groups", node.op.groups, 1)
        return call(f"{self.functional}.conv2d", 2, *moves(node.op.sliding, 1), groups)

    def write_max_pool2d(self, node: Node) -> str:
        kernel = shortest("kernel_size", node.op.kernel)
        settings = [Setting("kernel_size", kernel), *moves(node.op.sliding, kernel)]
        return call(f"{self.functional}.{node.op.name}", 1, *settings)

    def write_avg_pool2d(self, node: Node) -> str:
        return self.write_max_pool2d(node)

    def write_index(self, node: Node) -> str:
        return "{0:6}" + subscript(node, node.op.pattern)


def moves(sliding: Sliding, usual_stride: Any) -> list[Setting]:
    """Return the settings that say how a window moves."""
    defaults = {"stride": usual_stride, "padding": 0, "dilation": 1}
    return [Setting(n, shortest(n, getattr(sliding, n)), usual) for n, usual in defaults.items()]


def subscript(node: Node, pattern: Any) -> str:
    """Write the square brackets of an indexing node."""
    parts, positions = [], iter(range(1, len(node.inputs)))
    for part in pattern:
        if isinstance(part, tuple):
            parts.append(":".join("" if n is None else literal(n) for n in part).removesuffix(":"))
        elif part in (INDICES, MASK):
            position = next(positions)
            source = node.inputs[position]
            # minigrad knows a mask by the comparison that made it.
            is_hidden = part == MASK and not isinstance(source.op, Comparison)
            parts.append(f"{{{position}:2}} > 0" if is_hidden else f"{{{position}}}")
        else:
            parts.append(str(part) if isinstance(part, list) else literal(part))
    return f"[{', '.join(parts) or '()'}]"
