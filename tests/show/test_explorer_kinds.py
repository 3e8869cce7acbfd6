"""Transformers, maps and single logits, and the methods that run a model many times."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import minigrad as mg
from minigrad import nn
from minigrad.show import explorer
from tests.show.models import IMAGES, KINDS, ChannelsLast, VisionTransformer, segmenter, small

IMAGE = IMAGES[0]


@pytest.fixture(autouse=True)
def seed():
    mg.manual_seed(0)


def heard_by(module, model, images):
    heard = []
    handle = module.register_forward_hook(lambda *call: heard.append(call[-1]))
    model(images)
    handle.remove()
    return heard[0]


@pytest.mark.parametrize("kind", KINDS)
def test_every_layer_and_every_mode_can_be_shown_and_saved(kind, tmp_path):
    widget = mg.explore(KINDS[kind](), IMAGES)
    view = widget.view
    view.switch(True)
    for layer in view.probe.layers:
        widget.change(layer=layer.name)
    pictures = set()
    for mode in view.modes():
        widget.change(layer=view.probe.layers[0].name, mode=mode)
        pictures.add(widget.still())
    assert len(pictures) == len(view.modes())
    widget.save(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8").count("<option") == len(view.probe.layers)


def test_tokens_are_laid_out_as_the_grid_of_their_patches():
    model, wide = VisionTransformer(), np.concatenate([IMAGE, IMAGE[..., :4] / 2], axis=2)
    tokens = heard_by(model.blocks[0].norm1, model, wide[None])[0]
    maps = explorer.activations(model, wide, "blocks.0.norm1")
    assert maps.shape == (10, 3, 4)
    assert_allclose(maps[:, 2, 1], tokens[1 + 2 * 4 + 1], atol=1e-5)
    field = explorer.receptive_field(model, wide, "blocks.0.attention.query", 2, 1)
    assert field[8:12, 4:8].all() and field.sum() == 16
    assert explorer.receptive_field(model, wide, "blocks.0.norm2", 2, 1).all()


def test_rows_that_are_read_as_tokens_are_not_mistaken_for_patches():
    model = nn.Sequential(nn.Linear(16, 8), nn.TransformerBlock(8, 2))
    assert explorer.activations(model, np.ones((16, 16)), "0").shape == (1, 16, 8)


@pytest.mark.parametrize("patch, row", [(None, 0), ((0, 0), 1), ((2, 1), 8)])
def test_attention_is_one_tokens_row_of_the_weights(patch, row):
    model = VisionTransformer()
    weights = heard_by(model.blocks[0].attention.maps, model, IMAGES[:1])[0]
    found = explorer.attention(model, IMAGE, "blocks.0", patch)
    assert_allclose(found, weights[:, row, 1:].reshape(2, 3, 3), atol=1e-6)


def test_a_transformer_opens_on_attention_and_has_a_grad_cam():
    view = explorer.View(VisionTransformer(), IMAGES)
    assert (view.mode, view.layer) == ("attention", "blocks.1.attention.softmax")
    (_, score), (_, weight) = explorer.working(view.model, IMAGE, view.layer, 0, 1).steps
    (_, other_score), (_, other) = explorer.working(view.model, IMAGE, view.layer, 2, 2).steps
    assert weight / other == pytest.approx(np.exp(score - other_score), rel=1e-4)
    view.change(mode="Grad-CAM")
    assert view.layer == "blocks.1.norm1"
    with pytest.raises(ValueError, match="no attention"):
        explorer.attention(small(), IMAGE)


def test_a_channel_of_tokens_is_switched_off_in_the_class_token_too():
    model = VisionTransformer()
    off = explorer.probabilities(model, IMAGE, off={"blocks.1": [4]})
    model.head.weight.data[:, 4] = 0
    assert_allclose(off, explorer.probabilities(model, IMAGE), atol=1e-6)


def test_channels_last_is_told_from_the_graph_and_not_from_the_sizes():
    model = ChannelsLast()
    mixed = heard_by(model.mix, model, IMAGES[:1])[0]
    assert_allclose(explorer.activations(model, IMAGE, "mix"), mixed.transpose(2, 0, 1), atol=1e-5)
    window, weights, steps = explorer.working(model, IMAGE, "relu", 1, 2, channel=3)
    assert (window * weights).sum() == pytest.approx(steps[0][1], abs=1e-6)
    assert steps[1][1] == pytest.approx(mixed[1, 2, 3], abs=1e-5)
    assert explorer.receptive_field(model, IMAGE, "relu", 1, 2, channel=3)[1:4, 2:5].all()


def test_a_single_logit_has_two_classes_and_a_no_has_its_own_evidence():
    model = small(1)
    model[6].bias.data[:] = -5
    model[6].weight.data = -np.abs(model[6].weight.data)
    view = explorer.View(model, IMAGES, classes=["cat"])
    assert view.summary().startswith("The model says not cat")
    assert explorer.grad_cam(model, IMAGE).any()
    no, yes = (explorer.layer_gradients(model, IMAGE, "3", target) for target in (0, 1))
    assert_allclose(yes.ravel(), model[6].weight.data[0])
    assert_array_equal(no, -yes)
    assert explorer.View(model, IMAGES, classes=["cat", "dog"], target="dog").target == 1


def test_a_map_is_read_pixel_by_pixel():
    model = segmenter()
    winners = model(IMAGES[:1])[0].argmax(axis=0)
    shares = np.bincount(winners.ravel(), minlength=3) / winners.size
    assert_allclose(explorer.probabilities(model, IMAGE), shares)
    target = int(np.argsort(shares)[1])
    assert 0 < shares[target] < 1
    slopes = explorer.layer_gradients(model, IMAGE, "2", target)
    assert_array_equal(slopes[target] > 0, winners == target)
    assert explorer.View(model, IMAGES, mode="Grad-CAM").layer == "1"


@pytest.mark.parametrize("baseline", [0.0, IMAGES[1]])
def test_integrated_gradients_add_up_to_the_rise_of_the_score(baseline):
    model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(400, 3))
    after, before = model(np.stack([IMAGE, np.broadcast_to(baseline, IMAGE.shape)]))[:, 2]
    parts = explorer.integrated_gradients(model, IMAGE, 2, baseline)
    assert parts.sum() == pytest.approx(after - before, abs=1e-5)


def test_an_optimised_input_excites_its_channel_more_than_any_sample_though_it_starts_shut():
    model = nn.Sequential(nn.Conv2d(3, 4, 5), nn.ReLU())
    model[0].bias.data = -0.5 * model[0].weight.data.sum(axis=(1, 2, 3)) - 0.3
    picture = explorer.optimized_input(model, IMAGES, "1", 2)
    assert picture.min() >= 0 and picture.max() <= 1
    assert model(picture[None])[0, 2, 4, 4] > model(IMAGES)[:, 2].max()
