"""The models that are timed. One description builds each in minigrad and in PyTorch."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Workload(NamedTuple):
    """A batch's shape, and a function from a library's `nn` to the model."""

    shape: tuple[int, ...]
    build: Callable[[Any], Any]
    classes: int = 10
    adam: bool = False

    def batch(self) -> tuple[Any, Any]:
        """Return the same random inputs and labels in every process."""
        rng = np.random.default_rng(0)
        return rng.normal(size=self.shape).astype(np.float32), rng.integers(
            self.classes, size=self.shape[0]
        )


class Stack(NamedTuple):
    """Convolutions, each with ReLU and 2 by 2 max pooling, then dense layers."""

    channels: tuple[int, ...]
    kernel: int
    padding: int
    widths: tuple[int, ...]

    def __call__(self, nn: Any) -> Any:
        layers = []
        for before, after in zip(self.channels, self.channels[1:], strict=False):
            layers += [
                nn.Conv2d(before, after, self.kernel, padding=self.padding),
                nn.ReLU(),
                nn.MaxPool2d(2),
            ]
        layers += [nn.Flatten()] if layers else []
        for before, after in zip(self.widths, self.widths[1:], strict=False):
            layers += [nn.Linear(before, after), nn.ReLU()]
        return nn.Sequential(*layers[:-1])


# The planner was tuned on these.
COURSE_SIZED = {
    "tiny": Workload((100, 2), Stack((), 0, 0, (2, 16, 16, 2)), classes=2),
    "mlp": Workload((64, 784), Stack((), 0, 0, (784, 128, 10))),
    "wide": Workload((256, 784), Stack((), 0, 0, (784, 1024, 1024, 10))),
    "lenet": Workload((64, 1, 28, 28), Stack((1, 6, 16), 5, 0, (256, 120, 84, 10))),
    "cnn": Workload((64, 1, 28, 28), Stack((1, 16, 32), 3, 1, (1568, 10))),
    "vgg": Workload((64, 3, 32, 32), Stack((3, 32, 64, 128), 3, 1, (2048, 10))),
}


def starting_weights(shapes: list[tuple[int, ...]]) -> list[Any]:
    """Return the same weights in every process, of a size that keeps the signal steady."""
    rng = np.random.default_rng(1)
    draws = [rng.normal(size=s) / math.sqrt(math.prod(s[1:]) if s[1:] else 4) for s in shapes]
    return [draw.astype(np.float32) for draw in draws]
