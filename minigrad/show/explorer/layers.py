"""Finding a model's layers in its graph, with nothing registered beforehand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from minigrad.graph import Array, Node, is_library
from minigrad.nn.tracing import Scope


class Layer(NamedTuple):
    """A value worth looking at. `kind` is its module's class, or the name of its op."""

    name: str
    kind: str
    node: Node


def find_layers(flow: Sequence[Node]) -> list[Layer]:
    """Pick the layers among the nodes computed from the input, which come in topological order.

    One of the library's layers counts once, by its result. In any other module each op counts,
    so that a `mg.relu` or the addition of a shortcut can be seen too.
    """
    results = {scope: node for node in flow for scope in enclosing(node.scope)}
    parents = {scope.parent for scope in results}
    layers, seen = [], Counter[str]()
    for node in flow:
        if node.scope is None:
            continue
        path, module = node.scope.path, type(node.scope.module)
        is_whole = node.scope not in parents and results[node.scope] is node
        if is_whole and (path or is_library(module.__module__)):
            name, kind = path or module.__name__, module.__name__
        elif node.scope in parents or not is_library(module.__module__):
            name, kind = f"{path}.{node.name}".lstrip("."), node.name
        else:
            continue
        seen[name] += 1
        layers.append(Layer(name if seen[name] == 1 else f"{name}#{seen[name]}", kind, node))
    return layers


def enclosing(scope: Scope | None) -> Iterator[Scope]:
    """Yield the call of a module, then each call that it was made from."""
    while scope is not None:
        yield scope
        scope = scope.parent


def look_up(layers: Sequence[Layer], wanted: Any) -> Layer:
    """Find a layer by its name or its module. A block stands for the last layer inside it."""
    for layer in layers:
        if layer is wanted or layer.name == str(wanted):
            return layer
    *_, outermost = enclosing(layers[-1].node.scope)
    block = dict(outermost.module.named_modules()).get(str(wanted), wanted)
    for layer in reversed(layers):
        if any(scope.module is block for scope in enclosing(layer.node.scope)):
            return layer
    names = ", ".join(layer.name for layer in layers)
    raise ValueError(f"The model has no layer {wanted!r:.60}. Its layers are: {names}.")


def as_maps(values: Array) -> Array:
    """View a layer's values as (N, C, H, W). Each unit of a flat layer is a map of one pixel."""
    if values.ndim <= 2:
        return values.reshape(len(values), -1, 1, 1)
    return values.reshape(len(values), -1, *values.shape[-2:])


def require_index(index: Any, count: int, noun: str) -> int:
    """Return `index` if it picks one of `count` things."""
    if not hasattr(index, "__index__") or not 0 <= index < count:
        raise ValueError(f"There is no {noun} {index!r}: they run from 0 to {count - 1}.")
    return int(index)
