"""Hooks: functions that watch a module's values and gradients while a graph runs.

They work through `Tap`, in `ops/effects.py`: an op that shows its inputs to a function.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from minigrad.autodiff import gradients
from minigrad.context import isolated
from minigrad.graph import Array, Node
from minigrad.ops.effects import Identity, Tap

Hook = Callable[..., object]

# A backward hook is shown the gradients of its module's inputs, so it differentiates that module
# once more, by itself. This is true meanwhile, so that hooks inside the module don't fire twice.
_is_inside_hook: ContextVar[bool] = ContextVar("is_inside_hook", default=False)


class Handle:
    """Ends one hook: call `remove()`, or use the handle in a `with` statement."""

    def __init__(self, hooks: dict[Handle, Hook], hook: Hook) -> None:
        self.hooks = hooks
        hooks[self] = hook

    def remove(self) -> None:
        """Stop the hook, in graphs that are already built too."""
        self.hooks.pop(self, None)

    def __enter__(self) -> Handle:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


class Hooks:
    """The hooks of one module."""

    def __init__(self, module: object) -> None:
        self.module = module
        self.forward: dict[Handle, Hook] = {}
        self.backward: dict[Handle, Hook] = {}

    def watch(self, call: Callable[..., Any], args: Sequence[Any]) -> Any:
        """Return `call(*args)`, with the taps that these hooks need."""
        if not self.forward and not self.backward:
            return call(*args)
        if self.backward:
            # Fresh nodes, so that a gradient means the part that flows through this module.
            args = [Identity()(arg) if isinstance(arg, Node) else arg for arg in args]
        inputs = [arg for arg in args if isinstance(arg, Node)]
        output = call(*args)
        if not isinstance(output, Node):
            raise TypeError(f"Hooks need {type(self.module).__name__} to return a single node.")
        if self.backward:
            output = GradientWatch(self.report_gradients)(output, *inputs)
        return Tap(self.report_values)(output, *inputs) if self.forward else output

    def report_values(self, output: Array, *inputs: Array) -> None:
        """Call each forward hook."""
        for hook in list(self.forward.values()):
            hook(self.module, inputs, output)

    def report_gradients(self, grad_output: Array, *grad_inputs: Array) -> None:
        """Call each backward hook."""
        for hook in list(self.backward.values()):
            hook(self.module, grad_inputs, (grad_output,))


@dataclass
class GradientWatch(Identity, pure=True):
    """An identity on a module's output, whose gradient is tapped along with its inputs'."""

    report: Hook

    @isolated
    def backward(self, grad: Node, x: Node, *others: Node) -> list[Node | None]:
        if not _is_inside_hook.get():
            _is_inside_hook.set(True)
            grad = Tap(self.report)(grad, *gradients(x, others, seed=grad))
        return super().backward(grad, x, *others)
