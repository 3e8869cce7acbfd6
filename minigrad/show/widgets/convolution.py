"""A filter on a small image, with the arithmetic of one output pixel written out."""

from __future__ import annotations

import ipywidgets
import numpy as np
from matplotlib.figure import Figure

from minigrad.executor import Executor
from minigrad.graph import Array
from minigrad.ops import conv2d
from minigrad.ops.windows import Sliding, pad_images
from minigrad.show.number_grid import draw_numbers, outline, short
from minigrad.show.output import png_of
from minigrad.show.widgets.base import Board
from minigrad.show.widgets.canvas import Canvas

KERNELS = {
    "vertical edges, 3 × 3": [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]],
    "horizontal edges, 3 × 3": [[-1, -2, -1], [0, 0, 0], [1, 2, 1]],
    "sharpen, 3 × 3": [[0, -1, 0], [-1, 5, -1], [0, -1, 0]],
    "blur, 2 × 2": [[0.25, 0.25], [0.25, 0.25]],
    "difference, 1 × 2": [[-1, 1]],
    "diagonal, 4 × 4": np.eye(4)[::-1].tolist(),
}
SEVEN = [
    [0, 0, 0, 0, 0, 0, 0],
    [0, 2, 3, 3, 3, 3, 0],
    [0, 0, 0, 0, 2, 2, 0],
    [0, 0, 0, 1, 3, 0, 0],
    [0, 0, 0, 3, 1, 0, 0],
    [0, 0, 2, 2, 0, 0, 0],
    [0, 0, 3, 0, 0, 0, 0],
]
SMALLEST, LARGEST = 4, 12  # every kernel must fit in the image, and every number be legible
WIDTH = 900


class ConvolutionWindow(Board):
    """Convolves a small 2-D `image`. Point at an output pixel to see how it was worked out.

    The padding, the windows and the output all come from the library as it is running now.
    """

    def __init__(self, image: Array | None = None) -> None:
        self.image = np.array(SEVEN if image is None else image, dtype=float)
        if self.image.ndim != 2 or not all(SMALLEST <= n <= LARGEST for n in self.image.shape):
            raise ValueError(
                f"The image needs two axes of {SMALLEST} to {LARGEST} pixels each, not the shape "
                f"{self.image.shape}. Cut out a piece, as in image[:8, :8]."
            )
        self.kernel = ipywidgets.Dropdown(options=list(KERNELS), description="kernel")
        self.stride = ipywidgets.IntSlider(1, 1, 3, description="stride")
        self.padding = ipywidgets.IntSlider(0, 0, 2, description="padding")
        self.canvas = Canvas(self.point, width=WIDTH)
        self.chosen = (1, 2)
        controls = [self.kernel, self.stride, self.padding]
        for control in controls:
            control.observe(lambda change: self.refresh(), "value")
        self.refresh()
        super().__init__([ipywidgets.HBox(controls), self.canvas])

    def refresh(self) -> None:
        """Convolve with the settings of the controls, and draw the result."""
        self.weights = np.array(KERNELS[self.kernel.value], dtype=float)
        images, stride, padding = self.image[None, None], self.stride.value, self.padding.value
        maps = conv2d(images, self.weights[None, None], stride=stride, padding=padding)
        self.output = Executor(maps).run()[0, 0]
        self.padded = pad_images(images, (padding, padding), 0)[0, 0]
        self.windows = Sliding.read(stride, padding).unfold(images, self.weights.shape)[0, 0]
        rows, columns = self.output.shape
        self.chosen = min(self.chosen[0], rows - 1), min(self.chosen[1], columns - 1)
        self.draw()

    def point(self, kind: str, x: float, y: float) -> None:
        """Choose the output pixel under the pointer, if there is one."""
        left, top, right, bottom = self.output_box
        if left <= x < right and top <= y < bottom:
            rows, columns = self.output.shape
            cell = (
                int(rows * (y - top) / (bottom - top)),
                int(columns * (x - left) / (right - left)),
            )
            if cell != self.chosen:
                self.chosen = cell
                self.draw()

    def arithmetic(self) -> str:
        """Write out the sum that gives the chosen pixel, a line for each row of the window."""
        row, column = self.chosen
        lines = [
            " + ".join(f"{factor(w)}×{factor(x)}" for w, x in zip(weights, pixels, strict=True))
            for weights, pixels in zip(self.weights, self.windows[..., row, column], strict=True)
        ]
        return "= " + "\n+ ".join(lines) + f"\n= {short(self.output[row, column])}"

    def draw(self) -> None:
        """Draw the image, the kernel and the output side by side, over the arithmetic."""
        figure = Figure(figsize=(WIDTH / 100, 4.6))
        image, kernel, output = (
            figure.add_axes((left, 0.27, width, 0.65))
            for left, width in [(0.01, 0.36), (0.41, 0.16), (0.61, 0.38)]
        )
        (row, column), stride, padding = self.chosen, self.stride.value, self.padding.value
        fontsize = min(10, 95 / max(self.padded.shape))
        draw_numbers(image, self.padded, "image, padded" if padding else "image", fontsize)
        outline(image, padding, padding, *self.image.shape, edgecolor="#555", linewidth=1)
        outline(image, row * stride, column * stride, *self.weights.shape)
        draw_numbers(kernel, self.weights, "kernel")
        title = "output, {} × {}: point at a pixel".format(*self.output.shape)
        draw_numbers(output, self.output, title, fontsize)
        outline(output, row, column, 1, 1)
        figure.text(
            0.27, 0.22, f"output[{row}, {column}]", family="monospace", va="top", ha="right"
        )
        figure.text(0.28, 0.22, self.arithmetic(), family="monospace", va="top")
        self.canvas.picture = png_of(figure)
        box = output.get_position()
        self.output_box = box.x0, 1 - box.y1, box.x1, 1 - box.y0  # the pointer's y runs downwards

    def still(self) -> bytes:
        return self.canvas.picture


def factor(value: float) -> str:
    """Write a number to be multiplied, in brackets if it is negative."""
    return f"({short(value)})" if value < 0 else short(value)
