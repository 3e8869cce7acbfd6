import pytest

from minigrad.nn.tracing import PREDICTIONS
from minigrad.plan.backend import blas, convolution, shards, threads, winograd


def two_rows_of_any_matrix(record, a, b):
    return 2 if min(a.ndim, b.ndim) >= 2 and a.shape[-2] > 2 else 0


TUNINGS = ["as usual", "in shards", "by rows", "on one core", "by Winograd"]


@pytest.fixture(params=[*TUNINGS, "by rows in bands", "by Winograd in bands"])
def tuning(request, monkeypatch):
    """Make small graphs take the paths that large ones do."""
    PREDICTIONS.kept.clear()
    if request.param != "as usual":
        lanes = 1 if request.param == "on one core" else 2
        monkeypatch.setattr(shards, "WORK_PER_LANE", 1)
        monkeypatch.setattr(shards, "WORK_PER_GRADIENT", 0)
        monkeypatch.setattr(shards, "ROWS_PER_SHARD", 2)
        monkeypatch.setattr(threads, "available", lambda: lanes)
    if request.param.startswith(("by rows", "on one core")):
        monkeypatch.setattr(convolution, "LEAST_ROW", 1)
    if request.param.startswith("by Winograd"):
        monkeypatch.setattr(winograd, "pays", lambda maps, channels, grid: all(maps) and channels)
    if request.param.endswith("in bands"):
        monkeypatch.setattr(blas, "rows_per_band", two_rows_of_any_matrix)
    yield request.param
    PREDICTIONS.kept.clear()
