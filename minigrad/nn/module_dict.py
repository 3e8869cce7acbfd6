"""A dict of modules."""

from __future__ import annotations

from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView

from minigrad.nn.containers import require_module
from minigrad.nn.module import Module

Entries = Mapping[str, Module] | Iterable[tuple[str, Module]]


class ModuleDict(Module):
    """A dict whose modules are found by training and saving. Each is named by its key."""

    def __init__(self, modules: Entries = ()) -> None:
        super().__init__()
        self.update(modules)

    def _entries(self) -> dict[str, Module]:
        return {key: member for key, member in self._members.items() if isinstance(member, Module)}

    def __len__(self) -> int:
        return len(self._entries())

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __getitem__(self, key: str) -> Module:
        return self._entries()[key]

    def __setitem__(self, key: str, module: Module) -> None:
        if not isinstance(key, str):
            raise TypeError(f"A module's name must be a string: write {str(key)!r}, not {key!r}.")
        self.add_module(key, require_module(module))

    def __delitem__(self, key: str) -> None:
        del self._members[key], vars(self)[key]

    def keys(self) -> KeysView[str]:
        """Return the names."""
        return self._entries().keys()

    def values(self) -> ValuesView[Module]:
        """Return the modules."""
        return self._entries().values()

    def items(self) -> ItemsView[str, Module]:
        """Return the (name, module) pairs."""
        return self._entries().items()

    def update(self, modules: Entries) -> None:
        """Add several modules, or replace those of the same names."""
        for key, module in dict(modules).items():
            self[key] = module
