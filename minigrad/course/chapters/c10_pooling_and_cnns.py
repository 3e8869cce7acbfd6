"""The exercises on pooling, and on putting a convolutional network together."""

from __future__ import annotations

import itertools

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.autodiff import gradients
from minigrad.course.checks.cases import compare_cases, counting
from minigrad.course.checks.images import (
    LOOPS_OVER_IMAGES,
    LOOPS_OVER_PIXELS,
    geometries,
    refuse_slow_loops,
)
from minigrad.course.checks.numerics import HIDES_NAN, require_nan
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.executor import Executor
from minigrad.graph import Array, Node, Variable, constant
from minigrad.models import lenet
from minigrad.ops.pooling import (
    AvgPool2d,
    AvgUnpool,
    MaxPool2d,
    Pooling,
    read_window,
    route_to_winners,
    winning_positions,
)
from minigrad.ops.windows import Pair, Sliding, im2col

chapter = Chapter(
    "10_pooling_and_cnns",
    "Pooling and CNNs",
    imports="""import numpy as np
import minigrad as mg
from minigrad import nn, optim
from minigrad.ops.windows import im2col""",
)

TWO_BY_TWO, PADDED = read_window(2, 2, 0), read_window(3, 1, 1)
BLOCKS = np.array([[[[1.0, 3.0, 2.0, 0.0], [4.0, 2.0, 8.0, 6.0]]]])
TIED = np.array([[[[5.0, 5.0], [1.0, 5.0]]]])


def flatten_maps(maps: Node) -> Node:
    """Return a node with one row for each image in `maps`, a node of shape (N, C, H, W).

    A row holds all of channel 0 in reading order, then all of channel 1, and so on. In
    `maps.shape`, C, H and W are numbers, but N may be None. Build it with `mg.reshape`.
    """
    _, channels, height, width = maps.shape  # type: ignore[misc]
    return mg.reshape(maps, (-1, channels * height * width))  # type: ignore[operator]


def pool_and_differentiate() -> object:
    images = constant(BLOCKS)
    pooled = mg.max_pool2d(images, 2) + mg.avg_pool2d(images, 2)
    return Executor([pooled, *gradients(pooled, [images])]).run()


