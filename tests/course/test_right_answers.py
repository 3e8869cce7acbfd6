"""Right answers pass however they are written, and the library then works on them."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, optim
from minigrad.course import catalog, installed, sources
from minigrad.course.verdict import judge
from minigrad.ops import matmul
from minigrad.ops.activations import LogSoftmax
from tests.course.helpers import answer_in, second_answers

RETURN_SEQUENCES = [
    exercise
    for exercise in catalog.exercises()
    if str(exercise.reference.__annotations__.get("return")).startswith(("list", "tuple"))
]


@pytest.mark.parametrize("container", [list, tuple, iter])
@pytest.mark.parametrize("exercise", RETURN_SEQUENCES, ids=lambda exercise: exercise.id)
def test_any_kind_of_sequence_will_do(exercise, container):
    solution = answer_in(sources.solved(exercise), exercise)

    def answer(*args):
        return container(solution(*args))

    verdict = judge(exercise, answer)
    assert verdict.status == "passed", verdict.failure.problem
    if exercise.use:
        installed.install(exercise, answer)
        exercise.use()


def sorts_by_scanning(outputs):
    order, waiting = [], list(outputs)
    while waiting:
        missing = [source for source in waiting[-1].inputs if source not in order]
        if missing:
            waiting.append(missing[0])
        elif (node := waiting.pop()) not in order:
            order.append(node)
    return order


def bare_power_rule(self, grad, x):
    return grad * self.exponent * x ** (self.exponent - 1) if self.exponent else None


def loss_of_chosen(self, logits, target):
    log_p = LogSoftmax(self.axis).forward(logits)
    return -np.sum(target * log_p, self.axis, where=target > 0)


def steps_then_clears(model, optimizer, images, labels):
    parameters = list(model.parameters())
    loss = mg.cross_entropy(model(mg.constant(images)), labels)
    value, *grads = mg.Executor([loss, *mg.gradients(loss, parameters)]).run()
    for parameter, grad in zip(parameters, grads, strict=True):
        parameter.grad = grad
    optimizer.step()
    optimizer.zero_grad()
    return value


def adds_a_mask(hidden):
    def answer(queries, keys, allowed):
        scores = matmul(queries, keys, transpose_b=True) * keys.shape[-1] ** -0.5
        return mg.softmax(scores + np.where(allowed, 0, hidden))

    return answer


def network_ending_in(last):
    return lambda channels, size, classes: nn.Sequential(
        nn.Conv2d(channels, 4, 3), nn.ReLU(), nn.Dropout(), *last(classes)
    )


RIGHT = [
    ("toposort", sorts_by_scanning),
    (
        "numerical_gradient",
        lambda f, p, h: [(f(p + n) - f(p - n)) / 2 / h for n in h * np.eye(len(p))],
    ),
    ("tanh_backward", lambda s, g, x: g * 4 * mg.sigmoid(2 * x) * mg.sigmoid(-2 * x)),
    ("power_backward", bare_power_rule),
    ("inverse_permutation", lambda axes: np.argsort(np.mod(axes, len(axes)))),
    ("relu_backward", lambda s, g, x: (mg.where(x > 0, g, 0),)),
    ("sigmoid_forward", lambda s, x: (1 + np.tanh(x / 2)) / 2),
    ("sigmoid_forward", lambda s, x: np.exp(-np.logaddexp(0, -x))),
    ("sigmoid_forward", lambda s, x: 1 / (1 + np.exp(-x.clip(-80, 80)))),
    ("log_sum_exp", lambda x, axis: np.logaddexp.reduce(x, axis, keepdims=True)),
    ("softmax_forward", lambda s, x: np.exp(LogSoftmax(s.axis).forward(x.astype(float)))),
    ("cross_entropy_forward", loss_of_chosen),
    (
        "misfits",
        lambda w, f: (w.keys() - f, f.keys() - w, {n for n in w if f.get(n, w[n]) != w[n]}),
    ),
    ("one_step", steps_then_clears),
    ("attention_weights", adds_a_mask(-np.inf)),
    ("attention_weights", adds_a_mask(-1e9)),
    (
        "my_network",
        network_ending_in(lambda n: [nn.Conv2d(4, n, 1), nn.AdaptiveAvgPool2d(1), nn.Flatten()]),
    ),
    (
        "my_network",
        network_ending_in(lambda n: [nn.Flatten(), nn.Linear(None, n), nn.BatchNorm1d(n)]),
    ),
    ("my_network", network_ending_in(lambda n: [nn.Flatten(), nn.Linear(None, n, bias=False)])),
    ("confusion_matrix", lambda labels, guesses, n: np.eye(n)[labels].T @ np.eye(n)[guesses]),
]


@pytest.mark.parametrize(("id", "answer"), RIGHT)
def test_an_unusual_answer_passes(id, answer):
    exercise = catalog.find(id)
    verdict = judge(exercise, answer)
    assert verdict.status == "passed", verdict.failure.problem
    if exercise.use:
        installed.install(exercise, answer)
        exercise.use()


class Scaled(nn.Module):
    """A layer whose one parameter has no axes."""

    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(2.0)

    def forward(self, x):
        return self.gain * x


def train_and_review(make_optimizer):
    mg.manual_seed(0)
    images = np.random.default_rng(0).integers(256, size=(12, 1, 6, 6), dtype=np.uint8)
    images, labels = mg.data.augment(images, shift=1, mirror=True), np.arange(12) % 3
    features = [nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(
        nn.Standardize(images), *features, nn.Flatten(), nn.Linear(18, 3), Scaled()
    )
    step = mg.TrainStep(model, mg.cross_entropy, make_optimizer(model.parameters()))
    losses = [step(images, labels) for _ in range(3)]
    return losses, images.dtype, model(images).dtype, repr(mg.review(model, images, labels))


@pytest.mark.parametrize("optimizer", [optim.Adam, lambda p: optim.SGD(p, 0.01, momentum=0.9)])
def test_training_on_the_second_answers_is_training_on_the_reference(optimizer):
    losses, *rest = train_and_review(optimizer)
    for chapter in catalog.select("0-17"):
        cells = second_answers(chapter)
        for exercise in chapter.exercises:
            installed.install(exercise, answer_in(cells[exercise.id], exercise))
    their_losses, *their_rest = train_and_review(optimizer)
    assert their_losses == pytest.approx(losses, rel=1e-4)
    assert their_rest == rest
