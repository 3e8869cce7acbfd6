"""LeNet, the network that first read handwritten digits for a living."""

from __future__ import annotations

from minigrad import nn


def lenet() -> nn.Sequential:
    """Return a LeNet that maps images of shape (N, 1, 28, 28) to scores for 10 classes."""
    return nn.Sequential(
        nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(256, 120), nn.ReLU(),
        nn.Linear(120, 84), nn.ReLU(),
        nn.Linear(84, 10),
    )  # fmt: skip
