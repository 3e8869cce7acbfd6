"""The exercises of a whole project: splitting, augmenting, designing, and studying mistakes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.data import augmentation, holdout
from minigrad.graph import Array
from minigrad.models import recipe
from minigrad.train import metrics

chapter = Chapter(
    "17_capstone",
    "Capstone",
    imports="""import math
import numpy as np
import minigrad as mg
from minigrad import nn, optim""",
)


def augment_something() -> object:
    return mg.data.augment(np.ones((2, 1, 3, 3)), shift=1, mirror=True)


def review_something() -> object:
    return mg.review(nn.Identity(), np.eye(3), [0, 2, 1])


def counting_images(*shape: int) -> Array:
    """Return images whose pixels count up from 1, so that each can be followed by eye."""
    return np.arange(1.0, math.prod(shape) + 1).reshape(shape)


@chapter.exercise(
    "choose_held_out",
    holdout.choose_held_out,
    kind="builder",
    minutes=12,
    hints=[
        "Start with an array of False, and deal with one class at a time.",
        "`np.unique(labels)` lists the classes, and `np.flatnonzero(labels == label)` gives the "
        "positions of one. `math.ceil` rounds up.",
        "For each class, draw from its positions with `random.choice(positions, count, "
        "replace=False)`, and set the array to True there.",
    ],
    use=lambda: mg.data.split_by_class(np.eye(4), [0, 0, 1, 1]),
)
def holding_out(trial: Trial) -> None:
    """Each class gives its share, rounded up, and the generator alone decides which examples."""

    def choose(labels: Array, fraction: float, seed: int) -> Any:
        held = trial.call(labels, fraction, np.random.default_rng(seed))
        is_mask = isinstance(held, np.ndarray) and (held.dtype, held.shape) == (bool, labels.shape)
        trial.require(is_mask, "Return a boolean array as long as `labels`.", actual=held)
        return held

    cases = [(np.array([0, 0, 1, 1]), 0.5), (np.array([0, 0, 0, 1, 1, 1, 1, 1]), 0.25)]
    cases += [(np.repeat([7, 2, 5], [40, 20, 2]), 0.75), (trial.rng.integers(0, 4, 50), 0.25)]
    for labels, fraction in cases:
        for seed in range(6):
            held = choose(labels, fraction, seed)
            sizes = dict(zip(*np.unique(labels, return_counts=True), strict=True))
            wanted = {int(label): math.ceil(fraction * n) for label, n in sizes.items()}
            counts = {label: int(held[labels == label].sum()) for label in wanted}
            trial.compare(counts, wanted, "The count held out of each class")
    first, again, other = (choose(np.arange(60) % 2, 0.5, seed) for seed in (0, 0, 1))
    trial.require((first == again).all(), "The same seed gave two different choices.")
    trial.require((first != other).any(), "Different seeds gave the same choice.")


def first_of_each(labels: Array, fraction: float, order: Array, rounding: Any = math.ceil) -> Array:
    held = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = order[labels[order] == label]
        held[members[: rounding(fraction * len(members))]] = True
    return held


@holding_out.mistake("the choice was made from all the examples at once. Make it class by class.")
def ignores_classes(labels: Array, fraction: float, random: np.random.Generator) -> Array:
    return random.permutation(len(labels)) < math.ceil(fraction * len(labels))


@holding_out.mistake("the count was rounded down, so a small class may give none. Round up.")
def rounds_down(labels: Array, fraction: float, random: np.random.Generator) -> Array:
    return first_of_each(labels, fraction, random.permutation(len(labels)), int)


@holding_out.mistake("neighbouring examples are often alike. Let `random` choose among them.")
def takes_the_first(labels: Array, fraction: float, random: np.random.Generator) -> Array:
    return first_of_each(labels, fraction, np.arange(len(labels)))


@chapter.exercise(
    "shift_images",
    augmentation.shift_images,
    kind="kernel",
    minutes=15,
    hints=[
        "Put a border of zeros round the images, as wide as the largest move. Every shifted image "
        "is then a window of the padded one. A loop over the images is fine.",
        "With a border of `margin`, the unmoved image starts at row `margin`. To move the picture "
        "down, the window has to start higher up.",
        "`np.pad` the last two axes. For image `n`, copy the window of the original size whose "
        "corner is at row `margin - moves[n, 0]` and column `margin - moves[n, 1]`.",
    ],
    use=augment_something,
)
def shifting(trial: Trial) -> None:
    """Images move each their own way, or not at all, with zeros behind them."""
    cases = [
        (counting_images(1, 1, 3, 3), np.array([[1, 0]])),
        (counting_images(2, 1, 3, 3), np.array([[0, -1], [-2, 1]])),
        (counting_images(1, 1, 2, 3), np.array([[0, 0]])),
        (counting_images(1, 1, 3, 4), np.array([[-1, -2]])),
        (trial.rng.random((6, 3, 5, 7)), trial.rng.integers(-3, 4, (6, 2))),
    ]
    for images, moves in cases:
        trial.compare(trial.call(images, moves), augmentation.shift_images(images, moves))


def slide(images: Array, moves: Array) -> Array:
    rows, columns = np.indices(images.shape[2:])
    shifted = []
    for image, (down, right) in zip(images, moves, strict=True):
        inside = np.isin(rows - down, rows) & np.isin(columns - right, columns)
        shifted.append(np.roll(image, (down, right), (1, 2)) * inside)
    return np.stack(shifted)


@shifting.mistake("what left one edge came back at the other, as with `np.roll`. Fill with zeros.")
def wraps_round(images: Array, moves: Array) -> Array:
    return np.stack([np.roll(x, move, (1, 2)) for x, move in zip(images, moves, strict=True)])


@shifting.mistake("the window moved down, so the picture moved up. Subtract the move.")
def goes_the_other_way(images: Array, moves: Array) -> Array:
    return slide(images, -moves)


@shifting.mistake("the first number of a move is for the rows, and the second for the columns.")
def swaps_the_axes(images: Array, moves: Array) -> Array:
    return slide(images, moves[:, ::-1])


@shifting.mistake("every image made the first image's move. Each has its own row of `moves`.")
def moves_all_alike(images: Array, moves: Array) -> Array:
    return slide(images, np.broadcast_to(moves[0], moves.shape))


@chapter.exercise(
    "mirror_images",
    augmentation.mirror_images,
    kind="kernel",
    minutes=5,
    hints=[
        "Which of the four axes runs from left to right?",
        "The slice `::-1` reverses an axis, and a boolean array as an index picks out images.",
        "Copy `images`. Assign to the copy's chosen images the same ones with their last axis "
        "reversed.",
    ],
    use=augment_something,
)
def mirroring(trial: Trial) -> None:
    """Just the chosen images are mirrored, in every channel, and the originals are untouched."""
    cases = [
        (counting_images(2, 1, 2, 3), np.array([True, False])),
        (counting_images(1, 1, 2, 2), np.array([False])),
        (trial.rng.random((6, 3, 4, 5)), trial.rng.permutation(6) < 3),
    ]
    for images, chosen in cases:
        expected = augmentation.mirror_images(images, chosen)
        trial.compare(trial.call(images, chosen), expected)


@mirroring.mistake("that turns the images upside down. Left to right is the last axis.")
def turns_over(images: Array, chosen: Array) -> Array:
    return np.where(chosen[:, None, None, None], images[:, :, ::-1], images)


@mirroring.mistake("every image was mirrored. Leave those for which `chosen` is False.")
def mirrors_all(images: Array, chosen: Array) -> Array:
    return images[..., ::-1]


@mirroring.mistake("the batch itself was changed, and it may be the data set. Work on a copy.")
def works_in_place(images: Array, chosen: Array) -> Array:
    images[chosen] = images[chosen, :, :, ::-1]
    return images


@chapter.exercise(
    "my_network",
    recipe.network,
    kind="study",
    minutes=25,
    hints=[
        "Start from chapter 10's LeNet, and change one thing at a time. Take the first layer's "
        "channels and the last layer's outputs from the arguments.",
        "A good unit is a 3 by 3 convolution with `padding=1`, a max pool, a batch norm and a "
        "ReLU. `nn.Linear(None, ...)` works out its own number of inputs.",
        "Try two such units, with 32 and 64 channels. Then flatten, and go through dropout, a "
        "hidden layer of 128 with a ReLU, and a last `nn.Linear` with `classes` outputs.",
    ],
)
def designing(trial: Trial) -> None:
    """It fits grey and colour images, gives scores, is not linear, and gets a gradient."""
    for channels, size, classes in [(1, 28, 10), (3, 32, int(trial.rng.integers(2, 7)))]:
        model = trial.call(channels, size, classes)
        trial.require(isinstance(model, nn.Module), "The result is not a module.", actual=model)
        images = trial.rng.random((4, channels, size, size), np.float32)
        scores = mg.predict(model, images)
        problem = "For four images, the scores have the wrong shape."
        trial.require(scores.shape == (4, classes), problem, (4, classes), scores.shape)
        count = sum(parameter.data.size for parameter in model.parameters())
        trial.require(count < 2_000_000, "It has two million parameters or more.", actual=count)
        are_shares = scores.min() >= 0 and np.allclose(scores.sum(axis=1), 1)
        trial.require(not are_shares, "Each row of its output adds up to 1.")
        require_learning(trial, model, images)


def require_learning(trial: Trial, model: nn.Module, images: Array) -> None:
    """Stop the check unless a model's filters get a gradient, and it is more than linear."""
    filters = [parameter for parameter in model.parameters() if parameter.data.ndim == 4]
    trial.require(filters, "It has no convolution.")
    step = mg.TrainStep(model, mg.cross_entropy, mg.optim.SGD(model.parameters(), lr=0.01))
    for _ in range(2):  # a layer that starts at zero lets a gradient by only after one step
        step(images, np.array([0, 1, 0, 1]))
    is_reached = any(weight.grad is not None and weight.grad.any() for weight in filters)
    trial.require(is_reached, "No gradient reaches its convolutions.")
    a, b = 100 * (images[:2] - 0.5)
    first, second, midway = mg.predict(model, np.stack([a, b, (a + b) / 2]))
    bend, change = np.abs(first + second - 2 * midway).max(), np.abs(first - second).max()
    trial.require(bend > 1e-3 * change, "Its scores are a linear function of the image.")


