"""Building minigrad's tree of modules in the image of PyTorch's."""

from __future__ import annotations

import inspect
from collections.abc import Mapping

import torch

from minigrad import nn
from minigrad.convert.program import Converted, FixedModes, Instruction, Program, Register
from minigrad.convert.state import own_state
from minigrad.convert.trace import Member
from minigrad.nn.parameter import State

# Arguments that don't change what a layer computes.
IGNORED = {"device", "dtype", "inplace"}
# Our layers make no starting weights if these are None.
LAZY = {nn.Linear: "in_features", nn.Conv2d: "in_channels"}


def as_layer(module: torch.nn.Module) -> nn.Module | None:
    """Return our layer of the same name and settings, without its weights, if it does the same."""
    theirs = next(k for k in type(module).__mro__ if vars(torch.nn).get(k.__name__) is k)
    ours = vars(nn).get(theirs.__name__)
    methods = [name for name in dir(theirs) if name.endswith("forward")]
    is_changed = "forward" in vars(module) or any(
        getattr(type(module), name) is not getattr(theirs, name) for name in methods
    )
    if ours is None or ours is nn.Module or is_changed or module._modules or is_container(module):
        return None
    accepted, settings = inspect.signature(ours).parameters, {}
    for name, argument in inspect.signature(theirs).parameters.items():
        value = getattr(module, name, argument.default)
        if name == "bias":  # the attribute holds the weights, or None
            value = value is not None
        if name in accepted and name not in IGNORED:
            settings[name] = None if LAZY.get(ours) == name else value
        elif name not in (*IGNORED, "bias") and value != argument.default:
            return None
    try:
        layer = ours(**settings)
    except (TypeError, ValueError):  # it takes the argument, but not this value
        return None
    return layer if layer.named_state().keys() == own_state(module).keys() else None


def is_container(module: torch.nn.Module) -> bool:
    """Tell whether a module is a list or a dict of modules."""
    return isinstance(module, torch.nn.Sequential | torch.nn.ModuleList | torch.nn.ModuleDict)


def chain_of(module: torch.nn.Module) -> Program:
    """Return the program that passes one value through each child in turn."""
    names = list(module._modules)
    steps = [Instruction(Member(name), [Register(n)], {}) for n, name in enumerate(names)]
    return Program(1, steps, Register(len(names)), None)


def base_classes(module: torch.nn.Module, programs: Mapping[bool, Program]) -> tuple[type, ...]:
    """Return the classes from which a module's counterpart gets its `forward` and its indexing."""
    if isinstance(module, torch.nn.Sequential):
        is_plain = type(module).forward is torch.nn.Sequential.forward
        if is_plain and all(p == chain_of(module) and not p.shapes for p in programs.values()):
            return (nn.Sequential,)
    elif not is_container(module):
        return (Converted,)
    container = nn.ModuleDict if isinstance(module, torch.nn.ModuleDict) else nn.ModuleList
    return (Converted, container) if programs else (container,)


def build_tree(
    model: torch.nn.Module,
    layers: Mapping[str, nn.Module],
    state: Mapping[str, State],
    programs: Mapping[str, dict[bool, Program]],
    fixed_modes: dict[str, bool],
) -> nn.Module:
    """Return a module for `model`, with all that it holds."""
    built: dict[torch.nn.Module, nn.Module] = {}
    for path, module in model.named_modules():
        own = programs.get(path, {})
        if path in layers:
            built[module] = layers[path]
            continue
        name, bases = type(module).__name__, base_classes(module, own)
        if fixed_modes and not path:
            bases = (FixedModes, *bases)
        is_ours = len(bases) == 1 and bases[0].__name__ == name
        built[module] = ours = (bases[0] if is_ours else type(name, bases, {}))()
        if isinstance(ours, Converted):
            ours._programs = own
        if isinstance(ours, FixedModes):
            ours._fixed_modes = fixed_modes
    for path, module in model.named_modules():
        for name in own_state(module):
            setattr(built[module], name, state[f"{path}.{name}".lstrip(".")])
        for name, child in module._modules.items():
            if child is not None:
                setattr(built[module], name, built[child])
    return built[model]
