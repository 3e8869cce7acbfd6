"""Measures never guess at a shape, and measuring changes nothing."""

from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import minigrad as mg
from minigrad import nn, optim
from tests.codegen.helpers import Net

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(512, 3)).astype(np.float32), np.arange(512) % 3


@pytest.mark.parametrize(
    ("scores", "labels", "message"),
    [
        (np.eye(4), np.arange(4)[:, None], "labels.ravel"),
        (np.eye(4), np.eye(4), "labels.argmax"),
        (np.eye(4), [0], "don't pair up"),
        (np.ones((4, 1)), [0, 1, 0, 1], "two or more classes"),
        (np.ones((2, 4, 4)), np.zeros((2, 4), int), "two ways"),
        (np.eye(4), [1, 2, 3, 4], "label 4"),
    ],
)
def test_accuracy_refuses_what_it_would_have_to_guess_at(scores, labels, message):
    with pytest.raises(ValueError, match=message):
        mg.accuracy(scores, labels)


def test_accuracy_finds_the_classes_where_the_shapes_tell():
    labels = RNG.integers(4, size=(2, 5))
    scores = np.eye(4)[labels]
    assert mg.accuracy(scores, labels) == mg.accuracy(scores.swapaxes(1, 2), labels) == 1
    assert mg.accuracy(scores[:, :4], labels[:, :4], axis=-1) == 1
    assert mg.accuracy(np.eye(4), [0.0, 1.0, 2.0, 2.0]) == 0.75


SEQUENCE_LOSSES = {
    "default": mg.cross_entropy,
    "told": partial(mg.cross_entropy, axis=-1),
    "transposed": lambda scores, y: mg.cross_entropy(mg.transpose(scores, (0, 2, 1)), y),
    "flat": lambda scores, y: mg.cross_entropy(mg.reshape(scores, (-1, 4)), mg.reshape(y, -1)),
    "in part": lambda scores, y: mg.cross_entropy(scores[:, -1], y[:, -1]),
    "of one's own": lambda scores, y: -mg.mean(mg.log_softmax(scores)),
}


@pytest.mark.parametrize("length", [4, 6])
@pytest.mark.parametrize("loss", SEQUENCE_LOSSES.values(), ids=SEQUENCE_LOSSES)
def test_a_transformer_that_is_always_right_scores_100_percent(loss, length):
    model, tokens = mg.models.Transformer(4, 6, 8, depth=1), RNG.integers(4, size=(20, length))
    data = tokens, model(tokens).argmax(-1)
    assert mg.evaluate(model, *data, loss, batch_size=8)["accuracy"] == 1
    still = optim.SGD(model.parameters(), 0)
    history = mg.fit(model, *data, loss=loss, optimizer=still, validation=data, progress=False)
    assert history.validation_accuracy == [1]


@pytest.mark.parametrize("features", [1, 3])
@pytest.mark.parametrize("job", [mg.fit, mg.evaluate])
def test_numbers_to_predict_are_not_taken_for_classes(job, features):
    with pytest.raises(ValueError, match="mse_loss"):
        job(nn.Linear(features, features), X[:, :features], 3 * X[:, :features])


def test_a_single_class_is_refused():
    with pytest.raises(mg.ShapeError, match="binary_cross_entropy_with_logits"):
        mg.cross_entropy(np.ones((4, 1)), np.zeros(4, int))


@pytest.mark.parametrize("held", [5, 300])
@pytest.mark.parametrize(("summed", "averaged"), [(1, 0), (0, 1), (0.1, 1)])
def test_training_and_validation_curves_are_on_one_scale(summed, averaged, held):
    def loss(scores, y):
        return summed * mg.cross_entropy(scores, y, "sum") + averaged * mg.cross_entropy(scores, y)

    model, x, y = nn.Linear(3, 3), np.ones((400, 3)), np.zeros(400, int)
    settings = {"optimizer": optim.SGD(model.parameters(), 0), "validation": (x[:held], y[:held])}
    history = mg.fit(model, x[:100], y[:100], loss=loss, progress=False, **settings)
    assert_allclose(history.validation_loss, history.loss, rtol=1e-4)


