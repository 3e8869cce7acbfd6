"""Running a PyTorch model, and writing down its ops as they reach PyTorch's dispatcher.

In inference mode they arrive whole, as `conv2d` and `layer_norm`, not yet broken into smaller ones.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import _set_fwd_grad_enabled as forward_mode
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from minigrad.convert.state import named_state
from minigrad.convert.tape import CUTS, Tape
from minigrad.convert.trace import Call, Member, Value, leaves, map_leaves, prune

CASTS = {"to", "to_copy", "type_as"}
SIZE_READERS = (Tensor.__len__, Tensor.size, Tensor.numel, torch.numel)
LOGICAL = {
    name: f"logical_{op}" for op in ("and", "or", "not") for name in (op, f"i{op}", f"bitwise_{op}")
}


class Recorder(TorchDispatchMode):
    """Traces one run of a model that nobody else needs. It doesn't look into the `layers` named."""

    def __init__(self, model: torch.nn.Module, layers: Container[str]) -> None:
        super().__init__()
        self.model, self.layers = model, layers
        self.tape = Tape(Call("", [], model.training))
        self.is_paused = self.has_custom_gradients = False
        self.norms: dict[Any, tuple[str, Any]] = {}  # by their running means
        for name, tensor in reversed(named_state(model).items()):
            if not name.endswith("num_batches_tracked"):  # the rule for batch norm counts
                self.tape.known[tensor] = Member(name)
        for path, module in model.named_modules():
            vars(module)["forward"] = functools.partial(self.call, path, module, module.forward)
            if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
                self.norms[module.running_mean] = path, module

    def run(self, inputs: Sequence[Tensor]) -> Call:
        """Return the trace of the model's call on `inputs`."""
        root, batch_size = self.tape.stack[0], len(inputs[0])
        root.args = [Value(tuple(x.shape)) for x in inputs]
        self.tape.known.update(zip(inputs, root.args, strict=True))
        with torch.inference_mode(), torch.enable_grad(), forward_mode(True):
            with SizeWatcher(self, batch_size), self:
                result = self.model(*inputs)
            root.result = self.operands_in(result)
        prune(root, set())
        return root

    def paused(self, function: Callable[..., Any], *args: Any) -> Any:
        """Call a function, and record nothing that it does with tensors."""
        self.is_paused = True
        try:
            return function(*args)
        finally:
            self.is_paused = False

    # Calls of modules

    def call(
        self, path: str, module: torch.nn.Module, forward: Callable, /, *args: Any, **keywords: Any
    ) -> Any:
        """Stand in for a module's `forward`."""
        tape, tensors = self.tape, leaves([args, keywords], Tensor)
        if path in self.layers and len(args) + len(keywords) == len(tensors) == 1:
            return self.paused(self.call_layer, path, module, forward, tensors[0])
        if not path or path in self.layers:
            return forward(*args, **keywords)
        operands = dict.fromkeys(tape.known[x] for x in tensors if x in tape.known)
        call = Call(path, list(operands), module.training)
        tape.stack[-1].steps.append(call)
        tape.stack.append(call)
        try:
            result = forward(*args, **keywords)
            if isinstance(result, Tensor) and tape.known.get(result) in call.args:
                result = torch.ops.aten.alias(result)  # in another mode it may not be the input
            call.result = self.paused(self.operands_in, result)
        finally:
            tape.stack.pop()
        return result

    def call_layer(self, path: str, layer: torch.nn.Module, forward: Callable, x: Tensor) -> Tensor:
        """Record the call of a layer as one step."""
        tape, in_place = self.tape, getattr(layer, "inplace", False)
        if in_place:
            tape.follow(x)
        call = Call(path, [tape.operand(x)], layer.training, is_layer=True)
        y = forward(x)
        call.result = Value(tuple(y.shape))
        tape.stack[-1].steps.append(call)
        if in_place:
            tape.write(x, self.guarded(call.result))
            return x
        y = torch.ops.aten.alias(x) if y is x else y
        tape.note_views("view", [x, list(y.shape)], [y])
        tape.known[y] = self.guarded(call.result)
        return y

    def operands_in(self, result: Any) -> Any:
        """Return a module's result with operands for its tensors, and None for anything else."""
        return map_leaves(lambda x: self.tape.operand(x) if isinstance(x, Tensor) else None, result)

    # Ops

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        tape, keywords = self.tape, kwargs or {}
        if self.is_paused:
            return function(*args, **keywords)
        op, tensors = function.overloadpacket.__name__.strip("_"), leaves([args, keywords], Tensor)
        is_traced = torch.Tag.nondeterministic_seeded in function.tags or (
            not op.startswith("new_") and any(x in tape.known for x in tensors)
        )
        target = keywords.get("out", args[0]) if function._schema.is_mutable else None
        if is_traced:  # before the op runs, since it may overwrite its arguments
            if isinstance(target, Tensor):
                tape.follow(target)
            operands, settings = map_leaves(tape.operand, (list(args), keywords))
        result = function(*args, **keywords)
        outputs = leaves(result, Tensor)
        if "empty" in op:  # whatever was in the memory would differ from one trace to the next
            result.zero_()
        if tensors and target is None:
            if result is tensors[0]:
                return result
            tape.note_views(op, args, outputs)
        if not is_traced:
            return result
        if not outputs:
            tape.obstacle("a tensor's value read in Python, by `if` or `.item()`")
        elif op in CUTS:
            tape.stack[-1].reads_shapes = True
            for piece in outputs:
                tape.replay(piece)
        else:
            op, operands, settings = self.refined(op, args, result, operands, settings)
            values = [self.guarded(value) for value in tape.emit(op, operands, outputs, **settings)]
            if result is target and torch.Tag.inplace_view not in function.tags:
                tape.write(outputs[0], values[0])
            else:
                tape.known.update(zip(outputs, values, strict=True))
        return result

    def refined(
        self, op: str, args: Sequence[Any], result: Any, operands: list[Any], settings: dict
    ) -> tuple[str, list[Any], dict[str, Any]]:
        """Return a rule's name and arguments, with what only the op's real tensors can tell."""
        settings = {
            k: v for k, v in settings.items() if v is not None and k not in ("out", "pin_memory")
        }
        if op in CASTS:
            before, after = kind_of(args[0]), kind_of(result)
            return "alias" if before == after else f"{before}_to_{after}", operands[:1], {}
        if op in LOGICAL and kind_of(result) == "bool":
            op = LOGICAL[op]
        elif op == "scaled_dot_product_attention" and args[3:] and args[3] is not None:
            settings["mask_is_added"] = args[3].is_floating_point()
        elif op == "batch_norm" and args[3] is not None and args[3] in self.norms:
            path, norm = self.norms[args[3]]
            operands[6] = norm.momentum  # which may be None, where the op is given 1 / the count
            if norm.num_batches_tracked is not None:
                settings["counter"] = Member(f"{path}.num_batches_tracked".lstrip("."))
        return op, operands, settings

    def guarded(self, value: Value) -> Value:
        """Stop the gradient of a value that is made under `torch.no_grad`."""
        if torch.is_grad_enabled():
            return value
        # The `forward` of an autograd.Function runs without gradients too, yet it passes them on.
        # Unlike `no_grad`, it switches forward mode off as well.
        if not torch._C._is_fwd_grad_enabled():
            self.has_custom_gradients = True
            return value
        return self.tape.emit("detach", [value], [value])[0]


