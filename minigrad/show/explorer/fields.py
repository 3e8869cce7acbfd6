"""Receptive fields: which pixels of the input can reach one pixel of a feature map.

The pixel is marked, and the marks are passed backwards through the graph as a gradient would be.
Only the wiring counts: a ReLU that happens to be shut, or a weight of zero, blocks nothing.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from minigrad.autodiff import contributions
from minigrad.executor import Executor
from minigrad.graph import Array, Node, constant
from minigrad.ops.activations import AlongAxis
from minigrad.ops.arithmetic import Elementwise
from minigrad.ops.convolution import Conv2d
from minigrad.ops.interpolation import Interpolate
from minigrad.ops.joining import Concatenate
from minigrad.ops.padding import Pad
from minigrad.ops.pooling import Averager, Pooling
from minigrad.ops.products import Lift, Matmul
from minigrad.ops.reductions import Reduction
from minigrad.ops.reshaping import Reshaping
from minigrad.ops.transposed_convolution import ConvTranspose2d
from minigrad.replaceable import Slot, replaceable
from minigrad.show.explorer.layers import Layer, require_index
from minigrad.show.explorer.layouts import is_weight
from minigrad.show.explorer.probe import Probe

Unit = tuple[int, int, int]  # a channel, a row and a column


@replaceable
def pixels_read(
    position: int, size: int, kernel: int, stride: int, padding: int, dilation: int
) -> list[int]:
    """Return, in rising order, the pixels that window number `position` reads along one axis.

    The axis has `size` pixels, numbered from 0, and `padding` more are imagined at each end.
    Windows start `stride` apart, and each reads `kernel` pixels that are `dilation` apart.
    Padding is not part of the image: leave it out of the list.
    """
    start = position * stride - padding
    pixels = [start + step * dilation for step in range(kernel)]
    return [pixel for pixel in pixels if 0 <= pixel < size]


def require_unit(maps: Array, unit: Unit) -> Unit:
    """Return `unit` if it is an element of `maps`."""
    channel, row, column = map(require_index, unit, maps.shape, ["channel", "row", "column"])
    return channel, row, column


def field_of(probe: Probe, layer: Layer, unit: Unit) -> Array:
    """Return booleans of shape (H, W), which are true at the input's pixels that reach `unit`."""
    marks = {layer.node: np.zeros(probe.values[layer.node].shape, bool)}
    layer.layout.maps(marks[layer.node])[0][require_unit(probe.maps(layer), unit)] = True
    for node in reversed(probe.flow[1:]):
        if node in marks:
            marked = marks.pop(node)
            for position, source in enumerate(node.inputs):
                if source in probe.layouts and position not in node.op.shape_only:
                    reached = pass_back(probe, node, marked, position)
                    marks[source] = marks[source] | reached if source in marks else reached
    nothing = np.zeros(probe.values[probe.input].shape, bool)
    return marks.get(probe.input, nothing)[0].any(axis=0)


def pass_back(probe: Probe, node: Node, marked: Any, position: int) -> Array:
    """Mark the elements of one input of `node` that the marked elements of its result read."""
    op, shape = node.op, probe.values[node.inputs[position]].shape
    if isinstance(op, Conv2d | Pooling) and position == 0:
        kernel = op.kernel if isinstance(op, Pooling) else probe.values[node.inputs[1]].shape[2:]
        down, across = reading_tables(marked.shape[2:], shape[2:], kernel, op.sliding)
        marked = down.T @ marked.any(axis=(0, 1)) @ across > 0
    elif isinstance(op, ConvTranspose2d) and position == 0:
        kernel = probe.values[node.inputs[1]].shape[2:]
        down, across = reading_tables(shape[2:], marked.shape[2:], kernel, op.sliding)
        marked = down @ marked.any(axis=(0, 1)) @ across.T > 0
    elif isinstance(op, Interpolate):
        down, across = map(np.abs, op.matrices(probe.values[node.inputs[0]]))
        marked = down.T @ marked.any(axis=(0, 1)) @ across > 0
    elif isinstance(op, Elementwise):
        if marked.shape == shape:
            return marked
        marked = marked.any(axis=tuple(range(marked.ndim - len(shape))))
        marked = marked.any(tuple(a for a, size in enumerate(shape) if size == 1), keepdims=True)
    elif isinstance(op, AlongAxis):
        marked = marked.any(axis=op.axis, keepdims=True)
    elif isinstance(op, Reshaping):
        marked = marked.reshape(shape)
    elif isinstance(op, Concatenate):
        ends = np.cumsum([probe.values[source].shape[op.axis] for source in node.inputs])
        marked = np.split(marked, ends, op.axis)[position]
    elif isinstance(op, Matmul) and is_dense(probe, node):
        is_swapped = op.transpose_b if position else op.transpose_a
        marked = marked.any(axis=-2 if position else -1, keepdims=True)
        marked = marked.swapaxes(-1, -2) if is_swapped else marked
    elif op.keeps_integers or isinstance(op, Reduction | Matmul | Lift | Pad):
        marked = by_gradient_rule(probe, node, marked, position)
    else:  # of an unknown op, assume that it reads everything
        marked = np.asarray(marked.any())
    return np.broadcast_to(marked, shape)


def is_dense(probe: Probe, node: Node) -> bool:
    """Tell whether a product reads whole rows and columns, of equally many matrices or a weight."""
    left, right = (probe.values[source].shape for source in node.inputs)
    if not all(source in probe.layouts or is_weight(source) for source in node.inputs):
        return False
    is_paired = left[:-2] == right[:-2] or node.inputs[1] not in probe.layouts
    is_averaging = any(isinstance(source.op, Averager) for source in node.inputs)
    return len(left) >= len(right) >= 2 and is_paired and not is_averaging


def reading_tables(windows: Any, size: Any, kernel: Any, sliding: Any) -> list[Array]:
    """Return the `reading_table` for the rows of an image, and that for its columns."""
    axes = zip(windows, size, kernel, *sliding, strict=True)
    return [reading_table(Slot.changes, *axis) for axis in axes]


@functools.lru_cache(maxsize=256)
def reading_table(version: int, windows: int, size: int, *geometry: int) -> Array:
    """Return a matrix with a row for each window along an axis, and a 1 at each pixel it reads.

    `version` keeps a cached table from outliving the `pixels_read` that made it.
    """
    table = np.zeros((windows, size), np.float32)
    for position in range(windows):
        table[position, list(pixels_read(position, size, *geometry))] = 1
    return table


def by_gradient_rule(probe: Probe, node: Node, marked: Array, position: int) -> Array:
    """Pass marks back through an op that only moves, adds or multiplies: on ones, none cancel."""

    def stand_in(place: int, source: Node) -> Node:
        value = probe.values[source]
        is_fixed = source not in probe.layouts and not is_weight(source)
        is_wiring = isinstance(source.op, Averager) or is_fixed
        if place in node.op.discrete:
            return constant(value)
        return constant(np.abs(value) if is_wiring else np.ones(value.shape, np.float32))

    copy = Node(node.op, [stand_in(*each) for each in enumerate(node.inputs)])
    shares = dict(contributions(copy, constant(marked.astype(np.float32))))
    share = shares.get(copy.inputs[position])
    return np.asarray(marked.any()) if share is None else Executor(share).run() != 0
