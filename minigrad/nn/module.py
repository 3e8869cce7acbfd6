"""`Module`: a function on nodes that owns its parameters, and knows the modules inside it."""

from __future__ import annotations

import functools
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from minigrad.context import isolated
from minigrad.graph import Array, Constant, Node, as_array, current_scope
from minigrad.interrupts import uninterrupted
from minigrad.nn.hooks import Handle, Hook, Hooks
from minigrad.nn.modes import Mode
from minigrad.nn.parameter import Buffer, Parameter, State
from minigrad.nn.state_dict import matching_arrays
from minigrad.nn.tracing import Scope, holds_nodes, run_on_arrays
from minigrad.replaceable import replaceable


class Module:
    """The base of every layer and model. Assign its parts in `__init__`, and write `forward`.

    Called on nodes, a module builds nodes. Called on arrays, it returns arrays.

    >>> class Scale(Module):
    ...     def __init__(self):
    ...         super().__init__()
    ...         self.factor = Parameter(3.0)
    ...     def forward(self, x):
    ...         return self.factor * x
    >>> Scale()(np.ones(2))
    array([3., 3.], dtype=float32)
    """

    _hooks: Hooks | None = None
    training = Mode()

    def __init__(self) -> None:
        self._members = {}

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Build the module's output from its inputs."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward(self, x) method.")

    @isolated
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = current_scope.get()
        if outer is None and not holds_nodes([*args, *kwargs.values()]):
            return run_on_arrays(self, args, kwargs, self.float_type())
        args = tuple([Constant(arg) if isinstance(arg, np.ndarray) else arg for arg in args])
        current_scope.set(Scope(self, outer))
        if self._hooks is None:
            return self.forward(*args, **kwargs)
        return self._hooks.watch(lambda *nodes: self.forward(*nodes, **kwargs), args)

    # Registration

    def __setattr__(self, name: str, value: Any) -> None:
        members = self._members if isinstance(value, Module | State) else vars(self).get("_members")
        if members is not None:
            held = members.get(name)
            if isinstance(held, State) and value is not None and not isinstance(value, State):
                raise TypeError(
                    f"{name!r} is a {type(held).__name__}. To change its values, assign to "
                    f"{name}.data; to replace it, assign another {type(held).__name__}."
                )
            self._refuse_hidden_members(name, value)
            register(members, name, value)
        if isinstance(value, State):
            value.name = name
        object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        self._members.pop(name, None)

    @functools.cached_property
    def _members(self) -> dict[str, Module | State]:
        # `__init__` hides this behind the real dict, so it is reached only if that never ran.
        raise AttributeError(
            f"{type(self).__name__}.__init__ must call super().__init__() "
            "before it assigns any layer or parameter."
        )

    def _refuse_hidden_members(self, name: str, value: Any) -> None:
        """Object to layers that only a plain container holds: they would never be trained."""
        if name != "_members" and (held := members_within(value)):
            known = {id(self)} | {id(member) for _, member in named_members(self)}
            if any(id(member) not in known for member in held):
                raise TypeError(
                    f"{type(self).__name__}.{name} keeps layers or parameters in a plain "
                    f"{type(value).__name__}, where training and saving can't find them. "
                    "Use nn.ModuleList([...]), or give each an attribute of its own."
                )

    def add_module(self, name: str, module: Module | None) -> None:
        """Make `module` a child, as assigning it to an attribute would."""
        self._add(name, module, Module)

    def register_parameter(self, name: str, parameter: Parameter | None) -> None:
        """Add a parameter, as assigning it to an attribute would."""
        self._add(name, parameter, Parameter)

    def register_buffer(self, name: str, value: Any) -> None:
        """Keep an array that is saved with the model but not learned."""
        if value is not None and not isinstance(value, Buffer):
            array = as_array(value)
            value = Buffer(array, np.float32 if array.dtype.kind == "f" else array.dtype)
        self._add(name, value, Buffer)

    def _add(self, name: str, member: Module | State | None, kind: type) -> None:
        if not name or "." in name or hasattr(type(self), name):
            raise ValueError(f"{name!r} can't name a member: it is empty, has a dot, or is taken.")
        if member is not None and not isinstance(member, kind):
            raise TypeError(f"Expected a {kind.__name__} for {name!r}, but got {member!r:.60}.")
        setattr(self, name, member)

    # Walking the tree

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Yield the modules directly inside this one, with their names."""
        return of_kind(Module, self._members.items())

    def named_modules(self) -> Iterator[tuple[str, Module]]:
        """Yield this module, named "", and every module inside it, with their dotted names."""
        return of_kind(Module, [("", self), *named_members(self)])

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Yield every parameter at any depth, with its dotted name. A shared one comes once."""
        return of_kind(Parameter, self.named_state().items())

    def named_buffers(self) -> Iterator[tuple[str, Buffer]]:
        """Yield every buffer at any depth, with its dotted name."""
        return of_kind(Buffer, self.named_state().items())

    def named_state(self) -> dict[str, State]:
        """Return every parameter and buffer, under each name by which it can be reached."""
        for module in self.modules():
            for name, value in vars(module).items():
                module._refuse_hidden_members(name, value)
        return {name: member for name, member in named_members(self) if isinstance(member, State)}

    def children(self) -> Iterator[Module]:
        """Yield the modules directly inside this one."""
        return (module for _, module in self.named_children())

    def modules(self) -> Iterator[Module]:
        """Yield this module and every module inside it."""
        return (module for _, module in self.named_modules())

    def parameters(self) -> Iterator[Parameter]:
        """Yield every parameter at any depth, once."""
        return (parameter for _, parameter in self.named_parameters())

    def buffers(self) -> Iterator[Buffer]:
        """Yield every buffer at any depth, once."""
        return (buffer for _, buffer in self.named_buffers())

    def float_type(self) -> np.dtype[Any] | None:
        """Return the type to which the model converts floats: that of its first weights, if any."""
        for member in self._members.values():
            dtype = member.float_type() if isinstance(member, Module) else member.dtype
            if dtype is not None and dtype.kind == "f":
                return dtype
        return None

    # Changing the whole tree

    def apply(self, function: Callable[[Module], object]) -> Self:
        """Call `function` on every module, children before their parent."""
        for child in self.children():
            child.apply(function)
        function(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Switch to training, in which dropout drops and batch norm measures each batch."""
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Switch to evaluation."""
        return self.train(False)

    def zero_grad(self) -> None:
        """Forget every parameter's gradient."""
        for parameter in self.parameters():
            parameter.grad = None

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze every parameter, with False, or let them learn again."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    @uninterrupted()
    def astype(self, dtype: DTypeLike) -> Self:
        """Convert every floating-point parameter and buffer, in place."""
        for state in self.named_state().values():
            if state.dtype.kind == "f":
                state.dtype = np.dtype(dtype)
                if state.is_filled:
                    state.data = state.data.astype(dtype)
        return self

    # Saving and loading

    @replaceable
    def state_dict(self) -> dict[str, Array]:
        """Return a dict from dotted names to arrays: a snapshot of every parameter and buffer.

        `self.named_state()` is a dict from those names to the nodes, and each has its array in
        `.data`. No later change to the model may alter the snapshot.
        """
        return {name: state.data.copy() for name, state in self.named_state().items()}

    @uninterrupted()
    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True) -> None:
        """Copy arrays into the model, or change nothing and say what doesn't fit.

        With `strict=False`, names that only one side has are passed over, unless all are such.
        """
        slots = self.named_state()
        for name, array in matching_arrays(slots, state_dict, strict).items():
            slots[name].data = array

    # Hooks

    def register_forward_hook(self, hook: Hook) -> Handle:
        """Call `hook(module, inputs, output)` with arrays, in each graph built from now on."""
        self._hooks = self._hooks or Hooks(self)
        return Handle(self._hooks.forward, hook)

    def register_backward_hook(self, hook: Hook) -> Handle:
        """Call `hook(module, grad_inputs, grad_outputs)` likewise, as gradients flow through."""
        self._hooks = self._hooks or Hooks(self)
        return Handle(self._hooks.backward, hook)

    # Printing

    def extra_repr(self) -> str:
        """Describe the module's settings, for the brackets after its name."""
        return ""

    def __repr__(self) -> str:
        lines = [f"({n}): {m!r}" for n, m in self._members.items() if isinstance(m, Module)]
        if not lines:
            return f"{type(self).__name__}({self.extra_repr()})"
        body = "\n".join([*self.extra_repr().splitlines(), *lines])
        return f"{type(self).__name__}(\n{textwrap.indent(body, '  ')}\n)"


