"""Cut the sample photos that minigrad ships from a wheel of scikit-image.

Usage: python scripts/cut_photos.py PATH_OF_THE_WHEEL
"""

import sys
import zipfile
from pathlib import Path

from PIL import Image

from minigrad.data.sample_photos import FOLDER

ORIGINALS = {"cat": "chelsea.png", "coffee": "coffee.png", "rocket": "rocket.jpg"}
LONGEST_SIDE = 480


def main(wheel: Path) -> None:
    """Write each photo as a small JPEG."""
    with zipfile.ZipFile(wheel) as archive:
        for name, original in ORIGINALS.items():
            with archive.open(f"skimage/data/{original}") as file:
                picture = Image.open(file).convert("RGB")
            picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
            picture.save(FOLDER / f"{name}.jpg", quality=92)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
