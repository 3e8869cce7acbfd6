"""ResNet-18 in PyTorch: the twin of `minigrad.models.resnet18`, with the same `state_dict` keys."""

from __future__ import annotations

import torch
from torch import nn


class Block(nn.Module):
    """Two 3 x 3 convolutions, whose result is added to their input."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        branch = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return branch.add_(self.downsample(x)).relu_()


class ResNet18(nn.Module):
    """Maps images from 0 to 1 to 1,000 scores. Like its twin, it standardises them itself."""

    def __init__(self) -> None:
        super().__init__()
        for name, values in [("mean", [0.485, 0.456, 0.406]), ("std", [0.229, 0.224, 0.225])]:
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)
        self.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(Block(inputs, outputs, outputs // inputs), Block(outputs, outputs, 1))
            for inputs, outputs in [(64, 64), (64, 128), (128, 256), (256, 512)]
        )
        self.fc = nn.Linear(512, 1000)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x = self.bn1(self.conv1((images - self.mean) / self.std)).relu_()
        x = nn.functional.max_pool2d(x, 3, 2, 1)
        for layer in (self.layer1, self.layer2, self.layer3, self.layer4):
            x = layer(x)
        return self.fc(x.mean((2, 3)))


def resnet18() -> ResNet18:
    """Return the network with random weights, in training mode."""
    return ResNet18()
