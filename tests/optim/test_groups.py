"""Groups of parameters behave as optimisers of their own would."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

import minigrad as mg
from minigrad import nn, optim

X, Y = np.random.default_rng(0).normal(size=(8, 3)), np.arange(8) % 3
SCHEDULES = [("StepLR", [2]), ("CosineAnnealingLR", [8, 1e-4]), ("OneCycleLR", [[0.01, 0.2], 8])]


def build(nn, optim, schedules, name, args):
    model = nn.Sequential(nn.Linear(3, 3), nn.Linear(3, 3))
    groups = [{"params": model[0].parameters(), "lr": 0.01, "weight_decay": 0}]
    optimizer = optim.AdamW([*groups, {"params": model[1].parameters()}], 0.1, weight_decay=0.5)
    extras = {"cycle_momentum": True} if name == "OneCycleLR" else {}
    return model, optimizer, getattr(schedules, name)(optimizer, *args, **extras)


@pytest.mark.parametrize(("name", "args"), SCHEDULES)
def test_groups_are_saved_and_resume(name, args, tmp_path):
    runs = [build(nn, optim, optim, name, args) for _ in range(2)]
    steps = [mg.TrainStep(model, mg.cross_entropy, o, schedule=s) for model, o, s in runs]
    for _ in range(3):
        steps[0](X, Y)
    mg.save(tmp_path / "run", *runs[0][:2])
    mg.load(tmp_path / "run", *runs[1][:2])
    steps.append(copy.deepcopy(steps[1]))
    assert_equal(*([step(X, Y) for _ in range(4)] for step in steps[::2]))


@pytest.mark.peer
@pytest.mark.parametrize(("name", "args"), SCHEDULES)
def test_groups_match_pytorch(name, args):
    import torch

    ours, optimizer, schedule = build(nn, optim, optim, name, args)
    theirs, *updates = build(torch.nn, torch.optim, torch.optim.lr_scheduler, name, args)
    ours.load_state_dict(theirs.state_dict())
    for _ in range(6):
        mg.TrainStep(ours, mg.cross_entropy, optimizer, schedule=schedule)(X, Y)
        theirs.zero_grad()
        scores = theirs(torch.tensor(X).float())
        torch.nn.functional.cross_entropy(scores, torch.tensor(Y)).backward()
        for update in updates:
            update.step()
    for key, value in theirs.state_dict().items():
        assert_allclose(ours.state_dict()[key], value, atol=1e-4)


def test_a_rate_is_set_through_its_group_and_nowhere_else():
    weight, other = nn.Parameter(1.0), nn.Parameter(1.0)
    plain, grouped = optim.SGD([weight]), optim.SGD([{"params": [weight]}, {"params": other}])
    for group in [*plain.param_groups, *grouped.param_groups]:
        group["lr"] = 0.5
    weight.grad = other.grad = 1.0
    grouped.step()
    assert plain.lr == weight.data == other.data == 0.5
    with pytest.raises(AttributeError, match=r"param_groups\[n\]\['lr'\]"):
        grouped.lr = 0.1
    with pytest.raises(ValueError, match="two groups"):
        optim.SGD([{"params": [weight]}] * 2)
