"""The graph: nodes, the ops that make them, their order, and the program that they spell.

Arithmetic on nodes computes nothing. It builds more nodes, each of which remembers its op and
its inputs. `executor.py` gives them values, and `autodiff.py` builds their gradients.

A function marked `@replaceable` can be swapped for another while the library runs. That is how
your answer to an exercise takes its place. Otherwise the mark changes nothing.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, ClassVar, NoReturn

import numpy as np

from minigrad.origins import calling_line
from minigrad.replaceable import F, replaceable
from minigrad.shapes import Axis, Shape, ShapeError, Size

Array = np.ndarray[Any, np.dtype[Any]]
DType = np.dtype[Any]
Operand = Any  # a node, or a number or array that will become a constant

# What each operator and method of a node builds. The files in `ops/` fill this in.
OPERATORS: dict[str, Callable[..., Node]] = {}

# The call of a module that is building nodes right now, if there is one.
current_scope: ContextVar[Any] = ContextVar("current_scope", default=None)


class Op:
    """One kind of computation. Calling an op on nodes builds a new node.

    An op of your own needs `forward` and `backward`. Keep its settings in attributes, and leave
    them unchanged once it has been called. A class that is declared with `pure=True` promises that
    its result depends on its inputs and its settings alone, and that running it changes nothing.

    >>> import minigrad as mg
    >>> class Cube(mg.Op):
    ...     def forward(self, x):
    ...         return x**3
    ...     def backward(self, grad, x):
    ...         return (grad * 3 * x**2,)
    >>> x = mg.Variable("x")
    >>> print(mg.Executor(mg.gradients(Cube()(x), x)).run({x: 2.0}))
    12.0
    """

    name: ClassVar[str]
    pure: ClassVar[bool] = False
    # The operator that the op is written with, if any, and PyTorch's function or .method for it.
    symbol: ClassVar[str] = ""
    pytorch: ClassVar[str] = ""
    # NumPy stretches the inputs to one shape, so their gradients must be summed back.
    broadcasts: ClassVar[bool] = False
    # The op only moves elements about, so integers stay integers.
    keeps_integers: ClassVar[bool] = False
    # Positions of inputs that hold labels, indices or conditions, and never become floats.
    discrete: ClassVar[Sequence[int]] = ()
    # Positions of inputs of which only the shape is read.
    shape_only: ClassVar[Sequence[int]] = ()

    def __init_subclass__(cls, pure: bool = False) -> None:
        cls.pure = pure
        if "name" not in vars(cls):
            cls.name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()

    @replaceable
    def __call__(self, *inputs: Operand) -> Node:
        """Return a new node that applies this op to `inputs`, in the order given.

        Each input is a node, or a number or array that `as_node` turns into one.
        """
        return Node(self, tuple([as_node(value) for value in inputs]))

    def forward(self, *inputs: Any, **_: Any) -> Any:
        """Compute the result, an array, from one array for each input."""
        raise NotImplementedError(f"{type(self).__name__} needs a forward(self, ...) method.")

    def backward(self, *grad_and_inputs: Any, **_: Any) -> Sequence[Node | None]:
        """Given nodes for the result's gradient and the inputs, build each input's gradient.

        None stands for an input that has no gradient.
        """
        raise NotImplementedError(
            f"{type(self).__name__} needs a backward(self, grad, ...) method."
        )

    def shape(self, *shapes: Any, **_: Any) -> Shape | None:
        """Return the result's shape from the inputs' shapes, or None if it can't be told."""
        return None

    def result_type(self, *types: Any) -> DType:
        """Return the result's type from the inputs' types, once `precision.py` has set those."""
        return np.result_type(*[kind for n, kind in enumerate(types) if n not in self.discrete])

    def settings(self) -> list[str]:
        """Describe the op's attributes as keyword arguments, leaving out the defaults."""
        return [
            f"{name}={value!r:.40}"
            for name, value in vars(self).items()
            if repr(value) != repr(getattr(type(self), name, ...))
        ]

    def spell(self, *inputs: str) -> str:
        """Write the op as Python would, given the text of each input."""
        if self.symbol and len(inputs) == 2:
            return f"{inputs[0]} {self.symbol} {inputs[1]}"
        return f"{self.name}({', '.join([*inputs, *self.settings()])})"


