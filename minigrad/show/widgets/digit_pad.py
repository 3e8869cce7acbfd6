"""A pad on which to draw a digit, beside what a network makes of it."""

from __future__ import annotations

import ipywidgets
import numpy as np

from minigrad.data import as_digit
from minigrad.executor import Executor
from minigrad.graph import Array
from minigrad.nn import Module
from minigrad.ops import softmax
from minigrad.show.surface import BLUE, FAINT, Box, Surface
from minigrad.show.widgets.canvas import Canvas
from minigrad.show.widgets.dashboard import Dashboard
from minigrad.show.widgets.pad import Pad
from minigrad.train import predict

WIDTH = 620


class DigitPad(Dashboard):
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
        surface, seen, bars = Surface(WIDTH, 260), Box(14, 32, 196, 196), Box(290, 32, 320, 180)
        surface.place(seen, (255 - 255 * self.digit[0].clip(0, 1)).astype(np.uint8))
        surface.outline(seen, FAINT, 1)
        surface.write(112, 10, caption if self.digit.any() else "", size=14, align=0.5)
        surface.write(450, 10, self.verdict(), size=14, align=0.5)
        surface.outline(bars, FAINT, 1)
        floor = bars.top + bars.height
        for digit, probability in enumerate(np.nan_to_num(self.probabilities)):
            left, height = bars.left + 32 * digit, round(bars.height * probability)
            surface.fill(Box(left + 3, floor - height, 26, height), BLUE)
            surface.write(left + 17, floor + 4, str(digit), size=13, align=0.5)
        for share in (0, 0.5, 1):
            surface.write(bars.left - 4, floor - share * bars.height - 8, f"{share:.0%}", align=1)
        surface.write(450, floor + 24, "probability of each digit", FAINT, 13, align=0.5)
        return surface.png()

    def still(self) -> bytes:
        return self.canvas.picture
