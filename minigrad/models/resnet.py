"""ResNet-18, and the residual block from which it is built."""

from __future__ import annotations

import numpy as np

from minigrad import nn
from minigrad.graph import Node
from minigrad.models import imagenet
from minigrad.replaceable import replaceable


@replaceable
def shortcut(inputs: int, outputs: int, stride: int) -> nn.Module:
    """Return the module that carries a block's input round to be added to its output.

    The block takes `inputs` channels, gives `outputs` channels and moves with this `stride`.
    If that leaves the shape as it was, return `nn.Identity()`. Otherwise return an
    `nn.Sequential` of a 1 by 1 convolution without a bias, which makes the right shape, and a
    batch norm.
    """
    if inputs == outputs and stride == 1:
        return nn.Identity()
    projection = nn.Conv2d(inputs, outputs, 1, stride=stride, bias=False)
    return nn.Sequential(projection, nn.BatchNorm2d(outputs))


class BasicBlock(nn.Module):
    """Two 3 by 3 convolutions, whose result is added to their input."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride=stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.act1 = nn.ReLU()
        self.conv2 = nn.Conv2d(outputs, outputs, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = shortcut(inputs, outputs, stride)
        self.act2 = nn.ReLU()

    @replaceable
    def forward(self, x: Node) -> Node:
        """Return the output of the residual block `self` for the images `x`.

        The branch is `self.conv1`, `self.bn1`, `self.act1`, `self.conv2`, `self.bn2`, in that
        order. The shortcut is `self.downsample`. Both start from `x`, and their sum goes
        through `self.act2`.
        """
        branch = self.act1(self.bn1(self.conv1(x)))
        branch = self.bn2(self.conv2(branch))
        return self.act2(branch + self.downsample(x))


def stage(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    """Return two blocks, of which the first changes the shape."""
    return nn.Sequential(BasicBlock(inputs, outputs, stride), BasicBlock(outputs, outputs))


class ResNet18(nn.Module):
    """Maps colour images of shape (N, 3, H, W), from 0 to 1, to scores for 1,000 classes.

    The layers have timm's names. `classes` names the scores once there are weights to match.
    """

    def __init__(self) -> None:
        super().__init__()
        self.classes: list[str] | None = None
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.act1 = nn.ReLU()
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = stage(64, 64, stride=1)
        self.layer2 = stage(64, 128, stride=2)
        self.layer3 = stage(128, 256, stride=2)
        self.layer4 = stage(256, 512, stride=2)
        self.global_pool = nn.AdaptiveAvgPool2d(1)
        self.flatten = nn.Flatten()
        self.fc = nn.Linear(512, 1000)

    def forward(self, images: Node) -> Node:
        mean, deviation = np.array([imagenet.MEAN, imagenet.DEVIATION], np.float32)[..., None, None]
        x = (images - mean) / deviation
        x = self.maxpool(self.act1(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.flatten(self.global_pool(x)))


def resnet18(pretrained: bool = False) -> ResNet18:
    """Return a ResNet-18. It standardises its own input, so give it images from 0 to 1.

    With `pretrained`, it has timm's ImageNet weights and the names of their `classes`, and is in
    evaluation mode; `imagenet_crop` prepares a photo for it. The weights are downloaded once. If
    they can't be, the error is a `ConnectionError`.
    """
    if not pretrained:
        return ResNet18()
    weights, classes = imagenet.resnet18_weights(), imagenet.class_names()
    model = ResNet18()
    model.load_state_dict(weights)
    model.classes = classes
    return model.eval()
