"""Convolution and its two gradients. The gradients of each are the other two."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, Node, Op, Operand, as_node
from minigrad.ops.reshaping import Reshape
from minigrad.ops.windows import Pair, PairLike, Sliding
from minigrad.replaceable import Function, replaceable
from minigrad.shapes import Shape, ShapeError, clash, is_known


@replaceable
def apply_filters(windows: Array, weight: Array) -> Array:
    """Return each filter's weighted sum of each window, with shape (N, F, rows, columns).

    `windows` has shape (N, C, kh, kw, rows, columns), as `im2col` returns it, and `weight` has
    shape (F, C, kh, kw). Don't loop over the images or the windows.
    """
    n, channels, height, width, rows, columns = windows.shape
    matrices = windows.reshape(n, channels * height * width, rows * columns)
    product = weight.reshape(len(weight), -1) @ matrices
    return product.reshape(n, len(weight), rows, columns)


@replaceable
def filter_gradient(windows: Array, grad: Array) -> Array:
    """Return the gradient of the weights in `apply_filters`, with shape (F, C, kh, kw).

    `windows` has shape (N, C, kh, kw, rows, columns). `grad`, the gradient of the result, has
    shape (N, F, rows, columns). Both are arrays. Don't loop over the images or the windows.
    """
    n, channels, height, width, rows, columns = windows.shape
    filters = grad.shape[1]
    matrices = windows.reshape(n, channels * height * width, rows * columns)
    for_each_image = grad.reshape(n, filters, rows * columns) @ matrices.swapaxes(1, 2)
    return for_each_image.sum(axis=0).reshape(filters, channels, height, width)


def window_gradient(grad: Array, weight: Array) -> Array:
    """Return the gradient of the windows in `apply_filters`, given that of its result."""
    n, filters, rows, columns = grad.shape
    product = weight.reshape(filters, -1).T @ grad.reshape(n, filters, rows * columns)
    return product.reshape(n, *weight.shape[1:], rows, columns)


@dataclass
class Convolution(Op):
    """What the three ops share. With `groups`, each group of filters sees its own channels."""

    sliding: Sliding
    groups: int = 1

    def by_group(self, function: Function, a: Array, b: Array, axes: tuple[int, int, int]) -> Array:
        """Call `function(a, b)` for each group. Groups lie along `axes` of a, b and the result."""
        if self.groups == 1:
            return function(a, b)
        parts = np.split(a, self.groups, axes[0]), np.split(b, self.groups, axes[1])
        return np.concatenate(list(map(function, *parts)), axes[2])

    def settings(self) -> list[str]:
        return self.sliding.settings() + ([f"groups={self.groups}"] if self.groups > 1 else [])


class Conv2d(Convolution, pure=True):
    """Each filter's weighted sum of each window, all found by one matrix product."""

    def forward(self, images: Array, weight: Array) -> Array:
        windows = self.sliding.unfold(images, weight.shape[2:])
        return self.by_group(apply_filters, windows, weight, axes=(1, 0, 1))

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


class ConvImageGradient(Convolution, pure=True):
    """The gradient of a convolution's images: each output pays back into its window."""

    shape_only = (2,)

    def forward(self, grad: Array, weight: Array, images: Array) -> Array:
        windows = self.by_group(window_gradient, grad, weight, axes=(1, 0, 1))
        return self.sliding.fold(windows, images.shape[2:])

    def backward(self, outer: Node, grad: Node, weight: Node, _: Node) -> tuple[Node, Node, None]:
        return (
            Conv2d(self.sliding, self.groups)(outer, weight),
            ConvWeightGradient(self.sliding, self.groups)(grad, outer, weight),
            None,
        )

    def shape(self, grad: Shape, weight: Shape, images: Shape) -> Shape:
        return images


class ConvWeightGradient(Convolution, pure=True):
    """The gradient of a convolution's weights: every window, weighted by its output's gradient."""

    shape_only = (2,)

    def forward(self, grad: Array, images: Array, weight: Array) -> Array:
        windows = self.sliding.unfold(images, weight.shape[2:])
        return self.by_group(filter_gradient, windows, grad, axes=(1, 1, 0))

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
    padding: PairLike | str = 0,
    dilation: PairLike = 1,
    groups: int = 1,
) -> Node:
    """Slide filters of shape (F, C, kh, kw) over images of shape (N, C, H, W).

    `padding` is a number of pixels, "valid" for none, or "same" to keep the images' size.
    """
    weight = as_node(weight)
    sliding, (top, left) = read_sliding((weight.shape or ())[2:], stride, padding, dilation)
    maps = Conv2d(sliding, groups)(images, weight)
    maps = maps[:, :, top:, left:] if top or left else maps
    return maps if bias is None else maps + Reshape((-1, 1, 1))(bias)


def read_sliding(
    kernel: Shape, stride: PairLike, padding: PairLike | str, dilation: PairLike
) -> tuple[Sliding, Pair]:
    """Check a user's settings. Also return how many rows and columns to drop from the result.

    For "same", a window of even size needs one pixel less before the image than after it. So it
    gets the larger padding on both sides, and the first output is dropped.
    """
    if not isinstance(padding, str):
        return Sliding.read(stride, padding, dilation), (0, 0)
    sliding = Sliding.read(stride, 0, dilation)
    if padding == "valid":
        return sliding, (0, 0)
    if padding != "same" or sliding.stride != (1, 1) or len(kernel) != 2 or not is_known(kernel):
        raise ValueError(
            'padding must be a number, "valid", or "same" with stride 1 and weights of known shape.'
        )
    height, width = sliding.span(kernel)
    return sliding._replace(padding=(height // 2, width // 2)), (1 - height % 2, 1 - width % 2)
