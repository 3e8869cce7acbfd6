"""Training steps: nothing goes stale, the caller owns results, and failures leave all whole."""

import copy
import gc
import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import minigrad as mg
from minigrad import nn, optim
from minigrad.ops.activations import log_sum_exp
from minigrad.ops.windows import im2col
from minigrad.plan import cache
from minigrad.plan.backend import threads
from minigrad.replaceable import SLOTS, replacing

RNG = np.random.default_rng(0)
IMAGES, LABELS = RNG.random((64, 1, 28, 28), np.float32), RNG.integers(10, size=64)
X, Y = RNG.normal(size=(6, 3)).astype(np.float32), np.arange(6) % 3
SETTINGS = {}


def stepper(model, lr=0.1):
    return mg.TrainStep(model, mg.cross_entropy, optim.SGD(model.parameters(), lr))


class Scaled(mg.Op):
    def __init__(self, factors):
        self.factors = factors

    def forward(self, x):
        return x * self.factors[0]

    def backward(self, grad, x):
        return (grad * self.factors[0] * SETTINGS["rule"],)


class Editable(nn.Module):
    def __init__(self, with_own_op):
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(3, 3), nn.ReLU(), nn.BatchNorm1d(3)])
        self.head, self.factors, self.with_own_op = nn.Linear(3, 3), [1.0], with_own_op

    def forward(self, x):
        for layer in self.layers:
            x = layer(x)
        x = Scaled(list(self.factors))(x) if self.with_own_op else x * self.factors[0]
        return self.head(x ** SETTINGS["power"] * SETTINGS["scale"] + SETTINGS["array"])


EDITS = {
    "mode": lambda model, step: model.eval(),
    "layer": lambda model, step: setattr(model, "head", nn.Linear(3, 3)),
    "item of a list": lambda model, step: model.layers.__setitem__(1, nn.Tanh()),
    "number in a list": lambda model, step: model.factors.__setitem__(0, 2.0),
    "global number": lambda model, step: SETTINGS.update(scale=0.5),
    "global exponent": lambda model, step: SETTINGS.update(power=2),
    "global in a rule": lambda model, step: SETTINGS.update(rule=3),
    "array in place": lambda model, step: SETTINGS["array"].fill(2),
    "weights in place": lambda model, step: model.head.weight.data.fill(0.3),
    "weights loaded": lambda model, step: model.load_state_dict(Editable(False).state_dict()),
    "frozen": lambda model, step: model.layers[0].requires_grad_(False),
    "learning rate": lambda model, step: setattr(step.optimizer, "lr", 0.7),
    "type": lambda model, step: model.astype(np.float64),
}


@pytest.mark.parametrize("with_own_op", [False, True])
@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_between_steps_takes_effect(edit, with_own_op):
    SETTINGS.update(power=1, scale=1.0, rule=1, array=np.zeros(3, np.float32))
    model = Editable(with_own_op)
    step = stepper(model)
    step(X, Y), model(X)
    edit(model, step)
    for rows in [6, 4, 6]:
        twin = copy.deepcopy(model)
        scores = twin(mg.constant(X[:rows]))
        loss = mg.cross_entropy(scores, Y[:rows])
        scores, loss, *grads = mg.Executor(
            [scores, loss, *mg.gradients(loss, twin.parameters())]
        ).run()
        assert_allclose(copy.deepcopy(model)(X[:rows]), scores, atol=1e-4)
        assert_allclose(step(X[:rows], Y[:rows]), loss, rtol=1e-4)
        for ours, before, grad in zip(model.parameters(), twin.parameters(), grads, strict=True):
            learns = ours.requires_grad and ours in step.optimizer.parameters
            assert (ours.grad is not None) == ours.requires_grad
            assert_allclose(ours.data, before.data - learns * step.optimizer.lr * grad, atol=1e-4)


def test_hooks_added_between_steps_get_whole_batches_on_the_calling_thread():
    model, seen = mg.models.lenet(), []
    step = stepper(model, lr=0)
    loss = step(IMAGES, LABELS)

    def note(module, inputs, outputs):
        seen.append(
            (np.shape(outputs)[-4:], inputs[0].flags.c_contiguous, threading.current_thread())
        )

    with model[0].register_forward_hook(note), model[3].register_backward_hook(note):
        assert_allclose(step(IMAGES, LABELS), loss, rtol=1e-5)
    step(IMAGES, LABELS)
    here = threading.current_thread()
    assert seen == [((64, 6, 24, 24), True, here), ((64, 16, 8, 8), True, here)]


