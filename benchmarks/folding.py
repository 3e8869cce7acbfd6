"""The time to turn a model into source, beside `torch.fx`, which traces and writes it flat."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

import minigrad as mg
from benchmarks.reporting import median_seconds, print_table
from minigrad import nn
from minigrad.graph import toposort

NODES_IN_A_BLOCK = 10


class Residual(nn.Module):
    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(4, hidden), nn.Linear(hidden, 4)

    def forward(self, x: mg.Node) -> mg.Node:
        return x + self.down(mg.relu(self.up(x)))


def measure(nodes: int) -> list[object]:
    """Time both on one model. PyTorch gets the edition that `to_source` writes for it."""
    import torch.fx

    model = nn.Sequential(*(Residual(2 + n % 7) for n in range(nodes // NODES_IN_A_BLOCK)))
    example = np.ones((2, 4), np.float32)
    twin = mg.to_source(model, example, "torch").build()
    size = len(toposort([model(mg.Variable("x"))]))
    ours = median_seconds(lambda: mg.to_source(model, example))
    theirs = median_seconds(lambda: torch.fx.symbolic_trace(twin).code)
    return [size, ours, 1e6 * ours / size, theirs]


def main(sizes: Sequence[int] = (2_000, 6_000, 20_000)) -> None:
    header = ["nodes", "to_source (s)", "µs a node", "torch.fx, without folding (s)"]
    print_table("From a model to source", header, map(measure, sizes))


if __name__ == "__main__":
    main()
