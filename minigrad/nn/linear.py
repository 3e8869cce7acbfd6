"""`Linear`, and what it shares with the other layers that have a weight and a bias."""

from __future__ import annotations

import numpy as np
from numpy.typing import DTypeLike

from minigrad.graph import Node, current_scope
from minigrad.nn import init
from minigrad.nn.layer import Layer
from minigrad.nn.parameter import Parameter
from minigrad.ops import matmul
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, Size, clash, is_known, product


class Affine(Layer):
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


class Linear(Affine):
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
