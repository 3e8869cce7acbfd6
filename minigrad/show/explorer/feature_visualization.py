"""What a channel looks for: a picture that is changed, by gradient ascent, to excite it."""

from __future__ import annotations

import numpy as np

from minigrad.graph import Array
from minigrad.ops.activations import Relu
from minigrad.show.explorer.layers import Layer, require_index
from minigrad.show.explorer.probe import Probe
from minigrad.show.explorer.samples import Samples

STEPS = 48
FIRST_RATE, LAST_RATE, DECAY = 0.2, 0.05, 0.5
SMALL = 64  # pixels; in a picture this small, only the middle of the map is raised


def optimize_input(
    probe: Probe, samples: Samples, layer: Layer, channel: int, steps: int = STEPS
) -> Array:
    """Return a picture, from the samples' black to their white, that raises a channel's mean.

    Plain ascent finds fine, garish noise. So each gradient is taken with the picture shifted a
    little, is blurred and has its colours partly evened out, and the picture decays towards grey.
    """
    size, random = (samples.height, samples.width), np.random.default_rng(0)
    mask = np.zeros(probe.values[layer.node].shape, np.float32)
    chosen = layer.layout.maps(mask)[0, require_index(channel, len(probe.maps(layer)), "channel")]
    chosen[(len(chosen) // 2, chosen.shape[1] // 2) if max(size) <= SMALL else ...] = 1
    node = layer.node.inputs[1] if layer.node in probe.gates else layer.node
    # A ReLU that starts shut would never say which way to go.
    slope = probe.slope((node.inputs[0] if isinstance(node.op, Relu) else node) * mask)

    def picture_of(logits: Array) -> Array:
        levels = 1 / (1 + np.exp(-logits))
        return (samples.black + levels * (samples.white - samples.black)).astype(np.float32)

    frequency = np.hypot(np.fft.fftfreq(size[0])[:, None], np.fft.rfftfreq(size[1]))
    blur, jitter = 1 / np.maximum(frequency, 6 / max(size)), min(size) // 32
    logits = random.normal(0, 0.05, (samples.channels, *size))
    for rate in np.geomspace(FIRST_RATE, LAST_RATE, steps):
        shift = random.integers(-jitter, jitter + 1, 2)
        grad = np.roll(slope(picture_of(np.roll(logits, shift, (1, 2)))), -shift, (1, 2))
        grad = np.nan_to_num(grad).astype(np.float64)
        grad = np.fft.irfft2(blur * np.fft.rfft2(grad + 4 * grad.mean(axis=0)), size)
        logits += rate * (grad / (np.sqrt(np.mean(grad**2)) or 1) - DECAY * logits)
    return picture_of(logits)
