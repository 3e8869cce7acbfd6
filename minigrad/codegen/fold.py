"""Folding groups from the inside out, so that each becomes one step of the group around it."""

from __future__ import annotations

import re
from collections.abc import Hashable
from typing import Any

from minigrad import nn
from minigrad.codegen.canonical import fixed_order, tidy
from minigrad.codegen.capture import Graph, LayerMode
from minigrad.codegen.grouping import Group, group_graph
from minigrad.codegen.layers import has_modes, layer_settings, layer_type
from minigrad.codegen.layout import Names, Setting, is_literal
from minigrad.codegen.members import Block, Blueprint, Layer, Member, Row, Tensor
from minigrad.codegen.steps import Operand, Spelling, Step, group_signature, is_chain
from minigrad.codegen.targets.minigrad import Speller, around, gaps, is_number
from minigrad.graph import Constant, Node, Stored, Variable
from minigrad.nn.modes import in_mode
from minigrad.shapes import ShapeError

# What a module already has, in minigrad or in PyTorch.
TAKEN_ATTRIBUTES = frozenset([
    *dir(nn.Sequential), "T_destination", "bfloat16", "call_super_init", "compile", "cpu", "cuda",
    "double", "dump_patches", "float", "get_buffer", "get_parameter", "get_submodule", "half",
    "ipu", "mtia", "pop", "register_module", "share_memory", "to", "to_empty", "type", "xpu",
])  # fmt: skip


def tensor(stored: Stored) -> Tensor:
    """Return the member that holds a leaf's array."""
    callee = "nn.Parameter" if isinstance(stored, nn.Parameter) else "buffer"
    return Tensor(callee, [Setting("shape", stored.data.shape)], stored=stored)


def mode_that_built(group: Group, source: Node) -> bool | None:
    """Return the mode in which a layer builds just this group, or None if it is only a piece."""
    layer, names = group.module, sorted(node.name for node in group.nodes)
    for mode in (layer.training, not layer.training):
        try:
            order = fixed_order(
                tidy([in_mode(layer, mode, layer, Variable("x", source.shape))], {})
            )
        except ShapeError:
            continue
        if names == sorted(node.name for node in order if node.op is not None):
            return bool(mode)
    return None


class Folder:
    """Turns a graph's groups into members, and gathers the blocks that can share a class."""

    def __init__(self, graph: Graph, speller: Speller) -> None:
        self.graph, self.speller = graph, speller
        self.blueprints: dict[Hashable, Blueprint] = {}  # each after those that it uses
        self.class_names = Names(["Model", "F"])
        self.known_paths: dict[Any, dict[Any, str]] = {}

    def fold_all(self) -> Block:
        """Return the block of the whole graph."""
        root = Body(self, group_graph(self.graph), self.graph.inputs).block(self.graph.result)
        root.callee = "Model"
        self.blueprints["Model"] = Blueprint("Model", [root])
        return root

    def paths(self, module: Any) -> dict[Any, str]:
        """Return the first dotted name of everything inside a module."""
        if module not in self.known_paths:
            found = (
                [] if module is None else [*module.named_modules(), *module.named_state().items()]
            )
            self.known_paths[module] = {member: path for path, member in reversed(found)}
        return self.known_paths[module]

    def fold(self, group: Group) -> tuple[Member, list[Node]]:
        """Return the member that does a group's work, and the values that it is called on."""
        if folded := self.as_layer(group):
            return folded
        inputs = [node for node in group.inputs if not isinstance(node, Stored)]
        result = group.outputs[0] if len(group.outputs) == 1 else tuple(group.outputs)
        block = Body(self, group, inputs).block(result)
        if block.is_chain and type(group.module) is nn.Sequential and "0" in block.children:
            return Row("nn.Sequential", children=block.children), inputs
        members = tuple((name, child.outline()) for name, child in block.children.items())
        key = group_signature(block.steps, inputs, group.outputs), members
        if key not in self.blueprints:
            wish = type(group.module).__name__.replace("Sequential", "Block").lstrip("_")
            name = self.class_names.fresh(wish[:1].upper() + wish[1:], "Block")
            self.blueprints[key] = Blueprint(name)
        block.callee = self.blueprints[key].name
        return block, inputs

    def as_layer(self, group: Group) -> tuple[Member, list[Node]] | None:
        """Fold a whole call of a layer that the target has too."""
        layer, kind = group.module, layer_type(group.module)
        if kind is None or kind not in self.speller.layers or len(group.outputs) != 1:
            return None
        own = self.paths(layer)
        inputs = [
            node
            for node in group.inputs
            if node not in own and not (isinstance(node, Constant) and node.scope is group.scope)
        ]
        if len(inputs) != 1:
            return None
        mode = self.mode_of(group, inputs[0])
        settings = layer_settings(layer, kind)
        if mode is None or not all(is_literal(setting.value) for setting in settings):
            return None
        state: dict[str, Member] = {name: tensor(s) for name, s in layer.named_state().items()}
        training = mode if has_modes(layer) else None
        return Layer(f"nn.{kind.__name__}", settings, state, training), inputs

    def mode_of(self, group: Group, source: Node) -> bool | None:
        """Return the mode in which a layer was called, or None if it must be written as ops."""
        layer, model = group.module, self.graph.model
        if model is None:  # bare nodes may have been built in another mode, or be part of a call
            return mode_that_built(group, source)
        is_reached = layer in self.paths(model) or isinstance(layer.training, LayerMode)
        if has_modes(layer) and not is_reached:  # by `model.eval()`
            return None
        return bool(layer.training)


