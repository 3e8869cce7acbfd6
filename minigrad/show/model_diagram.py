"""A picture of a model, in which each call of a module is collapsed into one box."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from minigrad.codegen.capture import Graph, example_arrays, positional_parameters, trace
from minigrad.codegen.grouping import Group, group_graph
from minigrad.codegen.layers import layer_type
from minigrad.graph import Node, Stored
from minigrad.nn import Module
from minigrad.shapes import ShapeError
from minigrad.show.diagram import Box, Diagram
from minigrad.show.graph_diagram import drawable

CELL_WIDTH = 780  # pixels, on a screen 1280 wide with the file browser open


def model_diagram(model: Module, example: Any, depth: int) -> Diagram:
    """Draw the calls `depth` levels inside a model. Weights and constants are left out."""
    graph = trace_for_drawing(model, example)
    names = {module: name for name, module in model.named_modules()}
    owners = {node: Box([node.name, *shape_lines([node])], (), "variable") for node in graph.inputs}
    boxes = list(owners.values())
    for part in drawable(list(visible_parts(group_graph(graph), depth))):
        outputs = part.outputs if isinstance(part, Group) else [part]
        sources = [owners[source] for source in part.inputs if source in owners]
        lines, style = caption(part, names.get(getattr(part, "module", model), ""))
        boxes.append(Box([*lines, *shape_lines(outputs)], list(dict.fromkeys(sources)), style))
        owners.update(dict.fromkeys(outputs, boxes[-1]))
    return Diagram(boxes, wrap=CELL_WIDTH)


def trace_for_drawing(model: Module, example: Any) -> Graph:
    """Trace a model on the shapes of an example or, without one, on unknown shapes."""
    if example is not None:
        return trace(model, [array.shape for array in example_arrays(example)])
    required = [each for each in positional_parameters(model) if each.default is each.empty]
    try:
        return trace(model, [None] * max(len(required), 1))
    except (ShapeError, TypeError) as error:
        raise ShapeError(
            f"{type(model).__name__} can't be traced without the shape of its input. "
            "Give an example, as in mg.draw(model, images)."
        ) from error


def visible_parts(group: Group, depth: int) -> Iterator[Node | Group]:
    """Yield a group's parts, with its blocks opened until `depth` runs out."""
    for part in group.parts:
        if isinstance(part, Group) and depth > 1 and not layer_type(part.module):
            yield from visible_parts(part, depth - 1)
        else:
            yield part


def caption(part: Node | Group, name: str) -> tuple[list[str], str]:
    """Return the text and the style of a part's box."""
    if isinstance(part, Node):
        return [part.name], "op"
    lines = [type(part.module).__name__, *([name[-30:]] if name else [])]
    if not layer_type(part.module):
        return [*lines, f"{len(part.nodes)} op{'s' * (len(part.nodes) > 1)}"], "block"
    return lines, "parameter" if any(
        isinstance(n, Stored) and n.scope is None for n in part.inputs
    ) else "op"


def shape_lines(nodes: list[Node]) -> list[str]:
    """Write whichever shapes are known."""
    return ["×".join(str(size or "?") for size in node.shape) for node in nodes if node.shape]
