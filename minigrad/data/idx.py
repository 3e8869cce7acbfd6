"""The IDX format, in which MNIST and Fashion-MNIST are published."""

from __future__ import annotations

import gzip
import io
import math
import struct
import zlib
from pathlib import Path

import numpy as np

from minigrad.files import PathLike
from minigrad.graph import Array

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MOST_BYTES = 2**31  # forty-five times MNIST's training images


def read_idx(path: PathLike) -> Array:
    """Read an IDX file, plain or gzipped, into an array of its own type and shape."""
    with Path(path).expanduser().open("rb") as file:
        # Browsers unpack a download without renaming it, so the name says nothing.
        is_packed = file.peek(2)[:2] == b"\x1f\x8b"
        try:
            return parse(gzip.GzipFile(fileobj=file) if is_packed else file)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"Can't read {path}: its compression is damaged ({error}).") from None
        except ValueError as error:
            raise ValueError(f"Can't read {path}: {error}") from None


def parse(file: io.BufferedIOBase) -> Array:
    """Read two zero bytes, a type code, the number of axes, each size, and then the elements."""
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in TYPES or not 0 < magic[3] <= 32:
        raise ValueError(
            f"it is not an IDX file (it begins with {magic!r})." if magic else "it is empty."
        )
    sizes = file.read(4 * magic[3])
    if len(sizes) < 4 * magic[3]:
        raise ValueError("it is cut short, inside its header.")
    shape, dtype = struct.unpack(f">{magic[3]}I", sizes), np.dtype(TYPES[magic[2]])
    expected = math.prod(shape) * dtype.itemsize
    if expected > MOST_BYTES:
        raise ValueError(f"its header claims shape {shape}, which is over the limit of 2 GiB.")
    body = file.read(expected + 1)
    if len(body) != expected:
        cause = f"is cut short, at {len(body)}" if len(body) < expected else "goes on past that"
        raise ValueError(f"shape {shape} takes {expected} bytes, but the file {cause}.")
    return np.frombuffer(body, dtype).reshape(shape).astype(dtype.newbyteorder("="))
