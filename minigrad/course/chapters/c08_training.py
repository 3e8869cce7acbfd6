"""The exercises on batches, starting points, optimisers and the training step."""

from __future__ import annotations

import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course.checks.trial import Trial
from minigrad.course.exercises import Chapter
from minigrad.data import minibatches
from minigrad.graph import Array, Node
from minigrad.nn import init, inputs
from minigrad.nn.init import fan_in, normal
from minigrad.optim import Optimizer, adam, sgd

chapter = Chapter(
    "08_training",
    "Training",
    imports="""import numpy as np
import minigrad as mg
from minigrad import nn, optim
from minigrad.nn.init import fan_in, normal""",
)

Betas = tuple[float, float]


def one_step(model: nn.Module, optimizer: Optimizer, images: Array, labels: Array) -> float:
    """Train `model` on one batch. Return the mean cross-entropy from before the update, a number.

    `images` and `labels` are arrays. Set the `.grad` of each of the model's parameters to its
    gradient on this batch, an array, and let `optimizer.step()` do the update.
    """
    parameters = list(model.parameters())
    loss = mg.cross_entropy(model(mg.constant(images)), labels)
    value, *grads = mg.Executor([loss, *mg.gradients(loss, parameters)]).run()
    for parameter, grad in zip(parameters, grads, strict=True):
        parameter.grad = grad
    optimizer.step()
    return float(value)


def train_something() -> object:
    x, labels = np.eye(2), np.arange(2)
    model = nn.Sequential(nn.Standardize(x), nn.Linear(2, 2))
    mg.TrainStep(model, mg.cross_entropy, optim.SGD(model.parameters(), momentum=0.9))(x, labels)
    return mg.fit(model, x, labels, progress=False)


@chapter.exercise(
    "split_into_batches",
    minibatches.split_into_batches,
    kind="builder",
    minutes=6,
    hints=[
        "At which positions do the batches start?",
        "`range` takes a step, and a slice that runs past the end of an array simply stops there.",
        "For each start from 0 up to the length of `order`, in steps of `batch_size`, take the "
        "slice of `batch_size` elements that begins there.",
    ],
    use=train_something,
)
def split_into_batches(trial: Trial) -> None:
    """Every example is in one batch, in order, whether or not the batch size divides the count."""
    cases = [(np.arange(4), 2), (np.arange(7), 3), (np.array([4, 0, 3, 1, 2]), 2)]
    cases += [(trial.rng.permutation(n), size) for n, size in [(3, 8), (3, 1), (23, 5)]]
    for order, size in cases:
        trial.compare(trial.call(order, size), minibatches.split_into_batches(order, size))


