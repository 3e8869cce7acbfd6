"""A stepper through the forward and the backward pass of a small graph."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any

import ipywidgets
import numpy as np

from minigrad import rng
from minigrad.autodiff import add_up, contributions, gradients
from minigrad.context import looking
from minigrad.executor import Executor, Feeds
from minigrad.graph import Array, Constant, Node, short_names, statement, toposort
from minigrad.ops import ones_like
from minigrad.show.diagram import Diagram
from minigrad.show.graph_diagram import brief, graph_diagram
from minigrad.show.widgets.dashboard import Dashboard, button

MOST_NODES = 60


@dataclass
class Frame:
    """One moment of a pass: a sentence about it, and what is known by then."""

    caption: str
    values: Mapping[Node, Array]
    grads: Mapping[Node, Array] = field(default_factory=dict)
    marks: Mapping[Node, str] = field(default_factory=dict)


@dataclass
class Visit:
    """One node's turn in a backward pass. `totals` is what each node has received by its end."""

    node: Node
    sent: list[tuple[Node, Node]]
    totals: dict[Node, Node]
    too_late: list[Node]


def visits(order: list[Node], seed: Node, wrong_order: bool) -> Iterator[Visit]:
    """Give each computed node that receives a gradient one turn to pass it on.

    Of those that have received something, the right one to take is the latest in `order`, since
    none of its users is still to come. The wrong order takes the earliest, which doesn't wait.
    """
    totals = {order[-1]: seed}
    done: set[Node] = set()
    while waiting := [n for n in order if n in totals and n.op is not None and n not in done]:
        node = waiting[0 if wrong_order else -1]
        done.add(node)
        sent = [p for p in contributions(node, totals[node]) if not isinstance(p[0], Constant)]
        for source, share in sent:
            totals[source] = add_up([totals[source], share]) if source in totals else share
        yield Visit(node, sent, dict(totals), [source for source, _ in sent if source in done])


class Trace:
    """Every frame of one graph's two passes, computed by whatever code is installed."""

    def __init__(self, order: list[Node], feeds: Feeds | None, wrong_order: bool) -> None:
        self.order, self.names, self.output = order, short_names(order), order[-1]
        self.seed = ones_like(self.output)
        self.visits = list(visits(order, self.seed, wrong_order))
        varying = [node for node in order if not isinstance(node, Constant)]
        self.truth = dict(zip(varying, gradients(self.output, varying), strict=True))
        wanted = [*order, self.seed, *self.truth.values()]
        for visit in self.visits:
            wanted += [*visit.totals.values(), *(share for _, share in visit.sent)]
        # Rewinding lets two steppers on one graph meet the same dropout.
        self.values = looking(rng.rewinding()(Executor(wanted).values))(feeds)
        self.frames = [*self.forward(), *self.backward()]
        self.frames.append(self.verdict(self.frames[-1].grads))

    def forward(self) -> Iterator[Frame]:
        """Yield the frames in which values appear."""
        known = {node: self.values[node] for node in self.order if node.op is None}
        yield Frame("At the start, only the leaves have values.", known)
        for node in self.order:
            if node.op is not None:
                known = known | {node: self.values[node]}
                caption = f"Forward: {statement(node, self.names)} = {brief(known[node])}"
                yield Frame(caption, known, marks={node: "active"})

    def backward(self) -> Iterator[Frame]:
        """Yield the frames in which gradients arrive."""
        caption = f"Backward: the output, {self.names[self.output]}, starts with a gradient of 1."
        grads = {self.output: self.values[self.seed]}
        yield Frame(caption, self.values, grads, {self.output: "active"})
        for visit in self.visits:
            grads = {node: self.values[total] for node, total in visit.totals.items()}
            sent = [f"{brief(self.values[share])} to {self.names[n]}" for n, share in visit.sent]
            caption = (
                f"Backward: {self.names[visit.node]} has the gradient {brief(grads[visit.node])}, "
                f"and sends {' and '.join(sent) or 'nothing'}."
            )
            if late := " and ".join(dict.fromkeys(self.names[node] for node in visit.too_late)):
                caption += f" Too late: {late} went already."
            marks = dict.fromkeys(visit.too_late, "wrong") | {visit.node: "active"}
            yield Frame(caption, self.values, grads, marks)

    def verdict(self, grads: Mapping[Node, Array]) -> Frame:
        """Return the last frame, which holds the gradients up against those of `mg.gradients`."""
        truth = {node: self.values[self.truth[node]] for node in grads if node in self.truth}
        wrong = [
            node
            for node in self.order
            if node in truth and not np.allclose(grads[node], truth[node], 1e-4, equal_nan=True)
        ]
        caption = "Done. Every gradient agrees with mg.gradients."
        if wrong:
            name, found, right = self.names[wrong[0]], grads[wrong[0]], truth[wrong[0]]
            caption = f"Wrong: the gradient of {name} is {brief(found)}, not {brief(right)}."
        return Frame(caption, self.values, grads, dict.fromkeys(wrong, "wrong"))


