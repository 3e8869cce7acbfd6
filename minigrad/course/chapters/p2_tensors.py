"""Project 2: a tensor with `backward()`, and the ops that a classifier needs."""

from __future__ import annotations

import numpy as np

import minigrad as mg
from minigrad.course.chapters.p1_scalars import (
    EXPRESSIONS,
    REFLECTED,
    SWAPPED,
    graph_cases,
    names_in,
)
from minigrad.course.stages.cases import Case, Mistakes, Raises, Satisfies
from minigrad.course.stages.oracle import (
    NOT_UNDONE,
    OVERWRITTEN,
    Cases,
    Formula,
    Generator,
    Sample,
    between,
    frees_memory,
    given,
    has_shape,
    keeps_float32,
    operation,
    sample,
    value_of,
)
from minigrad.course.stages.stage import Project
from minigrad.graph import Node

project = Project("p2_tensors", "Tensors", after=6)

ALIASED = (
    "two gradients are one and the same array, so that adding to one in place changes the other. "
    "Copy it, or add with `+` and not `+=`."
)
REPEATED = (
    "an index that is repeated gets only one of its contributions. NumPy's `x[index] += g` does "
    "that, and `np.add.at` doesn't."
)
OVERFLOW = (
    "`exp` overflows, or `log` is given a 0. Subtract the largest score first, and find the "
    "logarithm of a softmax without ever forming the softmax."
)
NOT_FINITE = Satisfies("NaN or infinite", lambda x: not np.isfinite(x).all())


def elementwise(rng: Generator) -> list[list[Case]]:
    """Return the value's case and the gradient's case for each elementwise op."""
    pairs = []
    for expression, formula in EXPRESSIONS.items():
        inputs = {name: sample(rng, 3, positive=name == "a") for name in names_in(formula)}
        mistakes = {SWAPPED: REFLECTED[expression]} if expression in REFLECTED else {}
        pairs.append(operation(rng, expression, formula, inputs, mistakes=mistakes))
    return [*pairs, operation(rng, "a.relu()", mg.relu, {"a": given([-0.01, 0.01])})]


@project.stage(
    "p2_tensor",
    "An array that computes",
    minutes=25,
    names=["tensor", "Tensor"],
    hints=[
        "A `Tensor` is your `Value` with an array inside. Most methods carry over, with `np.exp` "
        "in place of `math.exp`.",
        "Keep the rules about types in the function `tensor`, and let the class take any array as "
        "it is. Ops then make their results without a copy.",
        "When you wrap a plain number, give it the float type of the tensor beside it. And pass "
        "every result through `np.asarray`, since NumPy gives a scalar for an array with no axes.",
    ],
)
def tensors(rng: Generator) -> Cases:
    """making and reading tensors, their types, and the value of every elementwise op."""
    x, dtype = sample(rng, 2, 3), "a.numpy().dtype.name"
    expected = {"a.numpy()": x.value, "a.shape": (2, 3), "a.ndim": 2, "len(a)": 2}
    flags = {"isinstance(a, torch.Tensor)": True, "a.requires_grad": False, "a.grad": None}
    yield Case("a new tensor", f"a = {x}", expected | flags)
    yield Case("`requires_grad`", f"a = {x.leaf}", {"a.requires_grad": True, "a.grad": None})
    number = {"a.shape": (), "a.item()": 2.5, "type(a.item()).__name__": "float"}
    yield Case("a tensor with no axes", "a = torch.tensor(2.5)", number)
    yield Case("`item()`", "a = torch.tensor([[2.5]])", {"a.item()": 2.5})
    types = {"[0.5, 2]": "float32", "2.5": "float32", "[1, 2]": "int64", "[True]": "bool"}
    types |= {f"np.ones(2, np.{name})": name for name in ("float32", "float64", "int64")}
    for data, name in types.items():
        yield Case("the type of a new tensor", f"a = torch.tensor({data})", {dtype: name})
    code = "array = np.zeros(2)\na = torch.tensor(array)\narray += 1"
    yield Case("`tensor`, which should copy its data", code, {"a": np.zeros(2)})
    for name, filled in {"zeros": np.zeros((2, 3)), "ones": np.ones((2, 3))}.items():
        expected = {"a": filled, dtype: "float32", "a.requires_grad": False}
        yield Case(f"`{name}`", f"a = torch.{name}(2, 3)", expected)
        code = f"a = torch.{name}(3, requires_grad=True)"
        yield Case(f"`{name}`", code, {"a": filled[0], "a.requires_grad": True})
    yield from (value for value, _ in elementwise(rng))
    x = sample(rng, 2, positive=True)
    for expression in EXPRESSIONS:
        setup = f"a = b = {x}"
        yield keeps_float32(expression, setup)
        code = f"{setup}\ny = {expression}"
        yield Case("an op, which should leave its inputs as they were", code, {"a": x.value})
    code = "a = torch.tensor(np.array([1.0, 2.0]))\ny = a * 0.5 + 1"
    yield Case("the type of a result", code, {"y.numpy().dtype.name": "float64"})
    code = f"a = {x}\ny = np.float64(3) * a"
    yield Case(
        "a NumPy number on the left", code, {"isinstance(y, torch.Tensor)": True, "y": 3 * x.value}
    )
    yield keeps_float32("a * np.float64(3)", f"a = {x}")
    code = "y = torch.tensor([-1000.0, 1000.0]).tanh()"
    yield Case("`tanh` far from 0", code, {"y": np.array([-1.0, 1.0])})


