"""Getting the graph to be written: from a model and an example, or from nodes and their feeds."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.codegen.batch import Comparison, UnexplainedError, same_ops
from minigrad.codegen.tidying import fixed_order, tidy
from minigrad.executor import missing_feed, resolve_feeds
from minigrad.graph import Array, Node, Stored, Variable, as_array, as_nodes
from minigrad.nn.calling import map_nodes
from minigrad.nn.normalization import BatchNorm
from minigrad.ops.effects import looking
from minigrad.precision import DType
from minigrad.shapes import Shape


@dataclass
class Graph:
    """A tidy graph. `result` holds its outputs as `forward` returns them: alone, in a tuple..."""

    inputs: list[Node]
    result: Any
    model: nn.Module | None
    input_types: Sequence[DType] = ()
    dtype: DType = np.dtype(np.float32)  # noqa: RUF009

    def __post_init__(self) -> None:
        self.outputs = flat(self.result)
        self.order: list[Node] = fixed_order(self.outputs)


def flat(result: Any) -> list[Node]:
    """Return the nodes in whatever a `forward` returned."""
    nodes: list[Node] = []
    map_nodes(nodes.append, result)
    return nodes


def refill(result: Any, nodes: list[Node]) -> Any:
    """Return `result` with `nodes` in the places of its own."""
    remaining = iter(nodes)
    return map_nodes(lambda _: next(remaining), result)


def capture(model: Any, example: Any) -> Graph:
    """Return the graph of a model or of some nodes, with the one float type that it works in."""
    is_model = isinstance(model, nn.Module)
    graph = capture_model(model, example) if is_model else capture_nodes(model, example)
    inputs = set(graph.inputs)
    if missing := [n for n in graph.order if isinstance(n, Variable) and n not in inputs]:
        raise missing_feed([*missing], dict.fromkeys(graph.inputs))
    stored = [n.data.dtype for n in graph.order if isinstance(n, Stored) and n.data.ndim]
    floats = [dtype for dtype in [*graph.input_types, *stored] if dtype.kind == "f"]
    own = model.float_type() if is_model else None
    graph.dtype = np.result_type(np.float32, *floats) if own is None else own
    return graph


def capture_nodes(nodes: Any, feeds: Any) -> Graph:
    """Return the graph behind some nodes, with an input for each feed."""
    result = nodes if isinstance(nodes, Node | tuple | dict) else as_nodes(nodes)
    fed = resolve_feeds(fixed_order(flat(result)), feeds)
    inputs: dict[Node, Node] = {node: Variable(node.name, fed[node].shape) for node in fed}
    result = refill(result, tidy(flat(result), inputs))
    return Graph(list(inputs.values()), result, None, [value.dtype for value in fed.values()])


def example_arrays(example: Any) -> list[Array]:
    """Return one array for each input of a model."""
    if isinstance(example, Mapping):
        raise TypeError("A model's example is an array, or a tuple with one for each input.")
    return [as_array(value) for value in (example if isinstance(example, tuple) else [example])]


def capture_model(model: nn.Module, example: Any) -> Graph:
    """Trace a model, so that the graph serves for any batch size."""
    arrays = example_arrays(example)
    shapes: list[Any] = [array.shape for array in arrays]
    graph = trace_shapes(model, shapes)
    flipped = graph
    with suppress(Exception):  # a forward that can't run in the other mode has only this one
        flipped = trace_shapes(model, shapes, flip=True)
    if not same_ops(graph.order, flipped.order) or numbers_in(graph) != numbers_in(flipped):
        warn("A forward of this model reads self.training. The source has only its present mode.")
    result = for_any_batch(graph, shapes) if shapes and shapes[0] and shapes[0][0] else graph.result
    return Graph(graph.inputs, result, model, [array.dtype for array in arrays])


def numbers_in(graph: Graph) -> list[object]:
    """List the settings of a graph's ops, and the names of its leaves, such as "0.5"."""
    return [node.name if node.op is None else node.op.settings() for node in graph.order]


def for_any_batch(graph: Graph, shapes: list[tuple[int, ...]]) -> Any:
    """Return the graph's result, rewritten by comparison with a trace of a larger batch."""
    size, other = shapes[0][0], 2 * shapes[0][0] + 1
    grown = [(other, *shape[1:]) if shape[:1] == (size,) else shape for shape in shapes]
    # A later input, such as a mask, may have the length of the batch by chance.
    for count in range(len(shapes), 0, -1):
        try:
            twin = trace_shapes(graph.model, grown[:count] + shapes[count:])
        except Exception:  # the model itself refuses these shapes
            continue
        try:
            comparison = Comparison(graph.inputs[0], size, other)
            outputs = comparison.generalise(graph.order, twin.order, graph.outputs)
        except UnexplainedError as reason:
            warn(f"The source is only right for batches of {size}: for {other}, {reason}.")
            break
        return refill(graph.result, outputs)
    return graph.result


def warn(message: str) -> None:
    """Tell the user of something that the source leaves out."""
    warnings.warn(message, stacklevel=2)


def trace_shapes(model: Any, shapes: Sequence[Shape | None], flip: bool = False) -> Graph:
    """Call a model on variables of the given shapes. With `flip`, call it in the other mode."""
    names = [parameter.name for parameter in positional_parameters(model)]
    names += ["x"] * (len(shapes) - len(names))
    inputs: list[Node] = [Variable(*pair) for pair in zip(names, shapes, strict=False)]
    # Dropout leaves no nodes unless it is training, and a batch norm in training refuses one row.
    modes = {
        module: isinstance(module, nn.Dropout)
        or (not isinstance(module, BatchNorm) and module.training != flip)
        for module in model.modules()
    }
    with looking(), in_modes(modes):
        result = model(*inputs) if inputs else model.forward()
    return Graph(inputs, refill(result, tidy(flat(result), {})), model)


def positional_parameters(model: nn.Module) -> list[inspect.Parameter]:
    """Return the named parameters of a model's `forward` that can be given by position."""
    parameters = inspect.signature(model.forward).parameters.values()
    return [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


@contextmanager
def in_modes(modes: Mapping[nn.Module, bool]) -> Iterator[None]:
    """Set `training` on some modules for the length of a `with` block."""
    before = {module: module.training for module in modes}
    try:
        for module, mode in modes.items():
            module.training = mode
        yield
    finally:
        for module, mode in before.items():
            module.training = mode