class SizeWatcher(TorchFunctionMode):
    """Notes the modules whose code reads a size other than the batch's. No ATen op shows that."""

    def __init__(self, recorder: Recorder, batch_size: int) -> None:
        super().__init__()
        self.recorder, self.batch_size = recorder, batch_size

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        tape, keywords = self.recorder.tape, kwargs or {}
        call = tape.stack[-1]
        before = len(call.steps)
        result = function(*args, **keywords)
        if self.recorder.is_paused:
            return result
        if isinstance(result, torch.Size) or function in SIZE_READERS:
            is_first = function is Tensor.__len__ or (function is Tensor.size and args[1:] == (0,))
            is_batch = is_first and result == self.batch_size
            call.reads_shapes |= not is_batch and isinstance(tape.known.get(args[0]), Value)
        # What PyTorch's own Python reads goes unseen. Most of it hands one op its arguments.
        elif function is torch.nn.functional.interpolate:
            call.reads_shapes |= keywords["mode"] == "area" or bool(
                keywords["recompute_scale_factor"]
            )
        elif str(getattr(function, "__module__", "")).endswith("functional"):
            call.reads_shapes |= len(call.steps) > before + 1
        return result


def kind_of(tensor: Tensor) -> str:
    """Return "float", "bool" or "int"."""
    if tensor.is_floating_point():
        return "float"
    return "bool" if tensor.dtype == torch.bool else "int"