def random_poolings(trial: Trial, kind: type[Pooling]) -> list[tuple[Pooling, Array]]:
    """Return ops of one kind with random windows, each with images to pool."""
    return [
        (kind(kernel, Sliding(stride, (kernel[0] // 2, 0))), images)
        for images, kernel, stride in geometries(trial.rng)
    ]


def check_pooling(trial: Trial, kind: type[Pooling], border: str) -> None:
    """Check the `forward` of a pooling op. `border` says what its padding should do."""
    op, oblong = kind(*TWO_BY_TWO), kind(*read_window((2, 3), 1, 0))
    compare_cases(trial, [(op, BLOCKS), (op, trial.rng.normal(size=(2, 3, 4, 6)))])
    with trial.diagnosing(
        "it works for windows of 2 by 2, but a window may have any height and width."
    ):
        compare_cases(trial, [(oblong, BLOCKS)])
    with trial.diagnosing(f"it works until there is padding. {border}"):
        compare_cases(trial, [(kind(*PADDED), np.full((1, 1, 2, 2), n)) for n in (-9.0, -1e30)])
    compare_cases(trial, random_poolings(trial, kind))
    require_nan(trial, op, np.where(BLOCKS == 3, np.nan, BLOCKS))
    refuse_slow_loops(trial, lambda n, side: (op, np.ones((n, 1, 2 * side, 2 * side))))


@chapter.exercise(
    "max_pool",
    MaxPool2d.forward,
    kind="kernel",
    minutes=6,
    hints=[
        "`self.windows` does the sliding. Which two of its six axes run within one window?",
        "Pixels can be negative, and as negative as you like. Which value loses to all of them?",
        "Pad with `-np.inf`, and call `.max` with a tuple of the two kernel axes.",
    ],
    use=pool_and_differentiate,
)
def maxima(trial: Trial) -> None:
    """The largest pixel wins, padding never does, NaN shows, and no loop visits each window."""
    check_pooling(trial, MaxPool2d, "The border must lose to every pixel, however negative.")


@maxima.mistake("a border of zeros beats negative pixels. Pad with a value that can never win.")
def pads_with_zero(self: Pooling, images: Array) -> Array:
    return self.windows(images, 0).max(axis=(2, 3))


@maxima.mistake("a very negative border still beats some pixels. Only `-np.inf` beats none.")
def pads_with_little(self: Pooling, images: Array) -> Array:
    return self.windows(images, -1e9).max(axis=(2, 3))


@maxima.mistake("the last two axes go from window to window. Axes 2 and 3 run within one.")
def across_windows(self: Pooling, images: Array) -> Array:
    return self.windows(images, -np.inf).max(axis=(4, 5))


@maxima.mistake(HIDES_NAN)
def hides_nan(self: Pooling, images: Array) -> Array:
    return np.nanmax(self.windows(images, -np.inf), axis=(2, 3))


@maxima.mistake(LOOPS_OVER_IMAGES)
def pools_each_image(self: Pooling, images: Array) -> Array:
    return np.stack([each.max(axis=(1, 2)) for each in self.windows(images, -np.inf)])


@maxima.mistake(LOOPS_OVER_PIXELS)
def pools_each_window(self: Pooling, images: Array) -> Array:
    windows = self.windows(images, -np.inf)
    pooled = np.empty_like(windows[:, :, 0, 0])
    for r, s in np.ndindex(pooled.shape[2:]):
        pooled[:, :, r, s] = windows[..., r, s].max(axis=(2, 3))
    return pooled


@maxima.mistake("only one of a window's two axes was reduced.")
def one_kernel_axis(self: Pooling, images: Array) -> Array:
    return self.windows(images, -np.inf).max(axis=2)


@chapter.exercise(
    "winning_positions",
    winning_positions,
    kind="kernel",
    minutes=8,
    hints=[
        "`argmax` gives the position of the first largest element, but along one axis only.",
        "Merging two neighbouring axes with `reshape` numbers their elements in reading order.",
        "Reshape to (N, C, kh * kw, rows, columns), and take `argmax` along the merged axis.",
    ],
    use=pool_and_differentiate,
)
def winners(trial: Trial) -> None:
    """Positions count in reading order, the first of a tie wins, and no loop visits each window."""

    def check(*cases: tuple[Array, Pair, Pair]) -> None:
        for case in cases:
            windows = im2col(*case)
            positions = trial.call(windows)
            trial.compare(positions, winning_positions(windows))
            trial.require(positions.dtype.kind in "iu", "Positions should be integers, not floats.")

    check((BLOCKS, (2, 2), (2, 2)), (trial.rng.uniform(1, 9, (2, 3, 4, 6)), (2, 2), (2, 2)))
    with trial.diagnosing(
        "it works for square windows, but not for oblong ones. Each row of a window is kw long."
    ):
        check((BLOCKS, (2, 3), (1, 1)))
    with trial.diagnosing("it works until pixels tie. Then the lowest position wins."):
        check((TIED, (2, 2), (2, 2)))
    with trial.diagnosing(
        "it works for positive pixels, but the largest may be negative, and as negative as you "
        "like."
    ):
        check((-1 - BLOCKS, (2, 2), (2, 2)), (-1e30 * (1 + BLOCKS), (2, 2), (2, 2)))
    check(*[(images.round(), kernel, stride) for images, kernel, stride in geometries(trial.rng)])
    refuse_slow_loops(trial, lambda n, side: [np.ones((n, 1, 2, 2, side, side))])


def first_largest(windows: Array) -> Array:
    return windows.reshape(*windows.shape[:2], -1, *windows.shape[4:]).argmax(axis=2)


@winners.mistake("the positions count down the columns. Count along the rows: i * kw + j.")
def counts_down(windows: Array) -> Array:
    return first_largest(windows.swapaxes(2, 3))


@winners.mistake("the last pixel of a tie won. A later one must be strictly larger to take over.")
def last_wins(windows: Array) -> Array:
    return windows.shape[2] * windows.shape[3] - 1 - first_largest(windows[:, :, ::-1, ::-1])


@winners.mistake("`argmax` takes only one axis. Merge the window's two axes with `reshape` first.")
def searches_two_axes(windows: Array) -> Array:
    return windows.argmax(axis=(2, 3))  # type: ignore[call-overload]


@winners.mistake("these are the largest values. `argmax` says where they are.")
def gives_values(windows: Array) -> Array:
    return windows.max(axis=(2, 3))


@winners.mistake(LOOPS_OVER_IMAGES)
def searches_each_image(windows: Array) -> Array:
    return np.concatenate([first_largest(each[None]) for each in windows])


@winners.mistake(
    "`reshape` never moves an axis, so the merged axis must stay where the window's two axes were."
)
def merges_at_the_end(windows: Array) -> Array:
    return windows.reshape(*windows.shape[:2], *windows.shape[4:], -1).argmax(axis=-1)


@chapter.exercise(
    "route_to_winners",
    route_to_winners,
    kind="kernel",
    minutes=12,
    hints=[
        "As in `im2col`, deal with one place (i, j) at a time, in all the windows at once.",
        "`positions == 3` is True for just the windows that were won at position 3, and it has "
        "the same shape as `grad`.",
        "Make the result. For each i and j, set `windows[:, :, i, j]` to `grad` where `positions` "
        "equals the position of (i, j), and to 0 elsewhere. `np.where` does that.",
    ],
    use=pool_and_differentiate,
)
def routing(trial: Trial) -> None:
    """Each gradient goes to its winner alone, in any window, and no loop visits each window."""
    grad = np.array([[[[10.0, -20.0]]]])
    cases = [(grad, np.array([[[[2, 3]]]]), (2, 2)), (grad, np.array([[[[1, 0]]]]), (2, 2))]
    compare_cases(trial, cases)
    with trial.diagnosing(
        "it works for windows of 2 by 2, but a window may have any height and width. Each of its "
        "rows is kw long."
    ):
        compare_cases(
            trial, [(grad, np.array([[[[3, 2]]]]), kernel) for kernel in [(2, 3), (3, 2)]]
        )
    with trial.diagnosing(
        "it works for whole numbers, but loses fractions. Does your result hold integers, as "
        "`positions` does?"
    ):
        compare_cases(trial, [(grad / 8, np.array([[[[2, 3]]]]), (2, 2))])
    for drawn, kernel, _ in geometries(trial.rng):
        positions = trial.rng.integers(kernel[0] * kernel[1], size=drawn.shape)
        compare_cases(trial, [(drawn, positions, kernel)])
    require_nan(trial, grad * np.nan, np.array([[[[2, 3]]]]), (2, 2))
    refuse_slow_loops(
        trial, lambda n, side: (ones := np.ones((n, 1, side, side)), ones.astype(int), (2, 2))
    )


def routed(grad: Array, positions: Array, kernel: Pair) -> Array:
    places = counting(*kernel, 1, 1) - 1
    return grad[:, :, None, None] * (positions[:, :, None, None] == places)


@routing.mistake("the winners got 1, which is only the local slope. Multiply it by `grad`.")
def forgets_grad(grad: Array, positions: Array, kernel: Pair) -> Array:
    return routed(np.ones_like(grad), positions, kernel)


@routing.mistake("i and j are swapped. Pixel (i, j) has the position i * kw + j.")
def routes_down(grad: Array, positions: Array, kernel: Pair) -> Array:
    return routed(grad, positions, (kernel[1], kernel[0])).swapaxes(2, 3)


@routing.mistake("each row of a window is kw long, so the position is i * kw + j, not i * kh + j.")
def uses_height(grad: Array, positions: Array, kernel: Pair) -> Array:
    i, j = np.indices(kernel)[..., None, None]
    return grad[:, :, None, None] * (positions[:, :, None, None] == i * kernel[0] + j)


@routing.mistake(LOOPS_OVER_IMAGES)
def routes_each_image(grad: Array, positions: Array, kernel: Pair) -> Array:
    each = [routed(grad[[n]], positions[[n]], kernel) for n in range(len(grad))]
    return np.concatenate(each)


@routing.mistake("every pixel of a window got the gradient. Only the winner should.")
def pays_everyone(grad: Array, positions: Array, kernel: Pair) -> Array:
    return grad[:, :, None, None] * np.ones((*kernel, 1, 1))


@routing.mistake(
    "the position of pixel (i, j) was taken to be i + j. Each row before it holds kw pixels."
)
def adds_i_and_j(grad: Array, positions: Array, kernel: Pair) -> Array:
    i, j = np.indices(kernel)[..., None, None]
    return grad[:, :, None, None] * (positions[:, :, None, None] == i + j)


@chapter.exercise(
    "avg_pool",
    AvgPool2d.forward,
    kind="kernel",
    minutes=3,
    hints=[
        "This is `max_pool` with two changes.",
        "One is what you do with each window. The other is the value of the border.",
        "Pad with 0, and take the mean over the two kernel axes.",
    ],
    use=pool_and_differentiate,
)
def means(trial: Trial) -> None:
    """Each window gives its mean, padding counts as zeros, and no loop visits each window."""
    check_pooling(trial, AvgPool2d, "The border counts as pixels of value 0.")


@means.mistake("these are sums. Divide by the number of pixels in a window.")
def sums(self: Pooling, images: Array) -> Array:
    return self.windows(images, 0).sum(axis=(2, 3))


@means.mistake("a border of minus infinity suits a maximum, but swamps a mean. Pad with 0.")
def pads_with_infinity(self: Pooling, images: Array) -> Array:
    return self.windows(images, -np.inf).mean(axis=(2, 3))


@means.mistake(LOOPS_OVER_IMAGES)
def averages_each_image(self: Pooling, images: Array) -> Array:
    return np.stack([each.mean(axis=(1, 2)) for each in self.windows(images, 0)])


@means.mistake("the last two axes go from window to window. Axes 2 and 3 run within one.")
def between_windows(self: Pooling, images: Array) -> Array:
    return self.windows(images, 0).mean(axis=(4, 5))


@means.mistake(
    "the padding was left out of the mean, as `np.nanmean` would. It counts as pixels of value 0."
)
def skips_the_border(self: Pooling, images: Array) -> Array:
    return np.nanmean(self.windows(images, np.nan), axis=(2, 3))


@chapter.exercise(
    "avg_unpool",
    AvgUnpool.forward,
    kind="kernel",
    minutes=10,
    hints=[
        "If one pixel of a window grows by 1, by how much does the window's mean grow?",
        "Every pixel of a window gets the same fraction of that window's `grad`. "
        "`grad[:, :, None, None]` has six axes, two of which have size 1.",
        "Divide `grad` by kh * kw, give it the two kernel axes, and stretch those to kh and kw "
        "with `np.broadcast_to`. Hand the result to `self.fold`.",
    ],
    use=pool_and_differentiate,
)
def sharing(trial: Trial) -> None:
    """Gradients are shared equally, overlaps add up, and no loop visits each window."""
    op, grad = AvgUnpool(*TWO_BY_TWO), np.array([[[[8.0, -10.0]]]])
    compare_cases(trial, [(op, grad, BLOCKS)])
    with trial.diagnosing(
        "it works for separate windows of 2 by 2, but a window holds kh * kw pixels, and may "
        "overlap the next. `self.fold` adds up the overlaps."
    ):
        compare_cases(trial, [(AvgUnpool(*read_window((2, 3), 1, 0)), grad, BLOCKS)])
    for each, images in random_poolings(trial, AvgUnpool):
        drawn = trial.rng.normal(size=each.windows(images, 0)[:, :, 0, 0].shape)
        compare_cases(trial, [(each, drawn, images)])
    require_nan(trial, op, grad * np.nan, BLOCKS)
    refuse_slow_loops(
        trial,
        lambda n, side: (op, np.ones((n, 1, side, side)), np.ones((n, 1, 2 * side, 2 * side))),
    )


def repeated(grad: Array, kernel: Pair) -> Array:
    return grad[:, :, None, None] * np.ones((*kernel, 1, 1))


@sharing.mistake(
    "every pixel got the whole of `grad`. How far does one pixel move its window's mean?"
)
def gives_all(self: Pooling, grad: Array, images: Array) -> Array:
    return self.fold(repeated(grad, self.kernel), images)


@sharing.mistake("`fold` doesn't broadcast, so it saw windows of one pixel. Stretch them first.")
def one_pixel(self: Pooling, grad: Array, images: Array) -> Array:
    return self.fold(grad[:, :, None, None] / np.prod(self.kernel), images)


@sharing.mistake("a window needn't be square. It holds kh * kw pixels.")
def assumes_square(self: Pooling, grad: Array, images: Array) -> Array:
    return self.fold(repeated(grad / self.kernel[0] ** 2, self.kernel), images)


@sharing.mistake("these are still windows. Add them back into the shape of the images.")
def never_folds(self: Pooling, grad: Array, images: Array) -> Array:
    return repeated(grad / np.prod(self.kernel), self.kernel)


@sharing.mistake("the gradient was divided by one side of the window. It holds kh * kw pixels.")
def divides_by_a_side(self: Pooling, grad: Array, images: Array) -> Array:
    return self.fold(repeated(grad / self.kernel[0], self.kernel), images)


@chapter.exercise(
    "flatten_maps",
    flatten_maps,
    kind="study",
    minutes=5,
    hints=[
        "The elements are in the right order already. Only the shape has to change.",
        "One size in `mg.reshape` may be -1, for whatever is left. Which size don't you know?",
        "Unpack `maps.shape`, and reshape to -1 rows of C * H * W elements.",
    ],
)
def flattening(trial: Trial) -> None:
    """Each image becomes one row, in order, whether or not the size of the batch is known."""
    cases = [(counting(2, 2, 1, 3), 2), (counting(3, 1, 2, 2), None)]
    cases += [(images, None) for images, _, _ in geometries(trial.rng)]
    for images, batch in cases:
        maps = Variable("maps", shape=(batch, *images.shape[1:]))
        trial.compare_graphs(trial.call(maps), mg.flatten(maps), {maps: images})


@flattening.mistake("the whole batch became one row. Each image needs a row of its own.")
def merges_the_batch(maps: Node) -> Node:
    return mg.reshape(maps, -1)


@flattening.mistake("N may be None. Work out the length of a row, and let -1 stand for N.")
def reads_the_batch(maps: Node) -> Node:
    return mg.reshape(maps, (maps.shape[0], -1))  # type: ignore[index, arg-type]


@flattening.mistake("each channel became a row of its own. A row holds all of an image's channels.")
def row_for_each_map(maps: Node) -> Node:
    return mg.reshape(maps, (-1, np.prod(maps.shape[2:])))  # type: ignore[index, arg-type]


def layers_of(model: nn.Sequential) -> list[str]:
    return [type(layer).__name__ for layer in model]


@chapter.exercise(
    "lenet",
    lenet,
    kind="builder",
    minutes=12,
    hints=[
        "Follow one image through on paper. A 5 by 5 filter takes 4 off the length of a side, and "
        "pooling halves it.",
        "`nn.Conv2d(in_channels, filters, kernel_size)` takes as many channels as the convolution "
        "before it has filters. `nn.MaxPool2d(2)` and `nn.Flatten()` need no sizes.",
        "The side goes 28, 24, 12, 8, 4, so the first linear layer takes 16 maps of 4 by 4. List "
        "the twelve layers in `nn.Sequential`, ending with a `Linear`.",
    ],
    use=lenet,
)
def network(trial: Trial) -> None:
    """It has LeNet's layers and sizes, and with the same weights it gives the same scores."""
    model, expected = trial.call(), lenet()
    trial.require(isinstance(model, nn.Sequential), "The result should be an `nn.Sequential`.")
    kinds = itertools.zip_longest(layers_of(model), layers_of(expected), fillvalue="absent")
    for position, (kind, right) in enumerate(kinds):
        problem = f"Layer {position}, counting from 0, is {kind}, but should be {right}."
        with trial.diagnosing(
            "a layer is missing, extra, out of place or of another kind. Go through the "
            "docstring's list, one layer at a time."
        ):
            trial.require(kind == right, problem, actual=model)
    images = trial.rng.random((2, 1, 28, 28), np.float32)
    for position, (layer, wanted) in enumerate(zip(model, expected, strict=True)):
        shapes = [[parameter.shape for parameter in each.parameters()] for each in (layer, wanted)]
        what = f"In layer {position}, counting from 0, the list of the parameters' shapes"
        with trial.diagnosing(
            f"the layers are of the right kinds, but look at the arguments of {layer!r}."
        ):
            trial.compare(shapes[0], shapes[1], what)
        wanted.load_state_dict(layer.state_dict())
        actual, images = layer(images), wanted(images)
        problem = f"Layer {position}, counting from 0, doesn't compute what it should."
        is_same = actual.shape == images.shape and np.allclose(actual, images, atol=1e-5)
        with trial.diagnosing(f"look at the window, the stride and the padding of {layer!r}."):
            trial.require(is_same, problem, wanted, layer)
    is_new = set(model.parameters()).isdisjoint(trial.call().parameters())
    trial.require(is_new, "Two calls share their parameters. Make the layers inside the function.")


def lenet_with(channels: int = 6, features: int = 256) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, filters in [(1, 6), (channels, 16)]:
        layers += [nn.Conv2d(inputs, filters, 5), nn.ReLU(), nn.MaxPool2d(2)]
    layers.append(nn.Flatten())
    for inputs, outputs in [(features, 120), (120, 84)]:
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(84, 10))


@network.mistake(
    "the last layer should be linear. The loss takes raw scores, and does the softmax."
)
def ends_in_softmax() -> nn.Sequential:
    return nn.Sequential(*lenet_with(), nn.Softmax(1))


@network.mistake("the last layer takes no ReLU. A score must be free to go below zero.")
def ends_in_relu() -> nn.Sequential:
    return nn.Sequential(*lenet_with(), nn.ReLU())


@network.mistake(
    "the first linear layer expects maps of 5 by 5. Follow a side of 28 pixels through both "
    "convolutions and both poolings."
)
def miscounts() -> nn.Sequential:
    return lenet_with(features=400)


@network.mistake("the second convolution reads the first one's maps, so it takes 6 channels.")
def reads_one_channel() -> nn.Sequential:
    return lenet_with(channels=1)
