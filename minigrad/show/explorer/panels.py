"""The middle of the explorer's picture, in each of its modes."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from PIL import Image

from minigrad.graph import Array
from minigrad.show.explorer.arithmetic import filters_of
from minigrad.show.explorer.ranking import strongest
from minigrad.show.explorer.samples import as_picture, to_pillow
from minigrad.show.explorer.view import View
from minigrad.show.surface import FAINT, INK, PALE, Box, Surface
from minigrad.show.tiles import Scale, each_to_its_own_scale, mosaic

MIDDLE, LABEL, GAP = 480, 13, 6
SLICES = 16  # of a filter's input channels; more would be too small to read


def dimensions(shape: tuple[int, ...]) -> str:
    """Write a shape with multiplication signs."""
    return "×".join(map(str, shape)) or "1"


def shown_maps(view: View) -> Array:
    """Return the chosen layer's gradient if that is the mode, and otherwise its value."""
    if view.mode == "gradients":
        return view.probe.gradient(view.probe.layer(view.layer), view.target)
    return view.maps()


def paint_middle(surface: Surface, view: View, box: Box) -> None:
    """Paint the view's mode under a title."""
    painter = {
        "filters": paint_filters,
        "saliency": paint_saliency,
        "Grad-CAM": paint_grad_cam,
        "top images": paint_top_images,
    }.get(view.mode, paint_maps)
    title = painter(surface, view, Box(box.left, box.top + 24, box.width, box.height - 62))
    surface.write(box.left, box.top, title, size=13, bold=True, room=box.width)


def cells(area: Box, count: int, shape: tuple[int, ...]) -> Iterator[Box]:
    """Lay out `count` boxes as large as will fit, each with room for a label beneath it."""

    def cell(columns: int) -> Box:
        width, height = (area.width + GAP) // columns, area.height // math.ceil(count / columns)
        return Box(0, 0, max(width - GAP, 1), max(height - LABEL - 2, 1)).fitting(*shape)

    columns = max(range(1, count + 1), key=lambda n: cell(n).width * cell(n).height)
    _, _, width, height = cell(columns)
    for row, column in (divmod(place, columns) for place in range(count)):
        left, top = column * (width + GAP), row * (height + LABEL + 2)
        yield Box(area.left + left, area.top + top, width, height)


def paint_page(surface: Surface, view: View, area: Box, tiles: list[Array], kind: str) -> None:
    """Lay out one coloured tile for each channel on the page."""
    shape = view.maps().shape[1:]
    boxes = cells(area, len(tiles), tiles[0].shape[:2])
    for channel, colours, box in zip(view.on_page().tolist(), tiles, boxes, strict=True):
        surface.place(box, colours)
        surface.outline(box, PALE, 1)
        if view.is_off(channel):
            surface.fill(box, PALE)
            surface.write(box.left + box.width / 2, box.top + box.height / 2 - 8, "off", align=0.5)
        if channel == view.channel:
            surface.outline(box)
        surface.write(box.left, box.top + box.height + 1, str(channel), FAINT, 9)
        surface.mark(box, kind, channel, shape)


def scaled(
    surface: Surface, view: View, area: Box, values: Array, label: str
) -> tuple[Array, Scale]:
    """Return the page's channels of `values` with the scale for them, and draw its colour bar."""
    page, scale = values[view.on_page()], Scale.of(values)
    if not view.shared_scale and values[0].size > 1:
        page = each_to_its_own_scale(page.reshape(len(page), 1, -1)).reshape(page.shape)
        scale, label = Scale.of(page), "share of each channel's peak"
    if not np.isfinite(page).all():
        label = "magenta: NaN or infinite"
    surface.colour_bar(area.left, area.top + area.height + 6, scale, label)
    return page, scale


def heading(view: View) -> str:
    """Name the chosen layer, with its shape and the page."""
    layer = view.probe.layer(view.layer)
    page = f", page {view.page + 1} of {view.pages()}" if view.pages() > 1 else ""
    return f"{layer.name}: {layer.kind}, {dimensions(view.probe.shape(layer))}{page}"


def target_name(view: View) -> str:
    """Name the class that gradients are taken for."""
    return f"“{view.classes[view.probe.target(view.target)]}”"


