"""The library's own layers, which are written as one call of their constructor."""

from __future__ import annotations

import functools
import inspect
from typing import Any

from minigrad import nn
from minigrad.codegen.layout import REQUIRED, Setting
from minigrad.nn.layer import Layer

LAYERS = tuple(
    kind
    for _, kind in inspect.getmembers(nn, inspect.isclass)
    if issubclass(kind, Layer) and kind is not nn.Identity
)
PAIRS = ("kernel_size", "stride", "padding", "dilation", "output_size", "output_padding")


def layer_type(module: Any) -> type[nn.Module] | None:
    """Return the layer of the library that `module` behaves as, if there is one."""
    forward = getattr(getattr(module, "forward", None), "__func__", None)
    return next((k for k in LAYERS if isinstance(module, k) and forward is k.forward), None)


def has_modes(module: Any) -> bool:
    """Tell whether `module` is a layer of the library to which `training` makes a difference."""
    return layer_type(module) in (nn.Dropout, nn.Dropout2d, nn.BatchNorm1d, nn.BatchNorm2d)


@functools.cache
def defaults_of(kind: type) -> dict[str, Any]:
    """Return the default of each argument that says what a layer computes."""
    return {
        name: REQUIRED if parameter.default is parameter.empty else parameter.default
        for name, parameter in inspect.signature(kind).parameters.items()
        if name not in ("dtype", "inplace", "data")
    }


def layer_settings(layer: Any, kind: type) -> list[Setting]:
    """Read back the arguments that would build `layer` again."""
    defaults = defaults_of(kind)
    values = {name: shortest(name, getattr(layer, name)) for name in defaults}
    if kind in (nn.MaxPool2d, nn.AvgPool2d) and values["stride"] == values["kernel_size"]:
        values["stride"] = None
    if kind is nn.LayerNorm and not layer.elementwise_affine:
        values["bias"] = True
    if issubclass(kind, nn.Softmax):  # PyTorch's default is another
        defaults, values = {"dim": None}, {"dim": -1 if layer.dim is None else layer.dim}
    return [Setting(name, values[name], default) for name, default in defaults.items()]


def shortest(name: str, value: Any) -> Any:
    """Return an attribute as a person would give it: 3 for (3, 3), and True for a bias."""
    if name == "bias":
        return value is not None
    if isinstance(value, tuple | list):
        is_one_number = len(set(value)) == 1 if name in PAIRS else len(value) == 1
        return value[0] if is_one_number else tuple(value)
    return value
