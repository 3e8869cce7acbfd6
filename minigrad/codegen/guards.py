"""Writing the checks by which a model's source refuses what it would get wrong."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minigrad.codegen.layout import INDENT, literal

CHECK_SHAPE = '''\
def check_shape(x: VALUE, wanted: tuple) -> None:
    """Refuse a shape that this file was not written for. None stands for any size."""
    shape = tuple(x.shape or ())
    pairs = zip(wanted, shape, strict=False)
    if len(shape) != len(wanted) or any(a not in (None, b) for a, b in pairs):
        raise ValueError(
            f"This model was written for the shape {wanted}, but got {shape}. "
            "Write it again with to_source, from an example of the new shape."
        )'''


def shape_guards(names: list[str], shapes: Sequence[Any]) -> list[str]:
    """Write a check for each input that must have a certain shape."""
    return [
        f"check_shape({name}, {literal(shape).format(f'{names[0]}.shape[0]')})"
        for name, shape in zip(names, shapes, strict=True)
        if shape is not None
    ]


def mode_guard(only_mode: bool | None) -> list[str]:
    """Write the check of a model that is right in one mode only."""
    if only_mode is None:
        return []
    own, other = ("train", "eval") if only_mode else ("eval", "train")
    return [
        "if not self.training:" if only_mode else "if self.training:",
        f"{INDENT}raise RuntimeError(",
        f'{INDENT * 2}"This model was written for {own} mode only: call its {own} method. "',
        f'{INDENT * 2}"For {other} mode, call to_source on the original in that mode."',
        f"{INDENT})",
    ]
