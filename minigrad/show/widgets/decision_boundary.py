"""A picture of a two-class model on the plane, beside the curve of its loss."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from minigrad.graph import Array
from minigrad.show.output import png_of

REACH, SIDE = 1.2, 56
TICKS = np.linspace(-REACH, REACH, SIDE, dtype=np.float32)
GRID = np.stack(np.meshgrid(TICKS, TICKS), axis=-1).reshape(-1, 2)
SMALLEST_LOSS = 1e-6  # a logarithmic axis has no room for 0
COLOURS = np.array(["#b45309", "#5b21b6"])


def boundary_png(inputs: Array, labels: Array, chances: Array, losses: Sequence[float]) -> bytes:
    """Draw the points over `chances`, the probability of class 1 at each point of `GRID`.

    `losses` holds the loss at the start, and after each epoch.
    """
    figure = Figure(figsize=(7.6, 3.4))
    plane, curve = figure.add_axes((0.06, 0.15, 0.4, 0.8)), figure.add_axes((0.6, 0.15, 0.37, 0.8))
    field = chances.reshape(SIDE, SIDE)
    extent = (-REACH, REACH, -REACH, REACH)
    plane.imshow(
        field, "PuOr", origin="lower", extent=extent, vmin=-0.5, vmax=1.5, interpolation="bilinear"
    )
    if field.min() < 0.5 < field.max():
        plane.contour(TICKS, TICKS, field, [0.5], colors="black", linewidths=1)
    for label, marker in enumerate("os"):
        x, y = inputs[labels == label].T
        plane.scatter(x, y, 18, COLOURS[label], marker=marker, edgecolors="white", linewidths=0.5)
    plane.set(xlabel="first input", ylabel="second input", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    # On a linear axis, one spike would flatten all the rest.
    shown = np.maximum(losses, SMALLEST_LOSS)
    curve.semilogy(shown, marker="o", markevery=[-1])
    curve.set(xlabel="epoch", ylabel="loss (log scale)", xlim=(0, max(50, 1.05 * len(losses))))
    curve.set_ylim(min(0.1, shown.min() / 1.5), 1.5 * max(1.0, shown.max()))
    curve.yaxis.set_major_formatter("{x:g}")
    curve.minorticks_off()
    curve.grid(alpha=0.25)
    return png_of(figure)
