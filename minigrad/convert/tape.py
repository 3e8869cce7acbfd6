"""What each live tensor holds, in terms of the trace, as PyTorch writes to tensors in place.

A graph never changes a value. So a write gives new values to the tensor, and to every other that
shares its memory. Most of those are never used, and are pruned.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from minigrad.convert.state import to_array
from minigrad.convert.trace import Call, Literal, Member, Step, Value, map_leaves

# Ops that cut a tensor into several views. Each piece is traced as an op of its own.
CUTS = {"chunk", "split", "split_with_sizes", "tensor_split", "unbind", "unsafe_chunk"}
RESHAPES = {"alias", "detach", "flatten", "reshape", "squeeze", "unflatten", "unsqueeze", "view"}
# Arguments that say where and how a tensor is stored, which is not the graph's business.
STORAGE = (torch.dtype, torch.device, torch.layout, torch.memory_format)


class View(NamedTuple):
    """How a tensor is made from the `base` whose memory it shares."""

    base: Tensor
    op: str
    args: Sequence[Any] = ()


class Tape:
    """A trace while it is being written. `stack` has the calls in progress, outermost first.

    `obstacles` lists what no graph can do, each with the name of the module that did it.
    """

    def __init__(self, root: Call) -> None:
        self.stack = [root]
        self.obstacles: list[tuple[str, str]] = []
        self.known = WeakIdKeyDictionary()  # from tensors to their `Value` or `Member`
        self.views = WeakIdKeyDictionary()

    def operand(self, value: Any) -> Any:
        """Return what stands for one of an op's arguments."""
        if isinstance(value, Tensor):
            return self.known.get(value) or Literal(to_array(value).copy())
        return None if isinstance(value, STORAGE) else value

    def emit(self, op: str, args: list[Any], like: Sequence[Any], **keywords: Any) -> list[Value]:
        """Add a step to the call in progress. Return its outputs, which are shaped as `like`."""
        call, outputs = self.stack[-1], [Value(tuple(x.shape)) for x in like]
        call.steps.append(Step(op, args, keywords, outputs, call.path))
        return outputs

    def obstacle(self, what: str) -> None:
        """Note something that can't be converted, whether or not it leads to the result."""
        self.obstacles.append((what, self.stack[-1].path))

    def note_views(self, op: str, args: Sequence[Any], outputs: Sequence[Tensor]) -> None:
        """Remember an op's outputs as views of its first argument, if that is what they are."""
        base, start = args[0], 0
        for n, output in enumerate(outputs):
            if op == "unbind":
                self.views[output] = View(base, "select", [args[1] if args[1:] else 0, n])
            elif op in CUTS:
                axis = args[2] if args[2:] else 0
                end = start + output.shape[axis]
                self.views[output], start = View(base, "slice", [axis, start, end]), end
            elif isinstance(base, Tensor) and output is not base and shares_memory(base, output):
                self.views[output] = View(base, op, args[1:])

    def replay(self, view: Tensor) -> None:
        """Make a view afresh from its base."""
        base, op, args = self.views[view]
        (self.known[view],) = self.emit(op, map_leaves(self.operand, [base, *args]), [view])

    def follow(self, tensor: Tensor) -> None:
        """Start to trace a tensor that is about to be written to, if it is still a constant."""
        if tensor in self.known:
            return
        if view := self.views.get(tensor):
            self.follow(view.base)
            self.replay(tensor)
        else:
            (self.known[tensor],) = self.emit("alias", [self.operand(tensor)], [tensor])

    def write(self, tensor: Tensor, value: Value, source: Tensor | None = None) -> None:
        """Give a tensor a new value, and pass the change on to all but the view it came from."""
        if isinstance(old := self.known.get(tensor), Member):
            self.obstacle(f"a change to {old.name.rpartition('.')[2]} during forward")
        self.known[tensor] = value
        self.refresh_views(tensor, source)
        if view := self.views.get(tensor):
            base, op, args = view
            if op in RESHAPES:
                op, args = "view_as", [value, base]
            else:
                op, args = f"{op}_scatter", [base, value, *args]
            (whole,) = self.emit(op, map_leaves(self.operand, args), [base])
            self.write(base, whole, tensor)

    def refresh_views(self, base: Tensor, source: Tensor | None = None) -> None:
        """Make every view of a tensor afresh, except `source`."""
        for tensor, view in list(self.views.items()):
            if view.base is base and tensor is not source:
                self.replay(tensor)
                self.refresh_views(tensor)


def shares_memory(a: Tensor, b: Tensor) -> bool:
    """Tell whether a change to one tensor may change the other."""
    return a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr() != 0
