"""Resizing images. Each new pixel is a weighted sum of old ones, first down and then across."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, Node, Op, Operand
from minigrad.ops.windows import Pair, PairLike, pair
from minigrad.shapes import Shape, ShapeError, Size

MODES = ("nearest", "nearest-exact", "bilinear", "bicubic")


def triangle(distance: Array) -> Array:
    """Return the weight of a pixel at some distance, in linear interpolation."""
    return np.maximum(1 - distance, 0)


def cubic(distance: Array, a: float) -> Array:
    """Return the weight of a pixel at some distance, in Keys's cubic interpolation."""
    near = (a + 2) * distance**3 - (a + 3) * distance**2 + 1
    far = a * (distance - 1) * (distance - 2) ** 2
    return np.select([distance <= 1, distance < 2], [near, far])


@dataclass
class Resizing(Op):
    """What interpolation and its gradient share. One of `size` and `scale_factor` is None."""

    size: Pair | None = None
    scale_factor: tuple[float, float] | None = None
    mode: str = "nearest"
    align_corners: bool | None = None
    antialias: bool = False

    def new_size(self, axis: int, old: Size) -> Size:
        """Return the result's height, for axis 0, or its width."""
        if self.scale_factor is None:
            return self.size and self.size[axis]  # type: ignore[return-value]
        return old and math.floor(old * self.scale_factor[axis])

    def weights(self, axis: int, old: int) -> Array:
        """Return a matrix that says how much each new pixel takes from each old one."""
        new = self.new_size(axis, old) or 0
        step = old / new if self.scale_factor is None else 1 / self.scale_factor[axis]
        if self.mode.startswith("nearest"):
            # In float32, as in PyTorch, since rounding decides between two neighbours.
            places = np.arange(new, dtype=np.float32) + (0 if self.mode == "nearest" else 0.5)
            return np.eye(old)[np.minimum(places * step, old - 1).astype(int)]
        centres = (np.arange(new) + 0.5) * step - 0.5
        if self.align_corners:
            centres = np.linspace(0, old - 1, new)
        if self.antialias:  # shrinking widens the filter, so that every old pixel counts
            distance = np.abs(np.arange(old) - centres[:, None]) / max(step, 1)
            weights = triangle(distance) if self.mode == "bilinear" else cubic(distance, -0.5)
            return weights / weights.sum(axis=1, keepdims=True)
        pixels = np.arange(-2, old + 2)  # those beyond the edge repeat it
        distance = np.abs(pixels - centres[:, None])
        weights = triangle(distance) if self.mode == "bilinear" else cubic(distance, -0.75)
        return weights @ np.eye(old)[pixels.clip(0, old - 1)]

    def matrices(self, images: Array) -> list[Array]:
        """Return the weights for the height and for the width."""
        return [self.weights(n, old).astype(images.dtype) for n, old in enumerate(images.shape[2:])]


class Interpolate(Resizing, pure=True):
    """Images at another height and width."""

    pytorch = "F.interpolate"

    def forward(self, images: Array) -> Array:
        down, across = self.matrices(images)
        return down @ images @ across.T

    def backward(self, grad: Node, images: Node) -> tuple[Node]:
        return (InterpolateGradient(**vars(self))(grad, images),)

    def shape(self, images: Shape) -> Shape:
        if len(images) != 4:
            raise ShapeError("Images need four axes: (batch, channels, height, width).")
        sizes = [self.new_size(axis, old) for axis, old in enumerate(images[2:])]
        if 0 in sizes:
            raise ShapeError(f"A scale of {self.scale_factor} leaves no pixels.")
        return *images[:2], *sizes


class InterpolateGradient(Resizing, pure=True):
    """The gradient of interpolation: each new pixel pays back by the same weights."""

    shape_only = (1,)

    def forward(self, grad: Array, images: Array) -> Array:
        down, across = self.matrices(images)
        return down.T @ grad @ across

    def backward(self, outer: Node, grad: Node, images: Node) -> tuple[Node, None]:
        return Interpolate(**vars(self))(outer), None

    def shape(self, grad: Shape, images: Shape) -> Shape:
        return images


def interpolate(
    images: Operand,
    size: PairLike | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    antialias: bool = False,
) -> Node:
    """Resize images of shape (N, C, H, W), either to a `size` or by a `scale_factor`.

    `mode` is "nearest", "nearest-exact", "bilinear" or "bicubic", each as in PyTorch.
    """
    if (size is None) == (scale_factor is None):
        raise ValueError("Give either a size or a scale_factor, as in scale_factor=2.")
    if mode not in MODES:
        raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}.")
    if (align_corners or antialias) and mode.startswith("nearest"):
        raise ValueError('align_corners and antialias need the mode "bilinear" or "bicubic".')
    if align_corners and antialias:
        raise ValueError("Choose one of align_corners and antialias.")
    align_corners = align_corners or None  # PyTorch refuses even False with "nearest"
    if scale_factor is None:
        return Interpolate(pair(size, "size"), None, mode, align_corners, antialias)(images)
    if np.shape(scale_factor) not in [(), (2,)] or np.min(scale_factor) <= 0:
        raise ValueError(f"scale_factor must be one or two positive numbers, not {scale_factor}.")
    down, across = np.broadcast_to(scale_factor, 2).tolist()
    return Interpolate(None, (down, across), mode, align_corners, antialias)(images)
