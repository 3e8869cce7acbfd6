"""The explorer's picture: the layers along the top, and the input, a layer and a pixel below."""

from __future__ import annotations

import math

import numpy as np
from PIL import Image

from minigrad.graph import Array
from minigrad.show.explorer.arithmetic import Working, working_of
from minigrad.show.explorer.fields import field_of
from minigrad.show.explorer.panels import MIDDLE, dimensions, paint_middle, shown_maps
from minigrad.show.explorer.ranking import strongest
from minigrad.show.explorer.view import View
from minigrad.show.surface import BLUE, FAINT, INK, ORANGE, PALE, Box, Surface
from minigrad.show.tiles import Scale, mosaic

WIDTH, MARGIN, SIDE, BODY = 1000, 12, 224, 506
LABELLED, IN_A_ROW = 16, 36  # up to LABELLED layers have room for their names


def paint(view: View) -> Surface:
    """Paint a view. The size depends on the model alone, so the page never jumps."""
    count = len(view.probe.layers)
    top = 114 if count <= LABELLED else 20 + 42 * math.ceil(count / IN_A_ROW)
    surface = Surface(WIDTH, top + BODY)
    paint_layers(surface, view)
    surface.fill(Box(MARGIN, top - 8, WIDTH - 2 * MARGIN, 1), PALE)
    paint_input(surface, view, top)
    paint_predictions(surface, view, top + 300)
    paint_middle(surface, view, Box((WIDTH - MIDDLE) // 2, top, MIDDLE, BODY))
    paint_channel(surface, view, WIDTH - MARGIN - SIDE, top)
    return surface


def paint_layers(surface: Surface, view: View) -> None:
    """Show every layer in small, with its shape."""
    layers, last_shape = view.probe.layers, ""
    is_labelled = len(layers) <= LABELLED
    pitch = min((WIDTH - 2 * MARGIN) // min(len(layers), IN_A_ROW), 110)
    side, free = min(pitch - 4, 56 if is_labelled else 24), (0, 0)
    for number, layer in enumerate(layers):
        row, column = divmod(number, IN_A_ROW)
        left = MARGIN + column * pitch + (pitch - side) // 2
        box = Box(left, 36 if is_labelled else 22 + 42 * row, side, side)
        shape = dimensions(view.probe.shape(layer))
        if layer.name not in view.thumbnails:
            view.thumbnails[layer.name] = thumbnail(view.probe.maps(layer), side, is_labelled)
        surface.place(box, view.thumbnails[layer.name])
        surface.mark(box, "layer", layer.name)
        is_chosen = layer.name == view.layer
        surface.outline(box, *((ORANGE, 2) if is_chosen else (PALE, 1)))
        if is_labelled:
            for top, text, colour in [
                (6, layer.name, FAINT),
                (19, layer.kind, INK),
                (94, shape, FAINT),
            ]:
                surface.write(left + side / 2, top, text, colour, 10, room=pitch, align=0.5)
        elif (shape != last_shape or not column) and (row, left) >= free:
            surface.write(left, box.top - 14, shape, FAINT, 9)
            last_shape, free = shape, (row, left + 6 * len(shape) + 4)


def thumbnail(maps: Array, side: int, has_room: bool) -> Image.Image:
    """Sum a layer up in about `side` pixels: its first channels, or else its mean activity."""
    if maps[0].size > 1:
        skip = max(min(maps.shape[1:]) // side, 1)
        maps = maps[:, ::skip, ::skip]
        maps = maps[:4] if has_room else np.abs(maps).mean(axis=0, keepdims=True)
    return Image.fromarray(mosaic(Scale.of(maps).paint(maps[:1024])))


def paint_input(surface: Surface, view: View, top: int) -> None:
    """Show the picture, faded outside the receptive field of the pixel in hand."""
    field = field_of(view.probe, view.probe.layer(view.layer), view.unit())
    picture = view.samples.visible(view.picture)
    faded = Image.blend(picture, Image.new("RGB", picture.size, "#98a2b3"), 0.35)
    box = Box(MARGIN, top + 24, SIDE, SIDE).fitting(*field.shape)
    title = "Your picture" if view.sample is None else f"Sample {view.sample}"
    surface.write(MARGIN, top, title, size=13, bold=True)
    surface.place(box, Image.composite(picture, faded, Image.fromarray(field)))
    surface.mark(box, "input", None, field.shape)
    for cover in view.covers:
        down, across = view.cover_around(*cover)
        hidden = range(field.shape[0])[down], range(field.shape[1])[across]
        surface.outline(box.part(field.shape, *hidden), BLUE, 1)
    rows, columns = np.flatnonzero(field.any(axis=1)), np.flatnonzero(field.any(axis=0))
    caption = "This pixel sees only padding"
    if field.any():
        surface.outline(box.part(field.shape, rows, columns))
        caption = f"Receptive field: {np.ptp(rows) + 1} × {np.ptp(columns) + 1} pixels"
    surface.write(MARGIN, top + SIDE + 30, caption, size=11)
    surface.write(MARGIN, top + SIDE + 46, "Click to cover or uncover a part", FAINT, 11)


def paint_predictions(surface: Surface, view: View, top: int) -> None:
    """Show the likeliest classes as bars, with a tick where each stood before any change."""
    now, before = view.probe.probabilities(), view.untouched.probabilities()
    is_changed = view.probe is not view.untouched
    surface.write(MARGIN, top, "Predictions", size=13, bold=True)
    for place, index in enumerate(strongest(now, 5)):
        y, share = top + 26 + 34 * place, f"{now[index]:.1%}"
        is_target = index == view.probe.target(view.target)
        share = f"{before[index]:.1%} → {share}" if is_changed else share
        room = SIDE - 8 * len(share)
        surface.write(MARGIN, y, view.classes[index], bold=bool(is_target), room=room)
        surface.write(MARGIN + SIDE, y, share, FAINT, align=1)
        surface.fill(Box(MARGIN, y + 17, SIDE, 7), PALE)
        length, earlier = (round(SIDE * np.nan_to_num(p[index])) for p in (now, before))
        surface.fill(Box(MARGIN, y + 17, length, 7), BLUE)
        if is_changed:
            surface.fill(Box(MARGIN + earlier - 1, y + 15, 2, 11), ORANGE)
        surface.mark(Box(MARGIN, y, SIDE, 30), "target", int(index))


def paint_channel(surface: Surface, view: View, left: int, top: int) -> None:
    """Show one channel enlarged, and how the pixel in hand was computed."""
    channel, row, column = unit = view.unit()
    maps = shown_maps(view)
    title = f"Channel {channel}" + (", switched off" if view.is_off(channel) else "")
    surface.write(left, top, title, size=13, bold=True)
    box = Box(left, top + 24, SIDE, SIDE).fitting(*maps.shape[1:])
    surface.place(box, Scale.of(maps if view.shared_scale else maps[channel]).paint(maps[channel]))
    surface.outline(box, PALE, 1)
    surface.mark(box, "map", channel, maps.shape[1:])
    surface.outline(box.part(maps.shape[1:], [row], [column]))
    noun = "gradient " if view.mode == "gradients" else ""
    caption = f"Row {row}, column {column}: {noun}{maps[unit]:z.3g}"
    surface.write(left, top + SIDE + 30, caption, size=11, room=SIDE + MARGIN)
    working = working_of(view.probe, view.probe.layer(view.layer), unit)
    y = paint_products(surface, working, left, top + SIDE + 54)
    for label, value in working.steps[:1] + working.steps[1:][-3:]:
        surface.write(left, y, label, room=SIDE - 60)
        surface.write(left + SIDE, y, f"{value:.3g}", bold=True, align=1)
        y += 17


def paint_products(surface: Surface, working: Working, left: int, top: int) -> int:
    """Show the window beside the weights, for the channels that add most. Return the next row."""
    window, weights, _ = working
    if window is None:
        return top
    side = 72 if len(window) == 1 else 38
    parts = (window * (1 if weights is None else weights)).sum(axis=(1, 2))
    chosen = strongest(np.abs(parts), 3)
    columns = [("window", window, 0), ("weights", weights, side + 20)]
    for title, values, offset in columns[: 1 + (weights is not None)]:
        assert values is not None
        surface.write(left + offset, top, title, FAINT, 10)
        scale = Scale.of(values[chosen])
        for place, channel in enumerate(chosen):
            box = Box(left + offset, top + 15 + place * (side + 4), side, side)
            surface.place(box, scale.paint(values[channel]))
            surface.outline(box, PALE, 1)
            if offset:
                middle = box.top + side / 2 - 8
                source = f"from {channel}" if len(window) > 1 else ""
                surface.write(box.left - 10, middle, "×", align=0.5)
                surface.write(box.left + side + 8, middle + 1, source, FAINT, 11)
                surface.write(left + SIDE, middle, f"{parts[channel]:.3g}", align=1)
    y = top + 18 + len(chosen) * (side + 4)
    if len(parts) > len(chosen):
        surface.write(left, y, f"from {len(parts) - len(chosen)} other channels", FAINT, 11)
        surface.write(left + SIDE, y, f"{np.delete(parts, chosen).sum():.3g}", align=1)
        y += 17
    return y
