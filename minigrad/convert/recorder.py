"""Running a PyTorch model, and writing down its ops as they reach PyTorch's dispatcher.

In inference mode they arrive whole, as `conv2d` and `layer_norm`, not yet broken into smaller ones.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from minigrad.convert.layers import named_state, to_array
from minigrad.convert.trace import Call, Literal, Member, Step, Value, leaves, map_leaves, prune

CASTS = {"to", "_to_copy", "type_as"}
CUTS = {"chunk", "split", "split_with_sizes", "tensor_split", "unbind", "unsafe_chunk"}
LOGICAL = {"and", "not", "or"}
RESHAPES = {"alias", "detach", "flatten", "reshape", "squeeze", "unflatten", "unsqueeze", "view"}
# Arguments that say where and how a tensor is stored, which is not the graph's business.
STORAGE = (torch.dtype, torch.device, torch.layout, torch.memory_format)


class View(NamedTuple):
    """How a tensor is made from the `base` whose memory it shares."""

    base: Tensor
    op: str
    args: Sequence[Any] = ()


class Recorder(TorchDispatchMode):
    """Traces one run of a model that nobody else needs. It doesn't look into the `layers` named.

    `obstacles` lists what it met that no graph can do, each with the module that did it.
    """

    def __init__(self, model: torch.nn.Module, layers: Container[str]) -> None:
        super().__init__()
        self.model, self.layers = model, layers
        self.known = WeakIdKeyDictionary()  # for each tensor, what it holds now
        self.views = WeakIdKeyDictionary()
        self.stack = [Call("", [], False)]
        self.is_paused = self.has_custom_gradients = False
        self.obstacles: list[tuple[str, str]] = []
        self.norms = {}  # by their running means
        for name, tensor in reversed(named_state(model).items()):
            if not name.endswith("num_batches_tracked"):  # the rule for batch norm counts
                self.known[tensor] = Member(name)
        for path, module in model.named_modules():
            vars(module)["forward"] = functools.partial(self.call, path, module, module.forward)
            if isinstance(module, torch.nn.modules.batchnorm._BatchNorm):
                self.norms[id(module.running_mean)] = path, module

    def run(self, inputs: Sequence[Tensor]) -> Call:
        """Return the trace of the model's call on `inputs`."""
        for tensor in inputs:
            self.known[tensor] = Value(tuple(tensor.shape))
        whole = self.stack[0]
        whole.args, whole.training = [self.known[x] for x in inputs], self.model.training
        forward_mode = torch.autograd.forward_ad._set_fwd_grad_enabled
        with (
            torch.inference_mode(),
            torch.enable_grad(),
            forward_mode(True),
            SizeWatcher(self),
            self,
        ):
            result = self.model(*inputs)
        whole.result = self.result(result)
        prune(whole, set())
        return whole

    # Calls of modules

    def call(
        self, path: str, module: torch.nn.Module, forward: Callable, /, *args: Any, **keywords: Any
    ) -> Any:
        """Stand in for a module's `forward`."""
        if self.is_paused:
            return forward(*args, **keywords)
        tensors = leaves([args, keywords], Tensor)
        if path in self.layers and len(args) + len(keywords) == len(tensors) == 1:
            return self.call_layer(path, module, forward, tensors[0])
        if not path or path in self.layers:
            return forward(*args, **keywords)
        operands = dict.fromkeys(self.known[x] for x in tensors if x in self.known)
        call = Call(path, list(operands), module.training)
        self.stack[-1].steps.append(call)
        self.stack.append(call)
        try:
            result = forward(*args, **keywords)
            if isinstance(result, Tensor) and self.known.get(result) in call.args:
                result = torch.ops.aten.alias(result)  # in another mode it may not be the input
            call.result = self.result(result)
        finally:
            self.stack.pop()
        return result

    def call_layer(self, path: str, layer: torch.nn.Module, forward: Callable, x: Tensor) -> Tensor:
        """Record the call of a layer as one step."""
        self.is_paused = True
        try:
            call = Call(path, [self.operand(x)], layer.training, is_layer=True)
            y = forward(x)
            call.result = Value(tuple(y.shape))
            self.stack[-1].steps.append(call)
            if getattr(layer, "inplace", False):
                self.write(x, self.guarded(call.result))
                return x
            if y is x:
                y = torch.ops.aten.alias(x)
            if shares_memory(x, y):
                self.views[y] = View(x, "view", [list(y.shape)])
            self.known[y] = self.guarded(call.result)
            return y
        finally:
            self.is_paused = False

    def result(self, result: Any) -> Any:
        """Return a module's result with operands for its tensors, and None for anything else."""
        was_paused, self.is_paused = self.is_paused, True
        found = map_leaves(lambda x: self.operand(x) if isinstance(x, Tensor) else None, result)
        self.is_paused = was_paused
        return found

    # Ops

    def __torch_dispatch__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        keywords = kwargs or {}
        if self.is_paused:
            return function(*args, **keywords)
        op, tensors = function.overloadpacket.__name__, leaves([args, keywords], Tensor)
        is_random = torch.Tag.nondeterministic_seeded in function.tags
        is_traced = is_random or (
            not op.startswith("new_") and any(x in self.known for x in tensors)
        )
        in_place = function._schema.is_mutable and "out" not in keywords
        if is_traced and in_place:
            self.follow(args[0])
        operands = map_leaves(self.operand, [list(args), keywords]) if is_traced else []
        result = function(*args, **keywords)
        outputs = leaves(result, Tensor)
        if "empty" in op:
            result.zero_()
        if tensors and result is tensors[0] and not in_place:
            return result
        views = views_made(op, args, outputs) if tensors else []
        self.views.update(zip(outputs, views, strict=False))
        if not is_traced:
            return result
        if not outputs:
            self.obstacle("a tensor's value read in Python, by `if` or `.item()`")
        elif op in CUTS:
            self.stack[-1].reads_shapes = True
            for piece in outputs:
                self.replay(piece)
        else:
            op = op.strip("_").removeprefix("i") if op.startswith("__i") else op
            rule = self.refine(op, args, operands, result)
            step = self.emit(rule, operands[0], operands[1], outputs)
            values = [self.guarded(value) for value in step.outputs]
            if in_place and torch.Tag.inplace_view not in function.tags:
                self.write(args[0], values[0])
            else:
                self.known.update(zip(outputs, values, strict=True))
        return result

    def refine(self, op: str, args: Sequence[Any], operands: list[Any], result: Any) -> str:
        """Name the rule for an op, and adjust `operands` by what only its real tensors can tell."""
        if op in CASTS:
            operands[:] = operands[0][:1], {}
            before, after = kind_of(args[0]), kind_of(result)
            return "alias" if before == after else f"{before}_to_{after}"
        if op.removeprefix("bitwise_").strip("_") in LOGICAL and result.dtype == torch.bool:
            return "logical_" + op.removeprefix("bitwise_").strip("_")
        if op == "scaled_dot_product_attention" and args[3:] and args[3] is not None:
            operands[1]["mask_is_added"] = args[3].is_floating_point()
        if op == "batch_norm" and args[3] is not None and id(args[3]) in self.norms:
            path, norm = self.norms[id(args[3])]
            operands[0][6] = norm.momentum
            if norm.num_batches_tracked is not None:
                operands[1]["counter"] = Member(f"{path}.num_batches_tracked".lstrip("."))
        elif op == "batch_norm" and args[3] is not None and args[5] and args[3] not in self.known:
            self.obstacle("running statistics that are not in the state_dict")
        return op.strip("_")

    def operand(self, value: Any) -> Any:
        """Return what stands for one of an op's arguments in the trace."""
        if isinstance(value, Tensor):
            return self.known.get(value) or Literal(to_array(value).copy())
        return None if isinstance(value, STORAGE) else value

    def emit(
        self, op: str, args: list[Any], keywords: dict[str, Any], outputs: Sequence[Any]
    ) -> Step:
        """Add a step, whose outputs are shaped like `outputs`, to the call in progress."""
        keywords = {k: v for k, v in keywords.items() if v is not None and k != "pin_memory"}
        call = self.stack[-1]
        step = Step(op, args, keywords, [Value(tuple(x.shape)) for x in outputs], call.path)
        call.steps.append(step)
        return step

    def guarded(self, value: Value) -> Value:
        """Stop the gradient of a value that is made under `torch.no_grad`."""
        if torch.is_grad_enabled():
            return value
        # The `forward` of an autograd.Function runs without gradients too, yet it passes them on.
        # Unlike `no_grad`, it switches forward mode off as well.
        if not torch._C._is_fwd_grad_enabled():
            self.has_custom_gradients = True
            return value
        return self.emit("detach", [value], {}, [value]).outputs[0]

    def obstacle(self, what: str) -> None:
        """Note something that can't be converted, whether or not it leads to the result."""
        self.obstacles.append((what, self.stack[-1].path))

    # Writing in place. A graph never changes a value, so the tensor and its views get new ones.

    def follow(self, tensor: Tensor) -> None:
        """Start to trace a constant that is about to be written to."""
        if tensor in self.known:
            return
        if view := self.views.get(tensor):
            self.follow(view.base)
            self.replay(tensor)
        else:
            self.known[tensor] = self.emit("alias", [self.operand(tensor)], {}, [tensor]).outputs[0]

    def replay(self, tensor: Tensor) -> None:
        """Make a view afresh from its base."""
        base, op, args = self.views[tensor]
        operands = map_leaves(self.operand, [base, *args])
        self.known[tensor] = self.emit(op, operands, {}, [tensor]).outputs[0]

    def write(self, tensor: Tensor, value: Value, source: Tensor | None = None) -> None:
        """Give a tensor a new value, and pass the change on to all that share its memory."""
        if isinstance(old := self.known.get(tensor), Member):
            self.obstacle(f"a change to {old.name.rpartition('.')[2]} during forward")
        self.known[tensor] = value
        self.refresh_views(tensor, source)
        if view := self.views.get(tensor):
            base, op, args = view
            if op in RESHAPES:
                step = self.emit("view_as", [value, self.operand(base)], {}, [base])
            else:
                operands = map_leaves(self.operand, [base, value, *args])
                step = self.emit(f"{op}_scatter", operands, {}, [base])
            self.write(base, step.outputs[0], tensor)

    def refresh_views(self, base: Tensor, but: Tensor | None = None) -> None:
        """Make every view of a tensor afresh."""
        for tensor, view in list(self.views.items()):
            if view.base is base and tensor is not but:
                self.replay(tensor)
                self.refresh_views(tensor)


