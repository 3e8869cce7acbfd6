"""A run that is saved, built again and loaded goes on as if it had never stopped."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, optim

SCHEDULES = {
    "step": lambda optimizer: optim.StepLR(optimizer, 4),
    "cosine": lambda optimizer: optim.CosineAnnealingLR(optimizer, 10),
    "one cycle": lambda optimizer: optim.OneCycleLR(optimizer, 0.1, 10, cycle_momentum=True),
}


def start():
    model = nn.Linear(2, 2)
    return model, optim.SGD(model.parameters(), 0.1)


def rates(schedule, count):
    found = []
    for _ in range(count):
        found.append((*schedule.get_last_lr(), schedule.optimizer.momentum))
        schedule.step()
    return found


@pytest.mark.parametrize("is_built_first", [True, False])
@pytest.mark.parametrize("make", SCHEDULES.values(), ids=SCHEDULES)
def test_a_schedule_carries_on(make, is_built_first, tmp_path):
    (model, optimizer), (twin, resumed) = start(), start()
    schedule = make(optimizer)
    rates(schedule, 7)
    mg.save(tmp_path / "run", model, optimizer)
    early = make(resumed) if is_built_first else None
    mg.load(tmp_path / "run", twin, resumed)
    assert rates(early or make(resumed), 3) == rates(schedule, 3)


def test_a_schedule_that_is_built_after_a_finished_run_starts_afresh(tmp_path):
    (model, optimizer), (twin, resumed) = start(), start()
    first = rates(SCHEDULES["one cycle"](optimizer), 10)
    mg.save(tmp_path / "run", model, optimizer)
    mg.load(tmp_path / "run", twin, resumed)
    assert rates(SCHEDULES["one cycle"](resumed), 10) == first


def test_fit_refuses_the_schedule_of_another_optimiser():
    (model, optimizer), (_, other) = start(), start()
    with pytest.raises(ValueError, match="another optimiser"):
        mg.fit(model, np.eye(2), [0, 1], optimizer=optimizer, schedule=SCHEDULES["step"](other))
