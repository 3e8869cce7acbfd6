"""Handwritten digits and pictures of clothes, as float32 images of shape (N, 1, 28, 28)."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from minigrad.data.idx import read_idx
from minigrad.files import PathLike
from minigrad.graph import Array

Split = tuple[Array, Array]
DataSet = tuple[Split, Split]

FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)


class Source(NamedTuple):
    """Where a data set is published, and the MD5 sum of each of its gzipped `FILES`."""

    name: str
    url: str
    sums: tuple[str, ...]


MNIST = Source(
    "mnist",
    "https://ossci-datasets.s3.amazonaws.com/mnist/",
    (
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    ),
)
FASHION_MNIST = Source(
    "fashion-mnist",
    "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    (
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    ),
)
FASHION_CLASSES = (
    "T-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag",
    "ankle boot",
)  # fmt: skip


def digits() -> DataSet:
    """Return the 10,000 training and 2,000 test digits of MNIST that come with minigrad.

    >>> (x_train, y_train), (x_test, y_test) = digits()
    >>> x_train.shape, y_test.shape
    ((10000, 1, 28, 28), (2000,))
    """
    return read_data_set([Path(__file__).with_name("digits") / f"{name}.gz" for name in FILES])


def mnist(root: PathLike | None = None) -> DataSet:
    """Return all 70,000 digits of MNIST. Files that the folder `root` lacks are downloaded."""
    return gather(MNIST, root)


def fashion_mnist(root: PathLike | None = None) -> DataSet:
    """Return Zalando's 70,000 pictures of clothes. Files that `root` lacks are downloaded."""
    return gather(FASHION_MNIST, root)


def gather(source: Source, root: PathLike | None) -> DataSet:
    """Read a data set from the user's folder or from the cache, downloading what is missing."""
    import pooch

    folder = pooch.os_cache("minigrad") / source.name if root is None else Path(root).expanduser()
    paths = []
    for name, md5 in zip(FILES, source.sums, strict=True):
        # A user's own files may have been unpacked or recompressed, so no sum is asked of them.
        own = None if root is None else find(folder, name)
        paths.append(own or download(f"{source.url}{name}.gz", md5, folder / f"{name}.gz"))
    return read_data_set(paths)


def find(folder: Path, name: str) -> Path | None:
    """Look for one of the `FILES`, under any name that unpacking tools give it."""
    for path in sorted(folder.glob("*")):
        if path.name.lower().removesuffix(".gz").replace(".", "-") == name:
            # Some tools unpack each archive into a folder of the same name.
            return find(path, name) if path.is_dir() else path
    return None


def download(url: str, md5: str, path: Path) -> Path:
    """Fetch a file unless it is there already. It appears only once it is whole and checked."""
    import pooch

    try:
        return Path(pooch.retrieve(url, f"md5:{md5}", path.name, path.parent))
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"Couldn't download {url} ({error}).\nTry again, or put the four IDX files in a folder "
            "and pass it as root=. data.digits() needs no network."
        ) from None


def read_data_set(paths: list[Path]) -> DataSet:
    """Read the four `FILES`, given in that order."""
    return read_split(*paths[:2]), read_split(*paths[2:])


def read_split(image_path: Path, label_path: Path) -> Split:
    """Read images, scaled to between 0 and 1, and their labels."""
    images, labels = read_idx(image_path), read_idx(label_path)
    if images.ndim != 3 or images.dtype != np.uint8 or labels.shape != images.shape[:1]:
        raise ValueError(
            f"{image_path} and {label_path} should hold 8-bit images and one label for each, "
            f"but they hold {images.dtype} {images.shape} and {labels.dtype} {labels.shape}."
        )
    return images[:, None] / np.float32(255), labels.astype(np.int64)
