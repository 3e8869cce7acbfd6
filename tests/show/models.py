"""Small models of each kind that the explorer reads."""

import numpy as np

import minigrad as mg
from minigrad import nn

IMAGES = np.random.default_rng(0).random((5, 3, 12, 12), np.float32)


def small(outputs=3):
    return nn.Sequential(
        nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Dropout(), nn.Linear(100, outputs),
    )  # fmt: skip


def segmenter(classes=3):
    return nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1), nn.Tanh(), nn.Conv2d(4, classes, 3, padding=1, bias=False)
    )


class VisionTransformer(nn.Module):
    """Patches of 4 by 4 pixels, after a class token. With no `classes` it gives its tokens."""

    def __init__(self, classes=3):
        super().__init__()
        self.embed = nn.Conv2d(3, 10, 4, stride=4)
        self.token = nn.Parameter(np.linspace(-1, 1, 10).reshape(1, 1, 10))
        self.blocks = nn.Sequential(*(nn.TransformerBlock(10, 2, causal=False) for _ in range(2)))
        self.head = nn.Linear(10, classes) if classes else None

    def forward(self, images):
        patches = mg.transpose(mg.flatten(self.embed(images), 2), (0, 2, 1))
        token = mg.broadcast_to(self.token, (images.shape[0], 1, 10))
        tokens = self.blocks(mg.concatenate([token, patches], axis=1))
        return tokens if self.head is None else self.head(tokens[:, 0])


class ChannelsLast(nn.Module):
    """ConvNeXt's kind of block, with as many channels as rows and columns."""

    def __init__(self):
        super().__init__()
        self.conv, self.mix, self.head = nn.Conv2d(3, 10, 3), nn.Linear(10, 10), nn.Linear(10, 3)

    def forward(self, images):
        mixed = self.mix(mg.transpose(self.conv(images), (0, 2, 3, 1)))
        return self.head(mg.mean(mg.relu(mixed), (1, 2)))


class Squeezed(nn.Module):
    """A single logit that has lost every axis of size 1, as after PyTorch's `squeeze()`."""

    def __init__(self):
        super().__init__()
        self.net = small(1)

    def forward(self, images):
        return mg.reshape(self.net(images), () if images.shape[0] == 1 else -1)


KINDS = {
    "squeezed logit": Squeezed,
    "classifier": small,
    "single logit": lambda: small(1),
    "map": segmenter,
    "map of one logit": lambda: segmenter(1),
    "transformer": VisionTransformer,
    "features": lambda: VisionTransformer(None),
    "channels last": ChannelsLast,
}
