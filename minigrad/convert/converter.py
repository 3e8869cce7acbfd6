"""The steps of `from_torch`: trace in both modes, build the modules, and check the result."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from minigrad import nn
from minigrad.context import looking
from minigrad.convert.aten import RULES
from minigrad.convert.batch_size import LARGE, SMALL, generalise
from minigrad.convert.compiler import Compiler
from minigrad.convert.layers import as_layer, build_tree
from minigrad.convert.program import Converted
from minigrad.convert.recorder import Recorder
from minigrad.convert.state import aliases, convert_state, to_array
from minigrad.convert.trace import Call, Literal, Member, Step, Value, leaves, map_leaves
from minigrad.convert.verification import check_gradients, check_outputs
from minigrad.graph import Array, Node, Variable, as_array, constant

MOST_CHECKED = 4  # examples


@looking
def convert(model: Any, example: Any) -> nn.Module:
    """Do the work of `from_torch`, and leave both libraries' random generators as they were."""
    if not isinstance(model, torch.nn.Module):
        advice = "Build the model, and load these weights into it, first."
        raise TypeError(
            f"from_torch needs a torch.nn.Module, but got a {type(model).__name__}. "
            + (advice if isinstance(model, Mapping) else "Call mg.from_torch(model, example).")
        )
    if any(isinstance(module, torch.jit.ScriptModule) for module in model.modules()):
        raise TypeError(
            "TorchScript hides a model's layers. Build the model from its Python class, and give "
            "it these weights with load_state_dict(scripted.state_dict())."
        )
    with torch.random.fork_rng(devices=[]):
        ours = Converter(model, example).convert()
    modes = {name: module.training for name, module in model.named_modules()}
    for name, module in ours.named_modules():
        module.training = modes[name]
    return ours


def private_copy(model: torch.nn.Module) -> torch.nn.Module:
    """Copy a model to the CPU, in float32 unless it is in float64."""
    # deepcopy refuses a tensor with a history, such as a feature map that a module has kept.
    kept = leaves([vars(module) for module in model.modules()], torch.Tensor)
    model = copy.deepcopy(model, {id(x): x.detach().clone() for x in kept if not x.is_leaf})
    is_double = any(x.dtype == torch.float64 for x in model.parameters())
    return model.to("cpu", torch.float64 if is_double else torch.float32)


def example_arrays(example: Any, dtype: np.dtype[Any]) -> list[Array]:
    """Return one array for each input of a model, with floats of the model's own type."""
    if isinstance(example, Mapping):
        raise TypeError("The example is a batch, or a tuple with one for each input, not a dict.")
    given = example if isinstance(example, tuple) else (example,)
    arrays = [to_array(x) if isinstance(x, torch.Tensor) else as_array(x) for x in given]
    if not arrays or not arrays[0].ndim or not arrays[0].size:
        raise ValueError("The example must be a batch: one or more inputs along its first axis.")
    return [x.astype(dtype) if x.dtype.kind == "f" else x for x in arrays]


