"""The tree of things that the written model will hold: blocks, lists, layers and arrays."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from minigrad.codegen.layout import Setting
from minigrad.codegen.steps import Step
from minigrad.graph import Array, Constant, DType, Node, Stored


@dataclass(eq=False)
class Member:
    """Something made by a call of `callee` with `settings`, and what it holds, by name."""

    callee: str
    settings: list[Setting] = field(default_factory=list)
    children: dict[str, Member] = field(default_factory=dict)

    def outline(self) -> Hashable:
        """What two members must have in common if one line of a class is to make both."""
        return self.callee

    def identity(self) -> Hashable:
        """What two members must have in common if one can stand for the other."""
        children = tuple(child.identity() for child in self.children.values())
        return self.outline(), repr(self.settings), children

    def attributes(self, path: str) -> dict[str, Any]:
        """Return the cells that this member gives to the row of the block that holds it."""
        return {f"{path}.{setting.name}": setting.value for setting in self.settings}


@dataclass(eq=False)
class Layer(Member):
    """A layer of the library. `training` is None if the mode makes no difference to it."""

    training: bool | None = None


@dataclass(eq=False, kw_only=True)
class Tensor(Member):
    """A parameter or a buffer. An array constant becomes a buffer."""

    stored: Stored

    def outline(self) -> Hashable:
        dtype = self.stored.data.dtype
        return self.callee, "f" if dtype.kind == "f" else dtype

    def identity(self) -> Hashable:
        data = self.stored.data
        is_value = isinstance(self.stored, Constant)
        return (data.shape, data.dtype, data.tobytes()) if is_value else self.stored


class Row(Member):
    """A `Sequential` or a `ModuleList`, written out where it is used."""

    def outline(self) -> Hashable:
        return self.callee, tuple(child.outline() for child in self.children.values())

    def attributes(self, path: str) -> dict[str, Any]:
        cells = (child.attributes(f"{path}.{name}") for name, child in self.children.items())
        return {column: value for part in cells for column, value in part.items()}


@dataclass(eq=False, kw_only=True)
class Block(Member):
    """An instance of a class that has to be written. Its `settings` come from the class's table."""

    steps: list[Step]
    inputs: list[Node]
    result: Any
    is_chain: bool

    def numbers(self) -> dict[str, Setting]:
        """Return the literals in `forward`, each under the name of its column."""
        found = [o for step in self.steps for o in step.spelling.operands if isinstance(o, Setting)]
        return {f"forward.{n}.{number.name}": number for n, number in enumerate(found)}

    def row(self) -> dict[str, Any]:
        """Return this instance's row of the attribute table."""
        cells = {column: number.value for column, number in self.numbers().items()}
        parts = (child.attributes(name) for name, child in self.children.items())
        return {column: value for part in parts for column, value in part.items()} | cells

    def identity(self) -> Hashable:
        return super().identity(), repr(self.numbers())


@dataclass(eq=False)
class Blueprint:
    """One class: its instances, and the argument that each of its varying columns became."""

    name: str
    instances: list[Block] = field(default_factory=list)
    arguments: dict[str, str] = field(default_factory=dict)


class Place(NamedTuple):
    """Where a member is: as a key of the `state_dict`, and as an expression in `Model`."""

    key: str
    access: str
    member: Member


def places(member: Member, key: str = "", access: str = "self") -> Iterator[Place]:
    """Yield a member and everything inside it."""
    yield Place(key, access, member)
    for name, child in member.children.items():
        step = f"[{name}]" if name.isdigit() else f".{name}"
        yield from places(child, f"{key}.{name}" if key else name, access + step)


def stored_arrays(root: Member, dtype: DType) -> dict[str, Array]:
    """Return a copy of every parameter and buffer, under the names that the source gives them."""
    arrays = {key: m.stored.data for key, _, m in places(root) if isinstance(m, Tensor)}
    return {key: a.astype(dtype if a.dtype.kind == "f" else a.dtype) for key, a in arrays.items()}
