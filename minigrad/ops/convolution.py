"""Convolution and its two gradients. The gradients of each are the other two."""

from __future__ import annotations

import math
from dataclasses import dataclass

from minigrad.graph import Array, Node, Op, Operand
from minigrad.ops.reshaping import reshape
from minigrad.ops.windows import PairLike, Sliding, col2im, im2col
from minigrad.shapes import Shape, ShapeError, clash, is_known


@dataclass
class Convolution(Op):
    """What the three ops share. With `groups`, each group of filters sees its own channels."""

    sliding: Sliding
    groups: int = 1

    def as_matrices(self, images: Array) -> Array:
        """View images or windows as (N, groups, rows of a matrix, pixels)."""
        pixels = images.shape[-2] * images.shape[-1]
        rows = math.prod(images.shape[1:-2]) // self.groups
        return images.reshape(len(images), self.groups, rows, pixels)

    def filter_rows(self, weight: Array) -> Array:
        """View the weights as (groups, filters, one flattened filter)."""
        return weight.reshape(self.groups, len(weight) // self.groups, -1)

    def settings(self) -> list[str]:
        return self.sliding.settings() + ([f"groups={self.groups}"] if self.groups > 1 else [])


class Conv2d(Convolution):
    """Each filter's weighted sum of each window, all found by one matrix product."""

    kernels = (im2col,)

    def forward(self, images: Array, weight: Array) -> Array:
        windows = self.sliding.unfold(images, weight.shape[2:])
        product = self.filter_rows(weight) @ self.as_matrices(windows)
        return product.reshape(len(images), len(weight), *windows.shape[4:])

    def backward(self, grad: Node, images: Node, weight: Node) -> tuple[Node, Node]:
        return (
            ConvImageGradient(self.sliding, self.groups)(grad, weight, images),
            ConvWeightGradient(self.sliding, self.groups)(grad, images, weight),
        )

    def shape(self, images: Shape, weight: Shape) -> Shape | None:
        if len(weight) != 4:
            raise ShapeError("Weights need four axes: (filters, channels, height, width).")
        if not is_known(weight):
            return None
        channels = weight[1] * self.groups
        if len(images) == 4 and clash(images[1], channels):
            advice = f"The filters expect {channels} channels on axis 1, not {images[1]}."
            if images[3] == channels:
                advice += (
                    " These images look like NHWC, with channels last: start the model with "
                    "nn.Input2d(height, width, channels), or use images.transpose(0, 3, 1, 2)."
                )
            raise ShapeError(advice)
        if weight[0] % self.groups:
            raise ShapeError(f"{weight[0]} filters don't divide into {self.groups} groups.")
        grid = self.sliding.grid(images, weight[2:])
        return images[0], weight[0], *grid


class ConvImageGradient(Convolution):
    """The gradient of a convolution's images: each output pays back into its window."""

    kernels = (col2im,)
    shape_only = (2,)

    def forward(self, grad: Array, weight: Array, images: Array) -> Array:
        product = self.filter_rows(weight).swapaxes(1, 2) @ self.as_matrices(grad)
        windows = product.reshape(*images.shape[:2], *weight.shape[2:], *grad.shape[2:])
        return self.sliding.fold(windows, images.shape[2:])

    def backward(self, outer: Node, grad: Node, weight: Node, _: Node) -> tuple[Node, Node, None]:
        return (
            Conv2d(self.sliding, self.groups)(outer, weight),
            ConvWeightGradient(self.sliding, self.groups)(grad, outer, weight),
            None,
        )

    def shape(self, grad: Shape, weight: Shape, images: Shape) -> Shape:
        return images


class ConvWeightGradient(Convolution):
    """The gradient of a convolution's weights: every window, weighted by its output's gradient."""

    kernels = (im2col,)
    shape_only = (2,)

    def forward(self, grad: Array, images: Array, weight: Array) -> Array:
        windows = self.as_matrices(self.sliding.unfold(images, weight.shape[2:]))
        for_each_image = self.as_matrices(grad) @ windows.swapaxes(2, 3)
        return for_each_image.sum(axis=0).reshape(weight.shape)

    def backward(self, outer: Node, grad: Node, images: Node, _: Node) -> tuple[Node, Node, None]:
        return (
            Conv2d(self.sliding, self.groups)(images, outer),
            ConvImageGradient(self.sliding, self.groups)(grad, outer, images),
            None,
        )

    def shape(self, grad: Shape, images: Shape, weight: Shape) -> Shape:
        return weight


def conv2d(
    images: Operand,
    weight: Operand,
    bias: Operand = None,
    stride: PairLike = 1,
    padding: PairLike = 0,
    dilation: PairLike = 1,
    groups: int = 1,
) -> Node:
    """Slide filters of shape (F, C, kh, kw) over images of shape (N, C, H, W)."""
    return convolve(images, weight, bias, Sliding.read(stride, padding, dilation), groups)


def convolve(
    images: Operand, weight: Operand, bias: Operand, sliding: Sliding, groups: int
) -> Node:
    """Build a convolution from settings that have been checked already."""
    maps = Conv2d(sliding, groups)(images, weight)
    return maps if bias is None else maps + reshape(bias, (-1, 1, 1))
