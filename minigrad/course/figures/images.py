"""Figures for the chapters on convolution and pooling."""

from __future__ import annotations

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np

from minigrad.course.figures.common import show_numbers
from minigrad.graph import Array
from minigrad.show.widgets.convolution import ConvolutionWindow
from minigrad.show.widgets.digit_pad import DigitPad

__all__ = ["ConvolutionWindow", "DigitPad", "show_images", "show_numbers"]


def show_images(images: Mapping[str, Array], size: float = 2.6, ink: bool = False) -> None:
    """Draw named images in a row: (3, H, W) in colour, and (H, W) in grey.

    An image with negative values is red where it is positive and blue where it is negative.
    With `ink`, a grey image is dark where it is large, as digits are drawn.
    """
    grey = "gray_r" if ink else "gray"
    figsize = (size * len(images), size + 0.3)
    _, row = plt.subplots(1, len(images), figsize=figsize, layout="constrained", squeeze=False)
    for axes, (title, image) in zip(row.flat, images.items(), strict=True):
        if image.ndim == 3:
            axes.imshow(image.transpose(1, 2, 0).clip(0, 1))
        else:
            limit = np.percentile(np.abs(image), 99.5) or 1  # a few glints shouldn't dim the rest
            cmap, lowest = ("RdBu_r", -limit) if image.min() < 0 else (grey, 0)
            axes.imshow(image, cmap=cmap, vmin=lowest, vmax=limit, interpolation="nearest")
        axes.set(xticks=[], yticks=[])
        axes.set_title(f"{title}\n{image.shape[-2]} × {image.shape[-1]}", fontsize=10)
    plt.show()
