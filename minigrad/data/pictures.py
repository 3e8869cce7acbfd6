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

SUFFIXES = {
    ".bmp",
    ".gif",
    ".jfif",
    ".jpeg",
    ".jpg",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    ".heic",
    ".pgm",
    ".ppm",
}


def load_image(source: PathLike | IO[bytes], size: PairLike | None = None) -> Array:
    """Read a picture as float32 of shape (3, H, W), from 0 to 1, upright and on white.

    With `size`, one number or (height, width), the picture is scaled to cover that size and its
    middle is cut out.
    """
    from PIL import Image, ImageOps, UnidentifiedImageError

    target = None if size is None else pair(size, "size")
    try:
        with Image.open(source) as file:
            if target is not None:
                file.draft(
                    "RGB", (2 * max(target),) * 2
                )  # a JPEG can be decoded at a fraction of its size
            picture = on_white(ImageOps.exif_transpose(file))
    except FileNotFoundError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        name = source if isinstance(source, str | Path) else "the file"
        unknown = "it is not a picture in a known format, such as JPEG or PNG"
        cause = unknown if isinstance(error, UnidentifiedImageError) else error
        raise ValueError(f"Can't read {name}: {cause}.") from None
    if target is not None:
        picture = ImageOps.fit(picture, target[::-1], Image.Resampling.BICUBIC)
    return np.ascontiguousarray(np.asarray(picture).transpose(2, 0, 1)) / np.float32(255)


def on_white(picture: Image) -> Image:
    """Convert a picture of any mode to 8-bit RGB, with white behind whatever is transparent."""
    from PIL import Image

    if picture.mode.startswith("I"):  # 16-bit grey, which Pillow would clip rather than scale
        picture = Image.fromarray((np.asarray(picture).clip(0, 65535) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def image_folder(root: PathLike, size: PairLike = 32) -> tuple[Array, Array, list[str]]:
    """Read a folder that has one subfolder of pictures for each class.

    Returns images of shape (N, 3, size, size), their labels, and the classes' names in
    alphabetical order. Hidden files, and files that aren't named as pictures, are skipped.
    """
    root = Path(root).expanduser()
    found = {
        folder.name: pictures_in(folder)
        for folder in sorted(root.iterdir())
        if is_visible(folder.name)
    }
    classes = [name for name, paths in found.items() if paths]
    if not classes:
        raise ValueError(
            f"{root} needs one subfolder of pictures for each class, such as cats/ and dogs/."
        )
    images = [load_image(path, size) for name in classes for path in found[name]]
    labels = [label for label, name in enumerate(classes) for _ in found[name]]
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
    return not name.startswith(".") and name != "__MACOSX"
