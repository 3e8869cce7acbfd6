"""The arithmetic behind one number in a layer: its window, its weights and their sum."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from minigrad.graph import Array, Node
from minigrad.ops.arithmetic import Elementwise
from minigrad.ops.convolution import Conv2d
from minigrad.ops.pooling import MaxPool2d, Pooling
from minigrad.ops.products import Matmul
from minigrad.ops.reshaping import Reshaping
from minigrad.ops.transposed_convolution import ConvTranspose2d
from minigrad.show.explorer.fields import Unit, require_unit
from minigrad.show.explorer.layers import Layer
from minigrad.show.explorer.layouts import Layout
from minigrad.show.explorer.probe import Probe


class Working(NamedTuple):
    """How a number was made.

    `window` and `weights` have shape (C, h, w); pooling has no weights, and some ops have neither.
    `steps` names each value on the way, from the window's sum to the number itself.
    """

    window: Array | None
    weights: Array | None
    steps: list[tuple[str, float]]


def chain_behind(probe: Probe, node: Node) -> list[Node]:
    """Follow a value back through ops that change each element alone, such as a bias or a ReLU."""
    chain = [node]
    while isinstance(chain[0].op, Elementwise):
        source, *others = probe.layouts.keys() & chain[0].inputs
        if others or probe.values[source].shape != probe.values[node].shape:
            break
        chain.insert(0, source)
    return chain


def filters_of(probe: Probe, layer: Layer) -> Array | None:
    """Return the weights behind each channel of a layer, as (channels, C, h, w), if it has any.

    A linear layer that reads flattened maps gets its weights in the shape of those maps.
    """
    maker = chain_behind(probe, layer.node)[0]
    if isinstance(maker.op, Conv2d):
        return probe.values[maker.inputs[1]]
    if isinstance(maker.op, ConvTranspose2d):
        weights = probe.values[maker.inputs[1]]
        grouped = weights.reshape(maker.op.groups, -1, *weights.shape[1:]).swapaxes(1, 2)
        return grouped.reshape(-1, *grouped.shape[2:])
    if not isinstance(maker.op, Matmul) or maker.inputs[1] in probe.layouts:
        return None
    source, weights = maker.inputs[0], probe.values[maker.inputs[1]]
    rank = probe.values[source].ndim
    if layer.layout.channel_axis != rank - 1 or weights.ndim != 2 or maker.op.transpose_a:
        return None
    rows = weights if maker.op.transpose_b else weights.T
    while rank == 2 and isinstance(source.op, Reshaping):
        source = source.inputs[0]
    shape = Layout().maps(probe.values[source]).shape[1:] if rank == 2 else (-1, 1, 1)
    return rows.reshape(len(rows), *shape)


def working_of(probe: Probe, layer: Layer, unit: Unit) -> Working:
    """Show the working for one element of a layer."""
    unit = require_unit(probe.maps(layer), unit)

    def at(node: Node) -> float:
        whole = np.broadcast_to(probe.values[node], probe.values[layer.node].shape)
        return float(layer.layout.maps(whole)[0][unit])

    chain = chain_behind(probe, layer.node)
    kinds = {e.node.inputs[1] if e.node in probe.gates else e.node: e.kind for e in probe.layers}
    kinds |= {n: "switched off" for n in chain if n in probe.gates and not at(n.inputs[0])}
    maker, filters = chain[0], filters_of(probe, layer)
    window, weights, first = None, None, kinds.get(maker, maker.name)
    if filters is not None:
        weights, first = filters[unit[0]], "sum"
        if isinstance(maker.op, Conv2d | ConvTranspose2d):
            group = unit[0] // (len(filters) // maker.op.groups)
            channels = slice(group * len(weights), (group + 1) * len(weights))
            window = window_at(probe, maker, channels, weights.shape[1:], unit, 0)
        else:
            inputs = layer.layout.maps(probe.values[maker.inputs[0]])
            window = inputs[0, :, unit[1], unit[2]].reshape(weights.shape)
    elif isinstance(maker.op, Pooling):
        first, fill = ("largest", -np.inf) if isinstance(maker.op, MaxPool2d) else ("mean", 0)
        window = window_at(probe, maker, slice(unit[0], unit[0] + 1), maker.op.kernel, unit, fill)
    elif isinstance(maker.op, Elementwise):
        first = maker.op.spell(*(f"{at(source):.3g}" for source in maker.inputs))
    elif layer.is_attention:
        maker, chain = maker.inputs[0], [maker.inputs[0], *chain]
        first, kinds[chain[1]] = "query · key, scaled", "softmax over all the keys"

    def label(node: Node) -> str:
        is_bias = filters is not None and node is chain[1] and node.name == "add"
        return "with bias" if is_bias else kinds[node]

    later = [(label(node), at(node)) for node in chain[1:] if node in kinds]
    return Working(window, weights, [(first, at(maker)), *later])


def window_at(
    probe: Probe, node: Node, channels: slice, kernel: tuple[int, ...], unit: Unit, fill: float
) -> Array:
    """Cut out the window, padding included, from which a sliding op computed `unit`."""
    maps, pixels = probe.values[node.inputs[0]][0, channels], []
    for position, size, width, stride, padding, dilation in zip(
        unit[1:], maps.shape[1:], kernel, *node.op.sliding, strict=True
    ):
        taps = dilation * np.arange(width) - padding
        read = position * stride + taps
        if isinstance(node.op, ConvTranspose2d):  # only some taps land on this pixel
            read = np.where((position - taps) % stride, -1, (position - taps) // stride)
        pixels.append(np.where((read >= 0) & (read < size), read, size))
    padded = np.pad(maps, [(0, 0), (0, 1), (0, 1)], constant_values=fill)
    return padded[:, pixels[0][:, None], pixels[1]]