class Converter:
    """One conversion. It works on a copy of the model."""

    def __init__(self, model: torch.nn.Module, example: Any) -> None:
        self.model = private_copy(model)
        self.state = convert_state(self.model)
        self.model.requires_grad_(False)
        floats = [state.dtype for state in self.state.values() if state.dtype.kind == "f"]
        self.example = example_arrays(example, np.result_type(np.float32, *floats))
        found = {path: as_layer(module) for path, module in self.model.named_modules()}
        self.layers = {path: layer for path, layer in found.items() if layer is not None}
        self.has_custom_gradients = False

    def convert(self) -> nn.Module:
        """Return the converted model, in eval mode."""
        batch = self.batch(min(len(self.example[0]), MOST_CHECKED))
        expected = self.outputs(batch)
        traces, obstacle = [self.trace(training=False)], ""
        try:
            traces.append(self.trace(training=True))
        except Exception as error:  # many a model needs its targets in training, yet can predict
            obstacle = f"In training: {error}"
        compiler = Compiler(aliases(self.model))
        for trace in traces:
            compiler.add(trace)
        ours = build_tree(
            self.model, self.layers, self.state, compiler.programs, fixed_modes(traces)
        )
        for module in ours.modules():
            if isinstance(module, Converted):
                module._obstacle = obstacle
        ours.eval()
        check_outputs(ours, batch, expected, lambda: self.outputs(batch))
        if self.has_custom_gradients:
            check_gradients(ours, self.replica(training=False), batch)
        return ours

    def replica(self, training: bool) -> torch.nn.Module:
        """Return a fresh copy, since a run may leave a cache that would hide ops from the next."""
        model = copy.deepcopy(self.model, {id(x): x for x in self.model.parameters()})
        model.train()  # which empties such caches, in timm
        model.train(training)
        return model

    def batch(self, size: int) -> list[Array]:
        """Return the example with `size` rows, in each input that is as long as the first."""
        length = len(self.example[0])
        return [
            x[np.arange(size) % length] if x.shape[:1] == (length,) else x for x in self.example
        ]

    def outputs(self, batch: Sequence[Array]) -> list[Array]:
        """Return the arrays that PyTorch computes in eval mode."""
        try:
            with torch.no_grad():
                result = self.replica(training=False)(*map(torch.tensor, batch))
        except Exception as error:
            shapes = " and ".join(f"{x.dtype} {x.shape}" for x in self.example)
            error.add_note(f"The PyTorch model itself fails on the example, which is {shapes}.")
            raise
        if not (tensors := leaves(result, torch.Tensor)):
            raise TypeError(
                "from_torch needs a model that returns tensors, alone or in tuples, lists and "
                f"dicts, but this one returns a {type(result).__name__}."
            )
        return [to_array(tensor) for tensor in tensors]

    def trace(self, training: bool) -> Call:
        """Return a trace that is right for any batch size, or say what stands in the way."""
        small, obstacles = self.record(self.batch(SMALL), training)
        steps = [step for step in small.walk() if isinstance(step, Step)]
        obstacles += [(what, step.path) for step in steps if (what := self.lack(step))]
        if obstacles:
            raise NotImplementedError(self.report(obstacles))
        # With other values, anything that was computed outside PyTorch comes to light.
        noise = np.random.default_rng(0).uniform
        changed = [
            (x + noise(0, 0.1, x.shape)).astype(x.dtype) if x.dtype.kind == "f" else x
            for x in self.batch(LARGE)
        ]
        generalise(small, self.record(changed, training)[0])
        return small

    def record(self, batch: Sequence[Array], training: bool) -> tuple[Call, list[tuple[str, str]]]:
        """Return the trace of one run, and the obstacles that were met in it."""
        recorder = Recorder(self.replica(training), self.layers)
        try:
            trace = recorder.run([torch.tensor(x) for x in batch])
        except Exception as error:
            error.add_note(
                f"from_torch ran the model on a batch of {len(batch[0])}. The example's first axis "
                "must be the batch's: for one image, pass image[None]."
            )
            raise
        self.has_custom_gradients |= recorder.has_custom_gradients
        return trace, recorder.tape.obstacles

    def lack(self, step: Step) -> str | None:
        """Try an op's rule on variables. If there is none, or it won't do, say what is lacking."""

        def node(operand: Any) -> Any:
            match operand:
                case Value(shape):
                    return Variable("x", shape)
                case Member(name):
                    return self.state[name]
                case Literal(array):
                    return constant(array)
            return operand

        if step.op not in RULES:
            return step.op
        try:
            result = RULES[step.op](*map_leaves(node, step.args), **map_leaves(node, step.keywords))
        except NotImplementedError as error:
            return f"{step.op} with {error}"
        except (TypeError, ValueError) as error:
            return f"{step.op} with these arguments ({error})"
        shapes = [output.shape for output in leaves(result, Node)]
        is_right = shapes[: len(step.outputs)] == [value.shape for value in step.outputs]
        return None if is_right else f"{step.op} with these arguments"

    def report(self, obstacles: Sequence[tuple[str, str]]) -> str:
        """List everything that can't be converted, each with the layers that use it."""
        places: dict[str, list[str]] = {}
        for what, path in dict.fromkeys(obstacles):
            kind = type(self.model.get_submodule(path)).__name__
            places.setdefault(what, []).append(f"{kind} {path!r}" if path else f"{kind}.forward")
        lines = [
            f"  {what}, in {', '.join(found[:3])}"
            + f" and {len(found) - 3} more" * (len(found) > 3)
            for what, found in places.items()
        ]
        advice = "Replace those layers, or convert a part of the model that is without them."
        return "\n".join(["The model uses what minigrad lacks:", *lines, advice])


def fixed_modes(traces: Sequence[Call]) -> dict[str, bool]:
    """Return the modules that ran in another mode than the whole model, each with its own."""
    return {
        call.path: call.training
        for trace in traces
        for call in trace.walk()
        if isinstance(call, Call) and call.training != trace.training
    }