class Body:
    """Collects the members and the steps of one block."""

    def __init__(self, folder: Folder, group: Group, inputs: list[Node]) -> None:
        self.folder, self.group, self.inputs = folder, group, inputs
        self.speller = folder.speller
        self.paths = folder.paths(group.module)
        self.names = Names(TAKEN_ATTRIBUTES)
        self.children: dict[str, Member] = {}
        self.accesses: dict[Hashable, str] = {}
        self.calls = {part: folder.fold(part) for part in group.parts if isinstance(part, Group)}
        self.lists = self.whole_lists()

    def whole_lists(self) -> dict[str, str]:
        """Name each list of modules whose items, from the first on, are all called."""
        items: dict[str, set[str]] = {}
        for part in self.calls:
            owner, _, index = self.paths.get(part.module, "").rpartition(".")
            items.setdefault(owner, set()).add(index)
        return {
            owner: self.names.fresh(owner)
            for owner, indices in items.items()
            if owner and indices == set(map(str, range(len(indices))))
        }

    def block(self, result: Any) -> Block:
        """Return the finished block, which returns `result`."""
        calls = {part: self.call(part) for part in self.calls}
        steps = [calls[p] if isinstance(p, Group) else self.op(p) for p in self.group.parts]
        chain = self.is_chain_of_calls(steps, result)
        if chain and all(self.paths.get(part.module, "0").isdigit() for part in calls):
            self.children = {str(n): member for n, (member, _) in enumerate(self.calls.values())}
        elif self.lists or len(self.children) != len(steps):
            chain = False  # a `Sequential` with named members calls each of them once
        for name in self.lists.values():
            row = self.children[name]
            row.children = dict(sorted(row.children.items(), key=lambda item: int(item[0])))
        leaves = [node for node in self.group.outputs if isinstance(node, Stored)]
        steps += map(self.leaf, dict.fromkeys(leaves))
        return Block(
            "", [], self.children, steps=steps, inputs=self.inputs, result=result, is_chain=chain
        )

    def is_chain_of_calls(self, steps: list[Step], result: Any) -> bool:
        """Tell whether every step calls a member on just what the step before it gave."""
        return (
            isinstance(result, Node)
            and 0 < len(steps) == len(self.calls)
            and all(step.spelling.template.endswith("({0})") for step in steps)
            and is_chain(steps, self.inputs, self.group.outputs)
        )

    def leaf(self, node: Node) -> Step:
        """Return the step that gives a number or an array which is returned as it is."""
        template = around("{0:6}", 0, self.speller.lone_number if is_number(node) else "")
        return Step.spelt(Spelling(template, [self.operand(node)]), [node])

    def call(self, part: Group) -> Step:
        """Return the step that calls an inner group. A module called twice is held once."""
        member, inputs = self.calls[part]
        key = part.module, member.identity()
        if key not in self.accesses:
            self.accesses[key] = access = self.hold(part.module, member)
            if isinstance(member, Layer):
                for name, child in member.children.items():
                    self.accesses.setdefault(child.identity(), f"{access}.{name}")
        template = f"{self.accesses[key]}({gaps(len(inputs))})"
        if isinstance(member, Layer):
            wrapper = self.speller.layer_wrapper(part.module, inputs[0])
            template = around(template, 0, wrapper)
        return Step.spelt(Spelling(template, [self.operand(n) for n in inputs]), part.outputs)

    def op(self, node: Node) -> Step:
        """Return the step that computes one node."""
        return Step.spelt(self.speller.spell(node, self.operand), [node])

    def hold(self, module: Any, member: Member) -> str:
        """Keep a member under its module's own name if it has one. Return how to reach it."""
        kind = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", type(module).__name__).lower()
        path = self.paths.get(module) or kind
        owner, _, index = path.rpartition(".")
        if owner in self.lists:
            row = self.children.setdefault(self.lists[owner], Row("nn.ModuleList"))
            if row.children.setdefault(index, member) is member:
                return f"self.{self.lists[owner]}[{index}]"
        name = self.names.fresh(path, "layer")
        self.children[name] = member
        return f"self.{name}"

    def operand(self, node: Node) -> Operand:
        """Return a number as a literal, an array as an attribute, and any other node as it is."""
        if not isinstance(node, Stored):
            return node
        if is_number(node):
            number = node.data[()]
            is_exact = number.dtype != self.speller.dtype
            return Setting("value", number.item() if is_exact else float(str(number)))
        member = tensor(node)
        if (key := member.identity()) not in self.accesses:
            name = self.names.fresh(self.paths.get(node, node.name), "array")
            self.children[name], self.accesses[key] = member, f"self.{name}"
        return self.accesses[key]
