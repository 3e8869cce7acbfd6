"""What the explorer reads from a PyTorch model, beside its layers. Nothing here loads PyTorch."""

from __future__ import annotations

import sys
from typing import Any

from minigrad.graph import Array
from minigrad.models import imagenet


def is_torch_model(model: object) -> bool:
    """Tell whether this is a `torch.nn.Module`."""
    return "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module)


def from_tensor(value: Any) -> Any:
    """Return a PyTorch tensor as an array, and anything else as it is."""
    if "torch" not in sys.modules or not isinstance(value, sys.modules["torch"].Tensor):
        return value
    is_half = value.is_floating_point() and value.element_size() < 4
    return (value.float() if is_half else value).numpy(force=True)


def torch_weights(model: Any) -> dict[str, Array]:
    """Return the parameters and buffers by name, without copying those that NumPy can read."""
    return {name: from_tensor(tensor) for name, tensor in model.state_dict().items()}


def is_from(model: object, package: str) -> bool:
    """Tell whether a model's class is one of a package's."""
    return type(model).__module__.partition(".")[0] == package


def published_classes(model: Any, count: int) -> list[str] | None:
    """Return the names that transformers, timm or torchvision has for a model's outputs."""
    if labels := getattr(getattr(model, "config", None), "id2label", None):
        return [labels[index].partition(",")[0] for index in sorted(labels)]
    if count == 1000 and is_from(model, "timm"):
        from timm.data import ImageNetInfo

        return [name.partition(",")[0] for name in ImageNetInfo().label_descriptions()]
    if count == 1000 and is_from(model, "torchvision"):
        from torchvision.models import ResNet18_Weights

        return list(ResNet18_Weights.DEFAULT.meta["categories"])
    return None


def usual_statistics(model: Any) -> tuple[Any, Any] | None:
    """Return the mean and the deviation that timm gives for a PyTorch model, or else ImageNet's."""
    if "mean" in (settings := getattr(model, "pretrained_cfg", {})):
        return settings["mean"], settings["std"]
    return (imagenet.MEAN, imagenet.DEVIATION) if is_torch_model(model) else None


def expects_standardized(model: Any, count: int) -> bool:
    """Tell whether this is one of timm's or torchvision's ImageNet models, with `count` outputs."""
    statistics = usual_statistics(model)
    is_published = is_from(model, "timm") or is_from(model, "torchvision")
    return is_published and count == 1000 and statistics is not None and any(statistics[0])
