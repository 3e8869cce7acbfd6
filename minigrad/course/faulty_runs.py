"""Seven training runs for chapter 21. One is healthy, and each of the others has one fault.

This file is the answer to that chapter's milestone, so read it last.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.data.datasets import Split
from minigrad.graph import Node
from minigrad.train import History

EXAMPLES, EPOCHS = 1000, 6


def network(first_bias: float = 0.0) -> nn.Sequential:
    """Return a small classifier of digits."""
    model = nn.Sequential(
        nn.Flatten(), nn.Linear(784, 48), nn.ReLU(), nn.Dropout(0.2), nn.Linear(48, 10)
    )
    model[1].bias.data += first_bias
    return model


def loss_of_all_pairs(scores: Node, labels: Node) -> Node:
    """Compare every example's scores with every example's label, through one extra axis."""
    one_hot = mg.equal(labels[:, None, None], np.arange(10))
    return -mg.mean(mg.sum(one_hot * mg.log_softmax(scores), axis=-1))


@dataclass(repr=False)
class Run:
    """What went into a run. Once it is done, `model` is as it was tested."""

    train: Split
    test: Split
    make_model: Callable[[], nn.Module] = network
    loss: Callable[[Node, Node], Node] = mg.cross_entropy
    rate: float = 0.3
    calls_eval: bool = True

    def done(self) -> Run:
        """Train and test, and keep the `model`, its `history` and its `accuracy`."""
        self.model = self.make_model()
        optimizer = optim.SGD(self.model.parameters(), self.rate)
        self.history: History = mg.fit(
            self.model, *self.train, EPOCHS, loss=self.loss, optimizer=optimizer, progress=False
        )
        self.model.train(not self.calls_eval)
        self.accuracy = mg.accuracy(self.model(self.test[0]), self.test[1])
        return self


def faulty_runs() -> dict[str, Run]:
    """Return the finished runs, each under a letter."""
    mg.manual_seed(0)
    (images, labels), (test_images, test_labels) = mg.data.digits()
    train = images[:EXAMPLES], labels[:EXAMPLES]
    healthy = Run(train, (test_images[:500], test_labels[:500]))
    overlapping = slice(EXAMPLES - 400, EXAMPLES + 100)
    changes = [
        {"rate": 0.003},
        {"test": (images[overlapping], labels[overlapping])},
        {"loss": loss_of_all_pairs},
        {},
        {"train": (train[0], np.random.default_rng(0).permutation(train[1]))},
        {"calls_eval": False},
        {"make_model": lambda: network(first_bias=-0.9)},
    ]
    runs = [replace(healthy, **change).done() for change in changes]  # type: ignore[arg-type]
    return dict(zip("ABCDEFG", runs, strict=True))
