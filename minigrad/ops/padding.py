"""Adding a border to a value's last axes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from operator import index

import numpy as np

from minigrad.graph import Array, Node, Op, Operand
from minigrad.shapes import Shape, ShapeError

# PyTorch's name for each way to fill a border, and NumPy's.
MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@dataclass
class Pad(Op, pure=True):
    """A border of `pad` = (left, right, top, bottom, ...) elements. A negative width cuts."""

    pytorch = "F.pad"
    pad: tuple[int, ...]
    mode: str = "constant"
    value: float = 0

    def widths(self, rank: int) -> list[tuple[int, int]]:
        """Return what is added before and after, for each axis from the first."""
        pairs = list(zip(self.pad[::2], self.pad[1::2], strict=True))
        return [(0, 0)] * (rank - len(pairs)) + pairs[::-1]

    def forward(self, x: Array) -> Array:
        widths = self.widths(x.ndim)
        fill = {"constant_values": self.value} if self.mode == "constant" else {}
        padded = np.pad(x, np.maximum(widths, 0), MODES[self.mode], **fill)  # type: ignore[call-overload]
        return padded[tuple(slice(max(-a, 0), min(b, 0) or None) for a, b in widths)]

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        if self.mode == "constant":
            return (Pad(tuple(-width for width in self.pad))(grad),)
        return (PadGradient(self.pad, self.mode)(grad, x),)

    def shape(self, x: Shape) -> Shape:
        if len(self.pad) > 2 * len(x):
            raise ShapeError(f"The widths {self.pad} are for {len(self.pad) // 2} axes.")
        axes = zip(x, self.widths(len(x)), strict=True)
        shape = tuple(None if size is None else size + sum(both) for size, both in axes)
        if any(size is not None and size < 0 for size in shape):
            raise ShapeError(f"The widths {self.pad} cut off more than there is.")
        return shape


class PadGradient(Pad, pure=True):
    """The gradient of a border of copies: each copy pays back to the element that it came from."""

    shape_only = (1,)

    def forward(self, grad: Array, x: Array) -> Array:  # type: ignore[override]
        for axis, both in enumerate(self.widths(x.ndim)):
            if any(both):
                positions = np.arange(x.shape[axis])
                is_copy = Pad(both, self.mode).forward(positions)[:, None] == positions
                grad = (grad.swapaxes(axis, -1) @ is_copy).swapaxes(axis, -1)
        return grad

    def backward(self, outer: Node, grad: Node, x: Node) -> tuple[Node, None]:  # type: ignore[override]
        return Pad(self.pad, self.mode)(outer), None

    def shape(self, grad: Shape, x: Shape) -> Shape:  # type: ignore[override]
        return x


def pad(x: Operand, pad: Sequence[int], mode: str = "constant", value: float = 0) -> Node:
    """Add a border. As in PyTorch, `pad` starts at the last axis: (left, right, top, bottom, ...).

    It is filled with `value`, or by the `mode` "reflect", "replicate" or "circular".
    """
    if mode not in MODES:
        raise ValueError(f"mode must be one of {', '.join(MODES)}, not {mode!r}.")
    if np.ndim(pad) != 1 or not len(pad) or len(pad) % 2:
        raise ValueError(f"pad must be pairs of widths, as in (left, right), not {pad}.")
    return Pad(tuple(map(index, pad)), mode, value)(x)