class Node:
    """One value in a computation: the result of `op` applied to the nodes in `inputs`.

    A leaf has no inputs, and its `op` is None. `shape` is None when not even the number of
    axes is known. `scope` and `origin` record the module and the line that built the node.
    """

    # No other attribute can be set, so a slip such as `x.value = 3` is an error.
    __slots__ = ("__weakref__", "inputs", "name", "op", "origin", "scope", "shape")

    # With this, `array * node` is left to `Node.__rmul__` instead of being tried elementwise.
    __array_priority__ = 1000

    def __init__(self, op: Op, inputs: Iterable[Node]) -> None:
        self.op: Any = op
        self.inputs = tuple(inputs)
        self.name = op.name
        self.scope = scope = current_scope.get()
        self.origin: tuple[str, int] | None = (scope and scope.origin) or calling_line()
        shapes = [node.shape for node in self.inputs]
        self.shape: Shape | None = None if None in shapes else result_shape(op, shapes)

    def __add__(self, other: Operand) -> Node:
        return OPERATORS["+"](self, other)

    def __radd__(self, other: Operand) -> Node:
        return OPERATORS["+"](other, self)

    @replaceable
    def __sub__(self, other: Operand) -> Node:
        """Return the node for `self - other`, built by the op in `OPERATORS["-"]`."""
        return OPERATORS["-"](self, other)

    def __rsub__(self, other: Operand) -> Node:
        return OPERATORS["-"](other, self)

    def __mul__(self, other: Operand) -> Node:
        return OPERATORS["*"](self, other)

    def __rmul__(self, other: Operand) -> Node:
        return OPERATORS["*"](other, self)

    def __truediv__(self, other: Operand) -> Node:
        return OPERATORS["/"](self, other)

    @replaceable
    def __rtruediv__(self, other: Operand) -> Node:
        """Return the node for a division that has this node on the right of the `/`.

        `other` is the number or array on the left. The op is in `OPERATORS["/"]`.
        """
        return OPERATORS["/"](other, self)

    def __pow__(self, other: Operand) -> Node:
        return OPERATORS["**"](self, other)

    def __rpow__(self, other: Operand) -> Node:
        return OPERATORS["**"](other, self)

    def __matmul__(self, other: Operand) -> Node:
        return OPERATORS["@"](self, other)

    def __rmatmul__(self, other: Operand) -> Node:
        return OPERATORS["@"](other, self)

    def __neg__(self) -> Node:
        return OPERATORS["-x"](self)

    def __lt__(self, other: Operand) -> Node:
        return OPERATORS["<"](self, other)

    def __le__(self, other: Operand) -> Node:
        return OPERATORS["<="](self, other)

    def __gt__(self, other: Operand) -> Node:
        return OPERATORS[">"](self, other)

    def __ge__(self, other: Operand) -> Node:
        return OPERATORS[">="](self, other)

    def __getitem__(self, key: Any) -> Node:
        return OPERATORS["[]"](self, key)

    @property
    def T(self) -> Node:
        """This node with its axes reversed."""
        return OPERATORS[".T"](self)

    def sum(self, axis: Axis = None, *, keepdims: bool = False) -> Node:
        """The same as `mg.sum` of this node."""
        return OPERATORS[".sum"](self, axis, keepdims)

    def mean(self, axis: Axis = None, *, keepdims: bool = False) -> Node:
        """The same as `mg.mean` of this node."""
        return OPERATORS[".mean"](self, axis, keepdims)

    def max(self, axis: Axis = None, *, keepdims: bool = False) -> Node:
        """The same as `mg.max` of this node."""
        return OPERATORS[".max"](self, axis, keepdims)

    def var(self, axis: Axis = None, *, keepdims: bool = False, ddof: int = 0) -> Node:
        """The same as `mg.var` of this node."""
        return OPERATORS[".var"](self, axis, keepdims, ddof)

    def reshape(self, *shape: Any) -> Node:
        """The same as `mg.reshape` of this node. The sizes may come one by one, as in NumPy."""
        return OPERATORS[".reshape"](self, shape[0] if len(shape) == 1 else shape)

    def transpose(self, *axes: Any) -> Node:
        """The same as `mg.transpose` of this node. The axes may come one by one, as in NumPy."""
        is_one_argument = len(axes) == 1 and not isinstance(axes[0], int)
        return OPERATORS[".T"](self, axes[0] if is_one_argument else axes or None)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A node has no value until its graph runs, so `if`, `and` and `or` can't test it.\n"
            "To choose between two values inside the graph, use mg.where(condition, a, b). "
            "To test for None, write: node is not None."
        )

    def __float__(self) -> NoReturn:
        raise TypeError(
            "A node has no value until its graph runs. Get one from mg.Executor(node).run(feeds),"
            " or stay in the graph with mg.exp(node) in place of math.exp(node)."
        )

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "NumPy can't compute with a node. Use minigrad's function of the same name: "
            "mg.exp(node) in place of np.exp(node), mg.stack(nodes) for a list of nodes.\n"
            "For numbers, use mg.Executor(node).run(feeds), or the .data of a parameter."
        )

    __array_function__ = __array__

    def __iter__(self) -> NoReturn:
        raise TypeError("A node can't be looped over or unpacked. For a list of one, write [node].")

    @property
    def view(self) -> NoReturn:
        raise AttributeError(
            "A node has few of an array's methods. Use node.reshape(shape) to arrange it anew.\n"
            "Its sizes are in node.shape, and mg.flatten(node) makes each example one row."
        )

    flatten = size = view

    def __repr__(self) -> str:
        kind, shape = type(self).__name__, "" if self.shape is None else f", shape {self.shape}"
        return f"<{kind}{shape}>" if self.name == kind.lower() else f"<{kind} {self.name}{shape}>"

    def __str__(self) -> str:
        return program(self)


