"""Folders of pictures, as batches and as data sets with a subfolder for each class."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from minigrad.data.image_files import load_image
from minigrad.files import PathLike
from minigrad.graph import Array
from minigrad.ops.windows import PairLike

# Pillow can't read HEIC or JPEG XL. They are listed so that they aren't left out in silence.
SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".jxl",
    ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp",
}  # fmt: skip
SPLITS = {"test", "testing", "train", "training", "val", "valid", "validation"}


def load_images(folder: PathLike, size: PairLike) -> Array:
    """Read every picture in a folder, at any depth, as one batch in the order of their paths.

    Hidden files, and files that aren't named as pictures, are skipped.
    """
    paths = pictures_in(Path(folder).expanduser())
    if not paths:
        raise ValueError(f"{folder} is not a folder with pictures in it.")
    return np.stack([load_image(path, size) for path in paths])


def image_folder(
    root: PathLike, size: PairLike = 32, classes: Sequence[str] | None = None
) -> tuple[Array, Array, list[str]]:
    """Read a folder that has one subfolder of pictures for each class.

    Returns images of shape (N, 3, size, size), their labels, and the classes' names in
    alphabetical order. Each subfolder is read as by `load_images`, and an empty one keeps its
    label. To number a test set as its training set was numbered, pass that set's `classes`.
    """
    root = Path(root).expanduser()
    folders = sorted(p.name for p in root.iterdir() if p.is_dir() and is_visible(p.name))
    paths = {name: found for name in folders if (found := pictures_in(root / name))}
    if not paths:
        raise ValueError(
            f"{root} needs one subfolder of pictures for each class, such as cats/ and dogs/. "
            "For pictures without classes, use load_images(folder, size)."
        )
    if classes is None and {name.lower() for name in paths} <= SPLITS:
        raise ValueError(
            f"The subfolders of {root}, {folders}, look like parts of a data set, not classes. "
            f"Read one at a time, as in image_folder({str(root / folders[0])!r}). "
            f"If they are classes, pass classes={folders}."
        )
    classes = list(folders if classes is None else classes)
    if unknown := [name for name in paths if name not in classes]:
        raise ValueError(f"{root} has pictures in {unknown}, which are not among the classes.")
    images = [load_image(path, size) for name in paths for path in paths[name]]
    labels = [classes.index(name) for name in paths for _ in paths[name]]
    return np.stack(images), np.array(labels, dtype=np.int64), classes


def pictures_in(folder: Path) -> list[Path]:
    """List the picture files in a folder, at any depth."""
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and all(map(is_visible, path.relative_to(folder).parts))
    ]


def is_visible(name: str) -> bool:
    """Tell a user's own file or folder from one that a system or a tool left behind."""
    return not name.startswith(".") and name not in ("__MACOSX", "__pycache__", "@eaDir")
