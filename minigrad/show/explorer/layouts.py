"""Reading a value as feature maps, be it channels first, channels last, tokens or attention."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from minigrad.graph import Array, Constant, Node, Stored
from minigrad.ops.activations import Softmax
from minigrad.ops.convolution import Conv2d
from minigrad.ops.pooling import Pooling
from minigrad.ops.products import Matmul
from minigrad.ops.reshaping import Transpose

MOST_EXTRA_TOKENS = 8  # a class token and some registers, which come before the patches


class Layout(NamedTuple):
    """Where a value keeps its channels and its pixels.

    Tokens end with one for each patch of a `grid`. Attention weights have a head for each channel,
    and are read in the row of one token, the `query`. PyTorch may put tokens before the batch, and
    fold `heads` into the batch.
    """

    channel_axis: int = 1
    grid: tuple[int, int] | None = None
    query: int | None = None
    heads: int = 1
    batch_axis: int = 0

    def shape(self, values: Array) -> tuple[int, ...]:
        """Return the shape of one example's values."""
        if self.query is not None:
            return self.by_channel(values).shape[1:]
        return values.swapaxes(0, self.batch_axis).shape[1:]

    def by_channel(self, values: Array) -> Array:
        """View values with their channels on axis 1. A flat layer's units are maps of one pixel."""
        if values.ndim <= 2:
            return values.reshape(len(values), -1, 1, 1)
        if self.query is not None:
            return values.reshape(-1, self.heads, *values.shape[-2:])
        values = np.moveaxis(values, (self.batch_axis, self.channel_axis), (0, 1))
        if self.grid is not None:
            return values
        return values.reshape(len(values), -1, *values.shape[-2:])

    def maps(self, values: Array) -> Array:
        """View values as (N, C, H, W)."""
        values = self.by_channel(values)
        if self.grid is None:
            return values
        tokens = values if self.query is None else values[:, :, self.query]
        return tokens[..., -self.grid[0] * self.grid[1] :].reshape(*tokens.shape[:2], *self.grid)


def find_layouts(flow: Sequence[Node], values: Mapping[Node, Array]) -> dict[Node, Layout]:
    """Return the layout of the pictures, which come first in `flow`, and of each later node."""
    count, _, height, width = values[flow[0]].shape
    grids = {values[node].shape[2:] for node in flow if isinstance(node.op, Conv2d | Pooling)}
    if any(values[node].ndim > 4 for node in flow):  # patches may have been cut by reshaping
        sides = [side for side in range(1, height + 1) if height % side == width % side == 0]
        grids |= {(height // side, width // side) for side in sides}

    def grid_of(tokens: int) -> tuple[int, int] | None:
        fitting = [(h, w) for h, w in grids if 0 <= tokens - h * w <= min(MOST_EXTRA_TOKENS, h - 1)]
        return max(fitting, key=lambda grid: (grid[0] * grid[1], grid), default=None)

    layouts = {}
    for node, axis in channel_axes(flow, values).items():
        shape, layouts[node] = values[node].shape, Layout()
        is_square = len(shape) in (3, 4) and shape[-1] == shape[-2]
        if is_square and isinstance(node.op, Softmax) and node.op.axis in (-1, len(shape) - 1):
            if grid := grid_of(shape[-1]):
                centre = grid[0] // 2 * grid[1] + grid[1] // 2
                query = 0 if shape[-1] > grid[0] * grid[1] else centre
                heads = shape[1] if len(shape) == 4 else max(shape[0] // count, 1)
                layouts[node] = Layout(1, grid, query, heads)
        elif len(shape) == 3 and axis and shape[0] == count and (grid := grid_of(shape[3 - axis])):
            layouts[node] = Layout(axis, grid)
        elif len(shape) == 3 and axis == 2 and shape[1] == count and (grid := grid_of(shape[0])):
            layouts[node] = Layout(axis, grid, batch_axis=1)
        elif len(shape) == 4 and axis == 3:
            layouts[node] = Layout(axis)
    return layouts


def channel_axes(flow: Sequence[Node], values: Mapping[Node, Array]) -> dict[Node, int]:
    """Follow the axis of channels through a graph, since sizes alone can't tell which it is.

    It is 0 for a value that has no such axis, such as a grey picture of shape (N, H, W).
    """
    axes = {flow[0]: 1}
    for node in flow[1:]:
        source = max((s for s in node.inputs if s in axes), key=lambda s: values[s].size)
        before, after, axis = values[source].shape, values[node].shape, axes[source]
        if isinstance(node.op, Conv2d):
            axis = 1
        elif isinstance(node.op, Matmul) and is_weight(node.inputs[1]):
            axis = len(after) - 1
        elif isinstance(node.op, Transpose) and axis:
            order = node.op.axes or range(len(after))[::-1]
            axis = [each % len(after) for each in order].index(axis)
        elif len(after) != len(before) and axis:
            was_dropped = before[axis] == 1 and len(after) < len(before)
            was_last = axis == len(before) - 1 and (len(before) > 2 or before[-1:] == after[-1:])
            axis = 0 if was_dropped or len(after) < 2 else len(after) - 1 if was_last else 1
        axes[node] = axis
    return axes


def is_weight(node: Node) -> bool:
    """Tell whether a node is a layer's weight, perhaps transposed or sliced."""
    while node.inputs:
        if len(node.inputs) > 1:
            return False
        node = node.inputs[0]
    return isinstance(node, Stored) and not isinstance(node, Constant)
