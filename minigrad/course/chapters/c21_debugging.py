"""The exercises on debugging: tests that tell a broken run from a healthy one, and a repair."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.graph import Array, Node, Variable, toposort
from minigrad.ops.effects import Tap

chapter = Chapter(
    "21_debugging",
    "Debugging",
    imports="""import copy
import math
import numpy as np
import minigrad as mg
from minigrad import nn, optim
from minigrad.graph import toposort""",
)


def leaked_examples(train: Array, test: Array) -> list[int]:
    """Return a list of the positions in `test`, in order, of examples that are also in `train`.

    Both arrays have one example for each entry of their first axis, and may differ in type. Two
    examples are the same if all their elements are equal. There may be 50,000 examples on each
    side, so don't compare every pair.
    """
    seen = set()
    for example in train:
        seen.add((example.astype(float) + 0).tobytes())  # adding 0 turns -0.0 into 0.0
    leaked = []
    for position, example in enumerate(test):
        if (example.astype(float) + 0).tobytes() in seen:
            leaked.append(position)
    return leaked


@chapter.exercise(
    "leaked_examples",
    leaked_examples,
    kind="study",
    minutes=10,
    hints=[
        "A set can say at once whether it holds something, however large it is.",
        "An array can't go into a set, but its `.tobytes()` can, and so can a tuple.",
        "Convert each training example to one type, and put its bytes into a set. Then go "
        "through the test examples, and note the position of each whose bytes are there.",
    ],
)
def leaking(trial: Trial) -> None:
    """Whole examples are matched, of any shape or type, and repeats are each reported."""
    train = np.array([[1, 2], [3, 4], [5, 6]])
    compare_cases(trial, [(train, np.array([[9, 9], [1, 2], [8, 8], [5, 6]]))])
    compare_cases(trial, [(train, np.array([[2, 1], [1, 4], [3, 4]])), (train, train + 10)])
    with trial.diagnosing("it works until an example leaks twice. Each position counts."):
        compare_cases(trial, [(train, train[[1, 1, 0]])])
    with trial.diagnosing("it works for rows, but an example may be an image, with several axes."):
        images = trial.rng.integers(0, 2, (30, 1, 2, 2))
        compare_cases(trial, [(images[:10], images[10:])])
    with trial.diagnosing(
        "it works while both arrays have one type. Equal numbers of two types have different bytes."
    ):
        compare_cases(trial, [(train.astype(np.float32), train[1:].astype(np.float64))])


@leaking.mistake("those are positions in `train`. Give the positions in `test`.")
def looks_from_the_other_side(train: Array, test: Array) -> list[int]:
    return [n for n, a in enumerate(train) if any(np.array_equal(a, b) for b in test)]


@leaking.mistake("for arrays, `example in train` is true as soon as one element matches.")
def uses_in(train: Array, test: Array) -> list[int]:
    return [n for n, example in enumerate(test) if example in train]


def baseline_accuracy(inputs: Array, labels: Array) -> float:
    """Return the accuracy of the nearest-mean classifier, as a fraction.

    Take each class's mean input from the examples at even positions. Test on those at odd
    positions, by guessing the class whose mean is nearest. An example may have several axes, and
    may be of bytes. The labels may be any integers. A class with no mean is never guessed.
    """
    rows = inputs.reshape(len(inputs), -1).astype(float)
    known, known_labels = rows[::2], labels[::2]
    classes = np.unique(known_labels)
    distances = []
    for label in classes:
        mean = known[known_labels == label].mean(axis=0)
        distances.append(np.linalg.norm(rows[1::2] - mean, axis=1))
    guesses = classes[np.argmin(distances, axis=0)]
    return float(np.mean(guesses == labels[1::2]))


@chapter.exercise(
    "baseline_accuracy",
    baseline_accuracy,
    kind="study",
    minutes=12,
    hints=[
        "Make each example one row of floats. `[::2]` and `[1::2]` are the two halves.",
        "`np.unique` lists the classes. For each, find its mean row, and then the distance from "
        "that to every test row.",
        "Stack the distances, and take `argmin` over the classes. That is a position in your list "
        "of classes, so look the label up there before you compare.",
    ],
)
def baselining(trial: Trial) -> None:
    """The means come from one half and the test from the other, for any labels and any inputs."""
    points = np.array([[0.0], [1], [10], [8], [2], [9], [12], [11]])
    compare_cases(trial, [(points, np.array([0, 0, 1, 1, 0, 0, 1, 1]))])
    labels = np.arange(120) // 2 % 3
    inputs = trial.rng.normal(size=(120, 6)) + 0.4 * labels[:, None]
    compare_cases(trial, [(inputs, labels), (inputs[:66], trial.rng.permutation(labels[:66]))])
    with trial.diagnosing("it works for rows, but an example may be an image, with several axes."):
        compare_cases(trial, [(inputs.reshape(120, 1, 2, 3), labels)])
    with trial.diagnosing("it works for the labels 0, 1, 2, ..., but they may be any integers."):
        compare_cases(trial, [(inputs, 7 - 3 * labels)])
    with trial.diagnosing("it works until a class is missing from the even positions."):
        compare_cases(trial, [(points, np.array([1, 0, 2, 2, 1, 1, 2, 2]))])
    with trial.diagnosing("it works for floats, but bytes wrap round past 0 and 255."):
        compare_cases(trial, [((128 + 25 * inputs).clip(0, 255).astype(np.uint8), labels)])


def nearest_mean(inputs: Array, labels: Array, known: Any, tested: Any, pick: Any) -> float:
    rows, classes = inputs.reshape(len(inputs), -1).astype(float), np.unique(labels[known])
    means = np.array([rows[known][labels[known] == label].mean(axis=0) for label in classes])
    distances = np.linalg.norm(rows[tested, None] - means, axis=2)
    return float(np.mean(classes[pick(distances, axis=1)] == labels[tested]))


@baselining.mistake("the means were taken from all the examples, those of the test among them.")
def leaks(inputs: Array, labels: Array) -> float:
    return nearest_mean(inputs, labels, np.s_[:], np.s_[1::2], np.argmin)


@baselining.mistake("the guess is the class that is furthest away. It should be the nearest.")
def guesses_the_furthest(inputs: Array, labels: Array) -> float:
    return nearest_mean(inputs, labels, np.s_[::2], np.s_[1::2], np.argmax)


def call_faults(model: nn.Module, inputs: Array) -> list[str]:
    """Return a list of what is wrong with calling `model` as it is, from these, in this order.

    - "random": two calls on `inputs` give different results.
    - "mixing": it is not random, but the results for the first two examples change when they are
      given without the others.
    - "changing": a call changes something in the model's `state_dict()`.

    Results are the same if `np.allclose` says so, with `atol=1e-4`. Leave `model` as it is.
    """
    model = copy.deepcopy(model)
    before = model.state_dict()
    results = model(inputs)
    after = model.state_dict()
    faults = []
    if not np.allclose(results, model(inputs), atol=1e-4):
        faults.append("random")
    elif not np.allclose(results[:2], model(inputs[:2]), atol=1e-4):
        faults.append("mixing")
    if any(not np.array_equal(before[name], after[name]) for name in before):
        faults.append("changing")
    return faults


@chapter.exercise(
    "call_faults",
    call_faults,
    kind="study",
    minutes=12,
    hints=[
        "Calling the model may change it, so experiment on `copy.deepcopy(model)`.",
        "You need three calls: two on all the inputs, and one on the first two examples.",
        "Take a `state_dict()` before a call and after it, and compare them name by name with "
        "`np.array_equal`. Test for mixing only if the model is not random.",
    ],
)
def calling(trial: Trial) -> None:
    """Dropout and batch norm are told apart, in either mode, and the model stays as it was."""
    inputs = trial.rng.normal(size=(8, 3)).round(1)
    cases: list[list[nn.Module]] = [
        [],
        [nn.Dropout()],
        [nn.BatchNorm1d(4)],
        [nn.BatchNorm1d(4, track_running_stats=False)],
        [nn.BatchNorm1d(4), nn.Dropout()],
    ]
    for layers in cases:
        for training in (True, False):
            model = nn.Sequential(nn.Linear(3, 4), *layers).train(training)
            before, faults = model.state_dict(), trial.reference(model, inputs)
            found = trial.call(model, inputs)
            trial.given["model.training"] = training
            trial.compare(found, faults)
            with trial.diagnosing("the list is right, but the model was changed. Try a copy."):
                trial.compare(model.state_dict(), before, "The model's state_dict afterwards")
                trial.compare(model.training, training, "`model.training` afterwards")


def symptoms(model: Any, inputs: Array) -> dict[str, bool]:
    model = copy.deepcopy(model)
    before, results = repr(model.state_dict()), model(inputs)
    return {
        "random": not np.allclose(results, model(inputs), atol=1e-4),
        "mixing": not np.allclose(results[:2], model(inputs[:2]), atol=1e-4),
        "changing": before != repr(model.state_dict()),
    }


@calling.mistake("a random model's results change anyway, so they can't show that it mixes.")
def takes_noise_for_mixing(model: nn.Module, inputs: Array) -> list[str]:
    return [name for name, is_seen in symptoms(model, inputs).items() if is_seen]


@calling.mistake("the model was tried in evaluation mode, which hides the fault. Try it as it is.")
def calls_eval(model: nn.Module, inputs: Array) -> list[str]:
    return takes_noise_for_mixing(copy.deepcopy(model).eval(), inputs)


def dead_fractions(model: nn.Module, inputs: Array) -> dict[str, float]:
    """Return a dict from the dotted name of each `nn.ReLU` in `model` to the share of dead units.

    A unit is one entry of axis 1 of the ReLU's output: a feature, or a whole channel of maps. It
    is dead if it is 0 everywhere, for all of `inputs`. Each ReLU runs once in a call. Measure in
    evaluation mode, and leave `model` as it is, with no hook on it.
    """
    model = copy.deepcopy(model).eval()
    fractions = {}
    for name, layer in model.named_modules():
        if isinstance(layer, nn.ReLU):

            def note(layer, layer_inputs, output, name=name):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
                other_axes = (0, *range(2, output.ndim))
                fractions[name] = float(np.mean(~output.any(axis=other_axes)))

            layer.register_forward_hook(note)
    model(inputs)
    return fractions


@chapter.exercise(
    "dead_fractions",
    dead_fractions,
    kind="study",
    minutes=15,
    hints=[
        "`model.named_modules()` finds the ReLUs at any depth. A forward hook gets their outputs.",
        "A hook is called as `hook(layer, inputs, output)`. It runs after your loop has ended, so "
        "it can't read the loop's `name` then. Look it up by `layer`, or bind it as a default.",
        "Work on `copy.deepcopy(model).eval()`. In a hook, take `output.any` over every axis but "
        "axis 1, and note the mean of its opposite. Then call the model once.",
    ],
)
def dying(trial: Trial) -> None:
    """Features and channels are counted at any depth, in evaluation mode, leaving no trace."""

    def with_biases(layer: Any, biases: list[float]) -> Any:
        layer.weight.data, layer.bias.data = np.ones(layer.weight.shape), biases
        return layer

    def check(model: nn.Module, inputs: Array) -> None:
        before = model.state_dict()
        found = trial.call(model, inputs)
        trial.given |= before
        trial.compare(found, trial.reference(model, inputs))
        with trial.diagnosing("the result is right, but the model was not left as it was."):
            trial.compare(model.state_dict(), before, "The model's state_dict afterwards")
            trial.require(all(part.training for part in model.modules()), "A mode was changed.")
            nodes = toposort([model(Variable("x", inputs.shape))])
            trial.require(not any(isinstance(n.op, Tap) for n in nodes), "A hook was left on it.")

    x, first = np.array([[-1.0], [2.0], [-3.0]]), with_biases(nn.Linear(1, 4), [0, -5, 9, 0])
    check(nn.Sequential(first, nn.ReLU()), x)
    check(nn.Sequential(first, nn.ReLU(), with_biases(nn.Linear(4, 2), [-99, 0]), nn.ReLU()), x)
    with trial.diagnosing("it works for a flat model, but a ReLU may be inside another module."):
        check(nn.Sequential(nn.Sequential(first, nn.ReLU())), x)
    with trial.diagnosing("it works for features. In maps, a unit is a whole channel."):
        conv = with_biases(nn.Conv2d(1, 3, 1), [0, -5, 9])
        check(nn.Sequential(conv, nn.ReLU()), np.array([[[[-1.0, 2], [-3, -1]]]] * 2))
    with trial.diagnosing("it works until the mode matters. Measure in evaluation mode."):
        check(nn.Sequential(first, nn.BatchNorm1d(4), nn.ReLU()), x)


def measured(model: Any, inputs: Array, measure: Callable[[Array], Any]) -> dict[str, float]:
    model, found = copy.deepcopy(model).eval(), {}
    names = {layer: name for name, layer in model.named_modules() if isinstance(layer, nn.ReLU)}
    for layer in names:
        layer.register_forward_hook(lambda layer, _, y: found.update({names[layer]: measure(y)}))
    model(inputs)
    return found


@dying.mistake(
    "that is the share of zeros. A healthy unit is 0 for many inputs, a dead one for all."
)
def counts_zeros(model: nn.Module, inputs: Array) -> dict[str, float]:
    return measured(model, inputs, lambda y: np.mean(y == 0))


@dying.mistake("that is the share of the units that are alive.")
def counts_the_living(model: nn.Module, inputs: Array) -> dict[str, float]:
    return measured(model, inputs, lambda y: np.mean(y.any(axis=(0, *range(2, y.ndim)))))


def stretched_nodes(loss: Node) -> list[Node]:
    """Return a list of the nodes behind `loss`, itself included, that stretch all their inputs.

    Such a node's op has `.broadcasts` true, and the node has more elements than each of its
    inputs. Every shape is known. Give the nodes in any order.
    """
    found = []
    for node in toposort([loss]):
        if node.op is None or not node.op.broadcasts:
            continue
        sizes = [math.prod(source.shape) for source in node.inputs]  # type: ignore[arg-type]
        if math.prod(node.shape) > max(sizes):  # type: ignore[arg-type]
            found.append(node)
    return found


@chapter.exercise(
    "stretched_nodes",
    stretched_nodes,
    kind="study",
    minutes=8,
    hints=[
        "`toposort([loss])` gives every node. A leaf's `op` is None.",
        "`math.prod(node.shape)` counts a node's elements. Adding a bias stretches one input, and "
        "is fine. Look for a node that is larger than its largest input.",
    ],
)
def stretching(trial: Trial) -> None:
    """A column against a row is found anywhere, and biases, numbers and products are not."""
    column, row, table = (
        Variable("column", (3, 1)),
        Variable("row", (3,)),
        Variable("table", (2, 3)),
    )

    def check(loss: Node) -> None:
        found, expected = trial.call(loss), trial.reference(loss)
        trial.require(isinstance(found, list), "Return a list of nodes.", actual=found)
        is_right = len(found) == len(expected) and all(any(a is b for a in found) for b in expected)
        trial.require(
            is_right, "These are not the nodes that stretch all their inputs.", expected, found
        )

    check(mg.mean((column - row) ** 2))
    check(mg.mean((table + row) * 2))
    check(mg.sum(column @ column.T))
    check(mg.sum(mg.where(column > 0, row, 0) + column * row))
    with trial.diagnosing("it works inside a graph, but the last node can be one too."):
        check(column - row)
    with trial.diagnosing("it works until axes of size 1 are added, which makes no new element."):
        check(mg.sum(Variable("one", (1, 1)) + row))


def grown(node: Any, pick: Any) -> bool:
    return math.prod(node.shape) > pick(math.prod(source.shape) for source in node.inputs)


@stretching.mistake("that finds nodes which stretch any input, as every bias does. All must grow.")
def stretches_any(loss: Node) -> list[Node]:
    return [n for n in toposort([loss]) if n.op and n.op.broadcasts and grown(n, min)]


@stretching.mistake("a product may be larger than its inputs without broadcasting. Ask the op.")
def takes_any_op(loss: Node) -> list[Node]:
    return [n for n in toposort([loss]) if n.op and grown(n, max)]


def rate_sweep(model: nn.Module, inputs: Array, labels: Array, rates: list[float]) -> list[float]:
    """Return a list with a loss for each learning rate, after a short trial of that rate.

    A trial starts from the weights of `model`, and takes 10 steps of plain `optim.SGD`, each on
    all of `inputs`, with `mg.cross_entropy`. Its loss is the one that the tenth step returns, or
    `math.inf` if a step raises `FloatingPointError`. Leave `model` as it is.
    """
    losses = []
    for rate in rates:
        trial = copy.deepcopy(model)
        step = mg.TrainStep(trial, mg.cross_entropy, optim.SGD(trial.parameters(), rate))
        try:
            for _ in range(10):
                loss = step(inputs, labels)
        except FloatingPointError:
            loss = math.inf
        losses.append(loss)
    return losses


@chapter.exercise(
    "rate_sweep",
    rate_sweep,
    kind="study",
    minutes=10,
    hints=[
        "For a fair race, each rate needs its own `copy.deepcopy(model)`, and its own optimiser.",
        "`mg.TrainStep(model, loss, optimizer)` makes a function that takes one step.",
        "Put the ten steps inside `try`, and in `except FloatingPointError` use `math.inf`.",
    ],
)
def sweeping(trial: Trial) -> None:
    """Every rate starts from the same weights, one that blows up gives infinity, and none stay."""
    inputs, labels = np.array([[1.0, 0], [0, 1], [1, 1]]), np.array([0, 1, 1])

    def check(rates: list[float]) -> None:
        model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
        before, expected = model.state_dict(), trial.reference(model, inputs, labels, rates)
        trial.compare(trial.call(model, inputs, labels, rates), expected, tolerance=1e-4)
        with trial.diagnosing("the model itself was trained. Give each rate a copy of its own."):
            trial.compare(model.state_dict(), before, "The model's state_dict afterwards")

    check([0.5])
    check([0.5, 0.05, 0.2])
    with trial.diagnosing("it works until a trial blows up, which must not end the sweep."):
        check([1e30, 0.5])


def last_loss(model: Any, inputs: Array, labels: Array, rate: float, steps: int) -> float:
    step = mg.TrainStep(model, mg.cross_entropy, optim.SGD(model.parameters(), rate))
    try:
        return [step(inputs, labels) for _ in range(steps)][-1]
    except FloatingPointError:
        return math.inf


@sweeping.mistake("each trial went on from where the last ended, which flatters the later rates.")
def shares_one_copy(model: Any, inputs: Array, labels: Array, rates: list[float]) -> list[float]:
    model = copy.deepcopy(model)
    return [last_loss(model, inputs, labels, rate, 10) for rate in rates]


@sweeping.mistake(
    "that is the loss after ten updates. A step returns the loss from before its own."
)
def measures_after(model: Any, inputs: Array, labels: Array, rates: list[float]) -> list[float]:
    return [last_loss(copy.deepcopy(model), inputs, labels, rate, 11) for rate in rates]


def mended_script(model: nn.Module, inputs: Array, labels: Array) -> float:
    """Train `model` as the script above was meant to, and return its accuracy on held-out data.

    Hold out a fifth of the examples, chosen at random. The count divides by 5. On the others,
    train for 5 epochs, in batches of 20, with cross-entropy and Adam at the rate 0.01.
    """
    order = np.random.default_rng(0).permutation(len(inputs))
    inputs, labels = inputs[order], labels[order]
    held = len(inputs) // 5
    step = mg.TrainStep(model, mg.cross_entropy, optim.Adam(model.parameters(), lr=0.01))
    model.train()
    for _ in range(5):
        for batch in mg.data.batches(inputs[held:], labels[held:], 20):
            step(*batch)
    model.eval()
    return mg.accuracy(model(inputs[:held]), labels[:held])


class Witness(nn.Module):
    """A classifier that notes its calls. An input's first feature is that example's number."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(2, 5)
        self.calls: list[tuple[bool, Array, Array]] = []  # the mode, the examples and their scores
        self.grads: list[Array] = []
        self.linear.register_backward_hook(lambda _, __, grads: self.grads.append(grads[0]))

    def forward(self, x: Node) -> Node:
        training = self.training

        def note(scores: Array, rows: Array) -> None:
            self.calls.append((training, rows[:, 0].round().astype(int), scores))

        return Tap(note)(self.linear(x[:, 1:]), x)

    def __repr__(self) -> str:
        return "a small classifier"