def steady_pictures(order: list[Node], frames: list[Frame]) -> list[Diagram]:
    """Picture each frame with every box at its largest, so that nothing moves between them."""
    drawn = [graph_diagram(order, f.values, f.grads, f.marks).boxes for f in frames]
    for versions in zip(*drawn, strict=True):
        height = max(len(box.lines) for box in versions)
        width = max(len(line) for box in versions for line in box.lines)
        for box in versions:
            box.lines = [line.ljust(width) for line in [*box.lines, *[""] * height][:height]]
    return [Diagram(boxes) for boxes in drawn]


class Stepper(Dashboard):
    """Steps through a graph, one node at a time: values forwards, then gradients backwards.

    With `wrong_order`, a node passes its gradient on as soon as it has received anything.
    `step` is the frame to open at; -1 is the last.
    """

    def __init__(
        self, output: Node, feed_dict: Feeds | None = None, wrong_order: bool = False, step: int = 0
    ) -> None:
        if not isinstance(output, Node):
            raise TypeError(f"A stepper needs one node, but got {type(output).__name__}.")
        order = toposort([output])
        if len(order) > MOST_NODES:
            raise ValueError(f"This graph has {len(order)} nodes. A stepper holds {MOST_NODES}.")
        right, wrong = (Trace(order, feed_dict, flag).frames for flag in (False, True))
        # Both orders visit the same nodes, so the two traces are equally long.
        self.frames, count = [*right, *wrong], len(right)
        if not -count <= step < count:
            raise ValueError(f"This graph has the steps 0 to {count - 1}, and no step {step}.")
        self.pictures = steady_pictures(order, self.frames)

        self.step = ipywidgets.IntSlider(step % count, max=count - 1, description="Step")
        self.wrong_order = ipywidgets.Checkbox(wrong_order, description="Wrong order", indent=False)
        self.back = button("Back", lambda: self.move(-1))
        self.next = button("Next", lambda: self.move(1))
        self.caption, self.picture = ipywidgets.HTML(), ipywidgets.HTML()
        for control in (self.step, self.wrong_order):
            control.observe(self.redraw, "value")
        self.redraw()
        controls = ipywidgets.HBox([self.back, self.next, self.step, self.wrong_order])
        super().__init__([controls, self.caption, self.picture])

    @property
    def position(self) -> int:
        """Where the frame on show stands in `frames`."""
        return int(self.step.value + self.wrong_order.value * (self.step.max + 1))

    def move(self, steps: int) -> None:
        """Go forwards or backwards, stopping at either end."""
        self.step.value += steps

    def redraw(self, change: Any = None) -> None:
        """Show the frame that the controls have chosen."""
        self.caption.value = escape(self.frames[self.position].caption)
        self.picture.value = self.pictures[self.position].svg
        self.back.disabled = self.step.value == 0
        self.next.disabled = self.step.value == self.step.max

    def still(self) -> str:
        return self.pictures[self.position].svg
