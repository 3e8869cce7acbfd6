"""Rules for the ops of `torch.nn.functional`: convolution, pooling, norms and attention."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from minigrad import nn, ops
from minigrad.convert.aten.shapes import cut, pad, sizes, unflatten
from minigrad.graph import Node, current_scope
from minigrad.nn.group_norm import normalize_groups
from minigrad.nn.linear import linear
from minigrad.nn.normalization import moments, normalize
from minigrad.nn.parameter import State

Sizes = Sequence[int]


def both(values: Sizes) -> tuple[int, int]:
    """Read ATen's list of one number for both axes, or one for each."""
    return values[0], values[-1]


def conv2d(
    x: Node,
    weight: Node,
    bias: Node | None = None,
    stride: Sizes = (1,),
    padding: Sizes | str = (0,),
    dilation: Sizes = (1,),
    groups: int = 1,
) -> Node:
    if isinstance(padding, str):
        down, across = np.multiply(both(dilation), np.subtract(sizes(weight)[2:], 1)).tolist()
        if padding == "same":  # an odd pixel goes at the far end
            x = pad(x, (0, across % 2, 0, down % 2))
        padding = (down // 2, across // 2) if padding == "same" else (0,)
    return ops.conv2d(x, weight, bias, both(stride), both(padding), both(dilation), groups)


def conv1d(
    x: Node, weight: Node, bias: Any = None, stride: Sizes = (1,), padding: Any = (0,), *rest: Any
) -> Node:
    padding = padding if isinstance(padding, str) else (0, *padding)
    rows, filters = ops.expand_dims(x, 2), ops.expand_dims(weight, 2)
    return ops.flatten(conv2d(rows, filters, bias, stride, padding, *rest), 2)


def conv_transpose2d(
    x: Node,
    weight: Node,
    bias: Node | None = None,
    stride: Sizes = (1,),
    padding: Sizes = (0,),
    extra: Sizes = (0,),
    groups: int = 1,
    dilation: Sizes = (1,),
) -> Node:
    settings = both(stride), both(padding), both(extra), groups, both(dilation)
    return ops.conv_transpose2d(x, weight, bias, *settings)


def max_pool2d(
    x: Node,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    dilation: Sizes = (1,),
    ceil_mode: bool = False,
) -> Node:
    window = both(kernel), both(stride or kernel), both(padding), both(dilation)
    return ops.max_pool2d(x, *window, ceil_mode)


def avg_pool2d(
    x: Node,
    kernel: Sizes,
    stride: Sizes = (),
    padding: Sizes = (0,),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> Node:
    if divisor is not None:
        raise NotImplementedError("divisor_override")
    window = both(kernel), both(stride or kernel), both(padding)
    return ops.avg_pool2d(x, *window, ceil_mode, count_include_pad)


def along_a_row(rule: Callable[..., Node]) -> Callable[..., Node]:
    """Make the rule for pooling in one dimension from that for two."""

    def pool(x: Node, kernel: Sizes, stride: Sizes = (), padding: Sizes = (0,), *rest: Any) -> Node:
        window = (1, *kernel), (1, *(stride or kernel)), (0, *padding)
        return ops.flatten(rule(ops.expand_dims(x, 2), *window, *rest), 2)

    return pool


def avg_pool3d(x: Node, kernel: Sizes, stride: Sizes = (), padding: Sizes = (0,)) -> Node:
    """Average along the depth only, as local response norm does."""
    if [*kernel[1:], *stride[1:]] != [1] * 4 or any(padding):
        raise NotImplementedError("a window along more than the depth")
    pooled = ops.avg_pool2d(ops.flatten(x, 3), (kernel[0], 1), (stride[0], 1))
    return unflatten(pooled, 3, sizes(x)[3:])


def adaptive_avg_pool1d(x: Node, size: Sizes) -> Node:
    return ops.flatten(ops.adaptive_avg_pool2d(ops.expand_dims(x, -2), (1, *size)), -2)


def adaptive_max_pool2d(x: Node, size: Sizes) -> Node:
    (height, width), (rows, columns) = sizes(x)[2:], size
    if height % rows == width % columns == 0:
        return ops.max_pool2d(x, (height // rows, width // columns))
    for axis, length, parts in [(3, width, columns), (2, height, rows)]:
        edges = [(n * length // parts, math.ceil((n + 1) * length / parts)) for n in range(parts)]
        x = ops.concatenate([ops.max(cut(x, axis, *e), axis, keepdims=True) for e in edges], axis)
    return x


def weight_norm(direction: Node, length: Node, dim: int = 0) -> Node:
    others = tuple(axis for axis in range(len(sizes(direction))) if axis != dim)
    return direction * (length / ops.sqrt(ops.sum(direction**2, others, keepdims=True)))


def upsample(x: Node, size: Any, *rest: Any, mode: str, antialias: bool = False) -> Node:
    align_corners, (factors, *others) = (None, rest) if "nearest" in mode else (rest[0], rest[1:])
    if others:
        raise NotImplementedError("both a size and scales")
    return ops.interpolate(x, size, factors, mode, align_corners, antialias)


def upsample_row(x: Node, size: Any, *rest: Any, mode: str) -> Node:
    *flags, factors = rest
    row = upsample(
        ops.expand_dims(x, 2), size and (1, *size), *flags, factors and (1, *factors), mode=mode
    )
    return ops.flatten(row, 2)


def affine(x: Node, weight: Node | None, bias: Node | None) -> Node:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def by_channel(x: Node, *vectors: Node | None) -> list[Any]:
    """Shape vectors so that they broadcast along axis 1 of `x`."""
    shape = (-1,) + (1,) * (len(sizes(x)) - 2)
    return [None if vector is None else ops.reshape(vector, shape) for vector in vectors]


def batch_norm(
    x: Node,
    weight: Node | None,
    bias: Node | None,
    mean: Any,
    variance: Any,
    training: bool,
    momentum: float | None,
    eps: float,
    cudnn_enabled: bool,
    counter: State | None = None,
) -> Node:
    rank = 4 if x.shape is None else len(x.shape)
    if isinstance(mean, State) and isinstance(variance, State) and rank <= 4:
        # Our own layer, lent the model's arrays, keeps the running statistics.
        lent = {"running_mean": mean, "running_var": variance}
        lent |= {} if counter is None else {"num_batches_tracked": counter}
        if isinstance(weight, State) and isinstance(bias, State):
            lent, weight, bias = lent | {"weight": weight, "bias": bias}, None, None
        kind = nn.BatchNorm2d if rank == 4 else nn.BatchNorm1d
        layer = kind(len(mean.data), eps, momentum, affine="weight" in lent)
        # Its caller's own mode, where that is the one, shows `to_source` that it has both.
        mode = current_scope.get().module.training if current_scope.get() else training
        layer.training = mode if bool(mode) == training else training
        for name, state in lent.items():
            setattr(layer, name, state)
        y = layer(x)
    elif not training:
        mean, variance = by_channel(x, mean, variance)
        y = normalize(x, mean, variance, eps)
    elif mean is None:
        y = normalize(x, *moments(x, (0, *range(2, rank))), eps)
    else:
        raise NotImplementedError("running statistics that it can't update")
    return y if weight is None and bias is None else affine(y, *by_channel(x, weight, bias))


def instance_norm(
    x: Node,
    weight: Any,
    bias: Any,
    mean: Any,
    variance: Any,
    by_input: bool,
    _: float,
    eps: float,
    __: bool,
) -> Node:
    if by_input and mean is not None:
        raise NotImplementedError("track_running_stats")
    own = moments(x, tuple(range(2, len(sizes(x))))) if by_input else by_channel(x, mean, variance)
    return affine(normalize(x, own[0], own[1], eps), *by_channel(x, weight, bias))


def group_norm(
    x: Node, groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5, _: bool = True
) -> Node:
    y = normalize_groups(x, groups, sizes(x)[1], len(sizes(x)), eps)
    return affine(y, *by_channel(x, weight, bias))


def layer_norm(
    x: Node, shape: Sizes, weight: Any = None, bias: Any = None, eps: float = 1e-5, _: bool = True
) -> Node:
    return affine(normalize(x, *moments(x, tuple(range(-len(shape), 0))), eps), weight, bias)


def rms_norm(x: Node, shape: Sizes, weight: Node | None = None, eps: float | None = None) -> Node:
    return affine(nn.RMSNorm(shape, eps, elementwise_affine=False).forward(x), weight, None)


def embedding(table: Node, tokens: Node, padding: int = -1, by_frequency: bool = False) -> Node:
    if by_frequency:
        raise NotImplementedError("scale_grad_by_freq")
    rows = table[tokens]
    if padding < 0:
        return rows
    return ops.where(ops.expand_dims(ops.equal(tokens, padding), -1), ops.stop_gradient(rows), rows)


def attention(
    queries: Node,
    keys: Node,
    values: Node,
    mask: Any = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    mask_is_added: bool = False,
) -> Node:
    if enable_gqa:
        raise NotImplementedError("enable_gqa")
    scale = sizes(queries)[-1] ** -0.5 if scale is None else scale
    scores = ops.matmul(queries * scale, keys, transpose_b=True)
    if is_causal:
        mask = np.tri(*sizes(scores)[-2:], dtype=bool)
    if mask is not None:
        scores = scores + mask if mask_is_added else ops.where(mask, scores, -np.inf)
    return dropout(ops.softmax(scores), dropout_p, True) @ values


def dropout(x: Node, p: float, train: bool) -> Node:
    return nn.Dropout(p).forward(x) if train else x


def feature_dropout(x: Node, p: float, train: bool) -> Node:
    channels = x[:, :, *[slice(1)] * (len(sizes(x)) - 2)]
    return x * dropout(ops.ones_like(channels), p, train)


def bernoulli(x: Node, p: Any = None) -> Node:
    if not isinstance(p, int | float):
        raise NotImplementedError("a tensor of probabilities")
    return ops.random_mask(x, p)


def leaky_relu(x: Node, slope: Any = 0.01) -> Node:
    return ops.where(x > 0, x, slope * x)


def elu(x: Node, alpha: float = 1) -> Node:
    return ops.where(x > 0, x, alpha * (ops.exp(ops.clip(x, max=0)) - 1))


def hardtanh(x: Node, low: float = -1, high: float = 1) -> Node:
    if (low, high) == (0, 6):
        return ops.relu6(x)
    return ops.where(x <= low, low, ops.where(x >= high, high, x))


def glu(x: Node, dim: int = -1) -> Node:
    values, gates = ops.split(x, 2, dim)
    return values * ops.sigmoid(gates)


def softplus(x: Node, beta: float = 1, threshold: float = 20) -> Node:
    smooth = ops.softplus(x) if beta == 1 else ops.softplus(beta * x) / beta
    return smooth if threshold >= 20 else ops.where(beta * x > threshold, x, smooth)


SAME_NAME: list[Callable[..., Any]] = [
    adaptive_avg_pool1d, adaptive_max_pool2d, avg_pool2d, avg_pool3d,
    batch_norm, bernoulli, conv1d, conv2d,
    conv_transpose2d, dropout, elu, embedding,
    feature_dropout, glu, group_norm, hardtanh, instance_norm,
    layer_norm, leaky_relu, max_pool2d, rms_norm, softplus, weight_norm, ops.adaptive_avg_pool2d,
    ops.hardsigmoid, ops.hardswish, ops.relu, ops.relu6, ops.sigmoid,
    ops.gelu, ops.silu,
]  # fmt: skip
RULES: dict[str, Callable[..., Any]] = {
    **{rule.__name__: rule for rule in SAME_NAME},
    "linear": lambda x, weight, bias=None: linear(x, weight, bias),
    "scaled_dot_product_attention": attention,
    "softmax": lambda x, dim, dtype=None: ops.softmax(x, dim),
    "log_softmax": lambda x, dim, dtype=None: ops.log_softmax(x, dim),
    "log_sigmoid": lambda x: -ops.softplus(-x),
    "mish": lambda x: x * ops.tanh(ops.softplus(x)),
    "prelu": lambda x, slopes: leaky_relu(x, *by_channel(x, slopes)),
    "selu": lambda x: 1.0507009873554805 * elu(x, 1.6732632423543772),
    "celu": lambda x, alpha=1: alpha * elu(x / alpha),
    "max_pool1d": along_a_row(max_pool2d),
    "avg_pool1d": along_a_row(avg_pool2d),
    "upsample_nearest1d": functools.partial(upsample_row, mode="nearest"),
    "upsample_linear1d": functools.partial(upsample_row, mode="bilinear"),
    "upsample_nearest2d": functools.partial(upsample, mode="nearest"),
    "upsample_nearest_exact2d": functools.partial(upsample, mode="nearest-exact"),
    "upsample_bilinear2d": functools.partial(upsample, mode="bilinear"),
    "upsample_bicubic2d": functools.partial(upsample, mode="bicubic"),
    "upsample_bilinear2d_aa": functools.partial(upsample, mode="bilinear", antialias=True),
    "upsample_bicubic2d_aa": functools.partial(upsample, mode="bicubic", antialias=True),
}