@project.stage(
    "p2_backward",
    "Backward, for arrays",
    minutes=30,
    names=["Tensor.backward", "Tensor.sum"],
    hints=[
        "The sweep is the one from project 1. The rules are the same too, with arrays in place of "
        "numbers. Only `sum` is new: every element gets the gradient of the total.",
        "Make every op's result in one helper, which decides whether it needs a gradient and what "
        "it remembers. Two later stages will then change that helper and nothing else.",
        "Let rules work on plain arrays, and wrap an array in a `Tensor` only when you store it in "
        "a leaf's `grad`. Add with `old + new`, which makes a new array.",
    ],
)
def backward(rng: Generator) -> Cases:
    """`sum`, the rule of every elementwise op, which tensors get a gradient, and the sweep."""
    x, z = sample(rng, 2, 2), sample(rng, 2, 2)
    yield Case("`a.sum()`", f"y = {x}.sum()", {"y": np.array(x.value.sum()), "y.shape": ()})
    expected = {"a.grad": np.ones((2, 2)), "isinstance(a.grad, torch.Tensor)": True}
    expected["a.grad.requires_grad"] = False
    yield Case("the gradient of `a.sum()`", f"a = {x.leaf}\na.sum().backward()", expected)
    code = f"a = {x.leaf}\n(a.sum() * 3).backward()"
    yield Case("the gradient of `a.sum()`", code, {"a.grad": np.full((2, 2), 3.0)})
    yield from (gradient for _, gradient in elementwise(rng))
    for expression, slope in {"a.relu()": 0.0, "a ** 2": 0.0, "a * 3": 3.0, "a / 4": 0.25}.items():
        code = f"a = torch.zeros(2, requires_grad=True)\n({expression}).sum().backward()"
        yield Case(f"the gradient of `{expression}` at 0", code, {"a.grad": np.full(2, slope)})
    pair = f"a = {x.leaf}\nb = {z}\n"
    needs = {"a * b": True, "b + a": True, "a.exp()": True, "a.sum()": True, "b * b": False}
    needs |= {"b + 1": False, "b.exp()": False, "b.sum()": False}
    yield Case(
        "`requires_grad`", pair, {f"({e}).requires_grad": is_on for e, is_on in needs.items()}
    )
    for expression in ["a * b", "b * a", "a + b", "b - a", "a / b", "b / a"]:
        code = f"{pair}({expression}).sum().backward()"
        yield Case(
            "a tensor that needs no gradient", code, {"b.grad": None, "a.grad is None": False}
        )
    yield Case(
        "`backward()` from more than one number",
        f"a = {x.leaf}",
        {"(a * 2).backward()": Raises("RuntimeError")},
    )
    code = "a = torch.ones(1, requires_grad=True)\n(a * 2).backward()"
    yield Case("`backward()` from a shape of (1,)", code, {"a.grad": np.array([2.0])})
    pair = f"a = {x.leaf}\nb = {z.leaf}\n"
    ones, threes = np.ones((2, 2)), np.full((2, 2), 3.0)
    for code, uses in [
        ("((a + b + a) * 1).sum().backward()", 2),
        ("((a + (b + a)) * 1).sum().backward()", 2),
        ("((a + b + a * 2) * 1).sum().backward()", 3),
        ("((a * 2 + (a + b)) * 1).sum().backward()", 3),
        ("((a + b) * 1).sum().backward()\n(a * 2).sum().backward()", 3),
    ]:
        signs: Mistakes = {
            ALIASED: {"b.grad": between(2, 4)},
            OVERWRITTEN: {"a.grad": between(1, uses - 1), "b.grad": ones},
        }
        expected = {"a.grad": uses * ones, "b.grad": ones}
        yield Case("two leaves that get the same gradient", pair + code, expected, signs)
    code = f"a = {x.leaf}\na.sum().backward()\na.sum().backward()"
    yield Case("two backward passes through `sum`", code, {"a.grad": 2 * ones})
    code = f"a = {x.leaf}\n(a * 2).sum().backward()\na.grad = None\n(a * 3).sum().backward()"
    yield Case("starting afresh with `grad = None`", code, {"a.grad": threes})
    yield from graph_cases(rng, "torch.tensor({}, requires_grad=True)")