class Variable(Node):
    """A leaf whose value is fed when the graph runs. In `shape`, None means any size."""

    __slots__ = ()

    def __init__(self, name: str, shape: Iterable[Size] | None = None) -> None:
        if not isinstance(name, str):
            raise TypeError(
                'A Variable takes a name, as in Variable("x"), and gets its value when the graph '
                "runs. For a fixed value, use mg.constant(value)."
            )
        self.op, self.inputs, self.scope, self.origin = None, (), None, None
        self.name = name
        self.shape = None if shape is None else tuple(shape)


class Stored(Node):
    """A leaf that carries its own value, in `data`: a constant, a parameter or a buffer."""

    __slots__ = ("data",)

    def __init__(self, data: Array, name: str) -> None:
        self.op, self.inputs, self.scope, self.origin = None, (), current_scope.get(), None
        self.name = name
        self.shape = data.shape
        self.data = data


class Constant(Stored):
    """A leaf that holds a private copy of a number or an array."""

    __slots__ = ()

    def __init__(self, value: Any) -> None:
        data = as_array(value).copy()
        data.flags.writeable = False
        super().__init__(data, f"{data.item():g}" if data.ndim == 0 else "constant")


def operator(symbol: str) -> Callable[[F], F]:
    """Make the decorated function the meaning of an operator or a method of nodes."""

    def enter(function: F) -> F:
        OPERATORS[symbol] = function
        return function

    return enter


def constant(value: Any) -> Node:
    """Return a leaf that always has the given value."""
    return Constant(value)


@replaceable
def as_node(value: Operand) -> Node:
    """Return `value` itself if it is a node of any kind, and otherwise a `Constant` holding it."""
    if isinstance(value, Node):
        return value
    return Constant(value)


def as_array(value: Any) -> Array:
    """Return `value` as an array of real numbers, or explain why it isn't one."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Expected a real number or an array of them, but got {value!r:.60}.")
    return array


def as_nodes(nodes: Node | Iterable[Node]) -> list[Node]:
    """Return one node, or several, as a list."""
    found = list(nodes) if isinstance(nodes, Iterable) and not isinstance(nodes, Node) else [nodes]
    for node in found:
        if not isinstance(node, Node):
            raise TypeError(
                f"Expected a node, but got {node!r:.60}. Graphs start from mg.Variable(name)."
            )
    return found


def result_shape(op: Op, shapes: Sequence[Shape | None]) -> Shape | None:
    """Apply an op's shape rule. If it objects, say which op it was and what it was given."""
    try:
        return op.shape(*shapes)
    except ShapeError as error:
        place = "" if current_scope.get() is None else f" in {current_scope.get()}"
        given = f"shape{'s' * (len(shapes) > 1)} {' and '.join(map(str, shapes))}"
        raise ShapeError(f"{op.name}{place} can't take {given}.\n{error}") from None


@replaceable
def toposort(outputs: list[Node]) -> list[Node]:
    """Return a list of every node that `outputs` need, each once and after its inputs.

    `outputs` is a list of nodes, and they belong in the result too. A graph may be many
    thousands of nodes deep.
    """
    order, seen = [], set()
    stack = [(node, False) for node in reversed(outputs)]
    while stack:
        node, inputs_done = stack.pop()
        if inputs_done:
            order.append(node)
        elif node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack += [(source, False) for source in reversed(node.inputs)]
    return order


def short_names(order: Iterable[Node]) -> dict[Node, str]:
    """Name each leaf after itself, and number the computed nodes v1, v2, ... in order."""
    names, computed = {}, 0
    taken: dict[str, int] = {}
    for node in order:
        computed += node.op is not None
        name = node.name if node.op is None else f"v{computed}"
        taken[name] = taken.get(name, 0) + 1
        is_number = isinstance(node, Constant) and node.shape == ()
        names[node] = name if taken[name] == 1 or is_number else f"{name}_{taken[name]}"
    return names


@replaceable
def statement(node: Node, names: Mapping[Node, str]) -> str:
    """Return the line of a program that computes `node`, such as "v2 = v1 + b".

    `names` is a dict that gives the name of every node. `node.op.spell(...)` writes the
    right-hand side, given the name of each input as a separate argument.
    """
    inputs = [names[source] for source in node.inputs]
    return f"{names[node]} = {node.op.spell(*inputs)}"


def program(outputs: Node | Iterable[Node]) -> str:
    """Write a graph as a numbered program, which is also what `print(node)` shows.

    >>> x = Variable("x")
    >>> print(3 * x + 1)
    v1 = 3 * x
    v2 = v1 + 1
    """
    order = toposort(as_nodes(outputs))
    names = short_names(order)
    lines = [
        statement(node, names) + (f"  # shape {node.shape}" if node.shape else "")
        for node in order
        if node.op is not None
    ]
    return "\n".join(lines or names.values())
