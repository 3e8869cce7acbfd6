"""Finding a model's layers in its graph, with nothing registered beforehand."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from minigrad.graph import Array, Node
from minigrad.nn import Module
from minigrad.nn.layer import Layer as BasicLayer
from minigrad.nn.tracing import Scope
from minigrad.ops.padding import Pad
from minigrad.ops.products import Matmul
from minigrad.ops.reductions import Reduction
from minigrad.show.explorer.layouts import Layout

ARITHMETIC = {"add", "subtract", "multiply", "divide", "power", "fixed_power", "sqrt", "where"}


class Layer(NamedTuple):
    """A value worth looking at. `kind` is its module's class, or the name of its op."""

    name: str
    kind: str
    node: Node
    layout: Layout

    @property
    def is_attention(self) -> bool:
        """Whether this is how much each token reads from each of the others."""
        return self.layout.query is not None


def find_layers(
    model: Module, layouts: Mapping[Node, Layout], values: Mapping[Node, Array]
) -> list[Layer]:
    """Pick the layers among the nodes of `layouts`, which come in topological order.

    One of the library's layers counts once, by its result. In any other module each op counts,
    so that a `mg.relu` or the addition of a shortcut can be seen too, but for minor steps.
    """
    pictures, *flow = layouts
    paths = {module: path for path, module in model.named_modules()}
    results = {scope: node for node in flow for scope in enclosing(node.scope)}
    parents = {scope.parent for scope in results}
    handed_on = {s for node in flow for s in node.inputs if s.scope is not node.scope} | {flow[-1]}
    layers, seen = [], Counter[str]()
    for node in flow:
        if node.scope is None or not values[node].ndim or not values[node].size:
            continue
        if len(layouts[node].by_channel(values[node])) != len(values[pictures]):
            continue
        # A layer that is made on the spot has no path, and goes by that of its caller.
        owner = next(scope for scope in enclosing(node.scope) if scope.module in paths)
        path, module = paths[owner.module], type(node.scope.module)
        is_whole = node.scope not in parents and results[node.scope] is node
        is_open = node.scope in parents or not issubclass(module, BasicLayer)
        if layouts[node].query is not None:
            name, kind = path if is_whole else f"{path}.{node.name}", "attention"
        elif is_whole and (path or not is_open):
            is_named = path and results[owner] is node
            name, kind = path if is_named else f"{path}.{module.__name__}", module.__name__
        elif is_open and (node in handed_on or not is_minor(node, layouts, values)):
            name, kind = f"{path}.{node.name}", node.name
        else:
            continue
        seen[name] += 1
        name += f"#{seen[name]}" if seen[name] > 1 else ""
        layers.append(Layer(name.lstrip("."), kind, node, layouts[node]))
    return layers


def is_minor(node: Node, varying: Mapping[Node, Layout], values: Mapping[Node, Array]) -> bool:
    """Tell whether an op only moves or rescales a value, or is a step inside attention."""
    sources = {source for source in node.inputs if source in varying}
    if node.name in ARITHMETIC:
        return sum(values[source].shape == values[node].shape for source in sources) < 2
    if isinstance(node.op, Matmul):
        return all(source in varying for source in node.inputs)
    return values[node].ndim > 2 and (
        node.op.keeps_integers or isinstance(node.op, Reduction | Pad)
    )


def enclosing(scope: Scope | None) -> Iterator[Scope]:
    """Yield the call of a module, then each call that it was made from."""
    while scope is not None:
        yield scope
        scope = scope.parent


def look_up(layers: Sequence[Layer], model: Module, wanted: Any) -> Layer:
    """Find a layer by its name or its module. A block stands for the last layer inside it."""
    for layer in layers:
        if layer.name == str(wanted):
            return layer
    block = dict(model.named_modules()).get(str(wanted), wanted)
    for layer in reversed(layers):
        if any(scope.module is block for scope in enclosing(layer.node.scope)):
            return layer
    names = ", ".join(layer.name for layer in layers)
    raise ValueError(f"The model has no layer {wanted!r:.60}. Its layers are: {names}.")


def require_index(index: Any, count: int, noun: str) -> int:
    """Return `index` if it picks one of `count` things."""
    if not hasattr(index, "__index__") or not 0 <= index < count:
        raise ValueError(f"There is no {noun} {index!r}: they run from 0 to {count - 1}.")
    return int(index)
