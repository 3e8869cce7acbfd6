from types import SimpleNamespace

import ipywidgets
import numpy as np
import pytest

import minigrad as mg
from minigrad import nn, rng
from minigrad.data.sample_photos import FOLDER
from minigrad.show import explorer
from tests.show.models import IMAGES, small


class Residual(nn.Module):
    def __init__(self, dilation):
        super().__init__()
        self.conv = nn.Conv2d(2, 2, 3, padding=dilation, dilation=dilation)

    def forward(self, x):
        return x + self.conv(x)


@pytest.mark.parametrize("seed", range(20))
def test_a_receptive_field_is_the_support_of_the_gradient(seed):
    random, layers = np.random.default_rng(seed), []
    for _ in range(2):
        kernel, stride, padding, dilation = random.integers(
            [[1], [1], [0], [1]], 4, (4, 2)
        ).tolist()
        layers += [nn.Conv2d(2, 2, kernel, stride, padding, dilation), Residual(dilation[0])]
    model = nn.Sequential(*layers, nn.AvgPool2d(2, 1, 1), nn.AdaptiveAvgPool2d(3))
    for parameter in model.parameters():
        parameter.data = np.abs(parameter.data) + 0.1
    image, x = np.ones((2, 40, 45), np.float32), mg.Variable("x", (1, 2, 40, 45))
    row, column = random.integers(3, size=2).tolist()
    slope = mg.Executor(mg.gradients(model(x)[0, 0, row, column], x)).run({x: image[None]})
    field = explorer.receptive_field(model, image, "5", row, column)
    np.testing.assert_array_equal(field, slope[0].any(axis=0))


@pytest.mark.peer
def test_saliency_and_grad_cam_match_pytorch():
    import torch

    model, t = small(), torch.nn
    twin = t.Sequential(
        t.Conv2d(3, 4, 3), t.BatchNorm2d(4), t.ReLU(), t.MaxPool2d(2),
        t.Flatten(), t.Dropout(), t.Linear(100, 3),
    ).eval()  # fmt: skip
    twin.load_state_dict({key: torch.tensor(value) for key, value in model.state_dict().items()})
    for target in range(3):
        x = torch.tensor(IMAGES[:1], requires_grad=True)
        maps = twin[:3](x)
        dx, dmaps = torch.autograd.grad(twin[3:](maps)[0, target], [x, maps])
        cam = (dmaps.mean((2, 3), keepdim=True) * maps).sum(1).relu().detach()
        saliency = explorer.saliency(model, IMAGES[0], target)
        np.testing.assert_allclose(saliency, dx.abs().amax(1)[0], atol=1e-6)
        np.testing.assert_allclose(
            explorer.grad_cam(model, IMAGES[0], 2, target), cam[0], atol=1e-6
        )


@pytest.mark.parametrize("kind", [nn.Conv2d, nn.ConvTranspose2d])
@pytest.mark.parametrize("row, column", [(0, 2), (3, 1), (3, 3)])
def test_the_working_adds_up_to_the_activation(kind, row, column):
    model = nn.Sequential(kind(3, 6, 3, stride=(2, 3), padding=1, dilation=(1, 2), groups=3))
    window, weights, steps = explorer.working(model, IMAGES[0], "0", row, column, channel=5)
    value, expected = (
        (window * weights).sum() + model[0].bias.data[5],
        model(IMAGES)[0, 5, row, column],
    )
    assert [value, steps[-1][1]] == pytest.approx([expected] * 2, abs=1e-6)


def test_a_channel_that_is_off_is_as_good_as_unread():
    model = small()
    off = explorer.probabilities(model, IMAGES[0], off={"2": [1]})
    model[6].weight.data[:, 25:50] = 0
    np.testing.assert_allclose(off, explorer.probabilities(model, IMAGES[0]), atol=1e-6)


def test_top_images_are_ranked_by_their_peaks():
    model = small()
    peaks = model[0](IMAGES)[:, 2].max(axis=(1, 2))
    assert list(explorer.top_images(model, IMAGES, "0", 2)) == list(np.argsort(-peaks))