Heads = namedtuple("Heads", "left right")
RESULTS = {
    "two heads": lambda m, x: (m.a(x), m.b(x)),
    "None": lambda m, x: (m.a(x), None),
    "nested": lambda m, x: {"scores": m.a(x), "more": [x, Heads(m.b(x), None)]},
    "batch second": lambda m, x: m.a(x).T,
    "weights": lambda m, x: (m.a(x), m.b.weight),
}


@pytest.mark.parametrize("forward", RESULTS.values(), ids=RESULTS)
def test_predict_returns_what_the_model_would(forward):
    model = Net(forward, a=nn.Linear(3, 3), b=nn.Linear(3, 3))
    for parameter in model.parameters():
        parameter.data = np.round(parameter.data * 8)
    found, expected = mg.predict(model, np.round(X)), model(np.round(X))
    assert type(found) is type(expected)
    assert_equal(found, expected)


def test_an_output_that_mixes_the_examples_is_not_put_together_from_batches():
    with pytest.raises(mg.ShapeError, match="batch_size=len"):
        mg.predict(Net(lambda m, x: (x, mg.mean(x, 0))), X)


def test_a_model_with_two_heads_is_evaluated():
    model = Net(RESULTS["two heads"], a=nn.Linear(3, 3), b=nn.Linear(3, 3))
    labels = model(X)[1].argmax(1)
    assert mg.evaluate(model, X, labels, lambda s, y: mg.cross_entropy(s[1], y))["accuracy"] == 1


def test_lazy_layers_that_are_first_looked_at_get_different_weights():
    models, state = [nn.Linear(None, 3) for _ in range(3)], mg.rng.generator().bit_generator.state
    for model in models:
        mg.evaluate(model, X, Y)
    assert len({model.weight.data.tobytes() for model in models}) == 3
    assert mg.rng.generator().bit_generator.state == state


def test_threads_that_predict_see_evaluation_mode_and_nobody_else_does():
    model, modes = nn.Sequential(nn.Linear(3, 64), nn.Dropout(), nn.Linear(64, 3)), []
    expected = mg.predict(model, X, 64)
    with ThreadPoolExecutor(4) as pool:
        for result in [pool.submit(mg.predict, model, X, 64) for _ in range(80)]:
            modes.append(model[1].training)
            assert_equal(result.result(), expected)
    assert all(modes) and model.training


@pytest.mark.parametrize("freeze", ["requires_grad", "left out of the optimiser"])
def test_fit_leaves_a_frozen_part_in_evaluation_as_it_is(freeze):
    body, seen = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3), nn.Dropout()), []
    model = nn.Sequential(body, nn.BatchNorm1d(3), nn.Linear(3, 3)).eval()
    body.requires_grad_(freeze != "requires_grad")
    optimizer = None if freeze == "requires_grad" else optim.Adam(model[1:].parameters())
    before = body.state_dict()
    body[2].register_forward_hook(lambda _, inputs, output: seen.append(output - inputs[0]))
    mg.fit(model, X, Y, optimizer=optimizer, progress=False)
    assert_equal(body.state_dict(), before)
    assert not np.any(seen) and model[1].num_batches_tracked.data == len(seen) == 8


def test_a_finite_loss_with_a_nan_gradient_stops_the_step_and_names_the_op():
    model = Net(lambda m, x: mg.sqrt(m.a(x) ** 2), a=nn.Linear(3, 3, bias=False))
    before, step = (
        model.state_dict(),
        mg.TrainStep(model, mg.mse_loss, optim.SGD(model.parameters())),
    )
    with pytest.raises(FloatingPointError, match=r"(?s)gradient of a sqrt node.*mg.sqrt\(m.a"):
        step(0 * X, X)
    assert_equal(model.state_dict(), before)
