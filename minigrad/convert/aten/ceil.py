"""Pooling with `ceil_mode` and `count_include_pad`."""

from __future__ import annotations

import numpy as np

from minigrad import ops
from minigrad.graph import Node, Operand, as_node
from minigrad.ops.pooling import AvgPool2d, MaxPool2d, read_window
from minigrad.ops.windows import Pair, PairLike, Sliding


def overhang(kernel: Pair, sliding: Sliding) -> tuple[int, int, int, int]:
    """Return the widths for `pad` that let a last window hang over the far edges.

    It hangs over by less than a stride, and must begin on the image.
    """
    axes = zip(sliding.span(kernel), sliding.stride, sliding.padding, strict=True)
    below, right = (min(stride, span - padding) - 1 for span, stride, padding in axes)
    return 0, right, 0, below


def max_pool2d(
    images: Operand,
    kernel_size: PairLike,
    stride: PairLike | None = None,
    padding: PairLike = 0,
    dilation: PairLike = 1,
    ceil_mode: bool = False,
) -> Node:
    """Keep the largest pixel of each window of images of shape (N, C, H, W).

    With `ceil_mode`, pixels left over at the far edges get a window too.
    """
    kernel, sliding = read_window(kernel_size, stride, padding, dilation)
    if ceil_mode:
        images = ops.pad(images, overhang(kernel, sliding), value=-np.inf)
    return MaxPool2d(kernel, sliding)(images)


def avg_pool2d(
    images: Operand,
    kernel_size: PairLike,
    stride: PairLike | None = None,
    padding: PairLike = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Node:
    """Average each window of images of shape (N, C, H, W). `ceil_mode` is as in `max_pool2d`.

    Padding counts as zeros, or without `count_include_pad` not at all.
    """
    kernel, sliding = read_window(kernel_size, stride, padding)
    if not ceil_mode and (count_include_pad or not any(sliding.padding)):
        return AvgPool2d(kernel, sliding)(images)
    # Divide each average by the fraction of its window that counts.
    counted, (down, across) = ops.ones_like(as_node(images)[:, :1]), sliding.padding
    counted = ops.pad(counted, (across, across, down, down), value=int(count_include_pad))
    if ceil_mode:
        images, counted = (ops.pad(x, overhang(kernel, sliding)) for x in (images, counted))
    return AvgPool2d(kernel, sliding)(images) / AvgPool2d(kernel, Sliding(sliding.stride))(counted)
