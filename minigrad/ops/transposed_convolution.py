"""Transposed convolution: the gradient of a convolution's images, used as a layer of its own."""

from __future__ import annotations

from dataclasses import dataclass

from minigrad.graph import Array, Node, Operand
from minigrad.ops.convolution import Conv2d, Convolution, ConvWeightGradient, window_gradient
from minigrad.ops.reshaping import reshape
from minigrad.ops.windows import Pair, PairLike, Sliding, pair
from minigrad.shapes import Shape, ShapeError, clash, is_known


@dataclass
class ConvTranspose2d(Convolution, pure=True):
    """Each pixel stamps a copy of the filters, scaled by its value, into a larger image."""

    output_padding: Pair = (0, 0)

    def forward(self, images: Array, weight: Array) -> Array:
        windows = self.by_group(window_gradient, images, weight, axes=(1, 0, 1))
        return self.sliding.fold(windows, self.shape(images.shape, weight.shape)[2:])  # type: ignore[index, arg-type]

    def backward(self, grad: Node, images: Node, weight: Node) -> tuple[Node, Node]:
        return (
            Conv2d(self.sliding, self.groups)(grad, weight),
            ConvWeightGradient(self.sliding, self.groups)(images, grad, weight),
        )

    def shape(self, images: Shape, weight: Shape) -> Shape | None:
        if len(images) != 4 or len(weight) != 4 or clash(images[1], weight[0]):
            raise ShapeError("It needs images (N, C, H, W) and weights (C, filters, kh, kw).")
        if not is_known(weight):
            return None
        span, (stride, padding, _) = self.sliding.span(weight[2:]), self.sliding
        sizes = [
            size and (size - 1) * stride[n] + span[n] - 2 * padding[n] + self.output_padding[n]
            for n, size in enumerate(images[2:])
        ]
        if any(size is not None and size < 1 for size in sizes):
            raise ShapeError(f"A padding of {padding} leaves no pixels.")
        return images[0], weight[1] * self.groups, *sizes


def conv_transpose2d(
    images: Operand,
    weight: Operand,
    bias: Operand = None,
    stride: PairLike = 1,
    padding: PairLike = 0,
    output_padding: PairLike = 0,
    groups: int = 1,
    dilation: PairLike = 1,
) -> Node:
    """Enlarge images of shape (N, C, H, W) with filters of shape (C, F, kh, kw).

    The result has the size that `conv2d`, with these settings, would turn into (H, W). A stride
    leaves several such sizes: `output_padding` is how much is added to the smallest.
    """
    sliding = Sliding.read(stride, padding, dilation)
    extra = pair(output_padding, "output_padding", 0)
    if extra[0] >= sliding.stride[0] or extra[1] >= sliding.stride[1]:
        raise ValueError(f"output_padding {output_padding} must be less than the stride {stride}.")
    maps = ConvTranspose2d(sliding, groups, extra)(images, weight)
    return maps if bias is None else maps + reshape(bias, (-1, 1, 1))
