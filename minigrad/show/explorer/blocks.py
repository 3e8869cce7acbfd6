"""Grouping a model's layers into blocks, each short enough to show in one row."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from minigrad.show.explorer.layers import Layer
from minigrad.show.explorer.probe import Probe

MOST_LAYERS = 20  # in a module that is kept whole
ROW = 14  # layers, where the cut is free to fall anywhere


class Block(NamedTuple):
    """A run of layers, most or all of which are inside the module called `name`."""

    name: str
    layers: list[Layer]


def into_blocks(probe: Probe) -> list[Block]:
    """Cut a model where its modules end. A stray layer or two joins the block before.

    The layers after the last maps, if the model has any, make the head.
    """
    layers = probe.layers
    if len(layers) <= ROW:
        return [Block("", layers)]
    spatial = [n for n, layer in enumerate(layers) if probe.maps(layer)[0].size > 1]
    end = spatial[-1] + 1 if spatial else 0
    blocks: list[Block] = []
    for name, run in split(layers[:end], []):
        if blocks and len(run) <= 2 and len(blocks[-1].layers + run) <= MOST_LAYERS:
            blocks[-1].layers.extend(run)
        else:
            blocks.append(Block(name or (run[0].name if blocks else "stem"), run))
    return blocks + [Block(name or "head", run) for name, run in split(layers[end:], [])]


def split(layers: list[Layer], path: list[str]) -> Iterator[Block]:
    """Open the module at `path`, if it is too long or is only a stage of other blocks."""

    def child(layer: Layer) -> list[str]:
        return layer.name.split(".")[:-1][len(path) : len(path) + 1]

    runs = [(name, list(run)) for name, run in itertools.groupby(layers, child)]
    is_stage = len(runs) > 1 and all(name and len(run) > 3 for name, run in runs)
    if 0 < len(layers) <= (MOST_LAYERS if path else ROW) and not is_stage:
        yield Block(".".join(path), list(layers))
        return
    for name, run in runs:
        if name:
            yield from split(run, path + name)
        else:
            length = math.ceil(len(run) / math.ceil(len(run) / ROW))
            for start in range(0, len(run), length):
                yield Block(".".join(path), run[start : start + length])
