"""The exercises of a whole project: splitting, augmenting, designing, and studying mistakes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import nn
from minigrad.autodiff import depending_on
from minigrad.course.checks.cases import compare_cases, counting
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.data import augmentation, holdout
from minigrad.graph import Array, Variable, toposort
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
    """Each class gives its fraction, rounded up, and the generator alone decides which examples."""

    def choose(labels: Array, fraction: float, seed: int) -> Any:
        held = trial.call(labels, fraction, np.random.default_rng(seed))
        is_mask = isinstance(held, np.ndarray) and (held.dtype, held.shape) == (bool, labels.shape)
        trial.require(is_mask, "Return a boolean array as long as `labels`.", actual=held)
        return held

    def check(labels: Array, fraction: float) -> None:
        for seed in range(6):
            held = choose(labels, fraction, seed)
            sizes = dict(zip(*np.unique(labels, return_counts=True), strict=True))
            wanted = {int(label): math.ceil(fraction * n) for label, n in sizes.items()}
            counts = {label: int(held[labels == label].sum()) for label in wanted}
            trial.compare(counts, wanted, "The count held out of each class")

    check(np.array([0, 0, 1, 1]), 0.5)
    check(np.array([0, 1] * 4), 0.75)
    check(np.repeat([0, 1, 2], [40, 20, 8]), 0.75)
    with trial.diagnosing(
        "it works while the count is a whole number. Otherwise it is rounded up, so that even a "
        "small class gives an example."
    ):
        check(np.array([0, 0, 0, 1, 1, 1, 1, 1]), 0.25)
    check(trial.rng.integers(0, 4, 50), 0.25)
    with trial.diagnosing(
        "it works when the classes are 0, 1, 2, ..., but a class may have no examples. Go through "
        "the labels that occur."
    ):
        check(np.array([7, 7, 2, 2]), 0.5)
    first, again, other = (choose(np.arange(60) % 2, 0.5, seed) for seed in (0, 0, 1))
    with trial.diagnosing(
        "the counts are right, but `random`, and nothing else, must decide which examples are held "
        "out."
    ):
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


@holding_out.mistake(
    "the same examples are held out whatever the seed. Let `random` choose among them."
)
def takes_the_first(labels: Array, fraction: float, random: np.random.Generator) -> Array:
    return first_of_each(labels, fraction, np.arange(len(labels)))


@holding_out.mistake(
    "too few were held out, because one example was drawn twice. Draw without replacement."
)
def draws_with_replacement(labels: Array, fraction: float, random: np.random.Generator) -> Array:
    held = np.zeros(len(labels), dtype=bool)
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        held[random.choice(members, math.ceil(fraction * len(members)))] = True
    return held


@holding_out.mistake(
    "places within a class were used as positions in the data set. Look up where that class's "
    "examples are."
)
def places_within_the_class(labels: Array, fraction: float, random: np.random.Generator) -> Array:
    held = np.zeros(len(labels), dtype=bool)
    for size in np.unique(labels, return_counts=True)[1]:
        held[random.choice(size, math.ceil(fraction * size), replace=False)] = True
    return held


@holding_out.mistake("True marks the examples that are kept here. It should mark those held out.")
def marks_the_kept(labels: Array, fraction: float, random: np.random.Generator) -> Array:
    return ~first_of_each(labels, fraction, random.permutation(len(labels)))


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
    one, two = counting(1, 1, 3, 3), counting(2, 1, 3, 3)
    compare_cases(trial, [(one, np.array([[1, 2]])), (one, np.array([[1, 1]]))])
    with trial.diagnosing(
        "it works for moves down and to the right, but not for negative ones, which go up or left."
    ):
        compare_cases(trial, [(one, np.array([move])) for move in [(-1, -2), (1, -2), (-2, 1)]])
    with trial.diagnosing(
        "it works until a move is 0. Note that `[:-0]` is empty, and `[-0:]` is everything."
    ):
        compare_cases(trial, [(one, np.array([move])) for move in [(1, 0), (0, -1), (0, 0)]])
    with trial.diagnosing(
        "it works for one image, but not for a batch. Each image has its own row of `moves`."
    ):
        compare_cases(trial, [(two, np.array([[0, -1], [-2, 1]]))])
    with trial.diagnosing("it works for square images, but not when height and width differ."):
        compare_cases(trial, [(counting(1, 1, 3, 4), np.array([[-1, -2]]))])
    compare_cases(trial, [(trial.rng.random((6, 3, 5, 7)), trial.rng.integers(-3, 4, (6, 2)))])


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


@shifting.mistake("the picture moved the opposite way. A positive move goes down, or to the right.")
def goes_the_other_way(images: Array, moves: Array) -> Array:
    return slide(images, -moves)


@shifting.mistake("the first number of a move is for the rows, and the second for the columns.")
def swaps_the_axes(images: Array, moves: Array) -> Array:
    return slide(images, moves[:, ::-1])


@shifting.mistake("every image made the first image's move. Each has its own row of `moves`.")
def moves_all_alike(images: Array, moves: Array) -> Array:
    return slide(images, np.broadcast_to(moves[0], moves.shape))


@shifting.mistake("the gap was filled with copies of the edge. Fill it with zeros.")
def repeats_the_edge(images: Array, moves: Array) -> Array:
    rows, columns = (np.arange(side) for side in images.shape[2:])
    return np.stack(
        [
            image.take(rows - down, 1, mode="clip").take(columns - right, 2, mode="clip")
            for image, (down, right) in zip(images, moves, strict=True)
        ]
    )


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
        (counting(2, 1, 2, 3), np.array([True, False])),
        (counting(1, 1, 2, 2), np.array([False])),
        (trial.rng.random((6, 3, 4, 5)), trial.rng.permutation(6) < 3),
    ]
    compare_cases(trial, cases)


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


@mirroring.mistake("the channels were reversed. Left to right is the last axis.")
def reverses_channels(images: Array, chosen: Array) -> Array:
    return np.where(chosen[:, None, None, None], images[:, ::-1], images)


@mirroring.mistake("only the chosen images came back. The others stay in the batch, as they are.")
def drops_the_others(images: Array, chosen: Array) -> Array:
    return images[chosen, :, :, ::-1]


@mirroring.mistake(
    "no image was mirrored. Is the flipped image assigned to the batch that you return? "
    "`a[chosen]` is a copy, so writing into a part of it changes nothing."
)
def changes_a_copy(images: Array, chosen: Array) -> Array:
    return images.copy()


BOUNDED = (
    "an activation follows the last layer, so the scores can't go far below 0. The loss needs raw "
    "scores: end with the `nn.Linear`."
)


NEVER_BENDS = "with nothing between them, linear layers add up to just one. Put in ReLUs."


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
    """It fits grey and colour images, gives free scores, is not linear, and gets a gradient."""
    check_design(trial, 1, 28, 10)
    with trial.diagnosing(
        "it works for 28 by 28 grey images and 10 classes, but not for others. Work out every size "
        "from the three arguments."
    ):
        check_design(trial, 3, 32, int(trial.rng.integers(2, 7)))


def check_design(trial: Trial, channels: int, size: int, classes: int) -> None:
    model = trial.call(channels, size, classes)
    trial.require(isinstance(model, nn.Module), "The result is not a module.", actual=model)
    images = trial.rng.random((4, channels, size, size), np.float32)
    scores = mg.predict(model, images)
    trial.compare(scores.shape, (4, classes), "For four images, the shape of the scores")
    count = sum(parameter.data.size for parameter in model.parameters())
    with trial.diagnosing(
        "most of a network's parameters are usually in its first linear layer. Pool more before "
        "you flatten, or make that layer narrower."
    ):
        trial.require(count < 2_000_000, "It has two million parameters or more.", actual=count)
    trial.require(filters_of(model), "It has no convolution.")
    with trial.diagnosing(BOUNDED):
        trial.require(lowest_score(trial, model, images) < -100, "Its scores have a lower limit.")
    require_learning(trial, model, images)
    with trial.diagnosing(
        "dropout follows the last layer, so it wipes out scores at random. Put it before that "
        "layer."
    ):
        is_steady = np.array_equal(model(images) == 0, model(images) == 0)
        trial.require(is_steady, "In training, some of its scores are set to 0.")


def filters_of(model: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in model.parameters() if parameter.data.ndim == 4]


def lowest_score(trial: Trial, model: nn.Module, images: Array) -> float:
    """Return the lowest score that comes out when the last layer with weights gives huge values."""
    x = Variable("x", images.shape)
    scores = model(x)
    order = toposort([scores])
    from_images = set(depending_on(order, [x]))
    weights = set(depending_on(order, list(model.parameters()))) - from_images
    last = [node for node in order if node in from_images and weights & set(node.inputs)][-1]
    run = mg.Executor(scores).values
    shape = run({x: images})[last].shape
    huge = [1e6 * trial.rng.normal(size=shape), np.full(shape, -1e6)]
    return min(run({x: images, last: value})[scores].min() for value in huge)


def require_learning(trial: Trial, model: nn.Module, images: Array) -> None:
    """Stop the check unless a model's filters get a gradient, and it is more than linear."""
    step = mg.TrainStep(model, mg.cross_entropy, mg.optim.SGD(model.parameters(), lr=0.01))
    for _ in range(2):  # a layer that starts at zero lets a gradient by only after one step
        step(images, np.array([0, 1, 0, 1]))
    is_reached = any(weight.grad is not None and weight.grad.any() for weight in filters_of(model))
    trial.require(is_reached, "No gradient reaches its convolutions.")
    a, b = 100 * (images[:2] - 0.5)
    first, second, midway = mg.predict(model, np.stack([a, b, (a + b) / 2]))
    bend, change = np.abs(first + second - 2 * midway).max(), np.abs(first - second).max()
    with trial.diagnosing(NEVER_BENDS):
        trial.require(bend > 1e-3 * change, "Its scores are a linear function of the image.")


