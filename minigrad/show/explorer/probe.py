"""One run of a model, kept whole so that it can be questioned."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from minigrad import ops
from minigrad.autodiff import depending_on, gradients
from minigrad.executor import Executor
from minigrad.graph import Array, Node, Stored, Variable, toposort
from minigrad.nn import Module
from minigrad.nn.parameter import State
from minigrad.nn.tracing import map_nodes
from minigrad.ops.activations import AlongAxis, Sigmoid
from minigrad.ops.effects import Identity, StopGradient, looking
from minigrad.ops.reshaping import Reshaping
from minigrad.show.explorer.attribution import class_activation, saliency_of
from minigrad.show.explorer.layers import Layer, as_maps, find_layers, look_up, require_index
from minigrad.show.explorer.samples import as_examples
from minigrad.train.metrics import in_mode

Off = Mapping[Any, Collection[int]]  # from a layer to those of its channels that are held at zero


class Probe:
    """Every value that a model computes, in evaluation mode, for pictures of shape (N, C, H, W).

    `shape` is that of one example as the model takes it. The probe works on its own copy of the
    graph and the weights, so neither it nor the model can disturb the other. Its methods
    describe the first picture.
    """

    def __init__(
        self, model: Module, pictures: Array, shape: tuple[int, ...], off: Off | None = None
    ) -> None:
        self.input = Variable("pictures", pictures.shape)
        output = detached(first_output(model, as_examples(self.input, shape)))
        self.layers = find_layers(depending_on(toposort([output]), [self.input]))
        pictures = pictures.astype(model.float_type() or pictures.dtype)
        self.run(output, pictures)
        self.layers = [
            layer
            for layer in self.layers
            if self.values[layer.node].shape[:1] == pictures.shape[:1]
        ]
        if not self.layers:
            raise ValueError("The model computes nothing from its input, so it has no layers.")
        if off:
            self.run(self.switch_off(output, off), pictures)
        self._gradients: dict[int, dict[Node, Array]] = {}
        self._saliency: dict[int, Array] = {}

    def run(self, output: Node, pictures: Array) -> None:
        """Compute every value. The scores are taken from before a final softmax or sigmoid."""
        last = output
        while isinstance(last.op, Reshaping):
            last = last.inputs[0]
        scores = last.inputs[0] if isinstance(last.op, AlongAxis | Sigmoid) else output
        self.ends_in_sigmoid = isinstance(last.op, Sigmoid)
        with looking():
            self.values = Executor(output).values({self.input: pictures})
        self.flow = depending_on(list(self.values), [self.input])
        self.varying = set(self.flow)
        rank = self.values[scores].ndim
        if rank > 2:
            scores = ops.mean(scores, tuple(range(2, rank)))
        self.score_node = ops.reshape(scores, (len(pictures), -1))
        self.scores = self.compute([self.score_node])[0][0]

    def switch_off(self, output: Node, off: Off) -> Node:
        """Return a copy of the graph with some channels held at zero, and move the layers to it."""
        gates: dict[Node, Array] = {}
        for name, channels in off.items():
            node = self.layer(name).node
            gate = as_maps(gates.setdefault(node, np.ones(self.values[node].shape, bool)))
            gate[:, [require_index(c, gate.shape[1], "channel") for c in channels]] = False
        copies = copy_graph(output, gates)
        self.layers = [layer._replace(node=copies[layer.node]) for layer in self.layers]
        return copies[output]

    def compute(self, nodes: list[Node]) -> list[Array]:
        """Evaluate nodes that were built on the model's graph, without running the model again."""
        executor = Executor(nodes)
        with looking():
            return executor.run({n: self.values[n] for n in executor.order if n in self.values})

    def layer(self, wanted: Any) -> Layer:
        """Find a layer by its name or its module."""
        return look_up(self.layers, wanted)

    def shape(self, layer: Layer) -> tuple[int, ...]:
        """Return the shape of a layer's value, without the batch axis."""
        return self.values[layer.node].shape[1:]

    def maps(self, layer: Layer) -> Array:
        """Return a layer's value as (C, H, W)."""
        return as_maps(self.values[layer.node])[0]

    def last_with_maps(self) -> Layer:
        """Return the last layer that still tells one place from another."""
        spatial = [layer for layer in self.layers if self.maps(layer)[0].size > 1]
        if not spatial:
            raise ValueError("Grad-CAM needs a layer of feature maps, and this model has none.")
        return spatial[-1]

    def probabilities(self) -> Array:
        """Return the softmax of the scores, or the sigmoid if each stands alone."""
        squash = ops.sigmoid if self.ends_in_sigmoid or len(self.scores) == 1 else ops.softmax
        return self.compute([squash(self.scores)])[0]

    def target(self, target: int | None) -> int:
        """Check a class. None stands for the one that the model favours."""
        if target is None:
            return int(self.scores.argmax())
        return require_index(target, len(self.scores), "class")

    def gradient(self, layer: Layer, target: int | None) -> Array:
        """Return the gradient of a class's score for a layer's maps. One pass serves them all."""
        target = self.target(target)
        if target not in self._gradients:
            nodes = [each.node for each in self.layers]
            found = self.compute(gradients(self.score_node[:, target], nodes))
            self._gradients = {target: dict(zip(nodes, found, strict=True))}
        return as_maps(self._gradients[target][layer.node])[0]

    def saliency(self, target: int | None) -> Array:
        """Return how sensitive a class's score is to each pixel."""
        target = self.target(target)
        if target not in self._saliency:
            (found,) = self.compute([saliency_of(self.score_node, self.input, target)])
            self._saliency = {target: found[0]}
        return self._saliency[target]

    def grad_cam(self, layer: Layer, target: int | None) -> Array:
        """Return where in a layer's maps the evidence for a class lies."""
        return class_activation(self.maps(layer), self.gradient(layer, target))


def first_output(model: Module, examples: Node) -> Node:
    """Build a model's graph in evaluation mode, and return its output, or the first of several."""
    if not isinstance(model, Module):
        raise TypeError(
            f"Expected an instance of minigrad's nn.Module, but got {model!r:.60}.\n"
            "Rebuild a PyTorch model from minigrad's layers, and use load_state_dict."
        )
    if not all(state.is_filled for state in model.named_state().values()):
        raise ValueError(
            "Some of this model's weights wait for their first input, and looking never changes "
            "a model. Call model(images) once, or train it, and then look."
        )
    outputs: list[Node] = []
    with in_mode(model, training=False), looking():
        map_nodes(outputs.append, model(examples))
    return outputs[0]


def detached(output: Node) -> Node:
    """Return a copy of a graph that has its own weights and calls no hooks."""
    return copy_graph(output, {})[output]


def copy_graph(output: Node, gates: Mapping[Node, Array]) -> dict[Node, Node]:
    """Map each node to a copy without effects. A node in `gates` is 0 where its gate is False."""
    copies: dict[Node, Node] = {}
    for node in toposort([output]):
        if node.op is None:
            copy = Stored(node.data.copy(), node.name) if isinstance(node, State) else node
        elif isinstance(node.op, Identity) and not isinstance(node.op, StopGradient):
            copy = copies[node.inputs[0]]
        else:
            copy = Node(node.op, [copies[source] for source in node.inputs])
            copy.scope, copy.origin = node.scope, node.origin
        if node in gates:
            copy = ops.where(gates[node], copy, 0)
            copy.scope = node.scope
        copies[node] = copy
    return copies
