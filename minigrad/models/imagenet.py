"""What a network trained on ImageNet comes with: weights, class names and a way to cut photos.

The weights are timm's `resnet18.a1_in1k` (Wightman, Touvron and Jégou; Apache 2.0). The names
are those in the configuration of Microsoft's `resnet-50` (Apache 2.0).
"""

from __future__ import annotations

import json
from typing import IO

import numpy as np
from PIL import Image

from minigrad.data.image_files import load_channels
from minigrad.files import PathLike
from minigrad.graph import Array
from minigrad.models.hub import model_file

MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)
CROP_FRACTION = 0.95


def resnet18_weights() -> dict[str, Array]:
    """Return the `state_dict` of a ResNet-18 that was trained on ImageNet."""
    from safetensors.numpy import load_file

    return load_file(model_file("timm/resnet18.a1_in1k", "model.safetensors"))


def class_names() -> list[str]:
    """Return a short name for each of ImageNet's 1,000 classes, in the order of their labels."""
    text = model_file("microsoft/resnet-50", "config.json").read_text(encoding="utf-8")
    synonyms = json.loads(text)["id2label"]
    return [synonyms[str(label)].partition(",")[0] for label in range(len(synonyms))]


def imagenet_crop(photo: Array | PathLike | IO[bytes], size: int = 224) -> Array:
    """Prepare a photo as timm does: shrink it to just over `size`, and cut out the middle.

    `photo` is a picture file, or an array of shape (3, H, W) from 0 to 1. The result has the
    shape (3, size, size), and is still from 0 to 1.

    >>> imagenet_crop(np.zeros((3, 300, 451))).shape
    (3, 224, 224)
    """
    channels = channels_of(photo) if isinstance(photo, np.ndarray) else load_channels(photo)
    shorter, sides = int(size / CROP_FRACTION), channels[0].size
    width, height = (shorter * side // min(sides) for side in sides)
    resized = np.array([c.resize((width, height), Image.Resampling.BICUBIC) for c in channels])
    top, left = round((height - size) / 2), round((width - size) / 2)
    return (resized[:, top : top + size, left : left + size] / np.float32(255)).clip(0, 1)


def channels_of(image: Array) -> list[Image.Image]:
    """Check a photo's array, and return its red, green and blue as 8-bit pictures."""
    if image.ndim != 3 or len(image) != 3 or not image.size:
        raise ValueError(f"A photo has the shape (3, height, width), not {image.shape}.")
    if not -0.01 <= image.min() <= image.max() <= 1.01:
        raise ValueError("A photo's values go from 0 to 1. If these go up to 255, divide by that.")
    return [
        Image.fromarray((c.clip(0, 1) * np.float32(255)).round().astype(np.uint8)) for c in image
    ]