def small_network(channels: int, middle: nn.Module, *last: nn.Module) -> nn.Module:
    return nn.Sequential(nn.Conv2d(channels, 2, 3), middle, nn.Flatten(), *last)


@designing.mistake(BOUNDED)
def ends_in_softmax(channels: int, size: int, classes: int) -> nn.Module:
    return small_network(channels, nn.ReLU(), nn.Linear(None, classes), nn.Softmax())


@designing.mistake(NEVER_BENDS)
def never_bends(channels: int, size: int, classes: int) -> nn.Module:
    return small_network(channels, nn.Identity(), nn.Linear(None, classes))


@designing.mistake("not every data set has ten classes. Give the last layer `classes` outputs.")
def always_has_ten(channels: int, size: int, classes: int) -> nn.Module:
    return small_network(channels, nn.ReLU(), nn.Linear(None, 10))


@designing.mistake(BOUNDED)
def ends_in_relu(channels: int, size: int, classes: int) -> nn.Module:
    return small_network(channels, nn.ReLU(), nn.Linear(None, classes), nn.ReLU())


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

    def check(labels: Any, guesses: Any, classes: int) -> None:
        compare_cases(trial, [(np.array(labels), np.array(guesses), classes)])

    check([0, 1], [1, 1], 2)
    check([0, 1, 2, 2], [2, 1, 0, 1], 3)
    with trial.diagnosing(
        "it works until a pair of label and guess comes twice. Every example must add 1 to its "
        "cell."
    ):
        check([0, 0, 0, 1], [0, 0, 1, 1], 2)
    with trial.diagnosing(
        "it works until a class is absent from the examples. The table's size comes from `classes`."
    ):
        check([0, 1], [0, 0], 3)
    check(trial.rng.integers(0, 5, 40), trial.rng.integers(0, 5, 40), 5)