def paint_maps(surface: Surface, view: View, area: Box) -> str:
    """Show a page of activations or of gradients."""
    label = f"gradient of {target_name(view)}" if view.mode == "gradients" else "activation"
    page, scale = scaled(surface, view, area, shown_maps(view), label)
    box = next(cells(area, len(page), page.shape[1:]))
    skip = max(page.shape[2] // box.width, 1)  # colour no more pixels than can be shown
    paint_page(surface, view, area, list(scale.paint(page[:, ::skip, ::skip])), "map")
    return heading(view)


def paint_filters(surface: Surface, view: View, area: Box) -> str:
    """Show a page of filters: in colour if they read a photo, else a slice for each channel."""
    filters = filters_of(view.probe, view.probe.layer(view.layer))
    if filters is None:
        surface.write(area.left, area.top, "This layer has no filters.", FAINT)
    elif filters.shape[1] == 3 == view.samples.channels and filters[0, 0].size > 1:
        page = np.nan_to_num(filters[view.on_page()])
        reach = np.abs(filters).max() if view.shared_scale else np.abs(page).max((1, 2, 3))
        levels = 0.5 + 0.5 * page / np.maximum(reach, 1e-30).reshape(-1, 1, 1, 1)
        tiles = [np.asarray(to_pillow(np.nan_to_num(each))) for each in levels]
        paint_page(surface, view, area, tiles, "channel")
        note = "Each filter's three channels as red, green and blue. Grey is zero."
        surface.write(area.left, area.top + area.height + 6, note, FAINT, 11)
    else:
        most = SLICES if filters[0, 0].size > 1 else 1024
        label = "weight" if filters.shape[1] <= most else f"weight, first {most} input channels"
        page, scale = scaled(surface, view, area, filters[:, :most], label)
        paint_page(surface, view, area, [mosaic(each) for each in scale.paint(page)], "channel")
    return heading(view)


def paint_over_input(surface: Surface, view: View, area: Box, heat: Array, label: str) -> None:
    """Show a heat map, stretched over a grey copy of the picture."""
    box, scale = area.fitting(*view.picture.shape[1:]), Scale.of(heat)
    is_coarse = heat.shape != view.picture.shape[1:]
    how = Image.Resampling.BILINEAR if is_coarse else Image.Resampling.NEAREST
    stretched = np.asarray(Image.fromarray(heat.astype(np.float32)).resize(box[2:], how))
    grey = view.samples.visible(view.picture).convert("L").resize(box[2:], Image.Resampling.NEAREST)
    colours = Image.fromarray(scale.paint(stretched))
    surface.place(box, Image.blend(colours, grey.convert("RGB"), 0.4 if is_coarse else 0.15))
    surface.colour_bar(area.left, area.top + area.height + 6, scale, label)


def paint_saliency(surface: Surface, view: View, area: Box) -> str:
    """Show how sensitive the class's score is to each pixel."""
    paint_over_input(surface, view, area, view.probe.saliency(view.target), "size of the gradient")
    return f"Saliency for {target_name(view)}"


def paint_grad_cam(surface: Surface, view: View, area: Box) -> str:
    """Show the evidence for the class in the chosen layer, or in the last that has maps."""
    try:
        is_flat = view.maps()[0].size == 1
        layer = view.probe.last_with_maps() if is_flat else view.probe.layer(view.layer)
    except ValueError as problem:
        surface.write(area.left, area.top, str(problem), FAINT)
        return "Grad-CAM"
    heat = view.probe.grad_cam(layer, view.target)
    paint_over_input(
        surface, view, area, heat, "evidence" if heat.any() else "no evidence anywhere"
    )
    return f"Grad-CAM at layer {layer.name} for {target_name(view)}"


def paint_top_images(surface: Surface, view: View, area: Box) -> str:
    """Show the images of the set on which the chosen channel peaks highest."""
    peaks = view.peaks()
    best = strongest(peaks, 16).tolist()
    for index, box in zip(best, cells(area, len(best), view.picture.shape[1:]), strict=True):
        surface.place(box, view.samples.visible(as_picture(view.samples.examples[index])))
        surface.write(box.left, box.top + box.height + 1, f"{index}: {peaks[index]:.3g}", INK, 10)
        surface.mark(box, "sample", index)
    note = "Under each: its number and the channel's peak. Click one to look at it."
    surface.write(area.left, area.top + area.height + 6, note, FAINT, 11)
    return f"What excites channel {view.channel} of layer {view.layer} most, of {len(peaks):,}"
