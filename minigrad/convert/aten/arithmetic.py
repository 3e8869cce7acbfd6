"""Rules for elementwise ops, reductions and products."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.convert.aten.shapes import axes, reshape, sizes
from minigrad.graph import Node, Operand
from minigrad.ops.gaussian import NormalCdf


def scaled(x: Operand, alpha: float) -> Operand:
    return x if alpha == 1 else alpha * x


def div(a: Node, b: Operand, rounding_mode: str | None = None) -> Node:
    if rounding_mode is not None:
        raise NotImplementedError("rounding_mode")
    return a / b


def clamp(x: Node, low: Operand = None, high: Operand = None) -> Node:
    if not isinstance(low, Node) and not isinstance(high, Node):
        return ops.clip(x, low, high)
    x = x if low is None else ops.maximum(x, low)
    return x if high is None else ops.minimum(x, high)


def is_zero(x: Operand) -> Node:
    return ops.equal(x, 0)


def full_like(x: Node, value: Operand) -> Node:
    return ops.zeros_like(x) + value


def reduction(function: Callable[..., Node]) -> Callable[..., Node]:
    return lambda x, dim=None, keepdim=False: function(x, axes(dim), keepdim)


def smallest(x: Node, axis: Any, keepdims: bool) -> Node:
    return -ops.max(-x, axis, keepdims)


def extreme(reduce: Callable[..., Node], of_two: Callable[..., Node]) -> Callable[..., Node]:
    """Return the rule for `max` or `min`, whose second argument is an axis or another tensor."""
    return lambda x, dim=None, keepdim=False: (
        of_two(x, dim) if isinstance(dim, Node) else reduce(x, dim, keepdim)
    )


def var(
    x: Node, dim: Any = None, unbiased: bool = True, keepdim: bool = False, correction: Any = None
) -> Node:
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    return ops.var(x, axes(dim), keepdim, int(unbiased) if correction is None else correction)


def var_mean(
    x: Node, dim: Any = None, unbiased: bool = True, keepdim: bool = False, correction: Any = None
) -> tuple[Node, Node]:
    centre = ops.mean(x, None if isinstance(dim, bool) else axes(dim), keepdim)
    return var(x, dim, unbiased, keepdim, correction), centre


def std_mean(*args: Any, **keywords: Any) -> tuple[Node, Node]:
    variance, centre = var_mean(*args, **keywords)
    return ops.sqrt(variance), centre


def norm(x: Node, order: Any = 2, dim: Any = None, keepdim: bool = False) -> Node:
    if order == math.inf:
        return ops.max(ops.abs(x), axes(dim), keepdim)
    if order is not None and order <= 0:
        raise NotImplementedError(f"ord={order}")
    order = order or 2
    total = ops.sum((x if order == 2 else ops.abs(x)) ** order, axes(dim), keepdim)
    # The root's slope at 0 is infinite, and PyTorch takes the norm's to be 0 there.
    return (total + is_zero(total)) ** (1 / order) * (total > 0)


def logsumexp(x: Node, dim: Any, keepdim: bool = False) -> Node:
    top = ops.stop_gradient(ops.max(x, axes(dim), keepdims=True))
    total = ops.sum(ops.exp(x - top), axes(dim), keepdims=True)
    return ops.sum(top + ops.log(total), axes(dim), keepdim)


def einsum(equation: str, tensors: Sequence[Node], path: Any = None) -> Node:
    """Multiply the tensors in from the left, each by one batched matrix product."""
    given, arrow, wanted = equation.replace(" ", "").partition("->")
    terms = given.split(",")
    ranks = [len(sizes(x)) - len(term) + 3 for term, x in zip(terms, tensors, strict=True)]
    spare = max((n for n, term in zip(ranks, terms, strict=True) if "..." in term), default=0)
    digits = "0123456789"[:spare]  # names for the axes that "..." stands for
    terms = [t.replace("...", digits[spare - n :]) for t, n in zip(terms, ranks, strict=True)]
    once = sorted(c for c in given if c.isalpha() and given.count(c) == 1)
    wanted = wanted.replace("...", digits) if arrow else digits + "".join(once)
    if any(len(set(term)) < len(term) for term in terms):
        raise NotImplementedError("a diagonal")
    x, term = tensors[0], terms[0]
    for n in range(1, len(terms)):
        x, term = contract(x, term, tensors[n], terms[n], wanted + "".join(terms[n + 1 :]))
    return arrange(x, term, wanted)


def arrange(x: Node, term: str, wanted: str) -> Node:
    """Put lettered axes in the order wanted, and sum over the others."""
    if others := tuple(n for n, letter in enumerate(term) if letter not in wanted):
        x, term = ops.sum(x, others), "".join(letter for letter in term if letter in wanted)
    return x if term == wanted else ops.transpose(x, [term.index(letter) for letter in wanted])


def contract(a: Node, left: str, b: Node, right: str, kept: str) -> tuple[Node, str]:
    """Multiply two tensors with lettered axes, and sum over the letters that aren't `kept`."""
    stack = "".join(c for c in left if c in right and c in kept)
    inner = "".join(c for c in left if c in right and c not in kept)
    rows = "".join(c for c in left if c not in right and c in kept)
    columns = "".join(c for c in right if c not in left and c in kept)
    a, b = arrange(a, left, stack + rows + inner), arrange(b, right, stack + inner + columns)
    n, a_sizes, b_sizes = len(stack), sizes(a), sizes(b)
    row_sizes, column_sizes = a_sizes[n : n + len(rows)], b_sizes[n + len(inner) :]
    depth = math.prod(a_sizes[n + len(rows) :])
    product = reshape(a, [*a_sizes[:n], -1, depth]) @ reshape(b, [*b_sizes[:n], depth, -1])
    return reshape(
        product, [*sizes(product)[:n], *row_sizes, *column_sizes]
    ), stack + rows + columns


