"""What a person sees as they use the explorer, and as the model changes under it."""

import numpy as np
import pytest

import minigrad as mg
from minigrad import nn
from minigrad.show import explorer
from minigrad.show.explorer.blocks import into_blocks
from minigrad.show.explorer.channel_panel import largest_products
from minigrad.show.explorer.classes import find_class
from tests.show.models import IMAGES, small


def point_at(widget, kind, event="move"):
    box = next(box for box, found, *_ in widget.surface.regions if found == kind)
    width, height = widget.surface.image.size
    widget.on_pointer(event, (box.left + 1) / width, (box.top + 1) / height)


def train(model):
    mg.fit(model, IMAGES, np.arange(5) % 3, epochs=1, progress=False)


def replace_head(model):
    model[6] = nn.Linear(100, 2)


def replace_activation(model):
    model[2] = nn.Tanh()


def change_a_setting(model):
    model[1].eps = 1.0


def remove_a_bias(model):
    model[6].bias = None


def remove_layers(model):
    model[0], model[1], model[3] = nn.AvgPool2d(2), nn.Identity(), nn.Identity()
    model[6] = nn.Linear(108, 3)


@pytest.mark.parametrize(
    "change",
    [train, replace_head, replace_activation, change_a_setting, remove_a_bias, remove_layers],
)
@pytest.mark.parametrize("action", ["point", "save"])
def test_it_follows_the_model_when_pointed_at_or_saved(change, action, tmp_path):
    model = small()
    model.classes = ["tench", "goldfish", "shark"]
    widget = mg.explore(model, IMAGES, layer="3", target=2)
    change(model)
    if action == "point":
        point_at(widget, "map")
    else:
        widget.save(tmp_path / "view.png")
        assert (tmp_path / "view.png").read_bytes() == widget.canvas.picture
    view, scores = widget.view, mg.predict(model, IMAGES)[0]
    np.testing.assert_allclose(view.probe.prediction.logits.ravel(), scores, atol=1e-5)
    assert view.summary() in widget.status.value
    assert ("goldfish (1)" in widget.controls["target"].options) == (len(scores) == 3)
    assert [name for _, name in widget.controls["layer"].options] == list(
        explorer.layer_shapes(model, IMAGES[0])
    )


def test_a_model_that_no_longer_runs_is_reported_and_not_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = small()
    widget = mg.explore(model, IMAGES)
    model[6] = nn.Linear(7, 3)
    point_at(widget, "map")
    assert "out of date" in widget.status.value and "expects 7 features" in widget.status.value
    widget.on_save(".png")
    assert "Can't save" in widget.status.value and not list(tmp_path.iterdir())


def test_weights_that_are_nan_are_not_mistaken_for_a_change():
    model = small()
    model[0].weight.data[0] = np.nan
    assert not mg.explore(model, IMAGES).view.catch_up()


@pytest.mark.parametrize(
    "off, channel, labels",
    [
        ("2", 1, ["sum", "with bias", "BatchNorm2d", "ReLU", "switched off"]),
        ("0", 1, ["sum", "with bias", "switched off", "BatchNorm2d", "ReLU"]),
        ("2", 0, ["sum", "with bias", "BatchNorm2d", "ReLU"]),
    ],
)
def test_the_working_says_where_a_channel_was_switched_off(off, channel, labels):
    model = small()
    model[0].bias.data[:] = 4
    view = explorer.View(model, IMAGES, layer=off, channel=1)
    view.switch(True)
    steps = explorer.arithmetic.working_of(view.probe, view.probe.layer("2"), (channel, 0, 0)).steps
    assert [label for label, _ in steps] == labels
    assert dict(steps).get("switched off", 0) == 0
    assert (dict(steps)["ReLU"] > 0) == (off == "2")


def test_the_products_that_are_written_out_add_up():
    window, weights = np.random.default_rng(0).normal(size=(2, 3, 11, 11))
    terms = largest_products(window, weights)
    assert sum(value for _, value in terms) == pytest.approx((window * weights).sum())


def test_most_active_first_starts_at_the_highest_score():
    model = small(1000)
    model[6].bias.data[[700, 900]] = 50, -80
    view = explorer.View(model, IMAGES, layer="6", channel=3)
    view.change(by_activity=True)
    assert (view.page, view.channel, view.order()[-1]) == (0, 700, 900)


def test_grad_cam_moves_to_the_last_maps_unless_a_layer_was_chosen():
    assert explorer.View(small(), IMAGES, mode="Grad-CAM").layer == "3"
    assert explorer.View(small(), IMAGES, layer="0", mode="Grad-CAM").layer == "0"


def test_a_few_bright_channels_do_not_leave_the_first_view_blank():
    model = small()
    assert explorer.View(model, IMAGES - 0.5).shared_scale
    model[0].weight.data[0] *= 100
    assert not explorer.View(model, IMAGES - 0.5).shared_scale


@pytest.mark.parametrize(
    "text, found",
    [
        ("cat", 0), (" Tiger ", 1), ("crane (3)", 3), ("2", 2), ("crane", "2 classes match"),
        ("dog", "No class"),
    ],
)  # fmt: skip
def test_classes_are_found_by_name_or_number(text, found):
    names = ["cat", "tiger cat", "crane", "crane"]
    if isinstance(found, int):
        assert find_class(names, text) == found
    else:
        with pytest.raises(ValueError, match=found):
            find_class(names, text)


def test_an_unlikely_class_that_is_chosen_shows_its_probability():
    model = small(20)
    model[6].bias.data[13] = -5
    widget = mg.explore(model, IMAGES, classes=[f"kind {n}" for n in range(20)])
    widget.controls["target"].value = "Kind 13"
    assert "gives kind 13 0.0" in widget.status.value
    assert 13 in [which for _, kind, which, _ in widget.surface.regions if kind == "target"]


def test_a_pixel_is_let_go_when_the_pointer_leaves():
    widget = mg.explore(small(), IMAGES)
    before = widget.still()
    point_at(widget, "map")
    assert widget.still() != before
    widget.on_pointer("move", -1, -1)
    assert widget.still() == before


def test_a_large_models_layers_are_grouped_by_block():
    probe = explorer.View(mg.models.resnet18(), np.zeros((1, 3, 64, 64))).probe
    blocks = into_blocks(probe)
    assert [layer for block in blocks for layer in block.layers] == probe.layers
    inner = [f"layer{stage}.{block}" for stage in range(1, 5) for block in range(2)]
    assert [block.name for block in blocks] == ["stem", *inner, "head"]
