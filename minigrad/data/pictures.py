"""Pictures from files, as a viewer would show them."""

from __future__ import annotations

from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from minigrad.files import PathLike
from minigrad.graph import Array
from minigrad.ops.windows import PairLike, pair

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow can't read HEIC, but it is listed so that a phone's photos aren't left out in silence.
SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm",
    ".tif", ".tiff", ".webp",
}  # fmt: skip


def load_image(source: PathLike | IO[bytes], size: PairLike | None = None) -> Array:
    """Read a picture as float32 of shape (3, H, W), from 0 to 1, upright and on white.

    With `size`, one number or (height, width), the picture is scaled to cover that size and its
    middle is cut out.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    target = None if size is None else pair(size, "size")
    if isinstance(source, str | Path):
        source = Path(source).expanduser()
    try:
        with Image.open(source) as file:
            if target is not None:  # a JPEG can be decoded at a fraction of its size
                file.draft("RGB", (2 * max(target),) * 2)
            picture = on_white(ImageOps.exif_transpose(file))
    except FileNotFoundError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        name = source if isinstance(source, Path) else "the file"
        unknown = "it is not a picture in a known format. Save it as JPEG or PNG"
        cause = unknown if isinstance(error, UnidentifiedImageError) else error
        raise ValueError(f"Can't read {name}: {cause}.") from None
    if target is not None:
        picture = ImageOps.fit(picture, target[::-1], Image.Resampling.BICUBIC)
    return np.ascontiguousarray(np.asarray(picture).transpose(2, 0, 1)) / np.float32(255)


def on_white(picture: Image) -> Image:
    """Convert a picture of any mode to 8-bit RGB, with white behind whatever is transparent."""
    from PIL import Image

    if picture.mode == "F":
        raise ValueError("its pixels are floats, which have no fixed white. Save it with 8 bits")
    if picture.mode.startswith("I"):  # 16-bit grey, which Pillow would clip rather than scale
        picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def load_images(folder: PathLike, size: PairLike) -> Array:
    """Read every picture in a folder, at any depth, as one batch in the order of their paths.

    Hidden files, and files that aren't named as pictures, are skipped.
    """
    paths = pictures_in(Path(folder).expanduser())
    if not paths:
        raise ValueError(f"{folder} is not a folder with pictures in it.")
    return np.stack([load_image(path, size) for path in paths])


def image_folder(root: PathLike, size: PairLike = 32) -> tuple[Array, Array, list[str]]:
    """Read a folder that has one subfolder of pictures for each class.

    Returns images of shape (N, 3, size, size), their labels, and the classes' names in
    alphabetical order. Each subfolder is read as by `load_images`.
    """
    root = Path(root).expanduser()
    names = sorted(path.name for path in root.iterdir())
    classes = [name for name in names if is_visible(name) and pictures_in(root / name)]
    if not classes:
        raise ValueError(
            f"{root} needs one subfolder of pictures for each class, such as cats/ and dogs/. "
            "For pictures without classes, use load_images(folder, size)."
        )
    batches = [load_images(root / name, size) for name in classes]
    labels = [label for label, batch in enumerate(batches) for _ in batch]
    return np.concatenate(batches), np.array(labels, dtype=np.int64), classes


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
    return not name.startswith(".") and name != "__MACOSX"
