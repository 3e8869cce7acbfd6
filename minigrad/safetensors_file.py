"""Reading a safetensors file one array at a time, whichever library wrote it.

The file is 8 bytes that give the length of a JSON header, the header, and then the arrays.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors import SafetensorError, safe_open

from minigrad.files import PathLike
from minigrad.graph import Array

NUMPY_TYPES = {
    "BOOL": "?", "F16": "<f2", "F32": "<f4", "F64": "<f8", "I8": "i1", "I16": "<i2", "I32": "<i4",
    "I64": "<i8", "U8": "u1", "U16": "<u2", "U32": "<u4", "U64": "<u8",
}  # fmt: skip
# NumPy lacks these types. A float32 holds each of their values exactly.
NARROW_FLOATS = {
    "BF16": ml_dtypes.bfloat16,
    "F8_E4M3": ml_dtypes.float8_e4m3fn,
    "F8_E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "F8_E5M2": ml_dtypes.float8_e5m2,
    "F8_E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
}


def read_metadata(path: PathLike) -> dict[str, str]:
    """Return a file's metadata, or raise a ValueError that says what is wrong with the file."""
    with Path(path).open("rb") as file:
        start = file.read(64)
    try:
        with safe_open(path, "numpy") as checked:
            return checked.metadata() or {}
    except SafetensorError as error:
        raise ValueError(diagnose(start, error)) from None


def read_arrays(path: PathLike) -> Iterator[tuple[str, Array]]:
    """Yield each name and its array, which is read only then. bfloat16 and float8 give float32."""
    read_metadata(path)  # the library checks the header against the file
    with Path(path).open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            kind, shape = entry["dtype"], entry["shape"]
            if (dtype := NUMPY_TYPES.get(kind) or NARROW_FLOATS.get(kind)) is None:
                raise ValueError(f"{name} has the type {kind}: save it as float32.")
            file.seek(8 + length + entry["data_offsets"][0])
            array = np.fromfile(file, dtype, math.prod(shape)).reshape(shape)
            yield name, array.astype(np.float32) if kind in NARROW_FLOATS else array


def diagnose(start: bytes, error: Exception) -> str:
    """Say why a file that begins with these bytes is not a whole safetensors file."""
    # The header's length can look like any other format's signature, so the brace is asked first.
    if start[8:9] == b"{" or len(start) <= 8:
        return f"It is damaged or cut short, as by an unfinished download or copy ({error})."
    if start.startswith((b"PK", b"\x80")):
        return (
            "It is a zip archive or a pickle, as torch.save and np.savez write, and minigrad "
            "never unpickles. Open it with its own library, and use model.load_state_dict."
        )
    if b"git-lfs" in start:
        return "It is only a Git LFS pointer to the weights. Fetch them with `git lfs pull`."
    return f"It is not a safetensors file: it begins with {start[:16]!r}."
