"""A pad on which to draw a digit, beside what a network makes of it."""

from __future__ import annotations

import ipywidgets
import numpy as np
from matplotlib.figure import Figure

from minigrad.data import as_digit
from minigrad.executor import Executor
from minigrad.graph import Array
from minigrad.nn import Module
from minigrad.ops import softmax
from minigrad.show.output import png_of
from minigrad.show.widgets.base import Board
from minigrad.show.widgets.canvas import Canvas
from minigrad.show.widgets.pad import Pad
from minigrad.train import predict

WIDTH = 620


class DigitPad(Board):
    """Shows the live prediction of `model`, which maps (N, 1, 28, 28) to a score for each digit.

    `example`, an image of shape (1, 28, 28), is shown until something is drawn.
    """

    def __init__(self, model: Module, example: Array | None = None) -> None:
        self.model = model
        self.read(np.zeros((1, 28, 28), np.float32) if example is None else np.asarray(example))
        self.pad = Pad(self.on_draw)
        self.canvas = Canvas(picture=self.picture("an example: draw your own"), width=WIDTH)
        super().__init__([ipywidgets.HBox([self.pad, self.canvas])])

    def on_draw(self, ink: Array) -> None:
        """Read a new drawing, and show the result."""
        self.read(as_digit(ink))
        self.canvas.picture = self.picture("what the network sees")

    def read(self, digit: Array) -> None:
        """Run the model on one image. Blank paper gets no probabilities."""
        if digit.shape != (1, 28, 28):
            raise ValueError(f"The example needs the shape (1, 28, 28), not {digit.shape}.")
        scores = predict(self.model, digit[None])
        if scores.shape != (1, 10):
            raise ValueError(f"The model should give 10 scores an image, not {scores.shape[1:]}.")
        self.digit = digit
        self.probabilities = Executor(softmax(scores)).run()[0] if digit.any() else np.zeros(10)

    def verdict(self) -> str:
        """Say which digit the model favours, and how strongly."""
        if not self.digit.any():
            return "draw a digit on the pad"
        return (
            f"reads {self.probabilities.argmax()}, with probability {self.probabilities.max():.0%}"
        )

    def picture(self, caption: str) -> bytes:
        """Draw the image that the model was given, and the probability of each digit."""
        figure = Figure(figsize=(WIDTH / 100, 2.6))
        seen, bars = (
            figure.add_axes((0.02, 0.1, 0.33, 0.78)),
            figure.add_axes((0.46, 0.18, 0.52, 0.7)),
        )
        seen.imshow(self.digit[0], cmap="gray_r", vmin=0, vmax=1)
        seen.set(xticks=[], yticks=[])
        seen.set_title(caption if self.digit.any() else "", fontsize=10)
        bars.bar(range(10), self.probabilities)
        bars.set(xticks=range(10), ylim=(0, 1), xlabel="digit", ylabel="probability")
        bars.set_title(self.verdict(), fontsize=10)
        return png_of(figure)

    def still(self) -> bytes:
        return self.canvas.picture