@tallying.mistake("the table is transposed. The label picks the row, and the guess the column.")
def transposes(labels: Array, guesses: Array, classes: int) -> Array:
    return np.eye(classes)[guesses].T @ np.eye(classes)[labels]


@tallying.mistake(
    "a repeated pair was counted once. `=` does that, and so does `+=` with index arrays."
)
def counts_once(labels: Array, guesses: Array, classes: int) -> Array:
    matrix = np.zeros((classes, classes), dtype=int)
    matrix[labels, guesses] += 1
    return matrix


@tallying.mistake("a class may be absent from these examples. Take the size from `classes`.")
def guesses_the_size(labels: Array, guesses: Array, classes: int) -> Array:
    return transposes(guesses, labels, labels.max() + 1)


@tallying.mistake(
    "only the right guesses were counted. A wrong one goes in a cell off the diagonal."
)
def counts_only_hits(labels: Array, guesses: Array, classes: int) -> Array:
    return np.diag(np.bincount(labels[labels == guesses], minlength=classes))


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
    compare_cases(trial, [[np.array([[8, 2], [4, 6]])], [trial.rng.integers(1, 9, (5, 5))]])
    with trial.diagnosing(
        "it works until a class has just one example, or one guess. Only a total of 0 needs "
        "special care."
    ):
        compare_cases(trial, [[np.array([[1, 0], [0, 3]])]])
    with trial.diagnosing(
        "it works until a class is never guessed, or has no examples. Its fraction is then 0 / 0, "
        "for which the docstring asks for 0."
    ):
        compare_cases(trial, [[np.array([[3, 0], [1, 0]])], [np.array([[3, 1], [0, 0]])]])


