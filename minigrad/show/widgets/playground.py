"""A playground in which a small network learns to separate two classes of points.

All the work goes through the library, and so through any installed answers.
"""

from __future__ import annotations

import functools
import html
import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import ipywidgets
import numpy as np

from minigrad import nn, optim, rng
from minigrad.context import looking
from minigrad.data import batches
from minigrad.data.points import SHAPES, points
from minigrad.executor import Executor
from minigrad.ops import cross_entropy, softmax
from minigrad.show.widgets.dashboard import Dashboard, button
from minigrad.show.widgets.decision_boundary import GRID, boundary_png
from minigrad.show.widgets.timer import Timer
from minigrad.train import TrainStep, evaluate, predict

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "ReLU": nn.ReLU,
    "tanh": nn.Tanh,
    "sigmoid": nn.Sigmoid,
    "none": nn.Identity,
}
OPTIMIZERS: dict[str, Callable[..., optim.Optimizer]] = {
    "SGD": optim.SGD,
    "momentum": functools.partial(optim.SGD, momentum=0.9),
    "Adam": optim.Adam,
}
RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
BATCH_SIZE, EPOCHS_PER_TICK, MOST_EPOCHS = 50, 5, 5000
T = TypeVar("T")


@looking
def seeded(seed: int, function: Callable[[], T]) -> T:
    """Make a call repeatable, without touching the random numbers of the notebook's cells."""
    with rng.rewinding():
        rng.generator().bit_generator.state = np.random.PCG64(seed).state
        return function()


class Experiment:
    """One network learning one data set. The same settings always give the same run."""

    def __init__(self, data: str, layers: int, width: int, activation: str, optimizer: str) -> None:
        self.inputs, self.labels = points(data)
        sizes = [2, *[width] * layers]

        def network() -> nn.Module:
            model = nn.Sequential(nn.Standardize(self.inputs))
            for inputs, outputs in itertools.pairwise(sizes):
                layer = nn.Linear(inputs, outputs)
                layer.weight.data = nn.init.kaiming_normal((outputs, inputs))
                model.extend([layer, ACTIVATIONS[activation]()])
            model.append(nn.Linear(sizes[-1], 2))
            return model

        self.model = seeded(0, network)
        self.optimizer = OPTIMIZERS[optimizer](self.model.parameters())
        self.step = TrainStep(self.model, cross_entropy, self.optimizer)
        self.losses = [self.measure()["loss"]]

    @property
    def epoch(self) -> int:
        """How many times the network has seen the data."""
        return len(self.losses) - 1

    def train(self, epochs: int, lr: float) -> None:
        """Go through the data some more times, and note the mean loss of each."""
        self.optimizer.lr = lr
        for _ in range(epochs):
            epoch = seeded(self.epoch, lambda: list(batches(self.inputs, self.labels, BATCH_SIZE)))
            self.losses.append(float(np.mean([self.step(*batch) for batch in epoch])))

    def measure(self) -> dict[str, float]:
        """Return the loss and the accuracy on all of the points."""
        return evaluate(self.model, self.inputs, self.labels)

    def picture(self) -> bytes:
        """Draw the boundary and the loss, as a PNG."""
        chances = Executor(softmax(predict(self.model, GRID, len(GRID)))).run()[:, 1]
        return boundary_png(self.inputs, self.labels, chances, self.losses)


class Playground(Dashboard):
    """Choose a data set, a network and an optimiser, and watch the boundary move.

    The arguments are the first settings of the controls. The learning rate can be changed during
    a run. Any other change starts a new one.
    """

    def __init__(
        self,
        data: str = "moons",
        layers: int = 2,
        width: int = 16,
        activation: str = "ReLU",
        optimizer: str = "SGD",
        lr: float = 0.03,
    ) -> None:
        if not 0 < lr < math.inf:
            raise ValueError(f"The learning rate must be a positive number, not {lr}.")
        self.choices = {
            "data": menu("Data", SHAPES, data),
            "layers": menu("Hidden layers", range(5), layers),
            "width": menu("Width", (2, 4, 8, 16, 32, 64), width),
            "activation": menu("Activation", ACTIVATIONS, activation),
            "optimizer": menu("Optimiser", OPTIMIZERS, optimizer),
        }
        self.rate = menu("Learning rate", sorted({*RATES, lr}), lr)
        self.timer = Timer(self.advance)
        self.play_button = button("Play", lambda: self.play(not self.timer.running))
        self.step_button = button("Step", self.advance)
        self.reset_button = button("Reset", self.reset)
        self.status, self.picture = ipywidgets.HTML(), ipywidgets.Image(format="png", width=760)
        self.restart()
        for choice in self.choices.values():
            choice.observe(lambda change: self.restart(), "value")
        wrapping = {"flex_flow": "row wrap", "max_width": "760px"}
        menus = ipywidgets.HBox([*self.choices.values(), self.rate], layout=wrapping)
        buttons = ipywidgets.HBox([self.play_button, self.step_button, self.reset_button])
        super().__init__([menus, buttons, self.status, self.picture, self.timer])

    def play(self, running: bool) -> None:
        """Start training, or pause."""
        self.timer.running = running
        self.play_button.description = "Pause" if running else "Play"

    def reset(self) -> None:
        """Pause, and go back to the untrained network."""
        self.play(False)
        self.restart()

    def restart(self) -> None:
        """Begin a new run with the settings that the controls show."""
        self.is_halted = False
        with self.reporting():
            self.experiment = Experiment(**{name: c.value for name, c in self.choices.items()})
            self.refresh()

    def advance(self) -> None:
        """Train for a few epochs, and show the result."""
        if self.is_halted:
            self.play(False)
            return
        with self.reporting():
            self.experiment.train(EPOCHS_PER_TICK, self.rate.value)
            self.refresh()
            if self.experiment.epoch >= MOST_EPOCHS:
                self.halt(f"Stopped after {MOST_EPOCHS:,} epochs. Press Reset to start again.")

    def refresh(self) -> None:
        """Bring the picture and the line above it up to date."""
        measures = self.experiment.measure()
        if not math.isfinite(measures["loss"]):
            raise FloatingPointError
        self.picture.value = self.experiment.picture()
        self.status.value = (
            f"Epoch {self.experiment.epoch}: loss {measures['loss']:.3g}, "
            f"accuracy {measures['accuracy']:.0%}"
        )

    def halt(self, message: str) -> None:
        """Train no more until the next restart, and say why."""
        self.is_halted = True
        self.play(False)
        self.status.value = html.escape(message)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Show an error above the picture: one raised in a callback would go unseen."""
        try:
            with np.errstate(all="ignore"):
                yield
        except FloatingPointError:
            self.halt("The loss has blown up. Lower the learning rate, and press Reset.")
        except Exception as error:
            self.halt(" ".join([repr(error), *getattr(error, "__notes__", [])]))

    def still(self) -> bytes:
        return bytes(self.picture.value)


def menu(label: str, options: Any, value: Any) -> ipywidgets.Dropdown:
    """Return a labelled drop-down list, or say which values it could have started with."""
    if value not in options:
        raise ValueError(f"{label} must be one of {', '.join(map(str, options))}, not {value!r}.")
    return ipywidgets.Dropdown(
        description=label,
        options=list(options),
        value=value,
        layout={"width": "240px"},
        style={"description_width": "100px"},
    )
