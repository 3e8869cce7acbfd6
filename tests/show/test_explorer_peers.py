"""The explorer on PyTorch's own models, beside the packages that people use on them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import minigrad as mg
from minigrad.data.sample_photos import FOLDER
from minigrad.models import imagenet
from minigrad.show import explorer

pytestmark = pytest.mark.peer

MEAN, STD = np.reshape([imagenet.MEAN, imagenet.DEVIATION], (2, 3, 1, 1)).astype(np.float32)


def cat(size=64):
    return (mg.data.photo("cat", size) - MEAN) / STD


def from_timm(name, **settings):
    import timm
    import torch

    torch.manual_seed(0)
    return timm.create_model(name, **settings).eval()


def resnet():
    return from_timm("resnet10t", zero_init_last=False)


def vit():
    return from_timm("vit_tiny_patch16_224", img_size=64, depth=2, num_classes=5)


def token_grid(tokens):
    return tokens[:, 1:].reshape(len(tokens), 4, 4, -1).permute(0, 3, 1, 2)


@pytest.mark.parametrize(
    "make, layer, is_default, reshape",
    [
        (resnet, "layer4", True, None),
        (resnet, "layer2.0.conv1", False, None),
        (vit, "blocks.1.norm1", True, token_grid),
    ],
)
def test_grad_cam_agrees_with_the_grad_cam_package(make, layer, is_default, reshape):
    import torch
    from pytorch_grad_cam import GradCAM
    from pytorch_grad_cam.utils.image import scale_cam_image
    from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget

    model, image = make(), cat()
    module = model.get_submodule(layer)
    ours = explorer.grad_cam(model, image, None if is_default else module, 3)
    with GradCAM(model, [module], reshape_transform=reshape) as method:
        theirs = method(torch.tensor(image[None]), [ClassifierOutputTarget(3)])
    assert np.ptp(theirs) > 0.9
    assert_allclose(scale_cam_image(scale_cam_image(ours[None], (64, 64))), theirs, atol=2e-3)


@pytest.mark.parametrize("make", [resnet, vit])
def test_integrated_gradients_agree_with_captum(make):
    import torch
    from captum.attr import IntegratedGradients

    model, image = make(), cat()
    theirs = IntegratedGradients(model).attribute(torch.tensor(image[None]), target=3)[0].numpy()
    error = explorer.integrated_gradients(model, image, 3) - theirs
    assert np.linalg.norm(error) < 5e-3 * np.linalg.norm(theirs)


def test_attention_is_what_timm_computes():
    import torch

    model, image, heard = vit(), cat(), []
    ours = explorer.attention(model, image, "blocks.0", (1, 2))
    attention = model.blocks[0].attn
    attention.fused_attn = False
    attention.attn_drop.register_forward_hook(lambda *call: heard.append(call[-1].detach()))
    model(torch.tensor(image[None]))
    assert_allclose(ours, heard[0][0, :, 1 + 4 + 2, 1:].reshape(3, 4, 4), atol=1e-5)


def test_a_pytorch_model_brings_its_names_and_is_followed_as_it_changes():
    import torch

    model, images = resnet().train(), torch.tensor(cat()[None], requires_grad=True)
    widget = mg.explore(model, images, target="goldfish")
    view = widget.view
    assert view.target == 1 and model.training and not view.catch_up()
    widget.on_file("cat.jpg", (FOLDER / "cat.jpg").read_bytes())
    assert view.sample is None
    assert_allclose(view.picture, cat(), atol=1e-5)

    for change in (lambda: model.fc.weight.data.mul_(2), lambda: model.reset_classifier(3)):
        change()
        widget.on_pointer("move", 0.3, 0.3)
        scores = model.eval()(images).detach()[0]
        assert_allclose(view.probe.prediction.logits.ravel(), scores, atol=1e-4)
    assert view.classes == ["0", "1", "2"]


def test_a_receptive_field_passes_through_a_u_nets_ways_up():
    import torch

    t = torch.nn
    model = t.Sequential(
        t.ZeroPad2d(1), t.Conv2d(3, 2, 3), t.AvgPool2d(3, 2, ceil_mode=True),
        t.ConvTranspose2d(2, 2, 3, 2, 1), t.Upsample(scale_factor=2, mode="bilinear"),
        t.Upsample(scale_factor=2), t.Conv2d(2, 2, 3),
    )  # fmt: skip
    for weight in model.parameters():
        weight.data = weight.data.abs() + 0.1
    image = torch.ones(1, 3, 24, 24, requires_grad=True)
    model(image)[0, 0, 30, 85].backward()
    field = explorer.receptive_field(model, image[0], "6", 30, 85)
    np.testing.assert_array_equal(field, image.grad[0].any(dim=0))


def test_the_usual_standardisation_is_never_assumed_of_images_that_had_another():
    model, photo = resnet(), mg.data.photo("cat", 64)
    widget = mg.explore(model, 2 * photo - 1)
    widget.on_file("cat.jpg", (FOLDER / "cat.jpg").read_bytes())
    assert "standardized_by" in widget.status.value
    assert "expect standardised" not in widget.view.summary()
    assert "expect standardised" in explorer.View(model, photo).summary()


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize("need_weights", [True, False])
def test_pytorchs_own_attention_is_found_however_it_is_called(batch_first, need_weights):
    import torch

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.norm = torch.nn.Conv2d(3, 8, 16, 16), torch.nn.LayerNorm(8)
            self.attention = torch.nn.MultiheadAttention(8, 2, batch_first=batch_first)

        def tokens(self, images):
            order = (0, 2, 1) if batch_first else (2, 0, 1)
            return [self.norm(self.embed(images).flatten(2).permute(order))] * 3

        def forward(self, images):
            return self.attention(*self.tokens(images), need_weights=need_weights)[0]

    model, images = Network().eval(), torch.tensor(np.stack([cat(), -cat()]))
    with torch.no_grad():
        output, weights = model.attention(*model.tokens(images[:1]), average_attn_weights=False)
    view = explorer.View(model, images, patch=(1, 2))
    assert view.mode == "attention" and len(view.peaks()) == 2
    assert_allclose(view.maps(), weights[0, :, 6].reshape(2, 4, 4), atol=1e-5)
    view.change(layer="attention")
    assert_allclose(view.maps(), output.reshape(16, 8).T.reshape(8, 4, 4), atol=1e-5)
    assert view.probe.grad_cam_layer(0).name == "norm"
