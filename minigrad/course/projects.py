"""The data that the capstone can run on, each with settings that suit it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from minigrad import data
from minigrad.data.datasets import Split
from minigrad.files import PathLike
from minigrad.models import recipe

DIGITS_USED = 3000
FEWEST_PICTURES = 3  # of each class: one to train on, one to validate with and one to test
FEWEST_STEPS = 200  # a small folder gets more epochs, so that it is trained for this many steps


@dataclass(repr=False)
class Project:
    """Images to learn from and to test on. `shift` and `mirror` are for `data.augment`."""

    train: Split
    test: Split
    classes: Sequence[str]
    epochs: int
    batch_size: int
    shift: int
    mirror: bool

    def __repr__(self) -> str:
        return (
            f"{len(self.train[0]):,} images of shape {self.train[0].shape[1:]} in "
            f"{len(self.classes)} classes, and {len(self.test[0]):,} more for the test.\n"
            f"epochs={self.epochs}, batch_size={self.batch_size}, shift={self.shift}, "
            f"mirror={self.mirror}"
        )


def load_project(source: PathLike) -> Project:
    """Load "digits", "fashion", or a folder that has a subfolder of pictures for each class.

    A folder that holds Fashion-MNIST's own files stands for "fashion", with no download.
    """
    if source == "digits":
        (images, labels), test = data.digits()
        train, names = (images[:DIGITS_USED], labels[:DIGITS_USED]), list("0123456789")
        return Project(train, test, names, epochs=3, batch_size=32, shift=1, mirror=False)
    if source == "fashion":
        return fashion_project(None)
    folder = Path(source).expanduser()
    if not folder.is_dir():
        raise ValueError(
            f'Choose "digits", "fashion" or a folder of pictures. {folder.absolute()} is not a '
            "folder."
        )
    is_fashion = any(folder.glob("train-images*ubyte*"))
    return fashion_project(folder) if is_fashion else folder_project(folder)


def fashion_project(root: Path | None) -> Project:
    """Return the whole of Fashion-MNIST. Its pictures are centred, so they are not shifted."""
    train, test = data.fashion_mnist(root)
    names = data.FASHION_CLASSES
    return Project(train, test, names, recipe.EPOCHS, recipe.BATCH_SIZE, shift=0, mirror=True)


def folder_project(folder: Path) -> Project:
    """Return a student's own pictures, with a fifth of each class set aside for the test."""
    images, labels, names = data.image_folder(folder, size=32)
    counts = np.bincount(labels)
    if len(names) < 2 or counts.min() < FEWEST_PICTURES:
        found = ", ".join(f"{count} in {name}" for name, count in zip(names, counts, strict=True))
        raise ValueError(
            f"{folder} needs two or more subfolders, each with at least {FEWEST_PICTURES} "
            f"pictures, but it has {found}."
        )
    train, test = data.split_by_class(images, labels, 0.2)
    batch_size = 32
    epochs = max(recipe.EPOCHS, FEWEST_STEPS // math.ceil(len(train[0]) / batch_size))
    return Project(train, test, names, epochs, batch_size, shift=3, mirror=True)
