"""One run of a model, kept whole so that it can be questioned."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

import numpy as np

from minigrad import ops
from minigrad.autodiff import depending_on, gradients
from minigrad.context import looking
from minigrad.executor import Executor
from minigrad.graph import Array, Node, Variable, toposort
from minigrad.plan import prepare
from minigrad.show.explorer.attribution import class_activation, integrate_gradients, saliency_of
from minigrad.show.explorer.layers import Layer, find_layers, look_up, require_index
from minigrad.show.explorer.layouts import find_layouts
from minigrad.show.explorer.prediction import Prediction
from minigrad.show.explorer.snapshot import Snapshot, rewired

Off = Mapping[Any, Collection[int]]  # from a layer to those of its channels that are held at zero
T = TypeVar("T")


class Probe:
    """Every value that a model computes for pictures of shape (N, C, H, W).

    `flow` lists the nodes that depend on the pictures. The methods describe the first picture.
    """

    def __init__(self, snapshot: Snapshot, pictures: Array) -> None:
        self.snapshot, self.input = snapshot, Variable("pictures", pictures.shape)
        self.gates: set[Node] = set()  # the nodes that switch channels off
        pictures = pictures.astype(snapshot.model.float_type() or pictures.dtype)
        self.run(snapshot.trace(self.input), {self.input: pictures})
        self.layers = find_layers(snapshot.model, self.layouts, self.values)

    @looking
    def run(self, output: Node, known: Mapping[Node, Array]) -> None:
        """Compute every value that isn't known yet."""
        order = toposort([output])
        self.flow = depending_on(order, [self.input])
        if not any(node.scope for node in self.flow):
            raise ValueError("The model computes nothing from its input, so it has no layers.")
        self.values = {node: known[node] for node in order if node in known}
        self.values |= Executor(output).values(self.values)
        self.layouts = find_layouts(self.flow, self.values)
        self.prediction = Prediction(output, self.layouts, self.values)
        self._latest: dict[str, tuple[object, Any]] = {}

    def switched_off(self, off: Off) -> Probe:
        """Return the run with some channels held at zero, by one more node after their layer."""
        masks: dict[Node, Array] = {}
        for name, channels in off.items():
            _, _, node, layout = self.layer(name)
            mask = layout.by_channel(masks.setdefault(node, np.ones(self.values[node].shape, bool)))
            mask[:, [require_index(c, mask.shape[1], "channel") for c in channels]] = False
        copies: dict[Node, Node] = {}
        for node in depending_on(self.flow, list(masks)):
            copies[node] = rewired(node, copies)
            if node in masks:
                copies[node] = ops.where(masks[node], copies[node], 0)
                copies[node].scope = node.scope
        changed = copy.copy(self)
        changed.gates = {copies[node] for node in masks}
        changed.layers = [e._replace(node=copies.get(e.node, e.node)) for e in self.layers]
        changed.run(copies.get(self.flow[-1], self.flow[-1]), self.values)
        return changed

    @looking
    def compute(self, nodes: list[Node]) -> list[Array]:
        """Evaluate nodes that were built on the model's graph, without running the model again."""
        executor = Executor(nodes)
        return executor.run({n: self.values[n] for n in executor.order if n in self.values})

    def cached(self, name: str, key: object, make: Callable[[], T]) -> T:
        """Return `make()`, which is kept under `name` until it is asked for with another `key`."""
        if name not in self._latest or self._latest[name][0] != key:
            self._latest[name] = key, make()
        return self._latest[name][1]

    def layer(self, wanted: Any) -> Layer:
        """Find a layer by its name or its module."""
        return look_up(self.layers, self.snapshot.model, self.snapshot.layer_name(wanted))

    def shape(self, layer: Layer) -> tuple[int, ...]:
        """Return the shape of a layer's value, without the batch axis."""
        return layer.layout.shape(self.values[layer.node])

    def maps(self, layer: Layer) -> Array:
        """Return a layer's value as (C, H, W)."""
        return layer.layout.maps(self.values[layer.node])[0]

    def from_patch(self, layer: Layer, patch: tuple[int, int]) -> Layer:
        """Return a layer of attention as one patch of the picture sees it."""
        grid = self.maps(layer).shape[1:]
        row, column = map(require_index, patch, grid, ["row", "column"])
        query = self.shape(layer)[-1] - (grid[0] - row) * grid[1] + column
        return layer._replace(layout=layer.layout._replace(query=query))

    def score(self, target: int | None) -> Node:
        """Return the node for a class's score."""
        return self.prediction.node[:, self.prediction.target(target)]

    def gradient(self, layer: Layer, target: int | None) -> Array:
        """Return the gradient of a class's score for a layer's maps. One pass serves them all."""

        def backward() -> dict[Node, Array]:
            nodes = [each.node for each in self.layers]
            return dict(zip(nodes, self.compute(gradients(self.score(target), nodes)), strict=True))

        found = self.cached("gradients", self.prediction.target(target), backward)
        return layer.layout.maps(found[layer.node])[0]

    def slope(self, node: Node) -> Callable[[Array], Array]:
        """Return a quick function from a picture to the gradient there of the sum of `node`."""
        example = self.values[self.input]
        run = looking(prepare(gradients(node, self.input), {self.input: example}).run)
        return lambda picture: run({self.input: picture[None].astype(example.dtype)})[0]

    def saliency(self, target: int | None) -> Array:
        """Return how sensitive a class's score is to each pixel."""
        target = self.prediction.target(target)

        def backward() -> Array:
            return self.compute([saliency_of(self.prediction.node, self.input, target)])[0][0]

        return self.cached("saliency", target, backward)

    def integrated_gradients(self, target: int | None, baseline: Array, steps: int) -> Array:
        """Return each element's part in the rise of a class's score from `baseline`."""
        slope = self.slope(self.score(target))
        return integrate_gradients(slope, self.values[self.input][0], baseline, steps)

    def grad_cam(self, layer: Layer, target: int | None) -> Array:
        """Return where in a layer's maps the evidence for a class lies."""
        return class_activation(self.maps(layer), self.gradient(layer, target))

    def grad_cam_layer(self, target: int | None) -> Layer:
        """Return the last layer of maps that the score depends on, short of the output itself.

        A transformer's last attention is the last to read the patches, so that is its input.
        """
        spatial = [layer for layer in self.layers if self.maps(layer)[0].size > 1]
        if not spatial:
            raise ValueError("Grad-CAM needs a layer of feature maps, and this model has none.")
        attending = {layer.node.scope for layer in spatial if layer.is_attention}
        for layer in reversed(spatial):
            is_output = np.shares_memory(self.maps(layer), self.values[self.flow[-1]])
            is_inner = layer.node.scope in attending or (
                layer.layout.grid and layer.kind == "Linear"
            )
            if not is_output and not is_inner and self.gradient(layer, target).any():
                return layer
        return spatial[-1]
