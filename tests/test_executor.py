"""Feeds and results, which `Executor` and `prepare` treat alike."""

import numpy as np
import pytest

import minigrad as mg

x, y = mg.Variable("x"), mg.Variable("y", (None, 2))


@pytest.fixture(
    params=[lambda outputs, feeds: mg.Executor(outputs), mg.prepare], ids=["executor", "plan"]
)
def make(request):
    return request.param


def test_feeds_go_by_node_or_by_name_and_may_have_spares(make):
    runner = make(x * y, {x: 1, y: [[1, 2]]})
    assert runner.run(feed_dict={"x": 2, y: [[1, 2]], "unused": 0}).tolist() == [[2, 4]]


def test_a_fed_inner_node_is_used_and_its_inputs_are_not_needed(make):
    inner = mg.exp(x)
    runner = make(inner + 1, {x: 0.0})
    assert [runner.run({inner: 5.0}), runner.run({x: 0.0})] == [6, 2]


@pytest.mark.parametrize(
    ("feeds", "message"),
    [
        ({x: 1}, "No value was fed for 'y'. You fed 'x'"),
        ({x: 1, mg.Variable("y"): 1}, "Another Variable of that name"),
        (
            {x: 1, y: [1, 2]},
            r"'y' has shape \(None, 2\), but the value fed for it has shape \(2,\)",
        ),
        ({x: 1, "x": 2, y: [[1, 2]]}, "fed twice"),
        ({x: 1, y: [[1, 2]], x + 1: 3}, "these outputs don't use"),
    ],
)
def test_a_bad_feed_is_explained(make, feeds, message):
    runner = make(x * y, {x: 1, y: [[1, 2]]})
    with pytest.raises(ValueError, match=message):
        runner.run(feeds)


def test_a_name_that_two_variables_share_is_refused(make):
    with pytest.raises(ValueError, match="2 variables are named 'x'"):
        make(x + mg.Variable("x"), {"x": 1}).run({"x": 1})


def test_the_caller_owns_results_and_feeds(make):
    weight, fed = mg.nn.Parameter([1.0]), [np.array([n], np.float32) for n in (1, 2, 3)]
    runner = make([x + 1, x, weight, mg.relu(-x)], {x: fed[0]})
    kept = [runner.run({x: value}) for value in fed]
    assert [results[0].item() for results in kept] == [2, 3, 4]
    for results in kept:
        for array in results:
            array[...] = 99
    assert [value.item() for value in fed] == [1, 2, 3] and weight.data == 1


def test_weights_and_fed_arrays_are_read_at_each_run(make):
    weight, value = mg.nn.Parameter([1.0, 1.0]), np.ones(4, np.float32)[::2]
    runner = make(mg.sum(weight * x), {x: value})
    assert runner.run({x: value}) == 2
    weight.data += 1
    value += 1
    assert runner.run({x: value}) == 8
    weight.data = [5, 5]
    assert runner.run({x: value}) == 20


def test_a_target_of_unknown_size_is_checked_against_a_prediction_of_known_size(make):
    x, target = mg.Variable("x", (3, 1)), mg.Variable("target", (None, 1))
    feeds = {x: np.ones((3, 1)), target: np.ones((1, 1))}
    with pytest.raises(mg.ShapeError, match=r"(?s)of one shape.*mse_loss"):
        make(mg.mse_loss(x, target), feeds).run(feeds)
