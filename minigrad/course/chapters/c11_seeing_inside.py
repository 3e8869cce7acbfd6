"""The exercises on drawing feature maps, and on asking what a network looked at."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from minigrad import nn, ops
from minigrad.autodiff import gradients
from minigrad.course.checks.cases import compare_cases, counting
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
        "Start from `np.full(shape, fill, maps.dtype)`, and copy each map into a slice of it.",
        "The map in row r and column c has its corner at r * (H + gap) and c * (W + gap).",
    ],
    use=lambda: tiles.mosaic(np.zeros((2, 2, 2, 3), np.uint8)),
)
def tile(trial: Trial) -> None:
    """Grids and maps of unequal sides are laid out rightly, with and without gaps."""
    small = counting(2, 2, 2, 2)
    compare_cases(
        trial, [(small, 1, -1.0), (small, 2, 0.0), (small[:1, :1], 2, 0.0)], pictures=True
    )
    with trial.diagnosing(
        "it works with a gap, but not when `gap` is 0. Note that `[:-gap]` is empty then."
    ):
        compare_cases(trial, [(small, 0, 0.0)], pictures=True)
    with trial.diagnosing(
        "it works for squares, but not when rows and columns, or height and width, differ. Is one "
        "used in place of the other?"
    ):
        cases = [(counting(1, 2, 2, 2), 1, 0.0), (counting(2, 2, 1, 3), 1, 0.0)]
        compare_cases(trial, cases, pictures=True)
    drawn = trial.rng.normal(size=(2, 3, 4, 5))
    compare_cases(trial, [(drawn, 0, 9.0), (drawn, 2, 9.0)], pictures=True)
    with trial.diagnosing(
        "it works until `fill` is an int. The picture must still hold the maps' fractions, so give "
        "it their dtype."
    ):
        compare_cases(trial, [(drawn, 1, 0)], pictures=True)


def tiled(maps: Array, gap: int, fill: float) -> Array:
    picture = trails_a_gap(maps, gap, fill)
    return picture[: picture.shape[0] - gap, : picture.shape[1] - gap]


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


@tile.mistake("the gaps hold 0. They should hold `fill`.")
def ignores_fill(maps: Array, gap: int, fill: float) -> Array:
    return tiled(maps, gap, 0)


@tile.mistake("the grid is transposed. `maps[r, c]` goes r maps down and c maps across.")
def swaps_the_grid(maps: Array, gap: int, fill: float) -> Array:
    return tiled(maps.swapaxes(0, 1), gap, fill)


@tile.mistake(
    "the picture has room for the gaps, but the maps touch. Each starts a map and a gap after the "
    "one before."
)
def packs_the_maps(maps: Array, gap: int, fill: float) -> Array:
    picture, packed = np.full_like(tiled(maps, gap, fill), fill), tiled(maps, 0, fill)
    picture[: packed.shape[0], : packed.shape[1]] = packed
    return picture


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

    def check(*cases: Any) -> None:
        compare_cases(trial, [[np.array(values, float)] for values in cases])

    check([-1, 3], [-4, 2], trial.rng.normal(0, 9, (2, 3, 3)))
    with trial.diagnosing(
        "it works when some value is negative. When none is, the scale starts at 0."
    ):
        check([2, 5], [0, 5])
    with trial.diagnosing(
        "it works until all the values are small. Only a reach of exactly 0 becomes 1."
    ):
        check([0.25, -0.5], [1e-12, 0])
    with trial.diagnosing(
        "it works until every value is 0. The scale would have no width, so its reach is 1."
    ):
        check([0, 0])
    with trial.diagnosing(
        "it works for ordinary numbers. Leave NaN and both infinities out before you look for the "
        "reach or for a negative value."
    ):
        check([2, np.nan], [2, np.inf], [2, np.nan, -np.inf])
    with trial.diagnosing(
        "it works until no finite value is left. An empty array has no maximum, and the reach is "
        "then 1."
    ):
        check([np.nan])


@colour_limits.mistake("from the least value to the greatest, zero is not in the middle.")
def least_to_greatest(values: Array) -> tuple[float, float]:
    return values.min(), values.max()


@colour_limits.mistake("a map of zeros got a scale of no width. Let its reach be 1.")
def has_no_width(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    reach = np.abs(finite).max(initial=0)
    return -reach * (finite < 0).any(), reach


@colour_limits.mistake(
    "an infinity got through: `nanmax` and `isnan` see only NaN. `np.isfinite` tests for both."
)
def keeps_infinities(values: Array) -> tuple[float, float]:
    reach = np.nanmax(np.abs(values)) or 1.0
    return (-reach if (values < 0).any() else 0.0), reach


@colour_limits.mistake("one NaN or infinity spoilt the whole scale. Leave them out first.")
def keeps_nan(values: Array) -> tuple[float, float]:
    reach = np.abs(values).max() or 1.0
    return (-reach if (values < 0).any() else 0.0), reach


@colour_limits.mistake("the reach is the largest value. A negative one may be further from 0.")
def ignores_magnitude(values: Array) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    reach = (finite.max() if finite.size else 0) or 1.0
    return (-reach if (finite < 0).any() else 0.0), reach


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
    compare_cases(trial, [(2, 9, 3, 2, 0, 1), (0, 9, 2, 1, 0, 1), (1, 9, 2, 3, 0, 1)])
    with trial.diagnosing(
        "it works without padding. Padding moves every window back, so the first starts before "
        "pixel 0."
    ):
        compare_cases(trial, [(2, 9, 3, 2, 1, 1), (3, 9, 3, 1, 2, 1)])
    with trial.diagnosing(
        "it works in the middle, but not at the edges. The pixels that exist are 0 to size - 1."
    ):
        compare_cases(trial, [(0, 9, 3, 2, 1, 1), (4, 9, 3, 2, 1, 1), (0, 9, 1, 1, 2, 1)])
    with trial.diagnosing(
        "it works until there is dilation. The window still reads `kernel` pixels, but they are "
        "further apart."
    ):
        compare_cases(trial, [(1, 9, 3, 1, 0, 2), (0, 9, 3, 1, 1, 2), (4, 9, 3, 2, 2, 2)])
    for position, *geometry in trial.rng.integers(1, 4, (6, 5)).tolist():
        compare_cases(trial, [(position, 16, *geometry)])


@pixels_read.mistake("padding moves every window back: the first starts at -padding.")
def ignores_padding(at: int, size: int, kernel: int, stride: int, pad: int, gap: int) -> list[int]:
    return [pixel for pixel in lists_padding(at, size, kernel, stride, 0, gap) if pixel < size]


@pixels_read.mistake("a position in the padding was listed. Keep those from 0 to size - 1.")
def lists_padding(at: int, size: int, kernel: int, stride: int, pad: int, gap: int) -> list[int]:
    return [at * stride - pad + step * gap for step in range(kernel)]


@pixels_read.mistake("the windows start one pixel apart. They should start `stride` apart.")
def ignores_stride(at: int, size: int, kernel: int, stride: int, pad: int, gap: int) -> list[int]:
    return [pixel for pixel in lists_padding(at, size, kernel, 1, pad, gap) if 0 <= pixel < size]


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
    compare_cases(trial, [[layers] for layers in [[(3, 1), (3, 1)], [(5, 1)], [(2, 1), (4, 1)]]])
    with trial.diagnosing(
        "it works while every stride is 1. A stride multiplies the distance between neighbours, "
        "for all the layers after it."
    ):
        cases = [[(2, 2)], [(2, 2), (3, 1)], [(5, 1), (2, 2), (5, 1), (2, 2)]]
        cases += [[(k, s) for k, s in trial.rng.integers(1, 5, (4, 2)).tolist()] for _ in range(4)]
        compare_cases(trial, [[layers] for layers in cases])
    with trial.diagnosing("it works until there are no layers. Then a pixel sees only itself."):
        compare_cases(trial, [[[]]])


@growth.mistake("strides were left out. After a stride, each step of a window covers more input.")
def ignores_strides(layers: Windows) -> int:
    return 1 + sum(kernel - 1 for kernel, _ in layers)


@growth.mistake("a layer's stride widens only the layers after it. Update the jump last.")
def jumps_too_soon(layers: Windows) -> int:
    jumps = np.cumprod([stride for _, stride in layers])
    return 1 + int(np.dot(jumps, [kernel - 1 for kernel, _ in layers]))


@growth.mistake("each layer added its whole kernel. One of the window's pixels is counted already.")
def adds_whole_kernels(layers: Windows) -> int:
    jumps = np.cumprod([1, *(stride for _, stride in layers)])[:-1]
    return 1 + int(np.dot(jumps, [kernel for kernel, _ in layers]))


@growth.mistake("the jump was replaced by each stride. Strides multiply.")
def keeps_last_stride(layers: Windows) -> int:
    jumps = [1, *(stride for _, stride in layers)][:-1]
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
    weights = Variable("weights")

    def check(pixels: Array, matrix: Array, activation: Callable[[Node], Node]) -> None:
        images = Variable("images", pixels.shape)
        scores, feeds = activation(ops.flatten(images) @ weights), {images: pixels, weights: matrix}
        for target in reversed(range(matrix.shape[1])):
            expected = attribution.saliency_of(scores, images, target)
            trial.compare_graphs(trial.call(scores, images, target), expected, feeds)

    check(np.ones((1, 2, 1, 2)), np.array([[1, 2], [1, -7], [1, -5], [1, 3]]), lambda y: y)
    check(trial.rng.normal(0, 0.2, (2, 3, 2, 4)), trial.rng.normal(size=(24, 3)), ops.tanh)


@saliency_of.mistake("the gradient is that of all the scores added up. Pick column `target`.")
def every_class(scores: Node, images: Node, target: int) -> Node:
    return ops.max(ops.abs(gradients(scores, images)), axis=1)


@saliency_of.mistake("a steep negative slope matters too. Take magnitudes before the maximum.")
def keeps_signs(scores: Node, images: Node, target: int) -> Node:
    return ops.max(gradients(scores[:, target], images), axis=1)


@saliency_of.mistake(
    "the magnitude was taken after the maximum, so a steep negative slope lost. Take it first."
)
def magnitude_last(scores: Node, images: Node, target: int) -> Node:
    return ops.abs(keeps_signs(scores, images, target))


@saliency_of.mistake("the channels are still there. Keep only the largest magnitude among them.")
def keeps_channels(scores: Node, images: Node, target: int) -> Node:
    return ops.abs(gradients(scores[:, target], images))


@saliency_of.mistake("the channels' magnitudes were added up. Take the largest.")
def sums_channels(scores: Node, images: Node, target: int) -> Node:
    return ops.sum(keeps_channels(scores, images, target), axis=1)


@saliency_of.mistake("`target` picked a row, which is an image. A class is a column.")
def picks_a_row(scores: Node, images: Node, target: int) -> Node:
    return ops.max(ops.abs(gradients(scores[target], images)), axis=1)


@saliency_of.mistake("only the first image's score was used. Take the whole column.")
def first_image_only(scores: Node, images: Node, target: int) -> Node:
    return ops.max(ops.abs(gradients(scores[0, target], images)), axis=1)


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
        """score(image) = image.sum()"""
        return float(image.sum())

    def squares(image: Array) -> float:
        """score(image) = (image ** 2).sum()"""
        return float((image**2).sum())

    compare_cases(trial, [(score, counting(1, 3, 3), 2, 1, 0.0)])
    with trial.diagnosing(
        "it works for one channel, but the square must be covered in every channel."
    ):
        compare_cases(trial, [(score, counting(2, 2, 2), 1, 1, 0.0)])
    with trial.diagnosing(
        "it works when `fill` is 0. The square should be set to `fill`, whatever that is."
    ):
        compare_cases(trial, [(score, counting(1, 3, 3), 2, 1, 1.0)])
    with trial.diagnosing("it works for a square image, but not when height and width differ."):
        compare_cases(trial, [(score, counting(1, 2, 4), 2, 1, 0.0)])
    with trial.diagnosing(
        "it works with a stride of 1, but not with a larger one. Square r starts at r * stride, "
        "and only whole squares count."
    ):
        compare_cases(trial, [(score, counting(1, 4, 5), 2, 2, 0.0)])
    for how in [(2, 2), (3, 2), (6, 1)]:
        compare_cases(trial, [(squares, trial.rng.normal(size=(3, 6, 9)), *how, 0.5)])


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


@occlusion_drops.mistake(
    "these are the scores of the covered images. A drop is how far the score fell."
)
def gives_the_scores(score: Score, image: Array, size: int, stride: int, fill: float) -> Array:
    return score(image) + measures_the_rise(score, image, size, stride, fill)


@occlusion_drops.mistake(
    "the last row and column of squares are missing. A square that just touches the edge still "
    "fits."
)
def stops_early(score: Score, image: Array, size: int, stride: int, fill: float) -> Array:
    tops, lefts = (range(0, side - size, stride) for side in image.shape[1:])
    return cover_in_turn(score, image, size, stride, fill, afresh=True)[: len(tops), : len(lefts)]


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
        compare_cases(trial, [case], pictures=True)


@class_activation.mistake("each pixel was weighted by its own gradient. Use its channel's mean.")
def pixel_by_pixel(maps: Array, grads: Array) -> Array:
    return np.maximum((maps * grads).sum(axis=0), 0)


@class_activation.mistake("negative totals remain. They are evidence against: set them to 0.")
def keeps_negatives(maps: Array, grads: Array) -> Array:
    return np.tensordot(grads.mean(axis=(1, 2)), maps, 1)


@class_activation.mistake("each map was weighted by the sum of its gradient. Use the mean.")
def sums_the_gradient(maps: Array, grads: Array) -> Array:
    return np.maximum(keeps_negatives(maps, grads), 0) * grads[0].size


@class_activation.mistake("the weighted maps were averaged. Add them up.")
def averages_the_maps(maps: Array, grads: Array) -> Array:
    return np.maximum(keeps_negatives(maps, grads), 0) / len(maps)


@class_activation.mistake(
    "negative values were removed before the maps were added. Do it to the total, so that one map "
    "can cancel another."
)
def rectifies_each_map(maps: Array, grads: Array) -> Array:
    return np.maximum(grads.mean(axis=(1, 2), keepdims=True) * maps, 0).sum(axis=0)


@class_activation.mistake(
    "negative totals were made positive. They are evidence against the class: set them to 0."
)
def takes_magnitudes(maps: Array, grads: Array) -> Array:
    return np.abs(keeps_negatives(maps, grads))


@class_activation.mistake(
    "all the maps got one weight. Each has its own: the mean of its own gradient."
)
def one_weight(maps: Array, grads: Array) -> Array:
    return np.maximum(grads.mean() * maps.sum(axis=0), 0)


@class_activation.mistake(
    "the gradient was averaged over the channels. Average over each channel's pixels."
)
def averages_across_maps(maps: Array, grads: Array) -> Array:
    return np.maximum(grads.mean(axis=0) * maps.sum(axis=0), 0)


@class_activation.mistake(
    "an axis is gone. `np.max(a, 0)` reduces axis 0, while `np.maximum(a, 0)` compares each "
    "element with 0."
)
def reduces_with_max(maps: Array, grads: Array) -> Array:
    return np.max(keeps_negatives(maps, grads), 0)
