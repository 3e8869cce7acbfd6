"""Reading an elementwise op's NumPy calls off its `forward`, so that they can reuse memory."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from minigrad.graph import Array, DType, Node, Op, Variable
from minigrad.ops.arithmetic import Elementwise, Where
from minigrad.plan.primitives import number, type_of
from minigrad.plan.rewriting import op_key
from minigrad.precision import FLOAT64

UFUNCS: dict[Hashable, np.ufunc | None] = {}  # what `ufunc_of` has found so far


@dataclass(eq=False, repr=False)
class Ufunc(Elementwise, pure=True):
    """One call of one of NumPy's elementwise functions."""

    function: np.ufunc

    def forward(self, *inputs: Array) -> Array:
        return self.function(*inputs)

    def result_type(self, *types: Any) -> DType:
        given = [float if isinstance(kind, float) else kind for kind in types]
        return self.function.resolve_dtypes((*given, None))[-1]

    def spell(self, *inputs: str) -> str:
        return f"{self.function.__name__}({', '.join(inputs)})"


class Tracer(NDArrayOperatorsMixin):
    """Stands in for an array, and builds a node for each thing that NumPy is asked to do to it."""

    def __init__(self, node: Node, dtype: DType) -> None:
        self.node, self.dtype = node, dtype

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **settings: Any) -> Any:
        is_plain = method == "__call__" and not settings and not function.signature
        return applied(Ufunc(function), inputs) if is_plain else NotImplemented

    def __array_function__(self, function: Any, _: Any, inputs: Any, settings: Any) -> Any:
        if function is np.clip:
            return np.minimum(np.maximum(inputs[0], inputs[1]), inputs[2])
        return applied(Where(), inputs) if function is np.where else NotImplemented

    def __bool__(self) -> bool:
        raise TypeError("A tracer has no value.")


def applied(op: Op, inputs: Sequence[Any]) -> Tracer:
    """Return the tracer for an op on some tracers and numbers."""
    tracers = [x if isinstance(x, Tracer) else Tracer(number(float(x)), FLOAT64) for x in inputs]
    node = Node(op, [tracer.node for tracer in tracers])
    return Tracer(node, type_of(node, [tracer.dtype for tracer in tracers]))


def trace(op: Op, inputs: Sequence[Node], types: Sequence[DType]) -> Tracer | None:
    """Run `forward` on tracers. Return None if it does something that they can't follow."""
    try:
        result = op.forward(*map(Tracer, inputs, types))
    except Exception:
        return None
    return result if isinstance(result, Tracer) else None


def ufunc_of(op: Op, count: int) -> np.ufunc | None:
    """Return the one NumPy function that an elementwise op applies to its inputs, if it is so."""
    if (key := (op_key(op), count)) not in UFUNCS:
        inputs = tuple(Variable("x") for _ in range(count))
        result = trace(op, inputs, [FLOAT64] * count)
        node = inputs[0] if result is None else result.node
        UFUNCS[key] = getattr(node.op, "function", None) if node.inputs == inputs else None
    return UFUNCS[key]
