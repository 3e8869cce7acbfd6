"""Each view of the explorer as a function, for scripts.

`image` is one example as the model takes it, without the batch axis. `layer` is a name from
`layer_shapes`, or a module of the model. `target` is a class: by default, the likeliest.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.graph import Array, as_array
from minigrad.nn import Module
from minigrad.show.explorer.arithmetic import Working, filters_of, working_of
from minigrad.show.explorer.attribution import occlusion_drops
from minigrad.show.explorer.fields import field_of
from minigrad.show.explorer.layers import require_index
from minigrad.show.explorer.painting import paint
from minigrad.show.explorer.probe import Off, Probe
from minigrad.show.explorer.ranking import find_peaks, strongest
from minigrad.show.explorer.samples import Samples, as_picture
from minigrad.show.explorer.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def probe_of(model: Module, image: Any, off: Off | None = None) -> Probe:
    """Run a model on one example."""
    return Probe(model, as_picture(image)[None], as_array(image).shape, off)


def layer_shapes(model: Module, image: Any) -> dict[str, tuple[int, ...]]:
    """Return the name and the shape of every layer, in the order in which they run."""
    probe = probe_of(model, image)
    return {layer.name: probe.shape(layer) for layer in probe.layers}


def activations(model: Module, image: Any, layer: Any) -> Array:
    """Return a layer's value, as (C, H, W). A flat layer has maps of one pixel."""
    probe = probe_of(model, image)
    return probe.maps(probe.layer(layer)).copy()


def filters(model: Module, image: Any, layer: Any) -> Array:
    """Return the weights behind each channel of a layer, as (channels, C, h, w)."""
    probe = probe_of(model, image)
    found = filters_of(probe, probe.layer(layer))
    if found is None:
        raise ValueError(f"Layer {probe.layer(layer).name!r} has no filters.")
    return found.copy()


def layer_gradients(model: Module, image: Any, layer: Any, target: int | None = None) -> Array:
    """Return the gradient of a class's score with respect to a layer's value, as (C, H, W)."""
    probe = probe_of(model, image)
    return probe.gradient(probe.layer(layer), target)


def probabilities(model: Module, image: Any, off: Off | None = None) -> Array:
    """Return the probability of each class. `off` maps layers to channels to hold at zero."""
    return probe_of(model, image, off).probabilities()


def receptive_field(
    model: Module, image: Any, layer: Any, row: int, column: int, channel: int = 0
) -> Array:
    """Return booleans of shape (H, W): the pixels of the image that can reach a pixel of a map."""
    probe = probe_of(model, image)
    return field_of(probe, probe.layer(layer), (channel, row, column))


def working(
    model: Module, image: Any, layer: Any, row: int, column: int, channel: int = 0
) -> Working:
    """Return the window, the weights and the sum that made one pixel of a map."""
    probe = probe_of(model, image)
    return working_of(probe, probe.layer(layer), (channel, row, column))


def saliency(model: Module, image: Any, target: int | None = None) -> Array:
    """Return, as (H, W), how sensitive a class's score is to each pixel."""
    return probe_of(model, image).saliency(target)


def grad_cam(model: Module, image: Any, layer: Any = None, target: int | None = None) -> Array:
    """Return the evidence for a class at each pixel of a layer: by default, the last with maps."""
    probe = probe_of(model, image)
    return probe.grad_cam(probe.last_with_maps() if layer is None else probe.layer(layer), target)


def occlusion(
    model: Module,
    image: Any,
    target: int | None = None,
    size: int | None = None,
    stride: int | None = None,
    fill: float = 0.0,
) -> Array:
    """Return how far a class's score falls as a square of `fill` slides over the image.

    The square's `size` is a quarter of the image's, and its `stride` half of that, unless given.
    """
    picture, shape = as_picture(image), as_array(image).shape
    target, side = probe_of(model, image).target(target), min(picture.shape[1:])
    size = max(side // 4, 1) if size is None else size
    stride = max(size // 2, 1) if stride is None else stride
    if not 1 <= size <= side or stride < 1:
        raise ValueError(f"size must be from 1 to {side}, and stride 1 or more.")

    def score(covered: Array) -> float:
        return float(Probe(model, covered[None], shape).scores[target])

    return occlusion_drops(score, picture, size, stride, fill)


def top_images(model: Module, images: Any, layer: Any, channel: int, count: int = 9) -> Array:
    """Return the positions in `images` of those on which a channel peaks highest, best first."""
    samples = Samples(images)
    probe = probe_of(model, samples.examples[0])
    found = probe.layer(layer)
    channel = require_index(channel, len(probe.maps(found)), "channel")
    return strongest(find_peaks(model, samples)[found.name][:, channel], count)


def figure(model: Module, images: Any, **settings: Any) -> Figure:
    """Return the explorer's whole picture as a matplotlib figure. `settings` are a `View`'s."""
    import matplotlib.pyplot as plt

    picture = paint(View(model, images, **settings)).image
    result = plt.figure(figsize=(picture.width / 100, picture.height / 100), dpi=100)
    axes = result.add_axes((0, 0, 1, 1))
    axes.imshow(np.asarray(picture))
    axes.set_axis_off()
    return result
