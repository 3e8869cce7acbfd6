"""Data sets, pictures and batches. Images are float32, channels first, from 0 to 1."""

from minigrad.data.augmentation import augment
from minigrad.data.datasets import FASHION_CLASSES, digits, fashion_mnist, mnist
from minigrad.data.handwriting import as_digit
from minigrad.data.holdout import split_by_class
from minigrad.data.idx import read_idx
from minigrad.data.image_files import load_image
from minigrad.data.image_folders import image_folder, load_images
from minigrad.data.minibatches import batches
from minigrad.data.sample_photos import photo
from minigrad.data.text import austen

__all__ = [
    "FASHION_CLASSES",
    "as_digit",
    "augment",
    "austen",
    "batches",
    "digits",
    "fashion_mnist",
    "image_folder",
    "load_image",
    "load_images",
    "mnist",
    "photo",
    "read_idx",
    "split_by_class",
]
