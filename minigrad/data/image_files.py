"""Pictures from files, as a viewer would show them."""

from __future__ import annotations

import io
import os
import struct
import sys
import threading
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image, ImageCms, ImageFile, ImageOps, UnidentifiedImageError

from minigrad.files import PathLike
from minigrad.graph import Array
from minigrad.ops.windows import Pair, PairLike, pair

MOST_PIXELS = 300_000_000  # the largest phone cameras take 200 million
CHANGING_LIMIT = threading.Lock()
ORIENTATION = 0x0112  # the EXIF tag, and what each of its values asks for
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Pillow keeps only the high byte of 16-bit colour. Told the other byte order, it keeps the low.
OTHER_ORDER = {"16B": "16L", "16L": "16B", "16N": "16B" if sys.byteorder == "little" else "16L"}


def load_image(source: PathLike | IO[bytes], size: PairLike | None = None) -> Array:
    """Read a picture as float32 of shape (3, H, W), from 0 to 1: upright, in sRGB and on white.

    With `size`, one number or (height, width), the picture is scaled to cover that size and its
    middle is cut out. A white drawing on a transparent ground is laid on black instead.
    """
    target = None if size is None else pair(size, "size")
    channels = load_channels(source, target)
    if target is not None:
        channels = [ImageOps.fit(c, target[::-1], Image.Resampling.BICUBIC) for c in channels]
    image = np.array(channels, dtype=np.float32)
    image /= 255
    return image.clip(0, 1, out=image)


def load_channels(source: PathLike | IO[bytes], target: Pair | None = None) -> list[Image.Image]:
    """Return a picture's red, green and blue, from 0 to 255. Sixteen bits give fractions.

    They may be smaller than the picture, but no less than twice the `target` size.
    """
    if isinstance(source, str | os.PathLike):
        source = Path(source).expanduser()
    elif not source.seekable():
        source = io.BytesIO(source.read())
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        try:
            return decode(file, target)
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            name = source if isinstance(source, Path) else "the file"
            raise ValueError(f"Can't read {name}: {cause_of(error)}.") from None


def cause_of(error: Exception) -> str:
    """Put one of Pillow's complaints in the user's terms."""
    if isinstance(error, UnidentifiedImageError):
        return "it is not a picture in a known format. Save it as JPEG or PNG"
    if isinstance(error, Image.DecompressionBombError):
        return "it has too many pixels. Save a smaller copy"
    return str(error)


def decode(file: IO[bytes], target: Pair | None) -> list[Image.Image]:
    """Do the work of `load_channels`, on an open file."""
    picture = open_picture(file)
    if target is not None:  # a JPEG can be decoded at a fraction of its size
        picture.draft("RGB", (2 * max(target), 2 * max(target)))
    high, low = split_bytes(picture, file)
    opacity = high.convert("RGBA").getchannel("A") if high.has_transparency_data else None
    shown = in_srgb(high, picture.info.get("icc_profile"))
    channels = list((shown if opacity is None else on_paper(shown, opacity)).split())
    if low is not None:
        # On the scale of 0 to 255, the 16-bit value is (256 * high + low) / 257.
        fine = (np.asarray(low.convert("RGB"), np.float32) - np.asarray(high.convert("RGB"))) / 257
        weight = 1 if opacity is None else np.asarray(opacity, np.float32) / 255
        channels = [Image.fromarray(c + weight * fine[..., n]) for n, c in enumerate(channels)]
    turn = turn_of(picture)
    return channels if turn is None else [channel.transpose(turn) for channel in channels]


def open_picture(file: IO[bytes]) -> ImageFile.ImageFile:
    """Read a picture's header. Pillow's own limit of size would refuse a phone's largest photos."""
    with CHANGING_LIMIT:
        usual = Image.MAX_IMAGE_PIXELS
        try:
            Image.MAX_IMAGE_PIXELS = MOST_PIXELS
            picture = Image.open(file)
        finally:
            Image.MAX_IMAGE_PIXELS = usual
    if picture.width * picture.height > MOST_PIXELS:
        raise Image.DecompressionBombError
    return picture


def split_bytes(
    picture: ImageFile.ImageFile, file: IO[bytes]
) -> tuple[Image.Image, Image.Image | None]:
    """Return a picture's high bytes as an 8-bit picture, and its low bytes if it has any."""
    if picture.mode == "F" or (picture.mode == "I" and picture.format != "PPM"):
        kind = "floats" if picture.mode == "F" else "signed or 32-bit integers"
        raise ValueError(f"its pixels are {kind}, which have no fixed white. Save it with 8 bits")
    if picture.mode.startswith("I"):
        grey = np.asarray(picture)
        high, low = (Image.fromarray(part.astype(np.uint8)) for part in np.divmod(grey, 256))
        if picture.has_transparency_data:
            high.putalpha(Image.fromarray(grey != picture.info["transparency"]))
        return high, low
    tiles = [tile._replace(args=for_low_bytes(tile.args)) for tile in picture.tile]
    if tiles == picture.tile:
        return picture, None
    picture.load()
    again = open_picture(file)
    again.tile = tiles
    return picture, again


def for_low_bytes(arguments: Any) -> Any:
    """Change the arguments of one of Pillow's decoders, so that it keeps the low bytes."""
    if isinstance(arguments, tuple):
        return tuple(map(for_low_bytes, arguments))
    mode, _, order = str(arguments).partition(";")
    is_deep = mode in ("RGB", "RGBA", "RGBX") and order in OTHER_ORDER
    return f"{mode};{OTHER_ORDER[order]}" if is_deep else arguments


def in_srgb(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """Convert a picture to RGB, through its colour profile. Like a viewer, ignore a broken one."""
    if picture.mode == "P":  # by way of RGBA, or Pillow warns of a palette's transparency
        picture = picture.convert("RGBA")
    if profile:
        colours = picture.convert({"CMYK": "CMYK", "L": "L", "LA": "L"}.get(picture.mode, "RGB"))
        with suppress(ImageCms.PyCMSError):
            srgb = ImageCms.createProfile("sRGB")
            source = io.BytesIO(profile)
            picture = ImageCms.profileToProfile(colours, source, srgb, outputMode="RGB") or picture
    return picture.convert("RGB")


def on_paper(picture: Image.Image, opacity: Image.Image) -> Image.Image:
    """Lay a picture on white, or on black if it is a drawing that white would hide."""
    on_white = Image.composite(picture, Image.new("RGB", picture.size, "white"), opacity)
    is_cut_out = opacity.getextrema()[0] == 0 and opacity.getbbox() is not None
    if is_cut_out and np.array(on_white).min() >= 230:
        return Image.composite(picture, Image.new("RGB", picture.size, "black"), opacity)
    return on_white


def turn_of(picture: Image.Image) -> Image.Transpose | None:
    """Return the turn that a photo's EXIF asks for. No other tag matters, whole or broken."""
    with suppress(SyntaxError, ValueError, struct.error):
        return TURNS.get(picture.getexif().get(ORIENTATION, 1))
    return None