@replaceable
def register(members: dict[str, Any], name: str, value: Any) -> None:
    """Update the dict `members`, in place, now that the attribute `name` is set to `value`.

    `members` must hold, by name, just those attributes that are a `Module` or a `State`. One that
    replaces another keeps its place in the order.
    """
    if isinstance(value, Module | State):
        members[name] = value
    else:
        members.pop(name, None)


def own_members(module: Module) -> list[tuple[str, Module | State]]:
    """Return the (name, member) pairs directly in a module: parameters, buffers, then modules."""
    return [
        (name, member)
        for kind in (Parameter, Buffer, Module)
        for name, member in module._members.items()
        if isinstance(member, kind)
    ]


@replaceable
def named_members(module: Module) -> list[tuple[str, Module | State]]:
    """Return a list of (dotted name, member) for everything inside `module`, at any depth.

    `own_members(module)` gives the (name, member) pairs directly inside. Keep their order, and
    follow each member that is a `Module` at once with all that it holds. A member that can be
    reached by two names is listed under both. `module` itself is not listed.
    """
    found = []
    for name, member in own_members(module):
        found.append((name, member))
        if isinstance(member, Module):
            found += [(f"{name}.{rest}", inner) for rest, inner in named_members(member)]
    return found


@replaceable
def once_each(pairs: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Return a new list of the (name, member) pairs, with each member under its first name only.

    Keep the order. Two members are the same only if they are the very same object.
    """
    kept, seen = [], set()
    for name, member in pairs:
        if id(member) not in seen:
            seen.add(id(member))
            kept.append((name, member))
    return kept


def of_kind(kind: type, pairs: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Yield the (name, member) pairs whose member is of one kind, a shared one only once."""
    return iter(once_each([pair for pair in pairs if isinstance(pair[1], kind)]))


def members_within(value: Any) -> list[Module | Node]:
    """Return the modules and parameters inside plain lists, tuples, sets and dicts."""
    if not isinstance(value, list | tuple | set | dict):
        return []
    found: list[Module | Node] = []
    for item in value.values() if isinstance(value, dict) else value:
        found += [item] if isinstance(item, Module | Parameter) else members_within(item)
    return found
