"""A thin convolution and the max pooling after it, with neighbouring columns made side by side.

Pooling compares each even column with the odd one beside it, and NumPy is slow to pick out every
other column. So each filter becomes two, a pixel apart, that move two pixels at a time. The even
and the odd columns then arrive as separate channels, from half as many windows. The filters are
a column wider, which costs little while they have few channels.
"""

from __future__ import annotations

import numpy as np

from minigrad.graph import Array, Node, Op
from minigrad.ops import maximum
from minigrad.ops.convolution import Conv2d
from minigrad.ops.pooling import MaxPool2d, MaxUnpool
from minigrad.ops.windows import Sliding
from minigrad.plan.backend.expansions import expands
from minigrad.plan.primitives import Sizes, Unpool, sizes
from minigrad.plan.rewriting import has_replaced_kernel, standing_for
from minigrad.shapes import Shape, is_known

MOST_PER_COLUMN = 12  # weights in one column of a filter


class Paired(Op):
    """Filters with a column of zeros on their right, and then again with it on their left."""

    def forward(self, weight: Array) -> Array:
        both = np.zeros(self.shape(weight.shape), weight.dtype)
        both[: len(weight), ..., :-1] = both[len(weight) :, ..., 1:] = weight
        return both

    def backward(self, grad: Node, weight: Node) -> tuple[Node]:
        filters = sizes(weight)[0]
        return (grad[:filters, ..., :-1] + grad[filters:, ..., 1:],)

    def shape(self, weight: Sizes) -> Sizes:
        return 2 * weight[0], *weight[1:3], weight[3] + 1


class LargerHalf(Op):
    """The larger of the first and the second half of the channels. In a tie the first wins."""

    def forward(self, maps: Array) -> Array:
        return np.maximum(*np.split(maps, 2, axis=1))

    def backward(self, grad: Node, maps: Node) -> tuple[Node]:
        first, second = halves(maps)
        return (ToLargerHalf()(grad, second > first),)

    def shape(self, maps: Sizes) -> Shape:
        return maps[0], maps[1] // 2, *maps[2:]


class ToLargerHalf(Op):
    """The gradient of `LargerHalf`, given where the second half won."""

    discrete = (1,)

    def forward(self, grad: Array, second_won: Array) -> Array:
        return np.concatenate([grad * ~second_won, grad * second_won], axis=1)

    def shape(self, grad: Sizes, second_won: Shape) -> Shape:
        return grad[0], 2 * grad[1], *grad[2:]


def halves(maps: Node) -> tuple[Node, Node]:
    """Return the first and the second half of the channels."""
    half = sizes(maps)[1] // 2
    return maps[:, :half], maps[:, half:]


@expands(LargerHalf)
def larger_half(node: Node, maps: Node) -> Node:
    return maximum(*halves(maps))


@expands(ToLargerHalf)
def to_larger_half(node: Node, grad: Node, second_won: Node) -> Node:
    half = sizes(grad)[1]
    return Unpool(1, 2 * half, ((0, half, 1), (half, 2 * half, 1)))(grad, second_won)


def pair_columns(node: Node) -> Node:
    """Move the pooling of pairs of columns into the convolution before it, if that is thin."""
    if type(node.op) is not MaxPool2d or type(node.inputs[0].op) is not Conv2d:
        return node
    pool, (maps,) = node.op, node.inputs
    (images, weight), sliding = maps.inputs, maps.op.sliding
    if (
        not is_known(maps.shape)
        or (pool.kernel[1], *along_width(pool.sliding)) != (2, 2, 0, 1)
        or (maps.op.groups, sliding.stride[1], sliding.dilation[1]) != (1, 1, 1)
        or sizes(weight)[1] * sizes(weight)[2] > MOST_PER_COLUMN
        or any(map(has_replaced_kernel, [maps.op, pool, MaxUnpool(pool.kernel, pool.sliding)]))
    ):
        return node
    by_twos = Conv2d(sliding._replace(stride=(sliding.stride[0], 2)))
    columns = LargerHalf()(standing_for(maps, by_twos(images, Paired()(weight))))
    down = pool.sliding._replace(stride=(pool.sliding.stride[0], 1))
    return standing_for(node, MaxPool2d((pool.kernel[0], 1), down)(columns))


def along_width(sliding: Sliding) -> list[int]:
    """Return the stride, the padding and the dilation along the width."""
    return [across for _, across in sliding]
