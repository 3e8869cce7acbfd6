"""Ctrl-C at any moment leaves a step whole or not begun, and every setting as it was."""

import copy
import itertools
import signal
import sys

import numpy as np
import pytest
import threadpoolctl
from numpy.testing import assert_equal

import minigrad as mg
from minigrad import interrupts, nn, optim, rng
from minigrad.context import is_looking, is_quiet
from minigrad.plan.backend import shards, threads

X, Y = np.random.default_rng(0).normal(size=(8, 3)), np.arange(8) % 3


@pytest.fixture(autouse=True)
def two_threads_and_ctrl_c(monkeypatch):
    """Python ignores the signal when it is started in the background."""
    monkeypatch.setattr(shards, "WORK_PER_LANE", 1)
    monkeypatch.setattr(threads, "available", lambda: 2)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with threadpoolctl.threadpool_limits(2):
        yield
    signal.signal(signal.SIGINT, before)


def calls_made(job, interrupt_at=None):
    """Run a job, sending a real interrupt at its nth call or return. Count those that it made."""
    counter = itertools.count()

    def profile(*_):
        if next(counter) == interrupt_at:
            signal.raise_signal(signal.SIGINT)

    sys.setprofile(profile)
    try:
        job()
    finally:
        sys.setprofile(None)
    return next(counter)


def surroundings(model):
    return {
        "modes": [module.training for module in model.modules()],
        "context": [is_quiet.get(), is_looking.get(), mg.graph.current_scope.get()],
        "threads": [blas.num_threads for blas in threads.blas_libraries()],
        "numpy": [np.geterr(), np.getbufsize()],
        "handler": signal.getsignal(signal.SIGINT),
        "is locked": threads.pool_of(threads.os.getpid())[1].locked(),
    }


def progress(step):
    grads = [parameter.grad for parameter in step.model.parameters()]
    state = [step.model.state_dict(), step.optimizer.state_dict()]
    return [*state, copy.deepcopy(grads), rng.generator().bit_generator.state]


def is_same(a, b):
    try:
        assert_equal(a, b)
    except AssertionError:
        return False
    return True


def new_step():
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 3))
    optimizer = optim.Adam(model.parameters())
    schedule = optim.OneCycleLR(optimizer, 0.01, 1000)
    return mg.TrainStep(model, mg.cross_entropy, optimizer, 1.0, schedule)


def moments(job, count):
    job()
    return np.random.default_rng(0).integers(calls_made(job) * 0.98, size=count)


def test_an_interrupted_step_has_happened_wholly_or_not_at_all():
    step, outcomes = new_step(), []
    expected = surroundings(step.model)
    for moment in moments(lambda: step(X, Y), 200):
        step(X, Y)
        before = progress(step)
        step(X, Y)
        after = progress(step)
        step.model.load_state_dict(before[0]), step.optimizer.load_state_dict(before[1])
        for parameter, grad in zip(step.model.parameters(), before[2], strict=True):
            parameter.grad = grad
        rng.generator().bit_generator.state = before[3]
        with pytest.raises(KeyboardInterrupt):
            calls_made(lambda: step(X, Y), moment)
        outcomes.append((is_same(progress(step), before), is_same(progress(step), after)))
        assert surroundings(step.model) == expected
    assert set(outcomes) == {(True, False), (False, True)}


JOBS = {
    "predict": lambda model: mg.predict(model, X, 4),
    "evaluate": lambda model: mg.evaluate(model, X, Y),
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_an_interrupted_prediction_changes_nothing(job):
    step = new_step()
    result, expected = job(step.model), (progress(step), surroundings(step.model))
    for moment in moments(lambda: job(step.model), 100):
        with pytest.raises(KeyboardInterrupt):
            calls_made(lambda: job(step.model), moment)
        assert_equal((progress(step), surroundings(step.model)), expected)
        assert_equal(job(step.model), result)


def test_an_interrupt_that_is_repeated_ends_an_endless_update(monkeypatch):
    monkeypatch.setattr(interrupts, "PATIENCE", 0)
    with pytest.raises(KeyboardInterrupt), interrupts.uninterrupted():
        while True:
            signal.raise_signal(signal.SIGINT)
