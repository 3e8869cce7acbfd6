"""A model's examples as pictures, and a person's pictures as examples for the model."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from minigrad import ops
from minigrad.graph import Array, Node, as_array
from minigrad.shapes import ShapeError
from minigrad.show.explorer.torch_models import from_tensor

Preprocess = Callable[[Array], Any]
Statistics = tuple[Any, Any]  # a mean and a deviation: one number each, or one for each channel
LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)


def has_channels_last(shape: tuple[int, ...]) -> bool:
    """Tell whether an example of this shape is (H, W, C)."""
    return len(shape) == 3 and shape[2] in (1, 3) and shape[0] not in (1, 3)


def as_picture(example: Any) -> Array:
    """Return one example as floats of shape (C, H, W). A flat one is made square if it can be."""
    example = as_array(from_tensor(example))
    if not 1 <= example.ndim <= 3 or not example.size:
        raise ShapeError(
            f"Expected one image, such as images[0], but got an array of shape {example.shape}."
        )
    example = example.astype(np.float64 if example.dtype == np.float64 else np.float32)
    if example.ndim == 1:
        side = math.isqrt(example.size)
        return example.reshape(1, side if side * side == example.size else 1, -1)
    if has_channels_last(example.shape):
        return example.transpose(2, 0, 1)
    return example.reshape(-1, *example.shape[-2:])


def as_examples(pictures: Node, shape: tuple[int, ...]) -> Node:
    """Undo `as_picture` for a batch, inside the graph, so that gradients come out as pictures."""
    if has_channels_last(shape):
        return ops.transpose(pictures, (0, 2, 3, 1))
    return pictures if len(shape) == 3 else ops.reshape(pictures, (-1, *shape))


def to_pillow(colours: Array) -> Image.Image:
    """Convert an array of shape (3, H, W), from 0 to 1, for Pillow."""
    return Image.fromarray(np.rint(255 * colours).astype(np.uint8).transpose(1, 2, 0))


def border_level(picture: Array) -> float:
    """Return the typical value along the edges of one picture or several: their background."""
    edges = [picture[..., [0, -1], :].ravel(), picture[..., [0, -1]].ravel()]
    return float(np.median(np.concatenate(edges)))


def as_batch(images: Any) -> Array:
    """Return images as an array whose first axis counts them, even if there is only one."""
    try:
        batch = as_array(from_tensor(images))
    except (TypeError, ValueError):
        raise TypeError(
            f"Expected an array of images, all of one size, but got a {type(images).__name__} "
            "that isn't one. To read files, use mg.data.load_images(folder, size)."
        ) from None
    if not 2 <= batch.ndim <= 4 or not batch.size:
        raise ShapeError(
            "Expected a batch of images, such as (samples, channels, height, width), "
            f"but got an array of shape {batch.shape}."
        )
    is_single = batch.ndim == 3 and (len(batch) in (1, 3) or has_channels_last(batch.shape))
    return batch[None] if is_single else batch


class Samples:
    """A batch of examples, and the values in them that stand for black and for white.

    If those aren't known, the examples' extremes stand in. That will do for showing them, but
    not for making a new example. `usual` is how such a model's photos are often standardised, which
    is believed if the examples bear it out.
    """

    def __init__(
        self,
        images: Any,
        standardized_by: Statistics | None = None,
        usual: Statistics | None = None,
    ) -> None:
        self.examples = as_batch(images)
        self.shape = self.examples.shape[1:]
        some = np.stack([as_picture(example) for example in self.examples[:64]])
        some = np.where(np.isfinite(some), some, 0)
        self.channels, self.height, self.width = some.shape[1:]
        known = black_and_white(some, standardized_by)
        if known is None and usual is not None and is_standardized_by(some, usual):
            known = black_and_white(some, usual)
        self.is_scale_known = known is not None
        self.black, self.white = known or extremes(some)
        self.is_light_on_dark = self.channels == 1 and border_level(self.levels(some)) < 0.1

    def __len__(self) -> int:
        return len(self.examples)

    def levels(self, picture: Array) -> Array:
        """Rescale a picture so that black is 0 and white is 1."""
        return np.nan_to_num((picture - self.black) / (self.white - self.black)).clip(0, 1)

    def from_levels(self, levels: Array) -> Array:
        """Undo `levels`."""
        if not self.is_scale_known:
            raise ValueError(
                "The samples don't run from 0 to 1, so say how to scale a new picture: "
                "give mg.explore standardized_by=(mean, std), or preprocess."
            )
        return self.black + levels * (self.white - self.black)

    def visible(self, picture: Array) -> Image.Image:
        """Return a picture as a person should see it: in colour, or else in grey."""
        levels = self.levels(picture)
        return to_pillow(levels if len(levels) == 3 else levels.mean(0)[None].repeat(3, axis=0))

    def blank(self) -> Array:
        """Return what covers part of a picture: the dark background if it has one, or grey."""
        return self.black if self.is_light_on_dark else (self.black + self.white) / 2

    def adopt(self, photo: Array, preprocess: Preprocess | None = None) -> Array:
        """Turn a photo of shape (3, H, W), from 0 to 1, into a picture like the samples."""
        if preprocess is not None:
            example = as_array(from_tensor(preprocess(photo)))
            if example.shape != self.shape:
                raise ShapeError(f"preprocess must return shape {self.shape}, not {example.shape}.")
            return as_picture(example)
        fitted = ImageOps.fit(to_pillow(photo), (self.width, self.height))
        levels = np.asarray(fitted, np.float32).transpose(2, 0, 1) / 255
        if self.channels != 3:
            levels = np.tensordot(LUMINANCE, levels, 1)[None].repeat(self.channels, axis=0)
        if self.is_light_on_dark and (paper := border_level(levels)) > 0.5:
            levels = (paper - levels).clip(0) / max(paper - levels.min(), 0.1)
        return self.from_levels(levels)


def black_and_white(pictures: Array, statistics: Statistics | None) -> tuple[Array, Array] | None:
    """Return each channel's black and white, as (C, 1, 1), or None if there is no telling."""
    ones = np.ones((pictures.shape[1], 1, 1), np.float32)
    if statistics is not None:
        mean, deviation = per_channel(statistics, len(ones))
        return (0 * ones - mean) / deviation, (ones - mean) / deviation
    if pictures.min() >= 0 and pictures.max() <= 1:
        return 0 * ones, ones
    if pictures.min() >= 0 and 32 < pictures.max() <= 255:
        return 0 * ones, 255 * ones
    return None


def is_standardized_by(pictures: Array, statistics: Statistics) -> bool:
    """Tell whether undoing these statistics gives 8-bit photos: whole numbers from 0 to 255."""
    if np.size(statistics[0]) != pictures.shape[1]:
        return False
    mean, deviation = per_channel(statistics, pictures.shape[1])
    levels = 255 * (pictures * deviation + mean)
    return bool(np.abs(levels - np.rint(levels).clip(0, 255)).max() < 0.01)


def per_channel(statistics: Statistics, channels: int) -> list[Array]:
    """Return a mean and a deviation as arrays that broadcast over a picture."""
    parts = [np.asarray(part, np.float32).reshape(-1, 1, 1) for part in statistics]
    if len(parts) != 2 or {len(part) for part in parts} - {1, channels} or parts[1].min() <= 0:
        raise ValueError(
            "standardized_by must be (mean, std), each with one number or one for each channel, "
            "and std must be positive."
        )
    return parts


def extremes(pictures: Array) -> tuple[Array, Array]:
    """Return each channel's lowest and highest value, as (C, 1, 1). The two are never equal."""
    low, high = pictures.min((0, 2, 3))[:, None, None], pictures.max((0, 2, 3))[:, None, None]
    return low, np.where(high > low, high, low + 1)
