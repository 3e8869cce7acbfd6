"""Python's arithmetic and comparison operators, element by element."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from minigrad.graph import OPERATORS, Array, DType, Node, Op, Operand, operator
from minigrad.replaceable import replaceable
from minigrad.shapes import Shape, broadcast


class Elementwise(Op):
    """An op that works on each element by itself, after broadcasting its inputs.

    Its `backward` may ignore shapes: `autodiff` undoes the broadcast, once, for all of them.
    """

    broadcasts = True

    def shape(self, *shapes: Shape) -> Shape:
        return broadcast(*shapes)


class Add(Elementwise, pure=True):
    """The sum `a + b`."""

    symbol = "+"

    def forward(self, a: Array, b: Array) -> Array:
        return a + b

    @replaceable
    def backward(self, grad: Node, a: Node, b: Node) -> tuple[Node, Node]:
        """Return the gradients of `a` and `b`, a tuple of two nodes, given that of `a + b`."""
        return grad, grad


class Subtract(Elementwise, pure=True):
    """The difference `a - b`."""

    symbol = "-"

    def forward(self, a: Array, b: Array) -> Array:
        return a - b

    def backward(self, grad: Node, a: Node, b: Node) -> tuple[Node, Node]:
        return grad, -grad


class Multiply(Elementwise, pure=True):
    """The elementwise product `a * b`."""

    symbol = "*"

    def forward(self, a: Array, b: Array) -> Array:
        return a * b

    @replaceable
    def backward(self, grad: Node, a: Node, b: Node) -> tuple[Node, Node]:
        """Return the gradients of `a` and `b`, a tuple of two nodes, given that of `a * b`."""
        return grad * b, grad * a


class Divide(Elementwise, pure=True):
    """The quotient `a / b`."""

    symbol = "/"

    def forward(self, a: Array, b: Array) -> Array:
        return a / b

    @replaceable
    def backward(self, grad: Node, a: Node, b: Node) -> tuple[Node, Node]:
        """Return the gradients of `a` and `b`, a tuple of two nodes, given that of `a / b`."""
        # Dividing twice stays finite where b * b would overflow or vanish.
        return grad / b, -(grad / b) * (a / b)


class Negate(Elementwise, pure=True):
    """The negative `-x`."""

    symbol = "-x"

    def forward(self, x: Array) -> Array:
        return -x

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (-grad,)

    def spell(self, *inputs: str) -> str:
        return f"-{inputs[0]}"


@dataclass
class FixedPower(Elementwise, pure=True):
    """The power `x ** exponent`, where the exponent is a plain number."""

    symbol = "**"
    exponent: float = 2

    def forward(self, x: Array) -> Array:
        return x**self.exponent

    @replaceable
    def backward(self, grad: Node, x: Node) -> tuple[Node | None]:
        """Return the gradient of `x`, in a tuple of one, given that of `x ** self.exponent`.

        The exponent is a plain number. For the exponents 0, 1, 2 and so on, the rule must hold
        at x = 0 too. In place of a gradient that is always zero, you may put None.
        """
        # x ** 0 is constant even at x = 0, where the usual rule would give 0 * infinity.
        if self.exponent == 0:
            return (None,)
        return (grad * self.exponent * (x if self.exponent == 2 else x ** (self.exponent - 1)),)

    def spell(self, *inputs: str) -> str:
        return Power().spell(inputs[0], f"{self.exponent:g}")


class Power(Elementwise, pure=True):
    """The power `a ** b`, where the exponent is a node or an array."""

    symbol = "**"

    def forward(self, a: Array, b: Array) -> Array:
        return a**b

    def backward(self, grad: Node, a: Node, b: Node) -> tuple[Node, Node]:
        # a ** 0 and 0 ** b are constant. Each `where` keeps 0 * infinity out of that case.
        along_a = b * a ** where(equal(a, 0) * equal(b, 0), 0, b - 1)
        along_b = a**b * log(where(equal(a, 0), 1, a))
        return grad * along_a, grad * along_b

    def spell(self, *inputs: str) -> str:
        base, exponent = inputs
        return f"({base}) ** {exponent}" if base.startswith("-") else f"{base} ** {exponent}"


class Exp(Elementwise, pure=True):
    """The exponential function."""

    pytorch = "torch.exp"

    def forward(self, x: Array) -> Array:
        return np.exp(x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad * exp(x),)


class Log(Elementwise, pure=True):
    """The natural logarithm."""

    pytorch = "torch.log"

    def forward(self, x: Array) -> Array:
        return np.log(x)

    def backward(self, grad: Node, x: Node) -> tuple[Node]:
        return (grad / x,)


class Comparison(Elementwise):
    """A test that gives True or False for each element. Being flat, it passes no gradient."""

    def backward(self, grad: Node, *inputs: Node) -> list[None]:
        return [None for _ in inputs]

    def result_type(self, *types: DType) -> DType:
        return np.dtype(bool)


class Less(Comparison, pure=True):
    """The test `a < b`."""

    symbol = "<"

    def forward(self, a: Array, b: Array) -> Array:
        return a < b


class LessEqual(Comparison, pure=True):
    """The test `a <= b`."""

    symbol = "<="

    def forward(self, a: Array, b: Array) -> Array:
        return a <= b


class Greater(Comparison, pure=True):
    """The test `a > b`."""

    symbol = ">"

    def forward(self, a: Array, b: Array) -> Array:
        return a > b


class GreaterEqual(Comparison, pure=True):
    """The test `a >= b`."""

    symbol = ">="

    def forward(self, a: Array, b: Array) -> Array:
        return a >= b


class Equal(Comparison, pure=True):
    """The test of equal values. It has no operator: `==` asks whether two nodes are one."""

    pytorch = "torch.eq"

    def forward(self, a: Array, b: Array) -> Array:
        return np.equal(a, b)


class Where(Elementwise, pure=True):
    """A choice between two values for each element."""

    pytorch = "torch.where"
    discrete = (0,)

    def forward(self, condition: Array, a: Array, b: Array) -> Array:
        return np.where(condition, a, b)

    def backward(self, grad: Node, condition: Node, a: Node, b: Node) -> tuple[None, Node, Node]:
        return None, where(condition, grad, 0), where(condition, 0, grad)


for kind in (Add, Subtract, Multiply, Divide, Negate, Less, LessEqual, Greater, GreaterEqual):
    OPERATORS[kind.symbol] = kind()


@operator("**")
def power(a: Operand, b: Operand) -> Node:
    """Return `a ** b`."""
    return FixedPower(float(b))(a) if isinstance(b, int | float | np.number) else Power()(a, b)


def exp(x: Operand) -> Node:
    """Return e to the power of each element."""
    return Exp()(x)


def log(x: Operand) -> Node:
    """Return the natural logarithm of each element."""
    return Log()(x)


def equal(a: Operand, b: Operand) -> Node:
    """Return True where `a` and `b` have the same value."""
    return Equal()(a, b)


def where(condition: Operand, a: Operand, b: Operand) -> Node:
    """Take each element from `a` where `condition` holds, and from `b` elsewhere."""
    if isinstance(condition, bool):
        raise TypeError(
            f"The condition is a plain {condition}: `==` and `!=` ask whether two nodes are the "
            "same object. To compare their values, use mg.equal(a, b)."
        )
    return Where()(condition, a, b)