def reduction(rng: Generator, name: str, reduce: Formula) -> Cases:
    """Yield the cases for one way to reduce a tensor."""
    for arguments, dim, keepdim, shape in [
        ("", None, False, (2, 3)),
        ("0", 0, False, (2, 3)),
        ("1", 1, False, (3, 3)),
        ("dim=1, keepdim=True", 1, True, (2, 3)),
        ("-1", -1, False, (2, 3)),
        ("(0, 2)", (0, 2), False, (2, 3, 2)),
        ("(0, -1), keepdim=True", (0, -1), True, (2, 3, 2)),
        ("0", 0, False, (2, 1, 3)),
    ]:

        def formula(a: Node, dim: object = dim, keepdim: bool = keepdim) -> Node:
            return reduce(a, dim, keepdim)

        yield from operation(rng, f"a.{name}({arguments})", formula, {"a": shape})
    yield keeps_float32(f"a.{name}(0)", "a = torch.ones(2, 3)")


@project.stage(
    "p2_broadcasting",
    "Broadcasting and reductions",
    minutes=35,
    names=["Tensor.mean", "Tensor.amax", "Tensor.argmax"],
    hints=[
        "Broadcasting and summing are each other's gradients. What was copied on the way forward "
        "is summed on the way back, and what was summed is copied.",
        "Write one function that sums an array down to a shape: first over the leading axes that "
        "the shape lacks, then over those where it has a 1. If the sweep calls it on every "
        "contribution, no rule has to think about broadcasting.",
        "For a reduction's rule, first give the gradient back its lost axes, with size 1. The "
        "shape that you want is that of the result with `keepdims=True`. `mean` is `sum` divided "
        "by a count, and `amax` multiplies by a mask of the winners, divided by their number.",
    ],
)
def broadcasting(rng: Generator) -> Cases:
    """broadcasts of every kind, and `sum`, `mean`, `amax` and `argmax` over any axes."""
    for expression, a, b in [
        ("a + b", (2, 3), (3,)),
        ("a + b", (2, 3), (2, 1)),
        ("a + b", (), (3,)),
        ("a + b", (3,), (1, 3)),
        ("a + b", (2, 1), (1, 3)),
        ("a + b", (2, 2, 2), (2,)),
        ("a + b", (2, 3, 2), (3, 1)),
        ("a + b", (1, 2, 1), (2, 2, 3)),
        *((f"a {op} b", *shapes) for op in "*-/" for shapes in [((2, 3), (3,)), ((2, 1), (2, 3))]),
    ]:
        about = f"`{expression}` for the shapes {a} and {b}"
        inputs = {"a": a, "b": b}
        value, gradient = operation(rng, expression, EXPRESSIONS[expression], inputs, about=about)
        whole = has_shape(*np.broadcast_shapes(a, b))
        gradient.mistakes = {**gradient.mistakes, NOT_UNDONE: {"a.grad": whole, "b.grad": whole}}
        yield from (value, gradient)
    inputs = {"a": (3,), "b": (2, 3)}
    about = "a result that is broadcast in its turn"
    yield from operation(rng, "a.tanh() * b", lambda a, b: mg.tanh(a) * b, inputs, about=about)
    for name, reduce in {"sum": mg.sum, "mean": mg.mean, "amax": mg.max}.items():
        yield from reduction(rng, name, reduce)
    code = (
        "a = torch.tensor([[3.0, 1, 3], [2, 5, 4]], requires_grad=True)\na.amax(1).sum().backward()"
    )
    whole_share = "each of several equal winners gets the whole gradient. They should share it."
    yield Case(
        "the gradient of `amax` at a tie",
        code,
        {"a.grad": np.array([[0.5, 0, 0.5], [0, 1, 0]])},
        {whole_share: {"a.grad": np.array([[1.0, 0, 1], [0, 1, 0]])}},
    )
    x = sample(rng, 3, 4)
    for dim in (0, 1, -1, None):
        call = f"a.argmax({'' if dim is None else dim})"
        expected = {"y": np.array(x.value.argmax(dim)), "y.requires_grad": False}
        expected["y.numpy().dtype.name"] = "int64"
        yield Case(f"`{call}`", f"a = {x.leaf}\ny = {call}", expected)