def test_looking_changes_nothing_and_nothing_piles_up():
    model, heard = small(), []
    model[0].register_forward_hook(lambda *args: heard.append(args))
    state, random = model.state_dict(), rng.generator().bit_generator.state
    widget = mg.explore(model, IMAGES)
    size, alive = widget.surface.image.size, len(ipywidgets.widgets.widget._instances)
    widget.view.switch(True)
    widget.view.toggle_cover(3, 3)
    for layer in ("1", "3", "6"):
        for mode in widget.view.modes():
            widget.change(layer=layer, mode=mode)
            assert widget.surface.image.size == size
    assert len(ipywidgets.widgets.widget._instances) == alive
    np.testing.assert_equal(model.state_dict(), state)
    assert all(module.training for module in model.modules())
    assert rng.generator().bit_generator.state == random
    assert not heard


def test_drawing_saving_and_a_file_that_is_no_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    widget = mg.explore(small(), IMAGES)
    widget.pad.on_draw(np.ones((224, 224), np.float32))
    assert not widget.view.picture.any()
    widget.on_file("notes.jpg", b"words")
    assert "not a picture" in widget.status.value
    widget.on_save(".png")
    widget.on_save(".png")
    assert len(list(tmp_path.glob("explorer-*.png"))) == 2


def test_running_a_cell_again_releases_its_widgets(monkeypatch):
    shell, model, alive = SimpleNamespace(), small(), set()
    monkeypatch.setattr("minigrad.show.widgets.dashboard.notebook_shell", lambda: shell)
    for run in range(30):
        shell.parent_header = {"msg_id": str(run), "metadata": {"cellId": "one"}, "content": {}}
        mg.explore(model, IMAGES)
        alive.add(len(ipywidgets.widgets.widget._instances))
    assert len(alive) == 1


@pytest.mark.parametrize(
    "first, images",
    [
        (nn.Input2d(12, 12, 3), (255 * IMAGES).astype(np.uint8).transpose(0, 2, 3, 1)),
        (nn.Identity(), IMAGES[:, 0].reshape(5, 144)),
    ],
)
def test_other_layouts_get_the_models_own_scores_in_every_mode(first, images):
    model = nn.Sequential(first, nn.Flatten(), nn.Linear(None, 3))
    with pytest.raises(ValueError, match="first input"):
        mg.explore(model, images)
    scores, widget = model(images), mg.explore(model, images, sample=2, layer="2")
    for mode in widget.view.modes():
        widget.change(mode=mode)
    np.testing.assert_allclose(
        widget.view.probe.prediction.logits.ravel(), scores[2], rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize("mean, std", [(0.5, 0.5), ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))])
def test_an_upload_is_standardised_exactly_as_the_samples_were(mean, std):
    photo, content = mg.data.photo("cat", 12), (FOLDER / "cat.jpg").read_bytes()
    sample = (photo - np.reshape(mean, (-1, 1, 1))) / np.reshape(std, (-1, 1, 1))
    widget = mg.explore(small(), sample, standardized_by=(mean, std))
    np.testing.assert_allclose(widget.view.samples.levels(sample), photo, atol=1e-5)
    widget.on_file("cat.jpg", content)
    assert widget.view.sample is None
    np.testing.assert_allclose(widget.view.picture, sample, atol=1e-5)

    untold = mg.explore(small(), sample)
    untold.on_file("cat.jpg", content)
    assert untold.view.sample == 0
    assert "standardized_by" in untold.status.value


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_final_sigmoid_is_not_applied_twice(outputs):
    model = nn.Sequential(nn.Flatten(), nn.Linear(432, outputs), nn.Sigmoid(), nn.Flatten())
    found = explorer.probabilities(model, IMAGES[0])
    np.testing.assert_allclose(found, model(IMAGES)[0], rtol=1e-5)


def test_the_view_catches_up_with_new_weights():
    model = small()
    view = explorer.View(model, IMAGES)
    view.peaks()
    model.load_state_dict(small().state_dict())
    view.change(mode="top images")
    np.testing.assert_allclose(
        view.untouched.prediction.logits.ravel(), mg.predict(model, IMAGES)[0], atol=1e-5
    )
    np.testing.assert_allclose(view.peaks(), model[0](IMAGES)[:, 0].max(axis=(1, 2)), atol=1e-5)


@pytest.mark.parametrize(
    "images, options, message",
    [
        ("my photos", {}, "load_images"),
        ([IMAGES[0], IMAGES[1, :, :9]], {}, "all of one size"),
        (IMAGES, {"standardized_by": ((0.5, 0.5), 1)}, "one for each channel"),
        (IMAGES, {"standardized_by": (0.5, 0)}, "positive"),
    ],
)
def test_likely_mistakes_are_explained(images, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mg.explore(small(), images, **options)