@chapter.exercise(
    "mended_script",
    mended_script,
    kind="study",
    minutes=15,
    hints=[
        "There are four faults. Follow one example and its label from the first line to the last.",
        "Ask of each line: do inputs and labels still pair up? Which examples are used? What does "
        "`cross_entropy` expect to be given? Which mode is the model in?",
        "Shuffle both arrays by one permutation. Don't train on the held-out fifth. Give the "
        "loss raw scores. Call `model.eval()` before the test.",
    ],
)
def mending(trial: Trial) -> None:
    """Training sees the right examples, labels and loss, and the test is fair and in eval mode."""
    labels = np.repeat(np.arange(5), 10)
    inputs = np.column_stack([np.arange(50), trial.rng.normal(size=(50, 2)) + labels[:, None] / 2])
    model = Witness()
    accuracy = trial.call(model, inputs, labels)
    trial.given = {"examples": "50, sorted by class"}
    steps, tests = model.calls[: len(model.grads)], model.calls[len(model.grads) :]
    trial.require(steps and tests, "It must train the model that it is given, and then test it.")
    trained, tested = (np.concatenate([rows for _, rows, _ in each]) for each in (steps, tests))
    _, rows, scores = steps[0]
    errors = mg.Executor(mg.softmax(scores)).run() - np.eye(5)[labels[rows]]
    is_paired = np.all(model.grads[0][np.arange(len(rows)), labels[rows]] <= 0)
    trial.require(is_paired, "The first step pushed some examples towards the wrong class.")
    is_plain = np.allclose(model.grads[0], errors / len(rows), atol=1e-6)
    trial.require(is_plain, "The first step's gradient is not that of the scores' cross-entropy.")
    trial.compare(len(set(trained) & set(tested)), 0, "The number of test examples trained on")
    trial.compare((len(set(trained)), len(tested)), (40, 10), "The pair (trained on, tested on)")
    with trial.diagnosing("data often comes sorted by class, so shuffle it before you split it."):
        trial.require(len(set(labels[tested])) > 1, "The held-out examples all have one class.")
    trial.require(all(mode for mode, _, _ in steps), "It trains in evaluation mode.")
    trial.require(not any(mode for mode, _, _ in tests), "It tests in training mode.")
    trial.compare([len(rows) for _, rows, _ in steps], [20] * 10, "The list of the batches' sizes")
    guesses = np.concatenate([scores for _, _, scores in tests]).argmax(axis=1)
    trial.compare(accuracy, np.mean(guesses == labels[tested]), "The accuracy")


