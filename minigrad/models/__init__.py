"""Well-known networks, built from minigrad's own layers."""

from minigrad.models import recipe
from minigrad.models.classic import lenet
from minigrad.models.imagenet import imagenet_crop
from minigrad.models.resnet import BasicBlock, resnet18
from minigrad.models.transformer import Transformer

__all__ = ["BasicBlock", "Transformer", "imagenet_crop", "lenet", "recipe", "resnet18"]
