"""A model as it was at one moment, so that neither it nor the explorer can disturb the other."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

import minigrad as mg
from minigrad.context import looking
from minigrad.graph import Array, Node, Stored, toposort
from minigrad.nn import Module
from minigrad.nn.modes import in_mode
from minigrad.nn.tracing import map_nodes
from minigrad.ops.effects import Identity, StopGradient
from minigrad.replaceable import Slot
from minigrad.show.explorer.samples import as_examples
from minigrad.show.explorer.torch_models import is_torch_model, torch_weights


class Snapshot:
    """A copy of the weights of `source`, which takes a batch of arrays shaped like `example`.

    `model` is the source itself or, if that is PyTorch's, what `mg.from_torch` makes of it.
    """

    def __init__(self, source: Any, example: Array) -> None:
        self.source, self.shape, self.is_converted = source, example.shape, is_torch_model(source)
        if not self.is_converted and not isinstance(source, Module):
            raise TypeError(f"Expected a model of minigrad's or PyTorch's, but got {source!r:.60}.")
        self.model: Module = mg.from_torch(source, example[None]) if self.is_converted else source
        states = self.model.named_state()
        if not all(state.is_filled for state in states.values()):
            raise ValueError(
                "Some of this model's weights wait for their first input, and looking never "
                "changes a model. Call model(images) once, or train it, and then look."
            )
        self.copies = {
            state: Stored(state.data if self.is_converted else state.data.copy(), state.name)
            for state in states.values()
        }
        self.weights = {name: self.copies[state].data for name, state in states.items()}
        self.structure, self.names = structure_of(source), list(self.source_weights())

    def source_weights(self) -> dict[str, Array]:
        """Return the source's weights as they are now, not copied."""
        if self.is_converted:
            return torch_weights(self.source)
        return {name: state.data for name, state in self.model.named_state().items()}

    def is_stale(self) -> bool:
        """Tell whether the source has been trained, loaded or rebuilt since."""
        if structure_of(self.source) != self.structure:
            return True
        now = self.source_weights()
        return list(now) != self.names or not all(
            is_same(now[name], self.weights[name]) for name in now.keys() & self.weights
        )

    def trace(self, pictures: Node) -> Node:
        """Build the output, or the first of several, in evaluation mode and without any hooks."""
        outputs: list[Node] = []
        examples = as_examples(pictures, self.shape)
        map_nodes(outputs.append, in_mode(self.model, False, looking(self.model), examples))
        copies: dict[Node, Node] = dict(self.copies.items())
        for node in toposort(outputs[:1]):
            if isinstance(node.op, Identity) and not isinstance(node.op, StopGradient):
                copies[node] = copies.get(node.inputs[0], node.inputs[0])
            elif node.op is not None:
                copies[node] = rewired(node, copies)
        return copies.get(outputs[0], outputs[0])

    def layer_name(self, wanted: Any) -> Any:
        """Return the name of one of a PyTorch model's modules, and anything else as it is."""
        modules = self.source.named_modules() if is_torch_model(wanted) else ()
        return next((name for name, module in modules if module is wanted), wanted)


def structure_of(model: Any) -> tuple[object, ...]:
    """Return what changes when a layer, one of its settings or a student's answer is replaced."""
    return Slot.changes, [(module, module.extra_repr()) for module in model.modules()]


def is_same(now: Array, before: Array) -> bool:
    """Compare two arrays. Allowing for NaN is slow, so it is tried last."""
    return np.array_equal(now, before) or np.array_equal(now, before, equal_nan=True)


def rewired(node: Node, copies: Mapping[Node, Node]) -> Node:
    """Return a copy of a node that reads the copies of its inputs, where they have any."""
    copy = Node(node.op, [copies.get(source, source) for source in node.inputs])
    copy.scope, copy.origin = node.scope, node.origin
    return copy
