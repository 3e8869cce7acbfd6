"""The exercises on what lets a deep network learn: batch norm, shortcuts and dropout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.gradient_rules import compare_backward
from minigrad.course.checks.numerics import float32, require_nan
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.executor import Feeds
from minigrad.graph import Array, Node, Variable
from minigrad.models import BasicBlock, resnet
from minigrad.nn import normalization
from minigrad.nn.dropout import dropout as reference_dropout
from minigrad.ops import mean
from minigrad.ops.effects import random_mask

chapter = Chapter(
    "12_going_deep",
    "Going deep",
    imports="""import numpy as np
import minigrad as mg
from minigrad import nn, optim
from minigrad.ops import mean, random_mask""",
)


def gradient_sizes(loss: Node, nodes: Sequence[Node], feeds: Feeds) -> list[float]:
    """Return a list with the size of the gradient of `loss` at each of the `nodes`, in order.

    The size of an array is the root of the mean of its squares. `feeds` holds the values of the
    graph's variables.
    """
    grads = mg.Executor(mg.gradients(loss, nodes)).run(feeds)
    return [float(np.sqrt(np.mean(grad**2))) for grad in grads]


def train_batch_norm() -> object:
    return nn.BatchNorm1d(2)(np.eye(2))


def run_a_block() -> object:
    return BasicBlock(1, 2)(np.ones((2, 1, 3, 3)))


@chapter.exercise(
    "gradient_sizes",
    gradient_sizes,
    kind="study",
    minutes=8,
    hints=[
        "A gradient is a node. It takes one call to build all of them, and one to run them.",
        "`mg.gradients(loss, nodes)` returns a list of nodes, and `mg.Executor` accepts a list.",
        "Run the list of gradients with `feeds`. For each array that comes back, square it, take "
        "the mean, and then the square root.",
    ],
)
def measuring(trial: Trial) -> None:
    """Gradients at leaves and at inner nodes are measured, whatever their signs and shapes."""
    x = Variable("x")
    doubled = 2 * x
    loss = mg.sum(doubled * doubled) / 2
    trial.compare(trial.call(loss, [doubled], {x: np.array([0.5, -3.5])}), [5.0])
    for shape in [(3,), (2, 5)]:
        case = (mg.sum(mg.sin(loss / 9 + x)), [x, loss, doubled], {x: trial.rng.normal(size=shape)})
        trial.compare(trial.call(*case), gradient_sizes(*case))


@measuring.mistake("that is the gradient's length, which grows with the layer. Take a mean.")
def sums_squares(loss: Node, nodes: Sequence[Node], feeds: Feeds) -> list[Any]:
    return [np.linalg.norm(grad) for grad in mg.Executor(mg.gradients(loss, nodes)).run(feeds)]


@measuring.mistake("in a plain mean, positive and negative slopes cancel. Square them first.")
def lets_signs_cancel(loss: Node, nodes: Sequence[Node], feeds: Feeds) -> list[Any]:
    return [grad.mean() for grad in mg.Executor(mg.gradients(loss, nodes)).run(feeds)]


@measuring.mistake("that is the mean of the squares. Take its root.")
def forgets_the_root(loss: Node, nodes: Sequence[Node], feeds: Feeds) -> list[Any]:
    return [np.mean(grad**2) for grad in mg.Executor(mg.gradients(loss, nodes)).run(feeds)]


@measuring.mistake(
    "that is the mean of the magnitudes. Take the root last, after the mean of the squares."
)
def averages_magnitudes(loss: Node, nodes: Sequence[Node], feeds: Feeds) -> list[Any]:
    return [np.abs(grad).mean() for grad in mg.Executor(mg.gradients(loss, nodes)).run(feeds)]


@measuring.mistake("these are the sizes of the nodes' own values. Measure the gradients at them.")
def measures_values(loss: Node, nodes: Sequence[Node], feeds: Feeds) -> list[Any]:
    return [np.sqrt(np.mean(value**2)) for value in mg.Executor(nodes).run(feeds)]


@measuring.mistake("`std` measures from the gradient's mean. Its size is measured from 0.")
def takes_deviation(loss: Node, nodes: Sequence[Node], feeds: Feeds) -> list[Any]:
    return [grad.std() for grad in mg.Executor(mg.gradients(loss, nodes)).run(feeds)]


@measuring.mistake(
    "the mean was taken before the squares, so positive and negative slopes cancel. Square each "
    "element first."
)
def averages_first(loss: Node, nodes: Sequence[Node], feeds: Feeds) -> list[Any]:
    return [abs(grad.mean()) for grad in mg.Executor(mg.gradients(loss, nodes)).run(feeds)]


CANCELS = (
    "it works near 0, but in float32 the squares of large numbers lose their small differences. "
    "Subtract the mean first, and then square."
)


@chapter.exercise(
    "moments",
    normalization.moments,
    kind="builder",
    minutes=8,
    hints=[
        "`x` is a node, so build with `mean`, which takes the same arguments as `np.mean`.",
        "`keepdims=True` leaves an axis of size 1 where each averaged axis was. Then `x` less its "
        "mean has the shape of `x`.",
        "Take the mean over `axes`, keeping them. Subtract it from `x`, square, and take the mean "
        "in the same way again. Return both.",
    ],
    use=train_batch_norm,
)
def averaging(trial: Trial) -> None:
    """Both moments are right for rows, images and negative axes, and far from zero as well."""
    x = Variable("x")

    def check(value: Array, axes: tuple[int, ...]) -> Any:
        pair = trial.call(x, axes)
        trial.given = {"x": value, "axes": axes}
        is_pair = isinstance(pair, tuple) and len(pair) == 2
        trial.require(is_pair, "Return two nodes: the mean, then the variance.", actual=pair)
        centre, variance = (trial.value(node, {x: value}, "Each result") for node in pair)
        trial.compare(centre, value.mean(axes, keepdims=True), "The mean")
        trial.compare(variance, value.var(axes, keepdims=True), "The variance")
        return pair

    check(np.array([[1.0, 10.0], [5.0, 30.0]]), (0,))
    check(trial.rng.normal(size=(4, 3)), (0,))
    with trial.diagnosing(
        "it works along axis 0, but `axes` may name any axes, or several. Use all of them for both "
        "moments."
    ):
        check(trial.rng.normal(size=(2, 3, 2, 2)), (0, 2, 3))
        check(trial.rng.normal(size=(2, 2, 4)), (-1,))
    with trial.diagnosing(CANCELS):
        check(float32([[10_000], [10_001]]), (0,))
    value = np.array([[1.0, 7.0], [5.0, 7.0]])
    found = check(value, (0,))
    with trial.diagnosing(
        "the values are right, but the gradient isn't when a channel never varies. A square root "
        "has no slope at 0, and the variance needs none."
    ):
        for pair in zip(found, normalization.moments(x, (0,)), strict=True):
            compare_backward(trial, *pair, {x: value})


@averaging.mistake("the averaged axes were dropped. Keep them, with `keepdims=True`.")
def drops_axes(x: Node, axes: tuple[int, ...]) -> tuple[Node, Node]:
    return mean(x, axes), mg.var(x, axes)


@averaging.mistake("the squares were measured from 0. Subtract the mean first.")
def measures_from_zero(x: Node, axes: tuple[int, ...]) -> tuple[Node, Node]:
    return mean(x, axes, keepdims=True), mean(x**2, axes, keepdims=True)


@averaging.mistake(CANCELS)
def cancels(x: Node, axes: tuple[int, ...]) -> tuple[Node, Node]:
    centre = mean(x, axes, keepdims=True)
    return centre, mean(x**2, axes, keepdims=True) - centre**2


@averaging.mistake("the second node is the deviation. The variance is its square.")
def gives_deviation(x: Node, axes: tuple[int, ...]) -> tuple[Node, Node]:
    return mean(x, axes, keepdims=True), mg.sqrt(mg.var(x, axes, keepdims=True))


@averaging.mistake("the distances from the mean cancel to 0. Square them before you average them.")
def never_squares(x: Node, axes: tuple[int, ...]) -> tuple[Node, Node]:
    centre = mean(x, axes, keepdims=True)
    return centre, mean(x - centre, axes, keepdims=True)


@averaging.mistake("the squared distances were added up. The variance is their mean.")
def sums_the_squares(x: Node, axes: tuple[int, ...]) -> tuple[Node, Node]:
    centre = mean(x, axes, keepdims=True)
    return centre, mg.sum((x - centre) ** 2, axes, keepdims=True)


@averaging.mistake("the mean keeps the averaged axes, but the variance must keep them too.")
def variance_drops_axes(x: Node, axes: tuple[int, ...]) -> tuple[Node, Node]:
    return mean(x, axes, keepdims=True), mg.var(x, axes)


@chapter.exercise(
    "normalize",
    normalization.normalize,
    kind="builder",
    minutes=5,
    hints=[
        "The deviation is the square root of the variance.",
        "`mg.sqrt` takes the root of a node, and so does `** 0.5`. `eps` goes inside it.",
        "Subtract `centre` from `x`, in brackets, and divide by the root of `variance + eps`.",
    ],
    use=train_batch_norm,
)
def standardizing(trial: Trial) -> None:
    """Values and gradients are right, for a channel that never varies too."""
    nodes = x, centre, variance = Variable("x"), Variable("centre"), Variable("variance")

    def check(values: list[Any], eps: float) -> tuple[Node, Node, dict[Node, Array]]:
        feeds: dict[Node, Array] = dict(zip(nodes, map(np.array, values), strict=True))
        graphs = trial.call(*nodes, eps), (x - centre) / mg.sqrt(variance + eps)
        trial.compare_graphs(*graphs, feeds)
        return *graphs, feeds

    images = trial.rng.normal(size=(2, 3, 2, 2))
    drawn = [images, images[:1, :, :1, :1], trial.rng.uniform(1, 2, (1, 3, 1, 1))]
    check([[1.0, 5.0], [3.0], [4.0]], 0.0)
    check(drawn, 0.0)
    with trial.diagnosing(
        "it works when `eps` is 0. Add the `eps` that you are given to the variance, before the "
        "root is taken."
    ):
        check([[1.0, 5.0], [3.0], [4.0]], 12.0)
        check([[7.0, 7.0], [7.0], [0.0]], 1e-5)
        graphs = check(drawn, 1e-5)
    with trial.diagnosing(
        "the values are right, but the gradient isn't. It must flow back through the mean and the "
        "variance too."
    ):
        compare_backward(trial, *graphs)


@standardizing.mistake("you divided by the variance. The deviation is its square root.")
def divides_by_variance(x: Node, centre: Node, variance: Node, eps: float) -> Node:
    return (x - centre) / (variance + eps)


@standardizing.mistake("without `eps`, a channel that never varies gives 0 / 0.")
def has_no_eps(x: Node, centre: Node, variance: Node, eps: float) -> Node:
    return (x - centre) / mg.sqrt(variance)


@standardizing.mistake("`eps` was added after the root. Add it to the variance.")
def adds_eps_late(x: Node, centre: Node, variance: Node, eps: float) -> Node:
    return (x - centre) / (mg.sqrt(variance) + eps)


@standardizing.mistake("only `centre` was divided. Put the subtraction in brackets.")
def has_no_brackets(x: Node, centre: Node, variance: Node, eps: float) -> Node:
    return x - centre / mg.sqrt(variance + eps)


@standardizing.mistake("the mean was never subtracted.")
def never_centres(x: Node, centre: Node, variance: Node, eps: float) -> Node:
    return x / mg.sqrt(variance + eps)


@standardizing.mistake("the deviation multiplies here. It should divide.")
def multiplies(x: Node, centre: Node, variance: Node, eps: float) -> Node:
    return (x - centre) * mg.sqrt(variance + eps)


@chapter.exercise(
    "running_average",
    normalization.running_average,
    kind="kernel",
    minutes=5,
    hints=[
        "A momentum of 0 should give `average`, and a momentum of 1 should give `latest`.",
        "The whole way from one to the other is `latest - average`.",
        "Return `average` plus `momentum` times that difference.",
    ],
    use=train_batch_norm,
)
def remembering(trial: Trial) -> None:
    """The average moves by the right fraction, from none of the way to all of it."""
    compare_cases(trial, [(np.array([10.0]), np.array([20.0]), 0.1)])
    for momentum in (0.0, 1.0, trial.rng.uniform()):
        compare_cases(trial, [(*trial.rng.normal(size=(2, 4)), momentum)])
    require_nan(trial, np.ones(1), np.array([np.nan]), 0.1)


@remembering.mistake("here `momentum` is the weight of the new value, unlike an optimiser's.")
def swaps_weights(average: Array, latest: Array, momentum: float) -> Array:
    return momentum * average + (1 - momentum) * latest


@remembering.mistake("the old average kept its full weight, so this is a sum that grows for ever.")
def never_forgets(average: Array, latest: Array, momentum: float) -> Array:
    return average + momentum * latest


@remembering.mistake("this is only the step. Add it to the average.")
def gives_the_step(average: Array, latest: Array, momentum: float) -> Array:
    return momentum * (latest - average)


@remembering.mistake("the average moved away from `latest`.")
def moves_away(average: Array, latest: Array, momentum: float) -> Array:
    return average - momentum * (latest - average)


@remembering.mistake("`+=` changed the caller's array. Make a new one.")
def moves_in_place(average: Array, latest: Array, momentum: float) -> Array:
    average += momentum * (latest - average)
    return average


@chapter.exercise(
    "residual_block",
    BasicBlock.forward,
    kind="builder",
    minutes=8,
    hints=[
        "Each layer is called like a function, as in `self.conv1(x)`.",
        "You need `x` twice, so give the branch a name of its own and leave `x` as it is.",
        "Send `x` through the five layers of the branch. Add `self.downsample(x)`, and return "
        "`self.act2` of the sum.",
    ],
    use=run_a_block,
)
def rejoining(trial: Trial) -> None:
    """Blocks that keep their shape and blocks that change it give the right values."""
    x = Variable("x")

    def check(*sizes: int, **layers: nn.Module) -> None:
        block, value = BasicBlock(*sizes), trial.rng.normal(0, 3, (2, sizes[0], 3, 3)).round()
        for name, layer in layers.items():
            setattr(block, name, layer)
        for norm in (block.bn1, block.bn2):
            norm.weight.data, norm.bias.data = trial.rng.uniform(0.5, 2, (2, sizes[1]))
        result = trial.call(block, x)
        trial.given = {"self": block, "its weights": "random", "x": value}
        expected = trial.value(block(x), {x: value})
        trial.compare(trial.value(result, {x: value}), expected, tolerance=1e-4)

    for channels in (1, 2, 3):
        check(channels, channels, 1)
    with trial.diagnosing(
        "it works while the block keeps the shape of `x`. When it doesn't, the shortcut must "
        "change the shape too: `self.downsample` does that, from `x`."
    ):
        check(2, 3, 1)
        check(2, 4, 2)
    with trial.diagnosing(
        "it works while both activations are ReLUs. Call `self.act1` and `self.act2`, each in its "
        "own place, so that they can be looked at or replaced."
    ):
        check(1, 1, 1, act1=nn.Tanh(), act2=nn.Sigmoid())


def branch_of(block: BasicBlock, x: Node) -> Node:
    return block.bn2(block.conv2(block.act1(block.bn1(block.conv1(x)))))


@rejoining.mistake("the input was never added, so this is a plain pair of layers.")
def has_no_shortcut(self: BasicBlock, x: Node) -> Node:
    return self.act2(branch_of(self, x))


@rejoining.mistake("`act2` comes after the sum. Before it, the branch could never subtract.")
def rectifies_early(self: BasicBlock, x: Node) -> Node:
    return self.act2(branch_of(self, x)) + self.downsample(x)


@rejoining.mistake("`x` itself has the wrong shape when the block changes it. Use `downsample`.")
def adds_x_itself(self: BasicBlock, x: Node) -> Node:
    return self.act2(branch_of(self, x) + x)


@rejoining.mistake("the sum was returned as it is. It still has to go through `act2`.")
def ends_with_the_sum(self: BasicBlock, x: Node) -> Node:
    return branch_of(self, x) + self.downsample(x)


@rejoining.mistake(
    "the branch went through an activation before the sum, so it can never subtract. It ends with "
    "`bn2`."
)
def rectifies_twice(self: BasicBlock, x: Node) -> Node:
    return self.act2(self.act2(branch_of(self, x)) + self.downsample(x))


@rejoining.mistake("the shortcut started from the branch's output. Keep the original `x` for it.")
def overwrites_x(self: BasicBlock, x: Node) -> Node:
    x = branch_of(self, x)
    return self.act2(x + self.downsample(x))


@chapter.exercise(
    "shortcut",
    resnet.shortcut,
    kind="builder",
    minutes=8,
    hints=[
        "A block can change the shape in two ways. Either of them calls for the convolution.",
        "`nn.Conv2d(inputs, outputs, kernel_size, stride=..., bias=...)` makes a convolution, and "
        "`nn.BatchNorm2d` takes the number of channels that it will be given.",
        "Return `nn.Identity()` if the channels are equal and the stride is 1. Otherwise put a "
        "convolution of size 1, with the block's stride, and `nn.BatchNorm2d(outputs)` in a row.",
    ],
    use=run_a_block,
)
def projecting(trial: Trial) -> None:
    """The shortcut has the block's shape, and just the layers and weights that ResNet's has."""

    def check(*case: int) -> None:
        module, expected = trial.call(*case), resnet.shortcut(*case)
        trial.require(isinstance(module, nn.Module), "The result is not a module.", actual=module)
        images = trial.rng.normal(size=(2, case[0], 5, 6))
        wanted = expected(images)
        shape = module(images).shape
        trial.compare(
            shape, wanted.shape, f"For images of shape {images.shape}, the output's shape"
        )
        names, wanted_names = (shapes_of(m) for m in (module, expected))
        trial.compare(names, wanted_names, "The table of its weights' shapes")
        module.load_state_dict(expected.state_dict())
        with trial.diagnosing(
            "the weights are right, but it computes something else. The shortcut is just a "
            "convolution and a batch norm, with no activation."
        ):
            trial.compare(module(images), wanted, "With the same weights, its output", 1e-4)

    check(2, 2, 1)
    check(2, 4, 2)
    with trial.diagnosing(
        "it works when both the channels and the stride change the shape. Either one alone changes "
        "it too."
    ):
        check(2, 3, 1)
        check(2, 2, 2)
    check(3, 3 + int(trial.rng.integers(1, 4)), 3)


def shapes_of(module: nn.Module) -> dict[str, tuple[int, ...]]:
    return {name: parameter.data.shape for name, parameter in module.named_parameters()}


def projection(inputs: int, outputs: int, stride: int, bias: bool = False) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 1, stride=stride, bias=bias)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


@projecting.mistake("a stride changes the shape too, even when the channels stay the same.")
def looks_only_at_channels(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Identity() if inputs == outputs else projection(inputs, outputs, stride)


@projecting.mistake("the number of channels can change while the stride is 1.")
def looks_only_at_stride(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Identity() if stride == 1 else projection(inputs, outputs, stride)


@projecting.mistake("the convolution needs the block's stride, or its maps are too large to add.")
def never_strides(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Identity() if (inputs, stride) == (outputs, 1) else projection(inputs, outputs, 1)


@projecting.mistake("batch norm would subtract a bias straight away. Pass `bias=False`.")
def keeps_the_bias(inputs: int, outputs: int, stride: int) -> nn.Module:
    same = (inputs, stride) == (outputs, 1)
    return nn.Identity() if same else projection(inputs, outputs, stride, bias=True)


@projecting.mistake("a block that keeps its shape needs no weights in its shortcut.")
def always_projects(inputs: int, outputs: int, stride: int) -> nn.Module:
    return projection(inputs, outputs, stride)


@projecting.mistake("the batch norm after the convolution is missing.")
def has_no_norm(inputs: int, outputs: int, stride: int) -> nn.Module:
    same = (inputs, stride) == (outputs, 1)
    return nn.Identity() if same else nn.Sequential(projection(inputs, outputs, stride)[0])


@projecting.mistake("`nn.Identity` is a class. Call it, to make a module.")
def returns_the_class(inputs: int, outputs: int, stride: int) -> Any:
    return nn.Identity if (inputs, stride) == (outputs, 1) else projection(inputs, outputs, stride)


@projecting.mistake(
    "the stride was given as the size of the kernel. The kernel is 1 by 1, and the stride is a "
    "separate argument."
)
def stride_as_kernel(inputs: int, outputs: int, stride: int) -> nn.Module:
    if (inputs, stride) == (outputs, 1):
        return nn.Identity()
    return nn.Sequential(nn.Conv2d(inputs, outputs, stride, bias=False), nn.BatchNorm2d(outputs))


@projecting.mistake("the convolution's kernel is too large. The shortcut's is 1 by 1.")
def wide_kernel(inputs: int, outputs: int, stride: int) -> nn.Module:
    if (inputs, stride) == (outputs, 1):
        return nn.Identity()
    convolution = nn.Conv2d(inputs, outputs, 3, stride=stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


DRAWS_ONCE = "a mask from NumPy is drawn once and becomes a constant. Use `random_mask`."


@chapter.exercise(
    "dropout",
    reference_dropout,
    kind="builder",
    minutes=8,
    hints=[
        "Multiplying by True or False multiplies by 1 or 0. What is the chance of being kept?",
        "If only the fraction `keep` survives, the average falls by that factor. Undo it.",
        "Multiply `x` by `random_mask(x, 1 - p)`, and divide by `1 - p`.",
    ],
    use=lambda: nn.Dropout()(np.ones(4)),
)
def dropping(trial: Trial) -> None:
    """The right fraction is dropped, anew in each run; the mean is kept; the gradient follows."""
    for p in (0.2, 0.75, trial.rng.uniform(0.3, 0.6)):
        x, value = Variable("x", (100, 100)), trial.rng.uniform(1, 2, (100, 100))
        y = trial.call(x, p)
        first, second = trial.value(y, {x: value}), trial.value(y, {x: value})
        trial.require(first.shape == x.shape, "The shape has changed.", x.shape, first.shape)
        dropped = float(np.mean(first == 0))
        problem = f"It dropped {dropped:.0%} of the elements, not about {p:.0%}."
        trial.require(abs(dropped - p) < 0.03, problem)
        factors, wanted = (first / value)[first != 0], 1 / (1 - p)
        with trial.diagnosing(
            "the right fraction is dropped. The survivors must be scaled up to make good the loss, "
            "so that each element keeps its value on average."
        ):
            furthest = factors[np.abs(factors - wanted).argmax()]
            trial.compare(furthest, wanted, "The factor that multiplies a survivor", 1e-5)
        with trial.diagnosing(DRAWS_ONCE):
            trial.require((first != second).any(), "Two runs dropped the very same elements.")
        output, slope = mg.Executor([y, *mg.gradients(y, [x])]).run({x: value})
        trial.compare(slope, output / value, "The gradient", 1e-5)
    x = Variable("x")
    with trial.diagnosing(
        "it works until `p` is 0 and the shape of `x` is unknown. Every element should then stay "
        "as it is."
    ):
        trial.compare_graphs(trial.call(x, 0.0), x, {x: [-2.0, 3.0]})


@dropping.mistake(
    "the wrong fraction was dropped. `p` is the chance of being dropped, but the mask takes that "
    "of being kept."
)
def keeps_p(x: Node, p: float) -> Node:
    return x * random_mask(x, p) / (1 - p)


@dropping.mistake("without scaling, the next layer gets less in training than in evaluation.")
def never_scales(x: Node, p: float) -> Node:
    return x * random_mask(x, 1 - p)


@dropping.mistake(
    "you divided by the fraction that is dropped. Divide by the fraction that is kept."
)
def divides_by_p(x: Node, p: float) -> Node:
    return x * random_mask(x, 1 - p) / p


@dropping.mistake(DRAWS_ONCE)
def draws_once(x: Node, p: float) -> Node:
    return x * (np.random.default_rng(0).random(x.shape) >= p) / (1 - p)  # type: ignore[arg-type]


@dropping.mistake(
    "the survivors were made smaller. They have to make up for those that were dropped."
)
def scales_down(x: Node, p: float) -> Node:
    return x * random_mask(x, 1 - p) * (1 - p)
