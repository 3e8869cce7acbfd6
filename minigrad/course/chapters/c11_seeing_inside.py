"""The exercises on drawing feature maps, and on asking what a network looked at."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from minigrad import nn, ops
from minigrad.autodiff import gradients
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array, Node, Variable
from minigrad.show import explorer, tiles
from minigrad.show.explorer import attribution, fields

chapter = Chapter(
    "11_seeing_inside",
    "Seeing inside",
    imports="""import numpy as np
import minigrad as mg
from minigrad import optim
from minigrad.show import explorer""",
)

Score = Callable[[Array], float]
Windows = Sequence[tuple[int, int]]


def field_size(layers: Windows) -> int:
    """Return the width, in pixels of the input, that one pixel of the last layer can see.

    `layers` lists a pair (kernel, stride) for each convolution or pooling, starting at the
    input. With no layers, a pixel sees only itself.
    """
    size, jump = 1, 1
    for kernel, stride in layers:
        size += (kernel - 1) * jump
        jump *= stride
    return size


def look(view: Callable[..., object], *args: object) -> object:
    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(8, 2))
    return view(model, np.ones((1, 4, 4), np.float32), *args)


@chapter.exercise(
    "tile",
    tiles.tile,
    kind="builder",
    minutes=12,
    hints=[
        "Work out the size of the picture first. How many gaps lie between three maps?",
        "Start from `np.full(shape, fill)`, and copy each map into a slice of it.",
        "The map in row r and column c has its corner at r * (H + gap) and c * (W + gap).",
    ],
    use=lambda: tiles.mosaic(np.zeros((2, 2, 2, 3), np.uint8)),
)
def tile(trial: Trial) -> None:
    """Grids and maps of unequal sides are laid out rightly, with and without gaps."""
    small = np.arange(1.0, 17).reshape(2, 2, 2, 2)
    cases = [(small, 0, 0.0), (small, 1, -1.0), (small[:1, :1], 2, 0.0)]
    cases += [(trial.rng.normal(size=(2, 3, 4, 5)), gap, 9.0) for gap in (0, 2)]
    for case in cases:
        trial.compare(trial.call(*case), tiles.tile(*case), pictures=True)


@tile.mistake("a plain reshape strings each map out along a row. Copy each into its own block.")
def only_reshapes(maps: Array, gap: int, fill: float) -> Array:
    return maps.reshape(maps.shape[0] * maps.shape[2], -1)


@tile.mistake("with a gap of 0, `[:-gap]` is `[:0]`, which is empty. Stop at the size less `gap`.")
def cuts_everything(maps: Array, gap: int, fill: float) -> Array:
    return trails_a_gap(maps, gap, fill)[:-gap, :-gap]


@tile.mistake("a gap follows the last map too. Between n maps there are only n - 1 gaps.")
def trails_a_gap(maps: Array, gap: int, fill: float) -> Array:
    padded = np.pad(maps, [(0, 0), (0, 0), (0, gap), (0, gap)], constant_values=fill)
    return np.block([list(row) for row in padded])


@chapter.exercise(
    "colour_limits",
    tiles.colour_limits,
    kind="builder",
    minutes=8,
    hints=[
        "Deal with the awkward values first, and the rest is one maximum and one test.",
        "`values[np.isfinite(values)]` keeps the ordinary numbers. It may be empty.",
        "`max(initial=0)` copes with an empty array. Take it of the magnitudes, replace 0 by 1, "
        "and choose the low end by whether anything is negative.",
    ],
    use=lambda: tiles.Scale.of(np.ones(2)),
)
def colour_limits(trial: Trial) -> None:
    """Signed, positive, blank and spoilt maps all get a usable scale."""
    cases = [[-1, 3], [-4, 2], [2, 5], [0, 5], [0, 0], [1, np.nan, -np.inf], [np.nan]]
    for values in [*(np.array(case, float) for case in cases), trial.rng.normal(size=(2, 3, 3))]:
        trial.compare(trial.call(values), tiles.colour_limits(values))


@colour_limits.mistake("from the least value to the greatest, zero is not in the middle.")
def least_to_greatest(values: Array) -> tuple[float, float]:
    return values.min(), values.max()


@colour_limits.mistake("a map of zeros got a scale of no width. Let its reach be 1.")
def has_no_width(values: Array) -> tuple[float, float]:
    return -np.abs(values).max() * (values.min() < 0), np.abs(values).max()


@colour_limits.mistake(
    "an infinity got through: `nanmax` and `isnan` see only NaN. `np.isfinite` tests for both."
)
def keeps_infinities(values: Array) -> tuple[float, float]:
    reach = np.nanmax(np.abs(values)) or 1.0
    return (-reach if (values < 0).any() else 0.0), reach


@colour_limits.mistake("one NaN or infinity spoilt the whole scale. Leave them out first.")
def keeps_nan(values: Array) -> tuple[float, float]:
    return has_no_width(values) if values.any() else (0, 1)


@chapter.exercise(
    "pixels_read",
    fields.pixels_read,
    kind="builder",
    minutes=8,
    hints=[
        "Where does window 0 start when there is padding? The answer may be negative.",
        "Each later window starts `stride` further on, and takes `kernel` steps of `dilation`.",
        "List start + step * dilation for each step, and keep those from 0 to size - 1.",
    ],
    use=lambda: look(explorer.receptive_field, "0", 0, 0),
)
def pixels_read(trial: Trial) -> None:
    """Windows with stride, padding and dilation read the right pixels, at both edges too."""
    cases = [(2, 9, 3, 2, 0, 1), (2, 9, 3, 2, 1, 1), (0, 9, 3, 2, 1, 1), (4, 9, 3, 2, 1, 1)]
    cases += [(1, 9, 3, 1, 0, 2), (0, 9, 1, 1, 2, 1)]
    for position, kernel, stride, padding, dilation in trial.rng.integers(1, 4, (6, 5)).tolist():
        cases.append((position, 16, kernel, stride, padding, dilation))
    for case in cases:
        trial.compare(trial.call(*case), fields.pixels_read(*case))


@pixels_read.mistake("padding moves every window back: the first starts at -padding.")
def ignores_padding(at: int, size: int, kernel: int, stride: int, *_: int) -> list[int]:
    return list(range(at * stride, at * stride + kernel))


@pixels_read.mistake("a position in the padding was listed. Keep those from 0 to size - 1.")
def lists_padding(at: int, size: int, kernel: int, stride: int, pad: int, gap: int) -> list[int]:
    return [at * stride - pad + step * gap for step in range(kernel)]


@chapter.exercise(
    "field_size",
    field_size,
    kind="study",
    minutes=10,
    hints=[
        "Keep two numbers: how much a pixel sees, and how far apart neighbours are in the input.",
        "A window of k pixels sees what one of them sees, and k - 1 jumps more.",
        "Start both at 1. For each layer, grow the size by the old jump, then update the jump.",
    ],
)
def growth(trial: Trial) -> None:
    """The size is right for single layers, for LeNet and for random stacks."""
    cases = [[(3, 1), (3, 1)], [(2, 2)], [(2, 2), (3, 1)], [(5, 1), (2, 2), (5, 1), (2, 2)], []]
    cases += [[(k, s) for k, s in trial.rng.integers(1, 5, (4, 2)).tolist()] for _ in range(4)]
    for layers in cases:
        trial.compare(trial.call(layers), field_size(layers))


@growth.mistake("strides were left out. After a stride, each step of a window covers more input.")
def ignores_strides(layers: Windows) -> int:
    return 1 + sum(kernel - 1 for kernel, _ in layers)


@growth.mistake("a layer's stride widens only the layers after it. Update the jump last.")
def jumps_too_soon(layers: Windows) -> int:
    jumps = np.cumprod([stride for _, stride in layers])
    return 1 + int(np.dot(jumps, [kernel - 1 for kernel, _ in layers]))


@chapter.exercise(
    "saliency_of",
    attribution.saliency_of,
    kind="builder",
    minutes=10,
    hints=[
        "`mg.gradients` works for any node, not only for weights.",
        "Pick the column with `scores[:, target]`. Its gradient has the shape of the images.",
        "Apply `mg.abs` to the gradient, and then `mg.max` along the axis of channels.",
    ],
    use=lambda: look(explorer.saliency),
)
def saliency_of(trial: Trial) -> None:
    """Each class gets its own map, for colour images and a model that is not linear."""
    images = Variable("images", (2, 3, 2, 4))
    for weights in [np.sin(np.arange(72.0)).reshape(24, 3), trial.rng.normal(size=(24, 3))]:
        scores = ops.tanh(ops.flatten(images) @ weights)
        feeds = {images: np.cos(np.arange(48.0)).reshape(2, 3, 2, 4) / 4}
        for target in (1, 0, 2):
            expected = attribution.saliency_of(scores, images, target)
            trial.compare_graphs(trial.call(scores, images, target), expected, feeds)


@saliency_of.mistake("the gradient is that of all the scores added up. Pick column `target`.")
def every_class(scores: Node, images: Node, target: int) -> Node:
    return ops.max(ops.abs(gradients(scores, images)), axis=1)


@saliency_of.mistake("a steep negative slope matters too. Take magnitudes before the maximum.")
def keeps_signs(scores: Node, images: Node, target: int) -> Node:
    return ops.max(gradients(scores[:, target], images), axis=1)


@chapter.exercise(
    "occlusion_drops",
    attribution.occlusion_drops,
    kind="builder",
    minutes=15,
    hints=[
        "The square moves as a convolution's window does, with no padding.",
        "Score the whole image once. For each square, begin again from `image.copy()`.",
        "Tops run over `range(0, H - size + 1, stride)`, and lefts likewise. Fill the square in "
        "the copy, and store the first score minus the new one in an array.",
    ],
    use=lambda: look(explorer.occlusion),
)
def occlusion_drops(trial: Trial) -> None:
    """Every square is tried on a fresh copy, for several sizes, strides and fills."""

    def score(image: Array) -> float:
        return float((image**2).sum())

    cases = [(np.arange(1.0, 10).reshape(1, 3, 3), 2, 1, 0.0)]
    cases += [(trial.rng.normal(size=(3, 6, 9)), *how, 0.5) for how in [(2, 2), (3, 2), (6, 1)]]
    for case in cases:
        trial.compare(trial.call(score, *case), attribution.occlusion_drops(score, *case))


def cover_in_turn(
    score: Score, image: Array, size: int, stride: int, fill: float, *, afresh: bool
) -> Array:
    covered = image.copy()
    drops = np.zeros([(side - size) // stride + 1 for side in image.shape[1:]])
    for row, column in np.ndindex(drops.shape):
        covered = image.copy() if afresh else covered
        covered[:, row * stride :, column * stride :][:, :size, :size] = fill
        drops[row, column] = score(image) - score(covered)
    return drops


occlusion_drops.mistake("the covers pile up. Copy the image again for every square.")(
    partial(cover_in_turn, afresh=False)
)


@occlusion_drops.mistake("the sign is reversed. A drop is the score before minus the score after.")
def measures_the_rise(score: Score, image: Array, size: int, stride: int, fill: float) -> Array:
    return -cover_in_turn(score, image, size, stride, fill, afresh=True)


@chapter.exercise(
    "class_activation",
    attribution.class_activation,
    kind="builder",
    minutes=10,
    hints=[
        "Each channel gets a single weight, however many pixels it has.",
        "Average `grads` over axes 1 and 2, with `keepdims=True` so that it broadcasts.",
        "Multiply the maps by those weights, sum over axis 0, and finish with `np.maximum`.",
    ],
    use=lambda: look(explorer.grad_cam),
)
def class_activation(trial: Trial) -> None:
    """The example of the text and random layers give the right map."""
    maps, grads = np.array([[[2.0, 0, 1]], [[1, 3, 0]]]), np.array([[[3.0, 0, 0]], [[-1, -1, -1]]])
    for case in [(maps, grads), *trial.rng.normal(size=(3, 2, 4, 3, 5))]:
        trial.compare(trial.call(*case), attribution.class_activation(*case), pictures=True)


@class_activation.mistake("each pixel was weighted by its own gradient. Use its channel's mean.")
def pixel_by_pixel(maps: Array, grads: Array) -> Array:
    return np.maximum((maps * grads).sum(axis=0), 0)


@class_activation.mistake("negative totals remain. They are evidence against: set them to 0.")
def keeps_negatives(maps: Array, grads: Array) -> Array:
    return np.tensordot(grads.mean(axis=(1, 2)), maps, 1)
