"""Running a model over a data set that it is not learning from, and measuring the result."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from minigrad.context import looking
from minigrad.executor import Executor
from minigrad.graph import Array, Node, as_array, constant, toposort
from minigrad.nn import Module
from minigrad.nn.modes import make_modes_private
from minigrad.nn.tracing import map_nodes, placeholder, trace
from minigrad.ops import cross_entropy, softmax
from minigrad.ops.losses import Probabilities, check_labels, class_axis, without_axis
from minigrad.shapes import ShapeError, is_known
from minigrad.train import metrics
from minigrad.train.step import Loss, checked_loss


def accuracy(scores: Any, labels: Any, axis: int | None = None) -> float:
    """Return the fraction of the labels whose class has the highest score.

    `scores` has the axes of `labels` and one more, `axis`, for the classes. It can be left out
    where the shapes tell whether that is axis 1 or the last.
    """
    scores, labels = as_array(scores), as_array(labels)
    axes = fitting_axes(scores, labels) if axis is None else fitting_axes(scores, labels, [axis])
    shapes = f"Scores of shape {scores.shape} and labels of shape {labels.shape}"
    if len(axes) > 1:
        raise ShapeError(f"{shapes} can be read in two ways: pass axis=1 or axis=-1.")
    if not axes:
        raise ShapeError(
            f"{shapes} don't pair up. Each label needs a score for each of two or more classes. "
            "For a column of labels, use labels.ravel(), and for one-hot rows, labels.argmax(1)."
        )
    rows = np.moveaxis(scores, axes[0], -1).reshape(labels.size, scores.shape[axes[0]])
    whole = labels.astype(int) if np.all(labels == np.round(labels)) else labels
    check_labels(whole, rows.shape[1], "label")
    return metrics.accuracy(rows, whole.ravel())


def fitting_axes(scores: Array, labels: Array, axes: Any = (1, -1)) -> list[int]:
    """Return those of `axes` along which the scores could hold the classes of these labels."""
    if scores.ndim < 2:
        return []
    fitting = [axis for axis in axes if without_axis(scores.shape, axis) == labels.shape]
    return list({axis % scores.ndim for axis in fitting if scores.shape[axis] > 1})


@looking
def predict(model: Module, inputs: Any, batch_size: int = 256) -> Any:
    """Return what `model(inputs)` would in evaluation mode, working a batch at a time."""
    make_modes_private(model)
    inputs = as_array(inputs)
    batches = run_batches(model.eval(), inputs, batch_size)
    if len(batches) == 1:
        return batches[0]
    return map_nodes(join, trace(model, [inputs], {}, model.float_type())[0], *batches)


def run_batches(model: Module, inputs: Array, batch_size: int) -> list[Any]:
    """Return the model's result for each batch."""
    if not inputs.ndim or not len(inputs):
        raise ValueError("There are no examples to predict for.")
    return [
        model(inputs[start : start + batch_size]) for start in range(0, len(inputs), batch_size)
    ]


def join(output: Node, first: Array, *others: Array) -> Array:
    """Put together one output for a whole data set, given its node and each batch's part."""
    shape = output.shape if is_known(output.shape) else (None, *first.shape[1:])
    sizes = zip(shape, first.shape, strict=False)
    growing = [axis for axis, (whole, part) in enumerate(sizes) if whole != part]
    if len(growing) == 1:
        return np.concatenate([first, *others], axis=growing[0])
    if all(np.array_equal(first, other, equal_nan=True) for other in others) and not growing:
        return first
    raise ShapeError(
        f"The model has an output of shape {first.shape} that mixes the examples of a batch, so it "
        "can't be put together from batches. Pass batch_size=len(inputs)."
    )


def evaluate(
    model: Module, inputs: Any, targets: Any, loss: Loss = cross_entropy, batch_size: int = 256
) -> dict[str, float]:
    """Return a model's "loss" on a data set, and its "accuracy" if the targets are class labels."""
    return validate(model, inputs, targets, loss, batch_size)


