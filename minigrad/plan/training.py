"""The loss and the gradients of a newly traced graph, through a cached program."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from minigrad.autodiff import reached_gradients
from minigrad.executor import Updates
from minigrad.graph import Array, Node, toposort
from minigrad.ops import ones_like
from minigrad.plan.cache import Programs, run_traced, structure
from minigrad.plan.program import Program
from minigrad.plan.rewriting import is_unknown
from minigrad.plan.simplify import tidy
from minigrad.shapes import is_known


class Outcome(NamedTuple):
    """A loss, its gradients in buffers that the next run reuses, and the run's updates."""

    loss: float
    grads: dict[Any, Array]
    updates: Updates

    def is_finite(self) -> bool:
        """Tell whether there is no NaN or infinity. A finite sum of squares shows that soonest."""
        grads = self.grads.values()
        return math.isfinite(self.loss) and (
            all(map(math.isfinite, map(np.vdot, grads, grads)))
            or all(np.isfinite(grad).all() for grad in grads)
        )


def loss_and_gradients(programs: Programs, loss: Node, feeds: Mapping[Node, Array]) -> Outcome:
    """Compute a loss, and the gradient of each leaf that has `requires_grad` and is reached."""
    shape, _, leaves = structure([loss], feeds)
    nodes = list(leaves)
    learns = tuple([getattr(node, "requires_grad", False) for node in nodes])
    program = programs.take((shape, learns))
    if program is None:
        grads, outputs = differentiate(loss)
        order = toposort(outputs)
        if any(node.op and (is_unknown(node.op) or not is_known(node.shape)) for node in order):
            # A user's rule may build another graph next time, so it is asked at every step.
            results, updates = run_traced(programs, outputs, feeds)
            return Outcome(results[0].item(), dict(zip(grads, results[1:], strict=False)), updates)
        program = Program(order, outputs, leaves)
        position = {node: n for n, node in enumerate(nodes)}
        program.learners = [position[node] for node in grads]
    value, *buffers = program.run(list(leaves.values()))
    programs.put((shape, learns), program)
    learners = [nodes[position] for position in program.learners]
    return Outcome(value.item(), dict(zip(learners, buffers, strict=False)), program.updates())


def differentiate(loss: Node) -> tuple[list[Node], list[Node]]:
    """Return the leaves that get a gradient, and the nodes for the loss, for those and its commits.

    The last layer comes first, which is the order that lets values go soonest.
    """
    loss, *commits = tidy(loss)
    sources = [node for node in toposort([loss]) if getattr(node, "requires_grad", False)]
    found = reached_gradients(loss, sources, ones_like(loss))
    reached = [node for node in reversed(sources) if node in found]
    return reached, [loss, *(found[node] for node in reached), *commits]
