import functools
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg

LOGITS = np.random.default_rng(0).normal(size=(4, 3, 2))
LABELS = np.array([[0, 1], [2, 2], [1, 0], [2, 1]])
WEIGHT = [0.5, 2, 1]


def value(node):
    return mg.Executor(node).run()


def test_by_hand():
    logits, labels = np.log([[0.5, 0.5], [0.25, 0.75], [0.9, 0.1]]), [0, 1, -100]
    loss = functools.partial(mg.cross_entropy, logits, labels, ignore_index=-100)
    first, second = -np.log([0.5, 0.75])
    assert value(loss()) == pytest.approx((first + second) / 2)
    assert value(loss(weight=[3, 1])) == pytest.approx((3 * first + second) / 4)
    smooth = 0.9 * second - 0.1 * np.log(0.25)
    assert_allclose(value(loss("none", label_smoothing=0.2)), [first, smooth, 0])


def test_a_batch_in_which_nothing_counts_teaches_nothing():
    logits = mg.constant(LOGITS)
    loss = mg.cross_entropy(logits, 0 * LABELS, ignore_index=0)
    assert value(loss) == 0 and not value(mg.gradients(loss, logits)).any()


def test_bad_options_are_refused():
    with pytest.raises(mg.ShapeError, match="each of 3 classes"):
        mg.cross_entropy(LOGITS, LABELS, weight=[1, 2])
    with pytest.raises(ValueError, match="fraction"):
        mg.cross_entropy(LOGITS, LABELS, label_smoothing=10)
    with pytest.raises(ValueError, match="Found the label 3"):
        value(mg.cross_entropy(LOGITS, LABELS + 1, ignore_index=255))


def test_accuracy_leaves_ignored_labels_out():
    loss = functools.partial(mg.cross_entropy, ignore_index=255, label_smoothing=0.1)
    labels = np.array([0, 255, 0, 255], np.uint8)
    assert mg.evaluate(mg.nn.Identity(), np.eye(4), labels, loss)["accuracy"] == 0.5


def test_source_keeps_the_options():
    x = mg.Variable("x")
    for options in [{"ignore_index": 2}, {"weight": WEIGHT, "label_smoothing": 0.1}]:
        loss = mg.cross_entropy(x, LABELS, **options)
        written = mg.to_source(loss, {x: LOGITS}).build()
        assert written(LOGITS) == pytest.approx(mg.Executor(loss).run({x: LOGITS}))


@pytest.mark.peer
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_every_combination_agrees_with_pytorch(reduction):
    import torch

    soft = value(mg.softmax(LOGITS[::-1], 1))
    targets = [(LABELS, None), (LABELS, 2), (np.where(LABELS, LABELS, 9), 9), (soft, None)]
    for (target, ignored), weight, smoothing in itertools.product(
        targets, [None, WEIGHT], [0, 0.2]
    ):
        x, tensor = mg.Variable("x"), torch.tensor(LOGITS, requires_grad=True)
        options = {"reduction": reduction, "label_smoothing": smoothing}
        loss = mg.cross_entropy(x, target, weight=weight, ignore_index=ignored, **options)
        expected = torch.nn.functional.cross_entropy(
            tensor,
            torch.tensor(target),
            weight and torch.tensor(weight).double(),
            ignore_index=ignored or -100,
            **options,
        )
        expected.sum().backward()
        found = mg.prepare([loss, mg.gradients(loss, x)], {x: LOGITS}).run({x: LOGITS})
        assert_allclose(found[0], expected.detach())
        assert_allclose(found[1], tensor.grad, atol=1e-12)
