"""Data sets, pictures and batches. Images are float32, channels first, from 0 to 1."""

from minigrad.data.batching import batches
from minigrad.data.datasets import FASHION_CLASSES, digits, fashion_mnist, mnist
from minigrad.data.idx import read_idx
from minigrad.data.pictures import image_folder, load_image

__all__ = [
    "FASHION_CLASSES", "batches", "digits", "fashion_mnist", "image_folder", "load_image", "mnist",
    "read_idx",
]  # fmt: skip
