"""A picture to paint on, with hit testing. Pillow can keep up with a pointer."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from minigrad.graph import Array
from minigrad.show.tiles import Scale, pale_limit

INK, FAINT, PALE, BLUE, ORANGE = "#1f2430", "#667085", "#e4e7ec", "#0072b2", "#f57c00"


class Box(NamedTuple):
    """A rectangle of pixels."""

    left: int
    top: int
    width: int
    height: int

    def fitting(self, height: int, width: int) -> Box:
        """Return the largest box with these proportions in the top left corner of this one."""
        zoom = min(self.width / width, self.height / height)
        thinnest = min(self.width, self.height, 8)
        across, down = (max(round(size * zoom), thinnest) for size in (width, height))
        return Box(self.left, self.top, across, down)

    def part(self, shape: tuple[int, ...], rows: Any, columns: Any) -> Box:
        """Return the box around some rows and columns of an array that fills this one."""
        down, across = self.height / shape[0], self.width / shape[1]
        top, left = round(min(rows) * down), round(min(columns) * across)
        bottom, right = round((max(rows) + 1) * down), round((max(columns) + 1) * across)
        return Box(self.left + left, self.top + top, max(right - left, 1), max(bottom - top, 1))


class Hit(NamedTuple):
    """What lies under a point: a kind of thing, which one, and the pixel of it."""

    kind: str
    which: Any
    row: int
    column: int


@functools.cache
def font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    """Load the typeface that comes with matplotlib."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size)


@functools.lru_cache(maxsize=4096)
def text_mask(text: str, size: int, bold: bool, room: int) -> Image.Image:
    """Return a mask of one line of text, cut short if it is wider than `room`."""
    face, text = font(size, bold), " ".join(text[:200].splitlines())
    while len(text) > 1 and face.getlength(text) > room:
        text = text[:-2] + "…"
    mask = Image.new("L", (int(face.getlength(text)) + 2, size + size // 3 + 1))
    ImageDraw.Draw(mask).text((0, 0), text, 255, face)
    return mask


class Surface:
    """A white picture, with a list of the things on it that can be pointed at."""

    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width, height), "white")
        self.pen = ImageDraw.Draw(self.image)
        self.regions: list[tuple[Box, str, Any, tuple[int, ...]]] = []

    def write(
        self,
        left: float,
        top: float,
        text: str,
        colour: str = INK,
        size: int = 12,
        *,
        bold: bool = False,
        room: int = 1000,
        align: float = 0,
    ) -> None:
        """Write a line of text. An `align` of 0.5 centres it on `left`, and 1 ends it there."""
        mask = text_mask(text, size, bold, room)
        self.image.paste(colour, (round(left - align * mask.width), round(top)), mask)

    def place(self, box: Box, picture: Image.Image | Array) -> None:
        """Fill a box with a picture, whose pixels stay square if it is enlarged."""
        image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
        how = Image.Resampling.NEAREST if image.width <= box.width else Image.Resampling.BOX
        self.image.paste(image.resize(box[2:], how), box[:2])

    def fill(self, box: Box, colour: str) -> None:
        """Paint a box in one colour."""
        self.image.paste(colour, (box.left, box.top, box.left + box.width, box.top + box.height))

    def outline(self, box: Box, colour: str = ORANGE, width: int = 2) -> None:
        """Draw a line just outside a box."""
        right, bottom = box.left + box.width + width - 1, box.top + box.height + width - 1
        self.pen.rectangle((box.left - width, box.top - width, right, bottom), None, colour, width)

    def colour_bar(self, left: int, top: int, scale: Scale, label: str) -> None:
        """Draw a scale's colours from left to right, with their values."""
        self.place(Box(left, top, 220, 10), scale.paint(np.linspace(*scale[:2], 220)[None]))
        for share in (0, 0.5, 1):
            value = scale.low + share * (scale.high - scale.low)
            self.write(left + 220 * share, top + 12, f"{value:.3g}", FAINT, 10, align=share)
        self.write(left + 230, top - 2, label, FAINT, 11, room=240)

    def table(self, box: Box, values: Array, spell: Callable[[float], str], size: int) -> None:
        """Fill a box with a small array, as shaded cells that each hold their number."""
        limit = pale_limit(values)
        self.place(box, Scale(-limit, limit, "RdBu_r").paint(np.where(values > -np.inf, values, 0)))
        for (row, column), value in np.ndenumerate(values):
            left, top, width, height = box.part(values.shape, [row], [column])
            self.outline(Box(left + 1, top + 1, width - 1, height - 1), "#cccccc", 1)
            middle = left + width / 2 + 1, top + height / 2 - 0.6 * size
            self.write(*middle, spell(value), size=size, align=0.5)

    def mark(self, box: Box, kind: str, which: Any, shape: tuple[int, ...] = (1, 1)) -> None:
        """Note that a box shows something, with `shape` pixels of its own."""
        self.regions.append((box, kind, which, shape))

    def at(self, x: float, y: float) -> Hit | None:
        """Return what is at a point, which is given as fractions of the surface."""
        for box, kind, which, shape in self.regions:
            across = (x * self.image.width - box.left) / box.width
            down = (y * self.image.height - box.top) / box.height
            if 0 <= across < 1 and 0 <= down < 1:
                return Hit(kind, which, int(down * shape[0]), int(across * shape[1]))
        return None

    def png(self) -> bytes:
        """Encode the picture, quickly rather than tightly."""
        buffer = io.BytesIO()
        self.image.save(buffer, "png", compress_level=1)
        return buffer.getvalue()
