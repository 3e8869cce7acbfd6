"""The exercises on sliding filters over images, and on the gradients of doing so."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np

from minigrad import ops
from minigrad.autodiff import gradients
from minigrad.course.checks.cases import compare_cases, counting
from minigrad.course.checks.images import (
    LOOPS_OVER_IMAGES,
    LOOPS_OVER_PIXELS,
    ONE_STRIDE,
    STRIDES,
    geometries,
    refuse_slow_loops,
)
from minigrad.course.checks.numerics import require_nan
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.executor import Executor
from minigrad.graph import Array, constant
from minigrad.ops.convolution import apply_filters, filter_gradient
from minigrad.ops.windows import Pair, col2im, im2col, output_size, pad_images

chapter = Chapter(
    "09_convolution",
    "Convolution",
    imports="""import numpy as np
import minigrad as mg
from minigrad import nn, optim
from minigrad.ops.windows import output_size""",
)


def slide_filter(image: Array, weights: Array) -> Array:
    """Slide `weights`, of shape (kh, kw), over `image`, of shape (H, W), one pixel at a time.

    Return a 2-D array of floats with one element for each place at which the filter lies wholly
    inside the image: the sum of each weight times the pixel under it. Loops are welcome.
    """
    kh, kw = weights.shape
    result = np.zeros((image.shape[0] - kh + 1, image.shape[1] - kw + 1))
    for r, s in np.ndindex(result.shape):
        result[r, s] = np.sum(image[r : r + kh, s : s + kw] * weights)
    return result


def conv_by_loops(images: Array, weight: Array, stride: Pair) -> Array:
    """Convolve `images`, of shape (N, C, H, W), with the filters in `weight`: (F, C, kh, kw).

    `stride` is a pair: the step down, then the step across. There is no padding and no bias.
    Return an array of floats with shape (N, F, rows, columns). Loops are welcome.
    """
    filters, _, kh, kw = weight.shape
    rows = output_size(images.shape[2], kh, stride[0], 0)
    columns = output_size(images.shape[3], kw, stride[1], 0)
    maps = np.zeros((len(images), filters, rows, columns))
    for n, f, r, s in np.ndindex(maps.shape):
        top, left = r * stride[0], s * stride[1]
        maps[n, f, r, s] = np.sum(images[n, :, top : top + kh, left : left + kw] * weight[f])
    return maps


def windows_of(images: Array, kernel: Sequence[int], stride: Pair) -> Array:
    """Do the work of `im2col` another way, since known mistakes may not call the reference."""
    every = np.lib.stride_tricks.sliding_window_view(images, tuple(kernel), (2, 3))  # type: ignore[call-overload]
    return every[:, :, :: stride[0], :: stride[1]].transpose(0, 1, 4, 5, 2, 3).copy()


def convolved(images: Array, weight: Array, stride: Pair) -> Array:
    return np.einsum("ncijrs,fcij->nfrs", windows_of(images, weight.shape[2:], stride), weight)


def slid(image: Array, weights: Array) -> Array:
    return convolved(image[None, None], weights[None, None], (1, 1))[0, 0]


def bordered(images: Array, padding: Pair, fill: float) -> Array:
    return np.pad(images, [(n, n) for n in (0, 0, *padding)], constant_values=fill)


def scattered(windows: Array, size: Pair, stride: Pair) -> Array:
    images, (i, j, r, s) = np.zeros((*windows.shape[:2], *size)), np.indices(windows.shape[2:])
    np.add.at(images, (..., r * stride[0] + i, s * stride[1] + j), windows)  # type: ignore[arg-type]
    return images


def convolve_and_differentiate() -> object:
    images, weight = constant(counting(1, 1, 3, 3)), constant(counting(1, 1, 2, 2))
    maps = ops.conv2d(images, weight, padding=1)
    return Executor([maps, *gradients(maps, [images, weight])]).run()


@chapter.exercise(
    "slide_filter",
    slide_filter,
    kind="study",
    minutes=10,
    hints=[
        "Start with the shape of the result. In how many places do 3 weights fit along 5 pixels?",
        "The window whose top left corner is at (r, s) is a slice of the image with the same shape "
        "as the weights.",
        "Make zeros with H - kh + 1 rows and W - kw + 1 columns. For each row and column, slice "
        "out the window, multiply it by the weights element by element, and store the sum.",
    ],
)
def sliding(trial: Trial) -> None:
    """Square and oblong filters give the right sums, up to the size of the whole image."""
    cases = [(counting(3, 3), np.array([[1.0, 0.0], [2.0, -1.0]]))]
    compare_cases(trial, [*cases, (counting(4, 4) ** 2, counting(3, 3))], pictures=True)
    with trial.diagnosing(
        "it works for squares, but not when height and width differ. Is one used in place of the "
        "other?"
    ):
        cases = [(counting(2, 4), np.array([[-2.0, 1.0]])), (counting(2, 3), counting(2, 3))]
        compare_cases(trial, cases, pictures=True)
    with trial.diagnosing(
        "it works for whole numbers, but loses fractions. Does your result hold integers?"
    ):
        compare_cases(trial, [(counting(2, 2), np.array([[0.25]]))], pictures=True)
    for images, kernel, _ in geometries(trial.rng):
        compare_cases(trial, [(images[0, 0], trial.rng.normal(size=kernel))], pictures=True)


@sliding.mistake("the filter was turned round. Weight (i, j) multiplies pixel (r + i, s + j).")
def flips(image: Array, weights: Array) -> Array:
    return slid(image, weights[::-1, ::-1])


@sliding.mistake("the last place is missing. A filter of k fits in size - k + 1 places.")
def stops_early(image: Array, weights: Array) -> Array:
    return slid(image, weights)[:-1, :-1]


@sliding.mistake("`@` is a matrix product. Use `*`, so each weight meets only the pixel under it.")
def multiplies_matrices(image: Array, weights: Array) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(image, weights.shape)
    return np.array([[np.sum(window @ weights) for window in row] for row in windows])


@sliding.mistake("the products were averaged. Add them up.")
def takes_the_mean(image: Array, weights: Array) -> Array:
    return slid(image, weights) / weights.size


@sliding.mistake("the pixels were added up without their weights.")
def ignores_weights(image: Array, weights: Array) -> Array:
    return slid(image, np.ones_like(weights))


@sliding.mistake(
    "`np.dot` of two tables is a matrix product. Use `*`, so each weight meets only the pixel "
    "under it."
)
def takes_dot_products(image: Array, weights: Array) -> Array:
    windows = np.lib.stride_tricks.sliding_window_view(image, weights.shape)
    return np.array([[np.dot(window, weights).sum() for window in row] for row in windows])


@chapter.exercise(
    "output_size",
    output_size,
    kind="builder",
    minutes=6,
    hints=[
        "Put the first window at the very start. How many pixels lie beyond its far end?",
        "Each further window needs `stride` more of those pixels. Part of a step is no use.",
        "Add the padding of both ends to the size, take away the kernel, divide by the stride with "
        "`//`, and count the first window too.",
    ],
    use=convolve_and_differentiate,
)
def sizing(trial: Trial) -> None:
    """The count is right for many sizes, kernels, strides and paddings, with pixels left over."""

    def check(*cases: Sequence[int]) -> None:
        for case in cases:
            count, expected = trial.call(*case), output_size(*case)
            is_whole = isinstance(count, int | np.integer)
            trial.require(is_whole, "The result should be an integer.", expected, count)
            trial.compare(count, expected)

    sizes, kernels = [5, 6, int(trial.rng.integers(7, 300))], [3, 1, 2, 5]
    check(*itertools.product(sizes, kernels, [1], [0]))
    with trial.diagnosing("it works without padding. The padding is added at both ends."):
        check((5, 3, 1, 1), (1, 3, 1, 1), *itertools.product(sizes, kernels, [1], [2]))
    with trial.diagnosing(
        "it works with a stride of 1, but not with a larger one. The first window takes no step, "
        "each further one takes a whole stride, and part of a stride is no use."
    ):
        check((7, 3, 2, 0), (8, 3, 2, 0), *itertools.product(sizes, kernels, [3], [0, 2]))


@sizing.mistake("you counted the steps. There is one more window than there are steps.")
def counts_steps(size: int, kernel: int, stride: int, padding: int) -> int:
    return (size + 2 * padding - kernel) // stride


@sizing.mistake("padding is added at both ends, so it counts twice.")
def pads_once(size: int, kernel: int, stride: int, padding: int) -> int:
    return (size + padding - kernel) // stride + 1


@sizing.mistake("`/` gives a float. `//` rounds down, which also drops the pixels left over.")
def divides_exactly(size: int, kernel: int, stride: int, padding: int) -> float:
    return (size + 2 * padding - kernel) / stride + 1


@sizing.mistake("the first window takes no step, so add the 1 after dividing by the stride.")
def adds_first(size: int, kernel: int, stride: int, padding: int) -> int:
    return (size + 2 * padding - kernel + 1) // stride


@sizing.mistake("the padding was left out. It makes the axis longer.")
def ignores_padding(size: int, kernel: int, stride: int, padding: int) -> int:
    return (size - kernel) // stride + 1


@sizing.mistake(
    "the division was rounded up, which counts a window that doesn't fit. Pixels left over are "
    "dropped."
)
def rounds_up(size: int, kernel: int, stride: int, padding: int) -> int:
    return -(-(size + 2 * padding - kernel) // stride) + 1


@chapter.exercise(
    "pad_images",
    pad_images,
    kind="kernel",
    minutes=6,
    hints=[
        "It is easier to put a picture in a frame than to build a frame around a picture.",
        "`np.full(shape, fill, images.dtype)` makes the larger array. Only its last two axes grow.",
        "Assign `images` to a slice of the larger array that starts at the padding and is as long "
        "as the image. Beware that `p:-p` is empty when p is 0.",
    ],
    use=convolve_and_differentiate,
)
def padding(trial: Trial) -> None:
    """Borders of any width and value are right, and no loop visits each image or pixel."""
    small = counting(1, 1, 2, 2)
    compare_cases(trial, [(small, (1, 1), 0.0), (counting(2, 3, 2, 2), (2, 2), 0.0)])
    with trial.diagnosing(
        "it works while rows and columns are alike. The first of the pair is for above and below, "
        "and the second for left and right."
    ):
        compare_cases(trial, [(small, (1, 2), 0.0), (counting(1, 1, 2, 3), (1, 1), 0.0)])
    with trial.diagnosing(
        "it works until a padding is 0. Note that the slice `p:-p` is empty then."
    ):
        compare_cases(trial, [(small, (0, 1), 0.0), (small, (3, 0), 0.0), (small, (0, 0), 0.0)])
    with trial.diagnosing(
        "it works with a border of zeros, but the border should hold `fill`, which may even be "
        "-inf."
    ):
        compare_cases(trial, [(small, (1, 1), 0.5), (-small, (1, 1), -np.inf)])
    with trial.diagnosing(
        "it works until `fill` is an integer and the pixels have fractions. The result needs the "
        "dtype of `images`."
    ):
        compare_cases(trial, [(small + 0.5, (1, 1), 0)])
    compare_cases(trial, [(images, border, 0) for images, border, _ in geometries(trial.rng)])
    require_nan(trial, small * np.nan, (1, 1), 0.0)
    refuse_slow_loops(trial, lambda n, side: (np.ones((n, 1, side, side)), (1, 1), 0.0))


@padding.mistake("the border is always 0. It should be `fill`: max pooling will need that.")
def ignores_fill(images: Array, padding: Pair, fill: float) -> Array:
    return bordered(images, padding, 0)


@padding.mistake(
    "the pixels lost their fractions. `np.full(shape, 0)` makes an array of integers, "
    "so give it `dtype=images.dtype`."
)
def takes_the_type_of_fill(images: Array, padding: Pair, fill: float) -> Array:
    return bordered(images, padding, fill).astype(type(fill))


@padding.mistake("the pair means (rows, columns), each on both sides, and not (before, after).")
def before_and_after(images: Array, padding: Pair, fill: float) -> Array:
    return np.pad(images, [(0, 0), (0, 0), padding, padding], constant_values=fill)


@padding.mistake("`p:-p` is empty when p is 0. End the slice at `p + size` instead.")
def negative_zero(images: Array, padding: Pair, fill: float) -> Array:
    padded = np.full_like(bordered(images, padding, fill), fill)
    padded[:, :, padding[0] : -padding[0], padding[1] : -padding[1]] = images
    return padded


@padding.mistake("the batch and channel axes were padded too. Only the last two axes should grow.")
def pads_every_axis(images: Array, padding: Pair, fill: float) -> Array:
    return np.pad(images, padding, constant_values=fill)


@padding.mistake("the image grew by the padding only once. It is added on both sides.")
def pads_one_side(images: Array, padding: Pair, fill: float) -> Array:
    return bordered(images, padding, fill)[:, :, padding[0] :, padding[1] :]


@padding.mistake("the pair was read the wrong way round. Rows come first, and then columns.")
def swaps_the_pair(images: Array, padding: Pair, fill: float) -> Array:
    return bordered(images, (padding[1], padding[0]), fill)


@padding.mistake("the frame is there, but the image was never copied into it.")
def forgets_the_image(images: Array, padding: Pair, fill: float) -> Array:
    return np.full_like(bordered(images, padding, fill), fill)


@chapter.exercise(
    "conv_by_loops",
    conv_by_loops,
    kind="study",
    minutes=12,
    hints=[
        "Each element of the result needs one image, one filter and one window. `output_size` "
        "gives the number of rows and of columns.",
        "The window in row r starts at pixel r * stride[0]. It takes in every channel, so it has "
        "the same shape as one filter: (C, kh, kw).",
        "Loop over n, f, r and s. Slice the window from image n, with `:` for the channels, "
        "multiply it by filter f, and sum over everything.",
    ],
)
def looping(trial: Trial) -> None:
    """Batches, channels, several filters and strides that differ by axis all come out right."""
    compare_cases(trial, [(counting(1, 1, 3, 3), counting(1, 1, 2, 2), (1, 1))])
    with trial.diagnosing(
        "it works for one channel, but not for several. A filter adds up all of its channels."
    ):
        compare_cases(trial, [(counting(1, 2, 2, 2), counting(1, 2, 2, 2), (1, 1))])
    with trial.diagnosing(
        "it works for one image and one filter, but not for several. Each pair of them gives a map "
        "of its own."
    ):
        compare_cases(trial, [(counting(2, 1, 2, 2), counting(3, 1, 2, 2), (1, 1))])
    with trial.diagnosing(
        "it works for squares, but not when height and width differ. Is one used in place of the "
        "other?"
    ):
        compare_cases(trial, [(counting(1, 1, 2, 4), counting(1, 1, 1, 2), (1, 1))])
    with trial.diagnosing(STRIDES):
        compare_cases(trial, [(counting(1, 1, 4, 5), counting(1, 1, 2, 2), (2, 2))])
    with trial.diagnosing(ONE_STRIDE):
        compare_cases(trial, [(counting(1, 1, 3, 6), counting(1, 1, 1, 2), (1, 3))])
    for images, kernel, stride in geometries(trial.rng):
        compare_cases(
            trial, [(images, trial.rng.normal(size=(2, images.shape[1], *kernel)), stride)]
        )


@looping.mistake(
    "only the last channel counts. Did each one overwrite the one before? A filter adds up all of "
    "its channels."
)
def last_channel(images: Array, weight: Array, stride: Pair) -> Array:
    return convolved(images[:, -1:], weight[:, -1:], stride)


@looping.mistake("the windows moved one pixel at a time. Row r starts at pixel r * stride[0].")
def takes_small_steps(images: Array, weight: Array, stride: Pair) -> Array:
    rows, columns = convolved(images, weight, stride).shape[2:]
    return convolved(images, weight, (1, 1))[:, :, :rows, :columns]


@looping.mistake(ONE_STRIDE)
def one_stride(images: Array, weight: Array, stride: Pair) -> Array:
    return convolved(images, weight, (stride[0], stride[0]))


@looping.mistake("only the first channel counts. A filter adds up all of its channels.")
def first_channel(images: Array, weight: Array, stride: Pair) -> Array:
    return convolved(images[:, :1], weight[:, :1], stride)


@looping.mistake(
    "the filter was turned round. Weight (i, j) multiplies pixel (i, j) of the window."
)
def turns_the_filter(images: Array, weight: Array, stride: Pair) -> Array:
    return convolved(images, weight[:, :, ::-1, ::-1], stride)


@chapter.exercise(
    "im2col",
    im2col,
    kind="kernel",
    minutes=20,
    hints=[
        "Fix i and j. Which rows of the image supply pixel (i, j) to the windows in rows 0, 1, 2?",
        "They are rows i, i + stride[0], i + 2 * stride[0] and so on: a slice with a step. It may "
        "run on past the last window, so it has to be cut to the right length.",
        "Find rows and columns with `output_size`, and make an empty result. For each i and j, "
        "slice the images from i and from j in steps of the stride, keep the first `rows` and "
        "`columns` of that, and assign it to `windows[:, :, i, j]`.",
    ],
    use=convolve_and_differentiate,
)
def unfolding(trial: Trial) -> None:
    """Every window is in its place, for any geometry, and no loop visits each image or window."""
    cases = [(counting(1, 1, 2, 4), (2, 2), (1, 1)), (counting(2, 2, 4, 4), (2, 3), (1, 1))]
    compare_cases(trial, cases)
    with trial.diagnosing(STRIDES):
        compare_cases(trial, [(counting(1, 1, 4, 4), (2, 2), (2, 2))])
    with trial.diagnosing(
        "it works until pixels are left over at the far end. A slice with a step may then run on "
        "past the last window."
    ):
        compare_cases(trial, [(counting(1, 1, 2, 5), (2, 2), (2, 2))])
    compare_cases(trial, [(counting(1, 1, 3, 6), (1, 2), (1, 3)), *geometries(trial.rng)])
    with trial.diagnosing(
        "it works until a pixel is -inf, as a border may be. Copy the pixels, with no arithmetic: "
        "0 times infinity is NaN."
    ):
        compare_cases(trial, [(np.array([[[[-np.inf, 1.0, 2.0]]]]), (1, 2), (1, 1))])
    require_nan(trial, np.full((1, 1, 1, 1), np.nan), (1, 1), (1, 1))
    refuse_slow_loops(trial, lambda n, side: (np.ones((n, 1, side + 1, side + 1)), (2, 2), (1, 1)))


@unfolding.mistake("the axes are in another order. The kernel's two come before rows and columns.")
def kernel_last(images: Array, kernel: Pair, stride: Pair) -> Array:
    return windows_of(images, kernel, stride).transpose(0, 1, 4, 5, 2, 3)


@unfolding.mistake("the slices have no step, so the windows are one pixel apart at any stride.")
def has_no_step(images: Array, kernel: Pair, stride: Pair) -> Array:
    rows, columns = windows_of(images, kernel, stride).shape[4:]
    return windows_of(images, kernel, (1, 1))[..., :rows, :columns]


@unfolding.mistake(
    "a slice of the image is larger than its place in the result. It runs on past the last window, "
    "so cut it to the number of rows and columns."
)
def runs_on(images: Array, kernel: Pair, stride: Pair) -> Array:
    windows = windows_of(images, kernel, stride)
    for i, j in np.ndindex(kernel):
        windows[:, :, i, j] = images[:, :, i :: stride[0], j :: stride[1]]
    return windows


@unfolding.mistake(LOOPS_OVER_IMAGES)
def unfolds_each_image(images: Array, kernel: Pair, stride: Pair) -> Array:
    return np.concatenate([windows_of(image[None], kernel, stride) for image in images])


@unfolding.mistake(
    "the values are right, but a Python loop visits each window, which is too slow for training. "
    "Loop over i and j instead, and copy pixel (i, j) of all the windows with one slice."
)
def copies_each_window(images: Array, kernel: Pair, stride: Pair) -> Array:
    windows = windows_of(images, kernel, stride)
    for r, s in np.ndindex(windows.shape[4:]):
        corner = images[:, :, r * stride[0] :, s * stride[1] :]
        windows[..., r, s] = corner[:, :, : kernel[0], : kernel[1]]
    return windows


@unfolding.mistake("the strides are swapped. `stride[0]` goes down, and `stride[1]` across.")
def swaps_the_strides(images: Array, kernel: Pair, stride: Pair) -> Array:
    return windows_of(images, kernel, (stride[1], stride[0]))


@unfolding.mistake(ONE_STRIDE)
def takes_one_stride(images: Array, kernel: Pair, stride: Pair) -> Array:
    return windows_of(images, kernel, (stride[0], stride[0]))


@chapter.exercise(
    "apply_filters",
    apply_filters,
    kind="kernel",
    minutes=10,
    hints=[
        "The sum runs over three axes: C, kh and kw. A matrix product sums over one.",
        "Those three stand side by side, and in the same order, in both arrays, so `reshape` can "
        "merge them. Rows and columns can be merged too.",
        "Reshape the weights to (F, C * kh * kw) and the windows to (N, C * kh * kw, rows * "
        "columns). `@` repeats the product for each image. Then split the last axis again.",
    ],
    use=convolve_and_differentiate,
)
def filtering(trial: Trial) -> None:
    """Each filter meets each window of each image, and no loop visits each image or window."""
    compare_cases(trial, [(counting(1, 1, 2, 2, 1, 3), counting(1, 1, 2, 2))])
    with trial.diagnosing(
        "it works for one channel and one filter, but not for several. `reshape` never moves an "
        "axis, so merge only axes that are neighbours."
    ):
        compare_cases(trial, [(counting(1, 2, 1, 2, 1, 3), counting(2, 2, 1, 2))])
    with trial.diagnosing(
        "it works for one image, but not for a batch. The batch axis must stay first, and apart "
        "from the others."
    ):
        compare_cases(trial, [(counting(2, 2, 1, 2, 1, 3), counting(3, 2, 1, 2))])
    for images, kernel, stride in geometries(trial.rng):
        weight = trial.rng.normal(size=(4, images.shape[1], *kernel))
        compare_cases(trial, [(im2col(images, kernel, stride), weight)])
    weight = counting(2, 1, 2, 2)
    require_nan(trial, np.full((1, 1, 2, 2, 1, 1), np.nan), weight)
    refuse_slow_loops(trial, lambda n, side: (np.ones((n, 1, 2, 2, side, side)), weight))


@filtering.mistake("the maps are still flat. Split the last axis into rows and columns again.")
def stays_flat(windows: Array, weight: Array) -> Array:
    return np.einsum("ncijrs,fcij->nfrs", windows, weight).reshape(len(windows), len(weight), -1)


@filtering.mistake(
    "`reshape` never reorders elements, so it can't make a window into a row. "
    "Keep the windows as columns, and put the weights on the left of `@`."
)
def reshapes_to_rows(windows: Array, weight: Array) -> Array:
    product = windows.reshape(-1, weight[0].size) @ weight.reshape(len(weight), -1).T
    return product.reshape(len(windows), len(weight), *windows.shape[4:])


@filtering.mistake(LOOPS_OVER_IMAGES)
def filters_each_image(windows: Array, weight: Array) -> Array:
    return np.stack([np.tensordot(weight, of_image, 3) for of_image in windows])


@filtering.mistake("the filters' axis comes before the images'. The batch axis stays first.")
def filters_first(windows: Array, weight: Array) -> Array:
    return np.einsum("ncijrs,fcij->fnrs", windows, weight)


@filtering.mistake("the filters' axis comes last. It belongs just after the batch axis.")
def filters_last(windows: Array, weight: Array) -> Array:
    return np.einsum("ncijrs,fcij->nrsf", windows, weight)


@filtering.mistake("the last axis was split as (columns, rows). Rows come first.")
def swaps_rows_and_columns(windows: Array, weight: Array) -> Array:
    return stays_flat(windows, weight).reshape(len(windows), len(weight), *windows.shape[:3:-1])


@chapter.exercise(
    "filter_gradient",
    filter_gradient,
    kind="kernel",
    minutes=12,
    hints=[
        "For one image the result was Y = W @ X. What was the gradient of W in chapter 5?",
        "It is G @ X.T, with G of shape (F, rows * columns). Every image used the same weights, "
        "so their gradients add up.",
        "Reshape the windows as in `apply_filters`, and `grad` to (N, F, rows * columns). Swap the "
        "windows' last two axes, multiply, sum over the batch, and reshape to (F, C, kh, kw).",
    ],
    use=convolve_and_differentiate,
)
def weighing(trial: Trial) -> None:
    """Each weight collects from every window of every image, and no loop visits each of those."""
    compare_cases(trial, [(counting(1, 1, 2, 2, 1, 3), counting(1, 1, 1, 3))])
    with trial.diagnosing(
        "it works for one image, but not for a batch. The images share the weights, so their "
        "gradients add up."
    ):
        compare_cases(trial, [(counting(2, 1, 1, 2, 1, 2), counting(2, 1, 1, 2))])
    with trial.diagnosing(
        "it works for one channel and one filter, but not for several. The filters' axis comes "
        "first, and `reshape` never moves an axis."
    ):
        compare_cases(trial, [(counting(2, 2, 1, 2, 1, 2), counting(2, 3, 1, 2))])
    for images, kernel, stride in geometries(trial.rng):
        windows = im2col(images, kernel, stride)
        grad = trial.rng.normal(size=(len(images), 4, *windows.shape[4:]))
        compare_cases(trial, [(windows, grad)])
    require_nan(trial, np.ones((1, 1, 2, 2, 1, 1)), np.full((1, 1, 1, 1), np.nan))
    refuse_slow_loops(
        trial, lambda n, side: (np.ones((n, 1, 2, 2, side, side)), np.ones((n, 2, side, side)))
    )


@weighing.mistake("the batch was averaged. Sum it: any mean in the loss is already in `grad`.")
def averages(windows: Array, grad: Array) -> Array:
    return np.einsum("ncijrs,nfrs->fcij", windows, grad) / len(grad)


@weighing.mistake("the batch axis is still there. The images share the weights, so sum over it.")
def keeps_the_batch(windows: Array, grad: Array) -> Array:
    return np.einsum("ncijrs,nfrs->nfcij", windows, grad)


@weighing.mistake("`reshape` doesn't transpose. Merge axes first, then use `swapaxes`.")
def reshapes_to_transpose(windows: Array, grad: Array) -> Array:
    n, filters, rows, columns = grad.shape
    product = grad.reshape(n, filters, -1) @ windows.reshape(n, rows * columns, -1)
    return product.sum(axis=0).reshape(filters, *windows.shape[1:4])


@weighing.mistake(LOOPS_OVER_IMAGES)
def weighs_each_image(windows: Array, grad: Array) -> Array:
    return np.sum(
        [np.einsum("cijrs,frs->fcij", x, g) for x, g in zip(windows, grad, strict=True)], axis=0
    )


@weighing.mistake("each filter's gradient is still one row. Give it the shape of a filter.")
def leaves_it_flat(windows: Array, grad: Array) -> Array:
    return np.einsum("ncijrs,nfrs->fcij", windows, grad).reshape(grad.shape[1], -1)


@weighing.mistake("only the first image counts. Every image used the weights, so add up them all.")
def first_image_only(windows: Array, grad: Array) -> Array:
    return np.einsum("cijrs,frs->fcij", windows[0], grad[0])


@chapter.exercise(
    "col2im",
    col2im,
    kind="kernel",
    minutes=12,
    hints=[
        "Look at your `im2col`. The same slices serve here, with the numbers going the other way.",
        "Start from zeros of shape (N, C, H, W). Windows overlap, so a pixel may be paid many "
        "times, and must keep it all.",
        "Read kh, kw, rows and columns from `windows.shape`. For each i and j, take the slice of "
        "the result that `im2col` would read, and add `windows[:, :, i, j]` to it with `+=`.",
    ],
    use=convolve_and_differentiate,
)
def folding(trial: Trial) -> None:
    """It is the adjoint of `im2col`, with overlaps and gaps, and no loop visits each window."""
    cases = [(counting(1, 1, 2, 2, 1, 2), (2, 3), (1, 1))]
    compare_cases(trial, [*cases, (counting(2, 2, 2, 3, 3, 2), (4, 4), (1, 1))])
    with trial.diagnosing(STRIDES):
        compare_cases(trial, [(counting(1, 1, 2, 2, 2, 2), (4, 4), (2, 2))])
    with trial.diagnosing(
        "it works until pixels are left over at the far end. They stay 0, and the result still has "
        "the given `size`."
    ):
        compare_cases(trial, [(counting(1, 1, 2, 2, 1, 2), (3, 5), (2, 2))])
    compare_cases(trial, [(counting(1, 1, 1, 2, 2, 2), (2, 6), (1, 3))])
    for images, kernel, stride in geometries(trial.rng):
        windows = trial.rng.normal(size=im2col(images, kernel, stride).shape)
        compare_cases(trial, [(windows, images.shape[2:], stride)])
    require_nan(trial, np.full((1, 1, 1, 1, 1, 1), np.nan), (1, 1), (1, 1))
    refuse_slow_loops(
        trial, lambda n, side: (np.ones((n, 1, 2, 2, side, side)), (side + 1, side + 1), (1, 1))
    )


@folding.mistake("where windows overlap, one replaced another. Add with `+=`, don't assign.")
def assigns(windows: Array, size: Pair, stride: Pair) -> Array:
    images, (rows, columns) = np.zeros((*windows.shape[:2], *size)), windows.shape[4:]
    for i, j in np.ndindex(windows.shape[2:4]):
        images[:, :, i :: stride[0], j :: stride[1]][:, :, :rows, :columns] = windows[:, :, i, j]
    return images


@folding.mistake("overlaps were averaged, which would undo `im2col`. Its gradient is the sum.")
def inverts(windows: Array, size: Pair, stride: Pair) -> Array:
    copies = scattered(np.ones_like(windows), size, stride)
    return scattered(windows, size, stride) / np.maximum(copies, 1)


@folding.mistake("the slices have no step, so the windows land one pixel apart at any stride.")
def lands_too_close(windows: Array, size: Pair, stride: Pair) -> Array:
    return scattered(windows, size, (1, 1))


@folding.mistake(LOOPS_OVER_PIXELS)
def adds_each_window(windows: Array, size: Pair, stride: Pair) -> Array:
    images = np.zeros((*windows.shape[:2], *size))
    for r, s in np.ndindex(windows.shape[4:]):
        corner = images[:, :, r * stride[0] :, s * stride[1] :]
        corner[:, :, : windows.shape[2], : windows.shape[3]] += windows[..., r, s]
    return images


@folding.mistake(
    "the result is all zeros. Were the windows added to a copy? Add them into a slice of the "
    "result itself, in place."
)
def adds_to_a_copy(windows: Array, size: Pair, stride: Pair) -> Array:
    return np.zeros((*windows.shape[:2], *size))


@folding.mistake(
    "a slice of the result is larger than the windows that go into it. It runs on past the last "
    "window, so cut it to the number of rows and columns."
)
def overruns(windows: Array, size: Pair, stride: Pair) -> Array:
    images = np.zeros((*windows.shape[:2], *size))
    for i, j in np.ndindex(windows.shape[2:4]):
        images[:, :, i :: stride[0], j :: stride[1]] += windows[:, :, i, j]
    return images
