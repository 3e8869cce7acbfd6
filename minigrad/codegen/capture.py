"""Getting the graph to be written: from a model and an example, or from nodes and their feeds."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.codegen.canonical import fixed_order, tidy
from minigrad.codegen.layers import has_modes
from minigrad.context import looking
from minigrad.diagnostics import missing_feed
from minigrad.executor import resolve_feeds
from minigrad.graph import Array, DType, Node, Stored, Variable, as_array, as_nodes, current_scope
from minigrad.nn.modes import private_modes
from minigrad.nn.tracing import map_nodes, nodes_in
from minigrad.shapes import Shape


@dataclass
class Graph:
    """A tidy graph. `result` holds its outputs as `forward` returns them: alone, in a tuple...

    It is right only for inputs of the given `shapes`, in which None stands for anything, and, if
    it has an `only_mode`, only while `training` has that value.
    """

    inputs: list[Node]
    result: Any
    model: Any  # None for bare nodes
    input_types: Sequence[DType] = ()
    dtype: DType = np.dtype(np.float32)  # noqa: RUF009
    shapes: Sequence[Any] = ()
    only_mode: bool | None = None
    sets_modes: bool = False  # whether `forward` called `train` or `eval`

    def __post_init__(self) -> None:
        self.outputs = nodes_in(self.result)
        self.order: list[Node] = fixed_order(self.outputs)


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
    fed = resolve_feeds(fixed_order(nodes_in(result)), feeds)
    inputs: dict[Node, Node] = {node: Variable(node.name, fed[node].shape) for node in fed}
    result = refill(result, tidy(nodes_in(result), inputs))
    types = [value.dtype for value in fed.values()]
    return Graph(list(inputs.values()), result, None, types, shapes=[node.shape for node in fed])


def example_arrays(example: Any) -> list[Array]:
    """Return one array for each input of a model."""
    if isinstance(example, Mapping):
        raise TypeError("A model's example is an array, or a tuple with one for each input.")
    return [as_array(value) for value in (example if isinstance(example, tuple) else [example])]


def capture_model(model: nn.Module, example: Any) -> Graph:
    """Return the graph that a model builds for an example."""
    arrays = example_arrays(example)
    graph = trace(model, [array.shape for array in arrays])
    graph.input_types = [array.dtype for array in arrays]
    return graph


class TracedModes(dict[int, Any]):
    """The modes during a trace. It notes whether `forward` set any."""

    were_set = False

    def __setitem__(self, key: int, mode: Any) -> None:
        self.were_set = True
        super().__setitem__(key, mode)


@looking
def trace(model: nn.Module, shapes: Sequence[Shape | None], mode: bool | None = None) -> Graph:
    """Call a model on variables of the given shapes, in `mode` or else as it stands."""
    names = [parameter.name for parameter in positional_parameters(model)]
    names += ["x"] * (len(shapes) - len(names))
    inputs: list[Node] = [Variable(*pair) for pair in zip(names, shapes, strict=False)]
    wanted = {module: module.training if mode is None else mode for module in model.modules()}
    layers = {m: LayerMode(wanted[m]) for m in wanted if has_modes(m) or hasattr(m, "lends_mode")}
    modes = TracedModes({id(module): on for module, on in (wanted | layers).items()})
    private_modes.set(modes)
    result = model(*inputs) if inputs else model.forward()
    return Graph(
        inputs, refill(result, tidy(nodes_in(result), {})), model, sets_modes=modes.were_set
    )


@dataclass
class LayerMode:
    """What `training` is, during a trace, for a dropout or a batch norm.

    Its call is written as a layer that has both modes, so it should leave the same nodes in both.
    Dropout leaves none unless it is training, and a batch norm in training refuses one row. Any
    other code that asks, such as a direct call of `layer.forward`, is told the true mode.

    A module marked `lends_mode` has one too, which it hands to a layer that its `forward` makes.
    """

    training: bool

    def __bool__(self) -> bool:
        scope = current_scope.get()
        if scope is not None and scope.module.training is self and has_modes(scope.module):
            return isinstance(scope.module, nn.Dropout)
        return bool(self.training)


def positional_parameters(model: nn.Module) -> list[inspect.Parameter]:
    """Return the named parameters of a model's `forward` that can be given by position."""
    parameters = inspect.signature(model.forward).parameters.values()
    return [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