@project.stage(
    "p2_matmul",
    "Products and shapes",
    minutes=30,
    names=["Tensor.__matmul__", "Tensor.reshape", "Tensor.transpose", "Tensor.permute"],
    hints=[
        "Let the shapes guide you. For `a @ b`, with shapes (n, k) and (k, m), the gradient of the "
        "result is (n, m). There is only one way to multiply it by `b` and get (n, k).",
        "With more than two axes, swap only the last two: `.T` would reverse them all. The leading "
        "axes broadcast, and you already have the function that undoes that.",
        "An op that only moves elements has a rule that moves them back. To undo a permutation, "
        "use `np.argsort` of it, once any negative axes have been made positive.",
    ],
)
def matmul(rng: Generator) -> Cases:
    """`@` with and without batches, `reshape`, `flatten`, `transpose`, `T` and `permute`."""
    for a, b in [
        ((2, 3), (3, 4)),
        ((2, 2), (2, 2)),
        ((2, 2, 3), (2, 3, 2)),
        ((2, 2, 3), (3, 2)),
        ((2, 3), (2, 3, 2)),
        ((2, 1, 2, 3), (1, 2, 3, 2)),
    ]:
        about = f"`a @ b` for the shapes {a} and {b}"
        yield from operation(rng, "a @ b", lambda a, b: a @ b, {"a": a, "b": b}, about=about)
    moves: list[tuple[str, tuple[int, ...], Formula]] = [
        ("a.reshape(3, 2)", (2, 3), lambda a: mg.reshape(a, (3, 2))),
        ("a.reshape(-1)", (2, 3), lambda a: mg.reshape(a, (6,))),
        ("a.reshape((3, -1, 1))", (2, 3), lambda a: mg.reshape(a, (3, 2, 1))),
        ("a.flatten()", (2, 3), lambda a: mg.reshape(a, (6,))),
        ("a.flatten(1)", (2, 3, 2), lambda a: mg.reshape(a, (2, 6))),
        ("a.T", (2, 3), lambda a: a.T),
        ("a.T", (2, 2), lambda a: a.T),
        ("a.transpose(0, 1)", (2, 3), lambda a: a.T),
        ("a.transpose(0, 1)", (2, 2, 3), lambda a: mg.transpose(a, (1, 0, 2))),
        ("a.transpose(-2, -1)", (2, 3, 2), lambda a: mg.transpose(a, (0, 2, 1))),
        ("a.permute(1, 0)", (2, 3), lambda a: a.T),
        ("a.permute(1, 2, 0)", (2, 2, 2), lambda a: mg.transpose(a, (1, 2, 0))),
        ("a.permute(-1, 0, 1)", (2, 3, 2), lambda a: mg.transpose(a, (2, 0, 1))),
        ("a.T.reshape(-1)", (2, 3), lambda a: mg.reshape(a.T, (6,))),
        ("a @ a", (2, 2), lambda a: a @ a),
        ("a.T + a.T * 2", (2, 2), lambda a: a.T * 3),
        ("a.permute(1, 0) + a.permute(1, 0) * 2", (2, 2), lambda a: a.T * 3),
        ("a.reshape(4) + a.reshape(4) * 2", (2, 2), lambda a: mg.reshape(a, (4,)) * 3),
    ]
    for expression, shape, formula in moves:
        yield from operation(rng, expression, formula, {"a": shape})


