"""Changing training images at random, in ways that leave their labels true."""

from __future__ import annotations

import numpy as np

from minigrad import rng
from minigrad.graph import Array
from minigrad.replaceable import replaceable


@replaceable
def shift_images(images: Array, moves: Array) -> Array:
    """Return a new batch in which each image has been moved by its own whole number of pixels.

    `images` is (N, C, H, W). `moves` is (N, 2): how far down, and how far to the right. A negative
    move goes up or left. What passes the edge is lost, and the gap is filled with zeros.
    """
    margin, (height, width) = np.abs(moves).max(), images.shape[2:]
    padded = np.pad(images, [(0, 0), (0, 0), (margin, margin), (margin, margin)])
    shifted = np.empty_like(images)
    for n, (top, left) in enumerate(margin - moves):
        shifted[n] = padded[n, :, top : top + height, left : left + width]
    return shifted


@replaceable
def mirror_images(images: Array, chosen: Array) -> Array:
    """Return a new batch in which the chosen images have left and right exchanged.

    `images` is (N, C, H, W). `chosen` holds True or False for each image.
    """
    mirrored = images.copy()
    mirrored[chosen] = images[chosen, :, :, ::-1]
    return mirrored


def augment(images: Array, shift: int = 2, mirror: bool = False) -> Array:
    """Move each image at random by up to `shift` pixels each way. With `mirror`, flip about half.

    >>> augment(np.ones((5, 3, 8, 8)), shift=1, mirror=True).shape
    (5, 3, 8, 8)
    """
    if images.ndim != 4 or not len(images):
        raise ValueError(f"augment needs a batch of shape (N, C, H, W), not {images.shape}.")
    if not 0 <= shift < min(images.shape[2:]):
        raise ValueError(f"shift must be 0 or more, and less than the images' size, not {shift}.")
    random, result = rng.generator(), images
    if shift:
        result = shift_images(result, random.integers(-shift, shift + 1, (len(images), 2)))
    if mirror:
        result = mirror_images(result, random.random(len(images)) < 0.5)
    return result.astype(images.dtype, copy=False)
