"""Cut the digits that minigrad ships from MNIST's four IDX files.

Usage: python scripts/cut_digits.py FOLDER_WITH_THE_IDX_FILES
"""

import gzip
import struct
import sys
from pathlib import Path

import numpy as np

from minigrad.data.datasets import FILES, find
from minigrad.data.idx import read_idx
from minigrad.graph import Array

TARGET = Path(__file__).parents[1] / "minigrad" / "data" / "digits"

# Evenly spaced examples, because the files are ordered by writer: 10,000 and 2,000 are kept.
STRIDES = (6, 6, 5, 5)


def as_idx(array: Array) -> bytes:
    """Return an array of bytes in the IDX format."""
    header = struct.pack(f">HBB{array.ndim}I", 0, 0x08, array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def main(folder: Path) -> None:
    """Write the four shortened files."""
    for name, stride in zip(FILES, STRIDES, strict=True):
        kept = read_idx(find(folder, name) or folder / name)[::stride]
        (TARGET / f"{name}.gz").write_bytes(gzip.compress(as_idx(kept), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
