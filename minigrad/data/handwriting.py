"""Making a drawing look like the digits that a network was trained on."""

from __future__ import annotations

import numpy as np

from minigrad.graph import Array

SIDE, BOX = 28, 20  # MNIST fits each digit in a box of 20 pixels, inside an image of 28
FAINT = 0.05  # ink of this share of the darkest, or less, doesn't count towards a digit's size


def as_digit(ink: Array) -> Array:
    """Scale and centre a drawing as MNIST does, and return it as float32 of shape (1, 28, 28).

    `ink` is a 2-D array of any size, 0 for paper and 1 for ink. The drawing keeps its proportions,
    its longer side becomes 20 pixels, and its centre of mass goes as near to the middle as it can
    without losing ink over the edge. Blank paper stays blank.
    """
    ink = np.asarray(ink, dtype=np.float32)
    if ink.ndim != 2:
        raise ValueError(f"A drawing needs two axes, (height, width), not the shape {ink.shape}.")
    if not np.all((ink >= 0) & (ink <= 1)):
        raise ValueError("A drawing must go from 0 for paper to 1 for ink. Divide bytes by 255.")
    digit = np.zeros((1, SIDE, SIDE), np.float32)
    if ink.any():
        small = fitted(cropped(ink))
        top, left = centring_offset(small.sum(axis=1)), centring_offset(small.sum(axis=0))
        digit[0, top : top + small.shape[0], left : left + small.shape[1]] = small
    return digit


def cropped(ink: Array) -> Array:
    """Cut away the blank paper around a drawing."""
    rows, columns = np.nonzero(ink > FAINT * ink.max())
    return ink[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def fitted(ink: Array) -> Array:
    """Scale a drawing until it just fits the box, with its darkest pixel at 1."""
    from PIL import Image

    height, width = (max(round(side * BOX / max(ink.shape)), 1) for side in ink.shape)
    picture = Image.fromarray(ink / ink.max()).resize((width, height), Image.Resampling.HAMMING)
    small = np.asarray(picture)
    return small / small.max()


def centring_offset(mass: Array) -> int:
    """Return where a row of masses must start for its centre to be in the middle of the image."""
    centre = float(np.average(np.arange(len(mass)), weights=mass))
    return min(max(round(SIDE / 2 - centre), 0), SIDE - len(mass))
