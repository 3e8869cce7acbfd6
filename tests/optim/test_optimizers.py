import numpy as np
import pytest
from numpy.testing import assert_allclose

from minigrad import nn, optim


def descend(make, grads):
    weight = nn.Parameter(1.0, np.float64)
    optimizer, path = make(weight), []
    for grad in grads:
        weight.grad = grad
        optimizer.step()
        path.append(weight.data.item())
    return path


def test_a_shared_parameter_moves_once():
    assert_allclose(descend(lambda w: optim.SGD([w, w], 0.1), [1]), [0.9])


def test_momentum():
    assert_allclose(descend(lambda w: optim.SGD([w], 0.1, momentum=0.9), [1, 1]), [0.9, 0.71])


def test_adams_epsilon_is_outside_the_root():
    assert_allclose(descend(lambda w: optim.Adam([w], 0.1, eps=1e-8), [1e-8]), [0.95])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: optim.SGD([]), "no parameters"),
        (lambda: optim.SGD(nn.Linear(1, 1)), r"model\.parameters\(\)"),
        (lambda: optim.SGD([nn.Parameter(1)], -1), "negative"),
        (lambda: optim.SGD([nn.Parameter(1)], nesterov=True), "needs momentum"),
        (lambda: optim.Adam([nn.Parameter(1)], betas=(0.9, 1)), "betas"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def random_settings(rng):
    a, b, decay = rng.uniform([0.5, 0.9, 0], [0.95, 0.999, 0.1]).tolist()
    yield "SGD", {}
    yield "SGD", {"momentum": a, "weight_decay": decay, "nesterov": True}
    yield "SGD", {"momentum": a, "dampening": decay}
    yield from ((name, {}) for name in ["Adam", "AdamW", "RMSprop"])
    yield from (
        (name, {"betas": (a, b), "eps": 1e-3, "weight_decay": decay}) for name in ["Adam", "AdamW"]
    )
    yield "RMSprop", {"alpha": b, "momentum": a, "weight_decay": decay, "lr": 0.1}


SCHEDULES = [
    ("StepLR", (3, 0.5), {}),
    ("CosineAnnealingLR", (9, 1e-4), {}),
    ("OneCycleLR", (0.05, 13), {"cycle_momentum": False}),
    ("OneCycleLR", (0.05,), {"epochs": 2, "steps_per_epoch": 7, "cycle_momentum": True}),
]


@pytest.mark.peer
@pytest.mark.parametrize("seed", range(8))
def test_optimisers_schedules_and_clipping_match_pytorch_step_for_step(seed):
    import torch

    rng = np.random.default_rng(seed)
    schedule, args, extras = SCHEDULES[seed // 2]
    clip, limit = [("clip_grad_norm_", 170.0), ("clip_grad_value_", 1.0)][seed % 2]
    for name, settings in random_settings(rng):
        starts = [rng.normal(size=shape) for shape in [(), rng.integers(1, 5, 2), (300, 111)]]
        ours = [nn.Parameter(start, np.float64) for start in starts]
        theirs = [torch.tensor(start, requires_grad=True) for start in starts]
        optimizers = (
            getattr(optim, name)(ours, **settings),
            getattr(torch.optim, name)(theirs, **settings),
        )
        schedules = (
            getattr(optim, schedule)(optimizers[0], *args, **extras),
            getattr(torch.optim.lr_scheduler, schedule)(optimizers[1], *args, **extras),
        )
        for _ in range(12):
            for mine, tensor in zip(ours, theirs, strict=True):
                mine.grad = (
                    rng.normal(size=mine.shape) if rng.random() < 0.8 or mine is ours[0] else None
                )
                tensor.grad = None if mine.grad is None else torch.tensor(mine.grad)
            getattr(optim, clip)(ours, limit)
            getattr(torch.nn.utils, clip)(theirs, limit)
            for each in [*optimizers, *schedules]:
                each.step()
            assert_allclose(*(each.get_last_lr() for each in schedules))
            for mine, tensor in zip(ours, theirs, strict=True):
                assert_allclose(
                    mine.data, tensor.detach(), atol=1e-10, err_msg=f"{name} {settings}"
                )
