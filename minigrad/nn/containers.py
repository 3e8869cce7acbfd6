"""Modules that hold other modules in a row."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from minigrad.nn.module import Module
from minigrad.replaceable import replaceable


class ModuleList(Module):
    """A list whose modules are found by training and saving. They are named "0", "1", ..."""

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        super().__init__()
        self.extend(modules)

    def _names(self) -> list[str]:
        return [name for name, member in self._members.items() if isinstance(member, Module)]

    def __len__(self) -> int:
        return len(self._names())

    def __iter__(self) -> Iterator[Module]:
        return iter([member for member in self._members.values() if isinstance(member, Module)])

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return list(self)[index]
        # As in PyTorch, a slice of a `Sequential` keeps its names, and that of a list starts at 0.
        named = {name: getattr(self, name) for name in self._names()[index]}
        part = Sequential(named) if isinstance(self, Sequential) else ModuleList(named.values())
        part.training = self.training
        return part

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(self._names()[index], module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def insert(self, index: int, module: Module) -> None:
        """Put `module` before position `index`."""
        modules = list(self)
        modules.insert(index, require_module(module))
        self._renumber(modules)

    def append(self, module: Module) -> Self:
        """Put `module` at the end."""
        number = len(self._members)
        while str(number) in self._members:  # a slice keeps the names that it had in the whole
            number += 1
        self.add_module(str(number), require_module(module))
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Put several modules at the end."""
        for module in modules:
            self.append(module)
        return self

    def _renumber(self, modules: list[Module]) -> None:
        for name in self._names():
            delattr(self, name)
        self.extend(modules)


class Sequential(ModuleList):
    """Modules applied one after another. Give a dict instead to choose their names."""

    def __init__(self, *modules: Any) -> None:
        if len(modules) == 1 and isinstance(modules[0], Mapping):
            super().__init__()
            for name, module in modules[0].items():
                self.add_module(name, module)
        else:
            super().__init__(modules)

    @replaceable
    def forward(self, x: Any) -> Any:
        """Pass `x` through each module in turn, and return what comes out of the last.

        `for module in self` gives the modules in order. If there are none, return `x`.
        """
        for module in self:
            x = module(x)
        return x


def require_module(value: Any) -> Module:
    """Return `value` if it is a module, and otherwise guess what was meant."""
    if isinstance(value, Module):
        return value
    advice = "Wrap a function in a Module of your own."
    if isinstance(value, type):
        advice = f"Call the class to make one: {value.__name__}()."
    elif isinstance(value, list | tuple):
        advice = "Unpack the list with a star: nn.Sequential(*layers)."
    raise TypeError(f"Expected a Module, but got {value!r:.60}. {advice}")
