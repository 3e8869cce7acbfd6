import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_equal

import minigrad as mg
from minigrad import checkpoint, nn, optim

X, Y = np.arange(12.0).reshape(4, 3) ** 0.5, [0, 1, 1, 0]


def trainer(steps=0, kind=optim.Adam, width=2, **settings):
    model = nn.Sequential(nn.Linear(None, width), nn.BatchNorm1d(width))
    step = mg.TrainStep(model, mg.cross_entropy, kind(model.parameters(), **settings))
    for _ in range(steps):
        step(X, Y)
    return step


def state_of(step):
    return step.model.state_dict(), step.optimizer.state_dict()


@pytest.fixture
def path(tmp_path):
    step = trainer(3)
    mg.save(tmp_path / "modèle 1.safetensors", step.model, step.optimizer)
    return tmp_path / "modèle 1.safetensors"


@pytest.mark.parametrize("kind", [optim.SGD, optim.AdamW, optim.RMSprop])
def test_training_resumes_exactly_in_a_model_that_is_still_lazy(tmp_path, kind):
    first, second = trainer(3, kind, lr=0.05), trainer(0, kind)
    mg.save(tmp_path / "m", first.model, first.optimizer)
    mg.load(tmp_path / "m", second.model, second.optimizer)
    assert [first(X, Y) for _ in range(3)] == [second(X, Y) for _ in range(3)]
    assert_equal(state_of(first), state_of(second))


def test_a_transposed_array_loads_as_it_was(tmp_path):
    source, target = nn.Linear(4, 3), nn.Linear(4, 3)
    source.weight.data = X.T
    mg.save(tmp_path / "m", source)
    mg.load(tmp_path / "m", target)
    assert_equal(target.weight.data, X.T.astype(np.float32))


def test_a_checkpoint_of_format_1_opens():
    step = trainer()
    mg.load(
        Path(__file__).with_name("stored") / "checkpoint_1.safetensors", step.model, step.optimizer
    )
    assert step.model[0].weight.data.shape == (2, 3) and step.model[1].num_batches_tracked.data == 3
    assert step.optimizer.lr == 0.05 and set(step.optimizer.steps.values()) == {3}


DAMAGE = {
    "cut short": lambda data: data[: len(data) // 2],
    "unfinished download": lambda data: b"",
    "not a safetensors file.*html": lambda data: b"<html>Not found</html>",
    "git lfs pull": lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:0",
    "checksum": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    "never unpickles": lambda data: pickle.dumps({"weight": 1}),
    "no optimiser": lambda data: safetensors.numpy.save({"weight": np.ones(1)}),
    "upgrade": lambda data: data.replace(b'"minigrad_format":"1"', b'"minigrad_format":"9"'),
}


def assert_refused(path, step, cause):
    before = state_of(step)
    with pytest.raises(checkpoint.CheckpointError, match=f"(?s){path.name}.*{cause}"):
        mg.load(path, step.model, step.optimizer)
    assert_equal(state_of(step), before)


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_or_foreign_file_is_named_with_its_cause(path, cause):
    path.write_bytes(DAMAGE[cause](path.read_bytes()))
    assert_refused(path, trainer(1), cause)


def test_a_checkpoint_that_fits_only_in_part_changes_nothing(path):
    assert_refused(path, trainer(1, width=3), "doesn.t fit")
    plain = trainer(1)
    plain.model[1] = nn.LayerNorm(2)
    assert_refused(path, plain, "unexpected: 1.running_mean")
    assert_refused(path, trainer(1, optim.SGD), "saved with Adam")
    mg.save(path, trainer(2).model)
    assert_refused(path, trainer(1), "no optimiser")


def test_a_save_that_is_cut_short_leaves_the_old_file_whole(path, monkeypatch):
    def interrupt(file):
        raise KeyboardInterrupt

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mg.save(path, trainer(1).model)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_another_librarys_safetensors_file_loads(tmp_path):
    model, path = mg.nn.Linear(2, 1), tmp_path / "theirs.safetensors"
    weights = {"weight": np.array([[1, 2]], np.float16), "bias": np.array([3.0])}
    safetensors.numpy.save_file(weights, path, {"format": "pt"})
    mg.load(path, model)
    assert model([[10.0, 100.0]]).tolist() == [[213]]


def test_a_path_may_start_from_the_home_folder(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    source, target = nn.Linear(2, 1), nn.Linear(2, 1)
    mg.save("~/m", source)
    mg.load("~/m", target)
    assert (tmp_path / "m").exists()
    assert_equal(target.state_dict(), source.state_dict())


@pytest.mark.peer
@pytest.mark.parametrize("tie", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_tied_weights_from_save_model_load(tmp_path, dtype, tie):
    import torch
    from safetensors.torch import save_model

    theirs = torch.nn.Sequential(torch.nn.Embedding(5, 3), torch.nn.Linear(3, 5))
    theirs[1].weight = theirs[0].weight
    save_model(theirs.to(getattr(torch, dtype)), tmp_path / "m")
    ours = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    if tie:
        ours[1].weight = ours[0].weight
    mg.load(tmp_path / "m", ours)
    assert_equal(ours.state_dict(), {k: v.float().numpy() for k, v in theirs.state_dict().items()})
