"""A filter on a small image, with the arithmetic of one output pixel written out."""

from __future__ import annotations

import ipywidgets
import numpy as np

from minigrad.executor import Executor
from minigrad.graph import Array
from minigrad.ops import conv2d
from minigrad.ops.windows import Sliding, pad_images
from minigrad.show.number_grid import short
from minigrad.show.surface import FAINT, Box, Surface
from minigrad.show.widgets.canvas import Canvas
from minigrad.show.widgets.dashboard import Dashboard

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
WIDTH, HEIGHT, GREEN = 900, 460, "#15803d"


class ConvolutionWindow(Dashboard):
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
        hit = self.surface.at(x, y)
        if hit is not None and (hit.row, hit.column) != self.chosen:
            self.chosen = hit.row, hit.column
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
        surface = self.surface = Surface(WIDTH, HEIGHT)
        (row, column), stride, padding = self.chosen, self.stride.value, self.padding.value
        title = "image, padded" if padding else "image"
        image = numbers(surface, Box(10, 36, 320, 300), self.padded, title)
        numbers(surface, Box(370, 110, 144, 144), self.weights, "kernel")
        title = "output, {} × {}: point at a pixel".format(*self.output.shape)
        output = numbers(surface, Box(555, 36, 335, 300), self.output, title)
        surface.mark(output, "output", None, self.output.shape)
        surface.outline(block(image, self.padded, (padding, padding), self.image.shape), FAINT, 1)
        corner = row * stride, column * stride
        surface.outline(block(image, self.padded, corner, self.weights.shape), GREEN, 3)
        surface.outline(block(output, self.output, self.chosen, (1, 1)), GREEN, 3)
        surface.write(245, 355, f"output[{row}, {column}]", size=14, align=1)
        for number, line in enumerate(self.arithmetic().splitlines()):
            surface.write(250, 355 + 20 * number, line, size=14)
        self.canvas.picture = surface.png()

    def still(self) -> bytes:
        return self.canvas.picture


def numbers(surface: Surface, room: Box, values: Array, title: str) -> Box:
    """Paint an array as shaded cells with their numbers, and return the box that it fills."""
    box, longest = room.fitting(*values.shape), max(3, *(len(short(n)) for n in values.flat))
    surface.write(box.left + box.width / 2, box.top - 24, title, size=14, align=0.5)
    surface.table(box, values, short, min(14, int(1.6 * box.width / values.shape[1] / longest)))
    return box


def block(box: Box, values: Array, corner: tuple[int, int], shape: tuple[int, ...]) -> Box:
    """Return the box around a block of the cells of `values`, which fill `box`."""
    rows, columns = (range(start, start + size) for start, size in zip(corner, shape, strict=True))
    return box.part(values.shape, rows, columns)


def factor(value: float) -> str:
    """Write a number to be multiplied, in brackets if it is negative."""
    return f"({short(value)})" if value < 0 else short(value)
