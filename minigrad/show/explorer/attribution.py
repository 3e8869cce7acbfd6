"""Four answers to one question: which part of the picture made the model say that?"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

import minigrad as mg
from minigrad.graph import Array, Node
from minigrad.replaceable import replaceable


@replaceable
def saliency_of(scores: Node, images: Node, target: int) -> Node:
    """Build the node, of shape (N, H, W), that says how much each pixel can move a class's score.

    `scores`, of shape (N, classes), is a node computed from the node `images`, of shape
    (N, C, H, W). Take the gradient of the scores in column `target` with respect to the images.
    A pixel's saliency is the largest magnitude of that gradient among its C channels.
    """
    slopes = mg.gradients(scores[:, target], images)
    return mg.max(mg.abs(slopes), axis=1)


@replaceable
def occlusion_drops(
    score: Callable[[Array], float], image: Array, size: int, stride: int, fill: float
) -> Array:
    """Return how far `score(image)` falls when a square of `image` is covered, for each square.

    `image` has shape (C, H, W), and `score` maps such an array to a number. Element [r, c] of the
    result is for the square of `size` pixels whose top left corner is (r * stride, c * stride),
    set to `fill` in every channel. Only squares that fit wholly inside the image count.
    """
    tops = range(0, image.shape[1] - size + 1, stride)
    lefts = range(0, image.shape[2] - size + 1, stride)
    before, drops = score(image), np.zeros((len(tops), len(lefts)))
    for row, top in enumerate(tops):
        for column, left in enumerate(lefts):
            covered = image.copy()
            covered[:, top : top + size, left : left + size] = fill
            drops[row, column] = before - score(covered)
    return drops


@replaceable
def class_activation(maps: Array, grads: Array) -> Array:
    """Return the Grad-CAM, of shape (H, W), of a layer's `maps`, of shape (C, H, W).

    `grads`, of the same shape, is the gradient of a class's score with respect to `maps`. Weight
    each map by the mean of its own gradient, and add them up. Then set negative totals to 0.
    """
    weights = grads.mean(axis=(1, 2), keepdims=True)
    return np.maximum((weights * maps).sum(axis=0), 0)


def integrate_gradients(
    slope: Callable[[Array], Array], image: Array, baseline: Array, steps: int
) -> Array:
    """Share out the rise of a score, from `baseline` to `image`, among the image's elements.

    `slope` gives the score's gradient at any image. An element's part is how far it moves, times
    the mean of its gradient along the straight path. Gauss-Legendre quadrature takes that mean.
    """
    points, weights = np.polynomial.legendre.leggauss(steps)  # for a path from -1 to 1
    mean = np.zeros(image.shape)
    for point, weight in zip(points, weights, strict=True):
        mean += weight / 2 * slope(baseline + (point + 1) / 2 * (image - baseline))
    return ((image - baseline) * mean).astype(image.dtype)
