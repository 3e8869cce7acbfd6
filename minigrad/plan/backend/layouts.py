"""Which values should lie in memory with the batch axis innermost, for the steps that follow."""

from __future__ import annotations

from minigrad.graph import Node
from minigrad.ops.arithmetic import Elementwise
from minigrad.ops.convolution import ConvImageGradient
from minigrad.ops.products import Matmul
from minigrad.ops.reshaping import Reshape
from minigrad.plan.backend.winograd import ToPoints
from minigrad.plan.primitives import FilterGradient, Unpool, size, sizes


def wide_products(order: list[Node], results: list[Node]) -> set[Node]:
    """Return the products that are faster with the batch last, and that nothing else would mind.

    BLAS shares a product among its threads best if the result is tall in memory. But elementwise
    work is slow on two arrays that lie differently, so the result must never meet another.
    """
    fixed = set(results)
    for node in reversed(order):
        large = [source for source in node.inputs if size(source) >= size(node)]
        is_free = isinstance(node.op, Elementwise) and len(large) == 1 and node not in fixed
        if not is_free and not isinstance(node.op, Matmul):
            fixed.update(node.inputs)
    products = [n for n in order if isinstance(n.op, Matmul) and len(sizes(n)) == 2]
    return {n for n in products if n not in fixed and sizes(n)[0] < sizes(n)[1]}


def feeding_windows(order: list[Node]) -> set[Node]:
    """Return the gradients on their way to a convolution or a pool, which want the batch last."""
    found = set()
    for node in reversed(order):
        if isinstance(node.op, ConvImageGradient | Unpool | FilterGradient | ToPoints):
            found.add(node.inputs[isinstance(node.op, FilterGradient)])
        elif node in found and isinstance(node.op, Elementwise | Reshape):
            found.update(source for source in node.inputs if size(source) == size(node))
    return found
