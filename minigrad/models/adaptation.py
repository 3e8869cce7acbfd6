"""Teaching a trained model something new, by training a few new parameters and none of the old."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.graph import Node
from minigrad.replaceable import replaceable


@replaceable
def with_new_head(model: nn.Module, name: str, classes: int) -> nn.Module:
    """Return a copy of `model` in which only a new last layer, for `classes` classes, can learn.

    `name` is the attribute that holds the model's last layer, an `nn.Linear`. In the copy, all the
    rest is frozen and in evaluation mode. Leave `model` as it is.
    """
    model = copy.deepcopy(model)
    model.requires_grad_(False)
    model.eval()
    features = getattr(model, name).in_features
    setattr(model, name, nn.Linear(features, classes))
    return model


@replaceable
def lora_layer(base: nn.Linear, rank: int) -> nn.Module:
    """Return an instance of a module class of your own, which adds a small correction to `base`.

    It holds three `nn.Linear` layers. `.base` is the given one, which it freezes. `.down` leads
    from the same input to `rank` features, and `.up` from those to the outputs. These two have no
    bias. Its output is that of `base` plus that of the detour through `down` and `up`. At first
    the detour must add exactly 0, and yet a step of training must be able to change that.
    """

    class LoRA(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            outputs, inputs = base.weight.data.shape
            self.base = base.requires_grad_(False)
            self.down = nn.Linear(inputs, rank, bias=False)
            self.up = nn.Linear(rank, outputs, bias=False)
            self.up.weight.data = np.zeros((outputs, rank))

        def forward(self, x: Node) -> Node:
            return self.base(x) + self.up(self.down(x))

    return LoRA()


@replaceable
def merge_layer(layer: Any) -> nn.Linear:
    """Return one new `nn.Linear` that computes what `layer`, made by `lora_layer`, computes.

    The bias of `layer.base` may be None. Leave `layer` as it is.
    """
    base = layer.base
    has_bias = base.bias is not None
    merged = nn.Linear(base.in_features, base.out_features, bias=has_bias)
    correction = layer.up.weight.data @ layer.down.weight.data
    merged.weight.data = base.weight.data + correction
    if has_bias:
        merged.bias.data = base.bias.data  # type: ignore[union-attr]
    return merged


def add_lora(model: nn.Module, rank: int = 4, names: tuple[str, ...] | None = None) -> nn.Module:
    """Freeze a model, give its `nn.Linear` layers a low-rank correction, and return it.

    With `names`, only the layers in attributes of those names get one, as in ("query", "value").
    """

    def is_chosen(name: str, layer: nn.Module) -> bool:
        return isinstance(layer, nn.Linear) and (names is None or name in names)

    if any(map(is_lora, model.modules())):
        raise ValueError("The model has LoRA layers already. Call merge_lora on it first.")
    places = places_of(model, is_chosen)
    model.requires_grad_(False)
    return swap(model, places, lambda layer: lora_layer(layer, rank))


def merge_lora(model: nn.Module) -> nn.Module:
    """Fold a model's LoRA layers into plain ones, and return it, with every parameter unfrozen."""
    places = places_of(model, lambda _, layer: is_lora(layer))
    return swap(model, places, merge_layer).requires_grad_(True)


def is_lora(layer: nn.Module) -> bool:
    """Tell whether a module has just the parts that `lora_layer` gives it."""
    return {name for name, _ in layer.named_children()} == {"base", "down", "up"}


def places_of(model: nn.Module, is_chosen: Callable[[str, nn.Module], bool]) -> list[Any]:
    """Return the parent and the attribute's name for each chosen layer, wherever it is held."""
    places = [
        (parent, name)
        for parent in model.modules()
        for name, layer in vars(parent).items()
        if isinstance(layer, nn.Module) and is_chosen(name, layer)
    ]
    if not places:
        raise ValueError(
            "No layer inside the model is of the right kind and name. Print it to see."
        )
    return places


def swap(model: nn.Module, places: list[Any], make: Callable[[Any], nn.Module]) -> nn.Module:
    """Put `make(layer)` in each place, in the model's type. A shared layer stays shared."""
    dtype = next(model.parameters()).dtype
    made = {layer: make(layer) for layer in dict.fromkeys(getattr(*place) for place in places)}
    for parent, name in places:
        setattr(parent, name, made[getattr(parent, name)].astype(dtype))
    return model