@project.stage(
    "p2_indexing",
    "Indexing",
    minutes=20,
    names=["Tensor.__getitem__"],
    hints=[
        "NumPy does the forward pass for you, once each tensor in the index is replaced by its "
        "array. The index may be a tuple, with tensors inside it.",
        "The gradient starts as zeros in the shape of the input. The same index says where the "
        "incoming gradient belongs.",
        "Try `x = np.zeros(3); x[[0, 0]] += 1`. Then look up `np.add.at`.",
    ],
)
def indexing(rng: Generator) -> Cases:
    """integers, slices, lists, tensors and masks as indices, and indices that repeat."""
    at, mask = np.s_, np.array([True, False, True])
    for text, shape, index in [
        ("1", (3, 2), 1),
        ("-1, 0", (3, 2), (-1, 0)),
        ("1:", (3,), at[1:]),
        (":, ::2", (2, 3), at[:, ::2]),
        ("..., None, 1", (2, 3), at[..., None, 1]),
        ("[2, 0]", (3, 2), np.array([2, 0])),
        ("np.array([2, 0])", (3,), np.array([2, 0])),
        ("torch.tensor([2, 0])", (3, 2), np.array([2, 0])),
        ("torch.tensor([True, False, True])", (3,), mask),
        ("np.arange(2), torch.tensor([2, 0])", (2, 3), (np.arange(2), np.array([2, 0]))),
    ]:
        yield from operation(rng, f"a[{text}]", lambda a, index=index: a[index], {"a": shape})
    x = sample(rng, 3)
    for text in ["[0, 2, 0]", "np.array([0, 2, 0])", "torch.tensor([[0, 2, 0]])"]:
        yield Case(
            "the gradient of an index that repeats",
            f"a = {x.leaf}\na[{text}].sum().backward()",
            {"a.grad": np.array([2.0, 0, 1])},
            {REPEATED: {"a.grad": np.array([1.0, 0, 1])}},
        )
    rows, columns = np.array([0, 1, 0]), np.array([2, 1, 2])
    expression = "a[[0, 1, 0], [2, 1, 2]]"
    yield from operation(rng, expression, lambda a: a[rows, columns], {"a": (2, 3)})
    yield from operation(rng, "a[1:] * a[:-1]", lambda a: a[1:] * a[:-1], {"a": (3,)})
    code = "y = torch.tensor([7, 8, 9])[[2, 0]]"
    expected = {"y": np.array([9, 7]), "y.numpy().dtype.name": "int64", "y.requires_grad": False}
    yield Case("indexing a tensor of integers", code, expected)


