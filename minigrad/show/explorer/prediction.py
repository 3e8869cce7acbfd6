"""Reading a model's output: as scores for classes, as a map of classes, or as features."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from minigrad import ops
from minigrad.executor import Executor
from minigrad.graph import Array, Node
from minigrad.ops.activations import AlongAxis, Sigmoid
from minigrad.ops.reshaping import Reshaping
from minigrad.show.explorer.layers import require_index
from minigrad.show.explorer.layouts import Layout


class Prediction:
    """What a model says of the first picture of a run.

    `kind` is "classes", "map" or, for a model that ends in tokens, "features". `node` has a score
    for each class, taken from before any final softmax or sigmoid. A single logit z makes two
    classes, with the scores -z and z. In a map, a class's score is its mean over the pixels that
    it wins. Of tokens, the first speaks for all.

    `logits` and `chances` have shape (classes, H, W). `shares` has each class's probability or,
    in a map, the fraction of the pixels that it wins.
    """

    def __init__(
        self, output: Node, layouts: Mapping[Node, Layout], values: Mapping[Node, Array]
    ) -> None:
        last = output
        while isinstance(last.op, Reshaping):
            last = last.inputs[0]
        raw = last.inputs[0] if isinstance(last.op, AlongAxis | Sigmoid) else output
        layout, value = layouts[raw], np.atleast_1d(values[raw])
        self.logits = layout.maps(value)[0]
        self.kind = "features" if layout.grid else "map" if self.logits[0].size > 1 else "classes"
        if value.ndim > 2:
            first = layout.batch_axis, layout.channel_axis
            raw = ops.transpose(raw, (*first, *(n for n in range(value.ndim) if n not in first)))
        raw = ops.reshape(raw, (value.shape[layout.batch_axis], len(self.logits), -1))
        self.is_binary = len(self.logits) == 1
        if self.is_binary:
            raw = ops.concatenate([-raw, raw], axis=1)
            self.logits = np.concatenate([-self.logits, self.logits])

        is_separate = self.is_binary or isinstance(last.op, Sigmoid)
        squashed = ops.sigmoid(self.logits) if is_separate else ops.softmax(self.logits, axis=0)
        self.chances: Array = Executor(squashed).run()
        classes = np.arange(len(self.logits))[:, None, None]
        wins = self.chances > 0.5 if is_separate else self.logits.argmax(axis=0) == classes
        self.shares: Array = (wins if self.kind == "map" else self.chances).mean(axis=(1, 2))
        if self.kind == "features":
            self.node = raw[:, :, 0]
        else:
            region = wins.reshape(len(wins), -1) | ~wins.any(axis=(1, 2))[:, None]
            weights = region / region.sum(axis=1, keepdims=True)
            self.node = ops.sum(raw * weights.astype(self.chances.dtype), axis=2)

    def probabilities(self) -> Array:
        """Return the share of each of the model's own outputs."""
        return self.shares[1:] if self.is_binary else self.shares

    def target(self, target: int | None) -> int:
        """Check a class. None stands for the likeliest: in a map, after the background, class 0."""
        if target is not None:
            return require_index(target, len(self.shares), "class")
        if self.kind == "map" and self.shares[1:].any():
            return 1 + int(self.shares[1:].argmax())
        return int(self.logits.mean(axis=(1, 2)).argmax())