class SizeWatcher(TorchFunctionMode):
    """Notes the modules whose code reads a size other than the batch's. No ATen op shows that."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(
        self, function: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        recorder, keywords = self.recorder, kwargs or {}
        call = recorder.stack[-1]
        before = len(call.steps)
        result = function(*args, **keywords)
        if recorder.is_paused:
            return result
        if isinstance(result, torch.Size) or function in (Tensor.size, Tensor.numel, torch.numel):
            is_batch = function is Tensor.size and args[1:] == (0,)
            call.reads_shapes |= not is_batch and isinstance(recorder.known.get(args[0]), Value)
        elif function is torch.nn.functional.interpolate:
            call.reads_shapes |= keywords["mode"] == "area" or bool(
                keywords["recompute_scale_factor"]
            )
        elif hasattr(function, "__code__"):  # PyTorch's own Python, whose reads go unseen
            call.reads_shapes |= len(call.steps) > before + 1 and function.__name__ not in dir(
                Tensor
            )
        return result


def shares_memory(a: Tensor, b: Tensor) -> bool:
    """Tell whether a change to one tensor may change the other."""
    return a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr() != 0


def views_made(op: str, args: Sequence[Any], outputs: list[Tensor]) -> list[View]:
    """Describe each output of an op as a view of its first argument, if that is what they are."""
    base = args[0] if args else None
    if op in CUTS:
        if op == "unbind":
            axis = args[1] if args[1:] else 0
            return [View(args[0], "select", [axis, n]) for n in range(len(outputs))]
        axis, views, start = args[2] if args[2:] else 0, [], 0
        for piece in outputs:
            views.append(View(args[0], "slice", [axis, start, start := start + piece.shape[axis]]))
        return views
    if not isinstance(base, Tensor) or len(outputs) != 1 or outputs[0] is base:
        return []
    return [View(base, op, args[1:])] if shares_memory(base, outputs[0]) else []


def kind_of(tensor: Tensor) -> str:
    """Return "float", "bool" or "int"."""
    return (
        "float" if tensor.is_floating_point() else "bool" if tensor.dtype == torch.bool else "int"
    )
