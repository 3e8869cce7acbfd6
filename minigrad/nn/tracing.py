"""What happens around a module's `forward`: naming the call, and going from arrays to arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from minigrad.executor import commit
from minigrad.graph import Array, DType, Node, Variable, as_array
from minigrad.origins import LIBRARY, calling_line
from minigrad.plan.cache import Programs, run_traced

# Models of the same structure share a program: it holds no weights of its own.
PREDICTIONS = Programs()


class Scope:
    """One call of a module. Every node remembers the scope that it was built in.

    If the module's `forward` is the library's, all its nodes come from the user's line that called
    it, which is its `origin`. In a `forward` of the user's own, each node has its own line.
    """

    def __init__(self, module: Any, parent: Scope | None) -> None:
        self.module, self.parent = module, parent
        self.origin: tuple[str, int] | None = None
        if hasattr(module.forward, "__code__") and LIBRARY in module.forward.__code__.co_filename:
            self.origin = (parent and parent.origin) or calling_line()

    @property
    def path(self) -> str:
        """The module's dotted name within the outermost module that is being called."""
        root = self
        while root.parent is not None:
            root = root.parent
        return next((n for n, m in root.module.named_modules() if m is self.module), "")

    def __str__(self) -> str:
        return type(self.module).__name__ + (f" {self.path!r}" if self.path else "")


def holds_nodes(values: Iterable[Any]) -> bool:
    """Tell whether any of the values is a node, or a list, tuple or dict with one inside."""
    for value in values:
        if isinstance(value, Node):
            return True
        if isinstance(value, (list, tuple, dict)) and holds_nodes(
            value.values() if isinstance(value, dict) else value
        ):
            return True
    return False


def placeholder(name: str, value: Any, dtype: DType | None, feeds: dict[Node, Array]) -> Node:
    """Return a variable shaped like `value`, and enter its value, as `dtype`, into `feeds`."""
    array = as_array(value)
    if dtype is not None and array.dtype.kind == "f":
        array = array.astype(dtype, copy=False)
    variable = Variable(name, array.shape)
    feeds[variable] = array
    return variable


def map_nodes(function: Callable[..., Any], result: Any, *alike: Any) -> Any:
    """Apply `function` to each node that a `forward` returned, in tuples, lists and dicts too.

    Each of `alike` is nested as `result` is, and gives `function` one more argument.
    """
    if isinstance(result, Node):
        return function(result, *alike)
    if not isinstance(result, tuple | list | dict):
        raise TypeError(f"forward must return nodes, but it returned {result!r:.60}.")
    pairs = result.items() if isinstance(result, dict) else enumerate(result)
    items = {
        key: None if item is None else map_nodes(function, item, *(each[key] for each in alike))
        for key, item in pairs
    }
    if isinstance(result, dict):
        return items
    return getattr(result, "_make", list if isinstance(result, list) else tuple)(items.values())


def nodes_in(result: Any) -> list[Node]:
    """Return the nodes in whatever a `forward` returned."""
    nodes: list[Node] = []
    map_nodes(nodes.append, result)
    return nodes


def trace(
    module: Any, args: Sequence[Any], kwargs: Mapping[str, Any], dtype: DType | None
) -> tuple[Any, dict[Node, Array]]:
    """Call a module with a variable in place of each array. Return its result, and the feeds.

    The first argument is always data. A later one is data if it is an array, and otherwise a
    setting, which `forward` gets as it is.
    """
    feeds: dict[Node, Array] = {}
    inputs, keywords = list(args), dict(kwargs)
    for n, value in enumerate(args):
        if not feeds or isinstance(value, np.ndarray):
            inputs[n] = placeholder(f"input{n or ''}", value, dtype, feeds)
    for name, value in kwargs.items():
        if not feeds or isinstance(value, np.ndarray):
            keywords[name] = placeholder(name, value, dtype, feeds)
    return module(*inputs, **keywords) if feeds else module.forward(), feeds


def run_on_arrays(
    module: Any, args: Sequence[Any], kwargs: Mapping[str, Any], dtype: DType | None
) -> Any:
    """Trace a module afresh, so that no change to it is missed, and compute what it returns."""
    result, feeds = trace(module, args, kwargs, dtype)
    arrays, updates = run_traced(PREDICTIONS, nodes_in(result), feeds)
    commit(updates)
    return map_nodes(lambda _: arrays.pop(0), result)
