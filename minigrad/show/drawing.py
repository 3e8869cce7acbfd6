"""`draw`: a picture of a graph, with its shapes, values and gradients."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from minigrad import autodiff
from minigrad.context import looking
from minigrad.executor import Executor, Feeds
from minigrad.graph import Constant, Node, as_nodes, toposort
from minigrad.nn import Module
from minigrad.show.diagram import Diagram
from minigrad.show.graph_diagram import drawable, graph_diagram
from minigrad.show.model_diagram import model_diagram


def draw(
    outputs: Node | Iterable[Node] | Module,
    feed_dict: Feeds | Any = None,
    gradients: bool = False,
    *,
    depth: int = 1,
) -> Diagram:
    """Picture a graph. With feeds, show its values; with `gradients` too, its gradients.

    The gradients are those of the first output. In a script, use the result's `save("graph.svg")`.

    A model is drawn with a box for each call of a module, `depth` levels down. An example input,
    in place of the feeds, adds the shapes.

    >>> import minigrad as mg
    >>> x = mg.Variable("x")
    >>> mg.draw(x * x + 1, {x: 3.0}, gradients=True)
    <Diagram of 4 boxes>
    """
    if isinstance(outputs, Module):
        if gradients:
            raise ValueError("Gradients are drawn on nodes: call the model on a Variable first.")
        return model_diagram(outputs, feed_dict, depth)
    outputs = as_nodes(outputs)
    order = drawable(toposort(outputs))
    if feed_dict is None and not gradients:
        return graph_diagram(order)
    varying = [node for node in order if not isinstance(node, Constant)] if gradients else []
    grads = autodiff.gradients(outputs[0], varying) if gradients else []
    values = looking(Executor([*outputs, *grads]).values)(feed_dict)
    return graph_diagram(order, values, {n: values[g] for n, g in zip(varying, grads, strict=True)})
