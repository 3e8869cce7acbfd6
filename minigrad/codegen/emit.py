"""Writing the classes of a folded graph as one Python file."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from minigrad import nn
from minigrad.codegen.guards import CHECK_SHAPE, mode_guard, shape_guards
from minigrad.codegen.layout import Names, literal, wrapped, write_call
from minigrad.codegen.members import Block, Blueprint, Layer, Member, Row, Tensor, places
from minigrad.codegen.statements import Statements, is_size
from minigrad.codegen.tables import TAKEN_VARIABLES
from minigrad.codegen.targets.minigrad import Speller
from minigrad.graph import Node, Stored


def write_file(blueprints: Iterable[Blueprint], root: Block, speller: Speller) -> str:
    """Return the imports and the classes, with `Model` last."""
    parts = [write_class(blueprint, root, speller) for blueprint in blueprints]
    if any(shape is not None for shape in speller.input_shapes()):
        parts.insert(0, CHECK_SHAPE.replace("VALUE", speller.value_type))
    text = "\n\n\n".join(parts)
    imports = [line for name, line in speller.imports if re.search(rf'(?<![\w."]){name}\.', text)]
    return "\n".join(imports) + f"\n\n\n{text}\n"


def write_class(blueprint: Blueprint, root: Block, speller: Speller) -> str:
    """Write one class, taking whatever doesn't vary from its first instance."""
    block = blueprint.instances[0]
    setup = constructor_body(block, blueprint.arguments, speller)
    setup += finishing_touches(root, speller) if block is root else []
    methods = [] if setup == ["super().__init__()"] else [[constructor_heading(blueprint), *setup]]
    if forward := forward_method(block, blueprint.arguments, block is root, speller):
        methods.append(forward)
    texts = [
        "\n".join([*wrapped(heading, 1), *(line for text in body for line in wrapped(text, 2))])
        for heading, *body in methods
    ]
    base = "nn.Sequential" if block.is_chain else "nn.Module"
    return f"class {blueprint.name}({base}):\n" + "\n\n".join(texts)


def constructor_heading(blueprint: Blueprint) -> str:
    """Write the `def` line of `__init__`, with the types that each argument is given."""
    parameters = ["self"]
    for settings in zip(*(block.settings for block in blueprint.instances), strict=True):
        types = {type_name(setting.value) for setting in settings}
        names = sorted(types, key=lambda name: (name == "None", name))
        parameters.append(f"{settings[0].name}: {' | '.join(names)}")
    return f"def __init__({', '.join(parameters)}) -> None:"


def type_name(value: Any) -> str:
    """Write the type that a value has once it is a literal."""
    plain = value.item() if isinstance(value, np.generic) else value
    return "None" if plain is None else type(plain).__name__


def constructor_body(block: Block, arguments: Mapping[str, str], speller: Speller) -> list[str]:
    """Write the statements that make a block's members."""
    made = {name: construction(m, name, arguments, speller) for name, m in block.children.items()}
    if "0" in made:
        return [f"super().__init__({', '.join(made.values())})"]
    lines = ["super().__init__()"]
    for name, text in made.items():
        is_buffer = block.children[name].callee == "buffer"
        lines.append(
            f'self.register_buffer("{name}", {text})' if is_buffer else f"self.{name} = {text}"
        )
    kept = dict.fromkeys(arguments[column] for column in block.numbers() if column in arguments)
    return lines + [f"self.{name} = {name}" for name in kept]


def construction(member: Member, path: str, arguments: Mapping[str, str], speller: Speller) -> str:
    """Write the expression that makes a member."""
    if isinstance(member, Row):
        items = ", ".join(
            construction(child, f"{path}.{name}", arguments, speller)
            for name, child in member.children.items()
        )
        is_list = member.callee == "nn.ModuleList"
        return f"nn.ModuleList([{items}])" if is_list else f"nn.Sequential({items})"
    columns = {setting.name: f"{path}.{setting.name}" for setting in member.settings}
    variables = {name: arguments[column] for name, column in columns.items() if column in arguments}
    if isinstance(member, Tensor):
        data = member.stored.data
        zeros = speller.zeros(variables.get("shape", literal(data.shape)), data.dtype)
        return zeros if member.callee == "buffer" else f"nn.Parameter({zeros})"
    return write_call(member.callee, member.settings, variables)


def finishing_touches(root: Block, speller: Speller) -> list[str]:
    """Write what concerns the whole model: its type, shared and frozen weights, and modes."""
    tensors = [(access, m.stored) for _, access, m in places(root) if isinstance(m, Tensor)]
    has_floats = any(stored.data.dtype.kind == "f" for _, stored in tensors)
    lines = [speller.conversion()] if has_floats and speller.dtype != np.float32 else []
    first: dict[Stored, str] = {}
    for access, stored in tensors:
        if isinstance(stored, nn.Parameter | nn.Buffer):
            if first.setdefault(stored, access) != access:
                lines.append(f"{access} = {first[stored]}")
            elif isinstance(stored, nn.Parameter) and not stored.requires_grad:
                lines.append(f"{access}.requires_grad = False")
    return lines + starting_modes(root, speller.graph.only_mode)


def starting_modes(root: Block, only_mode: bool | None) -> list[str]:
    """Write the calls of `eval` that put a new model in the mode of the original."""
    modes = {access: m.training for _, access, m in places(root) if isinstance(m, Layer)}
    modes["self"] = only_mode
    resting = [access for access, training in modes.items() if training is False]
    if resting and True not in modes.values():
        return ["self.eval()"]
    return [f"{access}.eval()" for access in resting]


def forward_method(
    block: Block, arguments: Mapping[str, str], is_root: bool, speller: Speller
) -> list[str]:
    """Write `forward`, unless that of `Sequential` will do."""
    names = input_names(block, is_root)
    guards = []
    if is_root:
        guards = mode_guard(speller.graph.only_mode) + shape_guards(names, speller.input_shapes())
        guards += speller.input_conversions(names)
    if not block.is_chain:
        body = Statements(block, names, arguments).lines()
    elif guards:
        body = [f"return super().forward({names[0]})"]
    else:
        return []
    types = [annotation(node, speller) for node in block.inputs]
    parameters = ["self", *(f"{name}: {kind}" for name, kind in zip(names, types, strict=True))]
    heading = f"def forward({', '.join(parameters)}) -> {annotation(block.result, speller)}:"
    return [heading, *guards, *body]


def input_names(block: Block, is_root: bool) -> list[str]:
    """Name the arguments of `forward`. Only the whole graph's inputs have names of their own."""
    supply, letters = Names(TAKEN_VARIABLES), itertools.cycle("xyz")
    if is_root:
        return [supply.fresh(node.name.lower()) for node in block.inputs]
    return [supply.fresh("batch" if is_size(node) else next(letters)) for node in block.inputs]


def annotation(value: Any, speller: Speller) -> str:
    """Write the type of an input of `forward`, or of its result."""
    if isinstance(value, Node):
        return "int" if is_size(value) else speller.value_type
    return type(value).__name__
