"""A few photos that come with the package."""

from __future__ import annotations

from pathlib import Path

from minigrad.data.image_files import load_image
from minigrad.graph import Array
from minigrad.ops.windows import PairLike

FOLDER = Path(__file__).with_name("photos")


def photo(name: str = "cat", size: PairLike | None = None) -> Array:
    """Return the photo "cat", "coffee" or "rocket" as `load_image` would: (3, H, W), 0 to 1.

    >>> photo("coffee", size=(40, 60)).shape
    (3, 40, 60)
    """
    names = sorted(path.stem for path in FOLDER.glob("*.jpg"))
    if name not in names:
        raise ValueError(
            f"The sample photos are {', '.join(names)}, and {name!r} is not among them. "
            "For a picture of your own, use load_image(path)."
        )
    return load_image(FOLDER / f"{name}.jpg", size)