@looking
def validate(
    model: Module, inputs: Any, targets: Any, loss: Loss, batch_size: int = 256, rows: float = 0
) -> dict[str, float]:
    """Do as `evaluate` does. With `rows`, put the loss on the scale of a batch of that many."""
    from minigrad.data.minibatches import examples

    make_modes_private(model)
    inputs, targets = examples(inputs, targets)
    batches = run_batches(model.eval(), inputs, batch_size)
    check_targets(loss, targets)
    measures = measure(model, loss, inputs, targets, batches)
    if rows:
        # What a loss sums over the examples doubles when they are doubled. A mean stays as it is.
        first = np.arange(min(batch_size, len(inputs)))
        once, twice = (
            measure(model, loss, inputs[picks], targets[picks], batches[:1] * copies)["loss"]
            for copies, picks in [(1, first), (2, np.tile(first, 2))]
        )
        if not math.isclose(once, twice, rel_tol=1e-2):
            fixed, each = 2 * once - twice, (twice - once) / len(first)
            measures["loss"] *= (fixed + each * rows) / (fixed + each * len(inputs))
    return measures


def measure(
    model: Module, loss: Loss, inputs: Array, targets: Array, batches: list[Any]
) -> dict[str, float]:
    """Build the loss for a whole data set, and feed it the results that the batches gave."""
    dtype = model.float_type()
    result, feeds = trace(model, [inputs], {}, dtype)
    target = placeholder("target", targets, dtype, feeds)
    total = checked_loss(loss(result, target))
    map_nodes(lambda node, *parts: feeds.update({node: join(node, *parts)}), result, *batches)
    used = set(toposort([total]))
    values = Executor(total).values({node: feeds[node] for node in feeds if node in used}) | feeds
    measures = {"loss": values[total].item()}
    # A cross-entropy says which scores are for which labels, however the loss rearranged them.
    made = [n for n in values if isinstance(n.op, Probabilities)]
    pairs: set[Any] = {(*n.inputs, n.op.axis, vars(n.op).get("ignore_index")) for n in made}
    if not pairs and isinstance(result, Node):
        axes = fitting_axes(values[result], targets, [-1] if class_axis(result) < 0 else [1, -1])
        pairs = {(target, result, axis, None) for axis in axes}
    if len(pairs) == 1:
        ((labels, scores, axis, ignored),) = pairs
        if values[labels].dtype.kind in "biu" and values[labels].ndim < values[scores].ndim:
            counts = values[labels] != ignored
            rows = np.moveaxis(values[scores], axis, -1)[counts]
            measures["accuracy"] = float(accuracy(rows, values[labels][counts]))
    return measures


def check_targets(loss: Loss, targets: Array) -> None:
    """Refuse to use the default loss on numbers that are neither labels nor probabilities."""
    if loss is cross_entropy and targets.dtype.kind == "f" and targets.ndim > 1:
        sums_to_one = any(np.allclose(targets.sum(axis), 1, atol=0.02) for axis in (1, -1))
        if not sums_to_one or targets.min() < 0:
            raise ValueError(
                "cross_entropy needs integer labels, or probabilities that sum to 1. To predict "
                "numbers, use loss=mg.mse_loss, and for yes-or-no targets, "
                "loss=mg.binary_cross_entropy_with_logits."
            )


class Review(NamedTuple):
    """How a classifier did on a data set. `worst` holds the positions of its mistakes."""

    guesses: Array
    matrix: Array
    precision: Array
    recall: Array
    worst: Array


def review(model: Module, inputs: Any, labels: Any) -> Review:
    """Run a classifier over a data set in evaluation mode, and sort out its mistakes."""
    from minigrad.data.minibatches import examples

    inputs, labels = examples(inputs, labels)
    scores = predict(model, inputs)
    if (
        not isinstance(scores, np.ndarray)
        or scores.ndim != 2
        or labels.ndim != 1
        or labels.dtype.kind not in "iu"
    ):
        raise ValueError("A review needs a row of scores and an integer label for each example.")
    check_labels(labels, scores.shape[1], "label")
    probabilities = Executor(softmax(constant(scores))).run()
    guesses = probabilities.argmax(axis=1)
    matrix = metrics.confusion_matrix(labels, guesses, scores.shape[1])
    precision, recall = metrics.precision_and_recall(matrix)
    return Review(guesses, matrix, precision, recall, metrics.worst_mistakes(probabilities, labels))