@project.stage(
    "p2_loss",
    "Softmax and cross-entropy",
    minutes=25,
    names=["nn.functional.softmax", "nn.functional.log_softmax", "nn.functional.cross_entropy"],
    hints=[
        "None of the three needs a rule of its own. Write them with the tensor ops that you have, "
        "and the gradients come by themselves.",
        "Begin with `log_softmax`: the scores, less the logarithm of the sum of their "
        "exponentials. Subtracting the largest score first changes nothing, and stops overflow.",
        "`cross_entropy` picks one element from each row of `log_softmax`. You can index with "
        "`np.arange(N)` and the labels together.",
    ],
)
def loss(rng: Generator) -> Cases:
    """the values and gradients of all three functions, along any axis and for huge scores."""
    huge = given([[1000.0, 999.0, -1000.0], [-1000.0, -1001.0, -1002.0]])
    inputs: list[tuple[int, Sample | tuple[int, ...]]]
    inputs = [(0, (3,)), (1, (2, 3)), (0, (2, 3)), (-1, (2, 2, 3)), (1, huge)]
    for name, function in {"log_softmax": mg.log_softmax, "softmax": mg.softmax}.items():
        for dim, x in inputs:
            expression = f"F.{name}(a, dim={dim})"
            cases = operation(rng, expression, lambda a, f=function, d=dim: f(a, d), {"a": x})
            yield from for_huge_scores(cases) if x is huge else cases
        yield keeps_float32(f"F.{name}(a, 1)", "a = torch.ones(2, 3)")
    yield from cross_entropy_cases(rng, sample(rng, 1, 3), [2])
    yield from cross_entropy_cases(rng, sample(rng, 3, 4), [3, 0, 3])
    yield from cross_entropy_cases(rng, sample(rng, 3, 3), [1, 2, 0])
    yield from for_huge_scores(cross_entropy_cases(rng, huge, [2, 0]))
    yield keeps_float32("F.cross_entropy(a, torch.tensor([0, 1]))", "a = torch.ones(2, 3)")


def cross_entropy_cases(rng: Generator, scores: Sample, labels: list[int]) -> list[Case]:
    """Return the cases for the cross-entropy of some scores."""

    def formula(a: Node) -> Node:
        return mg.cross_entropy(a, np.array(labels))

    mistakes: dict[str, Formula] = {
        "the losses are summed, and not averaged.": lambda a: formula(a) * len(labels),
        "the minus sign is missing.": lambda a: -formula(a),
    }
    expression = f"F.cross_entropy(a, torch.tensor({labels}))"
    return operation(rng, expression, formula, {"a": scores}, mistakes=mistakes)


def for_huge_scores(cases: list[Case]) -> Cases:
    """Add to some cases the diagnosis for a result that isn't finite."""
    for case in cases:
        signs = {OVERFLOW: dict.fromkeys(case.expected, NOT_FINITE)}
        yield Case(f"{case.about} for huge scores", case.code, case.expected, signs)


