"""Losses: how far predictions are from their targets, as one number."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from minigrad.graph import Array, Node, Op, Operand, as_node
from minigrad.ops import reductions
from minigrad.ops.activations import LogSoftmax, log_softmax, softmax, softplus
from minigrad.ops.arithmetic import where
from minigrad.ops.effects import Identity, SameShape
from minigrad.ops.reshaping import expand_dims, reshape_like
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, ShapeError, fits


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


@dataclass
class MaskedProbabilities(Probabilities, pure=True):
    """The same, except that the label `ignore_index` gives every class a probability of 0."""

    ignore_index: int = -100

    def forward(self, target: Array, logits: Array) -> Array:
        if target.ndim == logits.ndim:
            return super().forward(target, logits)
        counts = target != self.ignore_index
        return super().forward(target * counts, logits) * np.expand_dims(counts, self.axis)


@dataclass
class ClassWeights(Op, pure=True):
    """One weight for each class, shaped to broadcast along the logits' `axis`."""

    shape_only = (1,)
    axis: int = 1

    def forward(self, weight: Array, logits: Array) -> Array:
        return weight.reshape(self.shape(weight.shape, logits.shape))  # type: ignore[arg-type]

    def backward(self, grad: Node, weight: Node, logits: Node) -> tuple[Node, None]:
        return reshape_like(grad, weight), None

    def shape(self, weight: Shape, logits: Shape) -> Shape:
        if not fits(weight, (logits[self.axis],)):
            raise ShapeError(f"weight needs one number for each of {logits[self.axis]} classes.")
        return weight + (1,) * (len(logits) - 1 - self.axis % len(logits))


def without_axis(shape: Shape, axis: int) -> Shape:
    """Return a shape with one axis left out."""
    return shape[:axis] + shape[axis:][1:]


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
    logits: Operand,
    target: Operand,
    reduction: str = "mean",
    *,
    axis: int | None = None,
    weight: Operand = None,
    ignore_index: int | None = None,
    label_smoothing: float = 0,
) -> Node:
    """Score a classifier. `target` holds an integer label for each example, or probabilities.

    `logits` is (N, classes, ...), unless `axis`, or the model, puts the classes elsewhere. As in
    PyTorch, `weight` says how much each class counts, examples labelled `ignore_index` don't count
    at all, and `label_smoothing` shares that fraction of each target among all the classes.
    """
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing is a fraction, from 0 to 1, not {label_smoothing}.")
    logits = as_node(logits)
    axis = class_axis(logits) if axis is None else axis
    read = Probabilities(axis) if ignore_index is None else MaskedProbabilities(axis, ignore_index)
    wanted = counted = read(target, logits)
    if label_smoothing:
        even = reductions.mean(wanted, axis, keepdims=True)
        wanted = (1 - label_smoothing) * wanted + label_smoothing * even
    if weight is not None:
        # In float32, so that a list of weights doesn't make the whole loss float64.
        weight = weight if isinstance(weight, Node) else np.asarray(weight, np.float32)
        weight = ClassWeights(axis)(weight, logits)
        wanted, counted = wanted * weight, counted * weight
    losses = CrossEntropy(axis)(logits, wanted)
    if reduction != "mean" or (weight is None and ignore_index is None):
        return reduce(losses, reduction)
    # The mean over labels is a weighted one. A batch in which nothing counts has a loss of 0.
    has_labels = reductions.count(target) < reductions.count(logits)
    total = where(has_labels, reductions.sum(counted), reductions.count(losses))
    return reductions.sum(losses) / where(total > 0, total, 1)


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
