import matplotlib.pyplot as plt
import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, optim

X = np.random.default_rng(0).normal(size=(9, 2))
Y = (X[:, 0] > 0).astype(int)


def test_a_short_last_batch_counts_for_its_size():
    measures = mg.evaluate(nn.Identity(), np.eye(2)[[0, 0, 1, 1, 1]], [0, 0, 1, 1, 0], batch_size=4)
    assert measures["accuracy"] == 0.8


def test_a_short_last_batch_keeps_the_optimisers_state():
    model = nn.Linear(2, 2)
    optimizer = optim.Adam(model.parameters())
    mg.fit(model, X, Y, epochs=2, batch_size=6, optimizer=optimizer, progress=False)
    assert optimizer.state_dict()["steps"].tolist() == [4, 4]


def test_fit_copes_with_batch_norm_on_one_left_over_row_and_keeps_the_mode():
    model = nn.Sequential(nn.Linear(None, 2), nn.BatchNorm1d(2)).eval()
    history = mg.fit(model, X, Y, epochs=2, batch_size=4, progress=False)
    assert np.isfinite(history.batch_loss).all()
    assert model[1].num_batches_tracked.data == 4 and not model[1].training


def test_fit_learns_validates_schedules_and_plots(capsys):
    model = nn.Linear(2, 2)
    schedule = optim.StepLR(optim.SGD(model.parameters(), 1.0), 10, 0.5)
    history = mg.fit(model, X, Y, epochs=20, schedule=schedule, validation=(X, Y))
    assert history.validation_accuracy[-1] == 1 and schedule.optimizer.lr == 0.25
    assert "epoch 20/20" in capsys.readouterr().out
    history.plot()
    assert [axes.get_xlabel() for axes in plt.gcf().axes] == ["epoch", "epoch"]
    plt.close()


def test_a_fraction_is_held_back_from_training():
    seen = []
    history = mg.fit(
        nn.Linear(2, 1),
        X,
        X[:, :1],
        loss=mg.mse_loss,
        validation=0.3,
        progress=False,
        augment=lambda x: seen.append(len(x)) or x,
    )
    assert seen == [6] and len(history.validation_loss) == 1 and not history.validation_accuracy


def test_inputs_and_targets_must_pair_up():
    with pytest.raises(ValueError, match=r"\(9, 2\) and the targets \(8,\)"):
        mg.fit(nn.Linear(2, 2), X, Y[:8])
