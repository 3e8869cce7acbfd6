"""The explorer's picture: the layers along the top, and the input, a layer and a pixel below."""

from __future__ import annotations

import numpy as np
from PIL import Image

from minigrad.show.explorer.channel_panel import paint_channel
from minigrad.show.explorer.fields import field_of
from minigrad.show.explorer.layer_strip import paint_strip
from minigrad.show.explorer.panels import CLASS_COLOURS, output_picture, paint_middle
from minigrad.show.explorer.ranking import strongest
from minigrad.show.explorer.view import View, percent
from minigrad.show.surface import BLUE, FAINT, ORANGE, PALE, Box, Surface

# With the controls, this fits in a notebook on a screen of 1280 by 720.
WIDTH, HEIGHT = 1000, 504
STRIP = Box(8, 4, 984, 96)
INPUT = Box(8, 128, 196, 196)
PREDICTIONS = Box(8, 364, 196, 140)
MIDDLE = Box(222, 106, 470, 398)
CHANNEL = Box(712, 106, 280, 398)


def paint(view: View) -> Surface:
    """Paint a view."""
    surface = Surface(WIDTH, HEIGHT)
    paint_strip(surface, view, STRIP)
    paint_input(surface, view)
    paint_predictions(surface, view)
    paint_middle(surface, view, MIDDLE)
    paint_channel(surface, view, CHANNEL)
    return surface


def paint_input(surface: Surface, view: View) -> None:
    """Show the picture and its covers, with a pixel's receptive field or the patch that attends."""
    size = view.picture.shape[1:]
    box, title = INPUT.fitting(*size), f"Sample {view.sample}"
    surface.write(
        INPUT.left, MIDDLE.top, "Your picture" if view.sample is None else title, size=13, bold=True
    )
    painter = paint_query if view.is_attention() else paint_field
    for line, text in enumerate(painter(surface, view, box)):
        surface.write(INPUT.left, INPUT.top + INPUT.height + 4 + 14 * line, text, FAINT, 11)
    for cover in view.covers:
        down, across = view.cover_around(*cover)
        surface.outline(box.part(size, range(size[0])[down], range(size[1])[across]), BLUE, 1)


def paint_query(surface: Surface, view: View, box: Box) -> list[str]:
    """Show the picture as patches to point at, and return its caption."""
    layer, grid = view.chosen_layer(), view.maps().shape[1:]
    surface.place(box, view.samples.visible(view.picture))
    surface.mark(box, "patch", None, grid)
    assert layer.layout.query is not None
    row, column = divmod(layer.layout.query - view.probe.shape(layer)[-1], grid[1])
    if (row := row + grid[0]) < 0:
        return ["Attention from the class token", "Point at a patch to see its own"]
    surface.outline(box.part(grid, [row], [column]))
    return [f"Attention from patch ({row}, {column})", "Click to keep it, or to let it go"]


def paint_field(surface: Surface, view: View, box: Box) -> list[str]:
    """Show the picture with the receptive field of the pixel in hand, and return its caption."""
    probe, unit, picture = view.probe, view.unit(), view.samples.visible(view.picture)
    field = probe.cached(
        "field", (view.layer, unit), lambda: field_of(probe, view.chosen_layer(), unit)
    )
    if view.pointed or view.pixel:
        faded = Image.blend(picture, Image.new("RGB", picture.size, "#98a2b3"), 0.45)
        picture = Image.composite(picture, faded, Image.fromarray(field))
    surface.place(box, picture)
    surface.mark(box, "input", None, field.shape)
    rows, columns = np.flatnonzero(field.any(axis=1)), np.flatnonzero(field.any(axis=0))
    caption = "This pixel sees none of the picture"
    if field.any():
        surface.outline(box.part(field.shape, rows, columns))
        caption = f"Receptive field: {np.ptp(rows) + 1} × {np.ptp(columns) + 1} pixels"
    return [caption, "Click to cover or uncover a part"]


def paint_predictions(surface: Surface, view: View) -> None:
    """Show the likeliest classes and the chosen one, with a tick where each stood untouched."""
    prediction, (left, top, width, _) = view.probe.prediction, PREDICTIONS
    title = {"classes": "Predictions", "map": "Predicted map", "features": "Output features"}
    surface.write(left, top, title[prediction.kind], size=13, bold=True)
    if prediction.kind != "classes":
        side = 114 if prediction.kind == "features" else 84
        box = Box(left, top + 22, side, side).fitting(*view.picture.shape[1:])
        surface.place(box, output_picture(view))
        surface.mark(box, "mode", "output")
        left, width = left + side + 8, width - side - 8
    if prediction.kind == "features":
        for line, text in enumerate(["Their three", "principal", "components,", "as colours"]):
            surface.write(left, top + 22 + 14 * line, text, FAINT, 11)
        return
    now, before = prediction.shares, view.untouched.prediction.shares
    target, shown = prediction.target(view.target), strongest(now, 5).tolist()
    is_changed = view.probe is not view.untouched
    for place, index in enumerate(shown if target in shown else [*shown[:4], target]):
        y, share = top + 20 + 24 * place, percent(now[index])
        if is_changed and prediction.kind == "classes":
            share = f"{percent(before[index])} → {share}"
        room = width - 7 * len(share)
        surface.write(left, y, view.classes[index], size=11, bold=index == target, room=room)
        surface.write(left + width, y, share, FAINT, 11, align=1)
        surface.fill(Box(left, y + 15, width, 5), PALE)
        length, earlier = (round(width * np.nan_to_num(p[index])) for p in (now, before))
        colour = CLASS_COLOURS[index % len(CLASS_COLOURS)] if prediction.kind == "map" else BLUE
        surface.fill(Box(left, y + 15, length, 5), colour)
        if is_changed:
            surface.fill(Box(left + earlier - 1, y + 13, 2, 9), ORANGE)
        surface.mark(Box(left, y, width, 24), "target", index)
