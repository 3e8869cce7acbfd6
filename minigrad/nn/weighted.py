"""Layers that multiply by weights or look them up: `Linear`, `Conv2d` and `Embedding`."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Array, Node, current_scope
from minigrad.nn import init
from minigrad.nn.module import Module
from minigrad.nn.parameter import Parameter
from minigrad.ops import matmul
from minigrad.ops.convolution import convolve
from minigrad.ops.effects import Identity
from minigrad.ops.losses import check_labels
from minigrad.ops.windows import Pair, PairLike, Sliding, pair
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, Size, clash, is_known, product


class Weighted(Module):
    """A layer with weights of shape (outputs, inputs, ...), and a bias for each output.

    If the number of inputs is None, the parameters exist but wait to be filled: by the first
    input, or by loading.
    """

    def __init__(self, shape: Shape, bias: bool, dtype: DTypeLike) -> None:
        super().__init__()
        if shape[0] is None or not all(
            n is None or (isinstance(n, int | np.integer) and n > 0) for n in shape
        ):
            raise ValueError(
                f"{type(self).__name__} needs positive whole sizes, not {shape[1::-1]}."
            )
        self.weight = Parameter.unfilled(shape, dtype)
        self.bias = Parameter.unfilled(shape[:1], dtype) if bias else None
        if is_known(shape):
            self.fill(shape[1])

    @property
    def weight_shape(self) -> Shape:
        """The shape of the weights, as far as it is known."""
        return self.weight.shape or ()

    def fill(self, inputs: Size) -> None:
        """Give starting values to any parameter that has none, now that `inputs` is known."""
        if self.weight.is_filled and (self.bias is None or self.bias.is_filled):
            return
        outputs, known, *kernel = self.weight_shape
        shape = (outputs, known or inputs, *kernel)
        if not is_known(shape):
            raise ShapeError(
                f"{current_scope.get()} takes its size from its first input, but that size is "
                'unknown. Give it, as in mg.Variable("x", shape=(None, 784)), or pass an array.'
            )
        for parameter, size in [(self.weight, shape), (self.bias, shape[:1])]:
            if parameter is not None and not parameter.is_filled:
                parameter.data = init.default_uniform(size, init.fan_in(shape))


class Linear(Weighted):
    """`x @ weight.T + bias`, on the last axis. `in_features` may be None: see the first input."""

    def __init__(
        self, in_features: Size, out_features: int, bias: bool = True, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__((out_features, in_features), bias, dtype)

    @property
    def in_features(self) -> Size:
        """The size of the input's last axis."""
        return self.weight_shape[1]

    @property
    def out_features(self) -> Size:
        """The size of the output's last axis."""
        return self.weight_shape[0]

    def forward(self, x: Node) -> Node:
        features = x.shape[-1] if x.shape else None
        self.fill(features)
        if x.shape and clash(features, self.in_features):
            raise ShapeError(self.explain_mismatch(x.shape))
        return linear(x, self.weight, self.bias)

    def explain_mismatch(self, shape: Shape) -> str:
        """Say what is wrong with an input of this shape, and what would mend it."""
        if len(shape) > 2 and product(shape[1:]) == self.in_features:
            sizes = " * ".join(map(str, shape[1:]))
            advice = f"{sizes} = {self.in_features}: put nn.Flatten() before it."
        else:
            advice = f"Write nn.Linear(None, {self.out_features}) to take the size from the input"
            advice += (
                ", with nn.Flatten() before it if these are images." if len(shape) > 3 else "."
            )
        return (
            f"{current_scope.get()} expects {self.in_features} features, "
            f"but its input has shape {shape}.\n{advice}"
        )

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"


@replaceable
def linear(x: Node, weight: Node, bias: Node | None) -> Node:
    """Return the node for a linear layer's output, of shape (..., outputs).

    All three are nodes: `x` has the shape (..., inputs), `weight` is (outputs, inputs) and `bias`
    is (outputs,). For a layer without a bias, `bias` is None.
    """
    y = matmul(x, weight, transpose_b=True)
    return y if bias is None else y + bias


class Conv2d(Weighted):
    """Filters slid over (N, C, H, W) images. `in_channels` may be None: see the first input.

    `padding` is a number of pixels, "valid" for none, or "same" to keep the images' size.
    """

    def __init__(
        self,
        in_channels: Size,
        out_channels: int,
        kernel_size: PairLike,
        stride: PairLike = 1,
        padding: PairLike | str = 0,
        dilation: PairLike = 1,
        groups: int = 1,
        bias: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        kernel = pair(kernel_size, "kernel_size")
        if groups < 1 or (in_channels or 0) % groups or out_channels % groups:
            raise ValueError(f"groups={groups} must divide both in_channels and out_channels.")
        super().__init__(
            (out_channels, in_channels and in_channels // groups, *kernel), bias, dtype
        )
        if isinstance(padding, str):
            padding = named_padding(padding, kernel, Sliding.read(stride, 0, dilation))
        self.kernel_size, self.groups = kernel, groups
        self.stride, self.padding, self.dilation = Sliding.read(stride, padding, dilation)

    @property
    def in_channels(self) -> Size:
        """The number of channels that the images must have."""
        return product((self.weight_shape[1], self.groups))

    @property
    def out_channels(self) -> Size:
        """The number of filters."""
        return self.weight_shape[0]

    def forward(self, images: Node) -> Node:
        sliding = Sliding.read(self.stride, self.padding, self.dilation)
        if images.shape is not None and not self.weight.is_filled:
            sliding.grid(images.shape, self.kernel_size)  # a bad input must not fix the size
        channels = images.shape[1] if images.shape and len(images.shape) > 1 else None
        self.fill(channels and channels // self.groups)
        return convolve(images, self.weight, self.bias, sliding, self.groups)

    def extra_repr(self) -> str:
        settings = [f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}"]
        settings += Sliding.read(self.stride, self.padding, self.dilation).settings()
        settings += [f"groups={self.groups}"] if self.groups > 1 else []
        return ", ".join(settings + (["bias=False"] if self.bias is None else []))


def named_padding(name: str, kernel: Pair, sliding: Sliding) -> Pair:
    """Return the pixels of padding that "valid" or "same" stands for."""
    height, width = sliding.span(kernel)
    if name == "valid":
        return 0, 0
    if name == "same" and sliding.stride == (1, 1) and height % 2 and width % 2:
        return height // 2, width // 2
    raise ValueError(
        'padding must be a number, "valid", or "same" with stride 1 and an odd kernel.'
    )


@dataclass
class Tokens(Identity):
    """Indices into a table of `count` rows, unchanged once they are seen to be in range."""

    count: int

    def forward(self, x: Array, *others: Array) -> Array:
        check_labels(x, self.count, "token")
        return x


class Embedding(Module):
    """A table with one learned row for each token. It maps integers to their rows."""

    def __init__(
        self, num_embeddings: int, embedding_dim: int, *, dtype: DTypeLike = np.float32
    ) -> None:
        super().__init__()
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.weight = Parameter(init.normal((num_embeddings, embedding_dim)), dtype)

    def forward(self, tokens: Node) -> Node:
        return self.weight[Tokens(self.num_embeddings)(tokens)]

    def extra_repr(self) -> str:
        return f"{self.num_embeddings}, {self.embedding_dim}"
