"""Tracing a model again, to learn for which shapes and modes its graph is right.

A graph records one journey through `forward`. Whatever Python worked out on the way, from a shape
or from `self.training`, is in it only as a plain number or as the branch that was taken.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from minigrad import nn
from minigrad.codegen.batch import Comparison, PerExample, UnexplainedError
from minigrad.codegen.capture import Graph, trace
from minigrad.codegen.equality import same_graph
from minigrad.shapes import Shape

LARGE_BATCH = 256


def with_limits(graph: Graph) -> Graph:
    """Return a model's graph, with the shapes and the mode to which its source must keep."""
    if graph.sets_modes:
        raise ValueError(
            f"{type(graph.model).__name__} calls train or eval in its forward, which written "
            "source can't do. Move that call into a train method of its own, or make it before "
            "you call to_source."
        )
    shapes = [node.shape for node in graph.inputs]
    unknown = [None] * len(shapes)
    if builds_again(graph, unknown):  # so it reads no shape at all
        return replace(graph, shapes=unknown, only_mode=only_mode(graph, unknown))
    if not builds_again(graph, shapes):
        raise ValueError(
            f"{type(graph.model).__name__} builds another graph at each call, so no one "
            "source is right for it. If forward draws random numbers, use mg.random_mask or "
            "nn.Dropout, or make them an input. If it does so only in training, call model.eval()."
        )
    graph = replace(graph, shapes=shapes, only_mode=only_mode(graph, shapes))
    return for_any_batch(graph) or graph


def attempt(model: Any, shapes: Sequence[Shape | None], mode: bool | None = None) -> Graph | None:
    """Trace a model, or return None if its `forward` fails, in whatever way."""
    try:
        return trace(model, shapes, mode)
    except Exception:
        return None


def builds_again(graph: Graph, shapes: Sequence[Shape | None], mode: bool | None = None) -> bool:
    """Tell whether a graph's model builds the very same graph for these shapes, in this mode."""
    twin = attempt(graph.model, shapes, mode)
    return twin is not None and not twin.sets_modes and same_graph(graph, twin)


def only_mode(graph: Graph, shapes: Sequence[Shape | None]) -> bool | None:
    """Return the one value of `training` for which a graph is right, or None if both will do."""
    modules = list(graph.model.modules())
    present = {bool(module.training) for module in modules}
    others = [mode for mode in (True, False) if present != {mode}]
    # A `train` of the model's own may hold some layers in one mode, and the source won't have it.
    has_own_train = any(type(module).train is not nn.Module.train for module in modules)
    if not has_own_train and all(builds_again(graph, shapes, mode) for mode in others):
        return None
    if len(present) > 1:
        raise ValueError(
            f"{type(graph.model).__name__} reads self.training or has a train method of its own, "
            "so it can be written for one mode only, but its parts are in different modes. "
            "Call model.eval() or model.train() first."
        )
    return present.pop()


def for_any_batch(graph: Graph) -> Graph | None:
    """Return a graph that reads its batch size from its first input, if there can be one."""
    shapes = graph.shapes
    if not shapes or not shapes[0] or shapes[0][0] == 0:
        return None
    batched = [n for n, shape in enumerate(shapes) if shape[:1] == shapes[0][:1]]
    while batched:
        if general := generalised(graph, batched):
            # The first input may have any batch size, and the others must have the same.
            limits = with_batch(shapes, batched, PerExample(1, 0))
            limits[0] = (None, *shapes[0][1:])
            return replace(graph, inputs=general.inputs, result=general.result, shapes=limits)
        batched.pop()  # a later input, such as a mask, may have the length of the batch by chance
    return None


def with_batch(shapes: Sequence[Any], batched: list[int], size: Any) -> list[Any]:
    """Return `shapes`, with another first size in those at the positions `batched`."""
    return [(size, *shape[1:]) if n in batched else shape for n, shape in enumerate(shapes)]


def generalised(graph: Graph, batched: list[int]) -> Graph | None:
    """Rewrite a trace by comparing it with one of a larger batch, if that explains all changes."""
    size = graph.shapes[0][0]
    # An odd size and a batch of one show up rounding, and a large batch shows up thresholds.
    batches = size, 2 * size + 1, 1, size + LARGE_BATCH
    shapes = [with_batch(graph.shapes, batched, batch) for batch in batches]
    own, twin, *extremes = (attempt(graph.model, each) for each in shapes)
    if own is None or twin is None or only_mode(twin, shapes[1]) != graph.only_mode:
        return None
    try:
        for extreme in filter(None, extremes):
            Comparison(extreme, twin).generalise()
        return Comparison(own, twin).generalise()
    except UnexplainedError:
        return None