def over_sum(matrix: Array, axis: int | None) -> Array:
    return np.diag(matrix) / np.maximum(matrix.sum(axis), 1)


@scoring.mistake("the two are exchanged. Precision divides by a column's sum, recall by a row's.")
def exchanges_them(matrix: Array) -> tuple[Array, Array]:
    return over_sum(matrix, 1), over_sum(matrix, 0)


@scoring.mistake("a class that is never guessed gives 0 / 0. The contract asks for 0 there.")
def divides_by_zero(matrix: Array) -> tuple[Array, Array]:
    return np.diag(matrix) / matrix.sum(axis=0), np.diag(matrix) / matrix.sum(axis=1)


@scoring.mistake(
    "the counts were divided by the number of all examples. Each class has its own totals."
)
def divides_by_the_total(matrix: Array) -> tuple[Array, Array]:
    return over_sum(matrix, None), over_sum(matrix, None)


@scoring.mistake(
    "1 was added to every total, which changes every fraction. Only a total of 0 needs help."
)
def adds_one(matrix: Array) -> tuple[Array, Array]:
    return np.diag(matrix) / (matrix.sum(axis=0) + 1), np.diag(matrix) / (matrix.sum(axis=1) + 1)


@scoring.mistake(
    "the fractions were rounded down to whole numbers. An array made like `matrix` holds integers."
)
def holds_integers(matrix: Array) -> tuple[Array, Array]:
    return over_sum(matrix, 0).astype(int), over_sum(matrix, 1).astype(int)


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

    def check(probabilities: Array, labels: Array) -> None:
        positions = trial.call(probabilities, labels)
        trial.compare(positions, metrics.worst_mistakes(probabilities, labels))
        trial.require(positions.dtype.kind in "iu", "Positions must be integers, to index with.")

    table = np.array([[0.8, 0.1, 0.1], [0.3, 0.7, 0.0], [0.1, 0.5, 0.4], [0.2, 0.0, 0.8]])
    check(table, np.zeros(4, int))
    check(trial.rng.dirichlet(np.ones(4), 20), trial.rng.integers(0, 4, 20))
    with trial.diagnosing(
        "it works until there are no mistakes. The result is then an empty array of integers, and "
        "`np.array([])` holds floats."
    ):
        check(table, np.array([0, 1, 1, 2]))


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


@ranking.mistake("the mistakes are in the data set's order. Put the worst first.")
def never_sorts(probabilities: Array, labels: Array) -> Array:
    return np.flatnonzero(wrong_and_belief(probabilities, labels)[0])


@ranking.mistake(
    "the mistakes are ranked by the probability of the guess. Rank them by that of the true label."
)
def by_confidence(probabilities: Array, labels: Array) -> Array:
    wrong = never_sorts(probabilities, labels)
    return wrong[np.argsort(-probabilities[wrong].max(axis=1))]
