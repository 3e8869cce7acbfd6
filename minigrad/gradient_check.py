"""`gradcheck`: finding the op whose gradient rule is wrong.

Checking a whole graph's gradient can only say that something is amiss. So each node is taken out
of the graph and checked by itself, on the values that it really receives.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from minigrad import rng
from minigrad.autodiff import contributions
from minigrad.context import looking
from minigrad.diagnostics import whereabouts
from minigrad.executor import Executor, Feeds, compute, read_only, resolve_feeds
from minigrad.graph import (
    Array,
    Constant,
    Node,
    Variable,
    as_nodes,
    short_names,
    statement,
    toposort,
)
from minigrad.ops.effects import Commit, Identity, StopGradient, Tap
from minigrad.precision import FLOAT64
from minigrad.shapes import ShapeError

MOST_LISTED = 5
STEP = 1e-6
SIDESTEP = 1e-2  # how far to move from a kink, to try again where there is a slope
MOST_ELEMENTS = 32  # a larger input is nudged along a few random directions instead
DIRECTIONS = 4

Index = tuple[int, ...] | None  # one element of an input, or None for a random direction


@dataclass(repr=False)
class Report:
    """What `gradcheck` found. It is true if every rule was measured and found right.

    `faults` says what is wrong at each node with a wrong rule, in the order of the program.
    At the nodes in `unmeasured` there was no slope to compare with, as when all values are NaN.
    """

    order: list[Node]
    checked: list[Node] = field(default_factory=list)
    faults: dict[Node, str] = field(default_factory=dict)
    unmeasured: list[Node] = field(default_factory=list)

    @property
    def culprit(self) -> Node | None:
        """The first node whose rule is wrong, if there is one."""
        return next(iter(self.faults), None)

    def __bool__(self) -> bool:
        return not self.faults and not self.unmeasured

    def __repr__(self) -> str:
        if self:
            count = len(self.checked)
            return f"Every gradient rule is right ({count} node{'s' * (count != 1)} checked)."
        names, lines = short_names(self.order), []

        def listed(nodes: list[Node]) -> str:
            first = ", ".join(f"{names[node]} ({node.name})" for node in nodes[:MOST_LISTED])
            return first + f" and {len(nodes) - MOST_LISTED} more" * (len(nodes) > MOST_LISTED)

        if (node := self.culprit) is not None:
            lines += [f"The rule of {type(node.op).__name__} is wrong at {statement(node, names)}."]
            lines += [self.faults[node], whereabouts(node)]
        if len(self.faults) > 1:
            lines.append(f"Also wrong: {listed(list(self.faults)[1:])}.")
        if self.unmeasured:
            lines.append(
                f"No slope could be measured at {listed(self.unmeasured)}: the values there are "
                "not finite, or change erratically. Try other feeds."
            )
        return "\n".join(lines)


@looking
def gradcheck(
    output: Node,
    feed_dict: Feeds | None = None,
    inputs: Node | Iterable[Node] | None = None,
    tolerance: float = 1e-4,
) -> Report:
    """Compare every rule behind the gradient of `output` with finite differences, in float64.

    `inputs` are the nodes whose gradients matter: by default, all that are fed or are parameters.
    `tolerance` is relative. A rule is not blamed for its choice at a kink, nor `stop_gradient`
    for stopping a gradient. Weights, statistics and the random generator stay as they were.

    >>> import minigrad as mg
    >>> class Cube(mg.Op):
    ...     def forward(self, x):
    ...         return x**3
    ...     def backward(self, grad, x):
    ...         return (grad * x**2,)
    >>> x = mg.Variable("x")
    >>> gradcheck(mg.sin(x) * x, {x: 2.0})
    Every gradient rule is right (2 nodes checked).
    >>> gradcheck(mg.sin(Cube()(x)) * x, {x: 2.0}).culprit
    <Node cube>
    """
    if not isinstance(output, Node):
        raise TypeError(
            f"gradcheck needs one node, but got {type(output).__name__}. "
            "Build the output from mg.Variable nodes, and give their values as feeds."
        )
    if not 0 < tolerance < 1:
        raise ValueError(f"tolerance is relative, between 0 and 1, so it can't be {tolerance}.")
    report = Report(toposort([output]))
    fed = resolve_feeds(report.order, {} if feed_dict is None else feed_dict)
    with np.errstate(all="ignore"):
        values = Executor(output).values(feed_dict)
        sources = sources_among(values, fed, inputs)
        varying = moved_by(values, sources)
        reached = {output}
        for node in reversed(values):
            if node in reached and node in varying and node not in fed:
                reached.update(check_node(node, values, varying, tolerance, report))
    report.checked.reverse()
    report.unmeasured.reverse()
    report.faults = dict(reversed(report.faults.items()))
    return report


def sources_among(
    nodes: Mapping[Node, Array], fed: Mapping[Node, Array], inputs: Node | Iterable[Node] | None
) -> list[Node]:
    """Return the nodes whose gradients are to be checked."""
    if inputs is None:
        return [n for n in nodes if n in fed or (n.op is None and not isinstance(n, Constant))]
    sources = as_nodes(inputs)
    for node in sources:
        if node not in nodes:
            raise ValueError(f"The output doesn't use {node!r}, so there is no rule to check.")
    return sources


def moved_by(order: Iterable[Node], sources: list[Node]) -> set[Node]:
    """Return the sources and all that is computed from them, except through `stop_gradient`."""
    moved = set(sources)
    for node in order:
        if not isinstance(node.op, StopGradient) and not moved.isdisjoint(node.inputs):
            moved.add(node)
    return moved


def check_node(
    node: Node, values: Mapping[Node, Array], varying: set[Node], tolerance: float, report: Report
) -> list[Node]:
    """Enter one node in the report, and return the inputs that it passes a gradient to."""
    if varying.isdisjoint(node.inputs):
        return []
    if isinstance(node.op, Tap | Commit) or (isinstance(node.op, Identity) and node.op.pure):
        # These compute nothing, and running them again would call the user's hooks again.
        return [node.inputs[0]]
    report.checked.append(node)
    try:
        alone = IsolatedNode(node, values, varying)
        for position in filter(alone.can_nudge, range(len(node.inputs))):
            x = alone.arrays[position].astype(FLOAT64)
            found = alone.differences(position, tolerance).compare(x)
            if found.mismatch:
                report.faults[node] = alone.explain(position, found.mismatch)
                break
            if found.unseen and not found.seen and node not in report.unmeasured[-1:]:
                report.unmeasured.append(node)
    except Exception as error:
        report.faults[node] = f"Trying it raised {type(error).__name__}: {error}"
        return list(node.inputs)
    return [source for p, source in enumerate(node.inputs) if alone.passes_gradient(p)]


class IsolatedNode:
    """A copy of one node, cut off from its graph, with the values that its inputs had there."""

    def __init__(self, node: Node, values: Mapping[Node, Array], varying: set[Node]) -> None:
        self.op, self.result_shape = node.op, values[node].shape
        arrays = [values[source] for source in node.inputs]
        self.arrays = [a.astype(FLOAT64) if a.dtype.kind == "f" else a for a in arrays]
        self.varies = [source in varying for source in node.inputs]
        self.inputs = [
            source
            if isinstance(source, Constant) and source not in varying
            else Variable(source.name, source.shape)
            for source in node.inputs
        ]
        self.node, self.grad = Node(node.op, self.inputs), Variable("grad", node.shape)
        self.contributions = dict(contributions(self.node, self.grad))

    def passes_gradient(self, position: int) -> bool:
        """Tell whether the rule gives this input a gradient, and it isn't a label or an index."""
        is_label = position in self.op.discrete and self.arrays[position].dtype.kind != "f"
        return self.inputs[position] in self.contributions and not is_label

    def can_nudge(self, position: int) -> bool:
        """Tell whether this input has a slope to check. Integers may go without a gradient."""
        array = self.arrays[position]
        if not self.varies[position] or not array.size or position in self.op.shape_only:
            return False
        return array.dtype.kind == "f" or self.passes_gradient(position)

    def differences(self, position: int, tolerance: float) -> FiniteDifferences:
        """Return the op and its rule as functions of one input, with the others held still."""
        contribution = self.contributions.get(self.inputs[position])
        executor = None if contribution is None else Executor(contribution)

        def arrays_with(x: Array) -> list[Array]:
            arrays = [*self.arrays[:position], np.asarray(x), *self.arrays[position + 1 :]]
            return [read_only(array) for array in arrays]

        def forward(x: Array) -> Array:
            try:
                with rng.rewinding():
                    return compute(self.node, arrays_with(x), FLOAT64).astype(FLOAT64)
            except (ValueError, ArithmeticError, AssertionError):
                # The op refuses a value that was nudged out of its domain: no fault of its rule.
                return np.full(self.result_shape, np.nan)

        def rule(x: Array, grad: Array) -> Array:
            if executor is None:
                return np.zeros_like(x)
            feeds = dict(zip([self.grad, *self.inputs], [grad, *arrays_with(x)], strict=True))
            with rng.rewinding():
                result: Array = executor.run(feeds)
            if result.shape != x.shape:
                raise ShapeError(
                    f"input {position + 1} has shape {x.shape}, "
                    f"but its gradient has shape {result.shape}."
                )
            return result

        return FiniteDifferences(forward, rule, tolerance, np.random.default_rng(position))

    def explain(self, position: int, mismatch: Mismatch) -> str:
        """Put a mismatch into words."""
        which = "its input" if len(self.inputs) == 1 else f"input {position + 1}"
        if self.inputs[position] not in self.contributions:
            return (
                f"It gives None for {which}, on which the result depends. If that is meant, "
                "pass that input through mg.stop_gradient, or leave it out of `inputs`."
            )
        if mismatch.index is None:
            which = f"a random direction of {which}"
        elif mismatch.index:
            which = f"element {list(mismatch.index)} of {which}"
        claimed, measured = mismatch.claimed, mismatch.measured
        ratio = f" The ratio is {claimed / measured:.4g}." if claimed and measured else ""
        return (
            f"For {which} and a random `grad`, it gives {claimed:.5g}, "
            f"where finite differences give {measured:.5g}.{ratio}"
        )


