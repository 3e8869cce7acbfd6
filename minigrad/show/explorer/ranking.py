"""Ranking a set of images by how much they excite a channel."""

from __future__ import annotations

import numpy as np

from minigrad.graph import Array
from minigrad.show.explorer.probe import Probe
from minigrad.show.explorer.samples import Samples, as_picture
from minigrad.show.explorer.snapshot import Snapshot

PIXELS_AT_ONCE = 100_000  # a probe keeps every value, so its batches must be small


def find_peaks(snapshot: Snapshot, samples: Samples) -> dict[str, Array]:
    """Return, for each layer by name, the peak of each image's maps, with shape (N, C)."""
    found: dict[str, list[Array]] = {}
    step = max(PIXELS_AT_ONCE // (samples.height * samples.width), 1)
    for start in range(0, len(samples), step):
        pictures = np.stack([as_picture(each) for each in samples.examples[start : start + step]])
        probe = Probe(snapshot, pictures)
        for layer in probe.layers:
            peaks = layer.layout.maps(probe.values[layer.node]).max(axis=(2, 3))
            found.setdefault(layer.name, []).append(peaks)
    return {name: np.concatenate(parts) for name, parts in found.items()}


def strongest(values: Array, count: int) -> Array:
    """Return the positions of the `count` largest values, largest first and NaN last."""
    return np.argsort(-values.astype(np.float64), kind="stable")[:count]
