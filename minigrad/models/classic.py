"""LeNet, the network that first read handwritten digits for a living."""

from __future__ import annotations

from minigrad import nn
from minigrad.replaceable import replaceable


@replaceable
def lenet() -> nn.Sequential:
    """Return a new LeNet, which maps images of shape (N, 1, 28, 28) to scores for 10 classes.

    It is one `nn.Sequential` of twelve layers, with every size written as a number:
    - a convolution with 6 filters of 5 by 5 and no padding, a ReLU, and max pooling of 2 by 2;
    - the same three again, with 16 filters;
    - a layer that flattens;
    - linear layers with 120, 84 and 10 outputs, and a ReLU after each but the last.
    """
    return nn.Sequential(
        nn.Conv2d(1, 6, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(256, 120), nn.ReLU(),
        nn.Linear(120, 84), nn.ReLU(),
        nn.Linear(84, 10),
    )  # fmt: skip
