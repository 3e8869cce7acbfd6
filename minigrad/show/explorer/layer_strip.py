"""The top of the explorer's picture: a model's blocks, and the layers of the chosen block."""

from __future__ import annotations

import itertools
import re

import numpy as np

from minigrad.graph import Array
from minigrad.show.explorer.blocks import Block, into_blocks
from minigrad.show.explorer.layers import Layer
from minigrad.show.explorer.probe import Probe
from minigrad.show.explorer.view import View
from minigrad.show.surface import FAINT, INK, ORANGE, PALE, Box, Surface, font
from minigrad.show.tiles import Scale, mosaic

BLOCK_ROW, TINT = 42, "#f2f4f7"


def dimensions(shape: tuple[int, ...]) -> str:
    """Write a shape with multiplication signs."""
    return "×".join(map(str, shape)) or "1"


def shorten(path: str, room: int) -> str:
    """Drop the outer modules from a path until it fits in `room` pixels, at the strip's size."""
    while "." in path and font(9, False).getlength(path) > room - 2:
        path = path.partition(".")[2]
    return path


def paint_strip(surface: Surface, view: View, area: Box) -> None:
    """Show every layer of a small model. Of a large one, show the blocks, and open one of them."""
    blocks = view.probe.cached("blocks", None, lambda: into_blocks(view.probe))
    chosen = next(
        block for block in blocks if any(each.name == view.layer for each in block.layers)
    )
    if len(blocks) > 1:
        paint_blocks(surface, view, area, blocks, chosen)
        area = area._replace(top=area.top + BLOCK_ROW, height=area.height - BLOCK_ROW)
        surface.fill(area, TINT)
    pitch, is_roomy = min(area.width // len(chosen.layers), 110), len(blocks) == 1
    side = min(area.height - (40 if is_roomy else 27), pitch - 6)
    for number, layer in enumerate(chosen.layers):
        middle = area.left + number * pitch + pitch // 2
        box = Box(middle - side // 2, area.top + area.height - side - 13, side, side)
        paint_thumbnail(surface, view.probe, layer, box)
        surface.outline(box, *((ORANGE, 2) if layer.name == view.layer else (PALE, 1)))
        surface.mark(Box(middle - pitch // 2, area.top, pitch, area.height), "layer", layer.name)
        name = layer.name.removeprefix(f"{chosen.name}.")
        is_numbered = name.rpartition(".")[2].isdigit()
        label = shorten(f"{name} {layer.kind}" if is_numbered else name, pitch)
        lines = [name, layer.kind] if is_roomy else [label]
        for row, text in enumerate(lines):
            size = 10 if is_roomy and pitch > 70 else 9
            surface.write(middle, area.top + 12 * row, text, INK, size, room=pitch - 2, align=0.5)
        shape = dimensions(view.probe.shape(layer))
        if font(9, False).getlength(shape) > pitch:
            shape = re.sub(r"×(\d+)×\1$", r"×\1²", shape)
        surface.write(middle, box.top + side + 1, shape, FAINT, 9, room=pitch, align=0.5)


def paint_blocks(
    surface: Surface, view: View, area: Box, blocks: list[Block], chosen: Block
) -> None:
    """Show what each block gives. Blocks of one stage, and of one size, share a label."""
    pitch = min(area.width / len(blocks), 110)

    def stage(block: Block) -> tuple[str, str]:
        size = view.probe.maps(block.layers[-1]).shape[1:]
        name = block.name if pitch >= 70 else block.name.rpartition(".")[0] or block.name
        return name, f", {dimensions(size)}" if size != (1, 1) else ""

    left, side = float(area.left), max(min(int(pitch) - 3, 24), 1)
    for (name, size), run in itertools.groupby(blocks, stage):
        members = list(run)
        room = int(pitch * len(members)) - 4
        if room > 20:
            label = shorten(name if len(members) > 1 else members[0].name, room)
            label += size if font(9, False).getlength(label + size) <= room else ""
            surface.write(left + 2, area.top - 2, label, FAINT, 9, room=room)
        surface.fill(Box(round(left) + 2, area.top + 10, max(room, 1), 1), FAINT)
        for block in members:
            cell = Box(round(left), area.top + 12, max(round(pitch), 1), BLOCK_ROW - 12)
            box = Box(cell.left + (cell.width - side) // 2, area.top + 14, side, side)
            if block is chosen:
                surface.fill(cell, TINT)
                surface.outline(box)
            paint_thumbnail(surface, view.probe, block.layers[-1], box)
            attention = [
                each for each in block.layers if each.is_attention and view.mode == "attention"
            ]
            surface.mark(cell, "layer", (attention or block.layers)[-1].name)
            left += pitch


def paint_thumbnail(surface: Surface, probe: Probe, layer: Layer, box: Box) -> None:
    """Sum a layer up: by its first channels if there is room, or else by its mean activity."""

    def colours() -> Array:
        maps = probe.maps(layer)
        if maps[0].size > 1:
            skip = max(min(maps.shape[1:]) // box.width, 1)
            maps = maps[:, ::skip, ::skip]
            if box.width > 40:
                maps = maps[:4]
            else:
                maps = np.abs(maps).mean(axis=0, keepdims=True)
                low, high = np.quantile(maps, [0.04, 0.96])
                maps = maps.clip(low, high) - low
        return mosaic(Scale.of(maps).paint(maps[:1024]))

    surface.place(box, probe.cached(f"thumbnail of {layer.name}, {box.width}", None, colours))