@project.stage(
    "p2_no_grad",
    "Stepping outside the graph",
    minutes=25,
    names=["no_grad", "Tensor.detach", "Tensor.copy_"],
    hints=[
        "`no_grad` needs one flag that every op can see. When it is off, an op's result is a leaf "
        "that needs no gradient and remembers nothing.",
        "`contextlib.contextmanager` turns a generator into something for `with`. Save the flag, "
        "clear it, `yield`, and put the saved value back in a `finally`.",
        "Python turns `w -= x` into `w = w.__isub__(x)`. So change the array that `w` holds, and "
        "return `self`. If the flag is in another file, read it as `module.flag`: `from module "
        "import flag` takes a copy that never changes.",
    ],
)
def no_grad(rng: Generator) -> Cases:
    """`detach`, `no_grad` (nested, and after an error), updates in place, and memory."""
    x, z = sample(rng, 3), sample(rng, 3)
    start = f"a = {x.leaf}\n"
    expected = {"y": x.value, "y.requires_grad": False, "a.requires_grad": True}
    yield Case("`detach`", f"{start}y = a.detach()", expected)
    yield Case("`detach`", f"{start}(a * a.detach()).sum().backward()", {"a.grad": x.value})
    off = {"y.requires_grad": False, "a.requires_grad": True, "(a * 2).requires_grad": True}
    for expression in [
        *["a + a", "a * a", "a - a", "a / a", "a ** 2"],
        *(f"a.{name}()" for name in ["exp", "log", "tanh", "relu", "sum", "mean"]),
        *["a.amax(0)", "a[[1, 2]]", "a.reshape(1, 3) @ a.reshape(3, 1)"],
    ]:
        yield Case("`no_grad`", f"{start}with torch.no_grad():\n    y = {expression}", off)
    nested = f"{start}with torch.no_grad():\n    with torch.no_grad():\n        pass\n    y = a * 2"
    switched_on = "leaving a block turns recording on. It should go back to what it was before."
    signs: Mistakes = {switched_on: {"y.requires_grad": True}}
    yield Case("one `no_grad` inside another", nested, {"y.requires_grad": False}, signs)
    code = (
        f"{start}caught = False\ntry:\n    with torch.no_grad():\n        1 / 0\n"
        "except ZeroDivisionError:\n    caught = True"
    )
    left_off = "an error skips the line that turns recording back on. Put it in a `finally`."
    expected = {"caught": True, "(a * 2).requires_grad": True}
    signs = {left_off: {"(a * 2).requires_grad": False}}
    yield Case("an error inside `no_grad`", code, expected, signs)
    rebinds = "`-=` makes a new tensor, so whoever else holds the old one sees no change."
    updates = {f"a -= {z}": x.value - z.value, "a -= 0.5": x.value - 0.5, f"a.copy_({z})": z.value}
    for update, result in updates.items():
        code = f"{start}same = a\nwith torch.no_grad():\n    {update}"
        expected = {"same": result, "a is same": True, "a.requires_grad": True}
        signs = {rebinds: {"same": x.value, "a is same": False}}
        yield Case("an update in place", code, expected, signs)
    code = f"{start}b = {z}\nwith torch.no_grad():\n    a.copy_(b)\n    a -= 1"
    shared = "after `copy_` the two tensors share one array. Copy the numbers over."
    yield Case("`copy_`", code, {"b": z.value}, {shared: {"b": z.value - 1}})
    for update in ["a.copy_(torch.tensor(np.ones(3)))", "a -= torch.tensor(np.ones(3))"]:
        yield keeps_float32("a", f"{start}with torch.no_grad():\n    {update}")
    step = "(a * a).sum().backward()\nwith torch.no_grad():\n    a -= 0.1 * a.grad\na.grad = None"
    loop = f"{start}for _ in range(3):\n    " + step.replace("\n", "\n    ")
    yield Case("three steps of descent", loop, {"a": value_of(lambda a: a * 0.8**3, x.value)})
    large = "a = torch.ones(10_000, requires_grad=True)"
    yield frees_memory("the memory that training uses", large, step)
    yield frees_memory(
        "the memory that is used inside `no_grad`",
        f"{large}\ny = a",
        "with torch.no_grad():\n    y = y * a",
        "inside `no_grad`, results still remember their inputs, or are still put on a tape.",
    )
