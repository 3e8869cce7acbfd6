"""One line for each use of an op. Gradients, shapes, plans and PyTorch are all tested on these."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import minigrad as mg


class Case(NamedTuple):
    """`build` takes a node for each shape. `torch` takes `torch` and tensors; None means `build`."""

    name: str
    build: Callable
    shapes: list
    torch: Callable | None = None
    positive: bool = False

    def arrays(self, seed=0, dtype=np.float64):
        rng = np.random.default_rng(seed)
        draws = [rng.normal(size=shape) for shape in self.shapes]
        return [np.asarray(abs(a) + 0.5 if self.positive else a, dtype) for a in draws]

    def graph(self, seed=0, dtype=np.float64, known=False):
        """Return the output, and the feeds in the order of `build`'s arguments."""
        feeds = {
            mg.Variable(f"x{n}", array.shape if known else None): array
            for n, array in enumerate(self.arrays(seed, dtype))
        }
        return self.build(*feeds), feeds


def F(torch):
    return torch.nn.functional


def same_name(name, shapes, positive=False):
    return Case(name, getattr(mg, name), shapes, lambda t, *x: getattr(t, name)(*x), positive)


def product(a, b, flip_a, flip_b):
    def in_torch(t, x, y):
        return (x.mT if flip_a and x.ndim > 1 else x) @ (y.mT if flip_b and y.ndim > 1 else y)

    name = f"matmul {a} {b} {flip_a} {flip_b}"
    return Case(name, lambda x, y: mg.matmul(x, y, flip_a, flip_b), [a, b], in_torch)


def reduction(name, axis, keep):
    def in_torch(t, x):
        dims = tuple(range(x.ndim)) if axis is None else axis
        extra = {"correction": 0} if name == "var" else {}
        return getattr(t, {"max": "amax"}.get(name, name))(x, dims, keepdim=keep, **extra)

    return Case(
        f"{name} {axis} {keep}", lambda x: getattr(mg, name)(x, axis, keep), [(2, 3, 4)], in_torch
    )


def windowed(name, shapes, *args, **settings):
    return Case(
        f"{name} {shapes} {args} {settings}",
        lambda *x: getattr(mg, name)(*x, *args, **settings),
        shapes,
        lambda t, *x: getattr(F(t), name)(*x, *args, **settings),
    )


