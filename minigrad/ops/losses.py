"""Losses: how far predictions are from their targets, as one number."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, Node, Op, Operand, as_node
from minigrad.ops import reductions
from minigrad.ops.activations import LogSoftmax, log_softmax, softmax, softplus
from minigrad.ops.effects import Identity, SameShape
from minigrad.ops.reshaping import expand_dims
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, axes_of, fits


class Target(SameShape, pure=True):
    """A target, unchanged, once it is seen to have the shape of the prediction."""

    advice = (
        "A loss needs targets and predictions of one shape: broadcasting would compare "
        "every row with every other. Reshape the targets to {}."
    )


class ClassesLast(Identity, pure=True):
    """Scores, unchanged, from a model which tells `cross_entropy` that its classes come last."""


@dataclass
class Probabilities(Op, pure=True):
    """Targets as probabilities along `axis`: given as such, or made from integer labels."""

    discrete = (0,)
    shape_only = (1,)
    axis: int = 1

    def forward(self, target: Array, logits: Array) -> Array:
        if target.ndim == logits.ndim:
            return target.astype(logits.dtype)
        classes = logits.shape[self.axis]
        check_labels(target, classes, "label")
        rows = target[..., None] == np.arange(classes)
        return np.moveaxis(rows, -1, self.axis).astype(logits.dtype)

    def backward(self, grad: Node, target: Node, logits: Node) -> tuple[Node, None]:
        return grad, None

    def shape(self, target: Shape, logits: Shape) -> Shape:
        if not -len(logits) <= self.axis < len(logits):
            raise ShapeError("Logits need one row for each example and one column for each class.")
        labels = without_axis(logits, self.axis)
        if logits[self.axis] == 1:
            raise ShapeError(
                "With a single class, cross_entropy is always 0. To predict a number, use "
                "loss=mg.mse_loss, and for yes or no, loss=mg.binary_cross_entropy_with_logits."
            )
        if not fits(target, labels) and not fits(target, logits):
            advice = " If the classes come last, pass axis=-1." * fits(target, logits[:-1])
            raise ShapeError(
                f"cross_entropy needs integer labels of shape {labels}, "
                f"or probabilities of shape {logits}.{advice}"
            )
        return logits


def without_axis(shape: Shape, axis: int) -> Shape:
    """Return a shape with one axis left out."""
    (axis,) = axes_of(axis, len(shape))
    return shape[:axis] + shape[axis + 1 :]


@dataclass
class CrossEntropy(Op, pure=True):
    """For each example, the log-probabilities weighted by the target, summed and negated."""

    axis: int = 1

    @replaceable
    def forward(self, logits: Array, target: Array) -> Array:
        """Return each example's cross-entropy, in an array without the class axis. Take no mean.

        The arrays `logits` and `target` have one shape, with the classes along `self.axis`.
        `LogSoftmax(self.axis).forward(logits)` gives the log-probabilities. A class whose target
        is 0 adds nothing, even if its logit is -inf.
        """
        log_probabilities = LogSoftmax(self.axis).forward(logits)
        return -(target * np.where(target == 0, 0, log_probabilities)).sum(axis=self.axis)

    def backward(self, grad: Node, logits: Node, target: Node) -> tuple[Node, Node]:
        grad = expand_dims(grad, self.axis)
        slope = cross_entropy_slope(logits, target, self.axis)
        return grad * slope, -grad * log_softmax(logits, self.axis)

    def shape(self, logits: Shape, target: Shape) -> Shape:
        return without_axis(logits, self.axis)


@replaceable
def cross_entropy_slope(logits: Node, target: Node, axis: int) -> Node:
    """Return a node for the derivative of each example's cross-entropy by each of its logits.

    The nodes `logits` and `target` have one shape, with the classes along `axis`. An example's
    targets need not sum to 1. `softmax(logits, axis)` builds the node for the probabilities.
    """
    return softmax(logits, axis) * reductions.sum(target, axis, keepdims=True) - target


def check_labels(labels: Array, count: int, noun: str) -> None:
    """Refuse anything but integers from 0 to `count - 1`."""
    if labels.dtype.kind not in "biu":
        raise TypeError(f"Each {noun} must be an integer, not {labels.dtype}: use .astype(int).")
    if labels.size and (labels.min() < 0 or labels.max() >= count):
        stray = labels[(labels < 0) | (labels >= count)][0]
        raise ValueError(f"Found the {noun} {stray}, but only 0 to {count - 1} are possible here.")


def reduce(losses: Node, reduction: str) -> Node:
    """Combine the examples' losses as `reduction` says."""
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'reduction must be "mean", "sum" or "none", not {reduction!r}.')
    if reduction == "none":
        return losses
    return reductions.mean(losses) if reduction == "mean" else reductions.sum(losses)


def cross_entropy(
    logits: Operand, target: Operand, reduction: str = "mean", *, axis: int | None = None
) -> Node:
    """Score a classifier. `target` holds an integer label for each example, or probabilities.

    `logits` is (N, classes, ...), unless `axis`, or the model, puts the classes elsewhere.
    """
    logits = as_node(logits)
    axis = class_axis(logits) if axis is None else axis
    return reduce(CrossEntropy(axis)(logits, Probabilities(axis)(target, logits)), reduction)


def class_axis(logits: Node) -> int:
    """Return the axis of the classes, where the caller has named none."""
    while isinstance(logits.op, Identity) and not isinstance(logits.op, ClassesLast):
        logits = logits.inputs[0]
    if isinstance(logits.op, ClassesLast):
        return -1
    return 0 if logits.shape is not None and len(logits.shape) == 1 else 1


def mse_loss(prediction: Operand, target: Operand, reduction: str = "mean") -> Node:
    """Return the mean squared difference between two values of the same shape."""
    return reduce((prediction - Target()(target, prediction)) ** 2, reduction)


def binary_cross_entropy_with_logits(
    logits: Operand, target: Operand, reduction: str = "mean"
) -> Node:
    """Score yes-or-no predictions. `target` holds probabilities, in the shape of `logits`."""
    return reduce(softplus(logits) - logits * Target()(target, logits), reduction)
