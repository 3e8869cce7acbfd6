"""A recipe for classifying small images: a network, a loss, and a way to train them."""

from __future__ import annotations

import math
from collections.abc import Callable

from minigrad import nn, ops, optim
from minigrad.data.datasets import Split
from minigrad.graph import Array, Node
from minigrad.train import History, fit

EPOCHS = 8
BATCH_SIZE = 128
PEAK_RATE = 5e-3
WEIGHT_DECAY = 0.05
SMOOTHING = 0.1


def network(channels: int, size: int, classes: int) -> nn.Module:
    """Return a new network that maps images of shape (N, channels, size, size) to (N, classes).

    Its outputs are scores, not probabilities. It has at least one convolution, is not a linear
    function, and has under two million parameters when `size` is 28 or 32.
    """
    return nn.Sequential(
        nn.Conv2d(channels, 32, 3, padding=1, bias=False),
        nn.MaxPool2d(2), nn.BatchNorm2d(32), nn.ReLU(),
        nn.Conv2d(32, 64, 3, padding=1, bias=False),
        nn.MaxPool2d(2), nn.BatchNorm2d(64), nn.ReLU(),
        nn.Conv2d(64, 64, 3, padding=1, bias=False), nn.BatchNorm2d(64), nn.ReLU(),
        nn.Flatten(), nn.Dropout(0.25),
        nn.Linear(64 * (size // 4) ** 2, 128, bias=False), nn.BatchNorm1d(128), nn.ReLU(),
        nn.Dropout(0.25), nn.Linear(128, classes),
    )  # fmt: skip


def smoothed_cross_entropy(scores: Node, labels: Node) -> Node:
    """Return the cross-entropy against targets that share `SMOOTHING` evenly among all classes."""
    against_all = -ops.mean(ops.log_softmax(scores))
    return (1 - SMOOTHING) * ops.cross_entropy(scores, labels) + SMOOTHING * against_all


def train(
    model: nn.Module,
    images: Array,
    labels: Array,
    epochs: int = EPOCHS,
    *,
    batch_size: int = BATCH_SIZE,
    validation: Split | None = None,
    augment: Callable[[Array], Array] | None = None,
    progress: bool = True,
) -> History:
    """Train with AdamW and smoothed labels, while the learning rate rises and falls once."""
    optimizer = optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY)
    steps = epochs * math.ceil(len(images) / batch_size)
    return fit(
        model,
        images,
        labels,
        epochs,
        batch_size=batch_size,
        loss=smoothed_cross_entropy,
        schedule=optim.OneCycleLR(optimizer, PEAK_RATE, total_steps=max(steps, 2)),
        validation=validation,
        augment=augment,
        progress=progress,
    )
