"""Forward-mode differentiation, and the Jacobians and Hessian-vector products that it gives.

No op has a forward rule of its own. Its `backward` multiplies `grad` by the transpose of the op's
Jacobian, so differentiating that rule with respect to `grad` multiplies by the Jacobian itself.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import numpy as np

from minigrad.autodiff import backpropagate, contributions, depending_on, gradients
from minigrad.graph import Array, Node, Op, Operand, as_nodes, toposort
from minigrad.ops import stack, zeros_like
from minigrad.ops.effects import SameShape
from minigrad.replaceable import replaceable
from minigrad.shapes import ShapeError, is_known

# A Jacobian holds a copy of the derivative's graph for each sweep, so it must be kept in bounds.
MAX_SWEEPS = 2_000
MAX_NODES_SWEPT = 200_000


def jvp(outputs: Node | Iterable[Node], inputs: Node | Iterable[Node], tangents: Any) -> Any:
    """Build the rate at which `outputs` change as `inputs` move at the rates in `tangents`.

    Each input has one tangent of its own shape: a node, a number or an array. The result is one
    node for each output, or just the node if a bare node was given.

    >>> import minigrad as mg
    >>> x = mg.Variable("x")
    >>> mg.Executor(mg.jvp(x**2, x, [1.0, 10.0])).run({x: [3.0, 4.0]})
    array([ 6., 80.])
    """
    ends = as_nodes(outputs)
    found = forward_sweep(toposort(ends), read_tangents(inputs, tangents))
    rates = [found[node] if node in found else zeros_like(node) for node in ends]
    return rates[0] if isinstance(outputs, Node) else rates


def hvp(output: Node, inputs: Node | Iterable[Node], vectors: Any) -> Any:
    """Build the product of the Hessian of `output` and `vectors`, without forming the Hessian.

    `vectors` and the result are laid out as `inputs` is. An output with several elements is summed.

    >>> import minigrad as mg
    >>> x = mg.Variable("x")
    >>> mg.Executor(mg.hvp(x**3, x, [1.0, 10.0])).run({x: [1.0, 2.0]})
    array([  6., 120.])
    """
    given = read_tangents(inputs, vectors)
    products = hessian_product(output, list(given), list(given.values()))
    return products[0] if isinstance(inputs, Node) else products


def jacobian(
    output: Node,
    inputs: Node | Iterable[Node],
    mode: Literal["forward", "reverse"] | None = None,
) -> Any:
    """Build the derivative of each element of `output` by each element of each of `inputs`.

    A Jacobian has the axes of the output, then those of the input. Forward mode takes one sweep
    for each element of the input, and reverse mode one for each element of the output, so that
    shape must be known. Without `mode`, the one with fewer sweeps is used.

    >>> import minigrad as mg
    >>> x = mg.Variable("x", shape=(2,))
    >>> mg.Executor(mg.jacobian(x * x[0], x)).run({x: [3.0, 5.0]})
    array([[6., 0.],
           [5., 3.]])
    """
    if not isinstance(output, Node):
        raise TypeError(f"jacobian needs one node to differentiate, but got {output!r:.60}.")
    if mode not in ("forward", "reverse", None):
        raise ValueError(f'mode must be "forward", "reverse" or None, not {mode!r}.')
    jacobians = [one_jacobian(output, x, mode) for x in as_nodes(inputs)]
    return jacobians[0] if isinstance(inputs, Node) else jacobians


# The sweep


@replaceable
def forward_sweep(order: list[Node], seeds: dict[Node, Node]) -> dict[Node, Node]:
    """Return a new dict that holds `seeds`, and the tangent of each node of `order` that has one.

    `order` is a topological order, and `seeds` maps the nodes that we move to their tangents.
    `node_tangent(node, tangents)` gives the tangent that a node gets from its inputs, or None
    if it gets none. A computed node may have a seed too, and then the two are added.
    """
    tangents = dict(seeds)
    for node in order:
        if any(source in tangents for source in node.inputs):
            tangent = node_tangent(node, tangents)
            if tangent is not None:
                tangents[node] = tangent + seeds[node] if node in seeds else tangent
    return tangents


@replaceable
def node_tangent(node: Node, tangents: dict[Node, Node]) -> Node | None:
    """Return the tangent that `node` gets from those of its inputs that are keys of `tangents`.

    Make `grad = zeros_like(node)`. Then `contributions(node, grad)` applies the gradient rule,
    and lists (input, share) pairs. `pull_back(pairs, grad)` takes a list of (share, tangent)
    pairs, and returns the gradient with respect to `grad` of the sum of all `share * tangent`.
    It returns None if nothing flows, and so should you.
    """
    grad = zeros_like(node)
    shares = contributions(node, grad)
    return pull_back([(share, tangents[x]) for x, share in shares if x in tangents], grad)


class Pairing(Op):
    """The sum of each input times a fixed weight. It is only ever differentiated, never run."""

    def __init__(self, weights: Sequence[Node]) -> None:
        self.weights = weights

    def backward(self, grad: Node, *inputs: Node) -> Sequence[Node]:
        return self.weights


def pull_back(pairs: Sequence[tuple[Node, Node]], grad: Node) -> Node | None:
    """Differentiate the sum of all `share * tangent` with respect to `grad`, or return None.

    `grad` is `zeros_like(node)`, and the shares are what that node's gradient rule made of it.
    """
    (node,) = grad.inputs
    total = Pairing([tangent for _, tangent in pairs])(*[share for share, _ in pairs])
    order = depending_on(built_since(total, {grad, *node.inputs}), [grad])
    try:
        return backpropagate(order, grad).get(grad) if order else None
    except NotImplementedError as error:
        raise NotImplementedError(
            f"Forward mode differentiates {type(node.op).__name__}.backward, so every op that "
            f"this rule applies to `grad` must have a rule too. {error}"
        ) from None


def built_since(output: Node, known: set[Node]) -> list[Node]:
    """Sort the nodes from those in `known` to `output`.

    `toposort` would go on to the leaves, and to do that at every node would take quadratic time.
    """
    order: dict[Node, None] = {}
    waiting = [output]
    while waiting:
        node = waiting[-1]
        missing = [] if node in known else [x for x in node.inputs if x not in order]
        if missing:
            waiting += missing
        else:
            order[waiting.pop()] = None
    return list(order)


class Tangent(SameShape, pure=True):
    """A tangent, unchanged, once it is seen to have the shape of the value that it moves."""

    advice = (
        "A tangent needs the shape of its input, {}, with one rate for each element. "
        "To move them all alike, use mg.ones_like(input)."
    )


def read_tangents(inputs: Node | Iterable[Node], tangents: Any) -> dict[Node, Node]:
    """Pair each input with its tangent, as a user gives them."""
    sources = as_nodes(inputs)
    given: Sequence[Operand] = [tangents] if isinstance(inputs, Node) else tangents
    if not isinstance(given, list | tuple) or len(given) != len(sources):
        raise ValueError(
            f"A list of inputs needs a list with one tangent for each: {len(sources)} in all."
        )
    if len(set(sources)) < len(sources):
        raise ValueError("An input is listed twice. List it once, with the sum of its tangents.")
    return {x: Tangent()(tangent, x) for x, tangent in zip(sources, given, strict=True)}


@replaceable
def hessian_product(output: Node, inputs: list[Node], vectors: list[Node]) -> list[Node]:
    """Return the Hessian of `output`, a single number, times a vector, as a list of nodes.

    The vector comes in pieces: `vectors` holds one node for each node of `inputs`, of the same
    shape, and so does the result. Shapes may be unknown. Don't form the Hessian.
    """
    return jvp(gradients(output, inputs), inputs, vectors)


# Jacobians


def one_jacobian(output: Node, x: Node, mode: str | None) -> Node:
    """Choose a mode if none is given, see that it is affordable, and build the Jacobian."""
    mode = mode or ("forward" if element_count(x) < element_count(output) else "reverse")
    side, noun = (x, "input") if mode == "forward" else (output, "output")
    if not is_known(side.shape):
        raise ShapeError(
            f"A Jacobian in {mode} mode takes one sweep for each element of the {noun}, whose "
            f'shape is {side.shape}. Give the variables shapes: mg.Variable("x", shape=(3,)).'
        )
    sweeps, nodes = element_count(side), len(toposort([output]))
    if sweeps == 0:
        raise ShapeError(f"The {noun} has shape {side.shape}, so its Jacobian has no elements.")
    if sweeps > MAX_SWEEPS or (sweeps > 1 and sweeps * nodes > MAX_NODES_SWEPT):
        raise ValueError(
            f"In {mode} mode this Jacobian takes {sweeps:,} sweeps of {nodes:,} nodes. The limit "
            f"is {MAX_SWEEPS:,} sweeps, and {MAX_NODES_SWEPT:,} nodes in all. Build mg.jvp or "
            "mg.gradients once, with a Variable for the tangent or the seed, and run it in a loop."
        )
    if mode == "forward":
        return lay_out(jacobian_columns(output, x), side.shape, last=True)
    return lay_out(jacobian_rows(output, x), side.shape, last=False)


def element_count(node: Node) -> float:
    """Return how many elements a node has, or infinity if that is not known."""
    return math.prod(node.shape) if is_known(node.shape) else math.inf


def unit_arrays(shape: Any) -> Iterator[Array]:
    """Yield each array of `shape` that has a single 1 among zeros, in the order of the elements."""
    for position in np.ndindex(shape):
        unit = np.zeros(shape, np.int8)  # integers leave the choice of precision to the graph
        unit[position] = 1
        yield unit


@replaceable
def jacobian_columns(output: Node, x: Node) -> list[Node]:
    """Return a list with one node for each element of `x`: the derivative of `output` by it.

    Use forward mode. `x.shape` is known, but the shape of `output` may not be.
    `unit_arrays(shape)` yields the arrays with a single 1, in the order that the list should have.
    """
    return [jvp(output, x, unit) for unit in unit_arrays(x.shape)]


@replaceable
def jacobian_rows(output: Node, x: Node) -> list[Node]:
    """Return a list with one node for each element of `output`: its derivative by `x`.

    Use reverse mode: `gradients(output, x, seed)` weights the output's elements by `seed`.
    `output.shape` is known. List the elements in the order that `unit_arrays` has them.
    """
    return [gradients(output, x, unit) for unit in unit_arrays(output.shape)]


def lay_out(pieces: list[Node], shape: tuple[int, ...], last: bool) -> Node:
    """Stack one piece for each position in `shape`, whose axes come after the pieces' or before."""
    for depth, size in enumerate(reversed(shape), start=1):
        starts = range(0, len(pieces), size)
        pieces = [stack(pieces[n : n + size], -depth if last else 0) for n in starts]
    return pieces[0]
