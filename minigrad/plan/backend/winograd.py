"""The gradients of wide 3 by 3 convolutions in a quarter of the multiplications, after Winograd.

A convolution is a product of polynomials, and polynomials multiply point by point. So a patch of
6 by 6 pixels and a filter are each turned into their values at 36 points, those are multiplied,
and the products are turned back into a tile of 4 by 4 outputs: 36 multiplications in place of
144. Every stage is linear, and the gradients are the same stages transposed. The method is from
Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016).

It mixes a tile's rounding errors, so equal windows give unequal outputs and a NaN spreads. Tiles
of 2 by 2 do so too, on a diagonal edge. So the convolution itself, whose ties a max pool may have
to decide, is never done this way. Nor is a gradient that the caller can see pixel by pixel.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from minigrad import ops
from minigrad.graph import Node, Op, toposort
from minigrad.ops.broadcasting import SumLike
from minigrad.ops.convolution import ConvImageGradient, ConvWeightGradient
from minigrad.ops.effects import Tap
from minigrad.ops.windows import Pair, Sliding
from minigrad.plan.primitives import Sizes, sizes
from minigrad.plan.rewriting import rewrite
from minigrad.shapes import Shape

KERNEL, TILE, PATCH = 3, 4, 6
POINTS = PATCH * PATCH


@dataclass(eq=False, repr=False)
class ToPoints(Op, pure=True):
    """A grid of squares of `side` pixels, a tile apart on padded images, as 36 values each."""

    side: int
    padding: Pair
    grid: Pair

    def shape(self, images: Shape) -> Shape:
        return *images[:2], POINTS, *self.grid


@dataclass(eq=False, repr=False)
class FromPoints(Op, pure=True):
    """The transpose of `ToPoints` for patches, on images of this `size`."""

    padding: Pair
    size: Pair

    def shape(self, points: Shape) -> Shape:
        return *points[:2], *self.size


class FiltersToPoints(Op, pure=True):
    """Filters, as a matrix from channels to filters for each of the 36 points."""

    def shape(self, weight: Shape) -> Shape:
        return POINTS, *weight[:2]


class FiltersFromPoints(Op, pure=True):
    """The transpose of `FiltersToPoints`."""

    def shape(self, matrices: Shape) -> Shape:
        return *matrices[1:], KERNEL, KERNEL


class Mix(Op, pure=True):
    """At each point, the channels times that point's matrix."""

    def shape(self, points: Shape, matrices: Shape) -> Shape:
        return points[0], matrices[1], *points[2:]


class MixGradient(Op, pure=True):
    """The gradient of the matrices in `Mix`, from its result's gradient and its points."""

    def shape(self, grad: Shape, points: Shape) -> Shape:
        return POINTS, grad[1], points[1]


def by_winograd(outputs: list[Node]) -> list[Node]:
    """Use the method for every gradient that is summed over its pixels before anyone sees it."""
    order = toposort(outputs)
    seen = seen_by_pixel(order, outputs, {node: sizes(node) for node in order})
    exact = {id(node.op) for node in seen if type(node.op) is ConvImageGradient}
    return rewrite(outputs, lambda node: node if id(node.op) in exact else in_stages(node))


def seen_by_pixel(
    order: list[Node], outputs: list[Node], shapes: Mapping[Node, Sizes]
) -> set[Node]:
    """Return the nodes that reach an output or a hook without being summed over whole images."""
    seen = {*outputs, *(node for node in order if isinstance(node.op, Tap))}
    for node in reversed(order):
        is_sum = type(node.op) is SumLike and len(shapes[node.inputs[0]]) == 4
        sums_pixels = is_sum and set(shapes[node][-2:]) <= {1}
        if node in seen and not sums_pixels and not isinstance(node.op, ConvWeightGradient):
            seen.update(node.inputs)
    return seen


def in_stages(node: Node) -> Node:
    """Spell either gradient of a convolution in Winograd's stages, if that pays."""
    kind = type(node.op)
    if kind is ConvImageGradient:
        maps, weight, images = node.inputs
    elif kind is ConvWeightGradient:
        maps, images, weight = node.inputs
    else:
        return node
    (height, width), (rows, columns) = sizes(images)[2:], sizes(maps)[2:]
    grid, padding = (-(-rows // TILE), -(-columns // TILE)), node.op.sliding.padding
    is_plain = node.op == kind(Sliding(padding=padding)) and sizes(weight)[2:] == (KERNEL, KERNEL)
    if not is_plain or not pays(sizes(maps), sizes(images)[1], grid):
        return node
    patches, tiles = ToPoints(PATCH, padding, grid), ToPoints(TILE, (0, 0), grid)
    if kind is ConvWeightGradient:
        return FiltersFromPoints()(MixGradient()(tiles(maps), patches(images)))
    mixed = Mix()(tiles(maps), ops.transpose(FiltersToPoints()(weight), (0, 2, 1)))
    return FromPoints(padding, (height, width))(mixed)


def pays(maps: Sizes, channels: int, grid: Pair) -> bool:
    """Compare the two methods' costs. A copy counts as the multiplications that take as long."""
    batch, filters, rows, columns = maps
    for_a_tile = POINTS * (channels * filters + 50 * channels + 30 * filters)
    for_the_filters = 60 * POINTS * channels * filters
    direct = batch * rows * columns * KERNEL**2 * channels * filters
    # Copies move a run as long as the batch, so with a few images they are slow.
    return batch >= 8 and batch * grid[0] * grid[1] * for_a_tile + for_the_filters < direct
