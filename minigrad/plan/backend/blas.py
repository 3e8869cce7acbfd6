"""Matrix products, in the sizes that BLAS does fastest.

BLAS usually copies both matrices into a layout of its own before it multiplies them, and for a
thin product that is much of the work. On processors with AVX-512, OpenBLAS skips the copy if the
product is small. There, a larger one is cut into bands of rows that are each small enough.
"""

from __future__ import annotations

import numpy as np

from minigrad.graph import Array
from minigrad.plan.backend import threads
from minigrad.plan.backend.recorder import Recorder, is_packed

# OpenBLAS's names for those processors, and its limits for a small product.
SKIPS_COPY = {"SkylakeX", "Cooperlake", "SapphireRapids"}
MOST_MULTIPLICATIONS = 100**3
MOST_DOTS = 1200  # elements of the result, where each is a dot product of two packed rows

BAND = 8  # rows; a band has a multiple of this many, to fill the processor's registers
WORTH_SHARING = 8_000_000  # multiplications; from here on, BLAS's threads gain more than bands


def product(record: Recorder, a: Array, b: Array, out: Array) -> None:
    """Note `out = a @ b`, for vectors, matrices or stacks of matrices."""
    if rows := rows_per_band(record, a, b):
        end = a.shape[-2] // rows * rows
        record.call(np.matmul, bands(a, rows), b[..., None, :, :], bands(out, rows))
        a, out = a[..., end:, :], out[..., end:, :]
        if not out.size:
            return
    # `dot` starts sooner than `matmul`, but it first clears the result.
    suits_dot = (
        out.size <= 4096
        and out.flags.c_contiguous
        and all(x.ndim <= 2 and x.dtype == out.dtype and is_packed(x) for x in (a, b))
    )
    record.call(np.ndarray.dot if suits_dot else np.matmul, a, b, out)


def rows_per_band(record: Recorder, a: Array, b: Array) -> int:
    """Return how many rows of `a` to multiply at a time, or 0 if it is best left whole."""
    if min(a.ndim, b.ndim) < 2 or not b.size:
        return 0
    (height, inner), width = a.shape[-2:], b.shape[-1]
    if height * inner * width >= WORTH_SHARING and not record.is_in_lane:
        return 0
    rows = MOST_MULTIPLICATIONS // (inner * width)
    if b.strides[-1] != b.itemsize:
        is_dots = a.strides[-1] == a.itemsize and inner >= 32
        rows = min(rows, MOST_DOTS // width) if is_dots else 0
    if not BAND <= rows < height or not skips_copy():
        return 0
    choices = range(rows // BAND * BAND, 0, -BAND)
    return next((n for n in choices if height % n == 0), choices[0])


def skips_copy() -> bool:
    """Tell whether NumPy's BLAS multiplies small matrices where they lie."""
    return any(getattr(blas, "architecture", "") in SKIPS_COPY for blas in threads.blas_libraries())


def bands(x: Array, rows: int) -> Array:
    """View as many whole bands as each matrix has, along a new axis."""
    count = x.shape[-2] // rows
    return x[..., : count * rows, :].reshape(*x.shape[:-2], count, rows, x.shape[-1], copy=False)


def suits_blas(x: Array) -> bool:
    """Tell whether a matrix has packed rows or packed columns, as the fast routines need."""
    return x.itemsize in x.strides[-2:] and min(x.strides[-2:]) > 0
