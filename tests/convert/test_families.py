"""Real architectures, with random weights unless the test says otherwise, on small images."""

import functools

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F
import transformers
from torch import nn
from torchvision import models

import minigrad as mg
from minigrad.convert.trace import leaves
from tests.convert.helpers import (
    assert_close,
    assert_same_function,
    assert_same_tree,
    batch_of,
    with_statistics,
)

pytestmark = pytest.mark.peer


def twice_convolved(inputs, outputs):
    return nn.Sequential(
        *(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)),
        *(nn.Conv2d(outputs, outputs, 3, padding=1), nn.GroupNorm(2, outputs), nn.ReLU()),
    )


class UNet(nn.Module):
    """It goes up once by each of the usual ways, and pads where an odd size was halved."""

    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList(map(twice_convolved, [3, 8, 16], [8, 16, 32]))
        self.enlarge = nn.ModuleList(
            [nn.ConvTranspose2d(32, 16, 2, 2), nn.Upsample(None, 2, "bilinear", True)]
        )
        self.up = nn.ModuleList(map(twice_convolved, [32, 24], [16, 8]))
        self.pool, self.head = nn.MaxPool2d(2), nn.Conv2d(8, 2, 1)

    def forward(self, x):
        skips = [self.down[0](x)]
        for block in self.down[1:]:
            skips.append(block(self.pool(skips[-1])))
        x = skips.pop()
        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            x, skip = enlarge(x), skips.pop()
            x = F.pad(x, (0, skip.shape[3] - x.shape[3], 0, skip.shape[2] - x.shape[2]))
            x = block(torch.cat([skip, x], 1))
        return self.head(x)


def dinov2():
    """Its positions are for larger images than it gets, so it interpolates them."""
    sizes = {"hidden_size": 48, "num_hidden_layers": 3, "num_attention_heads": 3}
    return transformers.Dinov2Model(transformers.Dinov2Config(**sizes, drop_path_rate=0.1))


def narrow(make):
    """Shrink the hidden layers of a classifier, which hold nearly all of the weights."""
    with torch.device("meta"):
        model = make()
    first, second, _ = [n for n, m in enumerate(model.classifier) if isinstance(m, nn.Linear)]
    model.classifier[first] = nn.Linear(model.classifier[first].in_features, 64)
    model.classifier[second] = nn.Linear(64, 4096)
    for layer in model.to_empty(device="cpu").modules():
        getattr(layer, "reset_parameters", list)()
    return model


FAMILIES = {
    "ResNet-50": (models.resnet50, 64),
    "MobileNetV2": (models.mobilenet_v2, 64),
    "MobileNetV3": (models.mobilenet_v3_small, 64),
    "EfficientNet-B0": (models.efficientnet_b0, 64),
    "timm's EfficientNet-B0": (functools.partial(timm.create_model, "tf_efficientnet_b0"), 64),
    "DenseNet": (models.densenet121, 64),
    "ConvNeXt": (functools.partial(timm.create_model, "convnext_atto"), 64),
    "RegNet": (models.regnet_y_400mf, 64),
    "ShuffleNet": (models.shufflenet_v2_x0_5, 64),
    "SqueezeNet": (models.squeezenet1_1, 64),
    "VGG": (functools.partial(narrow, models.vgg16_bn), 32),
    "AlexNet": (functools.partial(narrow, models.alexnet), 64),
    "ViT": (functools.partial(timm.create_model, "vit_tiny_patch16_224", img_size=48), 48),
    "torchvision's ViT": (functools.partial(models.VisionTransformer, 32, 8, 2, 2, 16, 32), 32),
    "DINOv2": (dinov2, 42),
    "U-Net": (UNet, 22),
}


def build(name):
    """In float64, since in float32 some ReLU among a million rounds to the other side of 0."""
    torch.manual_seed(0)
    make, size = FAMILIES[name]
    shape = (3, size, size)
    return with_statistics(make(), shape).double(), shape


@pytest.mark.parametrize("name", FAMILIES)
def test_scores_input_gradients_and_source_match(name):
    theirs, shape = build(name)
    ours = mg.from_torch(theirs, batch_of(1, shape))
    assert_same_tree(ours, theirs)
    x = batch_of(2, shape, np.float64)
    assert_same_function(ours, theirs, x, 1e-6)  # DINOv2 interpolates in float32
    expected = theirs(torch.tensor(x))
    assert_close(mg.to_source(ours, x[:1]).build()(x), expected, 1e-6)
    assert_close(mg.to_source(ours, x[:1], "torch").build()(torch.tensor(x)), expected, 1e-6)
    assert all(np.isfinite(y).all() for y in leaves(ours.train()(x), np.ndarray))


@pytest.mark.parametrize("name", ["RegNet", "timm's EfficientNet-B0", "ViT", "U-Net"])
def test_a_training_step_matches(name):
    theirs, shape = build(name)
    x = batch_of(3, shape, np.float64)
    labels = np.random.default_rng(0).integers(2, size=(3, *shape[1:]) if name == "U-Net" else 3)
    ours = mg.from_torch(theirs.train(), x[:1])
    loss = mg.TrainStep(ours, mg.cross_entropy, mg.optim.SGD(ours.parameters(), lr=0.1))(x, labels)
    expected = F.cross_entropy(theirs(torch.tensor(x)), torch.tensor(labels))
    expected.backward()
    torch.optim.SGD(theirs.parameters(), lr=0.1).step()
    assert loss == pytest.approx(expected.item(), rel=1e-9)
    for key, array in ours.state_dict().items():
        np.testing.assert_allclose(array, theirs.state_dict()[key], 1e-6, 1e-9, err_msg=key)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["mobilenetv3_small_100.lamb_in1k", "vit_tiny_patch16_224.augreg_in21k_ft_in1k"]
)
def test_a_pretrained_model_sees_a_cat_in_float32(name):
    theirs = timm.create_model(name, pretrained=True).eval()
    mean, std = np.float32([theirs.pretrained_cfg[k] for k in ("mean", "std")])[..., None, None]
    x = (mg.data.photo("cat", 224)[None] - mean) / std
    scores = mg.from_torch(theirs, x)(x)
    assert_close(scores, theirs(torch.tensor(x)))
    assert 281 <= scores.argmax() <= 285  # ImageNet's five house cats
