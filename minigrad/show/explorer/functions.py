"""Each view of the explorer as a function, for scripts.

`image` is one example as the model takes it, without the batch axis. `layer` is a name from
`layer_shapes`, or a module of the model. `target` is a class: by default, the likeliest.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from minigrad.context import looking
from minigrad.executor import Executor
from minigrad.files import PathLike, write_atomically
from minigrad.graph import Array, as_array
from minigrad.show.explorer.arithmetic import Working, filters_of, working_of
from minigrad.show.explorer.attribution import occlusion_drops
from minigrad.show.explorer.feature_visualization import STEPS, optimize_input
from minigrad.show.explorer.fields import field_of
from minigrad.show.explorer.html_page import html_page
from minigrad.show.explorer.layers import require_index
from minigrad.show.explorer.painting import paint
from minigrad.show.explorer.probe import Off, Probe
from minigrad.show.explorer.ranking import find_peaks, strongest
from minigrad.show.explorer.samples import Samples, as_picture
from minigrad.show.explorer.snapshot import Snapshot
from minigrad.show.explorer.torch_models import from_tensor, usual_statistics
from minigrad.show.explorer.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Model = Any  # one of minigrad's or of PyTorch's


def probe_of(model: Model, image: Any) -> Probe:
    """Run a model on one example."""
    picture = as_picture(image)
    return Probe(Snapshot(model, as_array(from_tensor(image))), picture[None])


def layer_shapes(model: Model, image: Any) -> dict[str, tuple[int, ...]]:
    """Return the name and the shape of every layer, in the order in which they run."""
    probe = probe_of(model, image)
    return {layer.name: probe.shape(layer) for layer in probe.layers}


def activations(model: Model, image: Any, layer: Any) -> Array:
    """Return a layer's value, as (C, H, W). A flat layer has maps of one pixel."""
    probe = probe_of(model, image)
    return probe.maps(probe.layer(layer)).copy()


def filters(model: Model, image: Any, layer: Any) -> Array:
    """Return the weights behind each channel of a layer, as (channels, C, h, w)."""
    probe = probe_of(model, image)
    found = filters_of(probe, probe.layer(layer))
    if found is None:
        raise ValueError(f"Layer {probe.layer(layer).name!r} has no filters.")
    return found.copy()


def layer_gradients(model: Model, image: Any, layer: Any, target: int | None = None) -> Array:
    """Return the gradient of a class's score with respect to a layer's value, as (C, H, W)."""
    probe = probe_of(model, image)
    return probe.gradient(probe.layer(layer), target)


def probabilities(model: Model, image: Any, off: Off | None = None) -> Array:
    """Return the probability of each output or, for a map, the share of the pixels that it wins.

    `off` maps layers to the channels to hold at zero.
    """
    return probe_of(model, image).switched_off(off or {}).prediction.probabilities()


def receptive_field(
    model: Model, image: Any, layer: Any, row: int, column: int, channel: int = 0
) -> Array:
    """Return booleans of shape (H, W): the pixels of the image that can reach a pixel of a map."""
    probe = probe_of(model, image)
    return field_of(probe, probe.layer(layer), (channel, row, column))


def working(
    model: Model, image: Any, layer: Any, row: int, column: int, channel: int = 0
) -> Working:
    """Return the window, the weights and the sum that made one pixel of a map."""
    probe = probe_of(model, image)
    return working_of(probe, probe.layer(layer), (channel, row, column))


def saliency(model: Model, image: Any, target: int | None = None) -> Array:
    """Return, as (H, W), how sensitive a class's score is to each pixel."""
    return probe_of(model, image).saliency(target)


def grad_cam(model: Model, image: Any, layer: Any = None, target: int | None = None) -> Array:
    """Return the evidence for a class at each pixel of a layer: by default, the last with maps."""
    probe = probe_of(model, image)
    found = probe.grad_cam_layer(target) if layer is None else probe.layer(layer)
    return probe.grad_cam(found, target)


def integrated_gradients(
    model: Model, image: Any, target: int | None = None, baseline: Any = 0.0, steps: int = 50
) -> Array:
    """Return, as (C, H, W), each element's part in the rise of a class's score from `baseline`.

    `baseline` is a number or another example. The parts add up to the rise, given enough `steps`.
    """
    start = as_picture(np.broadcast_to(from_tensor(baseline), np.shape(image)))
    return probe_of(model, image).integrated_gradients(target, start, steps)


def attention(
    model: Model, image: Any, layer: Any = None, patch: tuple[int, int] | None = None
) -> Array:
    """Return how much one token reads from each patch, as (heads, rows, columns).

    The token is that of `patch`, a row and a column: by default the class token, or else the
    centre. `layer` is the last attention unless given, and a block stands for the one inside it.
    """
    probe = probe_of(model, image)
    end = len(probe.layers) if layer is None else probe.layers.index(probe.layer(layer)) + 1
    found = [each for each in probe.layers[:end] if each.is_attention]
    if not found:
        raise ValueError("There is no attention between patches, in that layer or before it.")
    return probe.maps(found[-1] if patch is None else probe.from_patch(found[-1], patch)).copy()


def optimized_input(
    model: Model, images: Any, layer: Any, channel: int, steps: int = STEPS
) -> Array:
    """Return a picture, as (C, H, W) in the range of `images`, made to raise a channel's mean."""
    samples = Samples(images, usual=usual_statistics(model))
    probe = probe_of(model, samples.examples[0])
    return optimize_input(probe, samples, probe.layer(layer), channel, steps)


def occlusion(
    model: Model,
    image: Any,
    target: int | None = None,
    size: int | None = None,
    stride: int | None = None,
    fill: float = 0.0,
) -> Array:
    """Return how far a class's score falls as a square of `fill` slides over the image.

    The square's `size` is a quarter of the image's, and its `stride` half of that, unless given.
    """
    picture, probe = as_picture(image), probe_of(model, image)
    node, side = probe.score(target), min(picture.shape[1:])
    size = max(side // 4, 1) if size is None else size
    stride = max(size // 2, 1) if stride is None else stride
    if not 1 <= size <= side or stride < 1:
        raise ValueError(f"size must be from 1 to {side}, and stride 1 or more.")

    dtype = probe.values[probe.input].dtype

    def score(covered: Array) -> float:
        return float(looking(Executor(node).run)({probe.input: covered[None].astype(dtype)})[0])

    return occlusion_drops(score, picture, size, stride, fill)


def top_images(model: Model, images: Any, layer: Any, channel: int, count: int = 9) -> Array:
    """Return the positions in `images` of those on which a channel peaks highest, best first."""
    samples = Samples(images)
    probe = probe_of(model, samples.examples[0])
    found = probe.layer(layer)
    channel = require_index(channel, len(probe.maps(found)), "channel")
    return strongest(find_peaks(probe.snapshot, samples)[found.name][:, channel], count)


def figure(model: Model, images: Any, **settings: Any) -> Figure:
    """Return the explorer's whole picture as a matplotlib figure. `settings` are a `View`'s."""
    import matplotlib.pyplot as plt

    picture = paint(View(model, images, **settings)).image
    result = plt.figure(figsize=(picture.width / 100, picture.height / 100), dpi=100)
    axes = result.add_axes((0, 0, 1, 1))
    axes.imshow(np.asarray(picture))
    axes.set_axis_off()
    return result


def save_html(model: Model, images: Any, path: PathLike, **settings: Any) -> None:
    """Write one page, which needs no kernel, with every channel of every layer for one sample."""
    write_atomically(path, html_page(View(model, images, **settings)).encode())