def random_windows(seed):
    rng = np.random.default_rng(seed)

    def two(low, high):
        return tuple(rng.integers(low, high + 1, 2).tolist())

    (n, channels), kernel, stride, dilation = two(1, 3), two(1, 3), two(1, 3), two(1, 2)
    images, half = (n, channels, *two(5, 8)), tuple(int(rng.integers(k // 2 + 1)) for k in kernel)
    filters = [images, (2, channels, *kernel), (2,)]
    yield windowed("conv2d", filters, stride=stride, padding=two(0, 3), dilation=dilation)
    yield windowed("max_pool2d", [images], kernel, stride, half)
    yield windowed("avg_pool2d", [images], kernel, stride, half)


LABELS, MASK = np.array([2, 0, 2]), np.array([True, False, True])
IMAGES, FILTERS = (2, 2, 5, 6), np.random.default_rng(0).integers(-2, 3, (3, 2, 3, 3))

# fmt: off
CASES = [
    Case("add", lambda a, b: a + b, [(2, 1, 3), (4, 1)]),
    Case("subtract", lambda a, b: a - b, [(), (2, 3)]),
    Case("multiply", lambda a, b: a * b, [(2, 1), (1, 3)]),
    Case("divide", lambda a, b: a / b, [(2, 3), (3,)], positive=True),
    Case("numbers on either side", lambda a: (2 - a) * 3 + 1 / a - 2**a, [(3,)], positive=True),
    Case("negate", lambda a: -a, [(3,)]),
    Case("fixed powers", lambda a: a**2 + a**3 + a**1 + a**0, [(4,)]),
    Case("fractional powers", lambda a: a**-0.5 + a**1.5, [(4,)], positive=True),
    Case("power", lambda a, b: a**b, [(2, 3), (3,)], positive=True),
    Case("comparisons", lambda a, b: a * (a < b) + b * (a >= 0) + a * (b <= 0) * (a > b), [(5,), (5,)]),
    *(same_name(name, [(2, 3)]) for name in ["exp", "abs", "sin", "cos", "tanh", "relu", "sigmoid"]),
    *(same_name(name, [(2, 3)], positive=True) for name in ["log", "sqrt"]),
    *(same_name(name, [(2, 3), (3,)]) for name in ["maximum", "minimum"]),
    windowed("silu", [(2, 3)]),
    *(windowed("gelu", [(2, 3)], approximate=form) for form in ["none", "tanh"]),
    Case("methods", lambda a: a.reshape(3, -1).transpose(1, 0).sum(0) + a.reshape((6,)).transpose().max() * a.mean() - a.var(0, ddof=1), [(2, 3)], lambda t, a: a.reshape(3, -1).sum(1) + a.max() * a.mean() - a.var(0)),
    Case("softplus", mg.softplus, [(4,)], lambda t, a: F(t).softplus(a)),
    Case("where", lambda a, b: mg.where(a > 0, a, b), [(2, 3), (3,)], lambda t, a, b: t.where(a > 0, a, b)),
    Case("ones and zeros", lambda a: a * mg.ones_like(a) + mg.zeros_like(a), [(3,)], lambda t, a: a * 1),
    *(
        reduction(name, axis, keep)
        for name in ["sum", "mean", "max", "var"]
        for axis, keep in [(None, False), (1, False), (-1, True), ((0, -1), False)]
    ),
    Case("unbiased var", lambda a: mg.var(a, 0, ddof=1), [(4, 2)], lambda t, a: a.var(0)),
    Case("reshape", lambda a: mg.reshape(a, (-1, 6)), [(2, 3, 4)], lambda t, a: a.reshape(-1, 6)),
    Case("flatten", mg.flatten, [IMAGES], lambda t, a: a.flatten(1)),
    Case("expand_dims", lambda a: mg.expand_dims(a, -2), [(2, 3)], lambda t, a: a.unsqueeze(-2)),
    Case("T", lambda a: a.T, [(2, 3)]),
    Case("transpose", lambda a: mg.transpose(a, (-1, 0, 1)), [(2, 3, 4)], lambda t, a: a.permute(2, 0, 1)),
    Case("broadcast_to", lambda a: mg.broadcast_to(a, (2, 3, 4)), [(3, 1)], lambda t, a: a.expand(2, 3, 4)),
    Case("concatenate", lambda a, b: mg.concatenate([a, b, a], -1), [(2, 3), (2, 1)], lambda t, a, b: t.cat([a, b, a], -1)),
    Case("stack", lambda a, b: mg.stack([a, b], 1), [(2, 3), (2, 3)], lambda t, a, b: t.stack([a, b], 1)),
    Case("slices", lambda a: a[1:, None, ::2, -1], [(3, 4, 2)]),
    Case("reversed", lambda a: a[..., ::-1], [(2, 3)], lambda t, a: a.flip(-1)),
    Case("one element", lambda a: a[1, 2], [(2, 3)]),
    Case("repeated index", lambda a: a[[2, 0, 2, 2]], [(3, 2)]),
    Case("index pairs", lambda a: a[:, [0, 1, 1], [2, 2, 2]], [(2, 2, 3)]),
    Case("indices apart", lambda a: a[[0, 1, 1], :, [2, 0, 0]], [(2, 4, 3)]),
    Case("fixed mask", lambda a: a[MASK], [(3, 2)]),
    Case("computed mask", lambda a: a[a > 0], [(3, 4)]),
    *(product(a, b, False, False) for a, b in [((3,), (3,)), ((2, 3), (3,)), ((3,), (4, 3, 2)), ((2, 4, 3), (3, 2)), ((2, 1, 2, 3), (3, 3, 2))]),
    product((2, 3), (3, 4), False, False),
    product((3, 2), (3, 4), True, False),
    product((2, 5, 3), (4, 3), False, True),
    product((3, 2), (4, 3), True, True),
    product((3,), (4, 3), True, True),
    product((3, 2), (3,), True, True),
    Case("softmax", mg.softmax, [(2, 3, 4)], lambda t, a: a.softmax(-1)),
    Case("log_softmax", lambda a: mg.log_softmax(a, 0), [(3, 4)], lambda t, a: a.log_softmax(0)),
    Case("labels", lambda a: mg.cross_entropy(a, LABELS), [(3, 4)], lambda t, a: F(t).cross_entropy(a, t.tensor(LABELS))),
    Case("labels in rows", lambda a: mg.cross_entropy(a, LABELS[None], "none"), [(1, 4, 3)], lambda t, a: F(t).cross_entropy(a, t.tensor(LABELS[None]), reduction="none")),
    windowed("cross_entropy", [(3, 4), (3, 4)])._replace(positive=True),
    windowed("mse_loss", [(3, 2), (3, 2)]),
    windowed("binary_cross_entropy_with_logits", [(3, 2), (3, 2)], reduction="sum"),
    windowed("conv2d", [IMAGES, (3, 2, 3, 3)], padding=1),
    *(Case(f"same padding {kernel}", lambda x, k=kernel: mg.conv2d(x, FILTERS[..., :k], padding="same"), [IMAGES], lambda t, x, k=kernel: F(t).conv2d(x, t.tensor(FILTERS[..., :k]).to(x), padding="same")) for kernel in (2, 3)),
    Case("classes last", lambda a: mg.cross_entropy(a, LABELS[None], axis=-1), [(1, 3, 4)], lambda t, a: F(t).cross_entropy(a[0], t.tensor(LABELS))),
    windowed("adaptive_avg_pool2d", [IMAGES], (None, 1)),
    windowed("conv2d", [(2, 4, 4, 4), (6, 2, 2, 2)], groups=2),
    windowed("max_pool2d", [IMAGES], 2),
    windowed("max_pool2d", [IMAGES], 3, 2, 1),
    windowed("max_pool2d", [IMAGES], 2, 1, 0, 2),
    windowed("avg_pool2d", [IMAGES], 2),
    windowed("adaptive_avg_pool2d", [IMAGES], 1),
    windowed("adaptive_avg_pool2d", [IMAGES], (3, 4)),
    *(Case(name, lambda a, name=name: getattr(mg, name)(4 * a), [(3, 6)], lambda t, a, name=name: getattr(F(t), name)(4 * a)) for name in ["relu6", "hardsigmoid", "hardswish"]),
    Case("clip", lambda a: mg.clip(a, -0.5, 1) + mg.clip(a, max=0), [(3, 4)], lambda t, a: a.clip(-0.5, 1) + a.clip(max=0)),
    Case("floor", lambda a: a * mg.floor(a), [(5,)], lambda t, a: a * a.floor()),
    Case("split", lambda a: mg.concatenate(mg.split(a, [1, 3], -1)[::-1], 1), [(2, 4)], lambda t, a: t.cat(a.tensor_split([1, 3], -1)[::-1], 1)),
    windowed("pad", [IMAGES], (1, 2, -1, 0, 0, 1), value=3),
    *(windowed("pad", [IMAGES], (2, 1, 0, 3), mode) for mode in ["reflect", "replicate", "circular"]),
    *(windowed("interpolate", [IMAGES], (8, 4), mode=mode) for mode in ["nearest", "nearest-exact", "bicubic"]),
    windowed("interpolate", [IMAGES], scale_factor=(2, 1.3), mode="bilinear"),
    windowed("interpolate", [IMAGES], 9, mode="bilinear", align_corners=True),
    windowed("interpolate", [IMAGES], (2, 7), mode="bicubic", antialias=True),
    windowed("conv_transpose2d", [IMAGES, (2, 3, 2, 2), (3,)], 2),
    windowed("conv_transpose2d", [IMAGES, (2, 2, 3, 2)], None, (2, 3), (1, 0), (1, 2), 2, (1, 2)),
    windowed("max_pool2d", [IMAGES], 3, 2, ceil_mode=True),
    windowed("max_pool2d", [IMAGES], 2, 2, 1, ceil_mode=True),
    windowed("avg_pool2d", [IMAGES], 3, 2, 1, ceil_mode=True),
    windowed("avg_pool2d", [IMAGES], 3, 1, 1, count_include_pad=False),
    *(case for seed in range(6) for case in random_windows(seed)),
]
# fmt: on
