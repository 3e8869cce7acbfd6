"""A PyTorch model's parameters and buffers, by name, and their copies in minigrad."""

from __future__ import annotations

import torch

from minigrad import nn
from minigrad.graph import Array
from minigrad.nn.parameter import State


def to_array(tensor: torch.Tensor) -> Array:
    """Return a tensor's values, with float32 in place of any narrower float."""
    is_narrow = tensor.is_floating_point() and tensor.dtype != torch.float64
    return (tensor.float() if is_narrow else tensor).numpy(force=True)


def own_state(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Return the parameters and saved buffers that are directly in a module."""
    tensors = module._parameters | module._buffers
    unsaved = module._non_persistent_buffers_set
    return {name: x for name, x in tensors.items() if x is not None and name not in unsaved}


def named_state(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Return every parameter and saved buffer, under each of its dotted names."""
    return {
        f"{path}.{name}".lstrip("."): tensor
        for path, module in model.named_modules(remove_duplicate=False)
        for name, tensor in own_state(module).items()
    }


def aliases(model: torch.nn.Module) -> dict[str, list[str]]:
    """Return, for the name of any module, parameter or buffer, all the names that it has."""
    members = [*model.named_modules(remove_duplicate=False), *named_state(model).items()]
    names: dict[int, list[str]] = {}
    for name, member in members:
        names.setdefault(id(member), []).append(name)
    return {name: names[id(member)] for name, member in members}


def convert_state(model: torch.nn.Module) -> dict[str, State]:
    """Copy every parameter and buffer. Tied ones stay tied, and frozen ones frozen."""
    tensors = named_state(model)
    copies: dict[torch.Tensor, State] = {}
    for tensor in dict.fromkeys(tensors.values()):
        array = to_array(tensor)
        if isinstance(tensor, torch.nn.Parameter):
            copies[tensor] = nn.Parameter(
                array, dtype=array.dtype, requires_grad=tensor.requires_grad
            )
        else:
            copies[tensor] = nn.Buffer(array, dtype=array.dtype)
    return {name: copies[tensor] for name, tensor in tensors.items()}
