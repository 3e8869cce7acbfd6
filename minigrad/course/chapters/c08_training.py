"""The exercises on batches, starting points, optimisers and the training step."""

from __future__ import annotations

import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.course.checks.cases import compare_cases
from minigrad.course.checks.numerics import HIDES_NAN, float32, require_nan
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
    compare_cases(trial, [(np.array([4, 0, 3, 1, 5, 2]), 2), (trial.rng.permutation(12), 4)])
    with trial.diagnosing(
        "it works when the batch size divides the count, but not when examples are left over. They "
        "make one last, shorter batch."
    ):
        compare_cases(trial, [(np.arange(7), 3), (np.arange(3), 8), (trial.rng.permutation(23), 5)])
    compare_cases(trial, [(trial.rng.permutation(3), 1)])


@split_into_batches.mistake("the examples that don't fill a last batch were dropped.")
def drops_the_rest(order: Array, batch_size: int) -> list[Array]:
    return [order[n * batch_size : (n + 1) * batch_size] for n in range(len(order) // batch_size)]


@split_into_batches.mistake("when the size divides the count, an empty batch is left at the end.")
def ends_empty(order: Array, batch_size: int) -> list[Array]:
    return [order[start : start + batch_size] for start in range(0, len(order) + 1, batch_size)]


@split_into_batches.mistake("`np.array_split` evens the sizes out. Only the last may be short.")
def evens_out(order: Array, batch_size: int) -> list[Array]:
    return np.array_split(order, -(-len(order) // batch_size))


@split_into_batches.mistake(
    "`batch_size` was taken for the number of batches. It is the number of examples in each."
)
def counts_batches(order: Array, batch_size: int) -> list[Array]:
    return np.array_split(order, batch_size)


@split_into_batches.mistake(
    "the batches hold 0, 1, 2, ..., not the numbers in `order`, so any shuffle is lost."
)
def ignores_the_order(order: Array, batch_size: int) -> list[Array]:
    return np.split(np.arange(len(order)), range(batch_size, len(order), batch_size))


@split_into_batches.mistake(
    "each batch starts one example after the last one did. It should start where that one ended."
)
def overlaps(order: Array, batch_size: int) -> list[Array]:
    return [order[start : start + batch_size] for start in range(len(order))]


def check_update(trial: Trial, name: str, *numbers: float) -> None:
    """Check a rule that changes its first array in place, and must only read its second."""

    def check(changed: Array, read: Array, number: float) -> None:
        expected, before, untouched = changed.copy(), changed.copy(), read.copy()
        trial.reference(expected, untouched, number)
        trial.call(changed, read, number, mutates=True)
        problem = f"`{name}` is just as it was before the call."
        trial.require(not np.array_equal(changed, before), problem, expected, changed)
        trial.compare(changed, expected, f"Afterwards, `{name}`")
        problem = "Your function changed its second argument, which belongs to its caller."
        trial.require(np.array_equal(read, untouched, equal_nan=True), problem, untouched, read)

    check(np.array([1.0, 2.0]), np.array([10.0, -4.0]), numbers[0])
    check(np.zeros(1), np.ones(1), numbers[0])
    for number in numbers[1:]:
        changed, read = float32(trial.rng.normal(size=(2, 3, 4)))
        check(changed, read, number)
    with trial.diagnosing(
        "it works until the array doesn't lie in order in memory. Reshaping such an array makes a "
        "copy, so change the array itself."
    ):
        check(changed.T, read.T, numbers[0])
    with trial.diagnosing(HIDES_NAN):
        check(np.ones(2), np.array([1.0, np.nan]), numbers[0])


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
    check_update(trial, "weight", 0.1, 0.5)


@descend.mistake(
    "the array that you were given never changed. `weight - ...` makes a new array, which the "
    "model doesn't see even if you name it `weight` or return it. Work in place."
)
def rebinds(weight: Array, direction: Array, lr: float) -> None:
    weight = weight - lr * direction


@descend.mistake("that step goes uphill. Subtract it.")
def climbs(weight: Array, direction: Array, lr: float) -> None:
    weight += lr * direction


@descend.mistake("`direction` was scaled in place, but its owner still needs it.")
def scales_direction(weight: Array, direction: Array, lr: float) -> None:
    direction *= lr
    weight -= direction


@descend.mistake("the step is the whole of `direction`. Scale it by the learning rate.")
def ignores_lr(weight: Array, direction: Array, lr: float) -> None:
    weight -= direction


@descend.mistake("the old weights were overwritten by the step. They should move by it.")
def replaces_the_weight(weight: Array, direction: Array, lr: float) -> None:
    weight[...] = -lr * direction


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
    """The statistics are right for tables, images and float32, and a constant channel is safe."""
    tables = [np.array([[1.0, 100.0], [5.0, 300.0]]), trial.rng.normal(3, 4, (5, 3))]
    compare_cases(trial, [[table] for table in tables])
    with trial.diagnosing(
        "it works for a table, but not for every number of axes. Reduce over all of them except "
        "axis 1."
    ):
        compare_cases(trial, [[np.arange(8.0).reshape(2, 2, 1, 2) ** 2]])
        compare_cases(trial, [[trial.rng.normal(0, 4, size)] for size in [(4, 3, 5), (1, 3, 2, 4)]])
    with trial.diagnosing(
        "it works until a channel never varies. Its deviation, and only its, is returned as 1."
    ):
        compare_cases(trial, [[np.array([[1.0, 7.0], [5.0, 7.0]])]])
    with trial.diagnosing(
        "it works until a deviation is small. Only a deviation of exactly 0 becomes 1."
    ):
        compare_cases(trial, [[np.array([[0.0, 0.0], [0.5, 0.0002]])]])
    with trial.diagnosing(
        "it works near 0, but in float32 the squares of large numbers lose their small "
        "differences. Subtract the mean before you square, as `np.std` does."
    ):
        compare_cases(trial, [[float32([[10_000], [10_001]])]])


@channel_statistics.mistake("the channels were lumped together. Each needs its own statistics.")
def lumps_channels(data: Array) -> tuple[Array, Array]:
    return data.mean(), data.std()


@channel_statistics.mistake("each pixel got its own statistics. Reduce over the later axes too.")
def per_pixel(data: Array) -> tuple[Array, Array]:
    return data.mean(0), np.where(data.std(0) > 0, data.std(0), 1)


@channel_statistics.mistake("a constant channel's deviation of 0 would be divided by. Return 1.")
def keeps_zero(data: Array) -> tuple[Array, Array]:
    rows = data.swapaxes(0, 1).reshape(data.shape[1], -1)
    return rows.mean(1), rows.std(1)


@channel_statistics.mistake("the second array holds variances. The deviation is their square root.")
def gives_variance(data: Array) -> tuple[Array, Array]:
    mean, deviation = keeps_zero(data)
    return mean, np.where(deviation > 0, deviation**2, 1)


@channel_statistics.mistake("the channels were averaged away. Axis 1 is the one that stays.")
def reduces_channels(data: Array) -> tuple[Array, Array]:
    return data.mean(1), data.std(1)


@channel_statistics.mistake(
    "the reduced axes are still there, with size 1. Each result should have one axis."
)
def keeps_axes(data: Array) -> tuple[Array, Array]:
    axes = (0, *range(2, data.ndim))
    return data.mean(axes, keepdims=True), data.std(axes, keepdims=True)


@channel_statistics.mistake("`reshape` alone mixes the channels, because it never moves an axis.")
def reshapes_across(data: Array) -> tuple[Array, Array]:
    rows = data.reshape(-1, data.shape[1])
    return per_pixel(rows)


OWN_GENERATOR = (
    "the spread is right, but NumPy's own generators ignore `mg.manual_seed`. Draw with `normal`."
)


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

    def check(*shape: int) -> None:
        weights = trial.call(shape)
        is_right = isinstance(weights, np.ndarray) and weights.shape == shape
        trial.require(is_right, f"The result should be an array of shape {shape}.", actual=weights)
        spread, wanted = weights.std(), (2 / fan_in(shape)) ** 0.5
        problem = f"The weights have a standard deviation of {spread:.3f}, not about {wanted:.3f}."
        trial.require(abs(spread / wanted - 1) < 0.03, problem)
        trial.require(abs(weights.mean()) < 0.05 * wanted, "The weights should have a mean of 0.")
        is_bell = abs(np.mean(np.abs(weights) < wanted) - 0.683) < 0.03
        trial.require(is_bell, "The spread is right, but the distribution isn't a normal one.")

    check(800, 50)
    check(50, 800)
    with trial.diagnosing(
        "it works for a linear layer, but not for filters, which have more axes. `fan_in(shape)` "
        "counts the inputs of either."
    ):
        check(200, 8, 5, 5)
    with trial.diagnosing(OWN_GENERATOR):
        draws = []
        for seed in (1, 1, 2):
            mg.manual_seed(seed)
            draws.append(trial.call((2, 3)).tolist())
        trial.require(draws[0] == draws[1] != draws[2], "The weights don't follow the seed.")


@kaiming_normal.mistake("that is the variance. `normal` takes its square root, the deviation.")
def passes_variance(shape: tuple[int, ...]) -> Array:
    return normal(shape, 2 / fan_in(shape))


@kaiming_normal.mistake("the ReLU loses half of the mean square. Double the variance.")
def forgets_relu(shape: tuple[int, ...]) -> Array:
    return normal(shape, fan_in(shape) ** -0.5)


@kaiming_normal.mistake("`shape[0]` counts the outputs. Use `fan_in(shape)` for the inputs.")
def counts_outputs(shape: tuple[int, ...]) -> Array:
    return normal(shape, (2 / shape[0]) ** 0.5)


@kaiming_normal.mistake(OWN_GENERATOR)
def own_generator(shape: tuple[int, ...]) -> Array:
    return np.random.default_rng().normal(0, (2 / fan_in(shape)) ** 0.5, shape)


@kaiming_normal.mistake(
    "the deviation was doubled. It is the variance that should be, so the 2 belongs under the root."
)
def doubles_the_deviation(shape: tuple[int, ...]) -> Array:
    return normal(shape, 2 / fan_in(shape) ** 0.5)


@kaiming_normal.mistake(
    "the weights grow with the number of inputs. The more inputs there are, the smaller each "
    "weight must be."
)
def upside_down(shape: tuple[int, ...]) -> Array:
    return normal(shape, (fan_in(shape) / 2) ** 0.5)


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
    check_update(trial, "velocity", 0.9, 0.5, 0.0)


@gather_momentum.mistake(
    "the array that you were given never changed. `velocity = ...` makes a new array, so nothing "
    "is remembered. Work in place."
)
def forgets(velocity: Array, grad: Array, momentum: float) -> None:
    velocity = momentum * velocity + grad


@gather_momentum.mistake("the new gradient faded too. Multiply first, and add afterwards.")
def adds_first(velocity: Array, grad: Array, momentum: float) -> None:
    velocity[...] = momentum * (velocity + grad)


@gather_momentum.mistake("that is a running average. Here the velocity gains the whole of `grad`.")
def averages(velocity: Array, grad: Array, momentum: float) -> None:
    velocity[...] = momentum * velocity + (1 - momentum) * grad


@gather_momentum.mistake(
    "`velocity` faded, but never gained `grad`. Both steps must happen in place."
)
def only_fades(velocity: Array, grad: Array, momentum: float) -> None:
    velocity *= momentum


@gather_momentum.mistake(
    "`velocity` gained `grad`, but never faded. Both steps must happen in place."
)
def never_fades(velocity: Array, grad: Array, momentum: float) -> None:
    velocity += grad


@gather_momentum.mistake("`momentum` scaled the gradient. It is the old velocity that fades.")
def fades_the_gradient(velocity: Array, grad: Array, momentum: float) -> None:
    velocity += momentum * grad


@gather_momentum.mistake("the new velocity was added to the old one. It should replace it.")
def adds_to_itself(velocity: Array, grad: Array, momentum: float) -> None:
    velocity += momentum * velocity + grad


@gather_momentum.mistake(
    "the gradient was subtracted. The velocity points uphill, as the gradient does: `descend` has "
    "the minus sign."
)
def subtracts(velocity: Array, grad: Array, momentum: float) -> None:
    velocity[...] = momentum * velocity - grad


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

    def first_step(grad: float) -> tuple[Array, Array, int, Betas, float]:
        return np.array([0.1 * grad]), np.array([0.001 * grad**2]), 1, (0.9, 0.999), 1e-8

    def drawn(step: int, eps: float) -> tuple[Array, Array, int, Betas, float]:
        return (
            trial.rng.normal(size=(2, 3)),
            trial.rng.uniform(1, 2, (2, 3)),
            step,
            (0.8, 0.95),
            eps,
        )

    compare_cases(trial, [first_step(5.0), drawn(1, 1e-8)])
    with trial.diagnosing(
        "it works at the first step, but not at later ones. The corrections fade as `step` grows."
    ):
        compare_cases(trial, [drawn(step, 1e-8) for step in (2, 7, 10_000)])
    with trial.diagnosing(
        "it works while `eps` is too small to matter. Add the `eps` that you are given to the "
        "divisor, after the correction and the root."
    ):
        compare_cases(trial, [first_step(1e-8), first_step(0.0), drawn(2, 0.1)])
    require_nan(trial, *first_step(np.nan))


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


@adam_direction.mistake("only `mean` was corrected. `square` began at 0 too.")
def corrects_the_mean_only(
    mean: Array, square: Array, step: int, betas: Betas, eps: float
) -> Array:
    return uncorrected(mean / (1 - betas[0] ** step), square, step, betas, eps)


@adam_direction.mistake("both averages were corrected with the same beta. Each has its own.")
def one_beta(mean: Array, square: Array, step: int, betas: Betas, eps: float) -> Array:
    return uncorrected(
        mean / (1 - betas[0] ** step), square / (1 - betas[0] ** step), step, betas, eps
    )


@adam_direction.mistake("the divisor is the average square itself. It needs its square root.")
def no_root(mean: Array, square: Array, step: int, betas: Betas, eps: float) -> Array:
    return mean / (1 - betas[0] ** step) / (square / (1 - betas[1] ** step) + eps)


@adam_direction.mistake("the correction made the averages smaller still. Divide by it.")
def multiplies_by_correction(
    mean: Array, square: Array, step: int, betas: Betas, eps: float
) -> Array:
    return uncorrected(
        mean * (1 - betas[0] ** step), square * (1 - betas[1] ** step), step, betas, eps
    )


def learner() -> tuple[nn.Module, Optimizer]:
    """Return a small model, the same at every call, and its optimiser."""
    mg.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 2))
    return model, optim.SGD(model.parameters(), lr=0.5, momentum=0.9)


ONE_UPDATE = (
    "the gradients are right, but not the update. Call `optimizer.step()` exactly once, after "
    "every `.grad` is set, and leave the weights to it."
)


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
    (model, optimizer), (copy, its_optimizer) = learner(), learner()
    for size in (2, 5, 3):
        batch = float32(trial.rng.normal(size=(size, 2))), np.arange(size) % 2
        expected, loss = one_step(copy, its_optimizer, *batch), trial.call(model, optimizer, *batch)
        # An answer may clear the gradients once it has stepped, as PyTorch's loops often do.
        for (name, yours), right in zip(model.named_parameters(), copy.parameters(), strict=True):
            if yours.grad is not None:
                trial.compare(yours.grad, right.grad, f"The `.grad` of `{name}`", 1e-5)
        has_grads = all(parameter.grad is not None for parameter in model.parameters())
        with trial.diagnosing(ONE_UPDATE if has_grads else ""):
            trial.compare(model.state_dict(), copy.state_dict(), "Afterwards, the state", 1e-5)
        with trial.diagnosing(
            "the update is right, but the result isn't the loss from before it. Run the loss along "
            "with the gradients, and return its value."
        ):
            trial.compare(loss, expected, "The loss", 1e-5)


def fill_grads(model: nn.Module, logits: Node, labels: Array, keep: bool = False) -> float:
    loss = mg.cross_entropy(logits, labels)
    for parameter in model.parameters():
        earlier = parameter.grad if keep and parameter.grad is not None else 0
        parameter.grad = earlier + mg.Executor(mg.gradients(loss, parameter)).run()
    return float(mg.Executor(loss).run())


@stepping.mistake(
    "every gradient is 0, so no path leads from the loss back to the parameters. Given an array, a "
    "model returns an array: give it a node."
)
def cuts_the_graph(model: nn.Module, optimizer: Optimizer, images: Array, labels: Array) -> float:
    loss = fill_grads(model, model(images), labels)
    optimizer.step()
    return loss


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


@stepping.mistake(
    "no weight moved, and no parameter has a `.grad`. Are they set before the step? "
    "`model.parameters()` can be looped over only once, so keep it in a list."
)
def sets_no_grads(model: nn.Module, optimizer: Optimizer, images: Array, labels: Array) -> float:
    return float(mg.Executor(mg.cross_entropy(model(mg.constant(images)), labels)).run())


@stepping.mistake("a `.grad` was given a node. Run the gradients first, to get arrays.")
def stores_nodes(model: nn.Module, optimizer: Optimizer, images: Array, labels: Array) -> float:
    loss = mg.cross_entropy(model(mg.constant(images)), labels)
    for parameter in model.parameters():
        parameter.grad = mg.gradients(loss, parameter)
    optimizer.step()
    return 0.0