def small_network(channels: int, middle: nn.Module, *last: nn.Module) -> nn.Module:
    return nn.Sequential(nn.Conv2d(channels, 2, 3), middle, nn.Flatten(), *last)


@designing.mistake("the loss applies the softmax itself. End with the `nn.Linear`.")
def ends_in_softmax(channels: int, size: int, classes: int) -> nn.Module:
    return small_network(channels, nn.ReLU(), nn.Linear(None, classes), nn.Softmax())


@designing.mistake("with nothing between them, linear layers add up to just one. Put in ReLUs.")
def never_bends(channels: int, size: int, classes: int) -> nn.Module:
    return small_network(channels, nn.Identity(), nn.Linear(None, classes))


@designing.mistake("not every data set has ten classes. Give the last layer `classes` outputs.")
def always_has_ten(channels: int, size: int, classes: int) -> nn.Module:
    return small_network(channels, nn.ReLU(), nn.Linear(None, 10))


@chapter.exercise(
    "confusion_matrix",
    metrics.confusion_matrix,
    kind="kernel",
    minutes=8,
    hints=[
        "Start from a table of zeros. Each example adds 1 to one cell.",
        "`matrix[labels, guesses] += 1` adds only once to a cell that is named several times. You "
        "met the same trap in the gradient of indexing.",
        "Loop over `zip(labels, guesses)`, or let `np.add.at(matrix, (labels, guesses), 1)` do it.",
    ],
    use=review_something,
)
def tallying(trial: Trial) -> None:
    """Every example is counted in its cell, with repeated pairs and with absent classes."""
    cases = [([0, 1], [1, 1], 2), ([0, 0, 0, 1], [0, 0, 1, 1], 2), ([0, 1], [0, 0], 3)]
    cases += [(trial.rng.integers(0, 5, 40).tolist(), trial.rng.integers(0, 5, 40).tolist(), 5)]
    for labels, guesses, classes in cases:
        case = (np.array(labels), np.array(guesses), classes)
        trial.compare(trial.call(*case), metrics.confusion_matrix(*case))


