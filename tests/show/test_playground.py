import threading

import ipywidgets.widgets.widget
import numpy as np
import pytest

from minigrad import rng
from minigrad.data.points import SHAPES
from minigrad.optim.sgd import descend
from minigrad.replaceable import SLOTS
from minigrad.show.widgets import decision_boundary, playground
from minigrad.show.widgets.playground import EPOCHS_PER_TICK, Experiment, Playground


@pytest.fixture
def board():
    board = Playground()
    yield board
    board.close()


@pytest.mark.parametrize("data", SHAPES)
def test_each_data_set_needs_hidden_layers_and_is_learnt_with_them(data):
    for layers, is_learnt in [(0, False), (2, True)]:
        experiment = Experiment(data, layers, 32, "ReLU", "Adam")
        experiment.train(40, lr=0.02)
        assert (experiment.measure()["accuracy"] > 0.95) == is_learnt


def test_ticks_train_only_while_playing_and_start_no_thread(board):
    threads, before = threading.active_count(), board.still()
    board.play_button.click()
    board.timer._receive()
    assert board.experiment.epoch == EPOCHS_PER_TICK
    assert board.still() != before and board.still().startswith(b"\x89PNG")
    board.play_button.click()
    board.timer._receive()
    assert board.experiment.epoch == EPOCHS_PER_TICK
    assert threading.active_count() == threads
    board.reset_button.click()
    assert board.still() == before


def test_a_spike_in_the_loss_leaves_the_rest_of_the_curve_readable(monkeypatch):
    monkeypatch.setattr(decision_boundary, "png_of", lambda figure: figure.axes[1])
    points, chances = np.zeros((2, 2)), np.zeros(len(decision_boundary.GRID))
    curve = decision_boundary.boundary_png(points, np.arange(2), chances, [0.7, 5000, 0.7, 0.1, 0])
    (_, before), (_, after) = curve.transData.transform([(2, 0.7), (3, 0.1)])
    assert before - after > 15  # pixels


def test_reset_repeats_the_run_and_the_notebooks_random_numbers_are_left_alone(board):
    state = rng.generator().bit_generator.state
    board.step_button.click()
    losses = board.experiment.losses
    board.play(True)
    board.reset_button.click()
    assert board.experiment.epoch == 0 and not board.timer.running
    board.step_button.click()
    assert board.experiment.losses == losses
    assert rng.generator().bit_generator.state == state


def test_a_new_rate_carries_on_and_a_new_network_starts_again(board):
    board.advance()
    board.rate.value = 0.3
    board.advance()
    assert (board.experiment.epoch, board.experiment.optimizer.lr) == (2 * EPOCHS_PER_TICK, 0.3)
    board.choices["layers"].value = 0
    assert board.experiment.epoch == 0
    assert len(list(board.experiment.model.parameters())) == 2


def test_installed_code_drives_it(board):
    before = board.experiment.model.state_dict()
    SLOTS[descend].fill(lambda weight, direction, lr: None)
    board.advance()
    assert board.experiment.epoch == EPOCHS_PER_TICK
    np.testing.assert_equal(board.experiment.model.state_dict(), before)


def test_an_error_is_shown_as_text(board):
    def broken(weight, direction, lr):
        raise ValueError("<b>broken</b>")

    SLOTS[descend].fill(broken)
    board.play(True)
    board.advance()
    assert "&lt;b&gt;broken" in board.status.value and not board.timer.running


def test_a_loss_that_blows_up_halts_it_until_reset():
    board = Playground(layers=4, activation="none", lr=10)
    board.advance()
    assert "Lower the learning rate" in board.status.value
    board.rate.value = 0.001
    board.reset()
    board.advance()
    assert board.status.value.startswith(f"Epoch {EPOCHS_PER_TICK}:")
    board.close()


def test_it_stops_at_its_limit(board, monkeypatch):
    monkeypatch.setattr(playground, "MOST_EPOCHS", EPOCHS_PER_TICK)
    board.advance()
    board.advance()
    assert board.experiment.epoch == EPOCHS_PER_TICK and "Stopped" in board.status.value


@pytest.mark.parametrize("setting", [{"data": "squares"}, {"layers": 9}, {"lr": 0}, {"lr": np.nan}])
def test_bad_settings_are_refused(setting):
    with pytest.raises(ValueError, match="must be"):
        Playground(**setting)


def test_closing_releases_every_part():
    before = set(ipywidgets.widgets.widget._instances)
    Playground().close()
    assert set(ipywidgets.widgets.widget._instances) == before
