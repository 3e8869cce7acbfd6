import math
import subprocess
import sys

import numpy as np
import pytest

import minigrad as mg

x, y = mg.Variable("x"), mg.Variable("y")


def test_a_graph_prints_as_a_program_with_each_shared_node_once():
    images = mg.Variable("images", (None, 3))
    h = mg.tanh(2 * images)
    assert str(mg.sum(h * h, axis=1)).splitlines() == [
        "v1 = 2 * images  # shape (None, 3)",
        "v2 = tanh(v1)  # shape (None, 3)",
        "v3 = v2 * v2  # shape (None, 3)",
        "v4 = sum(v3, axis=1)  # shape (None,)",
    ]


@pytest.mark.parametrize(
    "text",
    ["x - (y - 1)", "x - y - 1", "x / (y * 2)", "-x ** 2", "(-x) ** 2", "(x ** 2) ** 3",
     "x @ y + 1", "(x + y)[0, 1:]", "(x > 0) * y", "exp(-(x + y))", "(-2) ** x"],
)  # fmt: skip
def test_a_formula_has_just_the_brackets_that_python_needs(text):
    assert mg.formula(eval(text, {"x": x, "y": y, "exp": mg.exp})) == text


def test_two_leaves_of_one_name_print_differently():
    assert mg.formula(mg.Variable("a") - mg.Variable("a")) == "a - a_2"


def test_sixty_doublings_keep_a_short_name_and_a_short_formula():
    node = x
    for _ in range(60):
        node = node + node
    assert len(repr(node)) < 30 and len(mg.formula(node)) < 4000
    assert mg.Executor(mg.gradients(node, x)).run({x: 1.0}) == 2.0**60


def test_a_chain_of_100000_builds_prints_differentiates_and_runs():
    node = x
    for _ in range(100_000):
        node = node + 1
    assert str(node).endswith("v100000 = v99999 + 1")
    assert mg.formula(node).count("+") == 100_000
    assert mg.Executor([node, mg.gradients(node, x)]).run({x: 0.0}) == [100_000, 1]


@pytest.mark.parametrize("left", [np.ones(2), np.float32(2), [1.0, 2.0]])
def test_an_array_on_the_left_makes_one_node(left):
    for node in [left * x, left + x, left - x, left / x, left**x, left < x]:
        assert isinstance(node, mg.Node)
    assert isinstance(np.ones(2) @ x, mg.Node)


def test_a_constant_keeps_its_value_when_the_array_changes():
    array = np.ones(2)
    node = mg.constant(array) * 1
    array[:] = 5
    assert mg.Executor(node).run().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda: np.exp(x), r"mg\.exp"),
        (lambda: np.sum(x), r"mg\.exp"),
        (lambda: np.exp(mg.nn.Parameter(1.0)), r"\.data"),
        (lambda: math.exp(x), r"mg\.exp"),
        (lambda: 1 if x > 0 else 0, r"mg\.where"),
        (lambda: mg.where(x == 0, 1, 2), r"mg\.equal"),
        (lambda: list(x), r"\[node\]"),
        (lambda: mg.Variable(np.ones(2)), r"mg\.constant"),
        (lambda: x + "1", "real number"),
        (lambda: mg.gradients(np.ones(2), [x]), "not from arrays"),
        (lambda: mg.Executor([np.ones(2)]), "Expected a node"),
    ],
)
def test_a_beginners_slip_gets_advice(slip, advice):
    with pytest.raises(TypeError, match=advice):
        slip()


def test_a_method_that_nodes_lack_points_to_one_that_they_have():
    with pytest.raises(AttributeError, match=r"node\.reshape\(shape"):
        x.view(2, 3)


@pytest.mark.parametrize(
    "build",
    [
        lambda a, b: a + b,
        lambda a, b: a @ b,
        lambda a, b: mg.concatenate([a, b]),
        lambda a, b: mg.reshape(a, (4, -1)),
        lambda a, b: mg.sum(a, axis=2),
        lambda a, b: mg.transpose(a, (0, 0)),
        lambda a, b: mg.broadcast_to(a, (1, 3)),
        lambda a, b: a[2],
        lambda a, b: a[0, 0, 0],
        lambda a, b: mg.max_pool2d(a, 2),
        lambda a, b: mg.cross_entropy(b, a),
    ],
)
def test_a_shape_error_comes_at_once_if_it_can_and_otherwise_names_the_line(build):
    with pytest.raises(mg.ShapeError, match=r"\(2, 3\)"):
        build(mg.Variable("a", (2, 3)), mg.Variable("b", (4, 5)))
    node, feeds = build(x, y), {x: np.ones((2, 3)), y: np.ones((4, 5))}
    for run in [mg.Executor(node).run, lambda feeds: mg.prepare(node, feeds)]:
        with pytest.raises(mg.ShapeError, match=r"(?s)\(2, 3\).*test_graph\.py.*lambda a, b"):
            run(feeds)


def test_importing_minigrad_loads_nothing_heavy():
    code = "import sys, minigrad; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8").split()
    heavy = {"matplotlib", "IPython", "pytest", "PIL", "pooch", "tqdm", "minigrad.course"}
    assert "numpy" in loaded and heavy.isdisjoint(loaded)


def test_an_op_with_a_symbol_may_need_an_argument():
    class Remainder(mg.Op):
        symbol = "%"

        def __init__(self, sign):
            self.sign = sign

    assert mg.formula(Remainder(1)(mg.Variable("a"), 2)) == "a % 2"


def test_a_misshapen_seed_is_called_a_seed():
    x = mg.Variable("x", (3,))
    with pytest.raises(mg.ShapeError, match=r"A seed needs the shape of the output, \(3,\)"):
        mg.gradients(x * 2, x, seed=[1.0, 2.0])


def test_a_negative_base_is_printed_in_brackets():
    assert str(mg.constant(-2) ** 2) == "v1 = (-2) ** 2"
    assert mg.formula((-2) ** x) == "(-2) ** x"


def test_sizes_and_positions_may_come_as_arrays():
    six = mg.Variable("six", (6,))
    assert mg.reshape(six, np.array([2, 3])).shape == (2, 3)
    assert mg.broadcast_to(six, np.array([2, 6])).shape == (2, 6)
    assert [piece.shape for piece in mg.split(six, np.array([1, 4]))] == [(1,), (3,), (2,)]