@tallying.mistake("the table is transposed. The label picks the row, and the guess the column.")
def transposes(labels: Array, guesses: Array, classes: int) -> Array:
    return np.eye(classes)[guesses].T @ np.eye(classes)[labels]


@tallying.mistake("`+=` with index arrays counts a repeated pair once. Use `np.add.at` or a loop.")
def counts_once(labels: Array, guesses: Array, classes: int) -> Array:
    matrix = np.zeros((classes, classes), dtype=int)
    matrix[labels, guesses] += 1
    return matrix


@tallying.mistake("a class may be absent from these examples. Take the size from `classes`.")
def guesses_the_size(labels: Array, guesses: Array, classes: int) -> Array:
    return transposes(guesses, labels, labels.max() + 1)


@chapter.exercise(
    "precision_and_recall",
    metrics.precision_and_recall,
    kind="kernel",
    minutes=8,
    hints=[
        "Both fractions have the same numerator, which `np.diag` gives you.",
        "A column holds every guess of one class. A row holds every example of one class.",
        "Divide the diagonal by the sums over axis 0, and by the sums over axis 1. Where a sum is "
        "0 the diagonal is too, so `np.maximum(sums, 1)` gives the 0 that you need.",
    ],
    use=review_something,
)
def scoring(trial: Trial) -> None:
    """Both measures are right, for classes that are never guessed or never seen too."""
    for matrix in [[[8, 2], [4, 6]], [[3, 0], [1, 0]], [[3, 1], [0, 0]]]:
        case = np.array(matrix)
        trial.compare(trial.call(case), metrics.precision_and_recall(case))
    case = trial.rng.integers(0, 9, (5, 5))
    trial.compare(trial.call(case), metrics.precision_and_recall(case))