def script_with(fault: str, model: nn.Module, inputs: Array, labels: Array) -> float:
    def loss(scores: Node, labels: Node) -> Node:
        return mg.cross_entropy(mg.softmax(scores) if fault == "softmax" else scores, labels)

    order, other = (np.random.default_rng(seed).permutation(len(inputs)) for seed in (0, 1))
    inputs, labels = inputs[order], labels[other if fault == "labels" else order]
    held = len(inputs) // 5
    start, optimizer = 0 if fault == "leak" else held, optim.Adam(model.parameters(), lr=0.01)
    settings: dict[str, Any] = {"batch_size": 20, "loss": loss, "progress": False}
    mg.fit(model, inputs[start:], labels[start:], 5, optimizer=optimizer, **settings)
    return mg.accuracy(model.train(fault == "mode")(inputs[:held]), labels[:held])


@mending.mistake(
    "the inputs and the labels were shuffled in different ways, and no longer pair up."
)
def shuffles_apart(model: nn.Module, inputs: Array, labels: Array) -> float:
    return script_with("labels", model, inputs, labels)


@mending.mistake("`cross_entropy` takes a softmax itself, so here the scores go through two.")
def takes_two_softmaxes(model: nn.Module, inputs: Array, labels: Array) -> float:
    return script_with("softmax", model, inputs, labels)


@mending.mistake("the examples that are held out were trained on too, so the test is not fair.")
def trains_on_the_test(model: nn.Module, inputs: Array, labels: Array) -> float:
    return script_with("leak", model, inputs, labels)


@mending.mistake("the model is still in training mode when it is tested.")
def forgets_eval(model: nn.Module, inputs: Array, labels: Array) -> float:
    return script_with("mode", model, inputs, labels)