@split_into_batches.mistake("the examples that don't fill a last batch were dropped.")
def drops_the_rest(order: Array, batch_size: int) -> list[Array]:
    return [order[n * batch_size : (n + 1) * batch_size] for n in range(len(order) // batch_size)]


@split_into_batches.mistake("when the size divides the count, an empty batch is left at the end.")
def ends_empty(order: Array, batch_size: int) -> list[Array]:
    return [order[start : start + batch_size] for start in range(0, len(order) + 1, batch_size)]


@split_into_batches.mistake("`np.array_split` evens the sizes out. Only the last may be short.")
def evens_out(order: Array, batch_size: int) -> list[Array]:
    return np.array_split(order, -(-len(order) // batch_size))


def check_update(trial: Trial, name: str, cases: list[tuple[Array, Array, float]]) -> None:
    """Check a rule that changes its first array in place, and must only read its second."""
    for changed, read, number in cases:
        expected, before, untouched = changed.copy(), changed.copy(), read.copy()
        trial.reference(expected, untouched, number)
        trial.call(changed, read, number, mutates=True)
        problem = f"`{name}` is just as it was before the call."
        trial.require(not np.array_equal(changed, before), problem, expected, changed)
        trial.compare(changed, expected, f"Afterwards, `{name}`")
        problem = "Your function changed its second argument, which belongs to its caller."
        trial.require(np.array_equal(read, untouched), problem, untouched, read)


@chapter.exercise(
    "descend",
    sgd.descend,
    kind="kernel",
    minutes=4,
    hints=[
        "`direction` points uphill. Which way do you want to go?",
        "`a = a + b` makes a new array and leaves the old one alone. `a += b` changes the old one.",
        "One statement does it: subtract the product from `weight` with `-=`.",
    ],
    use=train_something,
)
def descend(trial: Trial) -> None:
    """The weights move downhill in place, and the direction is left alone."""
    weight, direction = trial.rng.normal(size=(2, 3, 4)).astype(np.float32)
    cases = [(np.array([1.0, 2.0]), np.array([1.0, -4.0]), 0.1), (weight, direction, 0.5)]
    check_update(trial, "weight", cases)


@descend.mistake("`weight = ...` makes a new array, which the model never sees. Use `-=`.")
def rebinds(weight: Array, direction: Array, lr: float) -> None:
    weight = weight - lr * direction


@descend.mistake("that step goes uphill. Subtract it.")
def climbs(weight: Array, direction: Array, lr: float) -> None:
    weight += lr * direction


@descend.mistake("`direction` was scaled in place, but its owner still needs it.")
def scales_direction(weight: Array, direction: Array, lr: float) -> None:
    direction *= lr
    weight -= direction


@chapter.exercise(
    "channel_statistics",
    inputs.channel_statistics,
    kind="builder",
    minutes=10,
    hints=[
        "One number for each channel means reducing over every axis but one. Which one stays?",
        "`mean` and `std` accept a tuple of axes. Build it from `data.ndim`.",
        "Reduce over axis 0 and all the axes from 2 on. Then use `np.where` to put 1 in place of "
        "any deviation that is 0.",
    ],
    use=train_something,
)
def channel_statistics(trial: Trial) -> None:
    """The statistics are right for tables and for images, and a constant channel is safe."""
    cases = [np.array([[1.0, 100.0], [5.0, 300.0]]), np.arange(8.0).reshape(2, 2, 1, 2)]
    cases += [np.array([[1.0, 7.0], [5.0, 7.0]]), trial.rng.normal(3, 0.01, (4, 3, 5))]
    for data in [*cases, trial.rng.normal(size=(1, 3, 2, 4))]:
        trial.compare(trial.call(data), inputs.channel_statistics(data))


@channel_statistics.mistake("the channels were lumped together. Each needs its own statistics.")
def lumps_channels(data: Array) -> tuple[Array, Array]:
    return data.mean(), data.std()


@channel_statistics.mistake("each pixel got its own statistics. Reduce over the later axes too.")
def per_pixel(data: Array) -> tuple[Array, Array]:
    return data.mean(0), data.std(0)


@channel_statistics.mistake("a constant channel's deviation of 0 would be divided by. Return 1.")
def keeps_zero(data: Array) -> tuple[Array, Array]:
    rows = data.swapaxes(0, 1).reshape(data.shape[1], -1)
    return rows.mean(1), rows.std(1)


@chapter.exercise(
    "kaiming_normal",
    init.kaiming_normal,
    kind="builder",
    minutes=6,
    hints=[
        "Which variance makes the factor in the formula above equal to 1?",
        "`normal` takes a standard deviation, which is the square root of a variance.",
        "Call `normal` with the shape, and the square root of 2 divided by `fan_in(shape)`.",
    ],
    use=lambda: init.kaiming_normal((2, 2)),
)
def kaiming_normal(trial: Trial) -> None:
    """The weights are normal, of the right spread for any shape, and repeat with the seed."""
    for shape in [(800, 50), (50, 800), (200, 8, 5, 5)]:
        weights = trial.call(shape)
        is_right = isinstance(weights, np.ndarray) and weights.shape == shape
        trial.require(is_right, f"The result should be an array of shape {shape}.", actual=weights)
        spread, wanted = weights.std(), (2 / fan_in(shape)) ** 0.5
        problem = f"The weights have a standard deviation of {spread:.3f}, not about {wanted:.3f}."
        trial.require(abs(spread / wanted - 1) < 0.03, problem)
        trial.require(abs(weights.mean()) < 0.05 * wanted, "The weights should have a mean of 0.")
        is_bell = abs(np.mean(np.abs(weights) < wanted) - 0.683) < 0.03
        trial.require(is_bell, "The spread is right, but the distribution isn't a normal one.")
    draws = []
    for seed in (1, 1, 2):
        mg.manual_seed(seed)
        draws.append(trial.call((2, 3)).tolist())
    trial.require(draws[0] == draws[1] != draws[2], "The weights don't follow `mg.manual_seed`.")


@kaiming_normal.mistake("that is the variance. `normal` takes its square root, the deviation.")
def passes_variance(shape: tuple[int, ...]) -> Array:
    return normal(shape, 2 / fan_in(shape))


@kaiming_normal.mistake("the ReLU loses half of the mean square. Double the variance.")
def forgets_relu(shape: tuple[int, ...]) -> Array:
    return normal(shape, fan_in(shape) ** -0.5)


@kaiming_normal.mistake("`shape[0]` counts the outputs. Use `fan_in(shape)` for the inputs.")
def counts_outputs(shape: tuple[int, ...]) -> Array:
    return normal(shape, (2 / shape[0]) ** 0.5)


@kaiming_normal.mistake("NumPy's own generator ignores the library's seed. Draw with `normal`.")
def own_generator(shape: tuple[int, ...]) -> Array:
    return np.random.default_rng().normal(0, (2 / fan_in(shape)) ** 0.5, shape)


@chapter.exercise(
    "gather_momentum",
    sgd.gather_momentum,
    kind="kernel",
    minutes=5,
    hints=[
        "This is the first of the two formulas alone. `descend` does the second.",
        "`*=` and `+=` both work in place, and so does assigning to `velocity[...]`.",
        "First multiply `velocity` by `momentum`, then add `grad` to it, both in place.",
    ],
    use=train_something,
)
def gather_momentum(trial: Trial) -> None:
    """The velocity fades and gains the gradient in place, from rest and when under way."""
    velocity, grad = trial.rng.normal(size=(2, 3, 4)).astype(np.float32)
    cases = [(np.array([1.0, 2.0]), np.array([1.0, -4.0]), 0.9), (np.zeros(1), np.ones(1), 0.9)]
    check_update(trial, "velocity", [*cases, (velocity, grad, 0.5), (velocity, grad, 0.0)])


@gather_momentum.mistake("`velocity = ...` makes a new array, so nothing is remembered.")
def forgets(velocity: Array, grad: Array, momentum: float) -> None:
    velocity = momentum * velocity + grad


@gather_momentum.mistake("the new gradient faded too. Multiply first, and add afterwards.")
def adds_first(velocity: Array, grad: Array, momentum: float) -> None:
    velocity[...] = momentum * (velocity + grad)


@gather_momentum.mistake("that is a running average. Here the velocity gains the whole of `grad`.")
def averages(velocity: Array, grad: Array, momentum: float) -> None:
    velocity[...] = momentum * velocity + (1 - momentum) * grad


@chapter.exercise(
    "adam_direction",
    adam.adam_direction,
    kind="kernel",
    minutes=12,
    hints=[
        "There are two stages: correct each average for its start at 0, then divide.",
        "Each average has its own beta. Don't use `/=`: the optimiser needs them uncorrected.",
        "Divide `mean` by 1 - betas[0] ** step, and `square` by the same with betas[1]. Return the "
        "first over the sum of the second's square root and `eps`.",
    ],
    use=train_something,
)
def adam_direction(trial: Trial) -> None:
    """The direction is right at the first step and later, for large, tiny and zero gradients."""
    betas = (0.9, 0.999)
    cases = [
        (np.array([0.1 * grad]), np.array([0.001 * grad**2]), 1, betas, 1e-8)
        for grad in (5.0, 1e-8, 0.0)
    ]
    cases += [
        (trial.rng.normal(size=(2, 3)), trial.rng.random((2, 3)), step, (0.8, 0.95), 1e-3)
        for step in (2, 7, 10_000)
    ]
    for case in cases:
        trial.compare(trial.call(*case), adam.adam_direction(*case))


@adam_direction.mistake("the averages began at 0, so they are too small. Correct both.")
def uncorrected(mean: Array, square: Array, step: int, betas: Betas, eps: float) -> Array:
    return mean / (np.sqrt(square) + eps)


@adam_direction.mistake(
    "`eps` is under the square root, where it counts for far more. Add it after."
)
def eps_inside(mean: Array, square: Array, step: int, betas: Betas, eps: float) -> Array:
    return mean / (1 - betas[0] ** step) / np.sqrt(square / (1 - betas[1] ** step) + eps)


@adam_direction.mistake("the correction fades as steps go by. Raise each beta to the power `step`.")
def ignores_step(mean: Array, square: Array, step: int, betas: Betas, eps: float) -> Array:
    return uncorrected(mean / (1 - betas[0]), square / (1 - betas[1]), step, betas, eps)


@adam_direction.mistake("`/=` changed the optimiser's own averages. Make new arrays.")
def corrects_in_place(mean: Array, square: Array, step: int, betas: Betas, eps: float) -> Array:
    mean /= 1 - betas[0] ** step
    square /= 1 - betas[1] ** step
    return uncorrected(mean, square, step, betas, eps)


def learner() -> tuple[nn.Module, Optimizer]:
    """Return a small model, the same at every call, and its optimiser."""
    mg.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2))
    return model, optim.SGD(model.parameters(), lr=0.5, momentum=0.9)


@chapter.exercise(
    "one_step",
    one_step,
    kind="study",
    minutes=20,
    hints=[
        "Follow the four stages in the list above. The first two only build nodes.",
        "Given an array, a model returns an array, which has no gradient. Give it "
        "`mg.constant(images)`. Put `model.parameters()` in a list, since you need it twice.",
        "Build the loss and `mg.gradients(loss, parameters)`. Run them all in one `mg.Executor`. "
        "Zip the parameters with their gradients to set each `.grad`, call `optimizer.step()`, "
        "and return the loss's value.",
    ],
)
def stepping(trial: Trial) -> None:
    """The loss, the gradients and the new weights are right, for three steps in a row."""
    (model, optimizer), (twin, its_optimizer) = learner(), learner()
    for size in (2, 5, 3):
        batch = trial.rng.normal(size=(size, 2)).astype(np.float32), np.arange(size) % 2
        loss, expected = trial.call(model, optimizer, *batch), one_step(twin, its_optimizer, *batch)
        for (name, yours), right in zip(model.named_parameters(), twin.parameters(), strict=True):
            trial.require(yours.grad is not None, f"`{name}` was given no `.grad`.")
            trial.compare(yours.grad, right.grad, f"The `.grad` of `{name}`", 1e-5)
        trial.compare(model.state_dict(), twin.state_dict(), "Afterwards, the model's state", 1e-5)
        trial.compare(loss, expected, "The loss", 1e-5)


def fill_grads(model: nn.Module, logits: Node, labels: Array, keep: bool = False) -> float:
    loss = mg.cross_entropy(logits, labels)
    for parameter in model.parameters():
        earlier = parameter.grad if keep and parameter.grad is not None else 0
        parameter.grad = earlier + mg.Executor(mg.gradients(loss, parameter)).run()
    return float(mg.Executor(loss).run())


@stepping.mistake(
    "given an array, the model returned an array, so no path leads from the loss back to the "
    "parameters. Give it a node: `mg.constant(images)`."
)
def cuts_the_graph(model: nn.Module, optimizer: Optimizer, images: Array, labels: Array) -> float:
    return fill_grads(model, model(images), labels)


@stepping.mistake("the gradients are right, but no weight moved. Call `optimizer.step()`.")
def never_steps(model: nn.Module, optimizer: Optimizer, images: Array, labels: Array) -> float:
    return fill_grads(model, model(mg.constant(images)), labels)


@stepping.mistake("the loss was computed after the update. Run it along with the gradients.")
def measures_late(model: nn.Module, optimizer: Optimizer, images: Array, labels: Array) -> float:
    never_steps(model, optimizer, images, labels)
    optimizer.step()
    return mg.evaluate(model, images, labels)["loss"]


@stepping.mistake("the last batch's gradient is still in `.grad`. Replace it; don't add to it.")
def accumulates(model: nn.Module, optimizer: Optimizer, images: Array, labels: Array) -> float:
    loss = fill_grads(model, model(mg.constant(images)), labels, keep=True)
    optimizer.step()
    return loss