def addmm(c: Node, a: Node, b: Node, beta: float = 1, alpha: float = 1) -> Node:
    return scaled(a @ b, alpha) + scaled(c, beta) if beta else scaled(a @ b, alpha)


RULES: dict[str, Callable[..., Any]] = {
    name: getattr(ops, name)
    for name in [
        "abs",
        "cos",
        "exp",
        "floor",
        "log",
        "maximum",
        "minimum",
        "sin",
        "sqrt",
        "tanh",
        "where",
    ]
} | {
    "add": lambda a, b, alpha=1: a + scaled(b, alpha),
    "sub": lambda a, b, alpha=1: a - scaled(b, alpha),
    "rsub": lambda a, b, alpha=1: b - scaled(a, alpha),
    "mul": operator.mul,
    "multiply": operator.mul,
    "div": div,
    "divide": div,
    "true_divide": div,
    "neg": operator.neg,
    "pow": operator.pow,
    "square": lambda x: x**2,
    "rsqrt": lambda x: x**-0.5,
    "reciprocal": lambda x: 1 / x,
    "log1p": lambda x: ops.log(1 + x),
    "erf": lambda x: 2 * NormalCdf()(math.sqrt(2) * x) - 1,
    "ceil": lambda x: -ops.floor(-x),
    "sign": lambda x: (x > 0) - (x < 0),
    "addcmul": lambda x, a, b, value=1: x + scaled(a * b, value),
    "addcdiv": lambda x, a, b, value=1: x + scaled(a / b, value),
    "lerp": lambda a, b, weight: a + weight * (b - a),
    "clamp": clamp,
    "clip": clamp,
    "clamp_min": clamp,
    "clamp_max": lambda x, high: clamp(x, None, high),
    # Tests and choices
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "eq": ops.equal,
    "ne": lambda a, b: is_zero(ops.equal(a, b)),
    "logical_not": is_zero,
    "logical_and": lambda a, b: is_zero(is_zero(a) + is_zero(b)),
    "logical_or": lambda a, b: is_zero(is_zero(a) * is_zero(b)),
    "masked_fill": lambda x, mask, value: ops.where(mask, value, x),
    "bool_to_float": lambda x: x * np.float32(1),
    "int_to_float": lambda x: x * np.float32(1),
    "float_to_bool": lambda x: ops.abs(x) > 0,
    "int_to_bool": lambda x: ops.abs(x) > 0,
    # Filling
    "zeros_like": ops.zeros_like,
    "empty_like": ops.zeros_like,
    "zero": ops.zeros_like,
    "ones_like": ops.ones_like,
    "full_like": full_like,
    "fill": full_like,
    "copy": lambda x, source, non_blocking=False: ops.broadcast_like(source, x),
    # Drawing
    "rand": lambda shape: ops.rand_like(ops.broadcast_to(np.float32(0), shape)),
    "randn": lambda shape: ops.randn_like(ops.broadcast_to(np.float32(0), shape)),
    "rand_like": ops.rand_like,
    "randn_like": ops.randn_like,
    "uniform": lambda x, low=0, high=1: low + (high - low) * ops.rand_like(x),
    # Reductions
    "sum": reduction(ops.sum),
    "mean": reduction(ops.mean),
    "amax": reduction(ops.max),
    "amin": reduction(smallest),
    "max": extreme(ops.max, ops.maximum),
    "min": extreme(smallest, ops.minimum),
    "var": var,
    "var_mean": var_mean,
    "std": lambda *args, **keywords: ops.sqrt(var(*args, **keywords)),
    "std_mean": std_mean,
    "norm": norm,
    "linalg_vector_norm": norm,
    "logsumexp": logsumexp,
    # Products
    "matmul": operator.matmul,
    "mm": operator.matmul,
    "mv": operator.matmul,
    "dot": operator.matmul,
    "bmm": operator.matmul,
    "addmm": addmm,
    "baddbmm": addmm,
    "einsum": einsum,
}