@pytest.mark.parametrize("kernel", [im2col, log_sum_exp])
def test_a_kernel_replaced_between_steps_is_called_as_it_is(kernel):
    step, slot, calls = stepper(mg.models.lenet(), lr=0), SLOTS[kernel], []
    loss = step(IMAGES, LABELS)
    with replacing({slot: lambda *args: calls.append(1) or slot.original(*args)}):
        assert_allclose(step(IMAGES, LABELS), loss, rtol=1e-5)
    count = len(calls)
    step(IMAGES, LABELS)
    assert count == len(calls) > 0


def test_no_later_step_changes_what_the_caller_holds():
    model = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3))
    step, fed = stepper(model), X.copy()
    step(fed, Y)
    held = [model.state_dict(), model[0].weight.grad, model(fed), step.optimizer.state_dict(), fed]
    copies = copy.deepcopy(held)
    step(-X, Y), model(-X)
    assert_equal(held, copies)
    assert (model[0].weight.grad != held[1]).any()


def test_two_parameters_with_one_gradient_are_clipped_once_each():
    model = nn.Module()
    model.a, model.b = nn.Parameter([3.0]), nn.Parameter([3.0])
    model.forward = lambda x: x * (model.a + model.b)
    mg.TrainStep(model, mg.mse_loss, optim.SGD(model.parameters()), clip_norm=2**0.5)([1.0], [0.0])
    assert_allclose([model.a.grad, model.b.grad], 1, rtol=1e-5)


def test_a_seed_gives_the_same_result_each_time():
    def train():
        mg.manual_seed(3)
        model = nn.Sequential(mg.models.lenet(), nn.Dropout(0.1))
        mg.fit(model, IMAGES, LABELS, epochs=3, progress=False)
        return model.state_dict()

    assert_equal(train(), train())


def test_a_thousand_steps_leave_no_more_nodes_and_no_more_memory():
    def census():
        gc.collect()
        return sum(
            issubclass(type(o), mg.Node) for o in gc.get_objects()
        ), tracemalloc.get_traced_memory()[0]

    step = stepper(nn.Linear(3, 3))
    step(X, Y)
    tracemalloc.start()
    try:
        nodes, memory = census()
        for _ in range(1000):
            step(X, Y)
        assert census()[0] <= nodes and census()[1] < memory + 100_000
    finally:
        tracemalloc.stop()


def test_the_cache_of_plans_is_bounded():
    step = stepper(nn.Linear(3, 3))
    for rows in range(1, 40):
        step(np.ones((rows, 3)), np.zeros(rows, int))
    assert len(step.programs.kept) == cache.MOST_PROGRAMS


def test_a_nan_loss_names_the_first_node_that_made_it_and_changes_nothing():
    class Risky(nn.Sequential):
        def forward(self, x):
            return mg.tanh(mg.log(super().forward(x)))

    model = Risky(nn.Linear(3, 3), nn.BatchNorm1d(3))
    before = model.state_dict()
    with pytest.raises(
        FloatingPointError, match=r"(?s)began at a log node.*return mg.tanh\(mg.log"
    ):
        stepper(model)(X, Y)
    with pytest.raises(FloatingPointError, match="check the data"):
        stepper(model)(X * np.nan, Y)
    assert_equal(model.state_dict(), before)


def test_an_optimiser_left_over_from_another_model_is_named():
    step = mg.TrainStep(nn.Linear(3, 3), mg.cross_entropy, optim.SGD(nn.Linear(3, 3).parameters()))
    with pytest.raises(ValueError, match="build the optimiser again"):
        step(X, Y)


def test_it_is_right_where_blas_threads_cannot_be_set(monkeypatch):
    model = mg.models.lenet()
    loss, grad = stepper(model, lr=0)(IMAGES, LABELS), model[0].weight.grad
    monkeypatch.setattr(threads, "blas_libraries", list)
    assert_allclose(stepper(model, lr=0)(IMAGES, LABELS), loss, rtol=1e-5)
    assert_allclose(model[0].weight.grad, grad, atol=1e-6)


def test_several_threads_can_predict_at_once():
    model, results = mg.models.lenet(), {}

    def predict(scale):
        results[scale] = [model(IMAGES * scale) for _ in range(5)]

    workers = [threading.Thread(target=predict, args=[scale]) for scale in (1, 2, 3)]
    for action in (threading.Thread.start, threading.Thread.join):
        list(map(action, workers))
    for scale in (1, 2, 3):
        assert_allclose(results[scale], [model(IMAGES * scale)] * 5, atol=1e-5)