@scoring.mistake("the two are exchanged. Precision divides by a column's sum, recall by a row's.")
def exchanges_them(matrix: Array) -> tuple[Array, Array]:
    return divides_by_zero(matrix.T)


@scoring.mistake("a class that is never guessed gives 0 / 0. The contract asks for 0 there.")
def divides_by_zero(matrix: Array) -> tuple[Array, Array]:
    return np.diag(matrix) / matrix.sum(axis=0), np.diag(matrix) / matrix.sum(axis=1)


@chapter.exercise(
    "worst_mistakes",
    metrics.worst_mistakes,
    kind="kernel",
    minutes=10,
    hints=[
        "There are two steps: find the positions of the wrong guesses, then put them in order.",
        "`np.flatnonzero` turns True and False into positions. With those in `wrong`, "
        "`probabilities[wrong, labels[wrong]]` is what each gave to its true label.",
        "`np.argsort` of those probabilities gives places within `wrong`, smallest first. Index "
        "`wrong` with them to get positions in the data set.",
    ],
    use=review_something,
)
def ranking(trial: Trial) -> None:
    """All the mistakes and nothing else are listed, worst first, even when there are none."""
    table = np.array([[0.8, 0.1, 0.1], [0.3, 0.7, 0.0], [0.1, 0.5, 0.4], [0.2, 0.0, 0.8]])
    cases = [(table, np.zeros(4, int)), (table, np.array([0, 1, 1, 2]))]
    cases += [(trial.rng.dirichlet(np.ones(4), 20), trial.rng.integers(0, 4, 20))]
    for case in cases:
        positions = trial.call(*case)
        positions = np.array(positions, int) if isinstance(positions, list) else positions
        trial.compare(positions, metrics.worst_mistakes(*case))
        trial.require(positions.dtype.kind in "iu", "Positions must be integers, to index with.")


def wrong_and_belief(probabilities: Array, labels: Array) -> tuple[Array, Array]:
    return probabilities.argmax(axis=1) != labels, probabilities[np.arange(len(labels)), labels]


@ranking.mistake("the examples that were guessed rightly are still in the list.")
def lists_everything(probabilities: Array, labels: Array) -> Array:
    return np.argsort(wrong_and_belief(probabilities, labels)[1])


@ranking.mistake("those are places among the mistakes. Turn them into positions in the data set.")
def loses_the_positions(probabilities: Array, labels: Array) -> Array:
    wrong, belief = wrong_and_belief(probabilities, labels)
    return np.argsort(belief[wrong])


@ranking.mistake("the mildest mistake came first. The worst has the smallest probability.")
def puts_the_worst_last(probabilities: Array, labels: Array) -> Array:
    wrong, belief = wrong_and_belief(probabilities, labels)
    return np.flatnonzero(wrong)[np.argsort(-belief[wrong])]
