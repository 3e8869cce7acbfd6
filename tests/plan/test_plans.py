"""What plans do besides agreeing with the executor."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad import nn
from minigrad.plan.cache import Programs
from minigrad.plan.training import loss_and_gradients

x = mg.Variable("x")
RNG = np.random.default_rng(0)
IMAGES, LABELS = RNG.random((64, 1, 28, 28), np.float32), RNG.integers(10, size=64)


def steps_of(outputs, feeds):
    return [step.text.partition(" = ")[2] for step in mg.prepare(outputs, feeds).report().steps]


def test_twins_constants_and_idle_broadcasts_leave_no_steps():
    output = mg.exp(x) * mg.exp(x) + mg.sqrt(mg.constant(4.0) + 5)
    assert steps_of(output, {x: np.ones(3)}) == ["exp(x)", "v1 * v1", "v2 + 3"]
    assert steps_of(mg.gradients(mg.sin(x) + x, x), {x: np.ones(3)}) == ["cos(x)", "1 + v1"]


def test_a_plan_prints_its_steps_its_memory_and_their_times():
    plan = mg.prepare(mg.sum(mg.tanh(x @ x)), {x: np.ones((20, 20))})
    assert "x @ x" in str(plan) and f"{plan.nbytes:,} bytes" in str(plan)
    assert all(step.seconds > 0 for step in plan.profile().steps) and "µs" in str(plan.profile())


def test_a_training_plan_halves_the_memory_and_a_prediction_plan_needs_less_still():
    model = mg.models.lenet()
    scores = model(x)
    loss = mg.cross_entropy(scores, LABELS)
    outputs = [loss, *mg.gradients(loss, model.parameters())]
    every_value = sum(v.nbytes for v in mg.Executor(outputs).values({x: IMAGES}).values())
    step = mg.TrainStep(model, mg.cross_entropy, mg.optim.SGD(model.parameters()))
    step(IMAGES, LABELS)
    (training,), prediction = step.programs.kept.values(), mg.prepare(scores, {x: IMAGES})
    assert prediction.nbytes < training.nbytes < every_value / 2
    assert not any(" > " in step.text for step in prediction.report().steps)


def test_a_steady_run_allocates_no_large_array():
    model = nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1),
        nn.Flatten(), nn.Dropout(), nn.Linear(None, 512), nn.Sigmoid(), nn.Linear(512, 10),
    )  # fmt: skip
    loss, programs = mg.cross_entropy(model(mg.constant(IMAGES)), LABELS), Programs()
    loss_and_gradients(programs, loss, {})
    tracemalloc.start()
    try:
        loss_and_gradients(programs, loss, {})
        assert tracemalloc.get_traced_memory()[1] < model[6].weight.data.nbytes / 5
    finally:
        tracemalloc.stop()


class Positives(mg.Op):
    def forward(self, x):
        return x[x > 0]


@pytest.mark.parametrize("pick", [Positives(), lambda x: x[x > 0]])
def test_a_shape_that_depends_on_values_stays_right(pick):
    plan = mg.prepare(mg.mean(pick(x)), {x: [1.0, 2.0, -3.0]})
    for values, mean in [([1, 3, -1], 2), ([1, 2, 6], 3), ([-1, -1, 4], 4)]:
        assert_allclose(plan.run({x: np.array(values, float)}), mean)


def test_a_users_ops_are_never_merged_or_folded():
    class Ticket(mg.Op):
        issued = 0

        def forward(self, x):
            Ticket.issued += 1
            return x + Ticket.issued

    zero = mg.constant(0.0)
    plan = mg.prepare([Ticket()(zero), Ticket()(zero)])
    assert len({float(n) for _ in range(2) for n in plan.run()}) == 4


def test_preparing_and_profiling_fire_no_hook_and_change_no_statistic():
    model, seen = nn.Sequential(nn.BatchNorm1d(2), nn.Dropout()), []
    model.register_forward_hook(lambda *args: seen.append(args))
    plan = mg.prepare(Positives()(model(x) * 0 + 1), {x: np.eye(2)})
    plan.profile()
    assert not seen and model[0].num_batches_tracked.data == 0
    plan.run({x: np.eye(2)})
    assert len(seen) == model[0].num_batches_tracked.data == 1