@dataclass
class Mismatch:
    """A slope that the rule got wrong."""

    index: Index
    claimed: float
    measured: float


@dataclass
class Comparison:
    """What nudging an input found, with a count of the slopes that could and couldn't be seen."""

    mismatch: Mismatch | None = None
    seen: int = 0
    unseen: int = 0


@dataclass
class FiniteDifferences:
    """An op seen from one input: `forward(x)` is its result, `rule(x, grad)` x's gradient."""

    forward: Callable[[Array], Array]
    rule: Callable[[Array, Array], Array]
    tolerance: float
    rng: np.random.Generator

    def compare(self, x: Array) -> Comparison:
        """Try the rule at `x`. If there may be a kink at `x`, let a point beside it decide."""
        here = self.compare_at(x)
        if here.mismatch is None and not here.unseen:
            return here
        if here.mismatch and not np.isfinite(here.mismatch.claimed):
            return here
        aside = SIDESTEP * self.rng.uniform(0.5, 1, x.shape)
        for point in (x + aside, x - aside):
            nearby = self.compare_at(np.asarray(point))
            if nearby.mismatch:
                return here if here.mismatch else nearby
            if nearby.seen:
                return nearby
        return here

    def compare_at(self, x: Array) -> Comparison:
        """Nudge `x` in each direction in turn, until the rule disagrees with what happens."""
        found, centre = Comparison(), self.forward(x)
        weights = self.rng.uniform(0.5, 1.5, centre.shape)
        # A step must be large enough to survive being added to x.
        step = STEP * np.sqrt(max(1, np.median(np.abs(np.where(np.isfinite(x), x, 0)))))
        for index, direction in self.directions(x.shape):
            results = [
                self.forward(x + n * step * direction) if n else centre for n in range(-2, 3)
            ]
            slopes, doubts, smooth = read_slopes(np.array(results), step)
            found.seen += int(smooth.sum())
            found.unseen += int((~smooth).sum())
            # Results with no slope get no gradient, so what the rule makes of them can't matter.
            grad = weights * smooth
            terms = (self.rule(x, grad) * direction)[direction != 0]
            if not smooth.all():
                terms = terms[np.isfinite(terms)]
            claimed, measured = float(terms.sum()), float(np.sum(grad * slopes))
            allowed = self.tolerance * length(grad * slopes) + 4 * length(grad * doubts)
            if not abs(claimed - measured) <= allowed + 1e-9:
                found.mismatch = Mismatch(index, claimed, measured)
                break
        return found

    def directions(self, shape: tuple[int, ...]) -> Iterator[tuple[Index, Array]]:
        """Yield a nudge for each element of a small input, or a few of the whole of a large one."""
        if np.prod(shape) > MOST_ELEMENTS:
            for _ in range(DIRECTIONS):
                yield None, self.rng.normal(size=shape)
        else:
            for index in np.ndindex(shape):
                direction = np.zeros(shape)
                direction[index] = 1
                yield index, direction


def read_slopes(results: Array, step: float) -> tuple[Array, Array, Array]:
    """From an op's results at five points in a row, return its slopes at the middle one.

    With them come how far each may be out, and whether it exists at all. At a kink, a jump or
    the edge of the op's domain, the four stretches between the points disagree.
    """
    stretches = np.diff(results, axis=0) / step
    slopes, spread = (stretches[1] + stretches[2]) / 2, np.ptp(stretches, axis=0)
    smooth = np.isfinite(spread) & (spread <= 1e-2 * np.abs(slopes) + 1e-4)
    rounding = np.finfo(np.float64).eps * np.abs(results[2]) / step
    return np.where(smooth, slopes, 0), np.where(smooth, spread + rounding, 0), np.asarray(smooth)


def length(array: Array) -> float:
    """Return the root of the sum of squares: the likely size of a sum with random signs."""
    return float(np.linalg.norm(np.ravel(array)))
